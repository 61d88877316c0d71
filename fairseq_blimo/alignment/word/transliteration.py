"""A letter-level HMM of a target word given a source word, trained on the most confident word pairs.

For each target letter it advances by 0, 1 or 2 source letters. It finds cognates (-ty, -té) and loanwords
across scripts (テレビ, television), and stays neutral where spelling carries no information.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.alignment.word.link_counts import LinkCounts
from fairseq_blimo.alignment.word.surface_forms import MAX_WORD_LENGTH, SurfaceForms
from fairseq_blimo.utils.runtime import parallel_map, vector_kernel

_MAX_ALPHABET_SIZE = 1000
"""Rarer letters share the last index."""
_PRUNING_RATIO = 1e-3
"""The forward pass stops when the likelihood ratio of a prefix falls below this."""
_PAIRS_PER_TASK = 20_000


class _Letters(NamedTuple):
    """The arrays of SurfaceForms, for the kernels."""

    letters: NDArray[np.uint32]
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]


class _LetterHmm(NamedTuple):
    source: _Letters
    target: _Letters
    emission_ratios: NDArray[np.float32]
    """(source letters, advanced or stayed, target letters): emission over unigram probability."""
    transitions: tuple[float, float, float]
    trailing_probability: float


class TransliterationModel:
    def __init__(
        self, source: SurfaceForms, target: SurfaceForms, counts: LinkCounts, config: WordAlignerConfig
    ) -> None:
        """Train by EM, as a mixture of transliterations and unrelated spellings."""
        source_ids, target_ids = _select_seed_pairs(counts, config)
        unigrams = target.letter_probabilities[:_MAX_ALPHABET_SIZE].astype(np.float32) + 1e-9
        unigrams[-1] += target.letter_probabilities[_MAX_ALPHABET_SIZE:].sum()
        is_same = source.alphabet[:_MAX_ALPHABET_SIZE, None] == target.alphabet[:_MAX_ALPHABET_SIZE]
        prior = (1 - config.same_letter_prior) * unigrams + np.float32(config.same_letter_prior) * is_same
        prior_counts = (config.letter_smoothing * prior)[:, None, :]
        self._hmm = hmm = _LetterHmm(
            _get_letters(source),
            _get_letters(target),
            np.ones((len(is_same), 2, len(unigrams)), np.float32),
            config.letter_transitions,
            config.trailing_letter_probability,
        )
        for iteration in range(config.transliteration_iteration_count):
            letter_counts = np.zeros_like(hmm.emission_ratios)
            unrelated_odds = 1e-30 if iteration < config.transliteration_warmup_count else 1.0
            _count_emissions(
                hmm, source_ids, target_ids, unrelated_odds, letter_counts, *_allocate_trellises(3)
            )
            totals = letter_counts.sum(axis=2, keepdims=True) + config.letter_smoothing
            hmm.emission_ratios[:] = (letter_counts + prior_counts) / (totals * unigrams)

    def compute_ratios(
        self, source_ids: NDArray[np.int32], target_ids: NDArray[np.int32]
    ) -> NDArray[np.float32]:
        """p(target word | source word) over the target word's probability under letter unigrams."""
        ratios = np.empty(len(source_ids), np.float32)

        def fill_ratios(start: int) -> None:
            pairs = slice(start, start + _PAIRS_PER_TASK)
            _score_pairs(
                self._hmm, source_ids[pairs], target_ids[pairs], ratios[pairs], *_allocate_trellises(2)
            )

        parallel_map(fill_ratios, range(0, len(source_ids), _PAIRS_PER_TASK), "comparing spellings")
        return ratios


