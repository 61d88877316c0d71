import pytest
import torch
from torch.nn import functional

from fairseq_blimo.criterions.fused_cross_entropy import compute_smoothed_loss, find_token_indices

PAD = 1


@pytest.mark.parametrize("device", ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize(("sentence_count", "word_count"), [(1, 5), (200, 9001)])
def test_loss_and_gradients_match_torch(device, smoothing, dtype, tolerance, sentence_count, word_count):
    torch.manual_seed(0)
    features = torch.randn(sentence_count, 3, 8).to(device).requires_grad_()
    table = (torch.randn(word_count, 8) + 0.3).to(device).requires_grad_()
    target = torch.randint(PAD + 1, word_count, (sentence_count, 3)).to(device)
    target[::4, -1] = PAD
    losses = (
        compute_smoothed_loss(features, table, target, find_token_indices(target, PAD), smoothing, dtype),
        functional.cross_entropy(
            (features @ table.T).flatten(0, 1),
            target.flatten(),
            ignore_index=PAD,
            reduction="sum",
            label_smoothing=smoothing,
        ),
    )
    results = [(loss, *torch.autograd.grad(0.3 * loss, (features, table))) for loss in losses]
    for actual, expected in zip(*results, strict=True):
        assert (actual - expected).norm() <= tolerance * expected.norm()
