"""Add to the lattices the links that word order suggests for tokens that are still unaligned.

Candidates come from co-occurrence alone, so they miss free translations, function words and the rare forms of
a frequent stem.
"""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.alignment.word.lattice import LINK, MAX_SENTENCE_LENGTH, Lattice
from fairseq_blimo.utils.runtime import kernel, parallel_map

NEW_PAIR = 2**32 - 1
"""The `pair_index` of a link that has just been added."""


def expand_lattices(lattices: list[Lattice], config: WordAlignerConfig) -> list[Lattice]:
    """Add links of posterior 0 near the confident links. `index_new_links` must follow."""

    def expand_lattice(lattice: Lattice) -> Lattice:
        window_size = (2 * config.expansion_radius + 1) ** 2
        capacity = lattice.link_offsets[-1] + window_size * (
            lattice.link_offsets[-1] + 2 * len(lattice.link_offsets)
        )
        expanded = lattice._replace(
            link_offsets=np.zeros_like(lattice.link_offsets), links=np.empty(capacity, LINK)
        )
        _add_neighbor_links(
            lattice,
            expanded,
            config.expansion_radius,
            config.min_anchor_posterior,
            config.max_unaligned_fertility,
            np.zeros((MAX_SENTENCE_LENGTH, MAX_SENTENCE_LENGTH), np.bool_),
            np.empty((MAX_SENTENCE_LENGTH, MAX_SENTENCE_LENGTH + 1), np.uint8),
            np.empty((2, MAX_SENTENCE_LENGTH), np.float32),
        )
        expanded.links.resize(expanded.link_offsets[-1], refcheck=False)
        return expanded

    return parallel_map(expand_lattice, lattices)


@kernel
def _add_neighbor_links(
    lattice: Lattice,
    expanded: Lattice,
    radius: int,
    min_anchor_posterior: float,
    max_fertility: float,
    is_present: NDArray[np.bool_],
    new_columns: NDArray[np.uint8],
    fertilities: NDArray[np.float32],
) -> None:
    """Copy `lattice` to `expanded` with the cells near an anchor: a confident link or a corner of the pair.

    Two unaligned tokens are linked within `radius` of an anchor, and one unaligned token within 1. The last
    three arguments are scratch: is_present (rows, columns) is zeroed; new_columns[r] is a count and a list.
    """
    link_count = 0
    for sentence in range(len(lattice.link_offsets) - 1):
        row_count = lattice.source_offsets[sentence + 1] - lattice.source_offsets[sentence]
        column_count = lattice.target_offsets[sentence + 1] - lattice.target_offsets[sentence]
        start, stop = lattice.link_offsets[sentence], lattice.link_offsets[sentence + 1]
        for row in range(row_count):
            fertilities[0, row] = new_columns[row, 0] = 0
        for column in range(column_count):
            fertilities[1, column] = 0
        for index in range(start, stop):
            link = lattice.links[index]
            is_present[link.row, link.column] = True
            fertilities[0, link.row] += link.posterior
            fertilities[1, link.column] += link.posterior

        for index in range(start - 1, stop + 1):
            if index < start or index == stop:
                anchor_row, anchor_column = (-1, -1) if index < start else (row_count, column_count)
            elif lattice.links[index].posterior > min_anchor_posterior:
                anchor_row, anchor_column = (
                    np.int64(lattice.links[index].row),
                    np.int64(lattice.links[index].column),
                )
            else:
                continue
            for row in range(max(anchor_row - radius, 0), min(anchor_row + radius + 1, row_count)):
                is_row_unaligned, is_row_adjacent = (
                    fertilities[0, row] < max_fertility,
                    abs(row - anchor_row) <= 1,
                )
                if not (is_row_unaligned or is_row_adjacent):
                    continue
                for column in range(
                    max(anchor_column - radius, 0), min(anchor_column + radius + 1, column_count)
                ):
                    unaligned_count = np.int64(is_row_unaligned) + (fertilities[1, column] < max_fertility)
                    is_adjacent = is_row_adjacent & (abs(column - anchor_column) <= 1)
                    is_new = (unaligned_count + is_adjacent >= 2) & ~is_present[row, column]
                    if is_new:
                        is_present[row, column] = True
                        new_columns[row, 0] += 1
                        new_columns[row, new_columns[row, 0]] = column

        for row in range(row_count):
            while start < stop and lattice.links[start].row == row:
                expanded.links[link_count] = lattice.links[start]
                is_present[row, lattice.links[start].column] = False
                link_count, start = link_count + 1, start + 1
            for slot in range(1, new_columns[row, 0] + 1):
                link = expanded.links[link_count]
                link.row, link.column, link.pair_index = row, new_columns[row, slot], NEW_PAIR
                link.posterior = link.row_posterior = link.column_posterior = 0
                is_present[row, link.column] = False
                link_count += 1
        expanded.link_offsets[sentence + 1] = link_count
