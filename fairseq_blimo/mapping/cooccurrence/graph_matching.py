"""The initial dictionary: match the co-occurrence graphs of the frequent words by graduated assignment.

With association matrices X and Z, a soft matching P scores word pairs by X P Zᵀ. Sinkhorn normalization of
those scores, at a decreasing temperature, gives the next P.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig, GraphMatchingConfig
from fairseq_blimo.mapping.cooccurrence.counting import CooccurrenceCounter, compute_log_frequencies
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray, center_and_normalize, normalize_rows
from fairseq_blimo.utils.parallel import map_with_serial_blas
from fairseq_blimo.utils.sparse import SparseMatrix, prune_below

_SINKHORN_ITERATIONS = 4


class _LowRankGraph(NamedTuple):
    """The symmetric association matrix scaled_eigenvectors @ eigenvectors.T; both are (words, rank)."""

    scaled_eigenvectors: FloatArray
    eigenvectors: FloatArray


class _RestartResult(NamedTuple):
    objective: float
    """The correlation of the two graphs under the best one-to-one assignment."""
    matching: FloatArray
    """(source words, target words), approximately doubly stochastic."""


def match_cooccurrence_graphs(
    source: Corpus, target: Corpus, prior: SparseMatrix, config: CooccurrenceConfig, rng: np.random.Generator
) -> tuple[SparseMatrix, SparseMatrix]:
    """The mean matching of the best restarts, and that of the next best, which are held out for validation.

    Both have the shape of `prior`, and no entries for rare words.
    """
    graph_config, size = config.graph_matching, config.graph_matching.vocabulary_size
    graph_pairs = list(zip(_build_graphs(source, config), _build_graphs(target, config), strict=True))
    frequency_gaps = compute_log_frequencies(source)[:size, None] - compute_log_frequencies(target)[:size]
    bias = graph_config.prior_weight * prior[:size, :size].toarray()
    bias = (bias - graph_config.frequency_weight * frequency_gaps**2).astype(np.float32)

    kept_count = max(1, config.restarts // graph_config.restarts_per_kept_result)
    results = map_with_serial_blas(
        lambda restart_rng: _anneal_matching(graph_pairs, bias, graph_config, restart_rng),
        rng.spawn(max(config.restarts, kept_count + graph_config.held_out_restarts)),
    )
    ranked = (
        sorted(results[: config.restarts], key=lambda result: -result.objective) + results[config.restarts :]
    )

    def average_matchings(selected: list[_RestartResult]) -> SparseMatrix:
        mean = np.mean([result.matching for result in selected], axis=0)
        matching = prune_below(SparseMatrix(mean), graph_config.min_weight)
        matching.resize(prior.shape)
        return matching

    held_out = ranked[kept_count : kept_count + graph_config.held_out_restarts]
    return average_matchings(ranked[:kept_count]), average_matchings(held_out)


def _build_graphs(corpus: Corpus, config: CooccurrenceConfig) -> list[_LowRankGraph]:
    """One graph for each window."""
    counter, graph_config = (
        CooccurrenceCounter(corpus, config.similarity.max_occurrences),
        config.graph_matching,
    )
    size = min(len(corpus.vocabulary), graph_config.vocabulary_size)
    percentiles = [graph_config.clip_percentile, 100 - graph_config.clip_percentile]
    graphs = []
    for window in graph_config.windows:
        counts = counter.count_window(window, size, size).toarray()
        np.fill_diagonal(counts, counts.sum(axis=1) ** 2 / max(counts.sum(), 1))  # The expected counts.
        associations = center_and_normalize(np.sqrt(counts))
        associations = normalize_rows(np.clip(associations, *np.percentile(associations, percentiles)))
        eigenvalues, eigenvectors = np.linalg.eigh(associations + associations.T)
        largest = np.argsort(-abs(eigenvalues))[: graph_config.rank]
        eigenvalues, eigenvectors = eigenvalues[largest], eigenvectors[:, largest].astype(np.float32)
        eigenvalues = np.sign(eigenvalues) * abs(eigenvalues) ** graph_config.eigenvalue_exponent
        scales = normalize_rows(eigenvalues[None]).astype(np.float32)
        graphs.append(_LowRankGraph(eigenvectors * scales, eigenvectors))
    return graphs


def _anneal_matching(
    graph_pairs: list[tuple[_LowRankGraph, _LowRankGraph]],
    bias: FloatArray,
    config: GraphMatchingConfig,
    rng: np.random.Generator,
) -> _RestartResult:
    """One restart. `bias` is the part of the (source words, target words) scores that is constant."""
    target_factors = np.hstack([target.scaled_eigenvectors for _, target in graph_pairs])
    noise_buffer = rng.standard_normal(2 * bias.size, np.float32)

    def sample_noise() -> FloatArray:  # A random slice of one buffer is much cheaper than new samples.
        return noise_buffer[rng.integers(bias.size) :][: bias.size].reshape(bias.shape)

    matching = _apply_sinkhorn(bias / config.frequency_weight + sample_noise())
    for inverse_temperature in np.array(config.inverse_temperatures, np.float32):
        source_factors = [
            source.scaled_eigenvectors @ (source.eigenvectors.T @ matching @ target.eigenvectors)
            for source, target in graph_pairs
        ]
        scores = np.hstack(source_factors) @ target_factors.T
        scores = scores / (scores.std() + 1e-20) + bias
        matching = _apply_sinkhorn(inverse_temperature * (scores + config.noise_scale * sample_noise()))
    rows, columns = linear_sum_assignment(scores, maximize=True)
    correlations = [
        (
            (source.scaled_eigenvectors[rows].T @ target.scaled_eigenvectors[columns])
            * (source.eigenvectors[rows].T @ target.eigenvectors[columns])
        ).sum()
        for source, target in graph_pairs
    ]
    return _RestartResult(float(np.mean(correlations)), matching)


def _apply_sinkhorn(scores: FloatArray) -> FloatArray:
    """exp(scores), scaled toward a doubly stochastic matrix so that no word becomes a hub."""
    # The lower bound avoids denormal products, which are very slow.
    weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    column_scales = np.ones(weights.shape[1], np.float32)
    for _ in range(_SINKHORN_ITERATIONS):
        row_scales = 1 / (weights @ column_scales)
        column_scales = 1 / (row_scales @ weights)
    weights *= row_scales[:, None]
    weights *= column_scales
    return weights
