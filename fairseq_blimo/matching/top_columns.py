"""The k best columns of each row of the association matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.matching.association import (
    AssociationMatrix,
    RowBuffers,
    accumulate_row,
    allocate_row_buffers,
)
from fairseq_blimo.utils.runtime import kernel, parallel_map, split_balanced_ranges


class TopColumns(NamedTuple):
    """Columns and their entries of A. Both are (rows, k), best first, padded with -1 and 0."""

    columns: NDArray[np.int32]
    values: NDArray[np.float64]


class ColumnRanking(NamedTuple):
    """Columns rank by A[row, column] * scales[column], among the entries of at least min_values[column]."""

    scales: NDArray[np.float64]
    min_values: NDArray[np.float64]


def allocate_top_columns(matrix: AssociationMatrix, k: int) -> TopColumns:
    shape = len(matrix.row_offsets) - 1, k
    return TopColumns(np.empty(shape, np.int32), np.empty(shape, np.float64))


def partition_rows(
    matrix: AssociationMatrix, part_count: int, start: int = 0, stop: int | None = None
) -> list[tuple[int, int]]:
    """Split the rows start:stop into at most `part_count` ranges of similar cost."""
    costs = np.diff(matrix.row_offsets[start : None if stop is None else stop + 1]) + 4
    return [(start + first, start + last) for first, last in split_balanced_ranges(costs, part_count)]


def fill_top_columns(
    matrix: AssociationMatrix,
    row_ranges: list[tuple[int, int]],
    ranking: ColumnRanking,
    top: TopColumns,
    description: str | None = None,
) -> None:
    """Fill the rows of `top` that are in `row_ranges`, on all threads."""
    parallel_map(
        lambda row_range: _fill_row_range(matrix, *row_range, ranking, top, allocate_row_buffers(matrix)),
        row_ranges,
        description,
    )


@kernel
def _fill_row_range(
    matrix: AssociationMatrix,
    start: int,
    stop: int,
    ranking: ColumnRanking,
    top: TopColumns,
    buffers: RowBuffers,
) -> None:
    for row in range(start, stop):
        nonzero_count = accumulate_row(matrix, row, buffers)
        extract_top_columns(buffers, nonzero_count, ranking, top.columns[row], top.values[row])


@kernel
def extract_top_columns(
    buffers: RowBuffers,
    nonzero_count: int,
    ranking: ColumnRanking,
    columns: NDArray[np.int32],
    values: NDArray[np.float64],
) -> None:
    """Write the best of a row to columns and values (k,), lower columns first on ties, and zero the row."""
    row_values, nonzero_columns = buffers.values, buffers.nonzero_columns[:nonzero_count]
    k, scales, min_values = len(columns), ranking.scales, ranking.min_values
    for index in range(k):
        columns[index], values[index] = -1, 0
    insertion_count, threshold = 0, 0.0
    for column in nonzero_columns:
        key = row_values[column] * scales[column] * (row_values[column] >= min_values[column])
        if key < threshold or key == 0 or (key == threshold and column > columns[k - 1]):
            continue
        slot = np.uint64(min(insertion_count, k - 1))
        while slot:
            previous = slot - np.uint64(1)
            if values[previous] > key or (values[previous] == key and columns[previous] < column):
                break
            columns[slot], values[slot], slot = columns[previous], values[previous], previous
        columns[slot], values[slot] = column, key
        insertion_count, threshold = insertion_count + 1, values[k - 1]
    for index in range(min(insertion_count, k)):
        values[index] = row_values[columns[index]]
    for column in nonzero_columns:
        row_values[column] = 0
