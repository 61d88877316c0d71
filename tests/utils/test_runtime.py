import numpy as np
import pytest

from fairseq_blimo.utils.runtime import parallel_map, split_balanced_ranges


@pytest.mark.parametrize("seed", range(5))
def test_split_balanced_ranges_partitions_indices_by_cost(seed):
    costs = np.random.default_rng(seed).integers(0, 10, 200)
    ranges = split_balanced_ranges(costs, 7)
    assert [index for start, stop in ranges for index in range(start, stop)] == list(range(200))
    assert len(ranges) <= 7
    assert max(costs[start:stop].sum() for start, stop in ranges) <= costs.sum() / 7 + costs.max()


def test_parallel_map_preserves_order():
    assert parallel_map(str, range(100)) == [str(index) for index in range(100)]
