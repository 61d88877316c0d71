"""Hashes, and a table that counts them: the analyser's memory of the annotated words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.utils.runtime import kernel

Hash = np.uint64
Table = NDArray[np.uint64]
"""Open addressing over a power of two of cells, each 40 bits of key above 24 bits of count."""

BASE = np.uint64(0x100000001B3)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_COUNT_BITS = np.uint64(24)
_COUNT_MASK = np.uint64((1 << 24) - 1)
_HALF = np.uint64(32)

_BUCKETS = np.searchsorted([1, 2, 3, 5, 8, 16, 40, 120, 500], np.arange(501), side="right")


def text_hash(text: str) -> int:
    """The polynomial hash that `substring_hashes` gives the same letters."""
    value = 0
    for letter in text:
        value = (value * int(BASE) + ord(letter)) % 2**64
    return value


@kernel
def substring_hashes(word: NDArray[np.int32]) -> NDArray[np.uint64]:
    """The hash of every `word[start:end]`, at [start, end]: (letters + 1, letters + 1)."""
    hashes = np.zeros((len(word) + 1, len(word) + 1), dtype=np.uint64)
    for start in range(len(word)):
        for end in range(start, len(word)):
            hashes[start, end + 1] = hashes[start, end] * BASE + np.uint64(word[end])
    return hashes


@kernel
def mix(first: Any, second: Any) -> Hash:
    """A hash of two integers, in order."""
    value = (np.uint64(first) * BASE + _HALF) * _SCRAMBLE
    value = ((value ^ (value >> _HALF)) + np.uint64(second)) * _SCRAMBLE
    return value ^ (value >> _HALF)


@kernel
def _cell(table: Table, key: Hash) -> int:
    cell = np.int64(key >> _COUNT_BITS) & (len(table) - 1)
    while table[cell] and table[cell] >> _COUNT_BITS != key >> _COUNT_BITS:
        cell = (cell + 1) & (len(table) - 1)
    return int(cell)


@kernel
def count(table: Table, key: Hash) -> int:
    return int(np.int64(table[_cell(table, key)] & _COUNT_MASK))


@kernel
def add(table: Table, key: Hash, change: int) -> int:
    """Change a key's count and return the new count. With a `change` of 0 this only looks."""
    cell = _cell(table, key)
    total = np.int64(table[cell] & _COUNT_MASK) + change
    if change:
        table[cell] = (key & ~_COUNT_MASK) | np.uint64(total)
    return int(total)


def empty_table(most_keys: int) -> Table:
    """A table that is at most half full with `most_keys` keys."""
    return np.zeros(1 << (2 * most_keys).bit_length(), dtype=np.uint64)


@kernel
def _move(cells: NDArray[np.uint64], table: Table) -> None:
    for cell in cells:
        table[_cell(table, cell)] = cell


def compact(table: Table) -> Table:
    """The same counts in a table no larger than they need, of which more fits in the cache."""
    cells = table[table != 0]
    smaller = empty_table(len(cells))
    _move(cells, smaller)
    return smaller


@kernel
def add_ranks(table: Table, kind: int, keys: NDArray[np.uint64]) -> None:
    """Give each key its place in `keys`, from 1, as its count."""
    for rank in range(len(keys)):
        add(table, mix(kind, keys[rank]), rank + 1)


@kernel
def bucket(number: int) -> int:
    """A count on a roughly logarithmic scale from 0 to 9."""
    return int(_BUCKETS[min(max(number, 0), len(_BUCKETS) - 1)])


@kernel
def odds(hits: int, trials: int) -> int:
    """How often something happened and how often it did not, as one number below 100."""
    return 10 * bucket(hits) + bucket(trials - hits)
