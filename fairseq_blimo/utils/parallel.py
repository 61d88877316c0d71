"""Thread-parallel maps for array work."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from fairseq_blimo.utils.arrays import IntArray
from fairseq_blimo.utils.runtime import get_thread_count, parallel_map, split_balanced_ranges

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_balanced_ranges(function: Callable[[int, int], _Result], costs: IntArray) -> list[_Result]:
    """Call function(start, stop) on all threads, for consecutive ranges of similar total cost."""
    return parallel_map(
        lambda bounds: function(*bounds), split_balanced_ranges(costs + 1, 4 * get_thread_count())
    )


def map_with_serial_blas(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """`parallel_map` with BLAS limited to one thread, so that matrix products do not oversubscribe."""
    with _get_threadpool_controller().limit(limits=1, user_api="blas"):
        return parallel_map(function, items)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()
