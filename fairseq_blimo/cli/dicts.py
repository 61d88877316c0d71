"""`blimo dicts`: aligned fairseq dictionaries from a lexicon."""

import logging
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

logger = logging.getLogger(__name__)


@click.command()
@click.argument("lexicon")
@click.option("-s", "--source-lang", required=True, help="Source language, as in the file names.")
@click.option("-t", "--target-lang", required=True, help="Target language, as in the file names.")
@click.option("--trainpref", required=True, metavar="PREFIX", help="The tokenized texts are PREFIX.LANG.")
@click.option(
    "--destdir", required=True, type=click.Path(path_type=Path), help="Directory for dict.LANG.txt."
)
@click.option(
    "--pairing",
    type=click.Choice(["lexicon", "random"]),
    default="lexicon",
    help="`random` is the paper's control.",
)
@click.option(
    "--unmatched",
    type=click.Choice(["share", "separate"]),
    default="share",
    help="Words with no partner share an index with one of like frequency, or each get their own.",
)
@click.option("--min-score", type=float, help="Pair only by lexicon entries with at least this score.")
@click.option("--min-count", type=click.IntRange(min=1), default=1, help="Leave out rarer words.")
@click.option("--vocab-size", type=click.IntRange(min=1), help="Keep at most this many words a side.")
@click.option("--seed", type=click.IntRange(min=0), default=1, help="Seed of the random pairing.")
def command(
    lexicon: str, source_lang: str, target_lang: str, trainpref: str, destdir: Path, **options: Any
) -> None:
    """Write two fairseq dictionaries in which a word and its translation have the same index."""
    from fairseq_blimo.errors import InputError
    from fairseq_blimo.lexicon import read_lexicon
    from fairseq_blimo.lexicon.dictionaries import PairingConfig, align_dictionaries, write_dictionaries
    from fairseq_blimo.text.corpus import read_corpora
    from fairseq_blimo.utils.files import check_readable, check_writable

    if source_lang == target_lang:
        raise InputError(f"the source and target languages are both '{source_lang}'")
    is_seed_given = click.get_current_context().get_parameter_source("seed") != ParameterSource.DEFAULT
    if is_seed_given and options["pairing"] != "random":
        raise InputError("--seed is for --pairing random")
    texts = [f"{trainpref}.{language}" for language in (source_lang, target_lang)]
    outputs = [destdir / f"dict.{language}.txt" for language in (source_lang, target_lang)]
    check_readable(lexicon, *texts)
    destdir.mkdir(parents=True, exist_ok=True)
    check_writable(*outputs, inputs=(lexicon, *texts))

    entries = read_lexicon(lexicon, (source_lang, target_lang))
    source, target = (corpus.vocabulary for corpus in read_corpora(texts))
    write_dictionaries(align_dictionaries(entries, source, target, PairingConfig(**options)), outputs)
    logger.info(
        "next: fairseq-preprocess --user-dir fairseq_blimo --task lexicon_translation "
        "-s %s -t %s --srcdict %s --tgtdict %s --trainpref %s ...",
        source_lang, target_lang, *outputs, trainpref,
    )  # fmt: skip
