import numpy as np
import pytest
from scipy import sparse

from fairseq_blimo.utils.sparse import keep_top_k_per_row
from fairseq_blimo.utils.sparse_search import search_sparse_neighbors


@pytest.mark.parametrize("seed", range(5))
def test_sparse_search_is_exact_when_all_postings_are_read(seed):
    rng = np.random.default_rng(seed)
    queries, documents = (rng.random((n, 50)) * (rng.random((n, 50)) < 0.1) for n in (60, 200))
    neighbors = search_sparse_neighbors(sparse.csr_array(queries), sparse.csr_array(documents), 5, 10_000)
    np.testing.assert_allclose(neighbors.scores, -np.sort(-queries @ documents.T, axis=1)[:, :5], atol=1e-5)


def test_keep_top_k_per_row_matches_dense_numpy():
    rng = np.random.default_rng(0)
    dense = rng.random((30, 20), np.float32) * (rng.random((30, 20)) < 0.3)
    expected = dense * (dense >= np.sort(dense, axis=1)[:, [-3]])
    np.testing.assert_array_equal(keep_top_k_per_row(sparse.csr_array(dense), 3).toarray(), expected)
