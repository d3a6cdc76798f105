"""A Lambda Runtime API on loopback, which runs one function and measures it."""

import json
import os
import select
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from io import BufferedReader
from typing import Any, Self

from harness.processes import cpu_us, memory_mb

TIMEOUT_SECONDS = 30


class Function:
    """One running function. `invoke` hands it an event and returns its reply."""

    def __init__(self, command: Sequence[object], env: Mapping[str, str] | None = None) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.streams: dict[socket.socket, BufferedReader] = {}
        runtime = {
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self.listener.getsockname()[1]}",
            "AWS_LAMBDA_FUNCTION_NAME": "local",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "PATH": os.environ["PATH"],
        }
        arguments = [str(part) for part in command]
        self.started = time.perf_counter()
        self.process = subprocess.Popen(arguments, env={**runtime, **(env or {})}, stdout=subprocess.DEVNULL)

    def invoke(self, event: Mapping[str, Any]) -> dict[str, Any]:
        reply: dict[str, Any] = json.loads(self.exchange(json.dumps(event).encode()))
        return reply

    def exchange(self, payload: bytes) -> bytes:
        connection, _ = self._next_request()
        deadline = int(time.time() + TIMEOUT_SECONDS) * 1000
        connection.sendall(
            b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nlambda-runtime-aws-request-id: r\r\n"
            b"lambda-runtime-invoked-function-arn: arn\r\nlambda-runtime-deadline-ms: %d\r\n"
            b"content-length: %d\r\n\r\n%s" % (deadline, len(payload), payload)
        )
        connection, reply = self._next_request()
        connection.sendall(b"HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n")
        return reply

    def cpu_us(self) -> float:
        return cpu_us(self.process.pid)

    def peak_mb(self) -> float:
        return memory_mb(self.process.pid, "VmHWM")

    def _next_request(self) -> tuple[socket.socket, bytes]:
        while True:
            ready, _, _ = select.select([self.listener, *self.streams], [], [], TIMEOUT_SECONDS)
            if not ready:
                raise TimeoutError("the function did not answer")
            connection = ready[0]
            if connection is self.listener:
                connection, _ = self.listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.streams[connection] = connection.makefile("rb")
            elif (stream := self.streams[connection]).readline():
                length = 0
                while (line := stream.readline()) not in (b"\r\n", b""):
                    if line.lower().startswith(b"content-length:"):
                        length = int(line.split(b":")[1])
                return connection, stream.read(length)
            else:
                del self.streams[connection]
                connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        for connection in (self.listener, *self.streams):
            connection.close()
