"""A repair to fairseq's --amp, for every optimizer.

fairseq unscales gradients through the torch optimizer and then steps through its own wrapper of it.
GradScaler tracks optimizers by identity, so it divided the gradients by the loss scale a second time.
"""

from typing import Any

from fairseq.optim.amp_optimizer import AMPOptimizer


def run_scaled_step(amp_optimizer: Any) -> None:
    amp_optimizer.scaler.step(amp_optimizer.optimizer)
    amp_optimizer.scaler.update()


AMPOptimizer.step = run_scaled_step
