"""fairseq's standard Transformer, trained through the fast pass."""

from argparse import ArgumentParser
from typing import Any

import torch
from fairseq.models import BaseFairseqModel
from fairseq.models.transformer import TransformerModel, base_architecture
from torch import Tensor

from fairseq_blimo.models.fast_pass import FastPass, find_unsupported_flag, get_compute_dtype


def set_defaults(args: Any, **settings: Any) -> None:
    """Fill in the settings that a command or a checkpoint left out."""
    for name, value in settings.items():
        setattr(args, name, getattr(args, name, value))


def set_architecture(args: Any, *, width: int, layers: int, heads: int, pre_norm: bool, **more: Any) -> None:
    """Give a preset's settings as defaults. The decoder follows the encoder."""
    set_defaults(args, encoder_embed_dim=width, encoder_layers=layers, encoder_attention_heads=heads, **more)
    set_defaults(
        args,
        encoder_ffn_embed_dim=4 * args.encoder_embed_dim,
        decoder_layers=layers,
        decoder_attention_heads=args.encoder_attention_heads,
        encoder_normalize_before=pre_norm,
        decoder_normalize_before=pre_norm,
        share_decoder_input_output_embed=True,
        cpu_precision="auto",
    )
    base_architecture(args)


def initialize_copy_attention(decoder: Any, args: Any) -> None:
    """Set the last cross-attention to a scaled identity, so attending to a word favours similar rows."""
    if gain := getattr(args, "copy_gain", 0):
        attention = decoder.layers[-1].encoder_attn
        for projection in (attention.v_proj, attention.out_proj):
            projection.weight.data = gain * torch.eye(*projection.weight.shape)


class FastPassModel(BaseFairseqModel):
    """A model with `args`, an `encoder` and a `decoder`, which trains through the fast pass."""

    @property
    def compute_dtype(self) -> torch.dtype:
        """The dtype of the matrix products in training."""
        return get_compute_dtype(self.decoder.embed_tokens.weight, self.args)

    def create_fast_pass(self) -> FastPass:
        return FastPass(self.compute_dtype, self.training)


# The argparse TransformerModel is the base because the dataclass one ignores flags like --encoder-layers.
class FastTransformer(FastPassModel, TransformerModel):
    """Has exactly the standard weights, and generates through fairseq's own code."""

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument(
            "--cpu-precision",
            choices=["auto", "bf16", "fp32"],
            help="type of the matrix products when training on a CPU; auto is bf16 where the CPU has it",
        )
        parser.add_argument(
            "--copy-gain",
            type=float,
            help="start the last attention to the source as this multiple of the identity; 0 for random",
        )

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        return_all_hiddens: bool = True,
        features_only: bool = False,
        **options: Any,
    ) -> tuple[Tensor, dict[str, Any]]:
        if not self.training or options or find_unsupported_flag(self.args):
            return super().forward(
                src_tokens, src_lengths, prev_output_tokens, return_all_hiddens, features_only, **options
            )
        fast_pass = self.create_fast_pass()
        features = fast_pass.compute_features(self.encoder, self.decoder, src_tokens, prev_output_tokens)
        if features_only:
            return features, {}
        return fast_pass.apply_linear(features, self.decoder.output_projection).float(), {}
