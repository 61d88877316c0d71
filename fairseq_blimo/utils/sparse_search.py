"""Approximate top-k search by dot product between sparse rows, through an inverted index."""

import numpy as np

from fairseq_blimo.utils.nearest_neighbors import Neighbors, allocate_neighbors, insert_neighbor
from fairseq_blimo.utils.parallel import map_balanced_ranges
from fairseq_blimo.utils.runtime import kernel
from fairseq_blimo.utils.sparse import CsrArrays, SparseMatrix, transpose_matrix

_SHORTLIST_SIZE = 24


def search_sparse_neighbors(
    queries: SparseMatrix, documents: SparseMatrix, k: int, max_postings: int
) -> Neighbors:
    """For each query, approximately the k documents with the largest dot products. An empty slot scores 0.

    A query's rarest columns, up to `max_postings` postings in total, select a shortlist that is then scored
    exactly. The time is therefore linear in the number of queries and independent of that of documents.
    """
    neighbors = allocate_neighbors(queries.shape[0], k)
    arrays = [CsrArrays.from_matrix(matrix) for matrix in (queries, documents, transpose_matrix(documents))]
    map_balanced_ranges(
        lambda start, stop: _search_rows(
            arrays[0], arrays[1], arrays[2], start, stop, max_postings, neighbors
        ),
        np.diff(queries.indptr),
    )
    return neighbors


@kernel
def _search_rows(
    queries: CsrArrays,
    documents: CsrArrays,
    postings: CsrArrays,
    first_row: int,
    stop_row: int,
    max_postings: int,
    neighbors: Neighbors,
) -> None:
    """Fill rows first_row:stop_row of `neighbors`. `postings` is the transpose of `documents`."""
    posting_counts, query = np.diff(postings.indptr), np.zeros(len(postings.indptr) - 1, np.float32)
    partial_scores = np.zeros(len(documents.indptr) - 1, np.float32)
    visited = np.empty(max_postings, np.uint32)
    shortlist = Neighbors(
        np.zeros((1, _SHORTLIST_SIZE), np.int64), np.zeros((1, _SHORTLIST_SIZE), np.float32)
    )
    for row in range(first_row, stop_row):
        columns = queries.indices[queries.indptr[row] : queries.indptr[row + 1]]
        for entry in range(len(columns)):
            query[columns[entry]] = queries.data[queries.indptr[row] + entry]
        visited_count = 0
        for column in columns[np.argsort(posting_counts[columns] / query[columns])]:
            start, weight = postings.indptr[column], query[column]
            if visited_count and visited_count + posting_counts[column] > max_postings:
                continue
            stop = start + min(posting_counts[column], max_postings)
            document_indices, values = postings.indices[start:stop], postings.data[start:stop]
            for n in range(len(document_indices)):
                partial_scores[document_indices[n]] += weight * values[n]
                visited[np.uint32(visited_count + n)] = document_indices[n]
            visited_count += len(document_indices)
        shortlist.scores[:] = threshold = 0.0
        for document in visited[:visited_count]:
            if partial_scores[document] > threshold:
                threshold = insert_neighbor(shortlist, 0, document, partial_scores[document])
            partial_scores[document] = 0
        for slot in range(np.count_nonzero(shortlist.scores)):
            document, score = shortlist.indices[0, slot], np.float32(0)
            for entry in range(documents.indptr[document], documents.indptr[document + 1]):
                score += query[documents.indices[entry]] * documents.data[entry]
            if score > neighbors.scores[row, -1]:
                insert_neighbor(neighbors, row, document, score)
        query[columns] = 0
