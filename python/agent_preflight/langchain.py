"""Guards every tool of a LangChain agent, and lets the model read the guard's notes."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from ._copies import freeze, thaw
from ._guard import Guard
from ._native import Refusal, Reused, Ticket, Tool
from ._steps import Refused, admit, admit_async

__all__ = ["PreflightMiddleware"]

Answer = ToolMessage | Command[Any]


class PreflightMiddleware(AgentMiddleware[Any, Any]):
    """For `create_agent(middleware=[...])`. The guard's policy names the tools' prices and reuse."""

    def __init__(self, guard: Guard | None = None) -> None:
        super().__init__()
        self.guard = guard or Guard()
        self._known: dict[str, tuple[BaseTool, Tool | None]] = {}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._learn(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(self._learn(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]) -> Answer:
        tool = self._guarded(request.tool)
        step = tool and admit(tool, (), request.tool_call["args"])
        if isinstance(step, Reused | Refusal):
            return _skipped(request, step)
        try:
            with _reporting_failure(step):
                return _finished(step, handler(request))
        except Refused as refused:
            return _skipped(request, refused)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        tool = self._guarded(request.tool)
        step = tool and await admit_async(tool, (), request.tool_call["args"])
        if isinstance(step, Reused | Refusal):
            return _skipped(request, step)
        try:
            with _reporting_failure(step):
                return _finished(step, await handler(request))
        except Refused as refused:
            return _skipped(request, refused)

    def _learn(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        for tool in request.tools:
            self._guarded(tool)
        return request

    def _guarded(self, tool: object) -> Tool | None:
        """Nothing for a tool that does not exist, or that this guard's decorator has guarded already."""
        if not isinstance(tool, BaseTool):
            return None
        known = self._known.get(tool.name)
        if known is None or known[0] is not tool:
            functions = [it for it in (getattr(tool, "func", None), getattr(tool, "coroutine", None)) if it]
            is_decorated = functions and all(getattr(it, "_preflight_guard", None) is self.guard for it in functions)
            known = self._known[tool.name] = (tool, None if is_decorated else self._describe(tool))
        return known[1]

    def _describe(self, tool: BaseTool) -> Tool:
        # Pydantic accepts more than its JSON Schema says, and refuses the rest for free.
        is_pydantic = not isinstance(tool.args_schema, dict)
        schema = convert_to_openai_tool(tool)["function"].get("parameters") if is_pydantic else tool.args_schema
        hints = {name: hint for name, hint in (tool.metadata or {}).items() if isinstance(hint, bool)}
        return self.guard._core.described(tool.name, {"inputSchema": schema, "annotations": hints}, is_pydantic)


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
