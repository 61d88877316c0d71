"""Candidate sentence pairs: nearest neighbors between bags of words, compared through a dictionary."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.mining.config import MiningConfig
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.nearest_neighbors import Neighbors
from fairseq_blimo.utils.sparse import (
    SparseMatrix,
    build_sparse_matrix,
    get_row_indices,
    replace_values,
    scale_matrix,
    transpose_matrix,
)
from fairseq_blimo.utils.sparse_search import search_sparse_neighbors


class CandidatePairs(NamedTuple):
    """Pairs of line indices with their similarity features. Every array is (pairs,)."""

    source_lines: IntArray
    target_lines: IntArray
    cosines: FloatArray
    background_cosines: FloatArray
    """The mean cosine of the two sentences with their non-candidate neighbors."""
    word_counts: IntArray
    """The number of distinct words in the shorter sentence."""
    is_mutual: NDArray[np.bool_]
    """Whether each sentence is the other's nearest neighbor."""

    def compute_margins(self, background_weight: float = 1.0) -> FloatArray:
        """The cosine above the background, scaled by length: short sentences are often similar by chance."""
        return (self.cosines - background_weight * self.background_cosines) * np.sqrt(self.word_counts)


def build_bags_of_words(corpus: Corpus, config: MiningConfig) -> SparseMatrix:
    """(sentences, words) IDF-weighted rows of approximately unit norm."""
    shape = len(corpus), len(corpus.vocabulary)
    bags = build_sparse_matrix(np.repeat(np.arange(len(corpus)), corpus.lengths), corpus.ids, 1.0, shape)
    idf = np.log((len(corpus) + 2) / (np.bincount(bags.indices) + 1)) ** config.idf_exponent
    bags = replace_values(bags, idf[bags.indices])
    return scale_matrix(bags, (bags.power(2).sum(axis=1) + config.norm_smoothing) ** -0.5)


def find_candidate_pairs(
    source_bags: SparseMatrix, target_bags: SparseMatrix, dictionary: SparseMatrix, config: MiningConfig
) -> CandidatePairs:
    """Pair each sentence with its nearest neighbors on the other side, and keep the highest margins."""
    forward, backward = (
        search_sparse_neighbors(queries, documents, config.neighbor_count, config.max_postings)
        for queries, documents in (
            (source_bags @ dictionary, target_bags),
            (target_bags @ transpose_matrix(dictionary), source_bags),
        )
    )
    k = config.candidate_count
    cosines = _build_top_k_matrix(forward, k, target_bags.shape[0]).maximum(
        transpose_matrix(_build_top_k_matrix(backward, k, source_bags.shape[0]))
    )
    source_lines, target_lines = get_row_indices(cosines), cosines.indices
    source_background, target_background = (side.scores[:, k:].mean(axis=1) for side in (forward, backward))
    pairs = CandidatePairs(
        source_lines,
        target_lines,
        cosines.data,
        (source_background[source_lines] + target_background[target_lines]) / 2,
        np.minimum(np.diff(source_bags.indptr)[source_lines], np.diff(target_bags.indptr)[target_lines]),
        (forward.indices[source_lines, 0] == target_lines)
        & (backward.indices[target_lines, 0] == source_lines),
    )
    order = np.argsort(-pairs.compute_margins(config.background_weight), kind="stable")
    kept_indices = np.sort(order[: config.max_candidate_pairs])
    return CandidatePairs._make(column[kept_indices] for column in pairs)


def _build_top_k_matrix(neighbors: Neighbors, k: int, column_count: int) -> SparseMatrix:
    """(rows, column_count) with the scores of each row's first k neighbors."""
    row_count = len(neighbors.indices)
    columns, scores = neighbors.indices[:, :k].ravel(), neighbors.scores[:, :k].ravel()
    return build_sparse_matrix(np.arange(row_count).repeat(k), columns, scores, (row_count, column_count))
