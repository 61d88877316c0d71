"""Fits the b, m, e, s tagger by regularised maximum likelihood."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array

from fairseq_blimo.segmentation.storage import coarsen
from fairseq_blimo.segmentation.tagger import Tagger, features
from fairseq_blimo.segmentation.words import pack

_L2 = 0.05
# Labels that were found without supervision should be smoothed over, not learned by heart.
_NOISY_L2 = 5.0
_ITERATIONS = 40
_WEIGHT_STEP = 1 / 16
# Below this many letters, even a feature that is seen once is worth having.
_SMALL_DATA = 50_000


def _labels(segmented: Sequence[Sequence[str]]) -> NDArray[np.int64]:
    _, morpheme_offsets = pack([piece for word in segmented for piece in word])
    cut = np.zeros(morpheme_offsets[-1] + 1, dtype=np.int64)
    cut[morpheme_offsets] = 1
    return 2 * cut[:-1] + cut[1:]


def _fit(design: csr_array, labels: NDArray[np.int64], l2: float) -> NDArray[np.float64]:
    """Multinomial logistic regression: weights (features, 4) from `design` (letters, features)."""
    # Steps of like size for rare and frequent features make L-BFGS converge many times sooner.
    scale = ((design.sum(axis=0) + 4.0) ** -0.5).astype(np.float32)[:, None]
    truth = np.eye(4, dtype=np.float32)[labels]

    def loss_and_gradient(scaled: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = scaled.reshape(-1, 4).astype(np.float32) * scale
        scores = np.clip(design @ weights, -60, 60)
        odds = np.exp(scores)
        total = odds @ np.ones((4, 1), dtype=np.float32)
        loss = np.log(total).sum(dtype=float) - (scores * truth).sum(dtype=float)
        gradient = (design.T @ (odds / total - truth) + l2 * weights) * scale
        return loss + l2 / 2 * np.square(weights).sum(dtype=float), gradient.ravel().astype(float)

    options = {"maxiter": _ITERATIONS, "maxcor": 4}
    start = np.zeros(4 * len(scale))
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return fitted.x.reshape(-1, 4) * scale


def train_tagger(segmented: Sequence[Sequence[str]], *, noisy: bool = False) -> Tagger:
    """Learn from `fold`ed words, each given as its pieces."""
    codes, offsets = pack(["".join(word) for word in segmented])
    hashed = np.stack([slots.astype(np.int32) for slots in features(codes, offsets)], axis=1)
    kept = np.bincount(hashed.ravel()) > (len(codes) > _SMALL_DATA)
    present = kept[hashed]
    columns = (np.cumsum(kept, dtype=np.int32) - 1)[hashed[present]]
    rows = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
    design = csr_array((np.ones(len(columns), dtype=np.float32), columns, rows))
    weights = coarsen(_fit(design, _labels(segmented), _NOISY_L2 if noisy else _L2), _WEIGHT_STEP)
    matters = weights.any(axis=1)
    return Tagger(
        slots=np.flatnonzero(kept)[matters].astype(np.int32),
        weights=weights[matters],
        alphabet=np.unique(codes),
    )
