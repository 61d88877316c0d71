"""Subsample a large bitext without losing occurrences of its rare words."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.induction.config import RankingConfig
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.utils.runtime import kernel, prefetch


def subsample_pairs(bitext: Bitext, config: RankingConfig) -> Bitext:
    """A random sample, and the pairs that each source word needs to reach `min_sampled_word_count`."""
    source = bitext.source
    if len(source.ids) <= config.max_unsampled_token_count:
        return bitext
    order = np.random.default_rng(0).permutation(len(bitext))  # Corpora are sorted by topic or date.
    is_selected = np.zeros(len(bitext), np.bool_)
    missing_counts = np.full(len(source.vocabulary), config.min_sampled_word_count, np.int32)
    _select_covering_sentences(source.ids, source.offsets, order, missing_counts, is_selected)
    is_selected[order[: len(order) * config.max_unsampled_token_count // len(source.ids)]] = True
    return bitext.select_pairs(is_selected)


@kernel
def _select_covering_sentences(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    order: NDArray[np.int64],
    missing_counts: NDArray[np.int32],
    is_selected: NDArray[np.bool_],
) -> None:
    """Set is_selected (sentences,) for each sentence with a word whose missing_counts (words,) > 0."""
    for index, sentence in enumerate(order):
        # In a random order, every sentence is a cache miss.
        prefetch(offsets, order[min(index + 16, len(order) - 1)])
        next_start = offsets[order[min(index + 8, len(order) - 1)]]
        for offset in (0, 16, 32):
            prefetch(ids, next_start + offset)
        tokens, max_missing_count = range(np.uint64(offsets[sentence]), np.uint64(offsets[sentence + 1])), 0
        for token in tokens:
            max_missing_count = max(max_missing_count, missing_counts[np.uint32(ids[token])])
        if max_missing_count:
            is_selected[sentence] = True
            for token in tokens:
                missing_counts[np.uint32(ids[token])] -= 1
