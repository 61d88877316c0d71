"""Batches that hold sentences of both languages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset
from numpy.typing import NDArray
from torch import Tensor

from fairseq_blimo.data.collation import gather_sentences

_MIN_PARALLEL_FRACTION = 1 / 8


@dataclass(frozen=True, eq=False)
class SentenceSubset:
    """Selected rows of one of fairseq's indexed datasets."""

    dataset: Any
    rows: NDArray[np.int64]
    padding_index: int

    def __len__(self) -> int:
        return len(self.rows)

    def get_sizes(self, indices: Any = slice(None)) -> NDArray[np.int64]:
        """Lengths in tokens, with </s>."""
        return self.dataset.sizes[self.rows[indices]]

    def select_rows(self, indices: Any) -> "SentenceSubset":
        return SentenceSubset(self.dataset, self.rows[indices], self.padding_index)

    def collate_rows(self, indices: Any) -> Tensor:
        """The sentences at `indices`, padded on the right."""
        return gather_sentences(self.dataset, self.rows[indices], self.padding_index)


class BilingualDataset(FairseqDataset):
    """An item is a sentence of each language. They are unrelated but of similar length, unless `is_aligned`.

    An item's index encodes both rows, so the batches define an epoch's pairing, and workers need no state.
    An epoch covers the larger text once and repeats the smaller one to match.
    """

    def __init__(
        self,
        sides: Sequence[SentenceSubset],
        is_aligned: bool = False,
        parallel: Sequence[SentenceSubset] = (),
    ) -> None:
        self.sides = sides
        self.is_aligned = is_aligned
        self.parallel = parallel
        """Sentence pairs, of which every batch gets a sample."""

    def __len__(self) -> int:
        return max(map(len, self.sides))

    def __getitem__(self, index: int) -> int:
        return index

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.concatenate([side.get_sizes() for side in self.sides])

    def ordered_indices(self) -> NDArray[np.int64]:
        # fairseq seeds NumPy's global generator by --seed and the epoch.
        rng = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002
        orders = []
        for side in self.sides:
            rows = np.resize(rng.permutation(len(side)), len(self))
            orders.append(rows[np.argsort(side.get_sizes(rows), kind="stable")])
        return orders[0] * len(self.sides[1]) + orders[0 if self.is_aligned else 1]

    def num_tokens_vec(self, indices: Any) -> NDArray[np.int64]:
        first_rows, second_rows = np.divmod(indices, len(self.sides[1]))
        return np.maximum(self.sides[0].get_sizes(first_rows), self.sides[1].get_sizes(second_rows))

    def num_tokens(self, index: int) -> int:
        return int(self.num_tokens_vec(index))

    size = num_tokens

    def filter_indices_by_size(self, indices: NDArray[np.int64], max_sizes: Any) -> tuple[Any, list[int]]:
        is_valid = self.num_tokens_vec(indices) <= np.min(max_sizes)
        return indices[is_valid], indices[~is_valid].tolist()

    def collater(self, indices: list[int]) -> dict[str, Any]:
        if not indices:
            return {}
        side_rows = np.divmod(indices, len(self.sides[1]))
        sample: dict[str, Any] = {
            "id": torch.tensor(indices),
            "sentences": [side.collate_rows(rows) for side, rows in zip(self.sides, side_rows, strict=True)],
            "is_aligned": self.is_aligned,
        }
        if self.parallel:
            pair_count = len(self.parallel[0])
            fraction = min(1.0, max(_MIN_PARALLEL_FRACTION, pair_count / len(self)))
            sample_size = min(pair_count, max(1, round(fraction * len(indices))))
            rows = np.random.default_rng(indices).choice(pair_count, sample_size, replace=False)
            sample["parallel"] = [side.collate_rows(rows) for side in self.parallel]
        return sample
