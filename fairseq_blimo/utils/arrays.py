"""Dense array types and row normalization."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]


def normalize_rows(matrix: FloatArray) -> FloatArray:
    """Scale every row to unit L2 norm. A zero row stays zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / np.maximum(norms, 1e-12)[:, None]


def center_and_normalize(matrix: FloatArray) -> FloatArray:
    """Normalize the rows, subtract their mean, and normalize them again."""
    matrix = normalize_rows(matrix)
    matrix -= matrix.mean(axis=0)
    return normalize_rows(matrix)
