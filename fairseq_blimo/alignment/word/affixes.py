"""Link statistics pooled over words with the same affix, which approximate stems and inflections."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.alignment.word.link_counts import LinkCounts
from fairseq_blimo.alignment.word.surface_forms import SurfaceForms
from fairseq_blimo.utils.runtime import kernel, parallel_map


class AffixFeatures(NamedTuple):
    """Leave-one-out features of each word pair. Every array is (pairs,)."""

    stem_probabilities: NDArray[np.float32]
    """p(target stem | source stem), summed over the stem lengths."""
    stem_lifts: NDArray[np.float32]
    """p(target stem | source stem) / p(target stem), summed likewise."""
    suffix_lifts: NDArray[np.float32]
    """p(target suffix | source suffix) / p(target suffix)."""


class _Grouping(NamedTuple):
    """Both vocabularies grouped by one kind of affix."""

    source_groups: NDArray[np.int32]
    source_ids_by_group: NDArray[np.int64]
    target_groups: NDArray[np.int32]
    smoothing: float


class AffixModel:
    def __init__(
        self, source: SurfaceForms, target: SurfaceForms, counts: LinkCounts, config: WordAlignerConfig
    ) -> None:
        self._source, self._target, self._unseen_count = source, target, config.unseen_translation_count
        directions = self._select_directions(counts, config) if config.min_stem_score_ratio < 1 else [(1, 1)]
        self._groupings = [
            self._build_grouping(length, direction)
            for direction in directions
            for length in config.stem_lengths
        ]
        self._groupings.append(self._build_grouping(config.suffix_length, (-1, -1), config.suffix_smoothing))

    def compute_features(self, counts: LinkCounts) -> AffixFeatures:
        *stems, suffixes = self._pool_groupings(self._groupings, counts)
        stem_probabilities, stem_lifts = sum(stems[1:], stems[0])
        return AffixFeatures(stem_probabilities, stem_lifts, suffixes[1])

    def _select_directions(self, counts: LinkCounts, config: WordAlignerConfig) -> list[tuple[int, int]]:
        """Word beginnings, and each side's word ends if they predict long words' links nearly as well."""
        directions = [(1, 1), (1, -1), (-1, 1)]
        probes = [self._build_grouping(config.stem_probe_length, direction) for direction in directions]
        lengths = np.minimum(self._source.lengths[counts.source_ids], self._target.lengths[counts.target_ids])
        weights = np.minimum(counts.counts, 1) * (lengths > config.stem_probe_length)
        scores = [np.sum(weights * np.log1p(lifts)) for _, lifts in self._pool_groupings(probes, counts)]
        return [
            direction
            for direction, score in zip(directions, scores, strict=True)
            if direction == (1, 1) or score > config.min_stem_score_ratio * max(scores)
        ]

    def _build_grouping(self, length: int, direction: tuple[int, int], smoothing: float = 0.0) -> _Grouping:
        """`direction` has 1 for a side that is grouped by its first letters, and -1 by its last."""
        source_groups = self._source.group_by_affix(length * direction[0])
        target_groups = self._target.group_by_affix(length * direction[1])
        return _Grouping(source_groups, np.argsort(source_groups), target_groups, smoothing)

    def _pool_groupings(self, groupings: list[_Grouping], counts: LinkCounts) -> list[NDArray[np.float32]]:
        """The statistics count types: a word pair contributes at most 1, however often it is linked."""
        source_ids, target_ids, weights = counts.source_ids, counts.target_ids, np.minimum(counts.counts, 1)
        pair_offsets = np.searchsorted(source_ids, np.arange(len(self._source) + 1, dtype=np.int32))
        source_weights = np.bincount(source_ids, weights, len(self._source)) + self._unseen_count
        target_weights = np.bincount(target_ids, weights, len(self._target)) + self._unseen_count

        def pool_grouping(grouping: _Grouping) -> NDArray[np.float32]:
            source_totals = np.bincount(grouping.source_groups, source_weights)
            target_priors = np.bincount(grouping.target_groups, target_weights) / target_weights.sum()
            pooled, sums = np.empty((2, len(weights)), np.float32), np.zeros(len(target_priors))
            _pool_pairs(
                grouping, pair_offsets, target_ids, weights, source_totals, target_priors, sums, pooled
            )
            return pooled

        return parallel_map(pool_grouping, groupings)


@kernel
def _pool_pairs(
    grouping: _Grouping,
    pair_offsets: NDArray[np.int64],
    target_ids: NDArray[np.int32],
    weights: NDArray[np.float32],
    source_totals: NDArray[Any],
    target_priors: NDArray[np.float64],
    sums: NDArray[np.float64],
    pooled: NDArray[np.float32],
) -> None:
    """Write to pooled (2, pairs) the conditional probability and the lift of each pair's two groups.

    Source word w has the pairs pair_offsets[w]:pair_offsets[w + 1]. sums (target groups,) is zeroed scratch.
    """
    source_groups, source_ids, target_groups, smoothing = grouping
    start = 0
    while start < len(source_ids):
        source_group, stop = source_groups[source_ids[start]], start
        while stop < len(source_ids) and source_groups[source_ids[stop]] == source_group:
            for pair in range(pair_offsets[source_ids[stop]], pair_offsets[source_ids[stop] + 1]):
                sums[target_groups[target_ids[pair]]] += weights[pair]
            stop += 1
        for index in range(start, stop):
            for pair in range(pair_offsets[source_ids[index]], pair_offsets[source_ids[index] + 1]):
                target_group = target_groups[target_ids[pair]]
                count = max(sums[target_group] - weights[pair], 0.0)
                total = source_totals[source_group] - weights[pair] + 1
                pooled[0, pair] = count / total
                pooled[1, pair] = (count + smoothing) / (total * target_priors[target_group] + smoothing)
        for index in range(start, stop):
            for pair in range(pair_offsets[source_ids[index]], pair_offsets[source_ids[index] + 1]):
                sums[target_groups[target_ids[pair]]] = 0
        start = stop
