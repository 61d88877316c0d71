"""`blimo evaluate`: score lexicons against a gold dictionary."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from fairseq_blimo.cli._options import source_column_option, target_column_option

if TYPE_CHECKING:
    from fairseq_blimo.lexicon import Evaluation
    from fairseq_blimo.text.vocabulary import Vocabulary

_POSITIVE_INTEGER = click.IntRange(1)


@click.command()
@click.argument("lexicons", metavar="LEXICON...", nargs=-1, required=True)
@click.argument("gold")
@source_column_option
@target_column_option
@click.option(
    "--source-text", metavar="FILE", help="Count only gold words in this text, and bin by frequency."
)
@click.option("--target-text", metavar="FILE", help="Count only gold words with a translation in this text.")
@click.option("--top", type=_POSITIVE_INTEGER, help="Use only this many of each text's most frequent words.")
@click.option(
    "--gold-words", type=_POSITIVE_INTEGER, help="Use only this many words, from the start of GOLD."
)
@click.option(
    "--bin-size",
    type=_POSITIVE_INTEGER,
    help="Bin by runs of this many GOLD words: 300 for the Dinu test set.",
)
@click.option("--plot", metavar="FILE", help="Draw P@1 by bin, as .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each lexicon.")
def command(
    lexicons: tuple[str, ...],
    gold: str,
    source_lang: str | None,
    target_lang: str | None,
    source_text: str | None,
    target_text: str | None,
    top: int | None,
    gold_words: int | None,
    bin_size: int | None,
    plot: str | None,
    as_json: bool,
) -> None:
    """Score lexicons against a gold dictionary.

    A gold word that a lexicon lacks is wrong. Give the two texts to count only the words that could be found.
    """
    from fairseq_blimo.errors import InputError
    from fairseq_blimo.lexicon import evaluate, read_lexicon
    from fairseq_blimo.lexicon.precision_plot import check_plot_path, plot_precision
    from fairseq_blimo.utils.files import check_readable, check_writable

    if top and not (source_text or target_text):
        raise InputError("--top needs --source-text or --target-text")
    inputs = (*lexicons, gold, *filter(None, (source_text, target_text)))
    check_readable(*inputs)
    if plot:
        check_plot_path(plot)
        check_writable(plot, inputs=inputs)
    languages = source_lang, target_lang
    gold_lexicon = read_lexicon(gold, languages)
    source, target = _read_vocabularies([source_text, target_text], top)
    evaluations = {
        path: evaluate(
            read_lexicon(path, languages),
            gold_lexicon,
            source,
            target,
            bin_size=bin_size,
            gold_words=gold_words,
        )
        for path in lexicons
    }
    if as_json:
        for path, evaluation in evaluations.items():
            click.echo(json.dumps({"lexicon": path, **asdict(evaluation)}))
    else:
        click.echo("\n\n".join(_format_table(path, evaluation) for path, evaluation in evaluations.items()))
    if plot:
        plot_precision(evaluations, plot)


def _read_vocabularies(paths: list[str | None], size: int | None) -> "list[Vocabulary | None]":
    if not any(paths):
        return [None] * len(paths)
    from fairseq_blimo.text.corpus import read_corpora

    corpora = iter(read_corpora(list(filter(None, paths))))
    return [next(corpora).vocabulary.top(size) if path else None for path in paths]


def _format_table(title: str, evaluation: "Evaluation") -> str:
    from fairseq_blimo.lexicon.evaluation import format_bin_label

    groups = {"all": evaluation.all, "differing": evaluation.differing}
    groups |= {format_bin_label(name): group for name, group in evaluation.bins.items()}
    groups |= {f"score >= {threshold}": group for threshold, group in evaluation.by_score.items()}
    rows = [title, f"{'':18}{'words':>8}{'P@1':>8}{'P@5':>8}{'coverage':>10}"]
    for name, group in groups.items():
        if group.words:
            rows.append(
                f"{name:18}{group.words:8}{group.p_at_1:8.1f}{group.p_at_5:8.1f}{group.coverage:10.1f}"
            )
    return "\n".join(rows)
