"""The E-step: recompute the link posteriors of both directions from leave-one-out expected counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.hmm import JUMP_COUNT, compute_posteriors
from fairseq_blimo.alignment.word.lattice import MAX_SENTENCE_LENGTH, Lattice, set_posteriors
from fairseq_blimo.alignment.word.parameters import HmmParameters
from fairseq_blimo.utils.runtime import kernel, parallel_map, prefetch, vector_kernel


class _TokenBuffers(NamedTuple):
    """Scratch for one side of a sentence pair, indexed by position."""

    first_positions: NDArray[np.int64]
    """The first position of the same word."""
    fertilities: NDArray[np.float32]
    """The sum of the posteriors of the token's links."""
    word_fertilities: NDArray[np.float32]
    inverse_normalizers: NDArray[np.float32]
    link_offsets: NDArray[np.int64]
    word_positions: NDArray[np.uint8]
    """(words,): the first position of each word of the sentence."""


def update_posteriors(lattices: list[Lattice], parameters: HmmParameters) -> None:
    """Update in place, and prune the links that are improbable in both directions."""

    def update_lattice(lattice: Lattice) -> None:
        capacity = max(int(np.diff(lattice.link_offsets).max()), MAX_SENTENCE_LENGTH + JUMP_COUNT + 1)
        _update_lattice(
            lattice,
            parameters,
            _allocate_token_buffers(len(parameters.source_words)),
            _allocate_token_buffers(len(parameters.target_words)),
            np.zeros((MAX_SENTENCE_LENGTH, MAX_SENTENCE_LENGTH), np.float32),
            np.empty((6, capacity)),
            np.empty((2, capacity), np.uint8),
            np.empty(capacity, np.uint32),
        )

    parallel_map(update_lattice, lattices, "aligning")


def _allocate_token_buffers(word_count: int) -> _TokenBuffers:
    floats = np.zeros((3, MAX_SENTENCE_LENGTH), np.float32)
    integers = np.zeros((2, MAX_SENTENCE_LENGTH + 2), np.int64)
    return _TokenBuffers(
        integers[0], floats[0], floats[1], floats[2], integers[1], np.zeros(word_count, np.uint8)
    )


