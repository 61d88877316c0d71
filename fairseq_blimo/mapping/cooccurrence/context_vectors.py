"""The context vectors of one corpus: centered association scores and their low-rank projections."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairseq_blimo.mapping.cooccurrence.config import SimilarityConfig
from fairseq_blimo.mapping.cooccurrence.counting import CooccurrenceCounter, compute_log_frequencies
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray, normalize_rows
from fairseq_blimo.utils.sparse import SparseMatrix, get_row_indices, replace_values, scale_matrix

_SVD_OVERSAMPLING, _SVD_POWER_ITERATIONS = 24, 2


class CenteredMatrix(NamedTuple):
    """The dense matrix `uncentered - coefficients @ means`, stored as its sparse and low-rank terms."""

    uncentered: SparseMatrix
    coefficients: FloatArray
    means: FloatArray

    def multiply(self, matrix: FloatArray) -> FloatArray:
        return self.uncentered @ matrix - self.coefficients @ (self.means @ matrix)


class ContextVectors(NamedTuple):
    """One row per word. `similarity.py` explains first and second order."""

    context_size: int
    """Context words per first-order window."""
    first_order: CenteredMatrix
    """(words, windows * context_size)"""
    principal_directions: FloatArray
    """(windows * context_size, first-order rank)"""
    first_order_projection: FloatArray
    """(words, first-order rank)"""
    second_order: FloatArray
    """(words, second-order rank), with unit rows."""
    log_frequencies: FloatArray
    """(words,)"""


def build_context_vectors(corpus: Corpus, config: SimilarityConfig) -> ContextVectors:
    counter, word_count = CooccurrenceCounter(corpus, config.max_occurrences), len(corpus.vocabulary)
    context_size = min(word_count, config.first_order_context_size)
    counts = [counter.count_window(window, word_count, context_size) for window in config.first_order_windows]
    first_order = _concatenate_associations(counts, config)
    principal_directions, _ = _compute_randomized_svd(first_order, config.first_order_rank, config)

    size = min(word_count, config.second_order_context_size)
    one_sided_counts = [
        counter.count_window(window, word_count, size) for window in config.second_order_windows
    ]
    associations = _concatenate_associations([*one_sided_counts, counts[-1][:, :size]], config)
    directions, singular_values = _compute_randomized_svd(associations, config.second_order_rank, config)
    return ContextVectors(
        context_size,
        first_order,
        principal_directions,
        first_order.multiply(principal_directions),
        normalize_rows(associations.multiply(directions / singular_values**config.whitening_exponent)),
        compute_log_frequencies(corpus),
    )


def _concatenate_associations(window_counts: list[SparseMatrix], config: SimilarityConfig) -> CenteredMatrix:
    blocks = [_compute_associations(counts, config) for counts in window_counts]
    uncentered, coefficients, means = zip(*blocks, strict=True)
    return CenteredMatrix(
        sparse.hstack(uncentered, format="csr"), np.hstack(coefficients), sparse.block_diag(means).toarray()
    )


def _compute_associations(counts: SparseMatrix, config: SimilarityConfig) -> CenteredMatrix:
    """log(1 + observed / expected), centered by column and by row, with unit rows."""
    context_totals = counts[: config.reference_word_count].sum(axis=0) ** config.context_smoothing_exponent
    context_probabilities = context_totals / max(context_totals.sum(), 1e-9)
    expected = counts.sum(axis=1)[get_row_indices(counts)] * context_probabilities[counts.indices]
    rows = replace_values(counts, np.log1p(counts.data / (expected + config.expected_count_smoothing)))
    rows = scale_matrix(rows, (rows.power(2).sum(axis=1) + 1e-9) ** -0.5)
    # Row centering removes the component along `uniform`, to which `column_means` is made orthogonal.
    uniform = np.full(rows.shape[1], rows.shape[1] ** -0.5)
    column_means = rows[: config.reference_word_count].mean(axis=0)
    column_means -= column_means.mean()
    row_offsets = rows @ uniform
    squared_norms = (
        rows.power(2).sum(axis=1) - row_offsets**2 - 2 * (rows @ column_means) + column_means @ column_means
    )
    scales = np.maximum(squared_norms, 1e-4) ** -0.5
    return CenteredMatrix(
        scale_matrix(rows, scales),
        np.column_stack([scales, scales * row_offsets]).astype(np.float32),
        np.array([column_means, uniform]).astype(np.float32),
    )


def _compute_randomized_svd(
    matrix: CenteredMatrix, rank: int, config: SimilarityConfig
) -> tuple[FloatArray, FloatArray]:
    """The leading (columns, rank) right singular vectors and singular values of the reference words' rows."""
    size = config.reference_word_count
    rows = matrix.uncentered[:size].toarray() - matrix.coefficients[:size] @ matrix.means
    rank = max(1, min(rank, len(rows) // 3))
    left = np.random.default_rng(0).standard_normal((len(rows), rank + _SVD_OVERSAMPLING), np.float32)
    for _ in range(_SVD_POWER_ITERATIONS):
        left, _ = _orthogonalize_columns(rows @ (left.T @ rows).T)
    right, singular_values = _orthogonalize_columns((left.T @ rows).T)
    return np.ascontiguousarray(right[:, -rank:]), singular_values[-rank:]


def _orthogonalize_columns(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Left singular vectors and ascending singular values, by the Gram matrix: many times faster than QR."""
    eigenvalues, rotation = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    singular_values = np.sqrt(np.maximum(eigenvalues, 1e-6 * eigenvalues[-1] + 1e-12)).astype(np.float32)
    return matrix @ (rotation.astype(np.float32) / singular_values), singular_values
