"""Greedy search and sampling with cached keys and values, for back-translation.

Shapes: B sentences, S source positions, T target positions, V words.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from fairseq_blimo.models.attention import AttentionSpans
from fairseq_blimo.models.fast_pass import FastPass, get_position_table

_BATCH_SIZE_MULTIPLE = 8
"""Finished sentences leave the batch in multiples of this, which limits the number of product shapes."""


@dataclass(frozen=True)
class GreedySearchConfig:
    """A translation of n tokens has 1 to 1.3 n + 5 tokens, then </s>."""

    encoder: Any
    decoder: Any
    banned_tokens: Tensor
    """Indices that are never generated."""
    dtype: torch.dtype
    temperature: float = 0.0
    """0 is greedy search."""


@torch.no_grad()
def generate_translations(config: GreedySearchConfig, source: Tensor) -> Tensor:
    """Right-padded translations [B, T] of the padded batch `source` [B, S]."""
    return _Search(config, source).generate_all()


class _Search:
    """The state of a search. Finished sentences leave the batch."""

    def __init__(self, config: GreedySearchConfig, source: Tensor) -> None:
        self._config = config
        self._fast_pass = FastPass(config.dtype, training=False)
        dictionary = config.decoder.dictionary
        self._pad, self._eos = dictionary.pad(), dictionary.eos()
        source_lengths = (source != self._pad).sum(1)
        position_limit = min(config.encoder.max_positions(), config.decoder.max_positions()) - 1
        self._max_lengths = _get_max_length(source_lengths).clamp_max(position_limit)
        self._max_step_count = min(_get_max_length(source.size(1)), position_limit) + 1
        self._position_table = get_position_table(config.decoder, self._max_step_count)

        self._output = source.new_full((len(source), self._max_step_count), self._pad)
        self._is_active = source_lengths > 0
        self._step = 0
        self._sentence_indices = torch.arange(len(source), device=source.device)
        self._tokens = torch.full_like(self._sentence_indices, self._eos)

        memory, layout = self._fast_pass.encode(config.encoder, source)
        self._source_pattern = AttentionSpans(layout.offsets, layout.lengths, layout.padded_length)
        self._cache: dict[Any, tuple[Tensor, ...]] = {}
        for layer in config.decoder.layers:
            attention = layer.encoder_attn
            key, value = self._fast_pass.project_heads(memory, attention.k_proj, attention.v_proj)
            self._cache[attention] = key, value
            # Each sentence has `max_step_count` consecutive rows.
            shape = 2, len(source) * self._max_step_count, key.size(1)
            self._cache[layer.self_attn] = key.new_empty(shape).unbind()

    def generate_all(self) -> Tensor:
        while active_count := int(self._is_active.sum()):
            batch_size = active_count + -active_count % _BATCH_SIZE_MULTIPLE
            if batch_size < len(self._is_active):
                self._select_sentences(self._is_active.argsort(descending=True, stable=True)[:batch_size])
            self._run_step()
        return self._output[:, : self._step]

    def _run_step(self) -> None:
        """Generate the next token of every sentence."""
        decoder, fast_pass, table = self._config.decoder, self._fast_pass, self._position_table
        x = fast_pass.embed_tokens(decoder, self._tokens, None if table is None else table[self._step])
        cache_offsets = self._sentence_indices * self._max_step_count
        key_count = self._step + 1
        pattern = AttentionSpans(cache_offsets, torch.full_like(cache_offsets, key_count), key_count)
        attend_to_self = partial(self._attend_to_self, pattern, cache_offsets + self._step)
        x = fast_pass.run_layers(decoder, x, attend_to_self, self._attend_to_source)
        scores = fast_pass.apply_linear(x, decoder.output_projection)
        scores.index_fill_(1, self._config.banned_tokens, -torch.inf)
        if self._step == 0:
            scores[:, self._eos] = -torch.inf
        temperature = self._config.temperature
        tokens = _sample_tokens(scores.float() / temperature) if temperature else scores.max(1).indices
        self._tokens = tokens.masked_fill_(self._max_lengths <= self._step, self._eos)
        self._output[self._sentence_indices, self._step] = tokens.masked_fill(~self._is_active, self._pad)
        self._is_active &= tokens != self._eos
        self._step += 1

    def _select_sentences(self, indices: Tensor) -> None:
        offsets, counts, max_count, _ = self._source_pattern
        self._source_pattern = AttentionSpans(offsets[indices], counts[indices], max_count)
        self._sentence_indices, self._tokens = self._sentence_indices[indices], self._tokens[indices]
        self._max_lengths, self._is_active = self._max_lengths[indices], self._is_active[indices]

    def _attend_to_self(self, pattern: AttentionSpans, rows: Tensor, attention: Any, x: Tensor) -> Tensor:
        query, key, value = self._fast_pass.project_heads(
            x, attention.q_proj, attention.k_proj, attention.v_proj
        )
        keys, values = self._cache[attention]
        keys.index_copy_(0, rows, key)
        values.index_copy_(0, rows, value)
        return self._fast_pass.compute_attention(attention, query, keys, values, pattern)

    def _attend_to_source(self, attention: Any, x: Tensor) -> Tensor:
        (query,) = self._fast_pass.project_heads(x, attention.q_proj)
        keys, values = self._cache[attention]
        return self._fast_pass.compute_attention(attention, query, keys, values, self._source_pattern)


def _get_max_length(source_length: Any) -> Any:
    """1.3 n + 5, where `source_length` is n tokens and </s>."""
    return (source_length - 1) * 13 // 10 + 5


def _sample_tokens(scores: Tensor) -> Tensor:
    """One sample a row of `scores` [B, V]. torch.multinomial would draw a random number for every word."""
    cumulative = scores.softmax(1).cumsum(1)
    thresholds = (1 - torch.rand_like(cumulative[:, :1])) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, thresholds)[:, 0]
