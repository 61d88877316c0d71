"""The result of word alignment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.link_counts import LinkCounts


@dataclass(frozen=True, eq=False)
class WordAlignments:
    """Sentence pair n has the links offsets[n]:offsets[n + 1], sorted by source and then target position."""

    offsets: NDArray[np.int64]
    """(pairs + 1,)"""
    source_positions: NDArray[np.int32]
    """(links,), from 0."""
    target_positions: NDArray[np.int32]
    expected_counts: LinkCounts
    """The posterior link count of each word pair, by the ids of the two vocabularies."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def get_links(self, pair_index: int) -> list[tuple[int, int]]:
        """The (source position, target position) links of one sentence pair."""
        links = slice(self.offsets[pair_index], self.offsets[pair_index + 1])
        return list(
            zip(self.source_positions[links].tolist(), self.target_positions[links].tolist(), strict=True)
        )
