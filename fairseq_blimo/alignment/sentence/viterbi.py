"""The best monotonic one-to-one alignment of two texts' lines, within a band around the diagonal."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.sentence.config import SentenceAlignerConfig
from fairseq_blimo.alignment.sentence.scoring import PairScorer, score_pair
from fairseq_blimo.utils.runtime import kernel

# Back pointers of a cell.
_ENDS_IN_PAIR, _GAP_FROM_PAIR, _GAP_SKIPS_TARGET = 1, 2, 4


def align_lines(scorer: PairScorer, max_shift: int, config: SentenceAlignerConfig) -> NDArray[np.int64]:
    """For each source line, its target line within `max_shift` lines, or -1."""
    target_lines = np.full(len(scorer.source.lengths), -1)
    pointers = np.zeros((len(target_lines) + 1, 2 * max_shift + 1), np.uint8)
    _fill_pointers(
        scorer, config.gap_penalty, config.max_pair_score, pointers, np.full((4, 2 * max_shift + 2), -np.inf)
    )
    _trace_back(pointers, target_lines)
    return target_lines


@kernel
def _fill_pointers(
    scorer: PairScorer,
    gap_penalty: float,
    max_score: float,
    pointers: NDArray[np.uint8],
    scratch: NDArray[np.float64],
) -> None:
    """Viterbi with two states. A gap leaves any number of lines of either side unpaired, for one penalty.

    Cell (i, k) has consumed i source lines and i + k - max_shift target lines. scratch is filled with -inf.
    """
    line_count, band_size = pointers.shape[0] - 1, pointers.shape[1]
    pair_scores, gap_scores, previous_pair_scores, previous_gap_scores = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
    )
    for row in range(line_count + 1):
        pair_scores, previous_pair_scores = previous_pair_scores, pair_scores
        gap_scores, previous_gap_scores = previous_gap_scores, gap_scores
        for slot in range(band_size):
            column = row + slot - band_size // 2
            pair_score = gap_score = -np.inf
            pointer = 0
            if row == column == 0:
                pair_score = 0.0
            elif 0 <= column <= line_count:
                if row and column:
                    score = min(max(score_pair(scorer, row - 1, column - 1), -max_score), max_score)
                    pair_score = max(previous_pair_scores[slot], previous_gap_scores[slot]) + score
                gap_score = previous_gap_scores[slot + 1]
                if previous_pair_scores[slot + 1] - gap_penalty > gap_score:
                    gap_score, pointer = previous_pair_scores[slot + 1] - gap_penalty, _GAP_FROM_PAIR
                if slot and gap_scores[slot - 1] > gap_score:
                    gap_score, pointer = gap_scores[slot - 1], _GAP_SKIPS_TARGET
                if slot and pair_scores[slot - 1] - gap_penalty > gap_score:
                    gap_score, pointer = (
                        pair_scores[slot - 1] - gap_penalty,
                        _GAP_SKIPS_TARGET | _GAP_FROM_PAIR,
                    )
            pair_scores[slot], gap_scores[slot] = pair_score, gap_score
            pointers[row, slot] = pointer | _ENDS_IN_PAIR * (pair_score >= gap_score)


@kernel
def _trace_back(pointers: NDArray[np.uint8], target_lines: NDArray[np.int64]) -> None:
    row, max_shift = len(target_lines), pointers.shape[1] // 2
    slot = max_shift
    is_pair = pointers[row, slot] & _ENDS_IN_PAIR != 0
    while row:
        if is_pair:
            row -= 1
            target_lines[row] = row + slot - max_shift
            is_pair = pointers[row, slot] & _ENDS_IN_PAIR != 0
        else:
            pointer = pointers[row, slot]
            is_pair = pointer & _GAP_FROM_PAIR != 0
            row, slot = (row, slot - 1) if pointer & _GAP_SKIPS_TARGET else (row - 1, slot + 1)
