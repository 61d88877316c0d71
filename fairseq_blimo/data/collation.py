"""Batches gathered from a binarized file in one NumPy operation.

fairseq reads and copies one sentence at a time, which takes longer than a training step on a GPU.
"""

from typing import Any

import numpy as np
import torch
from fairseq.data import LanguagePairDataset
from fairseq.data.data_utils import collate_tokens
from fairseq.data.indexed_dataset import MMapIndexedDataset
from numpy.typing import NDArray
from torch import Tensor


def gather_sentences(
    dataset: Any, indices: NDArray[Any], padding_index: int, left_pad: bool = False
) -> Tensor:
    """The sentences at `indices` of one of fairseq's indexed datasets, as a padded batch [B, T]."""
    if not isinstance(dataset, MMapIndexedDataset):
        return collate_tokens([dataset[int(index)] for index in indices], padding_index, left_pad=left_pad)
    tokens = np.frombuffer(dataset._bin_buffer, dataset._index.dtype)
    offsets, lengths = (
        dataset._index._pointers[indices, None] // tokens.itemsize,
        dataset.sizes[indices, None],
    )
    positions = np.arange(lengths.max()) - (lengths.max() - lengths if left_pad else 0)
    batch = tokens.take(offsets + positions, mode="clip").astype(np.int64)
    return torch.from_numpy(np.where((positions >= 0) & (positions < lengths), batch, padding_index))


class VectorizedPairDataset(LanguagePairDataset):
    """Gives torch's DataLoader the same batches as its base class."""

    @classmethod
    def convert(cls, pairs: Any) -> Any:
        """`pairs` with vectorized collation, or unchanged if it has options that only fairseq implements."""
        has_options = (
            pairs.align_dataset is not None
            or pairs.constraints is not None
            or pairs.src_lang_id is not None
            or pairs.tgt_lang_id is not None
            or pairs.pad_to_multiple != 1
        )
        if has_options or not all(isinstance(side, MMapIndexedDataset) for side in (pairs.src, pairs.tgt)):
            return pairs
        converted = cls.__new__(cls)
        converted.__dict__ = dict(vars(pairs))
        return converted

    def __getitems__(self, indices: Any) -> NDArray[np.int64]:
        """DataLoader passes the result to `collater`, in place of a list of items."""
        return np.asarray(indices, np.int64)

    def collater(self, samples: Any, pad_to_length: Any = None) -> dict[str, Any]:
        if not isinstance(samples, np.ndarray) or len(samples) == 0:
            return super().collater(samples, pad_to_length)
        pad = self.src_dict.pad()
        source_lengths, order = torch.from_numpy(self.src_sizes[samples]).long().sort(descending=True)
        indices = samples[order.numpy()]
        target = gather_sentences(self.tgt, indices, pad, self.left_pad_target).numpy()
        is_padding, target_lengths = target == pad, self.tgt_sizes[indices]
        previous = np.where(is_padding, pad, np.roll(target, 1, 1))
        previous[np.arange(len(indices)), is_padding.argmin(1)] = self.eos
        return {
            "id": torch.from_numpy(indices),
            "nsentences": len(indices),
            "ntokens": int(target_lengths.sum()),
            "net_input": {
                "src_tokens": gather_sentences(self.src, indices, pad, self.left_pad_source),
                "src_lengths": source_lengths,
                "prev_output_tokens": torch.from_numpy(previous),
            },
            "target": torch.from_numpy(target),
        }
