import asyncio
import inspect
import json
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest

from agent_preflight import BadRequest, Guard, Refused, check, decide

REUSED = {"read_only": True, "reuse": "5m"}


def counting(guard, **keys):
    """A tool that returns how often it has run."""
    runs = []

    @guard.tool(**keys)
    def search(query, max_results=5, *more, **options):
        runs.append(query)
        return len(runs)

    return search


def refusal(call, *args):
    with pytest.raises(Refused) as raised:
        call(*args)
    return raised.value


def test_a_function_keeps_its_signature_and_docstring():
    def plain(query: str, max_results: int = 5) -> dict:
        """Searches."""

    async def awaited(query: str) -> str:
        """Fetches."""

    for function in (plain, awaited):
        guarded = Guard().tool(function)
        for trait in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, lambda it: it.__name__):
            assert trait(guarded) == trait(function)


def test_a_call_is_the_same_however_its_arguments_are_passed():
    search = counting(Guard(), **REUSED)
    assert [search("a"), search("a", 5), search(max_results=5, query="a")] == [1, 1, 1]
    assert [search("A"), search("a", 6), search("a", 5, 0), search("a", deep=1), search("a", deep=True)] == [
        2,
        3,
        4,
        5,
        6,
    ]
    assert [search("x" * 70_000), search("x" * 70_000)] == [7, 7]


def test_two_functions_with_one_name_share_no_result():
    guard = Guard()
    one, two = (guard.tool(**REUSED)(lambda value=value: value) for value in (object(), object()))
    first, second = counting(guard, **REUSED), counting(guard, **REUSED)
    assert one() is not two() and [first("a"), first("b"), second("b")] == [1, 2, 1]


def test_an_argument_that_is_not_json_is_unjudged_but_charged_and_a_write():
    cycle = []
    cycle += [cycle, cycle]
    for odd in (object(), b"bytes", {1: 2}, float("nan"), 2**70, "\ud83d", cycle):
        guard = Guard(budget_usd=3)
        search, write = counting(guard, price_usd=1, **REUSED), counting(guard)
        assert [search(odd), search(odd), search("a"), search("a"), write(odd)] == [1, 2, 3, 3, 1]
        assert refusal(search, "a").reasons == ["BUDGET_EXCEEDED"]


def test_changing_a_result_never_changes_what_is_kept():
    @dataclass
    class Local:
        items: list

    for make in (SimpleNamespace, Local):
        guard = Guard()
        read = guard.tool(**REUSED)(lambda make=make: make(items=[1]))
        read().items.append(2)
        read().items.append(3)
        assert (read().items, guard.report()["reuses"]) == ([1], 2)
    lock = Guard().tool(**REUSED)(lambda: threading.Lock())
    assert lock() is not lock()


def test_a_result_that_is_not_json_is_never_taken_for_a_loop():
    read = Guard().tool(price_usd=1, read_only=True)(lambda: object())
    assert len([read() for _ in range(20)]) == 20


def test_a_tools_exception_passes_unchanged_and_is_read():
    error = RuntimeError("Client error '429 Too Many Requests'")
    error.response = SimpleNamespace(headers={"retry-after": "100"})
    guard = Guard()

    @guard.tool(price_usd=1)
    def send(failure):
        raise error if failure == "limit" else TimeoutError()

    with pytest.raises(TimeoutError):
        send("slow")
    assert "check first" in refusal(send, "slow").message
    with pytest.raises(RuntimeError) as raised:
        send("limit")
    waiting = pickle.loads(pickle.dumps(refusal(send, "other")))
    assert raised.value is error and waiting.reasons == ["RETRY_AFTER"] and 50 < waiting.retry_after_seconds <= 100
    assert str(waiting) == waiting.message and guard.report()["spent_usd"] == 1


def test_a_refusal_can_be_returned():
    assert counting(Guard(budget_usd=0, refusals="return"), price_usd=1)("a").startswith("Preflight did not run")


