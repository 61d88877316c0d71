"""Index arithmetic for rows of unequal length that are stored end to end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def compute_offsets(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """(rows + 1,) where each row starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def expand_ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The concatenation of range(start, start + length) over all rows."""
    offsets = compute_offsets(lengths)
    indices = np.repeat(starts - offsets[:-1], lengths)
    indices += np.arange(offsets[-1])
    return indices


def expand_rows(
    offsets: NDArray[np.int64], rows: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The indices of all elements of `rows`, and the length of each of those rows."""
    lengths = offsets[rows + 1] - offsets[rows]
    return expand_ranges(offsets[rows], lengths), lengths


def expand_offsets(offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """The row of each element."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def rank_within_groups(groups: NDArray[Any]) -> NDArray[np.int64]:
    """For sorted `groups`, how many earlier elements are in each element's group."""
    positions = np.arange(len(groups))
    return positions - np.maximum.accumulate(positions * (groups != np.roll(groups, 1)))
