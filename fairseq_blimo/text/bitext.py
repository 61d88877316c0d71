"""Two corpora whose sentences correspond one to one."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import parallel_map


@dataclass(frozen=True, eq=False)
class Bitext:
    """Sentence n of `source` translates sentence n of `target`."""

    source: Corpus
    target: Corpus
    line_indices: NDArray[np.int64]
    """(pairs,): the index of each pair in the corpora that the bitext was built from."""

    def __len__(self) -> int:
        return len(self.line_indices)

    def swap_sides(self) -> "Bitext":
        return Bitext(self.target, self.source, self.line_indices)

    def select_pairs(self, mask: NDArray[np.bool_]) -> "Bitext":
        """The pairs where `mask` is true. Word ids and vocabularies do not change."""
        if mask.all():
            return self
        source, target = parallel_map(lambda corpus: corpus.select(mask), [self.source, self.target])
        return Bitext(source, target, self.line_indices[mask])

    def truncate_vocabularies(self, size: int | None) -> "Bitext":
        """The same pairs with only the tokens of each side's `size` most frequent words."""
        return Bitext(self.source.top(size), self.target.top(size), self.line_indices)

    def split_long_pairs(self, max_length: int) -> "Bitext":
        """Split both sides of a pair over `max_length` tokens into equally many chunks of equal length."""
        chunk_counts = np.maximum(1, -(-np.maximum(self.source.lengths, self.target.lengths) // max_length))
        if np.all(chunk_counts == 1):
            return self
        parents = np.repeat(np.arange(len(self)), chunk_counts)
        chunk_indices = np.arange(len(parents)) - (np.cumsum(chunk_counts) - chunk_counts)[parents]

        def split_corpus(corpus: Corpus) -> Corpus:
            starts = (
                corpus.offsets[parents] + corpus.lengths[parents] * chunk_indices // chunk_counts[parents]
            )
            return replace(corpus, offsets=np.append(starts, corpus.offsets[-1]))

        return Bitext(split_corpus(self.source), split_corpus(self.target), self.line_indices[parents])
