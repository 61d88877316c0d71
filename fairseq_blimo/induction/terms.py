"""Monolingual term candidates: the recurring n-grams of one corpus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from scipy import sparse

from fairseq_blimo.induction.config import TermConfig
from fairseq_blimo.text.corpus import Corpus

_WORD = regex.compile(r"(?:@@)?\p{L}[\w\-'’\u202f\u180e]*")
_HIRAGANA = regex.compile(r"\p{Hiragana}+")
_CLAUSE_FINAL_MARKS = frozenset(".,;:!?。、，")


@dataclass(frozen=True, eq=False)
class Terms:
    """Single content words and n-grams."""

    word_ids: NDArray[np.int64]
    """(terms, max_length), padded with -1."""
    counts: NDArray[np.int64]
    cohesion: NDArray[np.float64]
    """The share of its rarest content word's tokens that are in the term."""
    incidence: sparse.csr_array
    """(terms, sentences): 1 where the term occurs."""
    content_word_ids: NDArray[np.int64]
    """(terms, max_content_word_count), padded with -1."""

    @property
    def is_multiword(self) -> NDArray[np.bool_]:
        return self.word_ids[:, 1] >= 0


class _Ngrams(NamedTuple):
    """The recurring n-grams of one length."""

    word_ids: NDArray[np.int64]
    """(n-grams, length)"""
    counts: NDArray[np.int64]
    occurrence_starts: NDArray[np.int64]
    """The index in the corpus of each occurrence's first token."""
    occurrence_ngrams: NDArray[np.int64]
    """The n-gram of each occurrence."""


def find_terms(corpus: Corpus, is_function_word: NDArray[np.bool_], config: TermConfig) -> Terms:
    """N-grams without punctuation that start and end with content words and are not in a longer term."""
    word_counts = np.bincount(corpus.ids, minlength=len(corpus.vocabulary))
    token_sentences = np.repeat(np.arange(len(corpus), dtype=np.int32), corpus.lengths)
    # [length - 1, start]: the count of the most frequent longer term that contains the n-gram at `start`.
    enclosing_counts = np.zeros((config.max_length, len(corpus.ids)), np.int32)
    levels = []
    for word_ids, counts, starts, ngrams in reversed(
        list(_find_recurring_ngrams(corpus, word_counts, config))
    ):
        length, nested_counts = word_ids.shape[1], np.zeros(len(counts), np.int32)
        np.maximum.at(nested_counts, ngrams, enclosing_counts[length - 1, starts])
        is_term = _has_term_boundaries(word_ids, counts, word_counts, is_function_word, config)
        is_term &= nested_counts < config.max_nested_share * counts
        starts, ngrams = starts[is_term[ngrams]], ngrams[is_term[ngrams]]
        for inner_length in range(1, length):
            for shift in range(length - inner_length + 1):
                np.maximum.at(
                    enclosing_counts[inner_length - 1], starts + shift, counts[ngrams].astype(np.int32)
                )
        incidence = _build_incidence(ngrams, token_sentences[starts], (len(counts), len(corpus)))
        is_term &= np.diff(incidence.indptr) >= config.min_sentence_count
        is_term &= (~is_function_word[word_ids]).sum(axis=1) <= config.max_content_word_count
        padded = np.pad(word_ids[is_term], ((0, 0), (0, config.max_length - length)), constant_values=-1)
        levels.append((padded, counts[is_term], incidence[is_term]))

    word_ids, counts = (np.concatenate([level[field] for level in levels]) for field in (0, 1))
    is_content = (word_ids >= 0) & ~is_function_word[word_ids]
    is_content[~is_content.any(axis=1), 0] = True
    min_word_counts = np.where(is_content, word_counts[word_ids], len(corpus.ids)).min(axis=1)
    content_word_ids = -np.sort(-np.where(is_content, word_ids, -1), axis=1)[
        :, : config.max_content_word_count
    ]
    incidence = sparse.vstack([level[2] for level in levels], "csr")
    return Terms(word_ids, counts, counts / min_word_counts, incidence, content_word_ids)


def find_function_words(corpus: Corpus, config: TermConfig) -> NDArray[np.bool_]:
    """(words,): frequent words that are very short, or short and rarely clause-final, like articles."""
    words = corpus.vocabulary.words
    counts = np.bincount(corpus.ids, minlength=len(words))
    is_final = np.append(np.array([word in _CLAUSE_FINAL_MARKS for word in words])[corpus.ids[1:]], True)
    is_final[corpus.offsets[1:] - 1] = True
    final_counts = np.bincount(corpus.ids[is_final], minlength=len(counts))
    is_rarely_final = final_counts < config.clause_final_ratio * counts * is_final.mean()
    is_function_word = np.array([bool(_HIRAGANA.fullmatch(word)) or word.endswith("'") for word in words])
    for rank, word in enumerate(words[: config.function_word_rank]):
        letter_count = len(word) * (3 if max(word) >= "\u3000" else 1)
        is_function_word[rank] |= letter_count <= 2 or (letter_count <= 5 and is_rarely_final[rank])
    return is_function_word


def _find_recurring_ngrams(
    corpus: Corpus, word_counts: NDArray[np.int64], config: TermConfig
) -> Iterator[_Ngrams]:
    """By increasing length. Only an n-gram that recurs is extended."""
    ids = corpus.ids
    is_word = np.array([bool(_WORD.fullmatch(word)) for word in corpus.vocabulary.words])
    is_word &= word_counts >= config.min_sentence_count
    precedes_word = np.append(is_word[ids[1:]], False)
    precedes_word[corpus.offsets[1:] - 1] = False
    starts = np.flatnonzero(is_word[ids])
    keys = ids[starts].astype(np.int64)
    for length in range(1, config.max_length + 1):
        _, ngrams, counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_recurring = counts >= config.min_sentence_count
        starts, ngrams = (
            starts[is_recurring[ngrams]],
            (np.cumsum(is_recurring) - 1)[ngrams[is_recurring[ngrams]]],
        )
        last_starts = np.zeros(is_recurring.sum(), np.int64)
        last_starts[ngrams] = starts
        word_ids = ids[last_starts[:, None] + np.arange(length)].astype(np.int64)
        yield _Ngrams(word_ids, counts[is_recurring], starts, ngrams)
        is_extensible = precedes_word[starts + length - 1]
        starts = starts[is_extensible]
        keys = ngrams[is_extensible] * len(word_counts) + ids[starts + length]


def _has_term_boundaries(
    word_ids: NDArray[np.int64],
    counts: NDArray[np.int64],
    word_counts: NDArray[np.int64],
    is_function_word: NDArray[np.bool_],
    config: TermConfig,
) -> NDArray[np.bool_]:
    """word_ids: (n-grams, length). A function word may be first or last if it mostly occurs there."""
    if word_ids.shape[1] == 1:
        return ~is_function_word[word_ids[:, 0]]
    end_words = word_ids[:, [0, -1]]
    is_valid_end = ~is_function_word[end_words] | (2 * counts[:, None] > word_counts[end_words])
    expected_counts = word_counts[end_words].prod(axis=1, dtype=np.float64) / word_counts.sum()
    return is_valid_end.all(axis=1) & (counts >= config.min_lift * expected_counts)


def _build_incidence(
    rows: NDArray[np.integer], columns: NDArray[np.integer], shape: tuple[int, int]
) -> sparse.csr_array:
    """A matrix with 1 at each (row, column), also where that is repeated."""
    indices = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.bool_), indices), shape=shape).astype(np.float32)
