"""The forward-backward algorithm for one direction of a sparse HMM alignment model.

Each row (token) selects one of its links, or none. A link's weight is its emission odds against the null
alignment, times the probability of the jump from the last selected column, given the row's word.

Jump tables are (word classes, JUMP_COUNT + 1). Word ids are frequency ranks: each of the first words is a
class, all others share the next, and the last class is the end of the sentence. A class's table holds the
jumps -MAX_JUMP to MAX_JUMP, and then a uniform jump to any column.
"""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.utils.runtime import kernel, vector_kernel

MAX_JUMP = 3
JUMP_COUNT = 2 * MAX_JUMP + 1
_RESCALE_THRESHOLD = 1e100


@vector_kernel
def compute_posteriors(
    row_offsets: NDArray[np.int64],
    columns: NDArray[np.uint8],
    column_count: int,
    words: NDArray[np.uint32],
    jumps: NDArray[np.float32],
    odds: NDArray[np.float64],
    posteriors: NDArray[np.float64],
    states: NDArray[np.float64],
    scales: NDArray[np.float64],
) -> None:
    """Write each link's posterior, overwriting `odds`. Row r has links row_offsets[r]:row_offsets[r + 1].

    Paths run from column -1 to `column_count`. states (column_count + JUMP_COUNT + 1,) and scales (rows,) are
    scratch: states[c + MAX_JUMP + 1] is the forward weight of column c, and then its backward weight.
    """
    state_count, end_class = column_count + JUMP_COUNT + 1, len(jumps) - 1
    uniform_share = 1 / max(column_count, 1)
    states[:state_count] = 0
    states[MAX_JUMP] = total = 1.0
    for row in range(len(words)):
        scales[row] = 1.0
        if total > _RESCALE_THRESHOLD:
            scales[row], total = 1 / total, 1.0
            for state in range(state_count):
                states[state] *= scales[row]
        word_class = min(int(words[row]), end_class - 1)
        uniform_weight = jumps[word_class, JUMP_COUNT] * uniform_share * total
        links = range(np.uint64(row_offsets[row]), np.uint64(row_offsets[row + 1]))
        for link in links:
            posteriors[link] = odds[link] * (
                uniform_weight + _gather_jumps(states, columns[link], jumps, word_class)
            )
        for link in links:
            states[np.uint64(columns[link] + MAX_JUMP + 1)] += posteriors[link]
            total += posteriors[link]

    uniform_jump = jumps[end_class, JUMP_COUNT] * uniform_share
    normalizer = 1 / (uniform_jump * total + _gather_jumps(states, column_count, jumps, end_class))
    states[:state_count] = 0
    _scatter_jumps(states, column_count, jumps, end_class, normalizer)
    uniform_weight = uniform_jump * normalizer
    for row in range(len(words) - 1, -1, -1):
        word_class = min(int(words[row]), end_class - 1)
        uniform_jump = jumps[word_class, JUMP_COUNT] * uniform_share
        links = range(np.uint64(row_offsets[row]), np.uint64(row_offsets[row + 1]))
        for link in links:
            backward_weight = uniform_weight + states[np.uint64(columns[link] + MAX_JUMP + 1)]
            posteriors[link] *= backward_weight
            odds[link] *= backward_weight
        for link in links:
            _scatter_jumps(states, columns[link], jumps, word_class, odds[link])
            uniform_weight += uniform_jump * odds[link]
        if scales[row] != 1:
            uniform_weight *= scales[row]
            for state in range(state_count):
                states[state] *= scales[row]


@vector_kernel
def _gather_jumps(
    states: NDArray[np.float64], column: int, jumps: NDArray[np.float32], word_class: int
) -> float:
    """The weight that reaches `column` by a short jump."""
    total = 0.0
    for jump in range(JUMP_COUNT):
        total += states[np.uint64(column + JUMP_COUNT - jump)] * jumps[np.uint64(word_class), jump]
    return total


@vector_kernel
def _scatter_jumps(
    states: NDArray[np.float64], column: int, jumps: NDArray[np.float32], word_class: int, weight: float
) -> None:
    """Add `weight` to the states that reach `column` by a short jump."""
    for jump in range(JUMP_COUNT):
        states[np.uint64(column + JUMP_COUNT - jump)] += weight * jumps[np.uint64(word_class), jump]


@kernel
def count_jumps(
    words: NDArray[np.uint32],
    selected_columns: NDArray[np.int64],
    column_count: int,
    counts: NDArray[np.float64],
) -> None:
    """Add to the jump tables `counts` the path selected_columns (rows,), where -1 is the null alignment."""
    previous, end_class = -1, len(counts) - 1
    for row in range(len(words) + 1):
        column, word_class = column_count, end_class
        if row < len(words):
            column, word_class = selected_columns[row], min(int(words[row]), end_class - 1)
        # Counting the end of an unaligned sentence would reinforce leaving short sentences unaligned.
        if column >= 0 and (row < len(words) or previous >= 0):
            jump, previous = column - previous, column
            counts[word_class, jump + MAX_JUMP if abs(jump) <= MAX_JUMP else JUMP_COUNT] += 1
