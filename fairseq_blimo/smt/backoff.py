"""Other forms of a rare or unknown source word, whose translations stand in for its own."""

from bisect import bisect_left

import numpy as np
from rapidfuzz.distance import Prefix
from scipy.sparse import csr_array

_MIN_SHARED_LENGTH = 3
_MAX_DISTANCE = 0.5
_SEARCH_RADIUS = 6
_RELATED_WORD_COUNT = 3
_SAMPLE_SIZE = 1000


class RelatedWordIndex:
    """Finds the words that share a long beginning with a word, or a long ending if `by_ending`."""

    def __init__(self, words: list[str], by_ending: bool) -> None:
        self._step = -1 if by_ending else 1
        keys = [word[::-1] for word in words] if by_ending else words
        self._ids = sorted(range(len(words)), key=keys.__getitem__)
        self._keys = [keys[word_id] for word_id in self._ids]

    def find_related(self, word: str) -> list[tuple[float, int]]:
        """(distance, id) of the closest other words. The distance is their share of unshared characters."""
        key, related = word[:: self._step], []
        middle = bisect_left(self._keys, key)
        for indices in (range(middle - 1, -1, -1), range(middle, len(self._keys))):
            for index in indices[:_SEARCH_RADIUS]:
                other = self._keys[index]
                if (shared_length := Prefix.similarity(key, other)) < _MIN_SHARED_LENGTH:
                    break
                if 0 < (distance := 1 - 2 * shared_length / (len(key) + len(other))) <= _MAX_DISTANCE:
                    related.append((distance, self._ids[index]))
        return sorted(related)[:_RELATED_WORD_COUNT]


def detect_prefix_inflection(words: list[str], translations: csr_array) -> bool:
    """Whether words that end alike share more of their `translations` (rows) than words that begin alike."""
    sample = range(0, len(words), len(words) // _SAMPLE_SIZE + 1)
    overlaps = []
    for by_ending in (False, True):
        index = RelatedWordIndex(words, by_ending)
        pairs = [(word, other) for word in sample for _, other in index.find_related(words[word])[:1]]
        first, second = np.array(pairs, np.int64).reshape(-1, 2).T
        overlaps.append(translations[first].minimum(translations[second]).sum())
    return bool(overlaps[1] > overlaps[0])
