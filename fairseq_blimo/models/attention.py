"""Attention over the rows of a batch's non-padding tokens.

On a CPU, torch's attention has a fixed cost for each sentence and head that dominates on short sentences, so
it runs in Numba kernels there.
Shapes: B sentences, T positions, N queries, M keys, at most K keys a query, C channels.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fairseq_blimo.models.attention_kernels import compile_kernels
from fairseq_blimo.models.cpu import ROW_MULTIPLE

_MAX_KERNEL_THREADS = 4
"""The kernels are single-threaded. With more threads than this, torch's attention is faster."""

# cuDNN attention, torch's default for half precision on Hopper, builds an execution plan for each new input
# shape, which makes training and generation several times slower than float32.
torch.backends.cuda.enable_cudnn_sdp(False)

# cuDNN attention, torch's default for half precision on Hopper, builds an execution plan for each new input
# shape, which makes training and generation several times slower than float32.
torch.backends.cuda.enable_cudnn_sdp(False)


class RaggedLayout:
    """Converts between a padded batch [B, T, ...] and the rows [N, ...] of its non-padding tokens.

    The last token is repeated to round N up, and padding is filled with the rows of other tokens.
    """

    def __init__(self, is_token: Tensor) -> None:
        self.padded_length = is_token.size(1)
        self.lengths = is_token.sum(1)
        self.offsets = self.lengths.cumsum(0) - self.lengths
        indices = is_token.flatten().nonzero()[:, 0]
        self._padded_indices = torch.cat([indices, indices[-1:].expand(-len(indices) % ROW_MULTIPLE)])
        self._row_indices = (is_token.flatten().cumsum(0) - 1).clamp_min(0)

    def remove_padding(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._padded_indices)

    def add_padding(self, rows: Tensor) -> Tensor:
        return rows.index_select(0, self._row_indices).unflatten(0, (-1, self.padded_length))

    def build_spans(self, keys: "RaggedLayout", causal: bool = False) -> "AttentionSpans":
        """Each token attends to its own sentence in `keys` or, if `causal`, to the prefix ending with it."""
        sentence_indices = self._padded_indices // self.padded_length
        offsets = keys.offsets[sentence_indices]
        if causal:
            counts = self._row_indices[self._padded_indices] + 1 - offsets
        else:
            counts = keys.lengths[sentence_indices]
        return AttentionSpans(offsets, counts, keys.padded_length, self)


class AttentionSpans(NamedTuple):
    """Query n attends to `key_counts[n]` keys, at most `max_key_count`, from row `key_offsets[n]` on."""

    key_offsets: Tensor
    key_counts: Tensor
    max_key_count: int
    query_layout: RaggedLayout | None = None
    """None if each sentence has one query."""

    def compute_attention(
        self, query: Tensor, key: Tensor, value: Tensor, head_count: int, dropout: float
    ) -> Tensor:
        """The attention output [N, C] for `query` [N, C], from `key` and `value` [M, C]."""
        if not query.is_cpu or torch.get_num_threads() > _MAX_KERNEL_THREADS:
            return self._compute_padded_attention(query, key, value, head_count, dropout)
        scores = _AttentionScores.apply(query, key, self, head_count)
        weights = (scores * (query.size(1) // head_count) ** -0.5).softmax(0)
        return _WeightedSum.apply(functional.dropout(weights, dropout) if dropout else weights, value, self)

    def _compute_padded_attention(
        self, query: Tensor, key: Tensor, value: Tensor, head_count: int, dropout: float
    ) -> Tensor:
        layout = self.query_layout

        def add_padding(rows: Tensor) -> Tensor:
            return layout.add_padding(rows) if layout else rows[:, None]

        positions = torch.arange(self.max_key_count, device=query.device)
        indices = (add_padding(self.key_offsets).amax(1, keepdim=True) + positions).clamp_max(len(key) - 1)
        keys_and_values = (
            rows.index_select(0, indices.flatten()).unflatten(0, indices.shape) for rows in (key, value)
        )
        query, key, value = (
            padded.unflatten(2, (head_count, -1)).transpose(1, 2)
            for padded in (add_padding(query), *keys_and_values)
        )
        mask = positions < add_padding(self.key_counts)[:, None, :, None]
        output = (
            functional.scaled_dot_product_attention(query, key, value, mask, dropout)
            .transpose(1, 2)
            .flatten(2)
        )
        return layout.remove_padding(output) if layout else output[:, 0]


class _AttentionScores(torch.autograd.Function):
    """The dot products [K, N, H] of each query and its keys, and minus infinity past its last key."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, spans: AttentionSpans, head_count: int) -> Tensor:
        ctx.save_for_backward(query, key)
        ctx.spans = spans
        scores = query.new_full((spans.max_key_count, len(query), head_count), -torch.inf)
        _run_kernel("dot", scores, query, key, spans)
        return scores

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        query, key = ctx.saved_tensors
        query_gradient, key_gradient = query.new_zeros(query.shape), key.new_zeros(key.shape)
        _run_kernel("gather", gradient.contiguous(), query_gradient, key, ctx.spans)
        _run_kernel("scatter", gradient.contiguous(), query, key_gradient, ctx.spans)
        return query_gradient, key_gradient, None, None


class _WeightedSum(torch.autograd.Function):
    """Each query's sum [N, C] of its values under `weights` [K, N, H]."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, value: Tensor, spans: AttentionSpans) -> Tensor:
        ctx.save_for_backward(weights, value)
        ctx.spans = spans
        output = value.new_zeros(weights.size(1), value.size(1))
        _run_kernel("gather", weights, output, value, spans)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, value = ctx.saved_tensors
        weight_gradient, value_gradient = torch.zeros_like(weights), value.new_zeros(value.shape)
        _run_kernel("dot", weight_gradient, gradient.contiguous(), value, ctx.spans)
        _run_kernel("scatter", weights, gradient.contiguous(), value_gradient, ctx.spans)
        return weight_gradient, value_gradient, None


def _run_kernel(name: str, pairs: Tensor, queries: Tensor, keys: Tensor, spans: AttentionSpans) -> None:
    # The kernels address raw memory as float32 with contiguous channels.
    assert all(rows.dtype == torch.float32 and rows.stride(1) == 1 for rows in (queries, keys))
    tensors = pairs, queries, keys, spans.key_offsets, spans.key_counts
    kernels = compile_kernels(queries.size(1) // pairs.size(2))
    getattr(kernels, name)(*(tensor.detach().numpy() for tensor in tensors))
