"""Translate multi-word terms.

A term's translation is the term of the other language that co-occurs with it and whose words translate its
words. The two must be mutual best matches, and one of them may be a single word.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairseq_blimo.alignment.word.lattice import MAX_SENTENCE_LENGTH
from fairseq_blimo.induction.config import InductionConfig, TermConfig
from fairseq_blimo.induction.induce import induce_from_bitext
from fairseq_blimo.induction.terms import Terms, find_function_words, find_terms
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import parallel_map, split_balanced_ranges

_PRODUCTS_PER_BLOCK = 5_000_000
_PREFERRED_EXAMPLE_LENGTH = 12


class _TermPairs(NamedTuple):
    source_terms: NDArray[np.int64]
    target_terms: NDArray[np.int64]
    cooccurrence_counts: NDArray[np.int64]
    scores: NDArray[np.float64]

    def select_rows(self, rows: NDArray[np.bool_] | NDArray[np.int64]) -> "_TermPairs":
        return _TermPairs(*(column[rows] for column in self))  # type: ignore[arg-type]


def add_phrases(
    words: Lexicon, bitext: Bitext, config: InductionConfig, pin: Lexicon | None, forbid: Lexicon | None
) -> Lexicon:
    """Add terms to `words`, the result of `induce` with `config`. A word's term comes first."""
    bitext = bitext.swap_sides() if config.reverse else bitext
    phrases = induce_phrases(bitext, config.terms)

    def is_in_vocabulary(phrase: str, side: int) -> bool:
        word_ids = (bitext.source, bitext.target)[side].vocabulary.index
        return config.vocab_size is None or all(
            word_ids[word] < config.vocab_size for word in phrase.split(" ")
        )

    pinned, forbidden = (
        {(entry.target, entry.source) if config.reverse else entry[:2] for entry in pairs or ()}
        for pairs in (pin, forbid)
    )
    pinned_sources = {source for source, _ in pinned}
    used_targets = set(words.targets) if config.is_one_to_one else set()
    phrases = phrases.take(
        [
            row
            for row, (source, target, score) in enumerate(phrases)
            if score >= config.min_score and source not in pinned_sources and target not in used_targets
            if (source, target) not in forbidden
            and is_in_vocabulary(source, 0)
            and is_in_vocabulary(target, 1)
        ]
    )
    merged = Lexicon.concatenate([phrases, words])
    rows_by_source: dict[str, list[int]] = {source: [] for source in words.sources + phrases.sources}
    for row, source in enumerate(merged.sources):
        rows = rows_by_source[source]
        is_duplicate = any(merged.targets[other] == merged.targets[row] for other in rows)  # An expression.
        if not is_duplicate and (source in pinned_sources or len(rows) < config.top_k):
            rows.append(row)
    source_counts = np.asarray(merged.columns["source_count"])
    groups = sorted(rows_by_source.values(), key=lambda rows: -source_counts[rows[-1]])
    return merged.take([row for rows in groups for row in rows])


def induce_phrases(bitext: Bitext, config: TermConfig | None = None) -> Lexicon:
    """Term pairs with at least one multi-word side. `line` counts the pairs of `bitext` from 1."""
    config = config or TermConfig()
    bitext = replace(bitext, line_indices=np.arange(len(bitext)))
    bitext = bitext.select_pairs(_find_unique_pairs(bitext)).split_long_pairs(MAX_SENTENCE_LENGTH)
    source_table, target_table = (_induce_word_table(text, config) for text in (bitext, bitext.swap_sides()))
    source = _find_source_terms(bitext, source_table, config)
    target = _find_source_terms(bitext.swap_sides(), target_table, config)
    pairs = _score_term_pairs(source, target, (source_table + target_table.T).tocsr(), config)

    pairs = pairs.select_rows(np.argsort(-pairs.scores, kind="stable"))
    best_rows = [np.unique(terms, return_index=True)[1] for terms in (pairs.source_terms, pairs.target_terms)]
    pairs = pairs.select_rows(np.intersect1d(best_rows[0], best_rows[1]))
    cohesion = np.minimum(source.cohesion[pairs.source_terms], target.cohesion[pairs.target_terms])
    is_multiword = source.is_multiword[pairs.source_terms] | target.is_multiword[pairs.target_terms]
    pairs = pairs.select_rows(is_multiword & (cohesion >= config.min_cohesion))

    examples = _find_examples(
        source.incidence[pairs.source_terms], target.incidence[pairs.target_terms], bitext
    )
    counts = {
        "links": pairs.cooccurrence_counts,
        "source_count": source.counts[pairs.source_terms],
        "target_count": target.counts[pairs.target_terms],
        "line": bitext.line_indices[examples] + 1,
    }
    return Lexicon(
        _decode_terms(source.word_ids[pairs.source_terms], bitext.source),
        _decode_terms(target.word_ids[pairs.target_terms], bitext.target),
        pairs.scores,
        dict(counts),
    )


