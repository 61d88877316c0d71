"""An interpolated Kneser-Ney n-gram model, stored as a finite automaton for the decoder."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import kernel

EMPTY_CONTEXT = -1
"""The state in which no previous word is known."""

_ARC = np.dtype([("state", np.int32), ("word", np.int32), ("next", np.int32), ("score", np.float32)])
_STATE = np.dtype(
    [
        ("backoff_weight", np.float32),
        ("backoff_state", np.int32),  # The context without its first word.
        ("word_mask", np.uint32),  # Bit word % 32 of each arc, which spares most searches that would fail.
    ]
)


class LanguageModel(NamedTuple):
    """A state is an n-gram of the text; the state of a single word has that word's id.

    With V words, id V is the sentence boundary and V + 1 stands for every unknown word.
    """

    unigrams: NDArray[np.float32]
    """(V + 2,) log probability of each word in the empty context."""
    arcs: NDArray[Any]
    """A hash table of every longer n-gram: from a state and a word to a state and a log probability."""
    states: NDArray[Any]
    """(states,) how to back off from each context."""

    @property
    def boundary(self) -> int:
        return len(self.unigrams) - 2

    @property
    def unknown(self) -> int:
        return len(self.unigrams) - 1


class _NgramCounts(NamedTuple):
    """The distinct n-grams of one length. `contexts` and `suffixes` index the n-grams one word shorter."""

    contexts: NDArray[np.int64]
    words: NDArray[np.int64]
    suffixes: NDArray[np.int64]
    counts: NDArray[np.int64]
    starts_sentence: NDArray[np.bool_]


def train_language_model(corpus: Corpus, order: int = 4) -> LanguageModel:
    """Estimate a model of `order` >= 2 with modified Kneser-Ney discounts."""
    symbol_count = len(corpus.vocabulary) + 2
    levels = _count_ngrams(corpus, order, symbol_count)
    first_states = np.cumsum([0, symbol_count, *(len(ngrams.words) for ngrams in levels)])
    unigram_counts = np.bincount(levels[0].words, minlength=symbol_count) + 0.5
    probabilities = unigram_counts / unigram_counts.sum()
    unigrams = np.log(probabilities).astype(np.float32)
    arcs = np.full(1 << int(1.25 * (first_states[-1] - symbol_count)).bit_length(), -1, _ARC)
    states = np.zeros(first_states[-2], _STATE)
    states["backoff_state"][:symbol_count] = EMPTY_CONTEXT
    for level, ngrams in enumerate(levels):
        counts, next_states = ngrams.counts, first_states[level] + ngrams.suffixes
        if level + 1 < len(levels):
            continuation_counts = np.bincount(levels[level + 1].suffixes, minlength=len(counts))
            counts = np.where(ngrams.starts_sentence, counts, continuation_counts)
            states["backoff_state"][first_states[level + 1] : first_states[level + 2]] = next_states
            next_states = np.arange(first_states[level + 1], first_states[level + 2])
        discounts = _compute_discounts(counts)
        totals = np.bincount(ngrams.contexts, counts, len(probabilities))
        reserved_mass = np.where(totals > 0, np.bincount(ngrams.contexts, discounts, len(totals)), 1)
        reserved_mass = reserved_mass / np.maximum(totals, 1)
        interpolated = reserved_mass[ngrams.contexts] * probabilities[ngrams.suffixes]
        probabilities = (counts - discounts) / totals[ngrams.contexts] + interpolated
        states["backoff_weight"][first_states[level] : first_states[level + 1]] = np.log(reserved_mass)
        contexts = first_states[level] + ngrams.contexts
        _insert_arcs(arcs, states, contexts, ngrams.words, next_states, np.log(probabilities))
    return LanguageModel(unigrams, arcs, states)


def _count_ngrams(corpus: Corpus, order: int, symbol_count: int) -> list[_NgramCounts]:
    """The n-grams of lengths 2 to `order`."""
    boundary = symbol_count - 2
    text = np.insert(corpus.ids, np.unique(corpus.offsets), boundary).astype(np.int64)
    ngram_ids = text  # Of the n-gram that ends at each position.
    ends = np.arange(1, len(text))
    levels = []
    for length in range(2, order + 1):
        keys, inverse, counts = np.unique(
            ngram_ids[ends - 1] * symbol_count + text[ends], return_inverse=True, return_counts=True
        )
        example_ends = np.empty(len(keys), np.int64)
        example_ends[inverse] = ends
        starts_sentence = text[example_ends - length + 1] == boundary
        contexts, words = np.divmod(keys, symbol_count)
        levels.append(_NgramCounts(contexts, words, ngram_ids[example_ends], counts, starts_sentence))
        ngram_ids = np.empty_like(text)
        ngram_ids[ends] = inverse
        ends = ends[text[ends] != boundary] + 1
    return levels


def _compute_discounts(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Chen and Goodman's discount for each count: one each for 1, 2, and 3 or more."""
    n = np.bincount(np.minimum(counts, 5), minlength=6) + 1.0
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4]
    return np.clip(discounts, 0.3, k - 0.05)[np.minimum(counts, 3) - 1]


@kernel
def _hash_arc(state: int, word: int, slot_count: int) -> int:
    return ((state * 0x9E3779B97F4A7C1 + word * 0x2545F4914F6CDD1D) >> 30) & (slot_count - 1)


@kernel
def _insert_arcs(
    arcs: NDArray[Any],
    states: NDArray[Any],
    contexts: NDArray[np.int64],
    words: NDArray[np.int64],
    next_states: NDArray[np.int64],
    scores: NDArray[np.float64],
) -> None:
    """Insert (n,) arcs into the hash table, probing linearly."""
    for index in range(len(contexts)):
        slot = _hash_arc(contexts[index], words[index], len(arcs))
        while arcs[slot].state >= 0:
            slot = (slot + 1) & (len(arcs) - 1)
        arc = arcs[slot]
        states[contexts[index]].word_mask |= 1 << (words[index] & 31)
        arc.state, arc.word = contexts[index], words[index]
        arc.next, arc.score = next_states[index], scores[index]


@kernel
def score_word(model: LanguageModel, state: int, word: int) -> tuple[float, int]:
    """The log probability of `word` in `state`, and the next state."""
    score, slot_count = 0.0, len(model.arcs)
    while state >= 0:
        context = model.states[state]
        if context.word_mask >> (word & 31) & 1:
            slot = _hash_arc(state, word, slot_count)
            while model.arcs[slot].state >= 0:
                arc = model.arcs[slot]
                if arc.state == state and arc.word == word:
                    return score + arc.score, arc.next
                slot = (slot + 1) & (slot_count - 1)
        score, state = score + context.backoff_weight, context.backoff_state
    return score + model.unigrams[word], word


def score_sentences(
    model: LanguageModel, words: NDArray[np.int32], offsets: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The log probability of each sentence words[offsets[n]:offsets[n + 1]], its end included."""
    scores = np.zeros(len(offsets) - 1)
    _add_sentence_scores(model, words, offsets, scores)
    return scores


@kernel
def _add_sentence_scores(
    model: LanguageModel, words: NDArray[np.int32], offsets: NDArray[np.int64], scores: NDArray[np.float64]
) -> None:
    boundary = len(model.unigrams) - 2
    for sentence in range(len(scores)):
        state = boundary
        for position in range(offsets[sentence], offsets[sentence + 1]):
            score, state = score_word(model, state, words[position] + 0)
            scores[sentence] += score
        scores[sentence] += score_word(model, state, boundary)[0]
