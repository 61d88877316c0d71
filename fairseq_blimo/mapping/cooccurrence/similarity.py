"""Cross-lingual context similarity, given a dictionary.

First-order similarity translates a word's context words and compares them with the other word's. Second-order
similarity tests whether the words similar to one word translate those similar to the other, so it can tell
left contexts from right ones without assuming that the languages share a word order.
"""

import numpy as np
from scipy import sparse

from fairseq_blimo.mapping.cooccurrence.config import SimilarityConfig
from fairseq_blimo.mapping.cooccurrence.context_vectors import ContextVectors
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.parallel import map_balanced_ranges
from fairseq_blimo.utils.runtime import vector_kernel
from fairseq_blimo.utils.sparse import CsrArrays, SparseMatrix

_CALIBRATION_SOURCE_COUNT, _CALIBRATION_TARGETS_PER_SOURCE = 300, 20


class ContextSimilarity:
    """Scores word pairs, in standard deviations of random pairs. `dictionary` is a matching."""

    def __init__(
        self,
        source: ContextVectors,
        target: ContextVectors,
        dictionary: SparseMatrix,
        config: SimilarityConfig,
    ) -> None:
        self._source, self._target, self._config = source, target, config
        contexts = dictionary[: source.context_size, : target.context_size]
        blocks = [contexts * weight for weight in config.first_order_window_weights]
        self._translation = translation = sparse.block_diag(blocks, format="csr")

        # The terms that centering subtracts from the product of the sparse parts, as one dense dot product.
        source_rows, target_rows = source.first_order, target.first_order
        source_means, target_means = source_rows.means @ translation, translation @ target_rows.means.T
        self._centering_factors = (
            np.hstack([source_rows.multiply(target_means), source_rows.coefficients]),
            np.hstack([target_rows.coefficients, target_rows.uncentered @ source_means.T]),
        )
        self._mapped_first_order = source.first_order_projection @ (
            source.principal_directions.T @ (translation @ target.principal_directions)
        )
        # Leave one out: a word's own dictionary entry would only confirm itself.
        translated = dictionary @ target.second_order
        self._mapped_second_order = source.second_order @ (source.second_order.T @ translated) - translated
        self._first_order_weight, self._second_order_weight = self._calibrate_weights(*dictionary.shape)

    def score_pairs(self, source_ids: IntArray, target_ids: IntArray) -> FloatArray:
        """The exact score of each pair. `source_ids` is sorted."""
        first_order, second_order = self._compute_similarities(source_ids, target_ids)
        frequency_gaps = self._source.log_frequencies[source_ids] - self._target.log_frequencies[target_ids]
        return (
            self._first_order_weight * first_order
            + self._second_order_weight * second_order
            - self._config.frequency_weight * frequency_gaps**2
        )

    def build_embeddings(self) -> tuple[FloatArray, FloatArray]:
        """Dense source and target rows whose dot products approximate the scores."""
        target, f, g = self._target, self._source.log_frequencies, self._target.log_frequencies
        # (f - g)² = (f², -2 f, 1) · (1, g, g²)
        source_blocks = [
            self._first_order_weight * self._mapped_first_order,
            self._second_order_weight * self._mapped_second_order,
            -self._config.frequency_weight * np.column_stack([f * f, -2 * f, np.ones_like(f)]),
        ]
        target_blocks = [target.first_order_projection, target.second_order, np.ones_like(g), g, g * g]
        return np.hstack(source_blocks), np.column_stack(target_blocks)

    def _calibrate_weights(self, source_size: int, target_size: int) -> list[float]:
        """Weights that standardize each similarity and their sum over random pairs of frequent words."""
        rng, size = np.random.default_rng(0), self._config.reference_word_count
        source_ids = np.sort(rng.integers(min(source_size, size), size=_CALIBRATION_SOURCE_COUNT))
        source_ids = source_ids.repeat(_CALIBRATION_TARGETS_PER_SOURCE)
        target_ids = rng.integers(min(target_size, size), size=len(source_ids))
        similarities = self._compute_similarities(source_ids, target_ids)
        weights = np.array([1, self._config.second_order_weight]) / (similarities.std(axis=1) + 1e-9)
        return (weights / ((weights @ similarities).std() + 1e-9)).tolist()

    def _compute_similarities(self, source_ids: IntArray, target_ids: IntArray) -> FloatArray:
        """(2, pairs) unweighted first-order and second-order similarities."""
        source_rows = CsrArrays.from_matrix(self._source.first_order.uncentered)
        target_rows = CsrArrays.from_matrix(self._target.first_order.uncentered)
        translation, column_count = CsrArrays.from_matrix(self._translation), self._translation.shape[1]

        def compute_range(start: int, stop: int) -> FloatArray:
            pairs = source_ids[start:stop], target_ids[start:stop]
            uncentered = _compute_translated_dot_products(
                source_rows, translation, target_rows, *pairs, column_count
            )
            first_order = uncentered - _compute_dot_products(*self._centering_factors, *pairs)
            second_order = _compute_dot_products(self._mapped_second_order, self._target.second_order, *pairs)
            return np.array([first_order, second_order])

        return np.hstack(map_balanced_ranges(compute_range, np.diff(target_rows.indptr)[target_ids]))


@vector_kernel
def _compute_dot_products(
    source: FloatArray, target: FloatArray, source_ids: IntArray, target_ids: IntArray
) -> FloatArray:
    """(pairs,) source[source_ids[n]] · target[target_ids[n]]."""
    products = np.zeros(len(source_ids), np.float32)
    for n in range(len(source_ids)):
        source_row, target_row, total = source[source_ids[n]], target[target_ids[n]], np.float32(0)
        for column in range(len(source_row)):
            total += source_row[column] * target_row[column]
        products[n] = total
    return products


@vector_kernel
def _compute_translated_dot_products(
    source: CsrArrays,
    translation: CsrArrays,
    target: CsrArrays,
    source_ids: IntArray,
    target_ids: IntArray,
    column_count: int,
) -> FloatArray:
    """(pairs,) (source[source_ids[n]] @ translation) · target[target_ids[n]].

    A source row is translated once for a run of equal `source_ids`.
    """
    products, translated = np.zeros(len(source_ids), np.float32), np.zeros(column_count, np.float32)
    for n in range(len(source_ids)):
        if n == 0 or source_ids[n] != source_ids[n - 1]:
            translated[:] = 0
            for entry in range(source.indptr[source_ids[n]], source.indptr[source_ids[n] + 1]):
                context = source.indices[entry]
                for link in range(translation.indptr[context], translation.indptr[context + 1]):
                    translated[translation.indices[link]] += source.data[entry] * translation.data[link]
        start, stop, total = target.indptr[target_ids[n]], target.indptr[target_ids[n] + 1], np.float32(0)
        columns, values = target.indices[start:stop], target.data[start:stop]
        for entry in range(len(columns)):
            total += translated[columns[entry]] * values[entry]
        products[n] = total
    return products
