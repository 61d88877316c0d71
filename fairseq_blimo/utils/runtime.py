"""Decorators for Numba kernels, a thread pool to run them, and progress bars."""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, is_jitted
from numpy.typing import NDArray

from fairseq_blimo.utils.kernel_cache import enable_kernel_cache

Item = TypeVar("Item")
Result = TypeVar("Result")
OtherResult = TypeVar("OtherResult")
Function = TypeVar("Function", bound=Callable[..., Any])


def _create_kernel(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if is_jitted(dispatcher):  # False under NUMBA_DISABLE_JIT.
        enable_kernel_cache(dispatcher)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function with Numba on its first call. It is cached on disk and releases the GIL."""
    return _create_kernel(function)


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose floating-point sums may be reordered, so that they use SIMD."""
    return _create_kernel(function, fastmath={"reassoc", "contract", "arcp", "nsz", "nnan"})


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, numba.intp)
        address = builder.bitcast(builder.gep(data, [offset]), ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # Read access, all cache levels, data cache.
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(function, [address, *flags])

    return numba.void(array, index), generate_code


prefetch = cast(Callable[[NDArray[Any], Any], None], _prefetch)
"""In a kernel, prefetch array.flat[index] of a contiguous array. An out-of-bounds index is safe."""


def get_thread_count() -> int:
    """The number of cores available to this process, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def show_progress(items: Iterable[Item], description: str | None, total: int | None = None) -> Iterable[Item]:
    """Wrap `items` in a progress bar that appears after 0.5 s, if standard error is a terminal."""
    if description is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=description, total=total, delay=0.5, leave=False)


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str | None = None,
    thread_count: int | None = None,
) -> list[Result]:
    """Apply `function` to every item in a thread pool, and return the results in the order of `items`."""
    pool = ThreadPoolExecutor(thread_count or get_thread_count())
    try:
        return list(show_progress(pool.map(function, items), description, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def call_in_parallel(
    first: Callable[[], Result], second: Callable[[], OtherResult]
) -> tuple[Result, OtherResult]:
    """Call two independent functions in a thread pool, and return both results."""
    results: list[Any] = parallel_map(lambda function: function(), [first, second])
    return results[0], results[1]


def split_balanced_ranges(costs: NDArray[Any], range_count: int) -> list[tuple[int, int]]:
    """Split range(len(costs)) into at most `range_count` (start, stop) ranges of similar total cost."""
    cumulative_costs = np.cumsum(costs, dtype=np.float64)
    if not len(cumulative_costs):
        return []
    quantiles = cumulative_costs[-1] * np.arange(1, range_count) / range_count
    boundaries = np.searchsorted(cumulative_costs, quantiles) + 1
    return list(pairwise(sorted({0, *boundaries.tolist(), len(cumulative_costs)})))
