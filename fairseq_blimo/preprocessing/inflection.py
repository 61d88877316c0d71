"""The productive affixes of a language, from the pairs of its words that differ by one."""

import unicodedata
from collections import Counter
from collections.abc import Iterator

from fairseq_blimo.preprocessing.word_statistics import WordUsage

_MAX_AFFIX_LENGTH = 3
_MIN_STEM_LENGTH = 3
_MIN_AFFIX_COUNT = 8
_MIN_AFFIX_SHARE = 0.15
"""Of the most productive affix's count."""
_MIN_KNOWN_WORD_AFFIX_SHARE = 0.4
"""A known word with a rarer affix is often a derivation with its own meaning: "pumping", "lately"."""
_PROCLITIC_SCRIPTS = ("ARABIC", "HEBREW")
"""These attach articles and prepositions. Elsewhere a prefix tends to change the meaning."""


class Stemmer:
    """Removes one affix from a model token."""

    def __init__(self, statistics: WordUsage) -> None:
        self.known_words = statistics.common_words
        self._has_proclitics = not statistics.scripts.isdisjoint(_PROCLITIC_SCRIPTS)
        self._affix_counts = Counter(
            affix
            for word in self.known_words
            for stem, affix in self._split_word(word)
            if stem in self.known_words
        )
        self._max_count = max(self._affix_counts.values(), default=0)

    def find_stems(self, word: str) -> list[str]:
        """The forms that `word` may be inflected from, longest first."""
        share = _MIN_KNOWN_WORD_AFFIX_SHARE if word in self.known_words else _MIN_AFFIX_SHARE
        min_count = max(_MIN_AFFIX_COUNT, share * self._max_count)
        return [stem for stem, affix in self._split_word(word) if self._affix_counts[affix] >= min_count]

    def _split_word(self, word: str) -> Iterator[tuple[str, str]]:
        for length in range(1, _MAX_AFFIX_LENGTH + 1):
            # In NFD a Hangul syllable counts as its letters.
            if len(unicodedata.normalize("NFD", word[:-length])) >= _MIN_STEM_LENGTH:
                yield word[:-length], f"-{word[-length:]}"
                if self._has_proclitics:
                    yield word[length:], f"{word[:length]}-"
