"""Windowed co-occurrence counts."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.mapping.cooccurrence.config import Window
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.parallel import map_balanced_ranges
from fairseq_blimo.utils.runtime import kernel
from fairseq_blimo.utils.sparse import SparseMatrix


class _PositionalIndex(NamedTuple):
    """The occurrences of word w are at word_starts[w]:word_starts[w + 1] of the last two arrays."""

    ids: IntArray
    offsets: IntArray
    word_starts: IntArray
    positions: IntArray
    sentence_indices: IntArray


class CooccurrenceCounter:
    """A positional index of a corpus, from which any window is counted one row at a time."""

    def __init__(self, corpus: Corpus, max_occurrences: int) -> None:
        self._word_counts, self._max_occurrences = corpus.vocabulary.counts, max_occurrences
        word_starts = np.r_[0, np.cumsum(corpus.vocabulary.counts)]
        occurrences = _group_occurrences(corpus.ids, corpus.offsets, word_starts)
        self._index = _PositionalIndex(corpus.ids, corpus.offsets, word_starts, *occurrences)

    def count_window(self, window: Window, row_count: int, column_count: int) -> SparseMatrix:
        """(row_count, column_count) weighted counts of each context word in the window around each word.

        The diagonal is zero: it would make a word similar to whichever word it is currently matched with.
        """
        weights = np.array(window, np.float32)
        costs = np.minimum(self._word_counts[:row_count], self._max_occurrences)
        blocks = map_balanced_ranges(
            lambda start, stop: _count_rows(
                self._index, weights, start, stop, column_count, self._max_occurrences
            ),
            costs,
        )
        row_sizes, indices, values = (np.concatenate(arrays) for arrays in zip(*blocks, strict=True))
        return SparseMatrix((values, indices, np.r_[0, np.cumsum(row_sizes)]), (len(costs), column_count))


def compute_log_frequencies(corpus: Corpus) -> FloatArray:
    """(words,) log relative frequencies."""
    return np.log(corpus.vocabulary.counts / len(corpus.ids)).astype(np.float32)


@kernel
def _group_occurrences(ids: IntArray, offsets: IntArray, word_starts: IntArray) -> tuple[IntArray, IntArray]:
    """Counting sort by word: the (tokens,) position and sentence index of every occurrence."""
    next_slots = word_starts.copy()
    positions, sentence_indices = np.empty(len(ids), np.int64), np.empty(len(ids), np.int32)
    for sentence in range(len(offsets) - 1):
        for position in range(offsets[sentence], offsets[sentence + 1]):
            slot = next_slots[ids[position]]
            positions[slot], sentence_indices[slot] = position, sentence
            next_slots[ids[position]] += 1
    return positions, sentence_indices


@kernel
def _count_rows(
    index: _PositionalIndex,
    window: FloatArray,
    first_word: int,
    stop_word: int,
    column_count: int,
    max_occurrences: int,
) -> tuple[IntArray, IntArray, FloatArray]:
    """Rows first_word:stop_word of the counts: (rows,) sizes, then (entries,) columns and values."""
    ids, offsets, word_starts, positions, sentence_indices = index
    max_row_sizes = np.diff(word_starts[first_word : stop_word + 1]) * np.count_nonzero(window)
    capacity = np.minimum(max_row_sizes, column_count).sum()
    row_sizes = np.zeros(stop_word - first_word, np.int64)
    indices, values = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    # The extra element accumulates the contexts beyond `column_count`, which avoids a branch.
    row, radius, entry_count = np.zeros(column_count + 1, np.float32), len(window) // 2, 0
    for word in range(first_word, stop_word):
        count = word_starts[word + 1] - word_starts[word]
        sample_size = min(count, max_occurrences)
        for n in range(word_starts[word], word_starts[word] + sample_size):
            center, sentence = positions[n], sentence_indices[n]
            start = max(center - radius, offsets[sentence])
            for position in range(start, min(center + radius + 1, offsets[sentence + 1])):
                row[min(ids[position], column_count)] += window[position - center + radius]
        row[min(word, column_count)] = 0
        for column in range(column_count):
            if row[column]:
                indices[entry_count], values[entry_count] = column, row[column] * count / sample_size
                row[column] = 0
                row_sizes[word - first_word] += 1
                entry_count += 1
    return row_sizes, indices[:entry_count], values[:entry_count]
