"""Phrase pairs that are consistent with a word alignment, and their orientations."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.decoder_inputs import DISCONTINUOUS, MONOTONE, SWAP
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import kernel

MAX_TARGET_LENGTH = 12
OCCURRENCE = np.dtype(
    [
        ("source_start", np.int32),
        ("target_start", np.int32),
        ("target_length", np.uint8),
        ("previous_orientation", np.uint8),
        ("next_orientation", np.uint8),
    ],
    align=True,
)
_UNALIGNED = np.iinfo(np.int32).max


class TokenLinks(NamedTuple):
    """A word alignment of a whole corpus: (links,) indices into each side's `ids`."""

    sources: NDArray[np.integer]
    targets: NDArray[np.integer]


class _AlignedSide(NamedTuple):
    offsets: NDArray[np.int64]
    first_links: NDArray[np.int32]
    """(tokens,) the first token of the other side that each token is linked to, or _UNALIGNED."""
    last_links: NDArray[np.int32]
    """(tokens,) the last one, or -1."""


def extract_phrase_pairs(
    source: Corpus,
    target: Corpus,
    links: TokenLinks,
    is_selected: NDArray[np.bool_],
    length: int,
    padding: int,
) -> NDArray[np.void]:
    """The OCCURRENCE of every pair whose source span has `length` tokens and starts where `is_selected`.

    A target span takes in up to `padding` unaligned tokens. An unaligned source token pairs with no token.
    """
    sides = (
        _index_links(source, links.sources, links.targets),
        _index_links(target, links.targets, links.sources),
    )
    # Pages that are never written take no memory.
    occurrences = np.empty(np.count_nonzero(is_selected) * (padding + 1) * (padding + 2) // 2, OCCURRENCE)
    return occurrences[: _fill_occurrences(*sides, is_selected, length, padding, occurrences)].copy()


def _index_links(text: Corpus, tokens: NDArray[np.integer], others: NDArray[np.integer]) -> _AlignedSide:
    first_links, last_links = (
        np.full(len(text.ids), _UNALIGNED, np.int32),
        np.full(len(text.ids), -1, np.int32),
    )
    np.minimum.at(first_links, tokens, others.astype(np.int32))
    np.maximum.at(last_links, tokens, others.astype(np.int32))
    return _AlignedSide(text.offsets, first_links, last_links)


@kernel
def _fill_occurrences(
    source: _AlignedSide,
    target: _AlignedSide,
    is_selected: NDArray[np.bool_],
    length: int,
    padding: int,
    occurrences: NDArray[Any],
) -> int:
    count = 0
    for sentence in range(len(source.offsets) - 1):
        target_start, target_end = target.offsets[sentence], target.offsets[sentence + 1]
        for start in range(source.offsets[sentence], source.offsets[sentence + 1] - length + 1):
            if not is_selected[start]:
                continue
            end, first, last = start + length, _UNALIGNED, -1
            for position in range(start, end):
                first, last = min(first, source.first_links[position]), max(last, source.last_links[position])
            if last < 0:
                if length == 1:
                    occurrence = occurrences[count]
                    occurrence.source_start, occurrence.target_start, occurrence.target_length = start, 0, 0
                    occurrence.previous_orientation = occurrence.next_orientation = MONOTONE
                    count += 1
                continue
            max_length = min(3 * length + 2, MAX_TARGET_LENGTH)
            is_consistent = last - first < max_length
            for position in range(first, last + 1 if is_consistent else first):
                is_consistent &= target.first_links[position] >= start and target.last_links[position] < end
            if not is_consistent:
                continue
            before, after = first - 1, last + 1  # The nearest aligned target tokens.
            while before >= target_start and target.last_links[before] < 0:
                before -= 1
            while after < target_end and target.last_links[after] < 0:
                after += 1
            previous = source.offsets[sentence] - 1 if before < target_start else target.last_links[before]
            following = source.offsets[sentence + 1] if after == target_end else target.first_links[after]
            previous_orientation = _find_orientation(source, start, end, previous, MONOTONE)
            next_orientation = _find_orientation(source, start, end, following, SWAP)
            for left in range(min(padding, first - before - 1) + 1):
                for right in range(min(padding - left, after - last - 1) + 1):
                    if last - first + left + right < max_length:
                        occurrence = occurrences[count]
                        occurrence.source_start, occurrence.target_start = start, first - left
                        occurrence.target_length = last - first + 1 + left + right
                        occurrence.previous_orientation = previous_orientation
                        occurrence.next_orientation = next_orientation
                        count += 1
    return count


@kernel
def _find_orientation(source: _AlignedSide, start: int, end: int, neighbour: int, if_before: int) -> int:
    """The orientation of the span to a source token, which is adjacent if only unaligned ones lie between."""
    first, last = (neighbour + 1, start) if neighbour < start else (end, neighbour)
    for position in range(first, last):
        if source.last_links[position] >= 0:
            return DISCONTINUOUS
    return if_before if neighbour < start else MONOTONE + SWAP - if_before
