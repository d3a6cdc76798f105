"""Starts servers on loopback, and stops them."""

import os
import pty
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.paths import PREFLIGHT, ROOT

OPERATOR_KEY = "local-operator-key"


@dataclass
class Server:
    url: str
    process: subprocess.Popen[bytes]
    log: Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def memory_mb(pid: int, field: str) -> float:
    """`VmRSS` is the memory in use now, and `VmHWM` its peak."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def threads(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/task").iterdir()))


def cpu_us(pid: int) -> float:
    """The time that the threads which are still alive have run for."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1000


@contextmanager
def listening(command: Sequence[object], port: int, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Runs a command in a process group of its own, from when it accepts connections on `port`."""
    with tempfile.NamedTemporaryFile() as log:
        arguments, environment = [str(part) for part in command], {**os.environ, **(env or {})}
        process = subprocess.Popen(
            arguments, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
        )
        try:
            deadline = time.monotonic() + 120
            while not _accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{arguments} did not start: {Path(log.name).read_text()}")
                time.sleep(0.02)
            yield Server(f"http://127.0.0.1:{port}", process, Path(log.name))
        finally:
            _stop(process)


@contextmanager
def preflight(
    subcommand: str, data_dir: Path, env: Mapping[str, str] | None = None, binary: Path = PREFLIGHT
) -> Iterator[Server]:
    """`preflight serve` or `preflight store`."""
    port = free_port()
    command = [binary, subcommand, "--port", port, "--data-dir", data_dir]
    with listening(command, port, {"OPERATOR_KEY": OPERATOR_KEY, **(env or {})}) as server:
        yield server


def local_settings(store_url: str) -> dict[str, str]:
    """The settings in `watch.env`, pointed at a running `preflight store`."""
    lines = [line for line in (ROOT / "watch.env").read_text().splitlines() if line and not line.startswith("#")]
    return {**dict(line.split("=", 1) for line in lines), "AWS_ENDPOINT_URL": store_url}


def on_terminal(command: Sequence[object], env: Mapping[str, str]) -> str:
    """What a command draws on standard error when that is a terminal."""
    screen, terminal = pty.openpty()
    arguments, environment, drawn = [str(part) for part in command], {**os.environ, **env, "TERM": "xterm"}, b""
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        # Linux reports the end of a terminal's output as an error.
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                drawn += chunk
    os.close(screen)
    return drawn.decode()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _stop(process: subprocess.Popen[bytes]) -> None:
    for stop in (signal.SIGINT, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
