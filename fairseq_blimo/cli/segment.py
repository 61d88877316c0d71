"""`blimo segment`: train, apply, undo and score stem-affix segmentation."""

from collections.abc import Callable
from typing import Any

import click


def _parse_depth(value: str) -> int | str:
    if value != "all" and not value.isdecimal():
        raise ValueError(f"{value!r} is neither a count nor 'all'")
    return value if value == "all" else int(value)


def _add_limit_options(function: Callable[..., None]) -> Callable[..., None]:
    depth = click.option(
        "--depth",
        type=_parse_depth,
        metavar="N|all",
        help="Cut at most this many affixes, from the word's end.",
    )
    keep = click.option(
        "--keep-frequent",
        type=click.IntRange(min=0),
        metavar="N",
        help="Leave whole the N most frequent words of the training --text.",
    )
    return depth(keep(function))


def _select_given_options(**limits: Any) -> dict[str, Any]:
    return {name: None if value == "all" else value for name, value in limits.items() if value is not None}


def _filter_standard_input(convert: Callable[[bytes], bytes]) -> None:
    from fairseq_blimo.text.lines import read_blocks
    from fairseq_blimo.utils.files import STANDARD_STREAM, check_writable, open_atomic_output

    check_writable(STANDARD_STREAM, inputs=(STANDARD_STREAM,))
    with open_atomic_output(STANDARD_STREAM, binary=True) as output:
        output.writelines(map(convert, read_blocks(STANDARD_STREAM, verbatim=True)))


@click.group()
def command() -> None:
    """Cut words into a stem and affixes, and join them again."""


@command.command()
@click.argument("annotated", nargs=-1)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--text", multiple=True, metavar="FILE", help="Raw or tokenized text. May be repeated.")
@click.option("--method", type=click.Choice(["stem-affix", "bpe"]), default="stem-affix")
@click.option("--vocab-size", type=click.IntRange(min=1), help="The most pieces for BPE.  [default: 8000]")
@_add_limit_options
@click.option("--surface-only", is_flag=True, help="Learn no canonical forms, which saves most of the time.")
@click.option("--seed", type=click.IntRange(min=0), help="Seed for learning canonical forms.  [default: 0]")
def train(annotated: tuple[str, ...], output: str, text: tuple[str, ...], **options: Any) -> None:
    """Learn a model from ANNOTATED words, or from --text alone.

    Annotations are in the layout of SIGMORPHON, Morpho Challenge, UniMorph or Morfessor.
    By default every affix is cut, but up to 500 frequent words of the --text stay whole.
    """
    from fairseq_blimo.segmentation.training import SegmentationConfig, train_segmenter
    from fairseq_blimo.utils.files import check_writable

    if options["vocab_size"] and options["method"] != "bpe":
        raise click.UsageError("--vocab-size is for --method bpe")
    if options["seed"] is not None and (options["surface_only"] or not annotated):
        raise click.UsageError(
            "--seed is for learning canonical forms: ANNOTATED words without --surface-only"
        )
    check_writable(output, inputs=annotated + text)
    train_segmenter(annotated, text, SegmentationConfig(**_select_given_options(**options))).save(output)


@command.command()
@click.argument("model")
@click.option("--canonical", is_flag=True, help="Restore the morphemes' own forms. `join` cannot undo this.")
@_add_limit_options
def apply(model: str, canonical: bool, **limits: Any) -> None:
    """Segment standard input to standard output, line for line.

    Limits that are not given here are those that MODEL was trained with.
    """
    from fairseq_blimo.segmentation.segmenter import Segmenter

    if canonical and limits["keep_frequent"]:
        raise click.UsageError("--canonical analyses every word, so it takes no --keep-frequent")
    _filter_standard_input(
        Segmenter.load(model, canonical=canonical, **_select_given_options(**limits)).apply_bytes
    )


@command.command()
def join() -> None:
    """Undo `apply`, byte for byte, from standard input to standard output."""
    from fairseq_blimo.segmentation import markers

    _filter_standard_input(lambda block: markers.join(block.decode()).encode())


@command.command()
@click.argument("guess")
@click.argument("gold")
def score(guess: str, gold: str) -> None:
    """Print the morpheme and boundary F1 of GUESS against the annotations in GOLD.

    GUESS is the output of `apply` on GOLD's words ("-" for standard input), or has GOLD's two columns.
    """
    from fairseq_blimo.segmentation.scoring import score_files

    scores = score_files(guess, gold)
    click.echo("unit\tprecision\trecall\tf1")
    for unit, agreement in scores.items():
        click.echo(f"{unit}\t{agreement.precision:.2f}\t{agreement.recall:.2f}\t{agreement.f1:.2f}")
