"""The paper's greedy matching of the association matrix, by the Suitor algorithm (Manne and Halappanavar)."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.matching.association import (
    AssociationMatrix,
    RowBuffers,
    accumulate_row,
    allocate_row_buffers,
)
from fairseq_blimo.matching.top_columns import (
    ColumnRanking,
    TopColumns,
    allocate_top_columns,
    extract_top_columns,
    fill_top_columns,
    partition_rows,
)
from fairseq_blimo.matching.word_pairs import NO_PAIRS, IdPairs, ScoredPairs
from fairseq_blimo.utils.runtime import get_thread_count, kernel, show_progress

# These change the running time, never the result.
_CACHED_COLUMN_COUNT, _BATCH_COUNT, _TASKS_PER_THREAD = 8, 16, 4


def find_greedy_matching(matrix: AssociationMatrix, pinned: IdPairs = NO_PAIRS) -> ScoredPairs:
    """Take the largest entry, delete its row and column, and repeat while a non-zero entry is left.

    Ties go to the lower row, then to the lower column. The rows and columns of `pinned` are excluded.
    """
    suitors, offers = np.full(matrix.column_count, -1), np.zeros(matrix.column_count)
    offers[pinned[:, 1]] = np.inf
    ranking = ColumnRanking(np.ones(matrix.column_count), min_values=offers)
    top, buffers = allocate_top_columns(matrix, _CACHED_COLUMN_COUNT), allocate_row_buffers(matrix)
    # Offers only increase, so a batch of rows can skip the entries below the offers of earlier batches.
    for start, stop in show_progress(partition_rows(matrix, _BATCH_COUNT), "matching words"):
        row_ranges = partition_rows(matrix, _TASKS_PER_THREAD * get_thread_count(), start, stop)
        fill_top_columns(matrix, row_ranges, ranking, top)
        top.columns[pinned[:, 0]] = -1
        _run_suitor_proposals(matrix, start, stop, top, ranking, suitors, buffers)
    columns = np.flatnonzero(suitors >= 0)
    columns = columns[np.argsort(suitors[columns])]
    return ScoredPairs(suitors[columns], columns, offers[columns])


@kernel
def _run_suitor_proposals(
    matrix: AssociationMatrix,
    start: int,
    stop: int,
    top: TopColumns,
    ranking: ColumnRanking,
    suitors: NDArray[np.int64],
    buffers: RowBuffers,
) -> None:
    """Rows start:stop propose to their best column with no better offer; a displaced row proposes again.

    suitors and ranking.min_values (columns,) hold each column's best proposal. A row whose cached columns are
    exhausted is recomputed.
    """
    k, offers = top.columns.shape[1], ranking.min_values
    for new_row in range(start, stop):
        row, slot = new_row, 0
        while row >= 0:
            if slot == k:
                nonzero_count = accumulate_row(matrix, row, buffers)
                for column in buffers.nonzero_columns[:nonzero_count]:
                    if not _is_better_offer(buffers.values[column], row, offers[column], suitors[column]):
                        buffers.values[column] = 0
                extract_top_columns(buffers, nonzero_count, ranking, top.columns[row], top.values[row])
                slot = 0
            best_column, offer = top.columns[row, slot], top.values[row, slot]
            if best_column < 0:
                break
            slot += 1
            if _is_better_offer(offer, row, offers[best_column], suitors[best_column]):
                offers[best_column] = offer
                suitors[best_column], row, slot = row, suitors[best_column], 0


@kernel
def _is_better_offer(offer: float, row: int, current_offer: float, current_row: int) -> bool:
    return offer > current_offer or (offer == current_offer and row < current_row)
