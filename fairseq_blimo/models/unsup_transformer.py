"""One Transformer for both directions, with an encoder and a decoder a language that share layers."""

from argparse import ArgumentParser
from types import SimpleNamespace
from typing import Any

import torch
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import TransformerModel
from torch import Tensor, nn

from fairseq_blimo.errors import InputError
from fairseq_blimo.models.fast_pass import FastPass, find_unsupported_flag
from fairseq_blimo.models.fast_transformer import (
    FastPassModel,
    FastTransformer,
    initialize_copy_attention,
    set_architecture,
)
from fairseq_blimo.models.greedy import GreedySearchConfig, generate_translations


@register_model("unsup_transformer")
class UnsupTransformer(FastPassModel):
    """Sides 0 and 1 are the languages in alphabetical order, so a checkpoint has no direction.

    Each side has its own table for input and output, and so can write only its own words.
    """

    def __init__(self, args: Any, autoencoders: list[Any], source_side: int) -> None:
        super().__init__()
        self.args = args
        self.encoders: Any = nn.ModuleList(model.encoder for model in autoencoders)
        self.decoders: Any = nn.ModuleList(model.decoder for model in autoencoders)
        self.source_side = source_side
        dictionaries = (model.decoder.dictionary for model in autoencoders)
        self._banned = [
            torch.tensor([words.bos(), words.pad(), *words.get_filler_indices()]) for words in dictionaries
        ]

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        FastTransformer.add_args(parser)
        parser.add_argument(
            "--shared-layers",
            type=int,
            help="layers at the top of the encoder and the bottom of the decoder that both languages use",
        )

    @classmethod
    def build_model(cls, args: Any, task: Any) -> "UnsupTransformer":
        if not hasattr(task, "source_side"):
            raise InputError(f"--arch {args.arch} needs --task unsup_translation")
        if flag := find_unsupported_flag(args):
            raise InputError(f"--arch {args.arch} does not support {flag}")
        depth = max(args.encoder_layers, args.decoder_layers)
        shared = depth if args.shared_layers is None else args.shared_layers
        if not 0 <= shared <= depth:
            raise InputError(f"--shared-layers {shared}: the model has {depth} layers")
        args.share_all_embeddings = True  # Within a language.
        first, second = (
            TransformerModel.build_model(
                args, SimpleNamespace(source_dictionary=words, target_dictionary=words)
            )
            for words in task.dictionaries
        )
        for index in range(max(0, args.encoder_layers - shared), args.encoder_layers):
            second.encoder.layers[index] = first.encoder.layers[index]
        for index in range(min(shared, args.decoder_layers)):
            second.decoder.layers[index] = first.decoder.layers[index]
        if shared:
            second.encoder.layer_norm = first.encoder.layer_norm
        for model in (first, second):
            initialize_copy_attention(model.decoder, args)
        return cls(args, [first, second], task.source_side)

    @property
    def encoder(self) -> Any:
        """The encoder of the language given as -s, for fairseq's generators."""
        return self.encoders[self.source_side]

    @property
    def decoder(self) -> Any:
        """The decoder of the language given as -t."""
        return self.decoders[1 - self.source_side]

    def build_directional_model(self) -> TransformerModel:
        """A standard Transformer from -s to -t, on the same weights."""
        return TransformerModel(self.args, self.encoder, self.decoder)

    def get_embedding_table(self, side: int) -> Tensor:
        return self.decoders[side].embed_tokens.weight

    def translate(self, tokens: Tensor, side: int, temperature: float = 0.0) -> Tensor:
        """Translate a right-padded batch out of the language `side`, with no dropout and no gradient."""
        encoder, decoder = self.encoders[side], self.decoders[1 - side]
        banned_tokens = self._banned[1 - side].to(tokens.device)
        config = GreedySearchConfig(encoder, decoder, banned_tokens, self.compute_dtype, temperature)
        return generate_translations(config, tokens)

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor | None,
        prev_output_tokens: Tensor,
        sides: tuple[int, int] | None = None,
        fast_pass: FastPass | None = None,
    ) -> Any:
        """fairseq's logits from -s to -t or, given (source side, target side), the decoder's last states."""
        if sides is None:
            return self.decoder(prev_output_tokens, self.encoder(src_tokens, src_lengths))
        encoder, decoder = self.encoders[sides[0]], self.decoders[sides[1]]
        fast_pass = fast_pass or self.create_fast_pass()
        return fast_pass.compute_features(encoder, decoder, src_tokens, prev_output_tokens)

    def max_positions(self) -> tuple[int, int]:
        return self.encoder.max_positions(), self.decoder.max_positions()

    def max_decoder_positions(self) -> int:
        return self.decoder.max_positions()


@register_model_architecture("unsup_transformer", "unsup_transformer")
def set_default_architecture(args: Any) -> None:
    """Sized for tens of thousands of sentences and half an hour on a CPU."""
    set_architecture(
        args, width=128, layers=3, heads=4, pre_norm=True, dropout=0.15, shared_layers=None, copy_gain=2.0
    )


@register_model_architecture("unsup_transformer", "unsup_transformer_paper")
def set_paper_architecture(args: Any) -> None:
    """The model, loss and noise of Wu et al."""
    loss = {"alpha": "0.5", "word_blank": 0.2, "back_noise": "0", "label_smoothing": 0.0}
    set_architecture(args, width=100, layers=4, heads=4, pre_norm=False, dropout=0.1, shared_layers=3, **loss)
