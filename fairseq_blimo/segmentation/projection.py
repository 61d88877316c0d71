"""Projects canonical morphemes onto the letters of the word: ажил + ын gives ажл|ын."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.segmentation.annotations import Annotation
from fairseq_blimo.segmentation.markers import CUT
from fairseq_blimo.segmentation.words import Analysis, pack, pieces
from fairseq_blimo.utils.runtime import kernel

# Ties are settled so that a stem looks alike in all its words: the end of a morpheme is what
# wears away, and a linking sound goes with the affix after it.
_REPLACE = 1.5
_EDIT = 1.0
_DROP_FROM_END = 0.6
_ADD_AT_END = 1.1


@kernel
def _spelling_costs(text: NDArray[np.int32], morpheme: NDArray[np.int32]) -> NDArray[np.float64]:
    """The edit cost of spelling `morpheme` as each prefix of `text`: (len(text) + 1,)."""
    size = len(morpheme)
    row = np.arange(size + 1) * _EDIT
    costs = np.full(len(text) + 1, np.inf)
    for i in range(len(text)):
        diagonal = row[0]
        row[0] += _EDIT
        for j in range(1, size + 1):
            kept = diagonal + (0.0 if text[i] == morpheme[j - 1] else _REPLACE)
            diagonal = row[j]
            row[j] = min(kept, row[j - 1] + _EDIT, row[j] + (_ADD_AT_END if j == size else _EDIT))
            costs[i + 1] = min(costs[i + 1], row[j] + (size - j) * _DROP_FROM_END)
    return costs


@kernel
def _align(
    word: NDArray[np.int32], spelled: NDArray[np.int32], bounds: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Where each morpheme `spelled[bounds[m]:bounds[m + 1]]` starts in `word`: (morphemes,)."""
    count = len(bounds) - 1
    best = np.full((count + 1, len(word) + 1), np.inf)
    came_from = np.zeros((count + 1, len(word) + 1), dtype=np.int64)
    best[0, 0] = 0.0
    for m in range(count):
        for start in range(len(word)):
            if best[m, start] < np.inf:
                costs = _spelling_costs(word[start:], spelled[bounds[m] : bounds[m + 1]])
                for end in range(start + 1, len(word) + 1):
                    if best[m, start] + costs[end - start] < best[m + 1, end] - 1e-9:
                        best[m + 1, end] = best[m, start] + costs[end - start]
                        came_from[m + 1, end] = start
    starts = np.empty(count, dtype=np.int64)
    end = len(word)
    for m in range(count, 0, -1):
        end = starts[m - 1] = came_from[m, end]
    return starts


def _project(word: str, morphemes: tuple[str, ...]) -> Analysis:
    if "".join(morphemes) == word:
        return Analysis(morphemes, morphemes)
    if len(morphemes) > len(word):  # Each needs a letter, so the last ones share one.
        morphemes = (*morphemes[: len(word) - 1], CUT.join(morphemes[len(word) - 1 :]))
    starts = _align(pack([word])[0], *pack(morphemes))
    return Analysis(tuple(pieces(word, starts[1:].tolist())), morphemes)


def project(annotations: Sequence[Annotation]) -> list[Analysis]:
    """The division of each word that needs the fewest changes of spelling."""
    return [_project(word, morphemes) for word, morphemes in annotations]
