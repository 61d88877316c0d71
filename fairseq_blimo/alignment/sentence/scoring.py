"""The log-likelihood ratio that two sentences translate each other, from their lengths and anchor words.

An anchor is a pair of word sets, one in each language, that tend to occur in the same sentence pairs. Each
sentence is a bit vector of its anchors, so any pair is scored in a few instructions.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.sentence.config import SentenceAlignerConfig
from fairseq_blimo.alignment.sentence.lengths import standardize_lengths
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import kernel, parallel_map

_BITS = 64
# A de Bruijn sequence: multiplied by a power of two, its top 6 bits identify the exponent.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_EXPONENTS = np.argsort((_DE_BRUIJN << np.arange(_BITS, dtype=np.uint64)) >> np.uint64(58))


class SentenceFeatures(NamedTuple):
    """Of each sentence of one corpus."""

    lengths: NDArray[np.float64]
    """Standardized log length in characters; NaN for an empty sentence."""
    anchor_bits: NDArray[np.uint64]
    """(sentences, anchors / 64)"""
    biases: NDArray[np.float64]
    """The terms of the lexical score that depend on this sentence alone."""


class PairScorer(NamedTuple):
    source: SentenceFeatures
    target: SentenceFeatures
    match_weights: NDArray[np.float64]
    """(anchors,): the further term for an anchor that both sentences contain."""
    length_correlation: float
    max_length_penalty: float


def build_length_scorer(source: Corpus, target: Corpus, config: SentenceAlignerConfig) -> PairScorer:
    """A scorer with no anchors, for corpora with equally many lines."""
    source_features, target_features = (
        SentenceFeatures(lengths, np.zeros((len(lengths), 0), np.uint64), np.zeros(len(lengths)))
        for lengths in parallel_map(standardize_lengths, [source, target])
    )
    correlation = _estimate_correlation(source_features.lengths * target_features.lengths, config)
    return PairScorer(source_features, target_features, np.zeros(0), correlation, config.max_length_penalty)


def train_pair_scorer(
    initial: PairScorer,
    source: Corpus,
    target: Corpus,
    matches: NDArray[np.int64],
    config: SentenceAlignerConfig,
) -> PairScorer:
    """Retrain `initial` on `matches`, the target line of each source line or -1. Any share may be wrong."""
    lengths = initial.source.lengths, initial.target.lengths
    products = np.where(matches >= 0, lengths[0] * lengths[1][matches], np.nan)
    usable = np.flatnonzero(~np.isnan(products))
    sample = usable[:: len(usable) // config.sample_size + 1]
    source_classes, target_classes = _assign_word_classes(source, target, config)
    class_count = config.frequent_word_count + config.shared_word_bucket_count
    source_anchors, target_anchors, log_ratios = _select_anchors(
        _build_incidence(source, sample, source_classes, class_count),
        _build_incidence(target, matches[sample], target_classes, class_count),
        config,
    )
    (neither, target_only), (source_only, both) = config.lexical_weight * log_ratios
    source_bits, source_biases = _encode_sentences(
        source, source_classes, source_anchors, source_only - neither, class_count
    )
    target_bits, target_biases = _encode_sentences(
        target, target_classes, target_anchors, target_only - neither, class_count
    )
    return PairScorer(
        SentenceFeatures(lengths[0], source_bits, source_biases + neither.sum()),
        SentenceFeatures(lengths[1], target_bits, target_biases),
        both - source_only - target_only + neither,
        _estimate_correlation(products, config),
        config.max_length_penalty,
    )


def score_line_pairs(
    scorer: PairScorer, source_lines: NDArray[np.int64], target_lines: NDArray[np.int64]
) -> NDArray[np.float64]:
    scores = np.empty(len(source_lines))
    _fill_scores(scorer, source_lines, target_lines, scores)
    return scores


@kernel
def score_pair(scorer: PairScorer, source_line: int, target_line: int) -> float:
    """0 if either sentence is empty. Lengths are normally distributed, as in Gale and Church."""
    x, y = scorer.source.lengths[source_line], scorer.target.lengths[target_line]
    if x != x or y != y:
        return 0.0
    correlation = scorer.length_correlation
    exponent = correlation * (2 * x * y - correlation * (x * x + y * y)) / (2 - 2 * correlation * correlation)
    score = max(exponent - 0.5 * np.log(1 - correlation * correlation), -scorer.max_length_penalty)
    score += scorer.source.biases[source_line] + scorer.target.biases[target_line]
    for block in range(scorer.source.anchor_bits.shape[1]):
        bits = scorer.source.anchor_bits[source_line, block] & scorer.target.anchor_bits[target_line, block]
        while bits:
            lowest = bits & (~bits + np.uint64(1))
            score += scorer.match_weights[block * _BITS + _EXPONENTS[(lowest * _DE_BRUIJN) >> np.uint64(58)]]
            bits ^= lowest
    return score


def _estimate_correlation(products: NDArray[np.float64], config: SentenceAlignerConfig) -> float:
    """`products` are those of the pairs' standardized lengths, with NaN for an unusable pair."""
    mean = np.nansum(products) / max(int(np.count_nonzero(~np.isnan(products))), 1)
    return float(np.clip(mean, 0, config.max_length_correlation))