def _find_unique_pairs(bitext: Bitext) -> NDArray[np.bool_]:
    """Whether each pair is the first of its duplicates, in which every n-gram would recur."""
    sides = (np.split(corpus.ids, corpus.offsets[1:-1]) for corpus in (bitext.source, bitext.target))
    first_indices: dict[tuple[bytes, bytes], int] = {}
    keys = ((source.tobytes(), target.tobytes()) for source, target in zip(*sides, strict=True))
    return np.array([first_indices.setdefault(key, index) == index for index, key in enumerate(keys)])


def _induce_word_table(bitext: Bitext, config: TermConfig) -> sparse.csr_array:
    """(source words, target words): the scores of each source word's likely translations."""
    word_config = InductionConfig(
        top_k=config.word_translation_count, min_score=config.min_word_translation_score, expressions=False
    )
    lexicon = induce_from_bitext(bitext, word_config)
    source_ids, target_ids = bitext.source.vocabulary.index, bitext.target.vocabulary.index
    pairs = [source_ids[word] for word in lexicon.sources], [target_ids[word] for word in lexicon.targets]
    return sparse.csr_array((lexicon.scores, pairs), shape=(len(source_ids), len(target_ids)))


def _find_source_terms(bitext: Bitext, word_table: sparse.csr_array, config: TermConfig) -> Terms:
    """In verb-final languages nouns look like function words, but they translate to content words."""
    content_scores = word_table @ ~find_function_words(bitext.target, config)
    is_long = np.array([len(word) > 3 for word in bitext.source.vocabulary.words])
    is_content_word = (content_scores > config.min_content_translation_score) & is_long
    return find_terms(bitext.source, find_function_words(bitext.source, config) & ~is_content_word, config)


def _score_term_pairs(
    source: Terms, target: Terms, word_table: sparse.csr_array, config: TermConfig
) -> _TermPairs:
    """The pairs that reach `config.min_score`, by a smoothed Dice coefficient and their words' agreement."""
    source_frequencies, target_frequencies = (
        np.diff(source.incidence.indptr),
        np.diff(target.incidence.indptr),
    )
    sentence_terms = target.incidence.T.tocsr()

    def score_block(row_range: tuple[int, int]) -> _TermPairs:
        start, stop = row_range
        cooccurrences = (source.incidence[start:stop] @ sentence_terms).tocoo()
        is_recurring = cooccurrences.data >= config.min_sentence_count
        rows, columns = cooccurrences.row[is_recurring] + start, cooccurrences.col[is_recurring]
        counts = cooccurrences.data[is_recurring].astype(np.int64)
        dice = 2 * counts / (source_frequencies[rows] + target_frequencies[columns] + 2)
        pairs = _TermPairs(rows, columns, counts, dice).select_rows(dice >= config.min_score**2)
        agreement = _compute_agreement(
            source.content_word_ids[pairs.source_terms],
            target.content_word_ids[pairs.target_terms],
            word_table,
        )
        # A single word must translate all of a term: "york" is not "new york".
        agreement[~source.is_multiword[pairs.source_terms] & (agreement < 1)] = 0
        scores = np.sqrt(pairs.scores * np.sqrt(agreement))
        return pairs._replace(scores=scores).select_rows(scores >= config.min_score)

    costs = source.incidence @ np.diff(sentence_terms.indptr)
    row_ranges = split_balanced_ranges(costs, 2 + int(costs.sum()) // _PRODUCTS_PER_BLOCK) or [(0, 0)]
    blocks = parallel_map(score_block, row_ranges, "matching terms")
    return _TermPairs(*map(np.concatenate, zip(*blocks, strict=True)))


def _compute_agreement(
    source_ids: NDArray[np.int64], target_ids: NDArray[np.int64], word_table: sparse.csr_array
) -> NDArray[np.float64]:
    """For each row of padded word ids, the product of the shares of each side that the other translates."""
    is_translation = (source_ids >= 0)[:, :, None] & (target_ids >= 0)[:, None, :]
    rows, source_slots, target_slots = np.nonzero(is_translation)
    if len(rows):
        scores = word_table[source_ids[rows, source_slots], target_ids[rows, target_slots]]
        is_translation[rows, source_slots, target_slots] = scores > 0
    source_shares = is_translation.any(axis=2).sum(axis=1) / (source_ids >= 0).sum(axis=1)
    return source_shares * is_translation.any(axis=1).sum(axis=1) / (target_ids >= 0).sum(axis=1)


def _find_examples(source: sparse.csr_array, target: sparse.csr_array, bitext: Bitext) -> NDArray[np.int64]:
    """For each row of the two incidence matrices, the common sentence nearest to the preferred length."""
    preferences = 1 / (1 + np.abs(bitext.source.lengths - _PREFERRED_EXAMPLE_LENGTH))
    common = source.multiply(target).multiply(preferences).tocsr()
    return np.asarray(common.argmax(axis=1)).ravel() if common.shape[0] else np.zeros(0, np.int64)


def _decode_terms(word_ids: NDArray[np.int64], corpus: Corpus) -> list[str]:
    return [
        " ".join(corpus.vocabulary.words[word] for word in term if word >= 0) for term in word_ids.tolist()
    ]
