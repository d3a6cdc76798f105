"""Guards every tool of a LangChain agent, and lets the model read the guard's notes."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from ._copies import freeze, thaw
from ._guard import Guard
from ._native import Refusal, Reused, Ticket, Tool
from ._steps import Refused, admit, admit_async, settled

__all__ = ["PreflightMiddleware"]

Answer = ToolMessage | Command[Any]


class _Known(NamedTuple):
    tool: BaseTool
    # Absent if this guard's decorator guards it already.
    guarded: Tool | None
    takes_context: bool


class PreflightMiddleware(AgentMiddleware[Any, Any]):
    """For `create_agent(middleware=[...])`. The guard's policy names the tools' prices and reuse."""

    def __init__(self, guard: Guard | None = None) -> None:
        super().__init__()
        self.guard = guard or Guard()
        self._known: dict[str, _Known] = {}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._learn(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(self._learn(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]) -> Answer:
        tool = self._for_call(request)
        step = tool and admit(tool, (), request.tool_call["args"])
        if isinstance(step, Reused | Refusal):
            return _skipped(request, step)
        try:
            with _reporting_failure(step):
                return _finished(step, handler(request))
        except Refused as refused:
            return _skipped(request, refused)
        finally:
            if step and step.is_shared:
                step.wait_for_settlement()

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        tool = self._for_call(request)
        step = tool and await admit_async(tool, (), request.tool_call["args"])
        if isinstance(step, Reused | Refusal):
            return _skipped(request, step)
        try:
            with _reporting_failure(step):
                answer = _finished(step, await handler(request))
        except Refused as refused:
            answer = _skipped(request, refused)
        await settled(step)
        return answer

    def _learn(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        for tool in request.tools:
            if isinstance(tool, BaseTool):
                self._know(tool)
        return request

    def _for_call(self, request: ToolCallRequest) -> Tool | None:
        if request.tool is None:
            # A later middleware may supply it.
            guarded, takes_context = self.guard._core.described(request.tool_call["name"], {}, True), True
        else:
            _, known, takes_context = self._know(request.tool)
            if known is None:
                return None
            guarded = known
        # Equal arguments can then mean another user's data, so each conversation has its own history.
        return guarded.within(hash(_conversation(request))) if takes_context else guarded

    def _know(self, tool: BaseTool) -> _Known:
        known = self._known.get(tool.name)
        if known is None or known.tool is not tool:
            functions = [it for it in (getattr(tool, "func", None), getattr(tool, "coroutine", None)) if it]
            is_decorated = {getattr(it, "_preflight", None) for it in functions} == {(self.guard, tool.name)}
            signatures = map(inspect.signature, functions or [tool._run])
            taken = {it.name for each in signatures for it in each.parameters.values() if it.kind is not it.VAR_KEYWORD}
            takes_context = bool(taken - set(tool.args) - {"run_manager", "callbacks"})
            guarded = None if is_decorated else self._describe(tool)
            known = self._known[tool.name] = _Known(tool, guarded, takes_context)
        return known

    def _describe(self, tool: BaseTool) -> Tool:
        # Pydantic accepts more than its JSON Schema says, and refuses the rest for free.
        is_pydantic = not isinstance(tool.args_schema, dict)
        schema = convert_to_openai_tool(tool)["function"].get("parameters") if is_pydantic else tool.args_schema
        hints = {name: hint for name, hint in (tool.metadata or {}).items() if isinstance(hint, bool)}
        return self.guard._core.described(tool.name, {"inputSchema": schema, "annotations": hints}, is_pydantic)


def _conversation(request: ToolCallRequest) -> object:
    """The id of its first message, which LangGraph makes unique unless the caller gives one, and its thread."""
    messages = request.state["messages"] if isinstance(request.state, dict) else request.state.messages
    return messages[0].id, str(request.runtime.config.get("configurable", {}).get("thread_id"))


def _skipped(request: ToolCallRequest, step: Reused | Refusal | Refused) -> ToolMessage:
    call = request.tool_call
    if not isinstance(step, Reused):
        return ToolMessage(step.message, tool_call_id=call["id"], name=call["name"], status="error")
    earlier: ToolMessage = thaw(step.frozen)
    return _noted(earlier.model_copy(update={"tool_call_id": call["id"], "id": None}), step.note)


def _finished(ticket: Ticket | None, answer: Answer) -> Answer:
    if ticket is None:
        return answer
    if not isinstance(answer, ToolMessage):
        ticket.finish(answer, None)
        return answer
    frozen = freeze(answer) if ticket.wants_result else None
    note = ticket.finish(answer.text or answer.content, frozen, answer.status == "error", answer.artifact)
    return _noted(answer, note) if note else answer


@contextmanager
def _reporting_failure(ticket: Ticket | None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if ticket:
            ticket.fail(error)
        raise


def _noted(message: ToolMessage, note: str) -> ToolMessage:
    content = message.content
    noted = f"{content}\n\n{note}" if isinstance(content, str) else [*content, {"type": "text", "text": note}]
    return message.model_copy(update={"content": noted})
