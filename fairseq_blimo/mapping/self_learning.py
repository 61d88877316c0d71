"""Unsupervised self-learning (Artetxe, Labaka and Agirre 2018), which maps two vector spaces into one."""

import logging
from dataclasses import dataclass
from itertools import count

import numpy as np

from fairseq_blimo.utils.arrays import FloatArray, IntArray, center_and_normalize
from fairseq_blimo.utils.csls import find_csls_neighbors
from fairseq_blimo.utils.runtime import show_progress

logger = logging.getLogger(__name__)

_RANK_TOLERANCE = 1e-5
"""A singular value below this share of the largest is a direction that the dictionary does not span."""


@dataclass(frozen=True, kw_only=True)
class SelfLearningConfig:
    """The defaults are the paper's. A cutoff larger than a vocabulary selects all of it."""

    initialization_words: int = 4_000
    """The most frequent words, matched by their sorted similarities for the initial dictionary."""
    loop_words: int = 20_000
    """The most frequent words, matched in each iteration."""
    initial_keep_probability: float = 0.1
    """The probability of keeping a score. It doubles at each plateau."""
    min_kept_scores: int = 20
    """Raises that probability for a small vocabulary, so that each row keeps some candidates."""
    min_improvement: float = 1e-6
    """A smaller increase in the objective is no improvement."""
    plateau_iterations: int = 50
    """Iterations without improvement that make a plateau."""
    final_plateau_iterations: int = 2
    """Fewer once every score is kept, because the loop is then deterministic."""


def train_self_learning_mapping(
    source: FloatArray,
    target: FloatArray,
    config: SelfLearningConfig,
    seed: int = 0,
    initial_pairs: tuple[IntArray, IntArray] | None = None,
) -> tuple[FloatArray, FloatArray]:
    """The (dimension, dimension) transforms that map the normalized `source` and `target` into one space.

    `initial_pairs` of row indices replace the unsupervised initial dictionary.
    """
    source_ids, target_ids = initial_pairs or _match_similarity_profiles(source, target, config)
    frequent_source, frequent_target = source[: config.loop_words], target[: config.loop_words]
    min_probability = config.min_kept_scores / min(len(frequent_source), len(frequent_target))
    keep_probability = min(1.0, max(config.initial_keep_probability, min_probability))
    best_objective, plateau_start, rng = -np.inf, 0, np.random.default_rng(seed)
    for iteration in show_progress(count(), "self-learning"):
        rotation = solve_procrustes(source[source_ids], target[target_ids])
        result = find_csls_neighbors(
            frequent_source @ rotation,
            frequent_target,
            keep_probability=keep_probability,
            seed=int(rng.integers(1 << 31)),
        )
        source_ids, target_ids = result.get_union_pairs()
        plateau_length = (
            config.plateau_iterations if keep_probability < 1 else config.final_plateau_iterations
        )
        if result.mean_best_similarity >= best_objective + config.min_improvement:
            best_objective, plateau_start = result.mean_best_similarity, iteration
        elif iteration - plateau_start > plateau_length:
            message = "iteration %d, keep probability %.2f: mean best cosine %.4f"
            logger.info(message, iteration, keep_probability, best_objective)
            if keep_probability == 1:
                break
            keep_probability, plateau_start = min(1.0, 2 * keep_probability), iteration
    return _compute_reweighted_transforms(source[source_ids], target[target_ids])


def solve_procrustes(source: FloatArray, target: FloatArray) -> FloatArray:
    """The orthogonal W that minimizes the distance between the paired rows of source @ W and `target`."""
    u, _, vt = np.linalg.svd(source.T @ target)
    return u @ vt


def _match_similarity_profiles(
    source: FloatArray, target: FloatArray, config: SelfLearningConfig
) -> tuple[IntArray, IntArray]:
    """The initial dictionary: translations have similar distributions of monolingual similarities."""
    word_count = min(config.initialization_words, len(source), len(target))

    def compute_profiles(rows: FloatArray) -> FloatArray:
        u, singular_values, _ = np.linalg.svd(rows[:word_count], full_matrices=False)
        return center_and_normalize(np.sort(u * singular_values @ u.T, axis=1))

    return find_csls_neighbors(compute_profiles(source), compute_profiles(target)).get_union_pairs()


def _compute_reweighted_transforms(source: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    """From paired rows: whiten, rotate, scale both sides by the root of the correlations, and de-whiten."""
    source_whitening, source_dewhitening = _compute_whitening(source)
    target_whitening, target_dewhitening = _compute_whitening(target)
    u, correlations, vt = np.linalg.svd(source_whitening.T @ (source.T @ target) @ target_whitening)

    def compose_transform(whitening: FloatArray, rotation: FloatArray, dewhitening: FloatArray) -> FloatArray:
        reweighted = whitening @ rotation * np.sqrt(correlations)
        return (reweighted @ rotation.T @ dewhitening @ rotation).astype(np.float32)

    return (
        compose_transform(source_whitening, u, source_dewhitening),
        compose_transform(target_whitening, vt.T, target_dewhitening),
    )


def _compute_whitening(rows: FloatArray) -> tuple[FloatArray, FloatArray]:
    """(rowsᵀ rows)^-½ and its inverse, within the row space."""
    _, singular_values, vt = np.linalg.svd(rows.astype(np.float64), full_matrices=False)
    is_spanned = singular_values > _RANK_TOLERANCE * singular_values[0]
    singular_values, vt = singular_values[is_spanned], vt[is_spanned]
    return vt.T / singular_values @ vt, vt.T * singular_values @ vt
