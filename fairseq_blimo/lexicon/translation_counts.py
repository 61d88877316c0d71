"""A lexicon as a sparse matrix of expected link counts between two vocabularies."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.lexicon.columns import Column
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.utils.arrays import FloatArray
from fairseq_blimo.utils.sparse import (
    SparseMatrix,
    get_row_indices,
    keep_top_k_per_row,
    rank_within_rows,
    replace_values,
    scale_matrix,
    transpose_matrix,
)

_MIN_FORWARD_PROBABILITY, _MIN_BACKWARD_PROBABILITY = 0.02, 0.05


class TranslationCounts(NamedTuple):
    """A word's count minus the sum of its links is the number of its unaligned occurrences."""

    links: SparseMatrix
    """(source words, target words)"""
    source_counts: FloatArray
    target_counts: FloatArray

    def transpose(self) -> "TranslationCounts":
        """The same counts from target to source."""
        return TranslationCounts(transpose_matrix(self.links), self.target_counts, self.source_counts)

    def to_matching(self) -> SparseMatrix:
        """Links over the geometric mean of the word counts: near 1 for words that are always linked."""
        return scale_matrix(self.links, (self.source_counts + 1) ** -0.5, (self.target_counts + 1) ** -0.5)

    def to_lexicon(self, source_words: list[str], target_words: list[str]) -> Lexicon:
        """An entry for each link that is the best of, or probable for, either of its words.

        The score is p(target | source).
        """
        links = self.links
        is_kept = rank_within_rows(links) == 0
        is_kept |= links.data / self.source_counts[get_row_indices(links)] >= _MIN_FORWARD_PROBABILITY
        is_kept |= links.data >= _MIN_BACKWARD_PROBABILITY * self.target_counts[links.indices]
        best_per_target = transpose_matrix(keep_top_k_per_row(transpose_matrix(links), 1))
        links = replace_values(links, links.data * is_kept).maximum(best_per_target)
        order = np.lexsort((-links.data, get_row_indices(links)))
        source_ids, target_ids = get_row_indices(links)[order], links.indices[order]
        link_counts = links.data[order].astype(np.float64)
        columns: dict[str, Column] = {
            "links": link_counts,
            "source_count": np.rint(self.source_counts[source_ids]).astype(np.int64),
            "target_count": np.rint(self.target_counts[target_ids]).astype(np.int64),
        }
        # An estimate from the other direction can give a word more links than it has occurrences.
        totals = np.maximum(self.source_counts, np.bincount(source_ids, link_counts, len(source_words)))
        return Lexicon(
            [source_words[word_id] for word_id in source_ids.tolist()],
            [target_words[word_id] for word_id in target_ids.tolist()],
            link_counts / totals[source_ids],
            columns,
        )
