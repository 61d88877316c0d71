"""Nearest neighbors by cross-domain similarity local scaling (Conneau et al. 2018).

CSLS(x, z) = 2 x·z - r(x) - r(z), where r is the mean similarity to the ten nearest rows of the other side.
"""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.nearest_neighbors import Neighbors, find_nearest_neighbors

CSLS_NEIGHBORHOOD_SIZE = 10


class CslsResult(NamedTuple):
    """CSLS neighbors from source to target (`forward`) and from target to source (`backward`)."""

    forward: Neighbors
    backward: Neighbors
    mean_best_similarity: float
    """The dot product of a row with its nearest neighbor, averaged over each side and then over both."""

    def get_union_pairs(self) -> tuple[IntArray, IntArray]:
        """(source rows, target rows): each row of either side with its top 1. A mutual pair occurs twice."""
        forward, backward = self.forward.indices[:, 0], self.backward.indices[:, 0]
        return np.r_[np.arange(len(forward)), backward], np.r_[forward, np.arange(len(backward))]

    def get_mutual_pairs(self) -> tuple[IntArray, IntArray]:
        """(source rows, target rows) of the mutual nearest neighbors."""
        forward, backward = self.forward.indices[:, 0], self.backward.indices[:, 0]
        source_rows = np.flatnonzero(backward[forward] == np.arange(len(forward)))
        return source_rows, forward[source_rows]


def find_csls_neighbors(
    source: FloatArray,
    target: FloatArray,
    k: int = 1,
    *,
    keep_probability: float = 1.0,
    seed: int = 0,
    device: str | None = None,
) -> CslsResult:
    """The top k by CSLS in both directions. The keyword arguments are those of `find_nearest_neighbors`."""
    source, target = np.asarray(source, np.float32), np.asarray(target, np.float32)
    forward, backward = find_nearest_neighbors(source, target, CSLS_NEIGHBORHOOD_SIZE, device=device)
    mean_best_similarity = (forward.scores[:, 0].mean() + backward.scores[:, 0].mean()) / 2
    # Two extra columns make the whole formula one dot product.
    source = np.column_stack([2 * source, -forward.scores.mean(axis=1), np.ones(len(source), np.float32)])
    target = np.column_stack([target, np.ones(len(target), np.float32), -backward.scores.mean(axis=1)])
    forward, backward = find_nearest_neighbors(
        source, target, k, keep_probability=keep_probability, seed=seed, device=device
    )
    return CslsResult(forward, backward, float(mean_best_similarity))
