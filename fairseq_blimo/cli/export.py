"""`blimo export`: a lexicon for other programs, or a checkpoint as a model for `blimo translate`."""

import logging
from typing import Any

import click

logger = logging.getLogger(__name__)

_LEXICON_OPTIONS = ("format", "min_score", "min_count", "top_k", "words_only", "no_examples")
_LANGUAGE_OPTIONS = ("source_lang", "target_lang")


@click.command()
@click.argument("source", metavar="LEXICON|CHECKPOINT")
@click.option("-o", "--output", required=True, help="The file to write, or the model's directory.")
@click.option(
    "-s",
    "--source-lang",
    metavar="LANG",
    help="For TBX, columns headed by languages, or an unsupervised checkpoint's direction.",
)
@click.option("-t", "--target-lang", metavar="LANG", help="Likewise.")
@click.option(
    "--format",
    type=click.Choice(["tsv", "csv", "csv-semicolon", "tbx", "muse", "replace-unk", "html"]),
    help="Lexicon: what to write.  [default: by the output's name; .txt is muse]",
)
@click.option("--min-score", type=float, help="Lexicon: leave out entries that score less.")
@click.option("--min-count", type=click.IntRange(1), help="Lexicon: leave out words seen fewer times.")
@click.option("--top-k", type=click.IntRange(1), help="Lexicon: the most translations of one word.")
@click.option("--words-only", is_flag=True, help="Lexicon: leave out punctuation, numbers and URLs.")
@click.option("--no-examples", is_flag=True, help="Lexicon: leave out the example sentences.")
@click.option(
    "--data", metavar="DIR", help="Checkpoint: the directory of its dictionaries.  [default: as trained]"
)
@click.option("--source-tokenizer", metavar="LANG|none", help="Checkpoint: none takes tokenized input.")
@click.option("--target-tokenizer", metavar="LANG|none", help="Checkpoint: none leaves the output tokenized.")
@click.option(
    "--segmenter", metavar="MODEL", help="Checkpoint: the source's `blimo segment` or sentencepiece model."
)
@click.option("--canonical", is_flag=True, help="Checkpoint: the source was segmented with --canonical.")
@click.option("--quantization", type=click.Choice(["int8", "float32"]), help="Checkpoint.  [default: int8]")
def command(source: str, output: str, **options: Any) -> None:
    """Export a lexicon or a checkpoint.

    A LEXICON becomes CSV, TBX, MUSE pairs, fairseq's --replace-unk dictionary or a searchable HTML page.
    A fairseq CHECKPOINT becomes a model for `blimo translate`.
    """
    from fairseq_blimo.deployment.model_directory import is_checkpoint
    from fairseq_blimo.utils.files import check_readable

    check_readable(source)
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    kind = "checkpoint" if is_checkpoint(source) else "lexicon"
    for name in given:
        if name not in _LANGUAGE_OPTIONS and (name in _LEXICON_OPTIONS) != (kind == "lexicon"):
            raise click.UsageError(f"--{name.replace('_', '-')} is not for a {kind}")
    if kind == "lexicon":
        _export_lexicon(source, output, **given)
    else:
        from fairseq_blimo.deployment.export import ExportConfig, export_model

        export_model(source, output, ExportConfig(**given))


def _export_lexicon(
    source: str,
    output: str,
    format: str | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    no_examples: bool = False,
    **selection: Any,
) -> None:
    from fairseq_blimo.errors import InputError
    from fairseq_blimo.lexicon import read_lexicon
    from fairseq_blimo.lexicon.columns import EXAMPLE_COLUMNS
    from fairseq_blimo.lexicon.exporting import (
        export_lexicon,
        select_entries,
        select_export_format,
    )
    from fairseq_blimo.lexicon.tbx import check_tbx
    from fairseq_blimo.utils.files import check_writable

    languages = source_lang, target_lang
    check_writable(output, inputs=(source,))
    format = select_export_format(output, format)
    if format == "tbx":
        check_tbx(languages)
    if format == "replace-unk" and selection.get("top_k", 1) > 1:
        raise InputError("--format replace-unk holds one translation of a word, so --top-k cannot exceed 1")
    lexicon = select_entries(read_lexicon(source, languages), **selection)
    if no_examples:
        lexicon = lexicon.without_columns(*EXAMPLE_COLUMNS)
    entry_count = export_lexicon(lexicon, output, format, languages)
    logger.info("wrote %d entries to %s", entry_count, output)
