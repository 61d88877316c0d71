"""Sentence lengths, whose correlation shows how two texts are shifted without any lexicon."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import kernel, parallel_map

_LENGTH_OFFSET = 10
"""Characters added before taking the logarithm, which damps the noise of short lines."""
_MAX_PERIOD = 6
_MIN_PARALLEL_CORRELATION = 0.2
"""Parallel corpora have 0.35 or more, and unrelated ones about 0."""


def standardize_lengths(corpus: Corpus) -> NDArray[np.float64]:
    """The z-score of each sentence's log length in characters; NaN for an empty sentence."""
    word_lengths = np.fromiter(map(len, corpus.vocabulary.words), np.int32, len(corpus.vocabulary))
    lengths = np.empty(len(corpus))
    _sum_word_lengths(corpus.ids, corpus.offsets, word_lengths + 1, lengths)
    is_empty, lengths = lengths == 0, np.log(lengths + _LENGTH_OFFSET)
    if not is_empty.all():
        lengths = (lengths - lengths[~is_empty].mean()) / max(lengths[~is_empty].std(), 1e-6)
    return np.where(is_empty, np.nan, lengths)


def are_lengths_parallel(source: NDArray[np.float64], target: NDArray[np.float64]) -> bool:
    """Whether two sequences of standardized lengths correlate as those of translations do."""
    source, target = _normalize_differences(source), _normalize_differences(target)
    # Unrelated texts correlate too if both alternate long and short lines, but then at other shifts as well.
    control = max(source @ np.roll(target, shift) for shift in range(1, _MAX_PERIOD + 1))
    return bool(source @ target - control > _MIN_PARALLEL_CORRELATION)


def correlate_lengths(source: NDArray[np.float64], target: NDArray[np.float64]) -> NDArray[np.float64]:
    """Item d, which may be negative, is the correlation of source line n with target line n + d."""
    size = 2 << (len(source) - 1).bit_length()
    source_spectrum, target_spectrum = parallel_map(
        lambda lengths: np.fft.rfft(_normalize_differences(lengths).astype(np.float32), size),
        [source, target],
    )
    return np.fft.irfft(source_spectrum.conj() * target_spectrum, size)


def _normalize_differences(lengths: NDArray[np.float64]) -> NDArray[np.float64]:
    """The signs of successive differences, at unit norm, on which sorting blocks by length has no effect."""
    differences = np.sign(np.nan_to_num(np.diff(lengths, prepend=np.nan)))
    return differences / max(float(np.count_nonzero(differences)), 1) ** 0.5


@kernel
def _sum_word_lengths(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    word_lengths: NDArray[np.int32],
    sums: NDArray[np.float64],
) -> None:
    for sentence in range(len(sums)):
        total = 0
        for token in range(np.uint64(offsets[sentence]), np.uint64(offsets[sentence + 1])):
            total += word_lengths[np.uint32(ids[token])]
        sums[sentence] = total
