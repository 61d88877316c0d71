"""A faster forward pass over the weights of fairseq's standard Transformer, for training.

It skips padding, fuses the query, key and value projections, and multiplies in reduced precision.
Shapes: B sentences, T positions, N tokens, C channels.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_blimo.models.attention import AttentionSpans, RaggedLayout
from fairseq_blimo.models.cpu import has_fast_bfloat16

_UNSUPPORTED_FLAGS = (
    "adaptive_input", "adaptive_softmax_cutoff", "base_layers", "checkpoint_activations",
    "cross_self_attention", "decoder_layerdrop", "encoder_layerdrop", "no_cross_attention", "quant_noise_pq",
)  # fmt: skip
_MASK_BUFFER_SIZE = 1 << 22

AttentionFunction = Callable[[Any, Tensor], Tensor]
"""(attention module, its input [N, C]) -> the attention output [N, C], before the output projection."""


def find_unsupported_flag(args: Any) -> str | None:
    """The first setting in `args` that only fairseq's own forward pass implements."""
    flags = [name for name in _UNSUPPORTED_FLAGS if getattr(args, name, None)]
    flags += [
        name
        for name in ("decoder_input_dim", "decoder_output_dim")
        if int(getattr(args, name)) != args.decoder_embed_dim
    ]
    return "--" + flags[0].replace("_", "-") if flags else None


def get_compute_dtype(weight: Tensor, args: Any) -> torch.dtype:
    """The dtype of products with `weight`, by --amp, --fp16 and --cpu-precision."""
    if torch.is_autocast_enabled(weight.device.type):
        return torch.get_autocast_dtype(weight.device.type)
    precision = args.cpu_precision if weight.is_cpu else None
    is_bfloat16 = precision == "bf16" or (precision == "auto" and has_fast_bfloat16(weight.device))
    return torch.bfloat16 if is_bfloat16 else weight.dtype


def get_position_table(stack: Any, length: int) -> Tensor | None:
    """The position embeddings [at most `length`, C] of an encoder or decoder, or None if it has none."""
    if stack.embed_positions is None:
        return None
    shape = 1, min(length, stack.max_positions())
    tokens = torch.full(shape, stack.dictionary.eos(), device=stack.version.device)
    return stack.embed_positions(tokens)[0]


