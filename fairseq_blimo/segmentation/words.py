"""What counts as a word, and the plain spelling in which the models see it."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from fairseq_blimo.segmentation.markers import SEPARATED_VOWEL

MAX_LETTERS = 60
"""Longer runs of letters are not words of any language, and stay whole."""

Cuts = Sequence[int]
"""Where each morpheme but the first begins, in letters from the start of the word, ascending."""

# Accents and joiners, but not the vowel signs of Indic scripts, with which a suffix may begin.
_ATTACHED = r"\p{Script=Inherited}\p{Variation_Selector}"
_LETTERS = r"\p{L}\p{N}\p{M}\u200c\u200d"
_BODY = f"[{_LETTERS}]"
# What follows U+202F or U+180E is a suffix already.
WORD = regex.compile(
    rf"((?<![{_LETTERS}\u202f\u180e])[\p{{L}}\p{{N}}]{_BODY}*"
    rf"(?:(?:[-'’]\p{{L}}|{SEPARATED_VOWEL}){_BODY}*)*)"
)
_LETTER = regex.compile(rf"(?s).(?:[{_ATTACHED}]|\u180e.)*")


class Analysis(NamedTuple):
    """A word's morphemes, each with the stretch of the word that spells it."""

    surface: tuple[str, ...]
    morphemes: tuple[str, ...]

    @property
    def word(self) -> str:
        return "".join(self.surface)

    @property
    def cuts(self) -> Cuts:
        return list(accumulate(map(len, self.surface[:-1])))

    def limited(self, depth: int) -> "Analysis":
        """With at most `depth` affixes. Those before them join the stem, as in сургууль + ийн."""
        last = max(len(self.surface) - 1 - depth, 0)
        stem = "".join(self.surface[:last])
        return Analysis(
            (stem + self.surface[last], *self.surface[last + 1 :]),
            (stem + self.morphemes[last], *self.morphemes[last + 1 :]),
        )


def spelling_change(surface: str, morpheme: str) -> tuple[str, str]:
    """The ending to remove from `surface`, and the one to add, to get `morpheme`."""
    kept = min(len(surface), len(morpheme))
    while surface[:kept] != morpheme[:kept]:
        kept -= 1
    return surface[kept:], morpheme[kept:]


def letters(word: str) -> Sequence[str]:
    """The units that a cut never divides: a letter with its marks and variation selectors."""
    return word if word.isalpha() else _LETTER.findall(word)


def fold(word: str) -> str:
    """One lower-case character for each of the word's `letters`."""
    if word.isalpha() and len(lower := word.lower()) == len(word):
        return lower
    return "".join(unicodedata.normalize("NFC", letter).lower()[0] for letter in letters(word))


def pieces(word: str, cuts: Cuts) -> list[str]:
    """The word divided at `cuts`."""
    units, start, found = letters(word), 0, []
    for end in cuts:
        found.append(units[start:end])
        start = end
    found.append(units[start:])
    return found if units is word else list(map("".join, found))  # type: ignore[return-value]


def respell(word: str, analysis: Analysis) -> list[str]:
    """The morphemes of an analysis of `fold(word)`, in the word's own letter case and marks."""
    morphemes = []
    for piece, surface, morpheme in zip(pieces(word, analysis.cuts), *analysis, strict=True):
        removed, added = spelling_change(surface, morpheme)
        kept = "".join(letters(piece)[: len(surface) - len(removed)])
        if piece.isupper() and (len(piece) > 1 or word.isupper()):
            added = added.upper()
        elif not kept and piece[0].isupper():
            added = added.capitalize()
        morphemes.append(kept + added)
    return morphemes


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), dtype="<u4")


def pack(strings: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Code points (total length,) and offsets (strings + 1,), the form that kernels take."""
    offsets = np.zeros(len(strings) + 1, dtype=np.int64)
    np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)), out=offsets[1:])
    return code_points("".join(strings)).astype(np.int32), offsets


def cut_lists(starts_morpheme: NDArray[np.bool_], offsets: NDArray[np.int64]) -> list[Cuts]:
    """Each word's cuts, from a flag for every letter of `pack`ed words."""
    positions = np.flatnonzero(starts_morpheme)
    bounds = np.searchsorted(positions, offsets)
    cuts = (positions - np.repeat(offsets[:-1], np.diff(bounds))).tolist()
    return [cuts[start + 1 : end] for start, end in pairwise(bounds.tolist())]
