"""`kill -9` in the middle of payments and invokes loses nothing that was acknowledged."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import httpx
from support import DECIDE, SEARCH

from harness.chain import PRICE, sign
from harness.processes import OPERATOR_KEY, preflight
from harness.wallet import Wallet


def through_crashes(http, data_dir, settings, path, requests, kill_after):
    """Sends every request to a server that is killed after so many answers, again and again, then to one that is not."""
    acknowledged = {}

    def send(server, index, fatal_count):
        for _ in range(20):
            try:
                answer = http.post(server.url + path, **requests[index])
            except httpx.TransportError:
                return
            if answer.status_code != 503:
                break
            time.sleep(1)
        seen = (answer.status_code, answer.text, answer.headers.get("payment-response"))
        assert answer.status_code == 200 and acknowledged.setdefault(index, seen) == seen, seen
        if len(acknowledged) >= fatal_count:
            server.process.kill()

    for count in [*kill_after, float("inf")]:
        with preflight("serve", data_dir, settings) as server, ThreadPoolExecutor(8) as pool:
            for job in [pool.submit(send, server, index, count) for index in range(len(requests))]:
                job.result()
        assert (len(acknowledged) < len(requests)) == (count in kill_after)


def test_payments(http, chain, seller, tmp_path):
    buyer = chain.buyer()
    with preflight("serve", tmp_path, seller) as server:
        challenge = http.post(server.url + DECIDE).headers["payment-required"]
    requests = [{"json": {**SEARCH, "stepId": str(step)}, "headers": sign(buyer, challenge)} for step in range(40)]
    through_crashes(http, tmp_path, seller, DECIDE, requests, [5, 15])
    assert chain.balance(seller["PAY_TO"]) == 40 * PRICE


def test_invokes(http, tmp_path):
    with preflight("serve", tmp_path) as server:
        token = Wallet(http, server.url, OPERATOR_KEY).run("create", limit_usd=10)["token"]
    call, headers = {"capability_id": "tavily.search", "params": {"query": "q"}}, {"authorization": f"Bearer {token}"}
    requests = [{"json": {**call, "idempotency_key": str(key)}, "headers": headers} for key in range(200)]
    through_crashes(http, tmp_path, {}, "/v1/invoke", requests, [20, 60, 100, 140])
    with preflight("serve", tmp_path) as server:
        usd = Wallet(http, server.url, token).run("get")["usd"]
    assert usd == {"limit": "10", "spent": "0", "reserved": "1.6", "remaining": "8.4"}


def test_the_log_adds_up_to_the_meters(http, tmp_path):
    with preflight("serve", tmp_path) as server:
        token = Wallet(http, server.url, OPERATOR_KEY).run("create", limit_usd=1_000)["token"]
    acknowledged = []

    def work(server, seed, fatal_count):
        wallet, chance = Wallet(http, server.url, token), random.Random(seed)
        with suppress(httpx.TransportError):
            while len(acknowledged) < fatal_count:
                hold = wallet.reserve(chance.randrange(1, 100) / 1_000, agent=f"agent {seed}")
                acknowledged.append(("hold", hold))
                kind, params = chance.choice([("commit", {"actual_cost_usd": chance.random() / 10}), ("release", {})])
                wallet.run(kind, reservation_id=hold, **params)
                acknowledged.append((kind, hold))
        server.process.kill()

    for crash in range(1, 7):
        with preflight("serve", tmp_path) as server, ThreadPoolExecutor(8) as pool:
            list(pool.map(work, [server] * 8, range(8 * crash, 8 * crash + 8), [100 * crash] * 8))

    with preflight("serve", tmp_path) as server:
        wallet = Wallet(http, server.url, token)
        budget, log, holds = wallet.run("get"), wallet.pages("log", "entries"), wallet.pages("holds", "holds")
    changes = [(entry["kind"], entry.get("reservation_id")) for entry in log]
    assert len(acknowledged) >= 600 and set(acknowledged) <= set(changes) and len(set(changes)) == len(changes)
    for part in ("spent", "reserved"):
        assert sum(Decimal(entry["changes"]["usd"][part]) for entry in log) == Decimal(budget["usd"][part]) > 0
    assert sum(entry["changes"]["calls"] for entry in log) == budget["calls"]["used"]
    assert sum(Decimal(hold["amount"]) for hold in holds) == Decimal(budget["usd"]["reserved"])
