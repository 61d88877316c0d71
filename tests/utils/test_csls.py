import numpy as np
import pytest

from fairseq_blimo.utils.arrays import normalize_rows
from fairseq_blimo.utils.csls import find_csls_neighbors


def make_unit_rows(row_count, seed):
    return normalize_rows(np.random.default_rng(seed).standard_normal((row_count, 16), np.float32))


def compute_dense_csls(source, target):
    cosines = source @ target.T
    row_means = np.sort(cosines, axis=1)[:, -10:].mean(axis=1, keepdims=True)
    return 2 * cosines - row_means - np.sort(cosines, axis=0)[-10:].mean(axis=0)


@pytest.mark.parametrize("device", [None, "cpu"], ids=["numba", "torch"])
@pytest.mark.parametrize(("row_count", "column_count"), [(1, 1), (3, 40), (40, 3), (1700, 900)])
def test_csls_neighbors_match_dense_numpy_in_both_directions(row_count, column_count, device):
    source, target = make_unit_rows(row_count, 0), make_unit_rows(column_count, 1)
    result, expected = (
        find_csls_neighbors(source, target, 4, device=device),
        compute_dense_csls(source, target),
    )
    for neighbors, scores in ((result.forward, expected), (result.backward, expected.T)):
        np.testing.assert_allclose(neighbors.scores, -np.sort(-scores, axis=1)[:, :4], atol=1e-5)
        np.testing.assert_allclose(
            np.take_along_axis(scores, neighbors.indices, 1), neighbors.scores, atol=1e-5
        )


@pytest.mark.parametrize("device", [None, "cpu"], ids=["numba", "torch"])
def test_scores_are_kept_independently_with_keep_probability(device):
    source, target = make_unit_rows(2000, 0), make_unit_rows(300, 1)
    expected = compute_dense_csls(source, target).argmax(axis=1)
    results = [
        find_csls_neighbors(source, target, keep_probability=0.25, seed=seed, device=device)
        for seed in (0, 1)
    ]
    is_kept = [result.forward.indices[:, 0] == expected for result in results]
    assert np.mean(is_kept) == pytest.approx(0.25, abs=0.03)
    assert np.mean(is_kept[0] & is_kept[1]) == pytest.approx(0.25**2, abs=0.02)
