"""Word pairs from the residuals of candidate sentence pairs: the words with no dictionary link."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.mining.candidates import CandidatePairs
from fairseq_blimo.mining.config import MiningConfig
from fairseq_blimo.utils.arrays import FloatArray
from fairseq_blimo.utils.nearest_neighbors import Neighbors, allocate_neighbors, insert_neighbor
from fairseq_blimo.utils.parallel import map_balanced_ranges
from fairseq_blimo.utils.runtime import kernel
from fairseq_blimo.utils.sparse import (
    CsrArrays,
    SparseMatrix,
    build_sparse_matrix,
    get_row_indices,
    scale_matrix,
    transpose_matrix,
)

_LINK_WEIGHT, _COSINE_TERM = 0, 1


class _PairFeatures(NamedTuple):
    """What the voting kernel needs of the candidate pairs."""

    source_coverage: FloatArray
    """(entries of the source bags, 2): see `_compute_coverage`."""
    target_coverage: FloatArray
    excess_cosines: FloatArray
    """(pairs,) the cosine above the weighted background."""
    vote_weights: FloatArray
    """(pairs,) words per residual word: the fewer residuals, the less ambiguous each."""


def score_residual_pairs(
    source_bags: SparseMatrix,
    target_bags: SparseMatrix,
    pairs: CandidatePairs,
    dictionary: SparseMatrix,
    config: MiningConfig,
) -> SparseMatrix:
    """(source words, target words) in [0, 1]: how consistently two words are residuals of the same pair."""
    source_bags, target_bags = source_bags[pairs.source_lines], target_bags[pairs.target_lines]
    source, target, links = map(CsrArrays.from_matrix, (source_bags, target_bags, dictionary))
    source_coverage, target_coverage, residual_counts = _compute_coverage(
        source, target, links, target_bags.shape[1]
    )
    excess_cosines = (pairs.cosines - config.background_weight * pairs.background_cosines).astype(np.float32)
    vote_weights = (pairs.word_counts / residual_counts).astype(np.float32)
    features = _PairFeatures(source_coverage, target_coverage, excess_cosines, vote_weights)

    # Votes are divided by the geometric mean of the two words' total pair weights.
    pair_weights = np.maximum(excess_cosines, 0) ** 2 * pairs.word_counts
    smoothing = config.residual_smoothing * pair_weights.mean() + 1e-9 if len(pair_weights) else 1.0
    source_scales, target_scales = (
        (np.bincount(bags.indices, pair_weights[get_row_indices(bags)], bags.shape[1]) + smoothing) ** -0.5
        for bags in (source_bags, target_bags)
    )

    entry_indices = np.arange(source_bags.nnz), source_bags.indices, source_bags.indptr
    by_word = transpose_matrix(SparseMatrix(entry_indices, source_bags.shape))
    occurrences = CsrArrays(by_word.indptr, by_word.indices, by_word.data)
    top_k = allocate_neighbors(source_bags.shape[1], config.residual_top_k)
    min_share = config.min_residual_share
    map_balanced_ranges(
        lambda start, stop: _accumulate_votes(
            source, target, links, occurrences, features, target_scales, min_share, start, stop, top_k
        ),
        np.diff(occurrences.indptr),
    )
    rows = np.arange(source_bags.shape[1]).repeat(config.residual_top_k)
    votes = build_sparse_matrix(rows, top_k.indices.ravel(), top_k.scores.ravel(), dictionary.shape)
    return scale_matrix(votes, source_scales)


@kernel
def _compute_coverage(
    source: CsrArrays, target: CsrArrays, links: CsrArrays, target_vocabulary_size: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Apply the dictionary `links` within each pair of rows.

    Returns (entries, 2) for `source` and for `target`: a word's total link weight within its pair, and its
    term of the pair's cosine. Then (pairs,): 1 + the number of unlinked words.
    """
    source_coverage = np.zeros((len(source.indices), 2), np.float32)
    target_coverage = np.zeros((len(target.indices), 2), np.float32)
    residual_counts = np.ones(len(source.indptr) - 1, np.float32)
    target_entries = np.full(target_vocabulary_size, -1)
    for pair in range(len(residual_counts)):
        source_residual = target_residual = 0.0
        for j in range(target.indptr[pair], target.indptr[pair + 1]):
            target_entries[target.indices[j]] = j
        for i in range(source.indptr[pair], source.indptr[pair + 1]):
            for link in range(links.indptr[source.indices[i]], links.indptr[source.indices[i] + 1]):
                j, weight = target_entries[links.indices[link]], links.data[link]
                if j >= target.indptr[pair]:
                    source_coverage[i, _LINK_WEIGHT] += weight
                    target_coverage[j, _LINK_WEIGHT] += weight
                    source_coverage[i, _COSINE_TERM] += weight * source.data[i] * target.data[j]
                    target_coverage[j, _COSINE_TERM] += weight * source.data[i] * target.data[j]
            source_residual += max(1 - source_coverage[i, _LINK_WEIGHT], 0)
        for j in range(target.indptr[pair], target.indptr[pair + 1]):
            target_residual += max(1 - target_coverage[j, _LINK_WEIGHT], 0)
        residual_counts[pair] += max(source_residual, target_residual)
    return source_coverage, target_coverage, residual_counts


@kernel
def _accumulate_votes(
    source: CsrArrays,
    target: CsrArrays,
    links: CsrArrays,
    occurrences: CsrArrays,
    features: _PairFeatures,
    target_scales: FloatArray,
    min_share: float,
    first_word: int,
    stop_word: int,
    top_k: Neighbors,
) -> None:
    """Fill rows first_word:stop_word of `top_k`. occurrences[word, pair] is an entry index of `source`.

    Votes are leave-one-out: both words' links are removed from the cosine, so no entry confirms itself.
    """
    source_coverage, target_coverage, excess_cosines, vote_weights = features
    link_weights, votes = np.zeros(len(target_scales), np.float32), np.zeros(len(target_scales), np.float32)
    for word in range(first_word, stop_word):
        for link in range(links.indptr[word], links.indptr[word + 1]):
            link_weights[links.indices[link]] = links.data[link]
        for n in range(occurrences.indptr[word], occurrences.indptr[word + 1]):
            pair, i = occurrences.indices[n], occurrences.data[n]
            for j in range(target.indptr[pair], target.indptr[pair + 1]):
                weight = link_weights[target.indices[j]]
                cosine = (
                    excess_cosines[pair]
                    - source_coverage[i, _COSINE_TERM]
                    - target_coverage[j, _COSINE_TERM]
                    + weight * source.data[i] * target.data[j]
                )
                source_share = max(1 - source_coverage[i, _LINK_WEIGHT] + weight, min_share)
                target_share = max(1 - target_coverage[j, _LINK_WEIGHT] + weight, min_share)
                vote = max(cosine, 0) ** 2 * vote_weights[pair]
                votes[target.indices[j]] += vote * (source_share * target_share)
        for pair in occurrences.indices[occurrences.indptr[word] : occurrences.indptr[word + 1]]:
            for target_word in target.indices[target.indptr[pair] : target.indptr[pair + 1]]:
                score = votes[target_word] * target_scales[target_word]
                if score > top_k.scores[word, -1]:
                    insert_neighbor(top_k, word, target_word, score)
                votes[target_word] = 0
        link_weights[links.indices[links.indptr[word] : links.indptr[word + 1]]] = 0