def _select_seed_pairs(
    counts: LinkCounts, config: WordAlignerConfig
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    source_ids, target_ids, links = counts
    marginal_products = (
        np.bincount(source_ids, links)[source_ids] * np.bincount(target_ids, links)[target_ids]
    )
    seeds = np.flatnonzero(
        (links > config.min_seed_link_count)
        & (links * links > config.min_seed_squared_cosine * marginal_products)
    )
    seeds = seeds[:: len(seeds) // config.max_seed_pair_count + 1]
    return source_ids[seeds], target_ids[seeds]


def _get_letters(forms: SurfaceForms) -> _Letters:
    return _Letters(np.minimum(forms.letters, _MAX_ALPHABET_SIZE - 1), forms.starts, forms.lengths)


def _allocate_trellises(count: int) -> NDArray[np.float64]:
    """Tables indexed by (target letters emitted, source position + 2), with a margin on each side."""
    return np.zeros((count, MAX_WORD_LENGTH + 1, MAX_WORD_LENGTH + 4))


@vector_kernel
def _run_forward(
    hmm: _LetterHmm,
    source_id: int,
    target_id: int,
    min_ratio: float,
    forward: NDArray[np.float64],
    forward_stayed: NDArray[np.float64],
) -> float:
    """The likelihood ratio, or 0 if pruned. `forward_stayed` is the part of `forward` that advanced by 0."""
    source, target, ratios, (stay, step, skip), trailing_probability = hmm
    start, length = source.starts[source_id], source.lengths[source_id]
    forward[0, 1] = 1
    for target_position in range(target.lengths[target_id]):
        target_letter, total = target.letters[target.starts[target_id] + target_position], 0.0
        previous, current = np.uint64(target_position), np.uint64(target_position + 1)
        for position in range(length):
            source_letter, state = source.letters[np.uint64(start + position)], np.uint64(position + 2)
            advanced = (
                forward[previous, np.uint64(position + 1)] * step
                + forward[previous, np.uint64(position)] * skip
            )
            stayed = forward[previous, state] * stay * ratios[source_letter, 1, target_letter]
            weight = stayed + advanced * ratios[source_letter, 0, target_letter]
            forward_stayed[current, state], forward[current, state] = stayed, weight
            total += weight
        if total < min_ratio:
            return 0.0
    total = 0.0
    for position in range(length):
        total = total * trailing_probability + forward[target.lengths[target_id], position + 2]
    return total


@vector_kernel
def _score_pairs(
    hmm: _LetterHmm,
    source_ids: NDArray[np.int32],
    target_ids: NDArray[np.int32],
    ratios: NDArray[np.float32],
    forward: NDArray[np.float64],
    forward_stayed: NDArray[np.float64],
) -> None:
    for pair in range(len(source_ids)):
        ratio = _run_forward(hmm, source_ids[pair], target_ids[pair], _PRUNING_RATIO, forward, forward_stayed)
        ratios[pair] = min(ratio, 1e30)


@vector_kernel
def _count_emissions(
    hmm: _LetterHmm,
    source_ids: NDArray[np.int32],
    target_ids: NDArray[np.int32],
    unrelated_odds: float,
    counts: NDArray[np.float32],
    forward: NDArray[np.float64],
    forward_stayed: NDArray[np.float64],
    backward: NDArray[np.float64],
) -> None:
    """Add expected emissions to `counts`. `unrelated_odds` is the prior odds against a transliteration."""
    source, target, ratios, (stay, step, skip), trailing_probability = hmm
    for pair in range(len(source_ids)):
        source_id, target_id = source_ids[pair], target_ids[pair]
        ratio = _run_forward(
            hmm, source_id, target_id, _PRUNING_RATIO * unrelated_odds, forward, forward_stayed
        )
        if ratio == 0:
            continue
        start, length, target_length = (
            source.starts[source_id],
            source.lengths[source_id],
            target.lengths[target_id],
        )
        weight = 1 / (ratio + unrelated_odds)
        for position in range(length - 1, -1, -1):
            backward[target_length, position + 2], weight = weight, weight * trailing_probability
        for current in range(target_length, 0, -1):
            target_letter = target.letters[target.starts[target_id] + current - 1]
            for state in range(length + 2):
                backward[current - 1, state] = 0
            for position in range(length):
                source_letter, state = source.letters[start + position], position + 2
                weight, stayed = backward[current, state], forward_stayed[current, state]
                counts[source_letter, 1, target_letter] += stayed * weight
                counts[source_letter, 0, target_letter] += (forward[current, state] - stayed) * weight
                backward[current - 1, state] += weight * stay * ratios[source_letter, 1, target_letter]
                backward[current - 1, state - 1] += weight * step * ratios[source_letter, 0, target_letter]
                backward[current - 1, state - 2] += weight * skip * ratios[source_letter, 0, target_letter]
