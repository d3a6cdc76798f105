"""Agents with scripted models. Each asks for a search twice and then for one over its budget, and says what it read."""

import asyncio
import json

import agents
import pydantic
import pydantic_ai
import pytest
import strands
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool, tool
from pydantic_ai.models.function import FunctionModel

from agent_preflight import Guard, Refused
from agent_preflight.langchain import PreflightMiddleware

QUERIES = [{"query": "rust"}, {"query": "rust"}, {"query": "zig"}]


class LangChainModel(GenericFakeChatModel):
    read: list | None = None

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *args, **options):
        self.read = [message.text for message in messages if isinstance(message, ToolMessage)]
        return super()._generate(messages, *args, **options)


def run_langchain(tools, calls, middleware=(), is_async=True):
    turns = [
        AIMessage("", tool_calls=[{"name": name, "args": args, "id": str(at)}]) for at, (name, args) in enumerate(calls)
    ]
    model = LangChainModel(messages=iter([*turns, AIMessage("done")]))
    agent, question = create_agent(model, tools, middleware=middleware), {"messages": ["go"]}
    messages = (asyncio.run(agent.ainvoke(question)) if is_async else agent.invoke(question))["messages"]
    assert [it.tool_call_id for it in messages if isinstance(it, ToolMessage)] == [str(at) for at in range(len(calls))]
    return model.read, messages[-1].text


def with_langchain(search):
    described = tool(search)
    assert (described.description, list(described.args)) == ("Searches the web.", ["query", "max_results"])
    return run_langchain([described], [("search", query) for query in QUERIES])


def with_openai_agents(search):
    agents.set_tracing_disabled(True)
    turns = [[function_call("search", query, call_id=str(at))] for at, query in enumerate(QUERIES)]
    model = ScriptedModel([*turns, [assistant_message("done")]])
    result = asyncio.run(
        agents.Runner.run(agents.Agent("agent", model=model, tools=[agents.function_tool(search)]), "go")
    )
    return [item["output"] for item in model.calls[-1].input if "output" in item], result.final_output


class StrandsModel(strands.models.Model):
    update_config = get_config = structured_output = lambda *_, **__: {}

    async def stream(self, messages, *_, **__):
        results = [block["toolResult"] for message in messages for block in message["content"] if "toolResult" in block]
        self.read, turn = [result["content"][0]["text"] for result in results], len(results)
        is_done = turn == len(QUERIES)
        yield {"messageStart": {"role": "assistant"}}
        if not is_done:
            yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": str(turn), "name": "search"}}}}
        yield {
            "contentBlockDelta": {
                "delta": {"text": "done"} if is_done else {"toolUse": {"input": json.dumps(QUERIES[turn])}}
            }
        }
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn" if is_done else "tool_use"}}


def with_strands(search):
    model = StrandsModel()
    answer = strands.Agent(model=model, tools=[strands.tool(search)], callback_handler=None)("go")
    return model.read, str(answer).strip()


def with_pydantic_ai(search):
    read = []

    def model(messages, _):
        read[:] = [part.content for it in messages for part in it.parts if isinstance(part, pydantic_ai.ToolReturnPart)]
        is_done = len(read) == len(QUERIES)
        part = pydantic_ai.TextPart("done") if is_done else pydantic_ai.ToolCallPart("search", QUERIES[len(read)])
        return pydantic_ai.ModelResponse(parts=[part])

    agent = pydantic_ai.Agent(FunctionModel(model))
    agent.tool_plain(search)
    return read, asyncio.run(agent.run("go")).output


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("run", [with_langchain, with_openai_agents, with_strands, with_pydantic_ai])
def test_the_model_reads_the_refusal_and_the_run_goes_on(run, is_async):
    def search(query: str, max_results: int = 5) -> str:
        """Searches the web."""
        return f"{max_results} pages about {query}"

    async def awaited(query: str, max_results: int = 5) -> str:
        """Searches the web."""
        return search(query, max_results)

    awaited.__name__ = "search"
    guard = Guard(budget_usd=0.01, refusals="return")
    read, answer = run(guard.tool(price_usd=0.008, read_only=True, reuse="5m")(awaited if is_async else search))
    assert (read[:2], answer, guard.report()["reuses"]) == (["5 pages about rust"] * 2, "done", 1)
    assert "$0.002 of the budget is left" in read[2]


@pytest.mark.filterwarnings("error:agent_preflight")
@pytest.mark.parametrize("is_async", [False, True])
def test_the_middleware_guards_other_peoples_tools_and_adds_the_notes(is_async, tmp_path):
    (tmp_path / "policy.toml").write_text("tools.lookup.reuse = '5m'\ntools.own.price_usd = 0.01")
    guard = Guard(budget_usd=0.01, policy=tmp_path / "policy.toml")
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    lookup = StructuredTool(name="lookup", args_schema=schema, func=lambda id: "found", metadata={"readOnlyHint": True})

    @tool
    def status(verbose: bool = False) -> str:
        """Polls."""
        return "queued"

    @tool
    @guard.tool
    def own() -> str:
        """Is guarded already."""
        return "mine"

    calls = [*[("lookup", {"id": 1})] * 2, ("lookup", {}), *[("status", {"verbose": "yes"})] * 3, *[("own", {})] * 2]
    read, answer = run_langchain(
        [lookup, status, own], [*calls, ("missing", {})], [PreflightMiddleware(guard)], is_async
    )
    assert answer == "done" and read[0] == "found" and read[1].startswith("found\n\nPreflight: this result is reused")
    assert '"id" is required' in read[2] and read[3:5] == ["queued"] * 2 and "keeps giving the same result" in read[5]
    assert read[6] == "mine" and "$0 of the budget is left" in read[7] and "missing" in read[8]


def test_a_tool_that_takes_a_context_shares_nothing_between_conversations(tmp_path):
    (tmp_path / "policy.toml").write_text("[tools.orders]\nread_only = true\nreuse = '5m'")
    middleware = PreflightMiddleware(Guard(policy=tmp_path / "policy.toml"))

    @tool
    def orders(runtime: ToolRuntime) -> str:
        """Lists the user's orders."""
        return f"orders of {runtime.state['messages'][0].id}"

    (ann, again), (bob, _) = (run_langchain([orders], [("orders", {})] * 2, [middleware])[0] for _ in range(2))
    assert again.startswith(f"{ann}\n\nPreflight: this result is reused") and ann not in bob


def test_the_policy_binds_a_tool_that_is_renamed_or_not_known_yet(tmp_path):
    (tmp_path / "policy.toml").write_text("tools.'refund_*'.approval = true")
    guard = Guard(policy=tmp_path / "policy.toml")
    renamed = tool("refund_order", description="Refunds.")(guard.tool(lambda: "refunded"))
    read, _ = run_langchain([renamed], [("refund_order", {}), ("refund_later", {})], [PreflightMiddleware(guard)])
    assert ["approval" in words for words in read] == [True, True]


def test_a_write_with_a_model_for_its_argument_is_recognised():
    class Mail(pydantic.BaseModel):
        to: str

    @Guard().tool
    def send(mail):
        raise TimeoutError

    for to, error in [("ann", TimeoutError), ("bob", TimeoutError), ("ann", Refused)]:
        with pytest.raises(error):
            send(Mail(to=to))