class FastPass:
    """One pass over a model. It caches converted weights, so it must not outlive an update or a `no_grad`."""

    def __init__(self, dtype: torch.dtype, training: bool) -> None:
        self.dtype = dtype
        self.training = training
        self._converted_weights: dict[tuple[nn.Module, ...], tuple[Tensor, Tensor | None]] = {}

    def compute_features(self, encoder: Any, decoder: Any, source: Tensor, previous: Tensor) -> Tensor:
        """The decoder's output [B, T, C], for padded source tokens and shifted target tokens."""
        memory, source_layout = self.encode(encoder, source)
        layout = RaggedLayout(previous != decoder.padding_idx)
        x = self._embed_padded(decoder, previous, layout)
        patterns = layout.build_spans(layout, causal=True), layout.build_spans(source_layout)
        return layout.add_padding(self._decode(decoder, x, memory, *patterns))

    def encode(self, encoder: Any, source: Tensor) -> tuple[Tensor, RaggedLayout]:
        """The encoder's output [N, C] for padded tokens, and its layout."""
        layout = RaggedLayout(source != encoder.padding_idx)
        x = self._embed_padded(encoder, source, layout)
        x = self.run_layers(encoder, x, partial(self._attend_to_self, layout.build_spans(layout)))
        return x.to(self.dtype), layout

    def embed_tokens(self, stack: Any, tokens: Tensor, position_embeddings: Tensor | None) -> Tensor:
        """The input [N, C] of an encoder or decoder's first layer."""
        x = stack.embed_tokens(tokens).float() * stack.embed_scale
        if position_embeddings is not None:
            x = x + position_embeddings
        return self._apply_dropout(self._apply_norm(stack.layernorm_embedding, x), stack.dropout_module.p)

    def run_layers(
        self,
        stack: Any,
        x: Tensor,
        attend_to_self: AttentionFunction,
        attend_to_source: AttentionFunction | None = None,
    ) -> Tensor:
        """Apply all the layers of an encoder or decoder to `x` [N, C]."""
        for layer in stack.layers:
            block = partial(self._run_attention_block, layer.self_attn, attend_to_self)
            x = self._add_residual(layer, layer.self_attn_layer_norm, block, x)
            if attend_to_source is not None:
                block = partial(self._run_attention_block, layer.encoder_attn, attend_to_source)
                x = self._add_residual(layer, layer.encoder_attn_layer_norm, block, x)
            x = self._add_residual(layer, layer.final_layer_norm, partial(self._run_feed_forward, layer), x)
        return self._apply_norm(stack.layer_norm, x)

    def apply_linear(self, x: Tensor, *layers: nn.Linear) -> Tensor:
        """The outputs of `layers`, concatenated along the channels."""
        return functional.linear(x.to(self.dtype), *self._convert_weights(layers, self.dtype))

    def project_heads(self, x: Tensor, *layers: nn.Linear) -> tuple[Tensor, ...]:
        """Queries, keys or values: the output of each of `layers`."""
        output = self.apply_linear(x, *layers)
        output = output.float() if output.is_cpu else output
        return output.chunk(len(layers), 1) if len(layers) > 1 else (output,)

    def compute_attention(
        self, attention: Any, query: Tensor, key: Tensor, value: Tensor, pattern: AttentionSpans
    ) -> Tensor:
        dropout = attention.dropout_module.p if self.training else 0.0
        return pattern.compute_attention(query, key, value, attention.num_heads, dropout)

    def _decode(
        self, decoder: Any, x: Tensor, memory: Tensor, to_self: AttentionSpans, to_source: AttentionSpans
    ) -> Tensor:
        def attend_to_source(attention: Any, x: Tensor) -> Tensor:
            (query,) = self.project_heads(x, attention.q_proj)
            key, value = self.project_heads(memory, attention.k_proj, attention.v_proj)
            return self.compute_attention(attention, query, key, value, to_source)

        return self.run_layers(decoder, x, partial(self._attend_to_self, to_self), attend_to_source)

    def _embed_padded(self, stack: Any, tokens: Tensor, layout: RaggedLayout) -> Tensor:
        positions = stack.embed_positions
        embeddings = None if positions is None else layout.remove_padding(positions(tokens))
        return self.embed_tokens(stack, layout.remove_padding(tokens), embeddings)

    def _attend_to_self(self, pattern: AttentionSpans, attention: Any, x: Tensor) -> Tensor:
        query, key, value = self.project_heads(x, attention.q_proj, attention.k_proj, attention.v_proj)
        return self.compute_attention(attention, query, key, value, pattern)

    def _run_attention_block(self, attention: Any, attend: AttentionFunction, x: Tensor) -> Tensor:
        return self.apply_linear(attend(attention, x), attention.out_proj)

    def _run_feed_forward(self, layer: Any, x: Tensor) -> Tensor:
        hidden = layer.activation_fn(self.apply_linear(x, layer.fc1))
        return self.apply_linear(self._apply_dropout(hidden, layer.activation_dropout_module.p), layer.fc2)

    def _add_residual(
        self, layer: Any, norm: nn.LayerNorm, block: Callable[[Tensor], Tensor], x: Tensor
    ) -> Tensor:
        output = block(self._apply_norm(norm, x) if layer.normalize_before else x)
        x = x + self._apply_dropout(output.float(), layer.dropout_module.p)
        return x if layer.normalize_before else self._apply_norm(norm, x)

    def _apply_norm(self, norm: nn.LayerNorm | None, x: Tensor) -> Tensor:
        if norm is None:
            return x
        return functional.layer_norm(x, x.shape[-1:], *self._convert_weights((norm,), x.dtype), norm.eps)

    def _apply_dropout(self, x: Tensor, rate: float) -> Tensor:
        if not self.training or rate == 0:
            return x
        if not x.is_cpu or x.numel() > _MASK_BUFFER_SIZE // 2:
            return functional.dropout(x, rate)
        # On a CPU, sampling a mask costs as much as the preceding matrix product: slice a precomputed one.
        offset = int(torch.randint(_MASK_BUFFER_SIZE // 2, ()))
        return x * _get_mask_buffer(rate, x.dtype)[offset : offset + x.numel()].view(x.shape)

    def _convert_weights(self, layers: tuple[Any, ...], dtype: torch.dtype) -> tuple[Tensor, Tensor | None]:
        """The concatenated weights and biases of `layers`, in `dtype`."""
        if layers not in self._converted_weights:
            weight = _concatenate([layer.weight.to(dtype) for layer in layers])
            biases = [layer.bias.to(dtype) for layer in layers if layer.bias is not None]
            self._converted_weights[layers] = weight, _concatenate(biases) if biases else None
        return self._converted_weights[layers]


@cache
def _get_mask_buffer(rate: float, dtype: torch.dtype) -> Tensor:
    samples = torch.rand(_MASK_BUFFER_SIZE, generator=torch.Generator().manual_seed(0))
    return ((samples >= rate) / max(1 - rate, math.ulp(1))).to(dtype)


def _concatenate(tensors: list[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat(tensors)
