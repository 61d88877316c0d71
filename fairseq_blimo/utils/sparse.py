"""Construction, scaling and pruning of float32 CSR matrices."""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.ragged import expand_offsets

SparseMatrix: TypeAlias = csr_array


class CsrArrays(NamedTuple):
    """A CSR matrix as a Numba kernel takes it: row n is at indptr[n]:indptr[n + 1]."""

    indptr: IntArray
    indices: IntArray
    data: FloatArray

    @classmethod
    def from_matrix(cls, matrix: SparseMatrix) -> "CsrArrays":
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.uint32),  # Unsigned, so that Numba omits its negative-index check.
            matrix.data.astype(np.float32, copy=False),
        )


def build_sparse_matrix(
    rows: IntArray, columns: IntArray, values: FloatArray | float, shape: tuple[int, int]
) -> SparseMatrix:
    """Build from coordinates. The values of duplicate coordinates are summed."""
    return SparseMatrix((np.broadcast_to(values, rows.shape).astype(np.float32), (rows, columns)), shape)


def get_row_indices(matrix: SparseMatrix) -> IntArray:
    """The row index of each stored entry."""
    return expand_offsets(matrix.indptr)


def replace_values(matrix: SparseMatrix, values: FloatArray) -> SparseMatrix:
    """A copy with the same sparsity pattern and the given values. Zeros are removed."""
    result = SparseMatrix(
        (values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape
    )
    result.eliminate_zeros()
    return result


def transpose_matrix(matrix: SparseMatrix) -> SparseMatrix:
    """The transpose, in CSR format."""
    return matrix.T.tocsr()


def scale_matrix(
    matrix: SparseMatrix, row_factors: FloatArray | None = None, column_factors: FloatArray | None = None
) -> SparseMatrix:
    """diag(row_factors) @ matrix @ diag(column_factors)."""
    values = matrix.data
    if row_factors is not None:
        values = values * np.repeat(row_factors, np.diff(matrix.indptr))
    if column_factors is not None:
        values = values * column_factors[matrix.indices]
    return replace_values(matrix, values)


def normalize_row_sums(matrix: SparseMatrix) -> SparseMatrix:
    """Scale every non-empty row to sum to 1."""
    return scale_matrix(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-9))


def rank_within_rows(matrix: SparseMatrix) -> IntArray:
    """The rank of each stored entry in its row, from 0 for the largest."""
    rows = get_row_indices(matrix)
    ranks = np.empty(matrix.nnz, np.int64)
    ranks[np.lexsort((-matrix.data, rows))] = np.arange(matrix.nnz) - matrix.indptr[rows]
    return ranks


def keep_top_k_per_row(matrix: SparseMatrix, k: int) -> SparseMatrix:
    """Keep the k largest entries of each row."""
    return replace_values(matrix, matrix.data * (rank_within_rows(matrix) < k))


def keep_top_k_per_row_or_column(matrix: SparseMatrix, k: int) -> SparseMatrix:
    """Keep the entries that are among the k largest of their row or of their column."""
    top_per_column = transpose_matrix(keep_top_k_per_row(transpose_matrix(matrix), k))
    return keep_top_k_per_row(matrix, k).maximum(top_per_column)


def prune_below(matrix: SparseMatrix, threshold: float) -> SparseMatrix:
    """Remove the entries that are less than `threshold`."""
    return replace_values(matrix, matrix.data * (matrix.data >= threshold))
