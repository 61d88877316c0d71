"""`blimo train`: a translator from raw text."""

from typing import Any

import click

from fairseq_blimo.cli._options import columns_option, format_option

_BITEXT_OPTIONS = ("--parallel", "--valid")
_NO_FILE = ""


class _TrainCommand(click.Command):
    """click has no option of one or two values, so a missing second file is filled in before parsing."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [
            word for arg in args for word in (arg.split("=", 1) if arg.startswith(_BITEXT_OPTIONS) else [arg])
        ]
        padded = []
        for index, word in enumerate(words):
            padded.append(word)
            following = words[index + 1] if index + 1 < len(words) else "--"
            if (
                index
                and words[index - 1] in _BITEXT_OPTIONS
                and following.startswith("-")
                and following != "-"
            ):
                padded.append(_NO_FILE)
        return super().parse_args(ctx, padded)


@click.command(cls=_TrainCommand)
@click.option("-s", "--source-lang", metavar="LANG", required=True, help="The language to translate from.")
@click.option("-t", "--target-lang", metavar="LANG", required=True, help="The language to translate into.")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model directory to write.")
@click.option(
    "--parallel",
    nargs=2,
    multiple=True,
    metavar="SOURCE [TARGET]",
    help="Two files of matching lines, or one TSV, CSV, TMX or PO file. May be repeated.",
)
@click.option("--source-mono", metavar="FILE", multiple=True, help="More text in the source language.")
@click.option("--target-mono", metavar="FILE", multiple=True, help="More text in the target language.")
@click.option("--dictionary", "dictionaries", metavar="FILE", multiple=True, help="Word pairs that you know.")
@click.option(
    "--valid",
    nargs=2,
    metavar="SOURCE [TARGET]",
    help="Pairs to tune and score on.  [default: held out from --parallel]",
)
@format_option
@columns_option
def command(
    output: str, parallel: tuple[tuple[str, str], ...], valid: tuple[str, str] | None, **settings: Any
) -> None:
    """Train a translator from raw text, and print its scores on pairs that it did not train on.

    Then: blimo translate MODEL < TEXT
    """
    from fairseq_blimo.training import TrainingConfig, train_model

    bitexts = [list(filter(None, paths)) for paths in parallel]
    config = TrainingConfig(parallel=bitexts, valid=valid and list(filter(None, valid)), **settings)
    click.echo(train_model(output, config))
