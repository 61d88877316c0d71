"""The maximum-weight matching of the association matrix."""

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.matching.association import AssociationMatrix, accumulate_row, allocate_row_buffers
from fairseq_blimo.matching.word_pairs import NO_PAIRS, IdPairs, ScoredPairs
from fairseq_blimo.utils.runtime import show_progress

MAX_NONZERO_COUNT = 100_000_000


def find_exact_matching(matrix: AssociationMatrix, pinned: IdPairs = NO_PAIRS) -> ScoredPairs:
    """Match the rows and columns that are not in `pinned`. All non-zero entries are held in memory."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    row_count, buffers = len(matrix.row_offsets) - 1, allocate_row_buffers(matrix)
    pinned_rows = set(pinned[:, 0].tolist())
    is_free_column = np.ones(matrix.column_count, np.bool_)
    is_free_column[pinned[:, 1]] = False
    columns, weights, offsets = [], [], [0]
    for row in show_progress(range(row_count), "computing associations"):
        nonzero_count = 0 if row in pinned_rows else accumulate_row(matrix, row, buffers)
        nonzero_columns = buffers.nonzero_columns[:nonzero_count]
        edges = nonzero_columns[(buffers.values[nonzero_columns] > 0) & is_free_column[nonzero_columns]]
        # A dummy column of weight 0 lets the row stay unmatched.
        columns.append(np.append(edges, matrix.column_count + row).astype(np.int32))
        weights.append(np.append(buffers.values[edges], 0))
        buffers.values[nonzero_columns] = 0
        offsets.append(offsets[-1] + len(edges) + 1)
        if offsets[-1] > MAX_NONZERO_COUNT:
            raise InputError(
                f"over {MAX_NONZERO_COUNT:,} word pairs co-occur, the limit of --method exact: "
                "lower --vocab-size"
            )
    # SciPy reads weight 0 as no edge. Every row is matched, so adding 1 to all weights keeps the optimum.
    graph = csr_array(
        (np.concatenate(weights) + 1, np.concatenate(columns), np.array(offsets, np.int32)),
        (row_count, matrix.column_count + row_count),
    )
    source_ids, target_ids = min_weight_full_bipartite_matching(graph, maximize=True)
    matching = ScoredPairs(source_ids, target_ids, graph[source_ids, target_ids] - 1)
    return matching.select_rows(target_ids < matrix.column_count)
