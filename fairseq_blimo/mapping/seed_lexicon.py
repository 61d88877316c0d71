"""A user's seed lexicon as a matrix over two vocabularies."""

import logging

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.utils.sparse import SparseMatrix, build_sparse_matrix

logger = logging.getLogger(__name__)

_MAX_SWAPPED_RATIO = 1.5


def build_seed_matrix(
    lexicon: Lexicon | None, source_index: dict[str, int], target_index: dict[str, int]
) -> SparseMatrix:
    """(source words, target words) with 1 for each entry whose words occur, as written or in lower case."""
    id_pairs = set()
    if lexicon is not None:
        id_pairs = _find_id_pairs(lexicon.sources, lexicon.targets, source_index, target_index)
        summary = f"{len(id_pairs)} of the seed lexicon's {len(lexicon)} entries are in both vocabularies"
        # Names and numbers occur on both sides, so a reversed lexicon still has some matches.
        swapped_count = len(_find_id_pairs(lexicon.targets, lexicon.sources, source_index, target_index))
        if swapped_count > _MAX_SWAPPED_RATIO * len(id_pairs):
            raise InputError(f"{summary}, but {swapped_count} are with its columns swapped")
        if not id_pairs:
            raise InputError(f"{summary}; is it for these two languages?")
        logger.info("%s", summary)
    rows, columns = np.array(list(id_pairs), np.int64).reshape(-1, 2).T
    return build_sparse_matrix(rows, columns, 1.0, (len(source_index), len(target_index)))


def _find_id_pairs(
    sources: list[str], targets: list[str], source_index: dict[str, int], target_index: dict[str, int]
) -> set[tuple[int, int]]:
    id_pairs = set()
    for source, target in zip(sources, targets, strict=True):
        source_id = source_index.get(source, source_index.get(source.lower()))
        target_id = target_index.get(target, target_index.get(target.lower()))
        if source_id is not None and target_id is not None:
            id_pairs.add((source_id, target_id))
    return id_pairs
