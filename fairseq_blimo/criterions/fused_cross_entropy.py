"""Label-smoothed cross-entropy computed together with the output layer."""

import math
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from torch import Tensor
from torch.nn import functional

from fairseq_blimo.errors import InputError
from fairseq_blimo.models.cpu import ROW_MULTIPLE

_BLOCK_LOGIT_COUNT = 1 << 21
"""Logits computed at once: what fits in a CPU's cache."""


def find_token_indices(target: Tensor, padding_index: int) -> Tensor:
    """The flat indices of the non-padding tokens. It waits for the GPU, so call it before the model."""
    return (target.flatten() != padding_index).nonzero()[:, 0]


def compute_smoothed_loss(
    features: Tensor, table: Tensor, target: Tensor, indices: Tensor, smoothing: float, dtype: torch.dtype
) -> Tensor:
    """The loss of `target` [B, T] under softmax(`features` [B, T, C] @ `table`.T), summed at `indices`."""
    features, target = features.flatten(0, 1).index_select(0, indices), target.flatten()[indices]
    # The fused form computes gradients before the loss scale is known, which float16 cannot represent.
    if features.is_cpu and dtype != torch.float16 and torch.is_grad_enabled():
        return _FusedLoss.apply(features.float(), table.float(), target, smoothing, dtype)
    logits = functional.linear(features.to(dtype), table.to(dtype)).float()
    return functional.cross_entropy(logits, target, reduction="sum", label_smoothing=smoothing)


class _FusedLoss(torch.autograd.Function):
    """Computes the gradients with the loss, block by block, in one softmax pass over the logits."""

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, table: Tensor, target: Tensor, smoothing: float, dtype: torch.dtype
    ) -> Tensor:
        word_count = len(table)
        converted_table = table.to(dtype)
        mean_row = table.mean(0)
        # Smoothing is uniform, so its part of the loss and of the gradients needs only the mean row.
        loss = smoothing * (features * (table[target] - mean_row)).sum()
        table_gradient = (features.sum(0) * (-smoothing / word_count)).repeat(word_count, 1)
        feature_gradients = []
        # Rows of zeros add nothing to the table's gradient.
        padded_features = functional.pad(features.to(dtype), (0, 0, 0, -len(target) % ROW_MULTIPLE))
        block_size = max(256, _BLOCK_LOGIT_COUNT // word_count // ROW_MULTIPLE * ROW_MULTIPLE)
        for rows, words in zip(padded_features.split(block_size), target.split(block_size), strict=True):
            logits = functional.linear(rows, converted_table)
            logit_gradient = logits.softmax(1)
            target_indices = torch.arange(len(words), device=words.device), words
            probabilities = logit_gradient[target_indices].float()
            loss -= probabilities.clamp_min(torch.finfo().tiny).log().sum()
            logit_gradient[target_indices] = (probabilities - (1 - smoothing)).to(dtype)
            feature_gradients.append((logit_gradient @ converted_table)[: len(words)])
            table_gradient += logit_gradient.T @ rows
        ctx.save_for_backward(torch.cat(feature_gradients) - smoothing * mean_row, table_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        feature_gradient, table_gradient = ctx.saved_tensors
        return feature_gradient * scale, table_gradient * scale, None, None, None


@dataclass
class FusedCrossEntropyConfig(FairseqDataclass):
    label_smoothing: float = field(
        default=0.1, metadata={"help": "share of the target spread over all words"}
    )


@register_criterion("fused_cross_entropy", dataclass=FusedCrossEntropyConfig)
class FusedCrossEntropy(FairseqCriterion):
    """For any Transformer with a plain output layer. It never builds logits for padding."""

    def __init__(self, task: Any, label_smoothing: float) -> None:
        super().__init__(task)
        self.label_smoothing = label_smoothing

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        if getattr(model.decoder, "output_projection", None) is None:
            raise InputError("this model has no plain output layer: give --criterion cross_entropy")
        target = sample["target"]
        indices = find_token_indices(target, self.padding_idx)
        features, _ = model(**sample["net_input"], features_only=True)
        table = model.decoder.output_projection.weight
        dtype = getattr(model, "compute_dtype", table.dtype) if model.training else table.dtype
        loss = compute_smoothed_loss(features, table, target, indices, self.label_smoothing, dtype)
        token_count = sample["ntokens"]
        return loss, token_count, {"loss": loss.detach(), "ntokens": token_count, "nsentences": len(target)}

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        log_loss_in_bits("loss", logging_outputs, "ntokens")

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True


def log_loss_in_bits(name: str, logging_outputs: list[dict[str, Any]], count: str) -> None:
    """Log a summed loss as fairseq does, in bits for each of `count`, unless nothing was counted."""
    total, tokens = (float(sum(log.get(key, 0) for log in logging_outputs)) for key in (name, count))
    if tokens:
        metrics.log_scalar(name, total / tokens / math.log(2), tokens, round=3)
