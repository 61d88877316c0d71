"""The three loops of attention and its gradient, on rows with no padding.

Query n attends to `counts[n]` keys from row `offsets[n]` on.
Shapes: N queries, M keys, at most K keys a query, H heads, C channels. Channels are contiguous.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fairseq_blimo.utils.runtime import kernel

_FAST_MATH = ("reassoc", "contract", "nsz")


class AttentionKernels(NamedTuple):
    """Each takes (pairs [K, N, H], queries [N, C], keys [M, C], offsets [N], counts [N]) and writes one."""

    dot: Callable[..., None]
    """Sets each pair to the product of its query and key."""
    gather: Callable[..., None]
    """Adds to each query its keys, weighted by the pairs."""
    scatter: Callable[..., None]
    """Adds to each key its queries, weighted by the pairs."""


@cache
def compile_kernels(size: int) -> AttentionKernels:
    """Compiled for heads of `size` channels, so that a head stays in vector registers."""

    def dot(pairs: Any, queries: Any, keys: Any, offsets: Any, counts: Any) -> None:
        for n in range(len(queries)):
            for k in range(counts[n]):
                for h in range(pairs.shape[2]):
                    pairs[k, n, h] = _compute_dot_product(queries, n, keys, offsets[n] + k, h * size, size)

    def gather(pairs: Any, queries: Any, keys: Any, offsets: Any, counts: Any) -> None:
        for n in range(len(queries)):
            for k in range(counts[n]):
                for h in range(pairs.shape[2]):
                    _add_scaled(queries, n, keys, offsets[n] + k, h * size, size, pairs[k, n, h])

    def scatter(pairs: Any, queries: Any, keys: Any, offsets: Any, counts: Any) -> None:
        for n in range(len(queries)):
            for k in range(counts[n]):
                for h in range(pairs.shape[2]):
                    _add_scaled(keys, offsets[n] + k, queries, n, h * size, size, pairs[k, n, h])

    return AttentionKernels(*map(kernel, (dot, gather, scatter)))


# Numba leaves loops as short as a head scalar, which is ten times slower, so these two emit vector IR.


@intrinsic(prefer_literal=True)
def _compute_dot_product(_: Any, a: Any, a_row: Any, b: Any, b_row: Any, column: Any, size: Any) -> Any:
    """a[a_row, column : column + size] @ b[b_row, column : column + size]"""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, y = (builder.load(head, align=4) for head in _get_head_pointers(context, builder, signature, args))
        total = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.FloatType(), [ir.FloatType(), x.type]),
            f"llvm.vector.reduce.fadd.v{x.type.count}f32",
        )
        return builder.call(
            total, [ir.FloatType()(0), builder.fmul(x, y, flags=_FAST_MATH)], fastmath=_FAST_MATH
        )

    return types.float32(a, a_row, b, b_row, column, size), generate_code


@intrinsic(prefer_literal=True)
def _add_scaled(_: Any, a: Any, a_row: Any, b: Any, b_row: Any, column: Any, size: Any, scale: Any) -> Any:
    """a[a_row, column : column + size] += scale * b[b_row, column : column + size]"""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointers = _get_head_pointers(context, builder, signature, args)
        x, y = (builder.load(head, align=4) for head in pointers)
        lane = builder.insert_element(x.type(None), args[6], ir.IntType(32)(0))
        scales = builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), x.type.count)(None))
        total = builder.fadd(x, builder.fmul(y, scales, flags=_FAST_MATH), flags=_FAST_MATH)
        builder.store(total, pointers[0], align=4)

    return types.void(a, a_row, b, b_row, column, size, scale), generate_code


def _get_head_pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Pointers to the two vectors that the first six arguments of an intrinsic name."""
    vector = ir.VectorType(ir.FloatType(), signature.args[5].literal_value)
    pointers = []
    for argument_index in (0, 2):
        array_type = signature.args[argument_index]
        array = context.make_array(array_type)(context, builder, args[argument_index])
        item = cgutils.get_item_pointer(
            context, builder, array_type, array, [args[argument_index + 1], args[4]]
        )
        pointers.append(builder.bitcast(item, vector.as_pointer()))
    return pointers
