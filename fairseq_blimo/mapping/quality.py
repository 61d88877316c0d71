"""An unsupervised quality estimate for mapped vectors."""

import numpy as np

from fairseq_blimo.mapping.result import MappingQuality
from fairseq_blimo.mapping.shared_space import SharedSpace
from fairseq_blimo.utils.arrays import FloatArray, normalize_rows
from fairseq_blimo.utils.csls import CSLS_NEIGHBORHOOD_SIZE, find_csls_neighbors

_MAX_WORD_COUNT = 2000
_MIN_OVERLAP = 0.15
"""Failed mappings of well-trained vectors stay below this."""
_SAMPLING_ERROR_SCALE = 3.0
"""Over the square root of the word count, the overlap that a small vocabulary reaches by chance."""
_BASELINE_COUNT, _MIN_BASELINE_RATIO = 5, 1.6


def estimate_vector_quality(source: FloatArray, target: FloatArray, space: SharedSpace) -> MappingQuality:
    """The share of a frequent word's monolingual neighbors that translate to its translation's neighbors.

    `source` and `target` are the normalized vectors before mapping. If they span few dimensions, any rotation
    preserves neighbors, so the threshold also depends on baselines that only align the principal axes.
    """
    size = min(_MAX_WORD_COUNT, len(source), len(target))
    source, target, k = source[:size], target[:size], max(1, size * CSLS_NEIGHBORHOOD_SIZE // _MAX_WORD_COUNT)
    source_neighbors, target_neighbors = (
        find_csls_neighbors(rows, rows, k + 1).forward.indices[:, 1:] for rows in (source, target)
    )

    def compute_overlap(mapped_source: FloatArray, mapped_target: FloatArray) -> float:
        mapped = normalize_rows(mapped_source), normalize_rows(mapped_target)
        translations = find_csls_neighbors(*mapped).forward.indices[:, 0]
        is_preserved = (
            translations[source_neighbors][:, :, None] == target_neighbors[translations][:, None, :]
        )
        return float(is_preserved.any(axis=1).mean())

    source_scores, target_scores = (
        rows @ np.linalg.svd(rows, full_matrices=False)[2].T for rows in (source, target)
    )
    random_signs = np.random.default_rng(0).choice([-1, 1], (_BASELINE_COUNT, source_scores.shape[1]))
    baseline = np.median([compute_overlap(source_scores * signs, target_scores) for signs in random_signs])
    return MappingQuality(
        "share of a word's neighbours that stay its neighbours",
        compute_overlap(space.source.matrix[:size], space.target.matrix[:size]),
        max(_MIN_OVERLAP, _SAMPLING_ERROR_SCALE / size**0.5, _MIN_BASELINE_RATIO * float(baseline)),
    )
