"""Relays on a shared budget."""

import asyncio
import re
import sys
from contextlib import suppress

import pytest
from stdio_clients import connect, words, wrapped
from support import run

from harness.paths import PREFLIGHT, TESTS
from harness.processes import OPERATOR_KEY, free_port
from harness.wallet import Wallet

POLICY = "tools.buy.price_usd = 0.25\ntools.'refund*'.approval = true"


@pytest.fixture
def wallet(free, http):
    return Wallet(http, free.url, Wallet(http, free.url, OPERATOR_KEY).run("create", limit_usd=5)["token"])


@pytest.fixture
def relay(tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    shop = [sys.executable, TESTS / "interop/servers/shop.py", tmp_path / "purchases"]

    def relay(url, token, agent="agent"):
        command = wrapped(shop, "--policy", tmp_path / "policy.toml", "--agent", agent)
        return connect(command, {"PREFLIGHT_URL": url, "PREFLIGHT_TOKEN": token})

    return relay


def balance(wallet):
    usd = wallet.run("get")["usd"]
    return usd["spent"], usd["reserved"]


def test_three_relays_never_overspend_one_budget(wallet, relay, tmp_path):
    async def agent(name, all_ready):
        async with relay(wallet.url, wallet.token, name) as client:
            await all_ready.wait()
            return await asyncio.gather(*(client.call_tool("buy", {"item": f"{name} {at}"}) for at in range(15)))

    async def team():
        all_ready = asyncio.Barrier(3)
        return await asyncio.gather(*(agent(name, all_ready) for name in "abc"))

    refused = [words(result) for results in asyncio.run(team()) for result in results if result.is_error]
    purchases = (tmp_path / "purchases").read_text().splitlines()
    assert (len(purchases), len(refused), balance(wallet)) == (20, 25, ("5", "0"))
    assert all("answer with what you have" in refusal for refusal in refused)
    commits = [
        (entry["agent"], entry["label"]) for entry in wallet.pages("log", "entries") if entry["kind"] == "commit"
    ]
    assert sorted(commits) == sorted((purchase[0], "buy") for purchase in purchases)


def test_a_refused_call_is_given_back_and_a_cancelled_one_is_charged(wallet, relay, tmp_path):
    async def session():
        async with relay(wallet.url, wallet.token) as client:
            assert (await client.call_tool("buy", {"item": "forbidden"})).is_error
            slow = asyncio.create_task(client.call_tool("buy", {"item": "slow", "seconds": 60}))
            while not (tmp_path / "purchases").exists():
                await asyncio.sleep(0.02)
            slow.cancel()
            with suppress(asyncio.CancelledError):
                await slow

    asyncio.run(session())
    assert balance(wallet) == ("0.25", "0")


def test_a_person_approves_one_call_at_a_time(wallet, relay):
    def decide(verb, refusal, *options):
        approval = re.search(r"`preflight approval approve (\S+)`", refusal)[1]
        run(PREFLIGHT, "approval", verb, approval, *options, "--url", wallet.url, env={"OPERATOR_KEY": OPERATOR_KEY})

    async def session():
        async with relay(wallet.url, wallet.token) as client:

            async def refund(order):
                return words(await client.call_tool("refund", {"order": order}))

            asked = await refund(7)
            assert await refund(7) == asked
            decide("approve", asked)
            assert "has to approve" in await refund(8)
            assert await refund(7) == "refunded 7"
            decide("deny", await refund(7), "--reason", "Once is enough.")
            assert "Once is enough." in await refund(7)

    asyncio.run(session())


def test_without_the_service_only_the_calls_that_need_it_are_refused(relay, tmp_path):
    async def session():
        async with relay(f"http://127.0.0.1:{free_port()}", "token") as client:
            calls = [("buy", {"item": "a"}), ("refund", {"order": 1}), ("browse", {})]
            return [words(await client.call_tool(*call)) for call in calls]

    priced, approved, free = asyncio.run(session())
    assert "cannot be reached" in priced and "cannot be reached" in approved and free == "goods"
    assert not (tmp_path / "purchases").exists()
