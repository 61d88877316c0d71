"""`blimo translate`."""

import os
from dataclasses import replace
from typing import Any

import click

from fairseq_blimo.cli._options import source_column_option, target_column_option

_LEXICON_OPTIONS = {"lm", "window", "reverse", "source_lang", "target_lang"}
_MODEL_OPTIONS = {"tokenized", "threads", "glossary"}


@click.command()
@click.argument("model", metavar="MODEL|LEXICON")
@click.option(
    "--beam",
    type=click.IntRange(1, 1000),
    help="Hypotheses kept.  [default: 16, or 5 for a network]",
)
@click.option(
    "--glossary", metavar="FILE", help="MODEL from `blimo train`: terms that must be translated so."
)
@click.option("--tokenized", is_flag=True, help="MODEL from `blimo export`: take and give tokenized text.")
@click.option("--threads", type=click.IntRange(1, 1024), help="MODEL: threads to use.  [default: all cores]")
@click.option("--lm", metavar="TARGET_TEXT", help="LEXICON: text whose language model chooses and reorders.")
@click.option("--window", type=click.IntRange(1, 16), help="With --lm: 1 keeps the word order.  [default: 4]")
@click.option("--reverse", is_flag=True, help="LEXICON: translate from its target language to its source.")
@source_column_option
@target_column_option
def command(model: str, **options: Any) -> None:
    """Translate standard input to standard output, line for line.

    MODEL is a directory from `blimo train` or `blimo export`, which takes raw text to raw text. A LEXICON
    file translates tokenized text word by word, and copies the words that it lacks.
    """
    from fairseq_blimo.deployment.model_directory import is_checkpoint
    from fairseq_blimo.errors import InputError
    from fairseq_blimo.utils.files import check_readable

    given = {name: value for name, value in options.items() if value}
    is_model = os.path.isdir(model)
    if not is_model:
        check_readable(model)
        if is_checkpoint(model):
            raise InputError(f"{model} is a checkpoint: make a model of it with `blimo export`")
    if misplaced := given.keys() & (_LEXICON_OPTIONS if is_model else _MODEL_OPTIONS):
        raise InputError(
            f"--{min(misplaced).replace('_', '-')} does not go with a {'model' if is_model else 'lexicon'}"
        )
    if not is_model and "lm" not in given and (unused := given.keys() & {"beam", "window"}):
        raise InputError(f"--{min(unused)} has no effect on a lexicon without --lm")
    (_translate_with_model if is_model else _translate_with_lexicon)(model, **given)


def _translate_with_model(model: str, **options: Any) -> None:
    from fairseq_blimo.deployment.translator import TranslationConfig, Translator
    from fairseq_blimo.errors import InputError
    from fairseq_blimo.text.streaming import convert_standard_input
    from fairseq_blimo.utils.files import STANDARD_STREAM

    if options.get("glossary") == STANDARD_STREAM:
        raise InputError("standard input is the text to translate; name a file for --glossary")
    convert_standard_input(Translator(model, TranslationConfig(**options)).translate)


def _translate_with_lexicon(
    lexicon: str,
    lm: str | None = None,
    reverse: bool = False,
    source_lang: str | None = None,
    target_lang: str | None = None,
    **search: Any,
) -> None:
    from fairseq_blimo.errors import InputError
    from fairseq_blimo.lexicon import read_lexicon
    from fairseq_blimo.mapping import WordByWord
    from fairseq_blimo.smt.lexicon_decoder import DEFAULT_SEARCH
    from fairseq_blimo.text.corpus import Corpus
    from fairseq_blimo.text.monolingual import read_monolingual_corpora
    from fairseq_blimo.text.streaming import convert_standard_input
    from fairseq_blimo.utils.files import STANDARD_STREAM, check_readable

    if STANDARD_STREAM in (lexicon, lm):
        raise InputError("standard input is the text to translate; name files for LEXICON and --lm")
    check_readable(lm or lexicon)
    if reverse and (source_lang or target_lang):
        raise InputError("--reverse conflicts with -s and -t, which give the direction")
    entries = read_lexicon(lexicon, (source_lang, target_lang))
    translator = WordByWord(
        entries.reversed() if reverse else entries,
        read_monolingual_corpora([lm])[0] if lm else None,
        replace(DEFAULT_SEARCH, **search),
    )
    convert_standard_input(lambda lines: translator.translate(Corpus.from_lines(lines)).lines())
