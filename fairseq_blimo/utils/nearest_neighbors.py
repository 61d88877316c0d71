"""Exact top-k search by dot product between two dense matrices, in tiles, on a CPU or a torch device."""

import shutil
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.parallel import map_with_serial_blas
from fairseq_blimo.utils.runtime import get_thread_count, kernel, split_balanced_ranges

_TILE_SIZE = 768  # A tile of scores is still in the CPU cache when it is scanned.
_DEVICE_BLOCK_SIZE = 1 << 26


class Neighbors(NamedTuple):
    """The top k neighbors of each row, by descending score. Both arrays are (rows, k)."""

    indices: IntArray
    scores: FloatArray


def allocate_neighbors(row_count: int, k: int, initial_score: float = 0.0) -> Neighbors:
    """Empty top-k lists: every slot has index 0 and `initial_score`."""
    return Neighbors(np.zeros((row_count, k), np.int64), np.full((row_count, k), initial_score, np.float32))


@kernel
def insert_neighbor(neighbors: Neighbors, row: int, index: Any, score: Any) -> float:
    """Insert an entry whose score exceeds the lowest of a row's list, and return the new lowest score."""
    slot = neighbors.scores.shape[1] - 1
    while slot and neighbors.scores[row, slot - 1] < score:
        neighbors.scores[row, slot] = neighbors.scores[row, slot - 1]
        neighbors.indices[row, slot] = neighbors.indices[row, slot - 1]
        slot -= 1
    neighbors.scores[row, slot], neighbors.indices[row, slot] = score, index
    return neighbors.scores[row, -1]


@cache
def detect_gpu_device() -> str | None:
    """The torch device of a GPU, or None. Without NVIDIA's driver, torch is not imported."""
    if shutil.which("nvidia-smi") and find_spec("torch") and import_module("torch").cuda.is_available():
        return "cuda"
    return None


def find_nearest_neighbors(
    source: FloatArray,
    target: FloatArray,
    k: int,
    *,
    keep_probability: float = 1.0,
    seed: int = 0,
    device: str | None = None,
) -> tuple[Neighbors, Neighbors]:
    """The k target rows with the largest dot product for each source row, and the reverse.

    Each score is kept with `keep_probability`; a slot left empty has index 0 and score -inf.
    """
    source, target = np.ascontiguousarray(source, np.float32), np.ascontiguousarray(target, np.float32)
    if device := device or detect_gpu_device():
        return _search_with_torch(source, target, k, keep_probability, seed, device)
    return _search_tiles(source, target, k, keep_probability, seed)


def _search_tiles(
    source: FloatArray, target: FloatArray, k: int, keep_probability: float, seed: int
) -> tuple[Neighbors, Neighbors]:
    """Compute both directions in one pass over the tiles of source @ target.T."""
    forward = allocate_neighbors(len(source), min(k, len(target)), -np.inf)

    def scan_rows(bounds: tuple[int, int]) -> Neighbors:
        backward = allocate_neighbors(len(target), min(k, len(source)), -np.inf)
        for first_row in range(*bounds, _TILE_SIZE):
            rows = source[first_row : min(first_row + _TILE_SIZE, bounds[1])]
            for first_column in range(0, len(target), _TILE_SIZE):
                tile = rows @ target[first_column : first_column + _TILE_SIZE].T
                _scan_tile(tile, first_row, first_column, forward, backward, keep_probability, seed)
        return backward

    per_thread = map_with_serial_blas(
        scan_rows, split_balanced_ranges(np.ones(len(source)), get_thread_count())
    )
    return forward, _merge_neighbors(per_thread, min(k, len(source)))


def _merge_neighbors(partial_results: list[Neighbors], k: int) -> Neighbors:
    indices, scores = (np.hstack(arrays) for arrays in zip(*partial_results, strict=True))
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return Neighbors(np.take_along_axis(indices, order, 1), np.take_along_axis(scores, order, 1))


@kernel
def _scan_tile(
    tile: FloatArray,
    first_row: int,
    first_column: int,
    forward: Neighbors,
    backward: Neighbors,
    keep_probability: float,
    seed: int,
) -> None:
    """Update the lists of both directions from a (rows, columns) tile at (first_row, first_column)."""
    column_thresholds = backward.scores[first_column : first_column + tile.shape[1], -1].copy()
    for i in range(len(tile)):
        row = first_row + i
        row_threshold = forward.scores[row, -1]
        for start in range(0, tile.shape[1], 64):
            scores, thresholds = tile[i, start : start + 64], column_thresholds[start : start + 64]
            has_candidate = 0
            for j in range(len(scores)):  # This loop vectorizes, and most chunks have no candidate.
                has_candidate |= scores[j] > min(row_threshold, thresholds[j])
            for j in range(len(scores) * has_candidate):
                column = first_column + start + j
                if scores[j] > row_threshold and _is_kept(row, column, 2 * seed, keep_probability):
                    row_threshold = insert_neighbor(forward, row, column, scores[j])
                if scores[j] > thresholds[j] and _is_kept(row, column, 2 * seed + 1, keep_probability):
                    thresholds[j] = insert_neighbor(backward, column, row, scores[j])


@kernel
def _is_kept(row: int, column: int, seed: int, keep_probability: float) -> bool:
    """A Bernoulli sample from a hash of the coordinates, so that only candidate entries need one."""
    bits = (row << 32 | column) + seed * 0x2545F4914F6CDD1D
    for _ in range(2):
        bits = (bits ^ bits >> 31) * 0x5851F42D4C957F2D
    return (bits >> 32 & 0xFFFFFF) < keep_probability * 0x1000000


def _search_with_torch(
    source: FloatArray, target: FloatArray, k: int, keep_probability: float, seed: int, device: str
) -> tuple[Neighbors, Neighbors]:
    torch = import_module("torch")
    generator = torch.Generator(device).manual_seed(seed)

    def search_direction(queries: Any, keys: Any) -> Neighbors:
        block_results = []
        for block in queries.split(max(1, _DEVICE_BLOCK_SIZE // len(keys))):
            scores = block @ keys.T
            if keep_probability < 1:
                is_dropped = torch.empty_like(scores).uniform_(generator=generator) >= keep_probability
                scores.masked_fill_(is_dropped, -np.inf)
            block_results.append(scores.topk(min(k, len(keys))))
        scores, indices = (torch.cat(blocks).cpu().numpy() for blocks in zip(*block_results, strict=True))
        return Neighbors(indices, scores)

    source_tensor, target_tensor = torch.tensor(source, device=device), torch.tensor(target, device=device)
    return search_direction(source_tensor, target_tensor), search_direction(target_tensor, source_tensor)
