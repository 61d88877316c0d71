from argparse import Namespace
from types import SimpleNamespace

import pytest
import torch
from fairseq.data.data_utils import collate_tokens

from fairseq_blimo.data.dictionary import Dictionary
from fairseq_blimo.models.fast_transformer import FastTransformer, set_architecture


@pytest.fixture
def build_transformer():
    """A float32 model with random weights over the 12 tokens of `build_batch`."""

    def build(pre_norm=True, device="cpu", **settings):
        torch.manual_seed(0)
        dictionary = Dictionary()
        dictionary.encode_line("a b c d e f g h")
        args = Namespace(**{"dropout": 0.0, "cpu_precision": "fp32"} | settings)
        set_architecture(args, width=24, layers=2, heads=2, pre_norm=pre_norm)
        task = SimpleNamespace(source_dictionary=dictionary, target_dictionary=dictionary)
        model = FastTransformer.build_model(args, task)
        for parameter in model.parameters():
            parameter.data += 0.2 * torch.randn_like(parameter)
        return model.to(device)

    return build


@pytest.fixture
def build_batch():
    """Random sentences with `lengths` words and </s>, collated by fairseq."""

    def build(lengths, device="cpu", **options):
        sentences = [torch.tensor([*torch.randint(4, 12, (length,)), 2]) for length in lengths]
        return collate_tokens(sentences, pad_idx=1, eos_idx=2, **options).to(device)

    return build
