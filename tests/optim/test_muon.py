import copy
from types import SimpleNamespace

import pytest
import torch
from fairseq.optim import AMPOptimizer, FP16Optimizer, MemoryEfficientFP16Optimizer
from omegaconf import OmegaConf

from fairseq_blimo.optim import muon

SHAPES = [(16, 16), (64, 16), (16, 64), (100, 16), (16,)]


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


def create_parameters(device, dtype=torch.float32):
    """The same values in every call, all exact in float16."""
    generator = torch.Generator().manual_seed(0)
    values = [(0.1 * torch.randn(shape, generator=generator)).half() for shape in SHAPES]
    return [torch.nn.Parameter(value.to(device, dtype)) for value in values]


def assert_updates_close(actual, expected, tolerance):
    for initial, first, second in zip(create_parameters(actual[0].device), actual, expected, strict=True):
        assert (first - second).norm() < tolerance * (second - initial).norm()


@pytest.mark.parametrize("has_bfloat16", [False, True])
@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_orthogonalize_keeps_singular_vectors_and_equalizes_values(monkeypatch, has_bfloat16, shape):
    monkeypatch.setattr(muon, "has_fast_bfloat16", lambda device: has_bfloat16)
    torch.manual_seed(0)
    matrices = torch.randn(3, *shape) * torch.tensor([1e-4, 1, 100])[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ muon.orthogonalize_matrices(matrices) @ right.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert 0.6 < values.min() <= values.max() < 1.25
    assert (core - values.diag_embed()).abs().max() < 0.06
    assert not muon.orthogonalize_matrices(torch.zeros(1, 2, 3)).any()


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="requires torch 2.9")
def test_steps_match_torch_muon_and_adamw(device):
    torch.manual_seed(0)
    actual, expected = create_parameters(device), create_parameters(device)
    optimizers = [
        muon.MuonWithAdam(actual, lr=0.01, weight_decay=0.1),
        torch.optim.Muon(expected[:3], lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(expected[3:4], lr=0.01, weight_decay=0.1, betas=(0.9, 0.98)),
        torch.optim.AdamW(expected[4:], lr=0.01, weight_decay=0, betas=(0.9, 0.98)),
    ]
    for _ in range(4):
        for first, second in zip(actual, expected, strict=True):
            second.grad = torch.randn_like(second)
            first.grad = second.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert_updates_close(actual, expected, 0.06)


def build_optimizer(wrapper, parameters):
    config = OmegaConf.create(
        {
            "optimizer": {"_name": "muon", "lr": [0.01], "weight_decay": 0.1},
            "common": {
                "fp16_init_scale": 128,
                "fp16_scale_window": 100,
                "fp16_scale_tolerance": 0.0,
                "fp16_no_flatten_grads": True,
                "threshold_loss_scale": None,
                "min_loss_scale": 1e-4,
            },
        }
    )
    return wrapper.build_optimizer(config, parameters) if wrapper else muon.Muon(config.optimizer, parameters)


def run_updates(optimizer, parameters, seeds):
    """As fairseq's trainer does. The normalized gradients are about 1e-7: subnormal in float16."""
    for seed in seeds:
        torch.manual_seed(seed)
        optimizer.zero_grad()
        optimizer.backward(
            sum((value * torch.randn(value.shape).to(value.device)).sum() for value in parameters)
        )
        optimizer.multiply_grads(1e-7)
        optimizer.clip_grad_norm(0.0)
        optimizer.step()


@pytest.mark.parametrize("wrapper", [AMPOptimizer, FP16Optimizer, MemoryEfficientFP16Optimizer])
def test_mixed_precision_wrappers_match_float32_across_resume(monkeypatch, device, wrapper):
    monkeypatch.setattr(torch.cuda.amp, "GradScaler", lambda **options: torch.GradScaler(device, **options))
    expected = create_parameters(device)
    run_updates(build_optimizer(None, expected), expected, range(4))
    actual = create_parameters(device, torch.float32 if wrapper is AMPOptimizer else torch.float16)
    first = build_optimizer(wrapper, actual)
    run_updates(first, actual, range(2))
    second = build_optimizer(wrapper, actual)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    run_updates(second, actual, range(2, 4))
    assert_updates_close(actual, expected, 0.06)


def test_clip_grad_norm_returns_norm_and_rescales(device):
    parameters = create_parameters(device)
    for parameter in parameters:
        parameter.grad = torch.ones_like(parameter)
    expected_norm = sum(parameter.numel() for parameter in parameters) ** 0.5
    optimizer = muon.Muon(SimpleNamespace(lr=[0.01], weight_decay=0), parameters)
    assert optimizer.clip_grad_norm(2.0).item() == pytest.approx(expected_norm)
    assert parameters[0].grad[0, 0].item() == pytest.approx(2 / expected_norm)
