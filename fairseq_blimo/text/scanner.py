"""Turn a block of UTF-8 lines into token ids without making a Python string for each token."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.lines import SEPARATORS
from fairseq_blimo.utils.runtime import kernel

_LINE_FEED = 10
_IS_SEPARATOR = np.zeros(0x4000, np.bool_)
_IS_SEPARATOR[[ord(separator) for separator in SEPARATORS]] = True
_MAY_START_SEPARATOR = np.zeros(256, np.bool_)
_MAY_START_SEPARATOR[[separator.encode()[0] for separator in SEPARATORS]] = True


class ScannedBlock(NamedTuple):
    """A block's tokens, as indices into its own words, which are in order of first appearance."""

    ids: NDArray[np.int32]
    line_ends: NDArray[np.int32]
    spellings: bytes
    """The words, one a line."""
    counts: NDArray[np.int64]


def scan(block: bytes) -> ScannedBlock:
    """Scan valid UTF-8 in which every line ends with LF."""
    data = np.frombuffer(block, np.uint8)
    ids = np.empty(len(data) // 2 + 1, np.int32)
    line_ends = np.empty(len(data), np.int32)
    spellings = np.empty(len(data), np.uint8)
    slots = 1 << 17
    while True:
        table, entries = np.zeros(slots, np.int32), np.zeros((slots // 2 + 1, 4), np.int64)
        tokens, lines, words, size = _scan(
            data, _MAY_START_SEPARATOR, _IS_SEPARATOR, table, entries, ids, line_ends, spellings
        )
        if tokens >= 0:
            break
        slots *= 4
    counts = entries[1 : words + 1, 3].copy()
    return ScannedBlock(ids[:tokens].copy(), line_ends[:lines].copy(), spellings[:size].tobytes(), counts)


@kernel
def _scan(
    data: NDArray[np.uint8],
    may_start_separator: NDArray[np.bool_],
    is_separator: NDArray[np.bool_],
    table: NDArray[np.int32],
    entries: NDArray[np.int64],
    ids: NDArray[np.int32],
    line_ends: NDArray[np.int32],
    spellings: NDArray[np.uint8],
) -> tuple[int, int, int, int]:
    """Fill ids, line_ends and spellings, and return how much of each is used; -1 if `entries` is too small.

    table: (slots,) open addressing, holding word + 1. entries: (words + 1, 4), a word's
    last eight bytes, length, start in spellings, and count.
    """
    tokens = lines = words = size = position = 0
    mask = len(table) - 1
    while position < len(data):
        start, tail, code, width = position, 0, 0, 0
        while True:
            byte: Any = np.int64(data[np.uint64(position)])
            if may_start_separator[np.uint64(byte)]:
                point, width = byte, 1
                if byte >= 0xE0:
                    point = (byte & 15) << 12 | (data[position + 1] & 63) << 6 | data[position + 2] & 63
                    width = 3
                elif byte >= 0xC0:
                    point, width = (byte & 31) << 6 | data[position + 1] & 63, 2
                if is_separator[np.uint64(point)]:
                    break
            tail, code = tail << 8 | byte, code * 131 + byte
            position += 1
        length = position - start
        if length:
            slot = (code * 0x2545F4914F6CDD1D) >> 36 & mask
            word = table[slot]
            while word:
                if entries[word, 0] == tail and entries[word, 1] == length:
                    same, known = 0, entries[word, 2]
                    while same < length - 8 and data[start + same] == spellings[known + same]:
                        same += 1
                    if same >= length - 8:
                        break
                slot = (slot + 1) & mask
                word = table[slot]
            if not word:
                words += 1
                if words == len(entries):
                    return -1, 0, 0, 0
                word = table[slot] = words
                entries[word, 0], entries[word, 1], entries[word, 2] = tail, length, size
                for offset in range(length):
                    spellings[size + offset] = data[start + offset]
                spellings[size + length] = _LINE_FEED
                size += length + 1
            entries[word, 3] += 1
            ids[tokens] = word - 1
            tokens += 1
        if byte == _LINE_FEED:
            line_ends[lines] = tokens
            lines += 1
        position += width
    return tokens, lines, words, size
