"""Scores one step of an analysis: a hidden layer over its cues, plus a weight for each pattern."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.segmentation.canonical import features
from fairseq_blimo.segmentation.canonical.counts import mix
from fairseq_blimo.utils.runtime import kernel, vector_kernel

WIDTH = 64
PATTERN_SLOTS = 1 << 20
CUE_KINDS = 2 * features.CUT_CUES + features.MORPHEME_CUES + features.SEQUENCE_CUES
CUE_ROWS = CUE_KINDS * features.CUE_VALUES
_CUE_RATE, _PATTERN_RATE = 0.02, 0.1
# The output layer is fixed: half of the hidden units speak for a step and half against it.
_SIGNS = np.where(np.arange(WIDTH) % 2, -1, 1).astype(np.float32)


class Network(NamedTuple):
    cues: NDArray[np.float32]
    """(CUE_ROWS, WIDTH)."""
    patterns: NDArray[np.float32]
    """(PATTERN_SLOTS,)."""


@vector_kernel
def add_cues(network: Network, first_kind: int, cues: NDArray[np.int32], hidden: NDArray[np.float32]) -> None:
    """Add the rows of `cues`, whose kinds run on from `first_kind`, to `hidden` (WIDTH,)."""
    for k in range(len(cues)):
        row = (first_kind + k) * features.CUE_VALUES + cues[k]
        for unit in range(WIDTH):
            hidden[unit] += network.cues[row, unit]


@vector_kernel
def output(hidden: NDArray[np.float32]) -> float:
    total = np.float32(0)
    for unit in range(WIDTH):
        total += _SIGNS[unit] * max(hidden[unit], np.float32(0))
    return float(total)


@kernel
def _slot(kind: int, pattern: np.uint64) -> int:
    return int(np.int64(mix(kind, pattern) & np.uint64(PATTERN_SLOTS - 1)))


@kernel
def pattern_score(network: Network, first_kind: int, patterns: NDArray[np.uint64]) -> float:
    total = 0.0
    for k in range(len(patterns)):
        total += network.patterns[_slot(first_kind + k, patterns[k])]
    return total


@vector_kernel
def learn_step(
    network: Network,
    squares: Network,
    cues: NDArray[np.int32],
    patterns: NDArray[np.uint64],
    gradient: float,
    rate: float,
) -> None:
    """One AdaGrad step that moves a step's score by the sign of `gradient`; `squares` sums the gradients'."""
    hidden = np.zeros(WIDTH, dtype=np.float32)
    add_cues(network, 0, cues, hidden)
    for unit in range(WIDTH):
        hidden[unit] = _SIGNS[unit] * (hidden[unit] > 0)
    for kind in range(len(cues)):
        row = kind * features.CUE_VALUES + cues[kind]
        squares.cues[row, 0] += gradient**2
        step = np.float32(rate * _CUE_RATE * gradient / np.sqrt(squares.cues[row, 0] + 1))
        for unit in range(WIDTH):
            network.cues[row, unit] += step * hidden[unit]
    for kind in range(len(patterns)):
        slot = _slot(kind, patterns[kind])
        squares.patterns[slot] += gradient**2
        network.patterns[slot] += rate * _PATTERN_RATE * gradient / np.sqrt(squares.patterns[slot] + 1)
