"""`preflight replay` as its page shows it, and on the calls of real agents, which PREFLIGHT_TEST_DATA holds."""

import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from support import run

from harness.paths import PREFLIGHT, ROOT

DATA = os.environ.get("PREFLIGHT_TEST_DATA")


def test_the_page_shows_what_is_printed():
    page = (ROOT / "docs/replay.md").read_text()
    [(arguments, shown)] = re.findall(r"```console\n\$ preflight (.*?)\n(.*?)```", page, re.DOTALL)
    assert run(PREFLIGHT, *shlex.split(arguments)) == shown


def requests(number, episode):
    """The episode as a proxy logs it: each request has all that came before."""
    messages = [{"role": "user", "content": f"Task {number}"}]
    for call in episode:
        use = {"type": "tool_use", "id": "id", "name": call["tool"], "input": call["arguments"]}
        result = {"type": "tool_result", "tool_use_id": "id", "content": call["resultHash"], "is_error": call["failed"]}
        reply = {"role": "assistant", "content": [use]}
        yield {"request": {"messages": messages}, "response": reply}
        messages = [*messages, reply, {"role": "user", "content": [result]}]
    yield {"request": {"messages": messages}}


@pytest.mark.skipif(not DATA, reason="PREFLIGHT_TEST_DATA is not set")
def test_neither_an_empty_nor_the_suggested_policy_skips_a_real_call_wrongly(tmp_path):
    episodes = json.loads((Path(DATA) / "data/agent-traces.json").read_text())
    turns = [pair for number, episode in enumerate(episodes) for pair in enumerate(requests(number, episode))]
    log = "\n".join(json.dumps(request) for _, request in sorted(turns, key=lambda pair: pair[0]))
    read_only = {call["tool"] for episode in episodes for call in episode if call["readOnly"]}
    suggested = run(PREFLIGHT, "replay", "-", "--suggest", "--read-only", ",".join(read_only), stdin=log)
    assert set(tomllib.loads(suggested)["tools"]) == read_only

    for policy in ("", suggested):
        (tmp_path / "policy.toml").write_text(policy)
        report = run(PREFLIGHT, "replay", "-", "--json", "--policy", tmp_path / "policy.toml", stdin=log)
        total = json.loads(report)["total"]
        assert (total["calls"], total["wrong_skips"]) == (sum(map(len, episodes)), 0)
        assert (total["skipped"] > 0) == bool(policy)
