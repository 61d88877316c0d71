"""A memoizing dictionary for hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_MAX_SIZE = 1 << 18


class BoundedCache(dict[Key, Value]):
    """`cache[key]` is `compute(key)`. A hit costs one dictionary lookup, and a pickled cache is empty."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        if len(self) >= _MAX_SIZE:
            self.clear()
        value = self[key] = self._compute(key)
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundedCache, (self._compute,)
