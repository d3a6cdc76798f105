"""The guard and its decorator."""

import functools
import inspect
import json
import weakref
from collections.abc import Awaitable, Callable
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, SupportsFloat, TypedDict, TypeVar, cast, overload

from ._copies import freeze, thaw
from ._native import Core, Refusal, Reused, Ticket, Tool
from ._steps import Refused, admit, admit_async, settled

Function = TypeVar("Function", bound=Callable[..., Any])


class Report(TypedDict):
    """What a guard has done so far."""

    calls: int
    reuses: int
    refusals: int
    spent_usd: float
    held_usd: float
    saved_usd: float
    remaining_usd: float | None


class Guard:
    """Keeps the history of an agent's tool calls, and holds its budget.

    With PREFLIGHT_URL and PREFLIGHT_TOKEN set, calls are also held against that shared budget.

    Args:
        budget_usd: The most that this guard's calls may cost. It overrides the policy's.
        policy: A TOML file, whose settings override those of the decorators.
        refusals: Whether a refused call raises `Refused`, or returns its message for the model to read.
        log: A file to which each call adds a line of JSON, without its arguments or result.
        agent: The name under which a shared budget books the calls.
    """

    def __init__(
        self,
        budget_usd: SupportsFloat | None = None,
        *,
        policy: str | PathLike[str] | None = None,
        refusals: Literal["raise", "return"] = "raise",
        log: str | PathLike[str] | None = None,
        agent: str | None = None,
    ) -> None:
        if refusals not in ("raise", "return"):
            raise ValueError(f'refusals is "raise" or "return", not {refusals!r}')
        self._core = Core(policy, None if budget_usd is None else float(budget_usd), log, agent)
        self._returns_refusals = refusals == "return"
        weakref.finalize(self, self._core.flush)

    @overload
    def tool(self, function: Function, /) -> Function: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        price_usd: SupportsFloat | None = None,
        capability: str | None = None,
        read_only: bool | None = None,
        reuse: str | float | timedelta | None = None,
        survives_writes: bool = False,
        strict: bool = False,
        max_repeats: int | None = None,
        approval: bool = False,
    ) -> Callable[[Function], Function]: ...

    def tool(
        self,
        function: Function | None = None,
        /,
        *,
        name: str | None = None,
        price_usd: SupportsFloat | None = None,
        capability: str | None = None,
        read_only: bool | None = None,
        reuse: str | float | timedelta | None = None,
        survives_writes: bool = False,
        strict: bool = False,
        max_repeats: int | None = None,
        approval: bool = False,
    ) -> Function | Callable[[Function], Function]:
        """Guards a sync or async function. The keywords are those of a policy file, where it goes by `name`."""
        within = reuse.total_seconds() if isinstance(reuse, timedelta) else reuse
        keys = {
            "price_usd": None if price_usd is None else float(price_usd),
            "capability": capability,
            "read_only": read_only,
            "reuse": str(within) if within else None,
            "survives_writes": survives_writes,
            "strict": strict,
            "max_repeats": max_repeats,
            "approval": approval,
        }

        def decorate(function: Function) -> Function:
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise TypeError("a generator does its work after it has returned, so it cannot be guarded")
            if not inspect.isroutine(function) and not isinstance(function, functools.partial):
                raise TypeError(f"expected a function, got {type(function).__name__}: put this decorator innermost")
            parameters = inspect.signature(function).parameters.values()
            positional = [it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
            defaults = {it.name: it.default for it in parameters if it.default is not it.empty}
            known_as = name or str(getattr(function, "__name__", "tool"))
            tool = self._core.function(known_as, keys, positional, defaults)
            wrap = self._wrap_async if inspect.iscoroutinefunction(function) else self._wrap
            guarded = functools.wraps(function)(wrap(tool, function))
            guarded.__dict__["_preflight"] = (self, known_as)
            return cast(Function, guarded)

        return decorate if function is None else decorate(function)

    def report(self) -> Report:
        """The totals so far."""
        return cast(Report, json.loads(self._core.report()))

    def _wrap(self, tool: Tool, function: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*args: Any, **kwargs: Any) -> Any:
            step = admit(tool, args, kwargs)
            if type(step) is not Ticket:
                return self._skip(step)
            try:
                result = function(*args, **kwargs)
                if step.is_write and hasattr(result, "__await__"):
                    return _finish_later(step, result)
                step.finish(result, freeze(result) if step.wants_result else None)
            except BaseException as error:
                step.fail(error)
                raise
            finally:
                if step.is_shared:
                    step.wait_for_settlement()
            return result

        return guarded

    def _wrap_async(self, tool: Tool, function: Callable[..., Any]) -> Callable[..., Any]:
        async def guarded(*args: Any, **kwargs: Any) -> Any:
            step = await admit_async(tool, args, kwargs)
            if type(step) is not Ticket:
                return self._skip(step)
            return await _await(step, lambda: function(*args, **kwargs))

        return guarded

    def _skip(self, step: Reused | Refusal) -> Any:
        if isinstance(step, Reused):
            return thaw(step.frozen)
        if self._returns_refusals:
            return step.message
        raise Refused(step.message, [step.reason], step.retry_after_seconds)


async def _await(ticket: Ticket, start: Callable[[], Awaitable[Any]]) -> Any:
    try:
        result = await start()
        ticket.finish(result, freeze(result) if ticket.wants_result else None)
    except BaseException as error:
        ticket.fail(error)
        if isinstance(error, Exception):
            await settled(ticket)
        raise
    await settled(ticket)
    return result


def _finish_later(ticket: Ticket, work: Any) -> Any:
    """An async function under a plain decorator has only begun when that returns."""
    if not hasattr(work, "add_done_callback"):
        return _await(ticket, lambda: work)

    def end(future: Any) -> None:
        try:
            ticket.finish(future.result(), None)
        except BaseException as error:  # noqa: BLE001 - whoever awaits the future gets it
            ticket.fail(error)

    work.add_done_callback(end)
    return work
