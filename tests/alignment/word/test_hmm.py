from itertools import pairwise, product

import numpy as np
import pytest

from fairseq_blimo.alignment.word.hmm import JUMP_COUNT, MAX_JUMP, compute_posteriors


def run_forward_backward(row_offsets, columns, column_count, words, jumps, odds):
    posteriors = np.empty(len(odds))
    scratch = np.empty(column_count + JUMP_COUNT + 1), np.empty(len(row_offsets))
    compute_posteriors(
        row_offsets, columns.astype(np.uint8), column_count, words, jumps, odds.copy(), posteriors, *scratch
    )
    return posteriors


@pytest.mark.parametrize("seed", range(20))
def test_posteriors_equal_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    column_count, row_sizes = int(rng.integers(1, 12)), rng.integers(0, 4, rng.integers(1, 6))
    row_offsets = np.append(0, np.cumsum(row_sizes))
    columns, odds = rng.integers(0, column_count, row_offsets[-1]), rng.exponential(5, row_offsets[-1])
    words = rng.integers(0, 5, len(row_sizes), np.uint32)
    jumps = rng.dirichlet(np.ones(JUMP_COUNT + 1), 4).astype(np.float32)
    link_classes = np.repeat(np.minimum(words, 2), row_sizes)

    def get_jump_probability(table, jump):
        return float(table[JUMP_COUNT]) / column_count + (
            float(table[jump + MAX_JUMP]) if abs(jump) <= MAX_JUMP else 0
        )

    link_weights, total_weight = np.zeros(len(odds)), 0
    for path in product(*([None, *range(start, stop)] for start, stop in pairwise(row_offsets))):
        links = [link for link in path if link is not None]
        path_jumps = np.diff([-1, *columns[links], column_count])
        weight = np.prod(odds[links]) * np.prod(
            list(map(get_jump_probability, jumps[[*link_classes[links], -1]], path_jumps))
        )
        link_weights[links] += weight
        total_weight += weight
    posteriors = run_forward_backward(row_offsets, columns, column_count, words, jumps, odds)
    assert posteriors == pytest.approx(link_weights / total_weight)


def test_long_sentence_with_large_odds_does_not_overflow():
    jumps = np.full((2, JUMP_COUNT + 1), 1 / (JUMP_COUNT + 1), np.float32)
    assert run_forward_backward(
        np.arange(201), np.arange(200), 200, np.zeros(200, np.uint32), jumps, np.full(200, 1e12)
    ) == pytest.approx(1)
