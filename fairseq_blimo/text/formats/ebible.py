"""The eBible corpus's verse ranges: a line `<range>` says that its verse is part of the line before."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.corpus import Corpus

RANGE_MARKER = "<range>"


def merge_verse_ranges(
    sides: Sequence[Corpus], line_numbers: NDArray[np.int64]
) -> tuple[list[Corpus], NDArray[np.int64]]:
    """Append each line that is a range marker on any side to the line before, on all sides.

    Returns the sides without their markers, and those of `line_numbers` on which the merged lines start.
    """
    marker_masks = list(map(_find_marker_lines, sides))
    is_continuation = np.logical_or.reduce(marker_masks)
    if not is_continuation.any():
        return list(sides), line_numbers
    is_continuation[0] = False
    starts = np.flatnonzero(~is_continuation)
    merged_sides = (
        replace(side, offsets=np.append(side.offsets[starts], side.offsets[-1])) for side in sides
    )
    return list(map(_delete_marker_tokens, merged_sides)), line_numbers[starts]


def remove_range_markers(corpus: Corpus) -> Corpus:
    """Return `corpus` with an empty sentence for each range marker, so that line numbers do not change."""
    return _delete_marker_tokens(corpus) if _find_marker_lines(corpus).any() else corpus


def _delete_marker_tokens(corpus: Corpus) -> Corpus:
    return corpus.rewritten("" if word == RANGE_MARKER else word for word in corpus.vocabulary.words)


def _find_marker_lines(side: Corpus) -> NDArray[np.bool_]:
    is_marker = np.zeros(len(side), np.bool_)
    if RANGE_MARKER in side.vocabulary.words:
        one_token_lines = np.flatnonzero(side.lengths == 1)
        is_marker[one_token_lines] = (
            side.ids[side.offsets[one_token_lines]] == side.vocabulary.index[RANGE_MARKER]
        )
    return is_marker
