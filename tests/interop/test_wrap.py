"""`preflight wrap` between the official clients and real servers."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from stdio_clients import connect, node_server, python, typescript, words, wrapped

from harness.paths import TESTS

CLIENTS = pytest.mark.parametrize("client", [typescript, python])
MODES = pytest.mark.parametrize("mode", ["legacy", "auto"])


def is_note(block):
    return (block.get("text") or "").startswith("Preflight:")


def compare(client, mode, steps, command, folder, env=None):
    """What a client sees through the relay, which apart from its notes is what it sees without it."""
    seen = []
    for way in (command, wrapped(command)):
        shutil.rmtree(folder)
        folder.mkdir()
        seen.append(client(mode, steps, way, env))
    direct, relayed = seen
    notes = [at for at, result in enumerate(relayed["results"]) if is_note(result["content"][-1])]
    for at in notes:
        relayed["results"][at]["content"].pop()
    assert relayed == direct
    return [result["content"][0].get("text") for result in relayed["results"]], notes, relayed


@CLIENTS
@MODES
def test_files_that_change_or_appear_behind_the_agents_back(client, mode, tmp_path):
    path = str(tmp_path / "status.txt")
    read, write = ["read_text_file", {"path": path}], ["write_file", {"path": path, "content": "mine"}]
    queued, done = (["WRITE", {"path": path, "text": text}] for text in ("queued", "done"))
    steps = [*[read] * 4, queued, *[read] * 8, done, read, write, write, read]
    command = [*node_server("@modelcontextprotocol/server-filesystem"), tmp_path]
    texts, notes, _ = compare(client, mode, steps, command, tmp_path)
    assert "ENOENT" in texts[3] and texts[4:13] == [*["queued"] * 8, "done"] and texts[-1] == "mine"
    assert notes == [2, 3, *range(6, 12), 14]


@CLIENTS
@MODES
def test_memory(client, mode, tmp_path):
    entity = {"name": "Ada", "entityType": "person", "observations": ["é \U0001f600"]}
    graph, create = ["read_graph", {}], ["create_entities", {"entities": [entity]}]
    steps = [graph, create, graph, ["delete_entities", {"entityNames": ["Ada"]}], graph, create, graph]
    command, env = node_server("@modelcontextprotocol/server-memory"), {"MEMORY_FILE_PATH": str(tmp_path / "graph")}
    texts, _, _ = compare(client, mode, steps, command, tmp_path, env)
    assert ["Ada" in text for text in texts[::2]] == [False, True, False, True]


@CLIENTS
@MODES
def test_everything(client, mode, tmp_path):
    steps = [
        ["echo", {"message": "x" * 70_000}],
        ["get-tiny-image", {}],
        ["get-structured-content", {"location": "Chicago"}],
        ["get-annotated-message", {"messageType": "error"}],
        ["trigger-long-running-operation", {"duration": 0.2, "steps": 4}],
        ["trigger-sampling-request", {"prompt": "hello"}],
        ["trigger-elicitation-request", {}],
        ["get-sum", {"a": 1, "b": 2, "unknown": 3}],
        ["no-such-tool", {}],
    ]
    _, _, seen = compare(client, mode, steps, node_server("@modelcontextprotocol/server-everything"), tmp_path)
    assert (
        seen["hasProgress"] and "sampled" in json.dumps(seen["results"][5]) and "Ada" in json.dumps(seen["results"][6])
    )


@CLIENTS
@pytest.mark.parametrize(("mode", "year"), [("legacy", "2025"), ("auto", "2026")])
def test_the_clock_is_never_reused(client, mode, year):
    now = ["get_current_time", {"timezone": "UTC"}]
    steps, command = [now, ["SLEEP", 1.1], now], [sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"]
    direct, relayed = (client(mode, steps, way, None) for way in (command, wrapped(command)))
    assert relayed["revision"].startswith(year) and relayed["results"][0] != relayed["results"][1]
    timeless = (re.sub(r"\d{4}-\d\d-\d\dT[\d:]+|\w+day", "", json.dumps(seen)) for seen in (direct, relayed))
    assert len(set(timeless)) == 1


@CLIENTS
@pytest.mark.parametrize(("mode", "year"), [("legacy", "2025"), ("auto", "2026")])
def test_refusals_reuses_and_calls_that_ask_for_input(client, mode, year, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("budget_usd = 1\ntools.greet.price_usd = 1\n[tools.browse]\nread_only = true\nreuse = '1m'")
    steps = [["greet", {}], ["greet", {}], ["browse", {}], ["browse", {}], ["refund", {}]]
    seen = client(mode, steps, wrapped([sys.executable, TESTS / "interop/servers/shop.py"], "--policy", policy), None)
    greeted, over, _, reused, invalid = ("|".join(block["text"] for block in it["content"]) for it in seen["results"])
    assert seen["revision"].startswith(year) and greeted == "hello Ada" and "$0 of the budget is left" in over
    assert reused.startswith("goods|Preflight: this result is reused") and '"order" is required' in invalid


def test_the_relay_ends_with_its_input_even_if_the_server_has_stopped_reading():
    command = wrapped(["sleep", "600"])
    assert subprocess.run(command, input=b"x" * 100_000 + b"\n", timeout=60, check=False).returncode == 143


@pytest.fixture
def firecrawl_api():
    """A stand-in on loopback, and the paths that it was asked for."""
    paths = []

    class Api(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            paths.append(self.path)
            page = {"markdown": f"page {len(paths)}", "metadata": {"creditsUsed": 3}}
            body = {
                "/v2/search": {"data": {"web": [{"url": f"https://example.com/{len(paths)}"}]}, "creditsUsed": 2},
                "/v2/scrape": {"data": page},
            }.get(self.path, {"status": "scraping", "completed": 0, "total": 1, "data": []})
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"success": True, **body}).encode())

        do_GET = do_POST = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", paths
        server.shutdown()


def test_firecrawl_is_priced_and_its_searches_are_reused_with_no_policy(firecrawl_api, tmp_path):
    (url, paths), log = firecrawl_api, tmp_path / "log.jsonl"
    search, scrape = ("firecrawl_search", {"query": "rust"}), ("firecrawl_scrape", {"url": "https://example.com"})
    poll, crawl = ("firecrawl_check_crawl_status", {"id": "job"}), ("firecrawl_crawl", {"url": "https://example.com"})

    async def session():
        command = wrapped(node_server("firecrawl-mcp"), "--budget", "0.46", "--log", log)
        async with connect(command, {"FIRECRAWL_API_URL": url, "FIRECRAWL_API_KEY": "fc-test"}) as client:
            await client.list_tools()
            together = await asyncio.gather(*(client.call_tool(*search) for _ in range(3)))
            return [
                *together,
                *[await client.call_tool(*call) for call in (scrape, scrape, scrape, search, poll, crawl)],
            ]

    results = list(map(words, asyncio.run(session())))
    assert paths == ["/v2/search", "/v2/scrape", "/v2/scrape", "/v2/crawl/job"]
    assert len({results[at].split("|")[0] for at in (0, 1, 2, 6)}) == 1
    assert "It can cost up to $0.4343" in results[5] and "its price is not known" in results[8]
    costs = [(line["step"], line["cost_usd"]) for line in map(json.loads, log.read_text().splitlines())]
    assert [cost for step, cost in costs if step == "run"] == [0.0086, 0.0129, 0.0129, 0]
