"""A learning rate that reaches zero just as the budget of updates or of time runs out."""

import time
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from omegaconf import II
from torch import distributed

_DEFAULT_WARMUP_UPDATES = 100
_NOMINAL_UPDATES = 10_000
"""The update count that fractions of the budget refer to in a run with no limit."""


class Budget:
    """Measures a run against --max-update and --stop-time-hours. Its clock starts at the first reading."""

    def __init__(self, max_update: int, stop_time_hours: float) -> None:
        self._max_update = max_update
        self._max_seconds = stop_time_hours * 3600
        self._last_timestamp: float | None = None
        self.seconds = 0.0
        """Time used so far, to be saved with a checkpoint."""

    @property
    def is_limited(self) -> bool:
        return self._max_update > 0 or self._max_seconds > 0

    def get_used_fraction(self, num_updates: int) -> float:
        """The fraction used, from 0 to 1. In distributed training all processes must call this together."""
        updates = self._max_update if self.is_limited else _NOMINAL_UPDATES
        fraction = num_updates / updates if updates > 0 else 0.0
        if self._max_seconds > 0:
            now = time.monotonic()
            self.seconds = _broadcast_from_rank_zero(self.seconds + now - (self._last_timestamp or now))
            self._last_timestamp = now
            fraction = max(fraction, self.seconds / self._max_seconds)
        return min(fraction, 1.0)


def _broadcast_from_rank_zero(value: float) -> float:
    """Replicas that read their own clocks would take different steps, and drift apart."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return value
    device = "cuda" if distributed.get_backend() == "nccl" else "cpu"
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    distributed.broadcast(shared, 0)
    return shared.item()


@dataclass
class AnnealConfig(FairseqDataclass):
    warmup_updates: int = field(
        default=0, metadata={"help": f"updates over which the rate rises; 0 means {_DEFAULT_WARMUP_UPDATES}"}
    )
    lr: list[float] = field(default=II("optimization.lr"))
    max_update: int = field(default=II("optimization.max_update"))
    stop_time_hours: float = field(default=II("optimization.stop_time_hours"))


@register_lr_scheduler("anneal", dataclass=AnnealConfig)
class AnnealSchedule(FairseqLRScheduler):
    """Rises linearly, then falls linearly to zero. With no budget it falls as the inverse square root."""

    def __init__(self, cfg: Any, optimizer: Any) -> None:
        super().__init__(cfg, optimizer)
        self._budget = Budget(cfg.max_update, cfg.stop_time_hours)
        self._peak_lr = cfg.lr[0]
        self._warmup_updates = cfg.warmup_updates or _DEFAULT_WARMUP_UPDATES

    def step_update(self, num_updates: int) -> float:
        warmup_factor = min(1.0, (num_updates + 1) / self._warmup_updates)
        if self._budget.is_limited:
            decay_factor = 1 - self._budget.get_used_fraction(num_updates)
        else:
            decay_factor = min(1.0, (10 * self._warmup_updates / (num_updates + 1)) ** 0.5)
        self.optimizer.set_lr(self._peak_lr * warmup_factor * decay_factor)
        return self.optimizer.get_lr()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"seconds": self._budget.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._budget.seconds = state_dict.get("seconds", 0.0)
