"""Combine the two directions' posteriors into one set of links."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.config import SymmetrizationHeuristic, WordAlignerConfig
from fairseq_blimo.alignment.word.lattice import MAX_SENTENCE_LENGTH, POSTERIOR_SCALE, Lattice
from fairseq_blimo.utils.runtime import kernel, parallel_map

_STEPS = {
    # Whether to grow, and how many of a link's two tokens may already be aligned in the final step.
    SymmetrizationHeuristic.INTERSECTION: (False, -1),
    SymmetrizationHeuristic.GROW_DIAG: (True, -1),
    SymmetrizationHeuristic.GROW_DIAG_FINAL_AND: (True, 0),
    SymmetrizationHeuristic.GROW_DIAG_FINAL: (True, 1),
    SymmetrizationHeuristic.UNION: (False, 2),
}


def symmetrize_links(
    lattices: list[Lattice], config: WordAlignerConfig
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]:
    """The offsets, source positions and target positions of WordAlignments."""

    def symmetrize_lattice(lattice: Lattice) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        link_counts = np.zeros(len(lattice.link_offsets) - 1, np.int64)
        cells = np.empty(lattice.link_offsets[-1], np.int32)
        is_linked = np.zeros((MAX_SENTENCE_LENGTH + 2, MAX_SENTENCE_LENGTH + 2), np.bool_)
        is_aligned = np.zeros((2, MAX_SENTENCE_LENGTH), np.bool_)
        _select_links(lattice, *_STEPS[config.symmetrization], is_linked, is_aligned, link_counts, cells)
        return link_counts, cells[: link_counts.sum()]

    link_counts, cells = map(np.concatenate, zip(*parallel_map(symmetrize_lattice, lattices), strict=True))
    return np.append(0, np.cumsum(link_counts)), cells >> 8, cells & 255


@kernel
def _select_links(
    lattice: Lattice,
    should_grow: bool,
    max_aligned_count: int,
    is_linked: NDArray[np.bool_],
    is_aligned: NDArray[np.bool_],
    link_counts: NDArray[np.int64],
    cells: NDArray[np.int32],
) -> None:
    """Write link_counts (pairs,), and row << 8 | column of each link to `cells`.

    is_linked (rows + 2, columns + 2), which has a margin, and is_aligned (2, positions) are zeroed scratch.
    """
    cell_count, threshold = 0, POSTERIOR_SCALE // 2
    step_count = 3 if max_aligned_count >= 0 else 1 + should_grow
    for sentence in range(len(link_counts)):
        links = lattice.links[lattice.link_offsets[sentence] : lattice.link_offsets[sentence + 1]]
        first_cell, step = cell_count, 0
        while step < step_count:  # Intersect, grow until nothing is added, then the final step.
            previous_count = cell_count
            for index in range(len(links)):
                link = links[index]
                row, column = np.int64(link.row), np.int64(link.column)
                if (
                    max(link.row_posterior, link.column_posterior) <= threshold
                    or is_linked[row + 1, column + 1]
                ):
                    continue
                aligned_count = int(is_aligned[0, row]) + int(is_aligned[1, column])
                if step == 0:
                    is_selected = min(link.row_posterior, link.column_posterior) > threshold
                elif step == 1:
                    is_selected = False
                    for neighbor in range(9 * (should_grow and aligned_count < 2)):
                        is_selected |= is_linked[row + neighbor // 3, column + neighbor % 3]
                else:
                    is_selected = aligned_count <= max_aligned_count
                if is_selected:
                    is_linked[row + 1, column + 1] = is_aligned[0, row] = is_aligned[1, column] = True
                    cell, slot = row << 8 | column, cell_count
                    while slot > first_cell and cells[slot - 1] > cell:
                        cells[slot], slot = cells[slot - 1], slot - 1
                    cells[slot] = cell
                    cell_count += 1
            step += step != 1 or cell_count == previous_count
        for cell in cells[first_cell:cell_count]:
            is_linked[(cell >> 8) + 1, (cell & 255) + 1] = is_aligned[0, cell >> 8] = is_aligned[
                1, cell & 255
            ] = False
        link_counts[sentence] = cell_count - first_cell
