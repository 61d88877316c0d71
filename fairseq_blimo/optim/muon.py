"""Muon (Jordan et al. 2024) for the hidden matrices, and AdamW for the other parameters.

torch.optim.Muon processes one matrix at a time and always in bfloat16, which is slow on a CPU and launches
many small kernels on a GPU.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch import Tensor
from torch.nn.utils import clip_grads_with_norm_, get_total_norm
from torch.optim.adamw import adamw

from fairseq_blimo.models.cpu import has_fast_bfloat16

_MOMENTUM = 0.95
_ADAM_BETAS = (0.9, 0.98)
_ADAM_EPSILON = 1e-8
_ADAM_UPDATE_RMS = 0.2
"""The typical root mean square of an AdamW update. Scaling to it lets one learning rate serve both."""
_MAX_ASPECT_RATIO = 4
"""fairseq passes parameters without names, so a matrix with a larger ratio counts as an embedding table."""


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Bring the singular values of `matrices` [K, M, N] near 1, by five Newton-Schulz iterations."""
    norms = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp_min(1e-12)
    dtype = torch.bfloat16 if has_fast_bfloat16(matrices.device) else matrices.dtype
    x = torch.div(matrices, norms, out=torch.empty_like(matrices, dtype=dtype))
    is_wide = x.size(1) <= x.size(2)
    for _ in range(5):
        gram = x @ x.mT if is_wide else x.mT @ x
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, *((polynomial, x) if is_wide else (x, polynomial)), beta=3.4445)
    return x.to(matrices.dtype)


class MuonWithAdam(torch.optim.Optimizer):
    """Weight decay applies to matrices only. State and arithmetic are float32 for any parameter dtype."""

    # Read by fairseq's --fp16 and --memory-efficient-fp16 wrappers.
    supports_memory_efficient_fp16 = True
    supports_step_with_scale = True
    disable_mem_eff_fp16_loading_hack = True

    def __init__(self, parameters: list[Tensor], lr: float, weight_decay: float) -> None:
        groups: list[dict[str, Any]] = [
            {"params": [parameter for parameter in parameters if _is_hidden_matrix(parameter)]},
            {"params": [table for table in parameters if table.dim() >= 2 and not _is_hidden_matrix(table)]},
            {"params": [vector for vector in parameters if vector.dim() < 2], "weight_decay": 0.0},
        ]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None, scale: float | Tensor = 1.0) -> Any:
        """Update the parameters from their gradients divided by the loss scale `scale`."""
        with torch.enable_grad():
            loss = closure() if closure else None
        updaters = self._apply_muon, self._apply_adamw, self._apply_adamw
        for group, apply_update in zip(self.param_groups, updaters, strict=True):
            parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
            if not parameters:
                continue
            weights, gradients = parameters, [parameter.grad for parameter in parameters]
            if is_converted := parameters[0].dtype != torch.float32:
                weights, gradients = ([tensor.float() for tensor in each] for each in (weights, gradients))
            if scale != 1:
                torch._foreach_div_(gradients, float(scale))
            apply_update(group, weights, gradients, [self.state[parameter] for parameter in parameters])
            if is_converted:
                torch._foreach_copy_(parameters, weights)
        return loss

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        # torch has cast the state to the dtype of its parameter.
        for index, parameter in enumerate(
            chain.from_iterable(group["params"] for group in self.param_groups)
        ):
            for name, value in state_dict["state"].get(index, {}).items():
                self.state[parameter][name] = value.to(parameter.device, torch.float32, copy=True)

    @staticmethod
    def _apply_muon(
        group: dict[str, Any], weights: list[Tensor], gradients: list[Tensor], states: list[dict[str, Tensor]]
    ) -> None:
        indices_by_shape = defaultdict(list)
        for index, (weight, state) in enumerate(zip(weights, states, strict=True)):
            indices_by_shape[weight.shape].append(index)
            if not state:
                state["momentum"] = torch.zeros_like(weight)
        momenta = [state["momentum"] for state in states]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)  # Nesterov momentum.
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        for shape, indices in indices_by_shape.items():
            updates = orthogonalize_matrices(torch.stack([gradients[index] for index in indices]))
            step_size = group["lr"] * _ADAM_UPDATE_RMS * max(shape) ** 0.5
            torch._foreach_sub_([weights[index] for index in indices], updates.unbind(), alpha=step_size)

    @staticmethod
    def _apply_adamw(
        group: dict[str, Any], weights: list[Tensor], gradients: list[Tensor], states: list[dict[str, Tensor]]
    ) -> None:
        for weight, state in zip(weights, states, strict=True):
            if not state:
                state["step"] = weight.new_zeros(())
                state["exp_avg"], state["exp_avg_sq"] = torch.zeros_like(weight), torch.zeros_like(weight)
        means, squares, steps = (
            [state[key] for state in states] for key in ("exp_avg", "exp_avg_sq", "step")
        )
        adamw(
            weights, gradients, means, squares, [], steps, fused=True, amsgrad=False, maximize=False,
            beta1=_ADAM_BETAS[0], beta2=_ADAM_BETAS[1], eps=_ADAM_EPSILON,
            lr=group["lr"], weight_decay=group["weight_decay"],
        )  # fmt: skip


def _is_hidden_matrix(parameter: Tensor) -> bool:
    return parameter.dim() == 2 and max(parameter.shape) <= _MAX_ASPECT_RATIO * min(parameter.shape)


@dataclass
class MuonConfig(FairseqDataclass):
    weight_decay: float = field(default=0.1, metadata={"help": "decoupled weight decay of the matrices"})
    lr: list[float] = field(default=II("optimization.lr"))


@register_optimizer("muon", dataclass=MuonConfig)
class Muon(FairseqOptimizer):
    """`--optimizer muon`"""

    def __init__(self, cfg: Any, params: list[Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = MuonWithAdam(list(params), **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, float]:
        return {"lr": self.cfg.lr[0], "weight_decay": self.cfg.weight_decay}

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> Tensor:
        """Without apex, fairseq launches one kernel a parameter."""
        gradients = [parameter.grad for parameter in self.params if parameter.grad is not None]
        # A float16 norm would overflow.
        if aggregate_norm_fn or any(gradient.dtype != torch.float32 for gradient in gradients):
            return super().clip_grad_norm(max_norm, aggregate_norm_fn)
        norm = get_total_norm(gradients)
        if max_norm > 0:
            clip_grads_with_norm_(self.params, max_norm, norm)
        return norm
