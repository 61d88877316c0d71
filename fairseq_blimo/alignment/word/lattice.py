"""The sparse lattice of possible links in each sentence pair: a few for each token."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.candidates import Candidates, WordStatistics
from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.utils.runtime import (
    call_in_parallel,
    kernel,
    parallel_map,
    prefetch,
    split_balanced_ranges,
)

MAX_SENTENCE_LENGTH = 200
"""Positions are stored as bytes."""
POSTERIOR_SCALE = 255
"""So are the posteriors of each direction, in units of 1 / POSTERIOR_SCALE."""
_TOKENS_PER_LATTICE = 100_000

LINK = np.dtype(
    [
        ("pair_index", "u4"),  # Of the word pair, in LinkCounts.
        ("posterior", "f4"),  # The product of the two directions' posteriors.
        ("row", "u1"),  # The source position.
        ("column", "u1"),  # The target position.
        ("row_posterior", "u1"),  # The probability that the source token selects this link.
        ("column_posterior", "u1"),  # The probability that the target token does.
    ]
)


class Lattice(NamedTuple):
    """Consecutive sentence pairs. Pair n has links[link_offsets[n]:link_offsets[n + 1]], sorted by row."""

    source_ids: NDArray[np.uint32]
    source_offsets: NDArray[np.int64]
    target_ids: NDArray[np.uint32]
    target_offsets: NDArray[np.int64]
    link_offsets: NDArray[np.int64]
    links: NDArray[np.void]


class _InitialTable(NamedTuple):
    """The initial translation table of one language's words."""

    candidate_ids: NDArray[np.int32]
    weights: NDArray[np.float32]
    """(words, k): an estimate of each candidate pair's link count."""
    first_slot: int
    inverse_totals: NDArray[np.float32]
    """(words,): one over the total weight of the word's pairs."""
    inverse_null_weights: NDArray[np.float32]


