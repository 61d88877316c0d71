"""Candidate translations: the words most associated with each word in BLIMO's matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.matching.association import AssociationMatrix
from fairseq_blimo.matching.top_columns import (
    ColumnRanking,
    allocate_top_columns,
    fill_top_columns,
    partition_rows,
)
from fairseq_blimo.matching.word_pairs import IdPairs, is_pair_in
from fairseq_blimo.utils.runtime import get_thread_count, kernel

_TASKS_PER_THREAD = 16


class WordStatistics(NamedTuple):
    """Unigram statistics of one language. Every array is (words,)."""

    counts: NDArray[np.float32]
    weighted_counts: NDArray[np.float32]
    """Occurrences weighted as in A, so that A / sqrt(source count * target count) is a cosine."""
    inverse_null_weights: NDArray[np.float32]
    """One over the weight of leaving a token of the word unaligned."""


class Candidates(NamedTuple):
    """Each word's candidate translations. Both are (words, k), best first; ids are padded with -1."""

    ids: NDArray[np.int32]
    cosines: NDArray[np.float32]


def compute_word_statistics(matrix: AssociationMatrix, config: WordAlignerConfig) -> WordStatistics:
    """The statistics of the words that index the rows of `matrix`."""
    counts = np.diff(matrix.row_offsets).astype(np.float32)
    weighted_counts = np.zeros(len(counts), np.float32)
    _sum_sentence_weights(matrix, weighted_counts)
    inverse_null_weights = counts.sum() / config.null_odds / counts.clip(1)
    return WordStatistics(counts, np.maximum(weighted_counts, 1e-12), inverse_null_weights)


def find_candidates(
    matrix: AssociationMatrix,
    transposed: AssociationMatrix,
    source: WordStatistics,
    target: WordStatistics,
    pinned: IdPairs,
    config: WordAlignerConfig,
) -> tuple[Candidates, Candidates]:
    """The source words' candidates, and the target words' candidates that are not among those pairs."""
    source_candidates = _find_row_candidates(matrix, source, target, config.source_candidate_count, config)
    target_candidates = _find_row_candidates(
        transposed, target, source, config.target_candidate_count, config
    )
    is_pinned = is_pair_in(np.arange(len(source.counts))[:, None], source_candidates.ids, pinned)
    source_candidates.cosines[is_pinned] = 1
    _remove_duplicate_pairs(target_candidates, source_candidates)
    return source_candidates, target_candidates


def _find_row_candidates(
    matrix: AssociationMatrix,
    rows: WordStatistics,
    columns: WordStatistics,
    k: int,
    config: WordAlignerConfig,
) -> Candidates:
    """The `k` columns of each row with the highest cosine² × A, which balances precision and support."""
    sample_sizes = np.minimum(np.diff(matrix.row_offsets), config.frequent_word_count)
    row_offsets = np.concatenate(([0], np.cumsum(sample_sizes)))
    sample = matrix._replace(row_offsets=row_offsets, sentence_indices=np.empty(row_offsets[-1], np.uint32))
    _subsample_rows(matrix, sample)
    top = allocate_top_columns(sample, k)
    ranking = ColumnRanking(
        np.cbrt(1 / columns.weighted_counts).astype(np.float64), np.zeros(matrix.column_count)
    )
    row_ranges = partition_rows(sample, _TASKS_PER_THREAD * get_thread_count())
    fill_top_columns(sample, row_ranges, ranking, top, "computing associations")
    top.columns[rows.counts >= config.frequent_word_count, config.frequent_word_candidate_count :] = -1
    row_scales = (rows.counts / np.maximum(sample_sizes, 1) / np.sqrt(rows.weighted_counts)).astype(
        np.float32
    )
    cosines = (
        top.values.astype(np.float32) * row_scales[:, None] / np.sqrt(columns.weighted_counts)[top.columns]
    )
    return Candidates(top.columns, cosines)


@kernel
def _remove_duplicate_pairs(target_candidates: Candidates, source_candidates: Candidates) -> None:
    """Remove from `target_candidates`, in place, the pairs that are in `source_candidates`."""
    ids, cosines, listed_targets = target_candidates.ids, target_candidates.cosines, source_candidates.ids
    for target_id in range(len(ids)):
        kept_count = 0
        for slot in range(ids.shape[1]):
            source_id = ids[target_id, slot]
            if source_id < 0:
                break
            ids[target_id, slot], duplicate_count = -1, 0
            for listed_slot in range(listed_targets.shape[1]):
                duplicate_count += listed_targets[source_id, listed_slot] == target_id
            if not duplicate_count:
                ids[target_id, kept_count], cosines[target_id, kept_count] = (
                    source_id,
                    cosines[target_id, slot],
                )
                kept_count += 1


@kernel
def _sum_sentence_weights(matrix: AssociationMatrix, weighted_counts: NDArray[np.float32]) -> None:
    """Write to weighted_counts (rows,) the total weight of each row's sentences."""
    offsets, sentence_indices, weights = matrix.row_offsets, matrix.sentence_indices, matrix.sentence_weights
    for row in range(len(weighted_counts)):
        total = 0.0
        for index in range(offsets[row], offsets[row + 1]):
            total += weights[sentence_indices[index]]
        weighted_counts[row] = total


@kernel
def _subsample_rows(matrix: AssociationMatrix, sample: AssociationMatrix) -> None:
    """Fill each row of `sample` with evenly spaced sentences of the same row of `matrix`."""
    for row in range(len(matrix.row_offsets) - 1):
        start, sample_start = matrix.row_offsets[row], sample.row_offsets[row]
        sample_size = sample.row_offsets[row + 1] - sample_start
        step = (matrix.row_offsets[row + 1] - start) / sample_size
        for index in range(sample_size):
            sample.sentence_indices[sample_start + index] = matrix.sentence_indices[start + int(index * step)]
