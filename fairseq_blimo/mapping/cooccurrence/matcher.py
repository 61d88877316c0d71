"""Self-training: translate contexts with the current matching, and match words by context similarity."""

from collections.abc import Sequence

import numpy as np

from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig
from fairseq_blimo.mapping.cooccurrence.context_vectors import build_context_vectors
from fairseq_blimo.mapping.cooccurrence.similarity import ContextSimilarity
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray
from fairseq_blimo.utils.csls import find_csls_neighbors
from fairseq_blimo.utils.nearest_neighbors import Neighbors
from fairseq_blimo.utils.sparse import (
    SparseMatrix,
    build_sparse_matrix,
    get_row_indices,
    keep_top_k_per_row,
    prune_below,
    replace_values,
    scale_matrix,
)

_SINKHORN_ITERATIONS = 5
_NEGLIGIBLE_WEIGHT = 1e-4
_MIN_COLUMN_SHARE = 0.05


class ContextMatcher:
    """Matches the vocabularies of two corpora. `pipeline.py` defines a matching and a prior."""

    def __init__(self, source: Corpus, target: Corpus, config: CooccurrenceConfig) -> None:
        self._config, self._similarity_config = config.matcher, config.similarity
        self._source_vectors = build_context_vectors(source, config.similarity)
        self._target_vectors = build_context_vectors(target, config.similarity)
        self._shape = len(source.vocabulary), len(target.vocabulary)
        word_counts = source.vocabulary.counts, target.vocabulary.counts
        self._reliabilities = [counts / (counts + self._config.count_smoothing) for counts in word_counts]
        self._frequent_word_counts = [
            int(
                np.clip((counts >= self._config.min_frequent_count).sum(), 1, self._config.max_frequent_words)
            )
            for counts in word_counts
        ]

    def self_train(
        self, matching: SparseMatrix, prior: SparseMatrix, cutoffs: Sequence[int], rng: np.random.Generator
    ) -> SparseMatrix:
        """Run `update_matching` with dropout once per cutoff, and return their moving average."""
        average, momentum = matching, self._config.momentum
        for cutoff in cutoffs:
            dropout_mask = (rng.random(self._shape[0]) < self._config.keep_probability).astype(np.float32)
            matching = self.update_matching(scale_matrix(matching, dropout_mask), prior, cutoff)
            average = prune_below(momentum * average + (1 - momentum) * matching, _NEGLIGIBLE_WEIGHT)
        return average

    def update_matching(
        self, dictionary: SparseMatrix, prior: SparseMatrix, cutoff: int | None = None
    ) -> SparseMatrix:
        """One iteration over at most `cutoff` frequent words per side, or over all words if it is None."""
        similarity = self._build_similarity(dictionary)
        candidates = self._find_candidates(similarity, abs(prior) + dictionary, cutoff)
        source_ids, target_ids = get_row_indices(candidates), candidates.indices
        scores = similarity.score_pairs(source_ids, target_ids) + prior[source_ids, target_ids]
        logits = self._config.inverse_temperature * (scores - self._config.null_score)
        frequency_gaps = (
            self._source_vectors.log_frequencies[source_ids]
            - self._target_vectors.log_frequencies[target_ids]
        )
        return _apply_sparse_sinkhorn(candidates, logits, np.exp(np.minimum(frequency_gaps, 0)))

    def _build_similarity(self, dictionary: SparseMatrix) -> ContextSimilarity:
        dictionary = scale_matrix(dictionary, *self._reliabilities)
        dictionary = prune_below(dictionary, self._config.min_dictionary_weight)
        dictionary = keep_top_k_per_row(dictionary, self._config.max_translations)
        return ContextSimilarity(
            self._source_vectors, self._target_vectors, dictionary, self._similarity_config
        )

    def _find_candidates(
        self, similarity: ContextSimilarity, known_pairs: SparseMatrix, cutoff: int | None
    ) -> SparseMatrix:
        """The pairs to score exactly, as a sparsity pattern: CSLS neighbors, and `known_pairs`."""
        source, target = similarity.build_embeddings()
        row_count, column_count = (min(count, cutoff or count) for count in self._frequent_word_counts)
        result = find_csls_neighbors(source[:row_count], target[:column_count], self._config.candidate_count)
        candidates = self._build_pattern(result.forward) + self._build_pattern(
            result.backward, is_backward=True
        )
        candidates += known_pairs
        if cutoff:
            candidates = candidates[:row_count, :column_count]
            candidates.resize(self._shape)
            return candidates
        search_size, k = self._config.rare_search_size, self._config.rare_candidate_count
        if row_count < len(source):
            result = find_csls_neighbors(source[row_count:], target[:search_size], k)
            candidates += self._build_pattern(result.forward, row_count)
        if column_count < len(target):
            result = find_csls_neighbors(source[:search_size], target[column_count:], k)
            candidates += self._build_pattern(result.backward, column_count, is_backward=True)
        return candidates

    def _build_pattern(
        self, neighbors: Neighbors, first_id: int = 0, is_backward: bool = False
    ) -> SparseMatrix:
        """1 for each word from `first_id` on and each of its neighbors."""
        query_count, k = neighbors.indices.shape
        pairs = np.arange(query_count).repeat(k) + first_id, neighbors.indices.ravel()
        source_ids, target_ids = pairs[::-1] if is_backward else pairs
        return build_sparse_matrix(source_ids, target_ids, 1.0, self._shape)


def _apply_sparse_sinkhorn(candidates: SparseMatrix, logits: FloatArray, masses: FloatArray) -> SparseMatrix:
    """exp(logits) at the entries of `candidates`, Sinkhorn-scaled with a null match of weight 1.

    `masses` is the share of its column's capacity that an entry uses, so that a frequent target can match
    several rare source forms.
    """
    (row_count, column_count), rows, columns = (
        candidates.shape,
        get_row_indices(candidates),
        candidates.indices,
    )
    weights = np.exp(np.clip(logits.astype(np.float64), -200, 200))
    column_scales = (1 + np.bincount(columns, weights * masses, column_count)) ** -0.5
    for _ in range(_SINKHORN_ITERATIONS):
        row_scales = 1 / (1 + np.bincount(rows, weights * column_scales[columns], row_count))
        column_scales = 1 / (1 + np.bincount(columns, weights * masses * row_scales[rows], column_count))
    weights *= row_scales[rows] * column_scales[columns]
    weights /= np.maximum(np.bincount(rows, weights), 1)[rows]
    # The thresholds are relative, so every word of either side keeps its best candidate.
    is_kept = weights > _NEGLIGIBLE_WEIGHT * np.bincount(rows, weights)[rows]
    is_kept |= weights > _MIN_COLUMN_SHARE * np.bincount(columns, weights)[columns]
    return replace_values(candidates, np.maximum(weights, 1e-12) * is_kept)
