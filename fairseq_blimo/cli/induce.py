"""`blimo induce`: a lexicon from parallel text."""

import logging
from typing import Any

import click

from fairseq_blimo.cli._options import columns_option, format_option

logger = logging.getLogger(__name__)


@click.command()
@click.argument("source")
@click.argument("target", required=False)
@click.option("-o", "--output", required=True, help="The lexicon: TSV, or else .csv, .tbx or .html.")
@click.option(
    "-s", "--source-lang", metavar="LANG", help="The source is raw text in this language, such as en."
)
@click.option("-t", "--target-lang", metavar="LANG", help="The target is raw text in this language.")
@click.option("--tokenized", is_flag=True, help="Never tokenize: split at spaces only.")
@click.option(
    "--case",
    type=click.Choice(["lower", "usual", "keep"]),
    help="usual counts in lower case but writes words as the text does.  [default: lower for raw text]",
)
@format_option
@columns_option
@click.option("--phrases", is_flag=True, help="Also find multi-word terms.")
@click.option(
    "--method",
    type=click.Choice(["refined", "greedy", "exact"]),
    default="refined",
    help="greedy is BLIMO as published; exact is the optimal matching of the same matrix.",
)
@click.option("--top-k", type=click.IntRange(1), default=1, help="Translations of one word, at most.")
@click.option("--one-to-one", is_flag=True, help="Use no word twice, on either side.")
@click.option("--reverse", is_flag=True, help="Translate TARGET's words into SOURCE's.")
@click.option("--min-score", type=click.FloatRange(0), default=0.0, help="Leave out entries that score less.")
@click.option("--min-count", type=click.IntRange(1), help="Leave out words seen fewer times.")
@click.option("--words-only", is_flag=True, help="Leave out punctuation, numbers and codes.")
@click.option("--vocab-size", type=click.IntRange(1), help="Use only the most frequent words of each side.")
@click.option("--pin", metavar="FILE", multiple=True, help="Correct pairs, SOURCE's word first. Repeatable.")
@click.option("--forbid", metavar="FILE", multiple=True, help="Wrong pairs, SOURCE's word first. Repeatable.")
@click.option("--examples", is_flag=True, help="Add an example sentence pair to each entry.")
def command(
    source: str,
    target: str | None,
    output: str,
    pin: tuple[str, ...],
    forbid: tuple[str, ...],
    phrases: bool,
    min_count: int | None,
    words_only: bool,
    **options: Any,
) -> None:
    """Induce a lexicon from parallel text.

    Line n of SOURCE translates line n of TARGET. With no TARGET, SOURCE holds both sides: it is a TSV, |||,
    CSV, TMX or PO file. A file may be compressed, and - is standard input.
    """
    from dataclasses import fields

    from fairseq_blimo.errors import InputError
    from fairseq_blimo.induction import InductionConfig
    from fairseq_blimo.induction.constraints import read_constraints
    from fairseq_blimo.induction.glossary import induce_glossary
    from fairseq_blimo.lexicon.exporting import (
        export_lexicon,
        select_entries,
        select_export_format,
    )
    from fairseq_blimo.lexicon.tbx import check_tbx
    from fairseq_blimo.text.parallel import ParallelText, ReadingConfig
    from fairseq_blimo.utils.files import STANDARD_STREAM, check_readable, check_writable

    reading = ReadingConfig(**{field.name: options.pop(field.name) for field in fields(ReadingConfig)})
    output_format = select_export_format(output, default="tsv")
    config = InductionConfig(**options)
    inputs = tuple(filter(None, (source, target, *pin, *forbid)))
    if inputs.count(STANDARD_STREAM) > 1:
        raise InputError("only one input can be standard input")
    check_readable(*inputs)
    check_writable(output, inputs=inputs)
    pinned, forbidden = read_constraints(pin, forbid, (reading.source_lang, reading.target_lang))
    text = ParallelText.read(source, target, reading)
    languages = text.source.language, text.target.language
    if config.reverse:
        languages = languages[::-1]
    if output_format == "tbx":
        check_tbx(languages)
    lexicon = induce_glossary(text, config, pin=pinned, forbid=forbidden, phrases=phrases)
    if min_count or words_only:
        lexicon = select_entries(lexicon, min_count=min_count, words_only=words_only)
    export_lexicon(lexicon, output, output_format, languages)
    logger.info("wrote %d entries to %s", len(lexicon), output)
