"""Adversarial mapping with Procrustes refinement (Conneau et al. 2018)."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.mapping.self_learning import solve_procrustes
from fairseq_blimo.utils.arrays import FloatArray, center_and_normalize, normalize_rows
from fairseq_blimo.utils.csls import find_csls_neighbors
from fairseq_blimo.utils.nearest_neighbors import detect_gpu_device
from fairseq_blimo.utils.runtime import show_progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class AdversarialConfig:
    """The defaults are the paper's. A cutoff larger than a vocabulary selects all of it."""

    width: int = 2048
    """Units in each of the discriminator's two hidden layers."""
    epochs: int = 5
    """The mapping is validated after each, and the best one is refined."""
    steps: int = 31_250
    """Updates of the mapping per epoch: a million words per side."""
    rate: float = 0.1
    """The mapping's learning rate. At 1, far fewer steps are needed."""
    rate_decay: float = 0.98
    """Multiplies `rate` after each epoch."""
    validation_tolerance: float = 0.03
    """A larger drop in the mean cosine halves `rate`; a smaller one is noise."""
    batch_size: int = 32
    """Words per side in a batch."""
    discriminator_steps: int = 5
    """Updates of the discriminator per update of the mapping."""
    discriminator_rate: float = 0.1
    """The discriminator's learning rate."""
    input_dropout: float = 0.1
    """Regularizes the discriminator, as `label_smoothing` does, so that its gradient stays informative."""
    label_smoothing: float = 0.1
    orthogonality_weight: float = 0.01
    """The step size of the orthogonalization update, as a share of `rate`."""
    mean_norm: float = 5.0
    """Both sides are scaled to this mean norm, so that one `rate` suits any vectors."""
    sample_words: int = 75_000
    """The most frequent words, from which batches are sampled."""
    validation_words: int = 10_000
    """The most frequent words, on which a mapping is validated."""
    refinement_words: int = 15_000
    """The most frequent words, matched in the Procrustes iterations."""
    refinement_iterations: int = 5


def train_adversarial_mapping(
    source: FloatArray, target: FloatArray, config: AdversarialConfig, seed: int = 0
) -> FloatArray:
    """The nearly orthogonal (dimension, dimension) transform from the space of `source` to that of `target`.

    The GAN trains on the raw vectors, because centering would remove the direction of their mean, the
    first signal that the mapping can learn. Validation and refinement use normalized vectors.
    """
    torch = import_extra("torch", extra="fairseq")
    checkpoints: list[tuple[float, FloatArray]] = []
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        trainer = _GanTrainer(torch, source[: config.sample_words], target[: config.sample_words], config)
        source, target = center_and_normalize(source), center_and_normalize(target)
        validation_rows = source[: config.validation_words], target[: config.validation_words]
        for epoch in range(1, config.epochs + 1):
            for _ in show_progress(range(config.steps), f"epoch {epoch}"):
                trainer.run_step()
            transform = trainer.get_transform()
            if not np.isfinite(transform).all():
                raise InputError(f"the adversarial mapping diverged: try a --rate below {config.rate:g}")
            score = _compute_mean_cosine(*validation_rows, transform)
            logger.info("epoch %d: mean cosine of CSLS pairs %.4f", epoch, score)
            has_regressed = any(score < previous - config.validation_tolerance for previous, _ in checkpoints)
            trainer.mapping_rate *= config.rate_decay * (0.5 if has_regressed else 1.0)
            checkpoints.append((score, transform))

    transform = max(checkpoints, key=lambda checkpoint: checkpoint[0])[1]
    for _ in range(config.refinement_iterations):
        mapped = normalize_rows(source[: config.refinement_words] @ transform)
        source_ids, target_ids = find_csls_neighbors(
            mapped, target[: config.refinement_words]
        ).get_mutual_pairs()
        transform = solve_procrustes(source[source_ids], target[target_ids])
        checkpoints.append((_compute_mean_cosine(*validation_rows, transform), transform))
    return max(checkpoints, key=lambda checkpoint: checkpoint[0])[1]


def _compute_mean_cosine(source: FloatArray, target: FloatArray, transform: FloatArray) -> float:
    """The unsupervised validation criterion: the mean cosine of a mapped row and its CSLS neighbor."""
    mapped = normalize_rows(source @ transform)
    neighbors = target[find_csls_neighbors(mapped, target).forward.indices[:, 0]]
    return float((mapped * neighbors).sum(axis=1).mean())


class _GanTrainer:
    """Trains a discriminator of mapped source vectors and target vectors, and the mapping against it."""

    def __init__(self, torch: Any, source: FloatArray, target: FloatArray, config: AdversarialConfig) -> None:
        nn, device, dimension = torch.nn, detect_gpu_device() or "cpu", source.shape[1]
        self._torch, self._config, self.mapping_rate = torch, config, config.rate
        self._source, self._target = (
            torch.tensor(
                rows * (config.mean_norm / np.linalg.norm(rows, axis=1).mean()), device=device
            ).float()
            for rows in (source, target)
        )
        self._mapping = torch.eye(dimension, device=device, requires_grad=True)
        self._discriminator = nn.Sequential(
            nn.Linear(dimension, config.width),
            nn.LeakyReLU(0.2),
            nn.Linear(config.width, config.width),
            nn.LeakyReLU(0.2),
            nn.Linear(config.width, 1),
        ).to(device)
        labels = [1 - config.label_smoothing] * config.batch_size + [
            config.label_smoothing
        ] * config.batch_size
        self._source_labels = torch.tensor(labels, device=device)

    def get_transform(self) -> FloatArray:
        return np.array(self._mapping.detach().cpu().numpy())

    def run_step(self) -> None:
        """Update the discriminator, then the mapping, and orthogonalize the mapping."""
        config, parameters = self._config, list(self._discriminator.parameters())
        for _ in range(config.discriminator_steps):
            batch = self._sample_batch(self._mapping.detach())
            batch = self._torch.nn.functional.dropout(batch, config.input_dropout)
            self._apply_sgd_update(batch, self._source_labels, parameters, config.discriminator_rate)
        batch = self._sample_batch(self._mapping)
        self._apply_sgd_update(batch, 1 - self._source_labels, [self._mapping], self.mapping_rate)
        weight = self._mapping.data
        weight += config.orthogonality_weight * config.rate * (weight - weight @ weight.T @ weight)

    def _sample_batch(self, transform: Any) -> Any:
        """(2 * batch_size, dimension): mapped source vectors, then target vectors."""
        source, target = (
            rows[self._torch.randint(len(rows), (self._config.batch_size,))]
            for rows in (self._source, self._target)
        )
        return self._torch.cat([source @ transform, target])

    def _apply_sgd_update(self, batch: Any, labels: Any, parameters: list[Any], learning_rate: float) -> None:
        logits = self._discriminator(batch)[:, 0]
        loss = self._torch.nn.functional.binary_cross_entropy_with_logits(logits, labels)
        for parameter, gradient in zip(parameters, self._torch.autograd.grad(loss, parameters), strict=True):
            parameter.data.sub_(gradient, alpha=learning_rate)
