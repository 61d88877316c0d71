"""Arrays of (source word id, target word id) pairs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

IdPairs = NDArray[np.int64]
"""(pairs, 2): a source word id and a target word id."""
NO_PAIRS: IdPairs = np.empty((0, 2), np.int64)


class PairConstraints(NamedTuple):
    """Word pairs known to be translations, and word pairs known not to be."""

    pinned: IdPairs = NO_PAIRS
    forbidden: IdPairs = NO_PAIRS

    def swap_sides(self) -> "PairConstraints":
        return PairConstraints(self.pinned[:, ::-1], self.forbidden[:, ::-1])


class ScoredPairs(NamedTuple):
    """Word pairs, sorted by source id and then by descending score. Every array is (pairs,)."""

    source_ids: NDArray[Any]
    target_ids: NDArray[Any]
    scores: NDArray[Any]
    link_counts: NDArray[Any] | None = None
    """Expected alignment links, for a method that aligns words."""

    def select_rows(self, rows: NDArray[Any]) -> "ScoredPairs":
        link_counts = None if self.link_counts is None else self.link_counts[rows]
        return ScoredPairs(self.source_ids[rows], self.target_ids[rows], self.scores[rows], link_counts)


def encode_pair_keys(source_ids: NDArray[Any], target_ids: NDArray[Any]) -> NDArray[np.int64]:
    """One integer for each pair, which sorts by source id and then by target id."""
    return source_ids.astype(np.int64) << 32 | target_ids


def decode_pair_keys(keys: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def is_pair_in(source_ids: NDArray[Any], target_ids: NDArray[Any], pairs: IdPairs) -> NDArray[np.bool_]:
    """Whether each pair of the broadcast `source_ids` and `target_ids` is a row of `pairs`."""
    if not len(pairs):
        return np.zeros(np.broadcast_shapes(source_ids.shape, target_ids.shape), np.bool_)
    return np.isin(encode_pair_keys(source_ids, target_ids), encode_pair_keys(pairs[:, 0], pairs[:, 1]))


def compute_ranks_within_source(source_ids: NDArray[Any]) -> NDArray[np.int64]:
    """For sorted `source_ids`, the number of earlier items with the same id."""
    indices = np.arange(len(source_ids))
    return indices - np.maximum.accumulate(indices * (np.diff(source_ids, prepend=-1) != 0))
