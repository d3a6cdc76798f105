"""The wrappers in `examples/`, and the commands in the README."""

import json
import re
import sys

from support import run

from harness.chain import PRICE
from harness.paths import PREFLIGHT, ROOT


def decisions(output):
    return [line.split()[0] for line in output.splitlines()]


def test_python_guards_an_mcp_session(free):
    output = run(sys.executable, "examples/python/main.py", env={"PREFLIGHT_URL": free.url})
    assert decisions(output) == ["allow", "reuse", "allow", "allow", "advise", "advise"]
    assert "buy milk" in output.splitlines()[3]


def test_typescript_pays_once_for_each_decision_even_through_a_lost_reply(chain, seller, paid):
    chain.control("next-settle", "fail")
    env = {"PREFLIGHT_URL": paid.url, "PRIVATE_KEY": chain.buyer().key.to_0x_hex()}
    assert decisions(run("node", "examples/typescript/main.ts", env=env)) == ["allow", "reuse", "block"]
    assert chain.balance(seller["PAY_TO"]) == 3 * PRICE


def test_rust_guards_a_function():
    first, reused, _, refused, totals = run("cargo", "run", "--quiet", "--example", "guard").splitlines()
    assert reused.startswith(first) and "reused" in reused and "$0.004 of the budget is left" in refused
    assert totals == "Spent $0.016, saved $0.008."


def test_each_command_in_the_readme_prints_what_is_shown(free):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert len(blocks) >= 3
    for block in blocks:
        command, shown = re.fullmatch(r"\$ (.*(?:\n +.*)*)\n((?s:.*))", block).groups()
        command = command.replace("http://127.0.0.1:8402", free.url).replace("preflight ", f"{PREFLIGHT} ", 1)
        printed = "".join(run("bash", "-c", command).split())
        assert re.fullmatch(".*".join(re.escape("".join(part.split())) for part in shown.split("…")), printed), printed


def test_the_example_capability_is_priced():
    tool = {
        "provider": "maps",
        "operation": "geocode",
        "capabilityId": "maps.geocode",
        "request": {"addresses": ["a"] * 11},
    }
    call = {"runId": "r", "stepId": "s", "tool": tool, "budget": {"remainingUsd": 0.009}}
    assert "BUDGET_EXCEEDED" in run(
        PREFLIGHT, "decide", stdin=json.dumps(call), env={"CATALOG_PATH": "examples/catalog"}, status=1
    )
