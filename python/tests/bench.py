"""What the decorator adds to a call, beside validating with `jsonschema` and hashing by hand."""

import hashlib
import json
import time
from collections.abc import Callable
from itertools import count
from statistics import median

from jsonschema import Draft202012Validator

from agent_preflight import Guard

PROPERTIES = {"query": {"type": "string"}, "max_results": {"type": "integer", "maximum": 20}}
VALIDATOR = Draft202012Validator({"type": "object", "properties": PROPERTIES, "required": ["query"]})
HIT = {"title": "Acme raises $40M", "score": 0.93}
SMALL, LARGE = {"results": [HIT]}, {"results": [dict(HIT) for _ in range(23_000)]}
numbers = count()


def search(query: str, max_results: int = 5) -> object:
    return LARGE if max_results == 20 else SMALL


def by_hand(query: str, max_results: int = 5) -> object:
    arguments = {"query": query, "max_results": max_results}
    VALIDATOR.validate(arguments)
    hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()
    return search(query, max_results)


def time_us(function: Callable[..., object], calls: int, padding: str = "", max_results: int = 5) -> float:
    queries = [f"Acme Corp funding {next(numbers)}{padding}" for _ in range(calls)]
    began = time.perf_counter()
    for query in queries:
        function(query, max_results=max_results)
    return (time.perf_counter() - began) * 1e6 / calls


guard = Guard(budget_usd=1e6)
FUNCTIONS = {
    "None": search,
    "`jsonschema` and a hash, by hand": by_hand,
    "The decorator, with a price": guard.tool(price_usd=0.008, read_only=True)(search),
    "The same, keeping each result": guard.tool(price_usd=0.008, read_only=True, reuse="5m")(search),
}
rounds = [
    [(time_us(it, 1_000), time_us(it, 2, "x" * 1_000_000), time_us(it, 2, max_results=20)) for it in FUNCTIONS.values()]
    for _ in range(40)
]
plain, *others = ([median(case) for case in zip(*own, strict=True)] for own in zip(*rounds, strict=True))
print("| Added by | A small call, µs | A 1 MB argument, µs | A 1 MB result, µs |\n| --- | --: | --: | --: |")
for name, times in zip(list(FUNCTIONS)[1:], others, strict=True):
    print(f"| {name} |", " | ".join(f"{own - base:,.1f}" for own, base in zip(times, plain, strict=True)), "|")
