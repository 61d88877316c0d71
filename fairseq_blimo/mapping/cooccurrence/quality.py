"""An unsupervised estimate of a stem matching's accuracy.

Self-training makes any matching consistent with the contexts, a wrong one too. But independent restarts reach
the same pair only if the corpora support it, so the share of reproduced pairs follows accuracy.
"""

import numpy as np

from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig
from fairseq_blimo.mapping.cooccurrence.counting import CooccurrenceCounter
from fairseq_blimo.mapping.result import MappingQuality
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.sparse import SparseMatrix


def estimate_matching_quality(
    source: Corpus,
    target: Corpus,
    matching: SparseMatrix,
    held_out_matching: SparseMatrix,
    mined_pair_count: int,
    config: CooccurrenceConfig,
) -> MappingQuality:
    """`held_out_matching` comes from restarts that did not initialize `matching`."""
    size, threshold = min(config.quality.word_count, *matching.shape), config.quality.threshold
    best_targets, held_out_targets = (rows[:size].argmax(axis=1) for rows in (matching, held_out_matching))
    # Where contexts say nothing, frequency and the prior decide, and every restart reproduces their result.
    mean_length = min(len(corpus.ids) / len(corpus) for corpus in (source, target))
    if mean_length < config.quality.min_mean_sentence_length:
        return MappingQuality(
            f"lines have {mean_length:.1f} words on average, as in a word list", 0.0, threshold
        )
    if _compute_excess_correlation(source, target, best_targets, config) < config.quality.min_correlation:
        return MappingQuality("matched stems do not have similar contexts", 0.0, threshold)
    reproduced_share = float(np.mean(best_targets == held_out_targets))
    # Mining can repair a matching that no restart found.
    if (paired_share := mined_pair_count / min(len(source), len(target))) > reproduced_share:
        return MappingQuality("share of lines whose translation was found", paired_share, threshold)
    return MappingQuality(
        "share of frequent stems that other restarts match alike", reproduced_share, threshold
    )


def _compute_excess_correlation(
    source: Corpus, target: Corpus, target_ids: IntArray, config: CooccurrenceConfig
) -> float:
    """The correlation of the two corpora's associations, with source word n paired with target_ids[n].

    The baseline that is subtracted pairs each word with the match of the next most frequent one.
    """
    target_ids, source_ids = np.unique(target_ids, return_index=True)
    order = np.argsort(source_ids)
    source_associations = _compute_associations(source, source_ids[order], config)
    target_associations = _compute_associations(target, target_ids[order], config)
    baseline = np.roll(target_associations, 1, axis=(1, 2))
    return float((source_associations * (target_associations - baseline)).sum(axis=(1, 2)).mean())


def _compute_associations(corpus: Corpus, word_ids: IntArray, config: CooccurrenceConfig) -> FloatArray:
    """(windows, words, words) √observed - √expected, centered and with unit norm for each window."""
    counter, size, matrices = (
        CooccurrenceCounter(corpus, config.similarity.max_occurrences),
        word_ids.max() + 1,
        [],
    )
    for window in config.graph_matching.windows:
        counts = counter.count_window(window, size, size)[word_ids][:, word_ids].toarray()
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
        associations = np.sqrt(counts) - np.sqrt(expected)
        np.fill_diagonal(associations, 0)
        associations -= associations.mean()
        matrices.append(associations / max(float(np.linalg.norm(associations)), 1e-9))
    return np.array(matrices)
