"""Times stdio MCP proxies in front of one fast server, in turns, so that all share the machine's noise."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

from harness.paths import TARGET, TESTS
from harness.processes import memory_mb

FASTMCP = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
create_proxy(StdioTransport(sys.argv[1], sys.argv[2:])).run(show_banner=False, log_level="ERROR")
"""
QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
PROXIES = {
    "None": [],
    "`cat` on both sides": ["sh", "-c", 'cat | "$@" | cat', "sh"],
    "FastMCP": [os.environ.get("PEER_PYTHON", sys.executable), "-c", FASTMCP],
    "`preflight wrap`": [str(TARGET / "release/preflight"), "wrap", "--"],
}


class Client:
    def __init__(self, proxy: list[str], tools: int = 1) -> None:
        command = [*proxy, sys.executable, "-S", str(TESTS / "bench/echo_server.py"), str(tools)]
        began, self.id = time.perf_counter(), 0
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | QUIET
        )
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.ask("initialize", hello)
        self.send({"method": "notifications/initialized"})
        self.ask("tools/list", {})
        self.start_ms = (time.perf_counter() - began) * 1e3

    def send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        assert self.process.stdout
        self.id += 1
        self.send({"id": self.id, "method": method, "params": params})
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self.id:
            pass
        return reply["result"]

    def time_us(self, method: str, result_bytes: int = 0) -> float:
        params = {"name": "echo", "arguments": {"text": f"call {self.id}", "bytes": result_bytes}}
        began = time.perf_counter()
        assert not self.ask(method, params if method == "tools/call" else {}).get("isError")
        return (time.perf_counter() - began) * 1e6

    def close(self) -> float:
        """Returns the peak memory of the outermost process."""
        peak = memory_mb(self.process.pid, "VmHWM")
        self.process.communicate(timeout=10)
        return peak


def in_turns(clients: list[Client], rounds: int, each: int, method: str, result_bytes: int = 0) -> list[float]:
    """The median time of each client's requests."""
    waits: list[list[float]] = [[] for _ in clients]
    for _ in range(rounds):
        for client, own in zip(clients, waits, strict=True):
            own += [client.time_us(method, result_bytes) for _ in range(each)]
    return list(map(median, waits))


def start_ms(proxy: list[str]) -> float:
    client = Client(proxy)
    client.close()
    return client.start_ms


def relay(_: Path) -> None:
    starts = [median(own) for own in zip(*([start_ms(it) for it in PROXIES.values()] for _ in range(9)), strict=True)]
    clients = [Client(proxy) for proxy in PROXIES.values()]
    calls = in_turns(clients, 40, 50, "tools/call")
    print("| Proxy | Added to a call, µs | Added to the start, ms | Memory, MB |\n| --- | --: | --: | --: |")
    for name, call, start, peak in list(zip(PROXIES, calls, starts, [it.close() for it in clients], strict=True))[1:]:
        print(f"| {name} | {call - calls[0]:,.0f} | {start - starts[0]:,.1f} | {peak:.1f} |")

    print("\n| Through `wrap` | Without it, ms | Added, ms |\n| --- | --: | --: |")
    results = [(f"A result of {size / 1e6:g} MB", 1, "tools/call", size) for size in (100_000, 1_000_000, 10_000_000)]
    lists = [(f"A list of {tools:,} tools", tools, "tools/list", 0) for tools in (50, 500, 5_000)]
    for title, tools, method, size in [*results, *lists]:
        pair = [Client(proxy, tools) for proxy in ([], PROXIES["`preflight wrap`"])]
        direct, relayed = in_turns(pair, 10, 3, method, size)
        for client in pair:
            client.close()
        print(f"| {title} | {direct / 1e3:.2f} | {(relayed - direct) / 1e3:.2f} |")
    print(flush=True)
