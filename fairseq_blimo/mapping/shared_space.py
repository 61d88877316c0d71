"""Word vectors of two languages in one space, and their lexicons."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.mapping.transforms import VectorTransform
from fairseq_blimo.mapping.vectors import Vectors
from fairseq_blimo.utils.arrays import normalize_rows
from fairseq_blimo.utils.csls import find_csls_neighbors
from fairseq_blimo.utils.nearest_neighbors import Neighbors

_INVERSE_TEMPERATURE = 30.0
"""Of the softmax that turns a word's CSLS scores into probabilities."""


class SharedSpace(NamedTuple):
    """Both languages' vectors after mapping, and the transforms that produced them."""

    source: Vectors
    target: Vectors
    source_transform: VectorTransform
    target_transform: VectorTransform


def lexicon_from_vectors(source: Vectors, target: Vectors, top_k: int = 5) -> Lexicon:
    """Each source word's `top_k` translations by CSLS, from vectors that are already in one space."""
    check_dimensions(source, target)
    return extract_lexicons(source, target, top_k)[0]


def extract_lexicons(source: Vectors, target: Vectors, top_k: int) -> tuple[Lexicon, Lexicon]:
    """The CSLS lexicons from source to target and from target to source."""
    result = find_csls_neighbors(normalize_rows(source.matrix), normalize_rows(target.matrix), top_k)
    return (
        _build_lexicon(source.words, target.words, result.forward),
        _build_lexicon(target.words, source.words, result.backward),
    )


def check_dimensions(source: Vectors, target: Vectors) -> None:
    """Refuse vectors of different dimensions."""
    if source.matrix.shape[1] != target.matrix.shape[1]:
        raise InputError(
            f"the source vectors have dimension {source.matrix.shape[1]} "
            f"and the target vectors {target.matrix.shape[1]}"
        )


def _build_lexicon(source_words: list[str], target_words: list[str], neighbors: Neighbors) -> Lexicon:
    weights = np.exp(_INVERSE_TEMPERATURE * (neighbors.scores - neighbors.scores[:, :1]), dtype=np.float64)
    return Lexicon(
        [word for word in source_words for _ in range(neighbors.indices.shape[1])],
        [target_words[index] for index in neighbors.indices.ravel().tolist()],
        (weights / weights.sum(axis=1, keepdims=True)).ravel(),
        {"csls": neighbors.scores.ravel()},
    )
