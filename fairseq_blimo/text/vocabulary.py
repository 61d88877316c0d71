"""The words of a text, by frequency."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words from most to least frequent, ties in order of first appearance. A word's id is its rank."""

    words: list[str]
    counts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        """The id of each word."""
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def top(self, size: int | None) -> "Vocabulary":
        """The `size` most frequent words, or all of them for None."""
        return Vocabulary(self.words[:size], self.counts[:size])
