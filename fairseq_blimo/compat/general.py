"""Patches to batching, imports, line splitting and error reports. They apply to fairseq's own tasks too."""

import argparse
import logging
import os
import sys
from collections.abc import Iterable
from types import TracebackType
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.data import data_utils
from fairseq.data.indexed_dataset import IndexedCachedDataset, IndexedDataset
from fairseq.file_chunker_utils import Chunker, ChunkLineIterator

import fairseq_blimo
from fairseq_blimo.errors import InputError
from fairseq_blimo.text.lines import read_blocks

logger = logging.getLogger(__name__)

_stock_batch_by_size = data_utils.batch_by_size
_stock_import_user_module = utils.import_user_module
_stock_get_cached_item = IndexedCachedDataset.__getitem__
_stock_excepthook = sys.excepthook


def batch_by_size(indices: Iterable[int], *args: Any, **kwargs: Any) -> list[Any]:
    """fairseq's batches, plus the last one, which it drops unless its size is a multiple of 8."""
    order = indices if isinstance(indices, np.ndarray) else np.fromiter(indices, np.int64)
    if len(order) == 0:
        return []
    batches = list(_stock_batch_by_size(order, *args, **kwargs))
    dropped = order[sum(map(len, batches)) :]
    return [*batches, dropped] if len(dropped) else batches


def get_cached_item(dataset: Any, index: int) -> Any:
    """With --dataset-impl lazy or cached, fairseq reads the first batch before it has prefetched it."""
    is_cached = index in dataset.cache_index
    return _stock_get_cached_item(dataset, index) if is_cached else IndexedDataset.__getitem__(dataset, index)


def import_user_module(args: Any) -> None:
    """Accept any spelling of this package as --user-dir once it is loaded. fairseq calls that a clash."""
    path = getattr(args, "user_dir", None)
    if path is None or os.path.basename(os.path.abspath(path)) != fairseq_blimo.__name__:
        _stock_import_user_module(args)
    elif os.path.isdir(path) and not os.path.samefile(path, fairseq_blimo.__path__[0]):
        logger.warning("--user-dir %s: using the copy already loaded from %s", path, *fairseq_blimo.__path__)


def open_chunk(chunk: Any) -> Any:
    """fairseq-preprocess would end a line at a stray CR, and so shift one side of a parallel text."""
    # Reading the file once also refuses invalid UTF-8 by its line.
    has_line_feeds = [b"\n" in block for block in read_blocks(chunk.path, verbatim=True)]
    chunk.fd = open(chunk.path, encoding="utf-8", newline="\n" if any(has_line_feeds) else None)  # noqa: SIM115
    return ChunkLineIterator(chunk.fd, chunk.start_offset, chunk.end_offset)


def allow_checkpoint_types() -> None:
    """Let `torch.load` rebuild the inert objects in a fairseq checkpoint, and go on refusing all others."""
    numbers = [np.bool_, np.int32, np.int64, np.float32, np.float64]
    torch.serialization.add_safe_globals(
        [
            argparse.Namespace,
            np.ndarray,
            np.dtype,
            np.zeros(0).__reduce__()[0],  # type: ignore[list-item]
            np.float64().__reduce__()[0],  # type: ignore[list-item]
            *(type(np.dtype(number)) for number in numbers),
        ]
    )


def report_error(
    error_type: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    """End a fairseq command on bad input with one line, as `blimo` does."""
    if isinstance(error, InputError):
        print(f"Error: {error}", file=sys.stderr)
    else:
        _stock_excepthook(error_type, error, traceback)


data_utils.batch_by_size = batch_by_size
IndexedCachedDataset.__getitem__ = get_cached_item
Chunker.__enter__ = open_chunk
utils.import_user_module = import_user_module
sys.excepthook = report_error
allow_checkpoint_types()
