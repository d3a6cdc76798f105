"""Prints the figures for budgets on a local server. Run `python -m bench.budgets` in tests/, after a release build."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median
from threading import Thread

import httpx

from bench.measure import command_ms
from harness.lambda_host import Function
from harness.paths import TARGET, bootstrap
from harness.processes import OPERATOR_KEY, Server, cpu_us, local_settings, memory_mb, on_terminal, preflight, threads
from harness.wallet import Wallet, invoke_function, reserve_call

PREFLIGHT = Path(os.environ.get("PREFLIGHT_BINARY", TARGET / "release/preflight"))
WINDOW = 1_000
CLIENTS = 8


def row(cells: Sequence[str], is_header: bool = False) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
    if is_header:
        print(f"|{'--:|' * len(cells)}")


def new_wallet(http: httpx.Client, server: Server) -> Wallet:
    return Wallet(
        http, server.url, Wallet(http, server.url, OPERATOR_KEY).run("create", limit_usd=1e6, name="t")["token"]
    )


def growth(http: httpx.Client, folder: Path) -> None:
    """The last thousand clears before each size are made one at a time, and the rest in parallel."""
    with preflight("serve", folder, binary=PREFLIGHT) as server:
        wallet, pid, made = new_wallet(http, server), server.process.pid, 0
        report: list[object] = [PREFLIGHT, "budget", "report", "t", "--url", server.url]
        row(["Clears", "CPU a clear, µs", "Time a clear, µs", "Report, ms", "An entry, µs", "Progress updates"], True)
        for size in (WINDOW, 10_000, 28_000, 100_000):
            wallet.crowd(CLIENTS, (size - WINDOW - made) // CLIENTS)
            samples = []
            for _ in range(5):
                cpu, started = cpu_us(pid), time.perf_counter()
                wallet.crowd(1, WINDOW // 5)
                samples.append((cpu_us(pid) - cpu, (time.perf_counter() - started) * 1e6))
            made = wallet.run("get")["calls"]["used"]
            costs = [f"{median(measure) / (WINDOW // 5):.0f}" for measure in zip(*samples, strict=True)]
            ms, updates = command_ms(report, 3), on_terminal(report, {}).count("entries read")
            row([f"{made:,}", *costs, f"{ms:.0f}", f"{ms * 1000 / made:.1f}", str(updates)])


def overload(http: httpx.Client, folder: Path) -> None:
    with preflight("serve", folder, binary=PREFLIGHT) as server, ThreadPoolExecutor(1) as pool:
        wallet, pid = new_wallet(http, server), server.process.pid
        row(["Clients", "Cleared", "Turned away", "Taken but refused", "Threads", "Memory, MB"], True)
        for clients in (2_000, 10_000):
            before, most_threads = wallet.run("get")["calls"]["used"], 0
            crowd = pool.submit(wallet.crowd, clients, 20_000 // clients)
            while wait([crowd], 0.05).not_done:
                most_threads = max(most_threads, threads(pid))
            cleared, taken = crowd.result()["cleared"], wallet.run("get")["calls"]["used"] - before
            counts = [clients, cleared, crowd.result().total() - cleared, taken - cleared, most_threads]
            row([*(f"{count:,}" for count in counts), f"{memory_mb(pid, 'VmHWM'):.0f}"])


def table_calls(http: httpx.Client, folder: Path) -> None:
    """Counts what the Lambda function asks of the table, through a proxy in front of it."""
    calls: Counter[str] = Counter()
    with preflight("store", folder, binary=PREFLIGHT) as store:

        class Counting(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                calls[self.headers["x-amz-target"].split(".")[1]] += 1
                body = self.rfile.read(int(self.headers["content-length"]))
                answer = http.post(store.url, content=body, headers=dict(self.headers))
                self.send_response_only(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)

        with HTTPServer(("127.0.0.1", 0), Counting) as proxy:
            Thread(target=proxy.serve_forever, daemon=True).start()
            with Function(
                [bootstrap("capabilities")], local_settings(f"http://127.0.0.1:{proxy.server_port}")
            ) as function:
                create = {"capability_id": "wallet.agent_budget.create", "params": {"limit_usd": 1e6}}
                token = invoke_function(function, OPERATOR_KEY, create)["result"]["token"]
                calls.clear()
                cleared = [invoke_function(function, token, reserve_call(0.001, "agent"))["status"] for _ in range(100)]
            proxy.shutdown()
    row(["Clears", *calls], True)
    row([str(cleared.count("cleared")), *map(str, calls.values())])


def budgets(folder: Path) -> None:
    os.environ["OPERATOR_KEY"] = OPERATOR_KEY
    with httpx.Client(timeout=35) as http:
        for section in (growth, overload, table_calls):
            section(http, folder / section.__name__)
            print()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        budgets(Path(scratch))
