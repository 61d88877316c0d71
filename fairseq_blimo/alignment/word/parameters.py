"""The M-step: the HMM's parameters from the current link posteriors.

The two directions share one table of counts, the sums of their posteriors' products (Liang et al. 2006).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.candidates import WordStatistics
from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.alignment.word.hmm import JUMP_COUNT, count_jumps
from fairseq_blimo.alignment.word.lattice import MAX_SENTENCE_LENGTH, POSTERIOR_SCALE, Lattice
from fairseq_blimo.alignment.word.link_counts import LinkCounts
from fairseq_blimo.utils.runtime import call_in_parallel, kernel

_PAIR_PARAMETERS = np.dtype([("count", "f4"), ("prior_lift", "f4")])
_WORD_PARAMETERS = np.dtype(
    [
        ("count", "f4"),  # Expected links.
        ("concentration", "f4"),
        ("base_probability", "f4"),
        ("inverse_null_weight", "f4"),
        ("link_rate", "f4"),  # Links per token, relative to the corpus mean.
    ]
)
_MAX_JUMP_SAMPLE_SIZE = 16
"""Lattices on which jumps are counted."""


class HmmParameters(NamedTuple):
    """p(t | s) is count(s, t) + concentration(s) * base_probability(t) * prior_lift(s, t), normalized."""

    pairs: NDArray[np.void]
    source_words: NDArray[np.void]
    target_words: NDArray[np.void]
    jumps: NDArray[np.float32]
    """(2, word classes, JUMP_COUNT + 1): the jump tables of the source tokens, and of the target tokens."""
    fertility_odds: float
    min_posterior: float


def estimate_parameters(
    lattices: list[Lattice],
    counts: LinkCounts,
    prior_lifts: NDArray[np.float32],
    source: WordStatistics,
    target: WordStatistics,
    config: WordAlignerConfig,
) -> HmmParameters:
    pairs = np.empty(len(counts.counts), _PAIR_PARAMETERS)
    pairs["count"], pairs["prior_lift"] = counts.counts, prior_lifts
    word_tables, jumps = call_in_parallel(
        lambda: (
            _estimate_word_parameters(counts.source_ids, counts.counts, source, config),
            _estimate_word_parameters(counts.target_ids, counts.counts, target, config),
        ),
        lambda: _estimate_jumps(lattices, config),
    )
    return HmmParameters(pairs, *word_tables, jumps, config.fertility_odds, config.min_posterior)


def _estimate_word_parameters(
    word_ids: NDArray[np.int32], counts: NDArray[np.float32], words: WordStatistics, config: WordAlignerConfig
) -> NDArray[np.void]:
    """Concentration and base probability grow with a word's number of translations, as in Kneser-Ney."""
    table = np.empty(len(words.counts), _WORD_PARAMETERS)
    translation_counts = np.bincount(word_ids, np.minimum(counts, 1), len(table))
    table["count"] = link_counts = np.bincount(word_ids, counts, len(table))
    table["concentration"] = (
        config.base_concentration + config.concentration_per_translation * translation_counts
    )
    table["base_probability"] = (translation_counts + 0.5) / (translation_counts + 0.5).sum()
    table["inverse_null_weight"] = words.inverse_null_weights
    mean_rate, smoothing = (link_counts.sum() + 1) / (words.counts.sum() + 1), config.link_rate_smoothing
    table["link_rate"] = (link_counts / mean_rate + smoothing) / (words.counts + smoothing)
    return table


def _estimate_jumps(lattices: list[Lattice], config: WordAlignerConfig) -> NDArray[np.float32]:
    """Each frequent word's jump table, smoothed toward the pooled one. Free word order makes them uniform."""
    counts = np.zeros((2, config.jump_word_count + 2, JUMP_COUNT + 1))
    for lattice in lattices[:: len(lattices) // _MAX_JUMP_SAMPLE_SIZE + 1] if config.use_word_order else ():
        _count_lattice_jumps(lattice, counts, np.empty((2, MAX_SENTENCE_LENGTH), np.int64))
    pooled = counts.sum(axis=1, keepdims=True)
    pooled[..., JUMP_COUNT] += 1
    counts += config.jump_smoothing * pooled / pooled.sum(axis=2, keepdims=True)
    jumps = (1 - config.uniform_jump_share) * counts / counts.sum(axis=2, keepdims=True)
    jumps[..., JUMP_COUNT] += config.uniform_jump_share
    return jumps.astype(np.float32)


@kernel
def _count_lattice_jumps(
    lattice: Lattice, jump_counts: NDArray[np.float64], scratch: NDArray[np.int64]
) -> None:
    """Add to jump_counts the jumps between the links that each direction selects with posterior over 0.5."""
    for sentence in range(len(lattice.link_offsets) - 1):
        source = lattice.source_ids[lattice.source_offsets[sentence] : lattice.source_offsets[sentence + 1]]
        target = lattice.target_ids[lattice.target_offsets[sentence] : lattice.target_offsets[sentence + 1]]
        selected_columns, selected_rows = scratch[0, : len(source)], scratch[1, : len(target)]
        selected_columns[:], selected_rows[:] = -1, -1
        for index in range(lattice.link_offsets[sentence], lattice.link_offsets[sentence + 1]):
            link = lattice.links[index]
            if link.row_posterior > POSTERIOR_SCALE // 2:
                selected_columns[link.row] = link.column
            if link.column_posterior > POSTERIOR_SCALE // 2:
                selected_rows[link.column] = link.row
        count_jumps(source, selected_columns, len(target), jump_counts[0])
        count_jumps(target, selected_rows, len(source), jump_counts[1])
