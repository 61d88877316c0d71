"""BLIMO's association matrix A = SᵀT, computed one row at a time.

The rows of S and T are the sentences' word counts at unit L2 norm, so a sentence pair adds 1 / (|s| |t|) to A
for every pair of its tokens.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.matching.word_pairs import NO_PAIRS, IdPairs
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import kernel, parallel_map, prefetch

WEIGHT_QUANTUM = 2.0**-32
"""Sentence weights are multiples of this, which makes their sums exact in any order."""


class AssociationMatrix(NamedTuple):
    """A in implicit form: an inverted index of the source, and the target sentences."""

    row_offsets: NDArray[np.int64]
    sentence_indices: NDArray[np.uint32]
    """Source word s occurs in sentence_indices[row_offsets[s]:row_offsets[s + 1]], once for each token."""
    sentence_weights: NDArray[np.float64]
    target_ids: NDArray[np.uint32]
    """Unsigned, which spares the kernels a test for negative indices."""
    target_offsets: NDArray[np.int64]
    column_count: int
    forbidden_offsets: NDArray[np.int64]
    forbidden_columns: NDArray[np.int64]
    """Row s is 0 in forbidden_columns[forbidden_offsets[s]:forbidden_offsets[s + 1]]."""


class RowBuffers(NamedTuple):
    """One row of A as a sparse accumulator."""

    values: NDArray[np.float64]
    """(columns,): zero between rows."""
    nonzero_columns: NDArray[np.uint32]
    """(columns + 1,)"""


def build_association_matrix(bitext: Bitext, forbidden: IdPairs = NO_PAIRS) -> AssociationMatrix:
    """Index `bitext`. The entries of the `forbidden` word pairs are 0."""
    source, target = bitext.source, bitext.target
    source_squares, target_squares = parallel_map(_compute_squared_norms, [source, target])
    norms = np.sqrt(np.maximum(source_squares * target_squares, 1))
    row_offsets = np.zeros(len(source.vocabulary) + 2, np.int64)
    sentence_indices = np.empty(len(source.ids), np.uint32)
    _build_inverted_index(source.ids, source.offsets, row_offsets, sentence_indices)
    forbidden_rows, forbidden_columns = forbidden[np.argsort(forbidden[:, 0])].T
    return AssociationMatrix(
        row_offsets=row_offsets[:-1],
        sentence_indices=sentence_indices,
        sentence_weights=np.rint(1 / (norms * WEIGHT_QUANTUM)) * WEIGHT_QUANTUM,
        target_ids=target.ids.view(np.uint32),
        target_offsets=target.offsets,
        column_count=len(target.vocabulary),
        forbidden_offsets=np.searchsorted(forbidden_rows, np.arange(len(row_offsets) - 1)),
        forbidden_columns=forbidden_columns.copy(),
    )


def allocate_row_buffers(matrix: AssociationMatrix) -> RowBuffers:
    return RowBuffers(np.zeros(matrix.column_count), np.empty(matrix.column_count + 1, np.uint32))


@kernel
def accumulate_row(matrix: AssociationMatrix, row: int, buffers: RowBuffers) -> int:
    """Add a row of A to buffers.values. Return n: buffers.nonzero_columns[:n] are the columns written."""
    sentence_indices, ids, offsets = matrix.sentence_indices, matrix.target_ids, matrix.target_offsets
    values, nonzero_columns = buffers
    index, stop = matrix.row_offsets[row], matrix.row_offsets[row + 1]
    # The row of a frequent word is so dense that one scan costs less than tracking its columns.
    is_dense = (stop - index) * 32 > matrix.column_count
    nonzero_count, last_index = 0, len(sentence_indices) - 1
    while index < stop:
        sentence, first_index = sentence_indices[index], index
        # A word's sentences are scattered in memory, and a cache miss costs more than adding one of them.
        far_sentence = sentence_indices[min(index + 12, last_index)]
        near_sentence = sentence_indices[min(index + 6, last_index)]
        prefetch(offsets, far_sentence)
        prefetch(matrix.sentence_weights, far_sentence)
        prefetch(ids, offsets[near_sentence])
        prefetch(ids, offsets[near_sentence] + 16)
        prefetch(ids, offsets[near_sentence] + 32)
        while index < stop and sentence_indices[index] == sentence:
            index += 1
        weight = matrix.sentence_weights[sentence] * (index - first_index)
        tokens = range(np.uint64(offsets[sentence]), np.uint64(offsets[sentence + 1]))
        if is_dense:
            for token in tokens:
                values[ids[token]] += weight
        else:
            for token in tokens:
                column = nonzero_columns[np.uint64(nonzero_count)] = ids[token]
                nonzero_count += values[column] == 0
                values[column] += weight
    if is_dense:
        for column in range(matrix.column_count):
            nonzero_columns[np.uint64(nonzero_count)] = column
            nonzero_count += values[column] > 0
    for index in range(matrix.forbidden_offsets[row], matrix.forbidden_offsets[row + 1]):
        values[matrix.forbidden_columns[index]] = 0
    return nonzero_count


def _compute_squared_norms(corpus: Corpus) -> NDArray[np.float64]:
    squared_norms = np.empty(len(corpus))
    _sum_squared_counts(corpus.ids, corpus.offsets, np.zeros(len(corpus.vocabulary), np.int32), squared_norms)
    return squared_norms


@kernel
def _sum_squared_counts(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    word_counts: NDArray[np.int32],
    squared_norms: NDArray[np.float64],
) -> None:
    """Write each sentence's sum of squared word counts to squared_norms. word_counts (words,) is zeroed."""
    for sentence in range(len(squared_norms)):
        total = 0
        for token in range(offsets[sentence], offsets[sentence + 1]):
            total += 2 * word_counts[ids[token]] + 1
            word_counts[ids[token]] += 1
        for token in range(offsets[sentence], offsets[sentence + 1]):
            word_counts[ids[token]] = 0
        squared_norms[sentence] = total


@kernel
def _build_inverted_index(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    row_offsets: NDArray[np.int64],
    sentence_indices: NDArray[np.uint32],
) -> None:
    """Counting sort of tokens by word. row_offsets (words + 2,) is zeroed, and its last item is scratch."""
    for word in ids:
        row_offsets[word + 2] += 1
    for word in range(2, len(row_offsets)):
        row_offsets[word] += row_offsets[word - 1]
    for sentence in range(len(offsets) - 1):
        for token in range(offsets[sentence], offsets[sentence + 1]):
            cursor = ids[token] + 1
            sentence_indices[row_offsets[cursor]] = sentence
            row_offsets[cursor] += 1
