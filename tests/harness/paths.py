"""Where things are."""

import json
import os
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
PREFLIGHT = Path(os.environ.get("PREFLIGHT_BINARY", TARGET / "debug/preflight"))
FUNCTIONS = ("check-request", "tool-call", "usage-dump", "docs", "mcp", "capabilities", "books")


def bootstrap(function: str) -> Path:
    """A function's release binary, as `sam build` or `cargo lambda build --release` leaves it."""
    return TARGET / "lambda" / function / "bootstrap"


def load_event(name: str) -> dict[str, Any]:
    event: dict[str, Any] = json.loads((ROOT / "events" / f"{name}.json").read_text())
    return event


def function_of(event_name: str) -> str:
    return next(function for function in FUNCTIONS if event_name.startswith(function))
