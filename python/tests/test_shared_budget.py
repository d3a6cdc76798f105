import asyncio
import multiprocessing
import re

import httpx
import pytest

from agent_preflight import Guard, Refused
from harness.processes import OPERATOR_KEY, free_port, preflight
from harness.wallet import Wallet


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    with preflight("serve", tmp_path_factory.mktemp("data")) as server, httpx.Client() as http:
        yield Wallet(http, server.url, OPERATOR_KEY)


@pytest.fixture
def balance(operator, monkeypatch):
    """Names a new budget of $1 in the environment, and reads what is spent and held there."""
    token = operator.run("create", limit_usd=1)["token"]
    monkeypatch.setenv("PREFLIGHT_URL", operator.url)
    monkeypatch.setenv("PREFLIGHT_TOKEN", token)

    def balance():
        usd = Wallet(operator.http, operator.url, token).run("get")["usd"]
        return usd["spent"], usd["reserved"]

    return balance


def test_forked_processes_share_the_budget(balance):
    buy = Guard(refusals="return").tool(price_usd=0.1)(lambda item: True)
    assert buy("first") and balance() == ("0.1", "0")
    fork = multiprocessing.get_context("fork")
    bought = fork.SimpleQueue()
    children = [fork.Process(target=lambda: bought.put(sum(buy(at) is True for at in range(5)))) for _ in range(3)]
    for step in (fork.Process.start, fork.Process.join):
        for child in children:
            step(child)
    assert (sum(bought.get() for _ in children), balance()) == (9, ("1", "0"))


def test_a_task_that_is_cancelled_before_it_runs_is_not_charged(balance):
    guard = Guard()

    @guard.tool(price_usd=0.25)
    async def buy(item):
        return item

    async def agent():
        early = asyncio.create_task(buy("cancelled"))
        await asyncio.sleep(0)
        early.cancel()
        return await asyncio.gather(buy(1), buy(2))

    assert asyncio.run(agent()) == [1, 2]
    guard._core.flush()
    assert balance() == ("0.5", "0")


def test_an_approval_is_for_the_arguments_that_the_person_saw(operator, balance):
    refund = Guard().tool(approval=True)(lambda receipt: "refunded")
    with pytest.raises(Refused) as asked:
        refund(b"7")
    params = {"approval_id": re.search(r"approve (\S+)`", asked.value.message)[1], "approve": True}
    operator.invoke({"capability_id": "handover.approval.decide", "params": params})
    with pytest.raises(Refused):
        refund(b"8")
    assert (asked.value.reasons, refund(b"7"), balance()) == (["APPROVAL_REQUIRED"], "refunded", ("0", "0"))


def test_without_the_service_a_free_call_still_runs(monkeypatch):
    monkeypatch.setenv("PREFLIGHT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("PREFLIGHT_TOKEN", "token")
    guard = Guard(refusals="return")
    assert "cannot be reached" in guard.tool(price_usd=1)(lambda: "ran")() and guard.tool(lambda: "ran")() == "ran"
