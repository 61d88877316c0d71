"""A Transformer with one table for the encoder, the decoder and the output layer."""

from argparse import ArgumentParser
from typing import Any

from fairseq.models import register_model, register_model_architecture
from torch import nn

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import read_lexicon
from fairseq_blimo.lexicon.dictionaries import are_aligned
from fairseq_blimo.models.fast_transformer import (
    FastTransformer,
    initialize_copy_attention,
    set_architecture,
    set_defaults,
)
from fairseq_blimo.models.source_embeddings import PartlySharedEmbedding, TranslatedEmbedding

_MAX_PRIVATE_WORD_COUNT = 1500


def check_aligned(args: Any, task: Any) -> None:
    """Refuse dictionaries in which equal indices mean nothing. A joined dictionary is aligned with itself."""
    if getattr(args, "separate_tables", False) or getattr(args, "source_lexicon", None):
        return
    source, target = (
        side.symbols[side.nspecial :] for side in (task.source_dictionary, task.target_dictionary)
    )
    if source != target and not are_aligned(source, target):
        raise InputError(
            f"dict.{task.cfg.source_lang}.txt and dict.{task.cfg.target_lang}.txt in {task.cfg.data} "
            "are not aligned: make them with `blimo dicts`, and give both, unedited, to fairseq-preprocess "
            "as --srcdict and --tgtdict; or keep them, and give --source-lexicon"
        )


@register_model("lexicon_transformer")
class LexiconTransformer(FastTransformer):
    """Row i of the table serves source word i and target word i, which the lexicon has paired."""

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument(
            "--separate-tables", action="store_true", help="give the encoder its own table, as a baseline"
        )
        parser.add_argument(
            "--private-dim",
            type=int,
            help="channels of a source word that it does not share with its translation",
        )
        parser.add_argument(
            "--source-lexicon",
            metavar="FILE",
            help="make each source word from its translations' rows; the dictionaries need not be aligned",
        )
        parser.add_argument(
            "--private-words",
            type=int,
            help=f"with --source-lexicon, how many frequent source words also have a row of their own: "
            f"by default a third of them, up to {_MAX_PRIVATE_WORD_COUNT}",
        )

    @classmethod
    def build_model(cls, args: Any, task: Any) -> "LexiconTransformer":
        set_defaults(args, separate_tables=False, private_dim=0, source_lexicon=None, private_words=None)
        _check_flags(args)
        if args.separate_tables:
            return super().build_model(args, task)
        check_aligned(args, task)
        args.share_all_embeddings = False  # It asks for what happens below, but demands equal words.
        model = super().build_model(args, task)
        model.encoder.embed_tokens = _build_source_embedding(args, task, model.decoder.embed_tokens)
        initialize_copy_attention(model.decoder, args)
        return model


def _check_flags(args: Any) -> None:
    if sum(map(bool, (args.separate_tables, args.private_dim, args.source_lexicon))) > 1:
        raise InputError("choose one of --separate-tables, --private-dim and --source-lexicon")
    if not 0 <= args.private_dim < args.encoder_embed_dim:
        raise InputError(f"--private-dim must be from 0 to {args.encoder_embed_dim - 1}")
    if (args.private_words or 0) < 0:
        raise InputError("--private-words must not be negative")
    if not args.separate_tables and args.encoder_embed_dim != args.decoder_embed_dim:
        raise InputError("one table needs --decoder-embed-dim to equal --encoder-embed-dim")


def _build_source_embedding(args: Any, task: Any, table: nn.Embedding) -> nn.Module:
    if not args.source_lexicon:
        return PartlySharedEmbedding(table, args.private_dim) if args.private_dim else table
    if not hasattr(task, "is_training"):
        raise InputError("--source-lexicon needs --task lexicon_translation")
    source, target = task.source_dictionary, task.target_dictionary
    if args.private_words is None:
        args.private_words = min(_MAX_PRIVATE_WORD_COUNT, len(source) // 3)
    embedding = TranslatedEmbedding(table, source, args.private_words)
    if task.is_training:
        embedding.set_translations(read_lexicon(args.source_lexicon), source, target, task.cfg.source_lang)
    return embedding


@register_model_architecture("lexicon_transformer", "lexicon_transformer")
def set_default_architecture(args: Any) -> None:
    """Sized for tens of thousands of pairs and minutes on a CPU."""
    set_architecture(args, width=192, layers=3, heads=4, pre_norm=True, dropout=0.15, copy_gain=2.0)


@register_model_architecture("lexicon_transformer", "lexicon_transformer_paper")
def set_paper_architecture(args: Any) -> None:
    """The width of Chi et al., with the depth and dropout of the base Transformer."""
    set_architecture(args, width=256, layers=6, heads=8, pre_norm=False, dropout=0.1)
