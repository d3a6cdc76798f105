"""Takes a call to the point where it runs or is skipped, on a thread or in a task."""

from concurrent.futures import wait
from typing import Any

from ._native import Pending, Refusal, Reused, Ticket, Tool


class Refused(Exception):
    """The guard did not run a call. `message` tells a model why, and what to do."""

    def __init__(self, message: str, reasons: list[str], retry_after_seconds: float | None = None) -> None:
        super().__init__(message, reasons, retry_after_seconds)
        self.message = message
        self.reasons = reasons
        self.retry_after_seconds = retry_after_seconds

    def __str__(self) -> str:
        return self.message


def admit(tool: Tool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Ticket | Reused | Refusal:
    step = tool.begin(args, kwargs)
    while type(step) is Pending:
        try:
            wait([step.future], step.timeout)
        except BaseException:
            step.cancel()
            raise
        step = step.resume() or tool.begin(args, kwargs)
    return step


async def admit_async(tool: Tool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Ticket | Reused | Refusal:
    step = tool.begin(args, kwargs)
    while type(step) is Pending:
        import asyncio  # It takes longer to import than all the rest.

        try:
            await asyncio.wait([asyncio.wrap_future(step.future)], timeout=step.timeout)
        except BaseException:
            step.cancel()
            raise
        step = step.resume() or tool.begin(args, kwargs)
    return step


async def settled(ticket: Ticket | None) -> None:
    """A worker process can end without running any exit handler, so a call is not over until it is paid for."""
    if ticket and ticket.is_shared:
        import asyncio

        await asyncio.to_thread(ticket.wait_for_settlement)
