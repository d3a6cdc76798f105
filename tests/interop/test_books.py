"""`preflight payments` and the collector, on the local chain. The books must equal the seller's balance."""

import csv
import json
import time
from contextlib import suppress
from decimal import Decimal

import httpx
import pytest
from support import DECIDE, SEARCH, run

from harness.chain import PRICE, payment_in, sign
from harness.lambda_host import Function
from harness.paths import PREFLIGHT, bootstrap
from harness.processes import OPERATOR_KEY, free_port, local_settings, preflight

# Long enough for the facilitator, which wants 6 s to spare.
LIFETIME = 20


def payments(server, *arguments, key=OPERATOR_KEY, status=0):
    return run(PREFLIGHT, "payments", *arguments, "--url", server.url, env={"OPERATOR_KEY": key}, status=status)


def listed(server, *arguments):
    return json.loads(payments(server, *arguments, "--json"))["payments"]


def booked_units(server):
    days = csv.DictReader(payments(server, "report", "--csv").splitlines())
    return sum(Decimal(day["takings_usd"]) + Decimal(day["owed_back_usd"]) for day in days) * 1_000_000


def nonce_of(header):
    return payment_in(header)["payload"]["authorization"]["nonce"]


def blind(seller):
    """The settings with a chain endpoint at which nothing listens, so that an unknown outcome stays unknown."""
    return {**seller, "CHAIN_RPC_URL": f"http://127.0.0.1:{free_port()}"}


@pytest.fixture
def buy(chain, http):
    buyer = chain.buyer()

    def send(server, step, fault=None):
        header = sign(buyer, http.post(server.url + DECIDE).headers["payment-required"], LIFETIME)
        if fault:
            chain.control("next-settle", fault)
        with suppress(httpx.ReadTimeout):
            body, timeout = {**SEARCH, "stepId": step}, 3 if fault == "hang" else 35
            return header, http.post(server.url + DECIDE, json=body, headers=header, timeout=timeout).status_code
        return header, None

    return send


def test_after_every_fault_and_a_crash_the_books_equal_the_balance(chain, seller, buy, http, tmp_path):
    faults = [None, "lose-reply", "pending", "fail", "unpaid-account", "refuse"]
    with preflight("serve", tmp_path, blind(seller)) as server:
        bought = {str(fault): buy(server, str(fault), fault) for fault in faults}
        assert [status for _, status in bought.values()] == [200, 503, 503, 503, 503, 402]
        assert buy(server, "refuse")[1] == 200
        chain.submit(bought["refuse"][0])
        assert "cannot connect" in payments(server, "collect", status=2)
        killed, _ = buy(server, "killed", "hang")
        server.process.kill()
    chain.wait_for_expiry(killed)
    time.sleep(3)  # The killed worker's lease is a little longer than its payment's life.

    with preflight("serve", tmp_path, seller) as server:
        payments(server, "collect")
        assert booked_units(server) == chain.balance(seller["PAY_TO"]) == 6 * PRICE
        assert sorted(payment["status"] for payment in listed(server, "list")) == ["owed_back"] + ["paid"] * 5
        assert [owed["nonce"] for owed in listed(server, "list", "--owed-back")] == [nonce_of(bought["refuse"][0])]
        assert "owed back" in payments(server, "show", nonce_of(bought["refuse"][0]))
        assert "no sale" in payments(server, "show", nonce_of(bought["fail"][0]), status=2)
        late = http.post(server.url + DECIDE, json={**SEARCH, "stepId": "killed"}, headers=killed)
        assert (late.status_code, buy(server, "lose-reply")[1]) == (200, 200)
    assert chain.balance(seller["PAY_TO"]) == 6 * PRICE


def test_the_local_server_collects_unasked_and_says_when_money_is_owed_back(chain, seller, buy, tmp_path):
    with preflight("serve", tmp_path, seller) as server:
        refused, _ = buy(server, "step", "refuse")
        buy(server, "step")
        chain.submit(refused)
    with preflight("serve", tmp_path, seller) as server:
        for _ in range(300):
            if "owed back" in server.log.read_text():
                break
            time.sleep(0.1)
        assert "owed back" in server.log.read_text()
        assert "last ran on schedule" in payments(server, "report")
        assert booked_units(server) == 2 * PRICE


def test_the_operator_finds_a_sale_by_what_its_buyer_knows(chain, paid, buy):
    header, _ = buy(paid, "step")
    [sale] = listed(paid, "list")
    assert chain.rpc("eth_getTransactionReceipt", sale["transaction"])["status"] == "0x1"
    payer = payment_in(header)["payload"]["authorization"]["from"]
    assert (sale["payer"], sale["amount_usd"], sale["status"]) == (payer, "0.002", "paid")
    for arguments in (["show", nonce_of(header)], ["show", sale["transaction"]], ["list", "--payer", payer.lower()]):
        assert listed(paid, *arguments) == [sale]
        assert sale["transaction"] in payments(paid, *arguments)
    [row] = csv.DictReader(payments(paid, "list", "--csv", "--since", "1h").splitlines())
    assert row["nonce"] == nonce_of(header)
    assert listed(paid, "list", "--open") == listed(paid, "list", "--since", "2999-01-01") == []
    assert "operator key" in payments(paid, "list", key="wrong", status=2)
    assert "--payer" in payments(paid, "show", payer, status=2)


def test_the_lambda_function_collects_on_a_scheduled_event(chain, seller, tmp_path, buy):
    with preflight("serve", tmp_path, blind(seller)) as server:
        assert buy(server, "step", "lose-reply")[1] == 503
    event = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}
    with (
        preflight("store", tmp_path) as store,
        Function([bootstrap("collector")], {**local_settings(store.url), **seller}) as collector,
    ):
        assert [collector.invoke(event)["sold"] for _ in range(2)] == [1, 0]
