"""The official x402 clients pay through the official facilitator. The chain's balances are the judge."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import DECIDE, SEARCH, run
from x402 import x402Client
from x402.http.clients import x402HttpxClient
from x402.mechanisms.evm import EthAccountSigner
from x402.mechanisms.evm.exact import register_exact_evm_client

from harness.chain import PRICE, sign
from harness.processes import preflight


def decoded(header):
    return json.loads(base64.b64decode(header))


@pytest.fixture
def signed(http, paid):
    challenge = http.post(paid.url + DECIDE).headers["payment-required"]
    return lambda buyer: sign(buyer, challenge)


@pytest.fixture
def pay(http, paid):
    return lambda header, body=SEARCH: http.post(paid.url + DECIDE, json=body, headers=header)


def test_the_typescript_client_pays(chain, seller, paid):
    buyer = chain.buyer(PRICE)
    result = json.loads(
        run("node", "tests/interop/clients/buy.ts", paid.url + DECIDE, buyer.key.to_0x_hex(), json.dumps(SEARCH))
    )
    assert (result["answer"]["decision"], result["receipt"]["payer"], result["bazaar"]) == (
        "allow",
        buyer.address,
        {"valid": True},
    )
    assert chain.rpc("eth_getTransactionReceipt", result["receipt"]["transaction"])["status"] == "0x1"
    assert (chain.balance(buyer.address), chain.balance(seller["PAY_TO"])) == (0, PRICE)


def test_the_python_client_pays(chain, seller, paid):
    async def buy(buyer):
        async with x402HttpxClient(register_exact_evm_client(x402Client(), EthAccountSigner(buyer))) as client:
            return (await client.post(paid.url + DECIDE, json=SEARCH, timeout=35)).json()

    buyer = chain.buyer(PRICE)
    assert asyncio.run(buy(buyer))["decision"] == "allow"
    assert (chain.balance(buyer.address), chain.balance(seller["PAY_TO"])) == (0, PRICE)


def test_copies_of_one_payment_settle_once(chain, seller, paid, signed, pay):
    header, before = signed(chain.buyer()), chain.settle_calls()
    with ThreadPoolExecutor(64) as pool:
        answers = {(it.status_code, it.text, it.headers.get("payment-response")) for it in pool.map(pay, [header] * 64)}
    assert [status for status, _, _ in answers] == [200]
    assert pay(header, {**SEARCH, "stepId": "another"}).status_code == 409
    assert (chain.settle_calls() - before, chain.balance(seller["PAY_TO"])) == (1, PRICE)
    assert decoded(header["payment-signature"])["payload"]["signature"][2:30] not in paid.log.read_text()


def test_a_refused_request_or_an_empty_wallet_moves_nothing(chain, seller, signed, pay):
    assert pay(signed(chain.buyer()), {**SEARCH, "runId": ""}).status_code == 400
    assert "insufficient" in decoded(pay(signed(chain.buyer(PRICE - 1))).headers["payment-required"])["error"]
    assert chain.balance(seller["PAY_TO"]) == 0


def test_a_lost_reply_is_resolved_from_the_chain(chain, seller, signed, pay):
    header = signed(chain.buyer())
    chain.control("next-settle", "lose-reply")
    transaction = decoded(pay(header).headers["payment-response"])["transaction"]
    assert chain.rpc("eth_getTransactionReceipt", transaction)["status"] == "0x1"
    assert chain.balance(seller["PAY_TO"]) == PRICE


def test_a_new_signature_is_not_charged_while_the_first_is_unknown(chain, seller, signed, pay):
    buyer = chain.buyer()
    first, second = signed(buyer), signed(buyer)
    chain.control("next-settle", "fail")
    assert [pay(header).status_code for header in (first, second, first, second)] == [503, 503, 200, 200]
    assert chain.balance(seller["PAY_TO"]) == PRICE


def test_a_cancelled_authorization_frees_its_purchase(chain, seller, signed, pay):
    buyer = chain.buyer()
    first = signed(buyer)
    chain.control("next-settle", "fail")
    assert pay(first).status_code == 503
    chain.control(
        "token/cancel", [buyer.address, decoded(first["payment-signature"])["payload"]["authorization"]["nonce"]]
    )
    assert decoded(pay(first).headers["payment-required"])["error"] == "authorization_canceled"
    assert (pay(signed(buyer)).status_code, chain.balance(seller["PAY_TO"])) == (200, PRICE)


def test_a_payment_that_was_spent_on_another_server_buys_nothing(chain, seller, http, signed, pay, tmp_path):
    header = signed(chain.buyer())
    with preflight("serve", tmp_path / "other", seller) as other:
        assert http.post(other.url + DECIDE, json=SEARCH, headers=header).status_code == 200
    assert pay(header).status_code == 409


def test_a_settlement_that_our_account_stopped_holds_nobody_up(chain, seller, signed, pay):
    buyer = chain.buyer()
    chain.control("next-settle", "unpaid-account")
    assert pay(signed(buyer)).json()["error"]["code"] == "payment_unavailable"
    assert (pay(signed(buyer)).status_code, chain.balance(seller["PAY_TO"])) == (200, PRICE)


def test_a_refused_payment_that_someone_submits_is_not_paid_again(chain, seller, signed, pay):
    buyer = chain.buyer()
    refused = signed(buyer)
    chain.control("next-settle", "refuse")
    assert decoded(pay(refused).headers["payment-response"])["success"] is False
    chain.submit(refused)
    assert (pay(signed(buyer)).status_code, chain.balance(seller["PAY_TO"])) == (200, PRICE)


def test_a_facilitator_that_has_moved_is_followed(chain, seller, http, signed, tmp_path):
    with preflight(
        "serve", tmp_path / "moved", {**seller, "FACILITATOR_URL": f"{chain.facilitator_url}/moved"}
    ) as server:
        assert http.post(server.url + DECIDE, json=SEARCH, headers=signed(chain.buyer())).status_code == 200
    assert chain.balance(seller["PAY_TO"]) == PRICE


@pytest.mark.parametrize("signature", ["", "ab" * 10, "00" * 65, "ff" * 65, "ab" * 200, "00" * 40 + "6492" * 16])
def test_a_garbled_signature_is_the_buyers_fault(chain, signed, pay, signature):
    payment = decoded(signed(chain.buyer())["payment-signature"])
    payment["payload"]["signature"] = f"0x{signature}"
    assert pay({"payment-signature": base64.b64encode(json.dumps(payment).encode())}).status_code == 402
