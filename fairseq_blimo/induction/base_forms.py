"""Pool the weights of a translation's inflected forms on their base form."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.link_counts import LinkCounts
from fairseq_blimo.alignment.word.surface_forms import SurfaceForms
from fairseq_blimo.induction.config import RankingConfig
from fairseq_blimo.utils.runtime import kernel


def pool_inflected_forms(
    counts: LinkCounts,
    weights: NDArray[np.float32],
    suffix_lifts: NDArray[np.float32],
    target: SurfaceForms,
    config: RankingConfig,
) -> NDArray[np.float32]:
    """For each pair, the total weight of the source word's pairs whose target has this target as a prefix.

    A form whose suffix agrees better with the source word's (a plural for a plural) contributes less,
    and so does one with many more links: the shortest form is not always the lemma. A word gets
    nothing if it is clearly outnumbered by a form with one more letter, as таблиц is by таблица.
    """
    prefix_words = np.full(len(target), -1)
    _find_prefix_words(
        target.sorted_ids,
        target.common_prefix_lengths,
        target.lengths,
        config.min_base_form_length,
        prefix_words,
    )
    pooled, pair_indices = np.zeros_like(weights), np.full(len(target), -1)
    _pool_weights(
        counts.source_ids,
        counts.target_ids,
        counts.counts + np.float32(config.base_form_smoothing),
        weights,
        suffix_lifts,
        prefix_words,
        target.lengths,
        config.max_one_letter_link_ratio,
        pair_indices,
        pooled,
    )
    return pooled


@kernel
def _find_prefix_words(
    sorted_ids: NDArray[np.int64],
    common_prefix_lengths: NDArray[np.int64],
    lengths: NDArray[np.int64],
    min_length: int,
    prefix_words: NDArray[np.int64],
) -> None:
    """Write to prefix_words (words,) the longest word that is a proper prefix of each word, or -1."""
    for index in range(1, len(sorted_ids)):
        word, prefix = sorted_ids[index], sorted_ids[index - 1]
        max_length = min(common_prefix_lengths[index - 1], lengths[word] - 1)
        while prefix >= 0 and not min_length <= lengths[prefix] <= max_length:
            prefix = prefix_words[prefix]
        prefix_words[word] = prefix


@kernel
def _pool_weights(
    source_ids: NDArray[np.int32],
    target_ids: NDArray[np.int32],
    smoothed_counts: NDArray[np.float32],
    weights: NDArray[np.float32],
    suffix_lifts: NDArray[np.float32],
    prefix_words: NDArray[np.int64],
    lengths: NDArray[np.int64],
    max_link_ratio: float,
    pair_indices: NDArray[np.int64],
    pooled: NDArray[np.float32],
) -> None:
    """Pairs are sorted by source id. pair_indices (target words,) is scratch, filled with -1."""
    start = 0
    while start < len(source_ids):
        stop = start
        while stop < len(source_ids) and source_ids[stop] == source_ids[start]:
            pair_indices[target_ids[stop]] = stop
            stop += 1
        for pair in range(start, stop):
            prefix = prefix_words[target_ids[pair]]
            while prefix >= 0:
                base_pair = pair_indices[prefix]
                if base_pair >= start:
                    suffix_ratio = min(suffix_lifts[base_pair] / suffix_lifts[pair], 1)
                    count_ratio = min(smoothed_counts[base_pair] / smoothed_counts[pair], 1)
                    pooled[base_pair] += weights[pair] * suffix_ratio * count_ratio * count_ratio
                prefix = prefix_words[prefix]
        for pair in range(start, stop):
            prefix = prefix_words[target_ids[pair]]
            if prefix >= 0 and lengths[prefix] + 1 == lengths[target_ids[pair]]:
                base_pair = pair_indices[prefix]
                if base_pair >= start and smoothed_counts[pair] > max_link_ratio * smoothed_counts[base_pair]:
                    pooled[base_pair] = 0
        start = stop
