"""Public test data, which is not part of the project. PREFLIGHT_TEST_DATA names its folder: see docs/testing.md."""

import json
import os
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
from support import DECIDE, EVENT_ANSWERS, SEARCH, run

from harness.paths import PREFLIGHT, ROOT, load_event

DATA = os.environ.get("PREFLIGHT_TEST_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="PREFLIGHT_TEST_DATA is not set")


def load(name):
    return json.loads((Path(DATA) / "data" / name).read_text())


def reference_json(heading):
    text = (Path(DATA) / "reference/agent-preflight.txt").read_text()
    return json.JSONDecoder().raw_decode(text, text.index("{", text.index(f"{heading}\n")))[0]


@pytest.fixture
def post(free, http):
    return lambda path, body: http.post(free.url + path, content=json.dumps(body)).json()


def test_the_reference_examples(post):
    assert post(DECIDE, reference_json("Search request")) == reference_json("Matching successful response")
    assert post(DECIDE, reference_json("Browse request"))["decision"] == "allow"
    reuse = post(DECIDE, reference_json("Second request with completed history"))["recommendation"]
    assert reuse == {"action": "reuse_result", "resultReference": "cache://caller-owned/result-1"}
    report = post("/check-request", reference_json("Free body-validation example"))
    assert (report["valid"], report["errors"], report["warnings"]) == (True, [], [])
    result = post("/mcp", reference_json("MCP tool-call example (after initialization)"))["result"]
    assert result["structuredContent"] == reference_json("Matching successful response")


def test_every_decision_fits_the_reference_output_schema(post):
    requests = [json.loads(load_event(name)["body"]) for name in EVENT_ANSWERS if name.startswith("tool-call")]
    requests.append({**SEARCH, "capabilities": {"canReduceScope": True}, "budget": {"remainingUsd": 0.02}})
    verdicts = [post(DECIDE, request) for request in requests]
    for verdict in verdicts:
        jsonschema.validate(verdict, reference_json("Tool-call output reference"))
    assert {verdict["decision"] for verdict in verdicts} == {"allow", "block", "reuse", "defer", "advise"}


@pytest.mark.parametrize(("draft", "count"), [("2020-12", 1242), ("7", 898)])
def test_the_json_schema_suite(post, draft, count):
    results = []
    for group in load(f"json-schema-draft{draft}.json"):
        schema = group["schema"]
        if draft == "7" and isinstance(schema, dict):
            schema = {"$schema": "http://json-schema.org/draft-07/schema#", **schema}
        for case in group["tests"]:
            report = post("/check-request", {"request": {"body": case["data"]}, "schema": schema})
            blames_schema = any(error["path"].startswith("/schema") for error in report.get("errors", []))
            results.append(
                (report.get("valid") == case["valid"] and not blames_schema, group["description"], case, report)
            )
    assert ([result for result in results if not result[0]], len(results)) == ([], count)


def sample(schema):
    """A plain value that fits one of these tools' schemas."""
    if "enum" in schema or "const" in schema:
        return schema.get("const", schema.get("enum", [None])[0])
    if "type" not in schema:
        return sample((schema.get("anyOf") or schema.get("oneOf") or [{"type": "string"}])[0])
    match schema["type"][0] if isinstance(schema["type"], list) else schema["type"]:
        case "object":
            return {name: sample(schema["properties"][name]) for name in schema.get("required", [])}
        case "array":
            return [sample(schema.get("items", {}))] * schema.get("minItems", 0)
        case "string":
            return "x" * schema.get("minLength", 1)
        case "boolean":
            return True
    return schema.get("minimum", 1)


def proposal(definition, arguments):
    tool = {"provider": "app", "operation": definition["name"], "definition": definition, "request": arguments}
    reuse = {"capabilities": {"canReusePriorResult": True}, "freshnessTtlSeconds": 3600}
    return {**SEARCH, "tool": {**tool, "estimatedExternalCostUsd": 0}, **reuse}


def test_real_mcp_tools(post):
    seen = Counter()
    for definition in load("mcp-tools.json"):
        schema = definition["inputSchema"]
        arguments = sample(schema)
        report = post("/check-request", {"request": {"body": arguments}, "schema": schema})
        assert report["valid"] and jsonschema.Draft202012Validator(schema).is_valid(arguments), (
            definition["name"],
            report,
        )
        seen[post(DECIDE, proposal(definition, arguments))["decision"]] += 1
        without_one = [{name: value for name, value in arguments.items() if name != missing} for missing in arguments]
        seen.update({post(DECIDE, proposal(definition, fewer))["decision"] for fewer in without_one})
    assert seen == {"allow": 117, "block": 110}


def test_real_traces_have_no_wrong_skip(post):
    seen = Counter()
    for episode in load("agent-traces.json"):
        entries = []
        seen.update(calls=len(episode))
        for step, call in enumerate(episode):
            definition = {"name": call["tool"], "inputSchema": {}, "annotations": {"readOnlyHint": call["readOnly"]}}
            history = [{**entry, "ageSeconds": step - at} for at, entry in enumerate(entries)]
            verdict = post(DECIDE, {**proposal(definition, call["arguments"]), "stepId": str(step), "history": history})
            same = [at for at in range(step) if entries[at]["fingerprint"] == verdict["requestFingerprint"]]
            is_identical = bool(same) and episode[same[-1]]["resultHash"] == call["resultHash"]
            is_flagged = verdict["decision"] != "allow"
            assert is_identical or verdict["enforcement"] != "safe_to_skip"
            if is_identical:
                assert is_flagged or any(not it["readOnly"] and not it["failed"] for it in episode[same[-1] + 1 : step])
                seen.update(repeats=1, flagged=is_flagged, skipped=verdict["enforcement"] == "safe_to_skip")
                seen.update(three_in_a_row=same[-2:] == [step - 2, step - 1])
            outcome = "terminal_failure" if call["failed"] else "success"
            entries.append(
                {
                    **verdict["historyEntry"],
                    "outcome": outcome,
                    "resultHash": call["resultHash"],
                    "resultReference": "kept",
                }
            )
    assert seen == {"calls": 572, "repeats": 16, "flagged": 12, "skipped": 5, "three_in_a_row": 0}
    stated = f"On {seen['calls']} calls of real agents it made no wrong skip, and skipped {seen['skipped']} of the "
    assert f"{stated}{seen['repeats']} identical repeats" in (ROOT / "README.md").read_text()


def test_replay_finds_no_wrong_skip_in_them_either():
    def messages(call):
        result = {"type": "tool_result", "tool_use_id": "id", "content": call["resultHash"], "is_error": call["failed"]}
        use = {"type": "tool_use", "id": "id", "name": call["tool"], "input": call["arguments"]}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]

    episodes = load("agent-traces.json")
    lines = "\n".join(
        json.dumps({"messages": [it for call in episode for it in messages(call)]}) for episode in episodes
    )
    read_only = ",".join({call["tool"] for episode in episodes for call in episode if call["readOnly"]})
    total = json.loads(run(PREFLIGHT, "replay", "-", "--json", "--read-only", read_only, stdin=lines))["total"]
    assert (total["calls"], total["wrong_skips"]) == (sum(map(len, episodes)), 0) and total["skipped"] > 0
