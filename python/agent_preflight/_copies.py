"""Copies of results, which no caller can change."""

import copy
import pickle
import sys
from contextlib import suppress
from typing import Any


def freeze(result: object) -> tuple[object, int] | None:
    """A copy and its size, or nothing for a result that cannot be copied, such as an open file."""
    with suppress(Exception):
        pickled = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        return pickled, len(pickled)
    # An instance of a local class can be copied, though not pickled.
    with suppress(Exception):
        return [copy.deepcopy(result)], sys.getsizeof(result)
    return None


def thaw(frozen: Any) -> Any:
    return pickle.loads(frozen) if isinstance(frozen, bytes) else copy.deepcopy(frozen[0])
