"""A call's arguments as the person who approves it reads them. The approval holds for exactly this text."""

import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import uuid
from typing import Any

PRINTED = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, pathlib.PurePath, uuid.UUID)
# A framework's context and a method's object are not the model's choice, and they can hold secrets.
CONTEXTS = ("Context", "ContextWrapper", "Runtime")


def describe(arguments: list[tuple[str, Any]], defaults: str) -> str:
    chosen = {name: value for name, value in arguments if not _is_context(name, value)}
    return json.dumps({**json.loads(defaults), **chosen}, default=_by_value)


def _is_context(name: str, value: object) -> bool:
    return name in ("self", "cls") or type(value).__name__.partition("[")[0].endswith(CONTEXTS)


def _by_value(value: Any) -> object:
    if isinstance(value, PRINTED):
        return str(value)
    if isinstance(value, bytes):
        return repr(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__pydantic_fields_set__"):
        return dict(value)
    raise TypeError(f"{type(value).__name__} has no value in JSON")
