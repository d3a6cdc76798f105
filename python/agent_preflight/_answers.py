"""The service's answers, offline."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from . import _native


class BadRequest(ValueError):
    """A request that the service would refuse. `error` has its code, message, hint and details."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error)
        self.error = error

    def __str__(self) -> str:
        return f"{self.error['message']} {self.error['hint']}"


def check(request: Mapping[str, Any] | str | bytes) -> dict[str, Any]:
    """Checks a body against a JSON Schema, as `POST /check-request` does."""
    return _ask(_native.check, request)


def decide(request: Mapping[str, Any] | str | bytes) -> dict[str, Any]:
    """Decides a call from the history that comes with it, as `POST /v0.2/preflight/tool-call` does."""
    return _ask(_native.decide, request)


def _ask(question: Callable[[bytes], str], request: Mapping[str, Any] | str | bytes) -> dict[str, Any]:
    body = request if isinstance(request, str | bytes) else json.dumps(dict(request))
    answer: dict[str, Any] = json.loads(question(body.encode() if isinstance(body, str) else body))
    if "error" in answer:
        raise BadRequest(answer["error"])
    return answer
