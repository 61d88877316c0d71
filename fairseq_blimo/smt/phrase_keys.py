"""Phrases are identified by a 64-bit hash of their word ids. Stored phrase tables depend on this hash."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.decoder_inputs import NO_PHRASE

NO_KEY = 0
"""The key of a span that crosses the end of its sentence."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Keys = NDArray[np.uint64]


def combine_keys(keys: Keys, values: NDArray[np.integer]) -> Keys:
    """The keys of the sequences `keys`, each followed by one more value."""
    mixed = (keys + values.astype(np.uint64) + np.uint64(1)) * _MULTIPLIER
    mixed ^= mixed >> np.uint64(29)
    mixed *= _MULTIPLIER
    return mixed


def iterate_span_keys(
    ids: NDArray[np.integer], offsets: NDArray[np.int64], max_length: int
) -> Iterator[Keys]:
    """For each length from 1, the (tokens,) keys of the spans of that length that start at each token."""
    remaining_counts = (np.repeat(offsets[1:], np.diff(offsets)) - np.arange(len(ids))).astype(np.int32)
    keys = np.zeros(len(ids), np.uint64)
    for length in range(1, max_length + 1):
        keys = combine_keys(keys, np.roll(ids, 1 - length))
        keys[remaining_counts < length] = NO_KEY
        yield keys


def compute_span_keys(
    ids: NDArray[np.integer], starts: NDArray[np.integer], lengths: NDArray[np.integer]
) -> Keys:
    """The key of each span ids[starts[n]:starts[n] + lengths[n]]."""
    keys, longer = np.zeros(len(lengths), np.uint64), np.arange(len(lengths))
    for position in range(lengths.max(initial=0)):
        longer = longer[lengths[longer] > position]
        keys[longer] = combine_keys(keys[longer], ids[starts[longer] + position])
    return keys


def compute_phrase_keys(ids: NDArray[np.integer], offsets: NDArray[np.int64]) -> Keys:
    """The key of each whole phrase ids[offsets[n]:offsets[n + 1]]."""
    return compute_span_keys(ids, offsets[:-1], np.diff(offsets))


def find_keys(sorted_keys: Keys, keys: Keys) -> NDArray[np.int32]:
    """The index of each of `keys` in `sorted_keys`, or NO_PHRASE."""
    if not len(sorted_keys):
        return np.full(keys.shape, NO_PHRASE, np.int32)
    indices = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return np.where((sorted_keys[indices] == keys) & (keys != NO_KEY), indices, NO_PHRASE).astype(np.int32)


def find_span_phrases(
    sorted_keys: Keys, ids: NDArray[np.integer], offsets: NDArray[np.int64], max_length: int
) -> NDArray[np.int32]:
    """`SourceSpans.phrases` for a text, as indices into `sorted_keys`."""
    return find_keys(sorted_keys, np.stack(list(iterate_span_keys(ids, offsets, max_length)), axis=1))