def build_lattices(
    bitext: Bitext,
    source_candidates: Candidates,
    target_candidates: Candidates,
    source: WordStatistics,
    target: WordStatistics,
    config: WordAlignerConfig,
) -> list[Lattice]:
    """Link the candidate pairs in each sentence pair, and prune them by their IBM Model 1 posteriors.

    A link's `pair_index` is its slot in the concatenation of the two flattened candidate arrays.
    """
    source_weights = _estimate_link_counts(source_candidates, source, target)
    target_weights = _estimate_link_counts(target_candidates, target, source)
    source_totals, target_totals = call_in_parallel(
        lambda: _compute_inverse_totals(source_weights, target_candidates.ids, target_weights),
        lambda: _compute_inverse_totals(target_weights, source_candidates.ids, source_weights),
    )
    source_table = _InitialTable(
        source_candidates.ids, source_weights, 0, source_totals, source.inverse_null_weights
    )
    target_table = _InitialTable(
        target_candidates.ids,
        target_weights,
        source_candidates.ids.size,
        target_totals,
        target.inverse_null_weights,
    )
    token_counts = bitext.source.lengths + bitext.target.lengths

    def build_lattice(pair_range: tuple[int, int]) -> Lattice:
        start, stop = pair_range
        lattice = Lattice(
            bitext.source.ids.view(np.uint32),
            bitext.source.offsets[start : stop + 1],
            bitext.target.ids.view(np.uint32),
            bitext.target.offsets[start : stop + 1],
            np.zeros(stop - start + 1, np.int64),
            np.empty(int(token_counts[start:stop].sum() / config.min_initial_posterior), LINK),
        )
        _fill_lattice(
            lattice,
            source_table,
            target_table,
            config.min_initial_posterior,
            np.zeros(max(len(source.counts), len(target.counts)) + 1, np.uint8),
            np.empty(MAX_SENTENCE_LENGTH**2, LINK),
            np.zeros(MAX_SENTENCE_LENGTH + 2, np.int64),
            np.empty((4, MAX_SENTENCE_LENGTH), np.float32),
        )
        lattice.links.resize(lattice.link_offsets[-1], refcheck=False)
        return lattice

    pair_ranges = split_balanced_ranges(token_counts, token_counts.sum() // _TOKENS_PER_LATTICE + 1)
    return parallel_map(build_lattice, pair_ranges, "building lattices")


def _estimate_link_counts(
    candidates: Candidates, words: WordStatistics, translations: WordStatistics
) -> NDArray[np.float32]:
    """cosine² × the co-occurrence count that the cosine implies; 0 for the padding."""
    cosines, roots = candidates.cosines, np.sqrt(np.append(translations.counts, np.float32(0)))
    return cosines * cosines * cosines * np.sqrt(words.counts)[:, None] * roots[candidates.ids]


def _compute_inverse_totals(
    weights: NDArray[np.float32], reverse_ids: NDArray[np.int32], reverse_weights: NDArray[np.float32]
) -> NDArray[np.float32]:
    """One over each word's total weight, in its own candidate list and in the other language's lists."""
    totals = weights.sum(axis=1)
    totals += np.bincount(reverse_ids.ravel() + 1, reverse_weights.ravel(), len(totals) + 1)[1:]
    return 1 / (totals + 1e-9)


@kernel
def _fill_lattice(
    lattice: Lattice,
    source_table: _InitialTable,
    target_table: _InitialTable,
    min_posterior: float,
    last_positions: NDArray[np.uint8],
    unpruned: NDArray[np.void],
    cursors: NDArray[np.int64],
    scratch: NDArray[np.float32],
) -> None:
    """Fill lattice.link_offsets and lattice.links. The arguments after `min_posterior` are scratch."""
    links, link_count = lattice.links, 0
    row_scales, column_scales, row_totals, column_totals = scratch[0], scratch[1], scratch[2], scratch[3]
    for sentence in range(len(lattice.link_offsets) - 1):
        source = lattice.source_ids[lattice.source_offsets[sentence] : lattice.source_offsets[sentence + 1]]
        target = lattice.target_ids[lattice.target_offsets[sentence] : lattice.target_offsets[sentence + 1]]
        count = _append_candidate_links(
            source, target, source_table, False, last_positions, cursors, unpruned, 0
        )
        count = _append_candidate_links(
            target, source, target_table, True, last_positions, cursors, unpruned, count
        )
        for row in range(len(source)):
            row_scales[row] = source_table.inverse_totals[source[row]]
            row_totals[row] = len(target) / source_table.inverse_null_weights[source[row]]
        for column in range(len(target)):
            column_scales[column] = target_table.inverse_totals[target[column]]
            column_totals[column] = len(source) / target_table.inverse_null_weights[target[column]]
        for index in range(count):
            link = unpruned[index]
            row_totals[link.row] += link.posterior * column_scales[link.column]
            column_totals[link.column] += link.posterior * row_scales[link.row]

        kept_count = 0
        cursors[: len(source) + 1] = 0
        for index in range(count):
            link = unpruned[index]
            row_posterior = link.posterior * column_scales[link.column] / row_totals[link.row]
            column_posterior = link.posterior * row_scales[link.row] / column_totals[link.column]
            is_kept = max(row_posterior, column_posterior) > min_posterior
            cursors[link.row + 1] += is_kept
            unpruned[kept_count] = link
            set_posteriors(unpruned[kept_count], row_posterior, column_posterior)
            kept_count += is_kept

        # Counting sort by row.
        cursors[0] = link_count
        for row in range(len(source)):
            cursors[row + 1] += cursors[row]
        for index in range(kept_count):
            links[cursors[unpruned[index].row]] = unpruned[index]
            cursors[unpruned[index].row] += 1
        link_count = lattice.link_offsets[sentence + 1] = link_count + kept_count


@kernel
def set_posteriors(link: np.record, row_posterior: float, column_posterior: float) -> None:
    link["posterior"] = row_posterior * column_posterior
    link["row_posterior"] = row_posterior * POSTERIOR_SCALE
    link["column_posterior"] = column_posterior * POSTERIOR_SCALE


@kernel
def _append_candidate_links(
    words: NDArray[np.uint32],
    other_words: NDArray[np.uint32],
    table: _InitialTable,
    is_transposed: bool,
    last_positions: NDArray[np.uint8],
    previous_positions: NDArray[np.int64],
    links: NDArray[np.void],
    link_count: int,
) -> int:
    """Append to links[:link_count] a link from each token to each of its candidates in `other_words`.

    Return the new count. `posterior` gets the unnormalized weight. last_positions (words,) is zeroed scratch;
    with `previous_positions` it forms a linked list of each word's positions, counted from 1.
    """
    candidate_ids, weights = table.candidate_ids, table.weights
    k = candidate_ids.shape[1]
    for word in words:
        prefetch(candidate_ids, word * k)
        prefetch(candidate_ids, (word + 1) * k - 1)
        prefetch(weights, word * k)
        prefetch(table.inverse_totals, word)
        prefetch(table.inverse_null_weights, word)
    for position in range(len(other_words)):
        previous_positions[position] = last_positions[other_words[position]]
        last_positions[other_words[position]] = position + 1
    for position in range(len(words)):
        word = words[position]
        for slot in range(k):
            if candidate_ids[word, slot] < 0:
                break
            other_position = np.int64(last_positions[np.uint32(candidate_ids[word, slot])]) - 1
            while other_position >= 0:
                link = links[np.uint64(link_count)]
                link.row, link.column = (
                    (other_position, position) if is_transposed else (position, other_position)
                )
                link.pair_index = table.first_slot + word * k + slot
                link.posterior = weights[word, slot]
                link_count += 1
                other_position = previous_positions[np.uint64(other_position)] - 1
    for word in other_words:
        last_positions[word] = 0
    return link_count
