"""Finds suffixes in a list of words, with no annotations.

Every word is a root, or a shorter *base* plus a suffix; a base is explained in the same way, whether
or not it is a word itself. A base is likely if other words are built on it, and a suffix if other bases
take it. Expectation-maximisation estimates both, and no word is ever counted as evidence for itself.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_LONGEST_SUFFIX = 6
_ITERATIONS = 30
_NEW_BASE = 0.6
_ROOT_ENDS = 0.2
# Left alone, the model would peel off letter after letter, since short strings are shared by chance.
_BASE_BY_LENGTH = np.array([0, 0, 0.15, 0.15, 0.5, 1])
_NOT_A_WORD = 0.3
_ONE_LETTER_SUFFIX = 0.2
_TWO_SUFFIXES_IN_ONE = 0.2
_FAVOUR_COMMON = 1.2
_SCALE = 3.5


class _Prefixes:
    """Every prefix of every word, shortest first. Column k - 1 is about taking k letters off a prefix."""

    def __init__(self, words: Sequence[str]) -> None:
        texts = sorted(
            {word[:end] for word in words for end in range(len(word) + 1)}, key=lambda t: (len(t), t)
        )
        self.index = {text: number for number, text in enumerate(texts)}
        lengths = np.array([len(text) for text in texts])
        self.levels = [slice(*pair) for pair in pairwise(np.searchsorted(lengths, range(1, lengths[-1] + 2)))]
        self.is_word = np.zeros(len(texts))
        self.is_word[[self.index[word] for word in words]] = 1

        self.base = np.empty((len(texts), _LONGEST_SUFFIX), dtype=np.int64)
        self.base[:, 0] = [self.index[text[:-1]] for text in texts]
        for column in range(1, _LONGEST_SUFFIX):
            self.base[:, column] = self.base[self.base[:, column - 1], 0]
        endings = {"": 0}
        sizes = range(1, _LONGEST_SUFFIX + 1)
        self.suffix = np.array(
            [[endings.setdefault(text[-k:], len(endings)) for k in sizes] for text in texts]
        )
        self.halves = np.array(
            [
                [(endings[e[:k]], endings[e[k:]]) if k + 1 < len(e) else (0, 0) for k in sizes[1:-2]]
                for e in endings
            ]
        )
        """Each suffix as two of at least two letters, in every way: (suffixes, ways, 2)."""

        wordlike = self.is_word > 0
        # A stem often loses its last vowel before a suffix: ажил, ажл-ын.
        shortened = (self.index.get(word[:-2] + word[-1]) for word in words if len(word) > 3)
        wordlike[[number for number in shortened if number is not None]] = True
        by_length = _BASE_BY_LENGTH[np.minimum(lengths, len(_BASE_BY_LENGTH) - 1)]
        self.prior = (by_length * np.where(wordlike, 1, _NOT_A_WORD))[self.base]

    def as_roots(self) -> Floats:
        """The probability of each prefix under a model of letter pairs."""
        shorter, letter, pair = self.base[:, 0], self.suffix[:, 0], self.suffix[:, 1]
        alone = np.bincount(letter)[letter] / len(letter)
        step = (np.bincount(pair)[pair] + 10 * alone) / (np.bincount(letter[shorter])[letter[shorter]] + 10)
        probability = np.full(len(letter), _ROOT_ENDS)
        for level in self.levels:
            probability[level] = probability[shorter[level]] * step[level] * (1 - _ROOT_ENDS)
        return probability

    def by_suffix(self, weights: Floats) -> Floats:
        return np.bincount(self.suffix.ravel(), weights.ravel()).astype(float)


def _uses(prefixes: _Prefixes, splits: Floats) -> Floats:
    """How often each prefix is expected to serve as a word or as the base of one."""
    uses = prefixes.is_word.copy()
    for level in reversed(prefixes.levels):
        np.add.at(
            uses, prefixes.base[level].ravel(), (np.minimum(uses[level, None], 1) * splits[level]).ravel()
        )
    return uses


def _suffix_weights(prefixes: _Prefixes, present: Floats, expected: Floats) -> Floats:
    """The weight of each split's suffix, from its uses elsewhere: (prefixes, _LONGEST_SUFFIX)."""
    counts = prefixes.by_suffix(expected)
    # A true suffix is one wherever it ends a word; a common run of letters only now and then.
    reliability = np.sqrt((counts + 1) / (prefixes.by_suffix(present * (prefixes.prior > 0)) + 3))
    reliability[counts[prefixes.halves].min(axis=2).max(axis=1) > counts] *= _TWO_SUFFIXES_IN_ONE
    unseen = 1e-3 * 30.0 ** -np.arange(_LONGEST_SUFFIX)
    shares = (np.maximum(counts[prefixes.suffix] - expected, 0) + unseen) / (counts.sum() + 1)
    weights = _SCALE * shares**_FAVOUR_COMMON * reliability[prefixes.suffix]
    weights[:, 0] *= _ONE_LETTER_SUFFIX
    return weights


def _estimate(prefixes: _Prefixes) -> Floats:
    """The probability of each split of each prefix. What a row lacks of 1 goes to its being a root."""
    as_roots = prefixes.as_roots()
    splits = prefixes.prior / (prefixes.prior.sum(axis=1, keepdims=True) + 1)
    for _ in range(_ITERATIONS):
        uses = _uses(prefixes, splits)
        present = np.minimum(uses, 1)[:, None]
        expected = present * splits
        derived = expected.sum() / (present.sum() + 1)
        weights = derived * prefixes.prior * _suffix_weights(prefixes, present, expected)
        reused = (1 - _NEW_BASE) * np.maximum(uses[prefixes.base] - expected, 0) / uses.sum()
        created = np.zeros(len(uses))
        for level in prefixes.levels:
            ways = weights[level] * (reused[level] + _NEW_BASE * created[prefixes.base[level]])
            created[level] = ways.sum(axis=1) + (1 - derived) * as_roots[level]
            splits[level] = ways / (created[level, None] + np.finfo(float).tiny)
    return splits


def discover_morphemes(words: Sequence[str]) -> list[list[str]]:
    """Each of the distinct, non-empty `words` as a root and its suffixes."""
    prefixes = _Prefixes(words)
    splits = _estimate(prefixes)
    suffix_lengths = np.column_stack([1 - splits.sum(axis=1), splits]).argmax(axis=1).tolist()

    def divide(text: str) -> list[str]:
        length = suffix_lengths[prefixes.index[text]]
        return [*divide(text[:-length]), text[-length:]] if length else [text]

    return [divide(word) for word in words]