@vector_kernel
def _update_lattice(
    lattice: Lattice,
    parameters: HmmParameters,
    rows: _TokenBuffers,
    columns: _TokenBuffers,
    sentence_counts: NDArray[np.float32],
    scratch: NDArray[np.float64],
    positions: NDArray[np.uint8],
    column_order: NDArray[np.uint32],
) -> None:
    """A sentence's own links are subtracted from the counts, or a rare word would reinforce its own errors.

    The arguments after `parameters` are scratch; sentence_counts (rows, columns) is zeroed.
    """
    row_odds, column_odds, row_posteriors, column_posteriors = scratch[0], scratch[1], scratch[2], scratch[3]
    states, scales, link_columns, link_rows = scratch[4], scratch[5], positions[0], positions[1]
    all_links, pairs = lattice.links, parameters.pairs
    source_words, target_words = parameters.source_words, parameters.target_words
    row_jumps, column_jumps = parameters.jumps[0], parameters.jumps[1]
    kept_count = stop = 0
    for sentence in range(len(lattice.link_offsets) - 1):
        source = lattice.source_ids[lattice.source_offsets[sentence] : lattice.source_offsets[sentence + 1]]
        target = lattice.target_ids[lattice.target_offsets[sentence] : lattice.target_offsets[sentence + 1]]
        start, stop = stop, lattice.link_offsets[sentence + 1]
        links = all_links[start:stop]

        # The counts that this sentence contributed.
        _reset_token_buffers(source, source_words, rows)
        _reset_token_buffers(target, target_words, columns)
        for index in range(len(links)):
            link = links[index]
            prefetch(pairs, link.pair_index)
            rows.fertilities[link.row] += link.posterior
            columns.fertilities[link.column] += link.posterior
            rows.link_offsets[link.row + 2] += 1
            columns.link_offsets[link.column + 2] += 1
            sentence_counts[rows.first_positions[link.row], columns.first_positions[link.column]] += (
                link.posterior
            )
        _compute_normalizers(source, source_words, rows)
        _compute_normalizers(target, target_words, columns)

        # Emission odds, in row order and in column order.
        for index in range(len(links)):
            link = links[index]
            row, column = link.row, link.column
            pair, source_word, target_word = (
                pairs[link.pair_index],
                source_words[source[row]],
                target_words[target[column]],
            )
            count = max(
                pair.count - sentence_counts[rows.first_positions[row], columns.first_positions[column]], 0
            )
            row_slack = max(1 - rows.fertilities[row] + link.posterior, 0)
            column_slack = max(1 - columns.fertilities[column] + link.posterior, 0)
            row_capacity = row_slack * source_word.link_rate + parameters.fertility_odds
            column_capacity = column_slack * target_word.link_rate + parameters.fertility_odds
            source_prior = target_word.concentration * source_word.base_probability * pair.prior_lift
            target_prior = source_word.concentration * target_word.base_probability * pair.prior_lift
            source_probability = (count + source_prior) * columns.inverse_normalizers[column]
            target_probability = (count + target_prior) * rows.inverse_normalizers[row]
            slot = column_order[index] = columns.link_offsets[column + 1]
            columns.link_offsets[column + 1] += 1
            rows.link_offsets[row + 1] += 1
            row_odds[index] = source_probability * source_word.inverse_null_weight * column_capacity
            column_odds[slot] = target_probability * target_word.inverse_null_weight * row_capacity
            link_columns[index], link_rows[slot] = column, row

        row_offsets, column_offsets = (
            rows.link_offsets[: len(source) + 1],
            columns.link_offsets[: len(target) + 1],
        )
        compute_posteriors(
            row_offsets,
            link_columns,
            len(target),
            source,
            row_jumps,
            row_odds,
            row_posteriors,
            states,
            scales,
        )
        compute_posteriors(
            column_offsets,
            link_rows,
            len(source),
            target,
            column_jumps,
            column_odds,
            column_posteriors,
            states,
            scales,
        )

        for index in range(len(links)):
            link = links[index]
            row_posterior, column_posterior = row_posteriors[index], column_posteriors[column_order[index]]
            sentence_counts[rows.first_positions[link.row], columns.first_positions[link.column]] = 0
            all_links[kept_count] = link
            set_posteriors(all_links[kept_count], row_posterior, column_posterior)
            kept_count += max(row_posterior, column_posterior) > parameters.min_posterior
        lattice.link_offsets[sentence + 1] = kept_count


@kernel
def _reset_token_buffers(words: NDArray[np.uint32], table: NDArray[np.void], tokens: _TokenBuffers) -> None:
    """Set tokens.first_positions for the sentence `words`, and zero the accumulators."""
    for position in range(len(words) - 1, -1, -1):
        prefetch(table, words[position])
        tokens.word_positions[words[position]] = position
    tokens.link_offsets[0] = tokens.link_offsets[1] = 0
    for position in range(len(words)):
        tokens.first_positions[position] = tokens.word_positions[words[position]]
        tokens.fertilities[position] = tokens.word_fertilities[position] = tokens.link_offsets[
            position + 2
        ] = 0


@vector_kernel
def _compute_normalizers(words: NDArray[np.uint32], table: NDArray[np.void], tokens: _TokenBuffers) -> None:
    """Set the leave-one-out tokens.inverse_normalizers, and turn tokens.link_offsets into prefix sums."""
    for position in range(len(words)):
        tokens.word_fertilities[tokens.first_positions[position]] += tokens.fertilities[position]
        tokens.link_offsets[position + 2] += tokens.link_offsets[position + 1]
    for position in range(len(words)):
        word = table[words[position]]
        count = max(word.count - tokens.word_fertilities[tokens.first_positions[position]], 0)
        tokens.inverse_normalizers[position] = 1 / (count + word.concentration)
