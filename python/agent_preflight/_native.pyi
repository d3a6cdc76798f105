from collections.abc import Mapping
from concurrent.futures import Future
from os import PathLike
from typing import Any, final

def check(body: bytes) -> str: ...
def decide(body: bytes) -> str: ...

@final
class Core:
    def __new__(
        cls,
        policy: str | PathLike[str] | None,
        budget_usd: float | None,
        log: str | PathLike[str] | None,
        agent: str | None,
    ) -> Core: ...
    def function(
        self, name: str, keys: Mapping[str, object], positional: list[str], defaults: dict[str, Any]
    ) -> Tool: ...
    def described(self, name: str, definition: object, is_schema_advisory: bool) -> Tool: ...
    def report(self) -> str: ...
    def flush(self) -> None: ...

@final
class Tool:
    def within(self, scope: int) -> Tool: ...
    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Ticket | Reused | Refusal | Pending: ...

@final
class Ticket:
    wants_result: bool
    is_shared: bool
    is_write: bool
    def finish(
        self, result: object, frozen: tuple[object, int] | None, is_error: bool = False, attachment: object = None
    ) -> str | None: ...
    def fail(self, error: BaseException) -> None: ...
    def wait_for_settlement(self) -> None: ...

@final
class Pending:
    future: Future[None]
    timeout: float | None
    def resume(self) -> Ticket | Refusal | None: ...
    def cancel(self) -> None: ...

@final
class Reused:
    frozen: object
    note: str

@final
class Refusal:
    message: str
    reason: str
    retry_after_seconds: float | None