def _assign_word_classes(
    source: Corpus, target: Corpus, config: SentenceAlignerConfig
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A frequent word is its own class, a rarer word of both texts is in a bucket, and any other has -1."""
    first_bucket, target_ids = config.frequent_word_count, target.vocabulary.index
    source_classes, target_classes = np.arange(len(source.vocabulary)), np.arange(len(target.vocabulary))
    source_classes[first_bucket:] = target_classes[first_bucket:] = -1
    matches = np.array([target_ids.get(word, -1) for word in source.vocabulary.words], np.int64)
    shared = first_bucket + np.flatnonzero(matches[first_bucket:] >= first_bucket)
    buckets = first_bucket + np.arange(len(shared)) % config.shared_word_bucket_count
    source_classes[shared] = target_classes[matches[shared]] = buckets
    return source_classes, target_classes


def _build_incidence(
    corpus: Corpus, lines: NDArray[np.int64], word_classes: NDArray[np.int64], class_count: int
) -> NDArray[np.float32]:
    """(lines, classes): 1 where the line has a word of the class."""
    lengths = corpus.lengths[lines]
    tokens = np.arange(lengths.sum()) + np.repeat(
        corpus.offsets[lines] + lengths - np.cumsum(lengths), lengths
    )
    incidence = np.zeros((len(lines), class_count + 1), np.float32)
    incidence[np.repeat(np.arange(len(lines)), lengths), word_classes[corpus.ids[tokens]]] = 1
    return incidence[:, :-1]


def _select_anchors(
    source: NDArray[np.float32], target: NDArray[np.float32], config: SentenceAlignerConfig
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """The class pairs that are mutual best correlates, and log p(x, y) / (p(x) p(y)) as (2, 2, anchors)."""
    pair_count = max(len(source), 1)
    source_rates, target_rates = ((side.sum(axis=0) + 0.5) / (pair_count + 1) for side in (source, target))
    covariances = source.T @ target / pair_count - np.outer(source_rates, target_rates)
    correlations = covariances / np.sqrt(
        np.outer(source_rates * (1 - source_rates), target_rates * (1 - target_rates))
    )
    columns = correlations.argmax(axis=1)
    rows = np.flatnonzero(correlations.argmax(axis=0)[columns] == np.arange(len(columns)))
    columns = columns[rows]

    x, y = source_rates[rows].astype(np.float64), target_rates[columns].astype(np.float64)
    independent = np.array([1 - x, x])[:, None] * np.array([1 - y, y])
    joint = (independent + np.array([[1, -1], [-1, 1]])[:, :, None] * covariances[rows, columns]).clip(0)
    log_ratios = np.log(config.anchor_smoothing + (1 - config.anchor_smoothing) * joint / independent)
    is_significant = pair_count * (joint * log_ratios).sum(axis=(0, 1)) > config.min_anchor_significance
    return rows[is_significant], columns[is_significant], log_ratios[:, :, is_significant]


def _encode_sentences(
    corpus: Corpus,
    word_classes: NDArray[np.int64],
    anchor_classes: NDArray[np.int64],
    weights: NDArray[np.float64],
    class_count: int,
) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """Each sentence's anchor bits, and the sum of its anchors' `weights`."""
    class_anchors = np.full(class_count + 1, len(anchor_classes), np.uint16)  # No anchor: a spare bit.
    class_anchors[anchor_classes] = np.arange(len(anchor_classes))
    bits, sums = np.zeros((len(corpus), len(anchor_classes) // _BITS + 1), np.uint64), np.empty(len(corpus))
    _set_anchor_bits(
        corpus.ids, corpus.offsets, class_anchors[word_classes], np.append(weights, 0), bits, sums
    )
    bits[:, -1] &= np.uint64((1 << len(anchor_classes) % _BITS) - 1)
    return bits, sums


@kernel
def _set_anchor_bits(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    word_anchors: NDArray[np.uint16],
    weights: NDArray[np.float64],
    bits: NDArray[np.uint64],
    sums: NDArray[np.float64],
) -> None:
    for sentence in range(len(sums)):
        total = 0.0
        for token in range(offsets[sentence], offsets[sentence + 1]):
            anchor = np.uint64(word_anchors[ids[token]])
            block, bit = anchor >> np.uint64(6), np.uint64(1) << (anchor & np.uint64(_BITS - 1))
            total += weights[anchor] * (bits[sentence, block] & bit == 0)
            bits[sentence, block] |= bit
        sums[sentence] = total


@kernel
def _fill_scores(
    scorer: PairScorer, source_lines: NDArray[Any], target_lines: NDArray[Any], scores: NDArray[np.float64]
) -> None:
    for index in range(len(scores)):
        scores[index] = score_pair(scorer, source_lines[index], target_lines[index])
