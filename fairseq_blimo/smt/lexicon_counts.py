"""Translation counts and the expected output length, from a lexicon's columns and a target corpus."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.lexicon.translation_counts import TranslationCounts
from fairseq_blimo.smt.phrase_index import PhraseIndex, get_word_ids
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.sparse import build_sparse_matrix, get_row_indices

_UNSEEN_WORD_COUNT = 0.5
_UNLINKED_ENTRY_COUNT = 0.1
"""Times its score, the link count of an entry that has no links."""
_MIN_LENGTH_RATIO, _MAX_LENGTH_RATIO = 0.2, 5.0
_CONTENT_RATIO_ERROR = 1.15
"""An estimated content ratio is too high or too low by up to this factor."""


class LengthRatio(NamedTuple):
    """Bounds on the expected number of target words per source word."""

    lower: float
    upper: float


class LexiconStatistics(NamedTuple):
    counts: TranslationCounts
    insertable_ids: IntArray
    """The targets that may be inserted."""
    length_ratio: LengthRatio | None


def compute_lexicon_statistics(
    lexicon: Lexicon, sources: PhraseIndex, targets: PhraseIndex, target_text: Corpus
) -> LexiconStatistics:
    """The first rows of `targets` are those of `lexicon`; any others are words of `target_text`.

    Without count columns nothing is known to be unaligned, so there are no deletions, insertions or ratio.
    """
    corpus_counts = _count_phrases(targets, target_text)
    ids = sources.row_ids, targets.row_ids[: len(lexicon)]
    counts = _read_count_columns(lexicon, *ids, (len(sources), len(targets)))
    if counts is None:
        counts = _estimate_counts_from_scores(lexicon, *ids, len(sources), corpus_counts)
        return LexiconStatistics(counts, np.empty(0, np.int64), None)

    # The size of the lexicon's target text over that of `target_text`. Function words decide it, not domain.
    is_word, is_listed = targets.lengths == 1, counts.links.sum(axis=0) > 0
    scale = _compute_weighted_median(counts.target_counts / corpus_counts, counts.target_counts * is_listed)
    counts.target_counts[~is_listed] = np.maximum(scale * corpus_counts[~is_listed], 1)

    # The lexicon lacks some target words, and `target_text` has others that are not of the lexicon's domain.
    min_token_count = counts.target_counts[is_word].sum()
    max_token_count = max(min_token_count, scale * len(target_text.ids))
    source_token_count = max(counts.source_counts[sources.lengths == 1].sum(), 1)
    content_ratio, error = _estimate_content_ratio(counts)
    ratios = np.array([min_token_count / error, max_token_count * error]) / (
        content_ratio * source_token_count
    )
    # Rescale to texts of equal content. `blimo map` averages the link counts of the two texts.
    counts = TranslationCounts(
        counts.links * (2 / (1 + content_ratio)), counts.source_counts, counts.target_counts / content_ratio
    )
    length_ratio = LengthRatio(*ratios.clip(_MIN_LENGTH_RATIO, _MAX_LENGTH_RATIO).tolist())
    return LexiconStatistics(counts, np.flatnonzero(is_word & (corpus_counts >= 1)), length_ratio)


def _count_phrases(phrases: PhraseIndex, corpus: Corpus) -> FloatArray:
    """An upper bound on each phrase's count in `corpus`: that of its rarest word."""
    word_ids = get_word_ids(phrases.rows.vocabulary.words, corpus.vocabulary.index, len(corpus.vocabulary))
    token_counts = np.append(corpus.vocabulary.counts, _UNSEEN_WORD_COUNT)[word_ids[phrases.rows.ids]]
    return np.minimum.reduceat(token_counts, phrases.rows.offsets[:-1])[phrases.first_rows]


def _read_count_columns(
    lexicon: Lexicon, source_ids: IntArray, target_ids: IntArray, shape: tuple[int, int]
) -> TranslationCounts | None:
    """None unless every row has all three counts."""
    columns = [lexicon.get_counts(name) for name in ("links", "source_count", "target_count")]
    complete_columns = [column for column in columns if column is not None and np.isfinite(column).all()]
    if len(complete_columns) < len(columns) or not len(lexicon):
        return None
    link_counts, source_column, target_column = complete_columns
    source_counts, target_counts = np.ones(shape[0]), np.ones(shape[1])
    np.maximum.at(source_counts, source_ids, source_column)
    np.maximum.at(target_counts, target_ids, target_column)
    link_counts = np.where(link_counts > 0, link_counts, _UNLINKED_ENTRY_COUNT * lexicon.scores.clip(1e-3, 1))
    links = build_sparse_matrix(source_ids, target_ids, link_counts, shape)
    return TranslationCounts(links, source_counts, target_counts)


def _estimate_counts_from_scores(
    lexicon: Lexicon, source_ids: IntArray, target_ids: IntArray, source_count: int, target_counts: FloatArray
) -> TranslationCounts:
    """Counts under which every source occurrence is aligned."""
    weights = lexicon.scores if (lexicon.scores > 0).all() else np.exp(lexicon.scores.clip(-30, 30))
    # Frequent targets are likelier, which also ranks the entries of a dictionary that has no scores.
    row_counts = target_counts[target_ids]
    weights = weights * np.sqrt(row_counts)
    probabilities = weights / np.bincount(source_ids, weights, source_count)[source_ids]
    source_counts = np.bincount(source_ids, probabilities * row_counts, source_count)
    link_counts = np.minimum(probabilities * source_counts[source_ids], row_counts)
    links = build_sparse_matrix(source_ids, target_ids, link_counts, (source_count, len(target_counts)))
    return TranslationCounts(links, links.sum(axis=1), target_counts)


def _estimate_content_ratio(counts: TranslationCounts) -> tuple[float, float]:
    """The amount of content in the lexicon's target text over that in its source text, and its error factor.

    It is 1 for a parallel corpus, where no word has more links than occurrences. `blimo map` inputs can
    have any sizes, which show in the frequency ratio of the words that translate only each other.
    """
    links, rows, columns = counts.links, get_row_indices(counts.links), counts.links.indices
    source_counts, target_counts = counts.source_counts[rows], counts.target_counts[columns]
    if (links.data <= np.minimum(source_counts, target_counts) + 1).all():
        return 1.0, 1.0
    cosines = links.data / np.sqrt(links.sum(axis=1)[rows] * links.sum(axis=0)[columns])
    weights = cosines**8 * np.sqrt(links.data)
    return _compute_weighted_median(target_counts / source_counts, weights), _CONTENT_RATIO_ERROR


def _compute_weighted_median(values: FloatArray, weights: FloatArray) -> float:
    order = np.argsort(values)
    cumulative_weights = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(cumulative_weights, cumulative_weights[-1] / 2)]])
