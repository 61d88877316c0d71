"""A maximum-entropy tagger that labels each letter b, m, e or s.

The labels say that a letter begins a morpheme, is in its middle, ends it, or is a single-letter
morpheme. Tagging is plain NumPy over all words at once, so that a command starts at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.segmentation.storage import Arrays
from fairseq_blimo.segmentation.words import MAX_LETTERS, Cuts, cut_lists, pack

# A label is 2 * (a cut precedes the letter) + (a cut follows it).
MIDDLE, END, BEGIN, SINGLE = range(4)

_LONGEST_NGRAM = 5
_HASH_BITS = 20
_SLOTS = (1 << _HASH_BITS) + _LONGEST_NGRAM + 2
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORDS_AT_ONCE = 4096


def _slots(hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
    mixed = (hashes ^ (hashes >> np.uint64(29))) * _MULTIPLIER
    return (mixed >> np.uint64(64 - _HASH_BITS)).view(np.int64)


def features(codes: NDArray[np.int32], offsets: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """For each feature template, the hashed feature of every letter: (letters,).

    The templates are the n-grams that cover or touch the letter, and all of the word before it
    and after it, with and without the letter itself.
    """
    lengths = np.diff(offsets)
    word = np.repeat(np.arange(len(lengths)), lengths)
    place = np.arange(len(codes)) + _LONGEST_NGRAM * (word + 1)
    padded = np.ones(len(codes) + _LONGEST_NGRAM * (len(lengths) + 2), dtype=np.uint64)
    padded[place] = codes
    ngrams = np.ones(len(padded) + 1, dtype=np.uint64)
    for size in range(1, _LONGEST_NGRAM + 1):
        ngrams = (ngrams[:-1] + padded[size - 1 :]) * _MULTIPLIER
        slots = _slots(ngrams)
        for shift in range(size + 2):
            yield slots[shift:].take(place - size) + shift

    powers = np.cumprod(np.full(MAX_LETTERS, _MULTIPLIER))
    position = np.arange(len(codes)) - offsets[word]
    terms = padded[place] * powers[position]
    sums = np.cumsum(terms)
    prefix = sums - (sums - terms)[offsets[word]]
    yield _slots(prefix)
    yield _slots(prefix - terms) + 1
    terms = padded[place] * powers[lengths[word] - 1 - position]
    sums = np.cumsum(terms)
    suffix = sums[offsets[word + 1] - 1] - sums
    yield _slots(suffix + terms) + 2
    yield _slots(suffix) + 3


def best_labelling(scores: NDArray[np.float32], offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Viterbi search over `scores` (letters, 4): whether each letter starts a morpheme."""
    lengths = np.diff(offsets)
    order = np.argsort(-lengths, kind="stable")
    starts = offsets[order]
    # With the longest words first, those that have a letter at a given step are a prefix.
    active = [int(np.count_nonzero(lengths > step)) for step in range(lengths.max(initial=0))]
    best = np.zeros((len(order), 2), dtype=np.float32)  # By whether a cut precedes the next letter.
    best[:, 0] = -np.inf
    came_from_cut = []
    for step, count in enumerate(active):
        letter = scores[starts[:count] + step]
        inside = best[:count, :1] + letter[:, :BEGIN]
        after_cut = best[:count, 1:] + letter[:, BEGIN:]
        came_from_cut.append(after_cut > inside)
        best[:count] = np.maximum(inside, after_cut)
    starts_morpheme = np.empty(len(scores), dtype=np.bool_)
    cut = np.ones(len(order), dtype=np.bool_)
    for step, count in reversed(list(enumerate(active))):
        choice = came_from_cut[step]
        cut[:count] = np.where(cut[:count], choice[:, 1], choice[:, 0])
        starts_morpheme[starts[:count] + step] = cut[:count]
    return starts_morpheme


@dataclass(frozen=True, kw_only=True)
class Tagger:
    slots: NDArray[np.int32]
    """The hashed features that have weights: (features,)."""
    weights: NDArray[np.float16]
    """(features, 4 labels)."""
    alphabet: NDArray[np.int32]
    """The code points seen in training. No affix is cut that holds any other."""

    @cached_property
    def _table(self) -> NDArray[np.float32]:
        table = np.zeros((_SLOTS, 4), dtype=np.float32)
        table[self.slots] = self.weights
        return table

    def scores(self, codes: NDArray[np.int32], offsets: NDArray[np.int64]) -> NDArray[np.float32]:
        """(letters, 4) label scores of `pack`ed words."""
        scores = np.zeros((len(codes), 4), dtype=np.float32)
        for slots in features(codes, offsets):
            scores += self._table.take(slots, axis=0)
        strangers = np.cumsum(~np.isin(codes, self.alphabet))
        stranger_ahead = strangers < np.repeat(strangers[offsets[1:] - 1], np.diff(offsets))
        scores[stranger_ahead, END::2] = -np.inf
        return scores

    def cut(self, words: Sequence[str]) -> list[Cuts]:
        """The cuts of `fold`ed words of 1 to `MAX_LETTERS` letters."""
        cuts: list[Cuts] = []
        for start in range(0, len(words), _WORDS_AT_ONCE):
            codes, offsets = pack(words[start : start + _WORDS_AT_ONCE])
            cuts += cut_lists(best_labelling(self.scores(codes, offsets), offsets), offsets)
        return cuts

    def __getstate__(self) -> Arrays:
        """Worker processes rebuild the table sooner than they would receive it."""
        return self.to_arrays()

    def to_arrays(self) -> Arrays:
        return {"slots": self.slots, "weights": self.weights, "alphabet": self.alphabet}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Tagger":
        return cls(slots=arrays["slots"], weights=arrays["weights"], alphabet=arrays["alphabet"])
