"""Write word alignments in Pharaoh format: a line of `source-target` positions for each sentence pair."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.alignments import WordAlignments
from fairseq_blimo.utils.files import StrPath, open_atomic_output
from fairseq_blimo.utils.runtime import kernel

_SPACE, _HYPHEN, _NEWLINE, _ZERO = b" -\n0"


def write_alignments(alignments: WordAlignments, path: StrPath) -> None:
    """Positions count from 0, and a pair with no links is an empty line."""
    rows, columns = alignments.source_positions, alignments.target_positions
    max_digit_count = len(str(max(rows.max(initial=0), columns.max(initial=0))))
    buffer = np.empty(2 * (max_digit_count + 1) * len(rows) + len(alignments), np.uint8)
    size = _format_links(alignments.offsets, rows, columns, buffer)
    with open_atomic_output(path, binary=True) as output:
        output.write(buffer[:size].tobytes())


@kernel
def _format_links(
    offsets: NDArray[np.int64], rows: NDArray[np.int32], columns: NDArray[np.int32], buffer: NDArray[np.uint8]
) -> int:
    """Write the ASCII text to `buffer`, and return its size."""
    size = 0
    for sentence in range(len(offsets) - 1):
        for link in range(offsets[sentence], offsets[sentence + 1]):
            size = _format_number(rows[link], _HYPHEN, buffer, size)
            size = _format_number(columns[link], _SPACE, buffer, size)
        size += offsets[sentence] == offsets[sentence + 1]
        buffer[size - 1] = _NEWLINE
    return size


@kernel
def _format_number(number: int, separator: int, buffer: NDArray[np.uint8], start: int) -> int:
    """Write `number` and `separator` at buffer[start], and return the index after them."""
    stop, limit = start + 1, 10
    while number >= limit:
        stop, limit = stop + 1, limit * 10
    for index in range(stop - 1, start - 1, -1):
        buffer[index], number = _ZERO + number % 10, number // 10
    buffer[stop] = separator
    return stop + 1
