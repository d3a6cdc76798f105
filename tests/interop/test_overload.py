"""More clients than a local server can clear."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor, wait

from harness.processes import OPERATOR_KEY, preflight, threads
from harness.wallet import Wallet


def test_a_refused_call_took_nothing_and_the_threads_are_bounded(http, tmp_path):
    with preflight("serve", tmp_path) as server, ThreadPoolExecutor(1) as pool:
        wallet = Wallet(http, server.url, Wallet(http, server.url, OPERATOR_KEY).run("create", limit_usd=100)["token"])
        crowd, most_threads = pool.submit(wallet.crowd, 2_000, 2), 0
        while wait([crowd], 0.05).not_done:
            most_threads = max(most_threads, threads(server.process.pid))
        answers = crowd.result()
        print(f"{dict(answers)}; {most_threads} threads")
        assert set(answers) <= {"cleared", "overloaded"}
        assert wallet.run("get")["calls"]["used"] == answers["cleared"] > 0
        assert 0 < most_threads <= os.cpu_count() + 7


def test_clients_that_stall_hold_nobody_up(http, tmp_path):
    with preflight("serve", tmp_path) as server:
        stalled = [socket.create_connection(("127.0.0.1", int(server.url.rsplit(":", 1)[1]))) for _ in range(50)]
        for connection in stalled:
            connection.sendall(b"POST /v1/invoke HTTP/1.1\r\nhost: a\r\ncontent-length: 99\r\n\r\n{")
        assert Wallet(http, server.url, OPERATOR_KEY).run("list")["budgets"] == []
        for connection in stalled:
            connection.close()
