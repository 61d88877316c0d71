from argparse import Namespace

import pytest
import torch

from fairseq_blimo.models import attention, fast_pass
from fairseq_blimo.models.fast_pass import FastPass, get_compute_dtype
from fairseq_blimo.models.greedy import GreedySearchConfig, generate_translations

PAD, EOS = 1, 2
BANNED_TOKENS = torch.tensor([0, PAD, 7])
VARIANTS = [
    {},
    {"pre_norm": False, "activation_fn": "gelu", "layernorm_embedding": True},
    {"encoder_learned_pos": True, "decoder_learned_pos": True, "no_scale_embedding": True},
    {"no_token_positional_embeddings": True, "share_decoder_input_output_embed": False},
    {"decoder_embed_dim": 36, "decoder_attention_heads": 3},
]


@pytest.fixture(params=["kernels", "padded", *(["cuda"] if torch.cuda.is_available() else [])])
def backend(request, monkeypatch):
    """Settings for `build_transformer`. `padded` runs the GPU's attention on the CPU."""
    monkeypatch.setattr(attention, "_MAX_KERNEL_THREADS", 10**6 if request.param == "kernels" else 0)
    return {"device": "cuda" if request.param == "cuda" else "cpu"}


def compute_logits_and_gradients(model, source, previous):
    model.zero_grad()
    logits = model(source, None, previous)[0][previous != PAD]
    logits.square().sum().backward()
    return logits.detach(), torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


@pytest.mark.parametrize(
    "settings", [*VARIANTS, {"decoder_output_dim": 8, "share_decoder_input_output_embed": False}]
)
@pytest.mark.parametrize("left_pad", [False, True])
def test_training_matches_fairseq_logits_and_gradients(
    build_transformer, build_batch, backend, settings, left_pad
):
    model, device = build_transformer(**settings, **backend), backend["device"]
    source = build_batch([5, 1, 3], device, left_pad=left_pad)
    previous = build_batch([2, 6, 4], device, left_pad=left_pad, move_eos_to_beginning=True)
    actual, expected = (
        compute_logits_and_gradients(model.train(mode), source, previous) for mode in (True, False)
    )
    torch.testing.assert_close(actual, expected, atol=2e-3, rtol=1e-3)


def test_bfloat16_error_is_small(build_transformer, build_batch):
    model = build_transformer(cpu_precision="bf16")
    source, previous = build_batch([5, 5]), build_batch([3, 3], move_eos_to_beginning=True)
    results = [compute_logits_and_gradients(model.train(mode), source, previous) for mode in (True, False)]
    for actual, expected in zip(*results, strict=True):
        assert 1e-4 < (actual - expected).norm() / expected.norm() < 0.1


@pytest.mark.parametrize(("has_hardware", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_precision_requires_bfloat16_hardware(monkeypatch, has_hardware, expected):
    monkeypatch.setattr(fast_pass, "has_fast_bfloat16", lambda device: has_hardware)
    assert get_compute_dtype(torch.zeros(1), Namespace(cpu_precision="auto")) == expected


def test_plugin_disables_cudnn_attention():
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_dropout_has_expected_rate_and_scale_and_independent_masks():
    ones = torch.ones(200, 500)
    torch.manual_seed(0)
    first, second = (FastPass(torch.float32, training=True)._apply_dropout(ones, 0.2) for _ in range(2))
    assert first.unique().tolist() == [0, 1.25]
    assert (first == 0).float().mean() == pytest.approx(0.2, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.04, abs=0.005)


def generate_without_cache(model, source):
    tokens, banned_tokens = [EOS], BANNED_TOKENS.to(source.device)
    while len(tokens) <= int(1.3 * (len(source) - 1) + 5):
        scores = model(source[None], None, source.new_tensor([tokens]))[0][0, -1]
        scores = scores.index_fill(0, banned_tokens, -torch.inf)
        if len(tokens) == 1:
            scores[EOS] = -torch.inf
        if scores.argmax() == EOS:
            break
        tokens.append(int(scores.argmax()))
    return [*tokens[1:], EOS]


def build_search_config(model, device="cpu", temperature=0.0):
    return GreedySearchConfig(
        model.encoder, model.decoder, BANNED_TOKENS.to(device), torch.float32, temperature
    )


def strip_padding(batch):
    return [row[row != PAD].tolist() for row in batch]


@pytest.mark.parametrize("settings", VARIANTS)
def test_greedy_search_matches_fairseq_without_cache(build_transformer, build_batch, backend, settings):
    model, device = build_transformer(dropout=0.5, **settings, **backend), backend["device"]
    source = build_batch([1, 9, 2, 4, 4, 6, 3, 12, 1, 2, 7, 1], device)
    output = generate_translations(build_search_config(model, device), source)
    assert strip_padding(output) == [generate_without_cache(model.eval(), row[row != PAD]) for row in source]


def test_sampling_follows_model_distribution(build_transformer, build_batch, backend):
    model, device = build_transformer(**backend).eval(), backend["device"]
    source = build_batch([3], device)
    config = build_search_config(model, device, temperature=2.0)
    first_tokens = generate_translations(config, source.repeat(3000, 1))[:, 0].cpu()
    scores = model(source, None, source.new_tensor([[EOS]]))[0][0, 0].cpu()
    expected = (scores.index_fill(0, torch.tensor([*BANNED_TOKENS, EOS]), -torch.inf) / 2).softmax(0)
    torch.testing.assert_close(first_tokens.bincount(minlength=12) / 3000, expected, atol=0.03, rtol=0)
