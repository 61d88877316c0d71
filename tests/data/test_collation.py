import numpy as np
import pytest
import torch
from fairseq.data import LanguagePairDataset, indexed_dataset

from fairseq_blimo.data.collation import VectorizedPairDataset
from fairseq_blimo.data.dictionary import Dictionary


def write_random_dataset(prefix, seed):
    generator = np.random.default_rng(seed)
    builder = indexed_dataset.make_builder(f"{prefix}.bin", "mmap", vocab_size=50)
    for length in generator.integers(0, 9, 30):
        builder.add_item(torch.tensor([*generator.integers(4, 50, length), 2]))
    builder.finalize(f"{prefix}.idx")
    return indexed_dataset.make_dataset(str(prefix), "mmap")


@pytest.mark.parametrize("left_pad_source", [False, True])
@pytest.mark.parametrize("left_pad_target", [False, True])
@pytest.mark.parametrize("pad_to_multiple", [1, 4])
def test_vectorized_batches_match_fairseq(tmp_path, left_pad_source, left_pad_target, pad_to_multiple):
    source, target = (write_random_dataset(tmp_path / str(seed), seed) for seed in range(2))
    dictionary = Dictionary()
    pairs = LanguagePairDataset(
        source, source.sizes, dictionary, target, target.sizes, dictionary,
        left_pad_source, left_pad_target, pad_to_multiple=pad_to_multiple,
    )  # fmt: skip
    batches = [np.random.default_rng(0).permutation(30), np.array([29]), np.array([0, 7, 7]), []]
    actual, expected = (
        list(torch.utils.data.DataLoader(dataset, batch_sampler=batches, collate_fn=dataset.collater))
        for dataset in (VectorizedPairDataset.convert(pairs), pairs)
    )
    torch.testing.assert_close(actual, expected)