def test_threads_share_one_result_and_one_budget():
    guard, runs = Guard(budget_usd=Decimal("0.06"), refusals="return"), []

    @guard.tool(price_usd=0.01, **REUSED)
    def read(key):
        time.sleep(0.02)
        runs.append(key)
        return key

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(read, [0] * 16)) == [0] * 16
        assert sum(isinstance(result, int) for result in pool.map(read, range(1, 40))) == 5
    expected = {"calls": 55, "reuses": 15, "refusals": 34, "spent_usd": 0.06, "held_usd": 0, "saved_usd": 0.15}
    assert (len(runs), guard.report()) == (6, {**expected, "remaining_usd": 0})


def test_a_joined_task_runs_in_place_of_a_cancelled_one_and_a_cancelled_write_is_in_doubt():
    guard, runs = Guard(), []

    async def slow():
        runs.append(1)
        await asyncio.sleep(60 if len(runs) in (1, 3) else 0)
        return len(runs)

    read, write = guard.tool(read_only=True, reuse=timedelta(minutes=1))(slow), guard.tool(slow)

    async def agent():
        leader, impatient, *joined = [asyncio.create_task(read()) for _ in range(4)]
        await asyncio.sleep(0)
        impatient.cancel()
        leader.cancel()
        assert await asyncio.gather(*joined) == [2, 2]
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(write(), 0.01)
        with pytest.raises(Refused, match="check first"):
            await write()
        assert await write() == 4

    asyncio.run(agent())


def test_a_policy_file_overrides_the_decorator_and_a_stray_name_draws_a_warning(tmp_path):
    (tmp_path / "policy.toml").write_text("[tools.search]\ncapability = 'tavily.search'\n[tools.serch]", "utf-16")
    guard = Guard(policy=tmp_path / "policy.toml", log=tmp_path / "log.jsonl")
    search = counting(guard, price_usd=1)
    with pytest.warns(RuntimeWarning, match='line 3: "serch" matches no tool'):
        search("a", search_depth="advanced", client=object())
    assert json.loads((tmp_path / "log.jsonl").read_text())["cost_usd"] == 0.016


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"reuse": "5m"}, "not marked read-only"),
        ({"reuse": "soon", "read_only": True}, "reuse: expected a length of time"),
        ({"price_usd": -1}, "price_usd: expected a decimal amount"),
        ({"capability": "tavily.serch"}, 'The nearest is "tavily.search"'),
        ({"max_repeats": 0}, "from 1 to 1000"),
    ],
)
def test_a_bad_setting_is_named_at_once(keys, expected):
    with pytest.raises(ValueError, match=expected):
        counting(Guard(), **keys)


def test_a_generator_is_refused():
    with pytest.raises(TypeError, match="generator"):
        Guard().tool(lambda: (yield))


def test_check_and_decide_give_the_services_answers():
    report = check({"request": {"body": 10**20 + 1}, "schema": {"multipleOf": 2}})
    tool = {"provider": "p", "operation": "o", "capabilityId": "tavily.search", "request": {"query": "q"}}
    verdict = decide(json.dumps({"runId": "r", "stepId": "s", "tool": tool, "budget": {"remainingUsd": 0}}))
    assert (report["errors"][0]["code"], verdict["reasonCodes"]) == ("MULTIPLE_OF", ["BUDGET_EXCEEDED"])
    with pytest.raises(BadRequest, match="required") as raised:
        decide({})
    assert raised.value.error["code"] == "validation_error"


def test_a_price_that_rests_on_an_argument_which_is_not_json_is_not_guessed():
    extract = Guard(budget_usd=1).tool(capability="tavily.extract")(lambda urls, client: len(urls))
    assert extract(["a"], object()) == 1 and "cannot be read" in refusal(extract, {"a"}, None).message


@pytest.mark.parametrize("start", [lambda work: work, asyncio.ensure_future])
def test_an_async_write_under_a_plain_decorator_lasts_until_it_is_done(start):
    guard, store = Guard(), [0]

    async def put(value):
        await asyncio.sleep(0.01)
        store[0] = value

    write, read = guard.tool(lambda value: start(put(value))), guard.tool(**REUSED)(lambda: store[0])

    async def agent():
        writing = write(1)
        before = read()
        await writing
        return [before, read(), read(), guard.report()["reuses"]]

    assert asyncio.run(agent()) == [0, 1, 1, 1]
