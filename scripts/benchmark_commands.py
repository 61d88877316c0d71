"""Time every command and its Python function, on a small input and on one ten times larger.

SOURCE and TARGET are tokenized parallel text of at least ten times --lines. docs/speed.md has the results.
"""

import contextlib
import logging
import os
import shlex
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import click
from measure import BLIMO, Cost, measure, print_header, print_row

from fairseq_blimo.alignment.word import WordAligner
from fairseq_blimo.deployment.export import ExportConfig, export_model
from fairseq_blimo.deployment.translator import Translator
from fairseq_blimo.induction import InductionConfig, induce
from fairseq_blimo.lexicon import evaluate, read_lexicon
from fairseq_blimo.lexicon.dictionaries import align_dictionaries
from fairseq_blimo.lexicon.exporting import export_lexicon
from fairseq_blimo.mapping import WordByWord, map_texts
from fairseq_blimo.mapping.fasttext import EmbedConfig, embed
from fairseq_blimo.segmentation.markers import join
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.training import train_segmenter
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.lines import read_lines
from fairseq_blimo.text.tokenizers import Tokenizer
from fairseq_blimo.training import TrainingConfig, train_model

PLUGIN = "--user-dir fairseq_blimo --task lexicon_translation"
MODEL = "--arch lexicon_transformer --encoder-embed-dim 64 --encoder-layers 1 --decoder-layers 1"
CHECKPOINT = "checkpoints/checkpoint_last.pt"
SENTENCES_FOR_ONE_TRANSLATED = 25


class Job(NamedTuple):
    """A shell command, run in the folder of one size, and the same work from Python."""

    name: str
    command: str
    function: Callable[[], object] | None = None


def texts() -> list[Corpus]:
    return [Corpus.read("train.en"), Corpus.read("train.it")]


def induction_job(method: str, output: str) -> Job:
    command = f"blimo induce train.en train.it --method {method} -o {output}"
    return Job(f"induce --method {method}", command, lambda: induce(*texts(), InductionConfig(method=method)))


def export_job(suffix: str) -> Job:
    command = f"blimo export lexicon.tsv -o out.{suffix} -s en -t it"
    return Job(
        f"export, {suffix}",
        command,
        lambda: export_lexicon(read_lexicon("lexicon.tsv"), f"out.{suffix}", languages=("en", "it")),
    )


JOBS = [
    Job(
        "tokenize",
        "blimo tokenize --lang it < train.it",
        lambda: list(map(Tokenizer("it").tokenize, read_lines("train.it"))),
    ),
    induction_job("refined", "lexicon.tsv"),
    induction_job("greedy", "greedy.tsv"),
    induction_job("exact", "exact.tsv"),
    Job(
        "evaluate",
        "blimo evaluate greedy.tsv lexicon.tsv",
        lambda: evaluate(read_lexicon("greedy.tsv"), read_lexicon("lexicon.tsv")),
    ),
    *map(export_job, ("csv", "tbx", "html")),
    Job(
        "dicts",
        "blimo dicts lexicon.tsv -s en -t it --trainpref train --destdir bin --min-count 2",
        lambda: align_dictionaries(read_lexicon("lexicon.tsv"), *(text.vocabulary for text in texts())),
    ),
    Job(
        "segment train --text",
        "blimo segment train --text train.it -o stems.npz",
        lambda: train_segmenter(text=["train.it"]),
    ),
    Job(
        "segment apply",
        "blimo segment apply stems.npz < train.it > segmented.it",
        lambda: Segmenter.load("stems.npz").apply(Path("train.it").read_text("utf-8")),
    ),
    Job(
        "segment join",
        "blimo segment join < segmented.it",
        lambda: join(Path("segmented.it").read_text("utf-8")),
    ),
    Job(
        "embed --epochs 1",
        "blimo embed train.it --epochs 1 -o it.vec",
        lambda: embed(Corpus.read("train.it"), EmbedConfig(epochs=1)),
    ),
    # The exit status is 3 if the small texts give noise, which takes as long.
    Job("map", "blimo map train.en train.it -o mapped.tsv || test $? = 3", lambda: map_texts(*texts())),
    Job(
        "translate LEXICON",
        "blimo translate lexicon.tsv < train.en",
        lambda: WordByWord(read_lexicon("lexicon.tsv")).translate(Corpus.read("train.en")),
    ),
    Job(
        "translate --lm",
        "blimo translate lexicon.tsv --lm train.it < train.en",
        lambda: WordByWord(read_lexicon("lexicon.tsv"), Corpus.read("train.it")).translate(
            Corpus.read("train.en")
        ),
    ),
    Job(
        "align",
        "blimo align train.en train.it --tokenized -o links.txt",
        lambda: WordAligner().align(*texts()),
    ),
    Job(
        "train",
        "blimo train -s en -t it --parallel train.en train.it -o smt",
        lambda: train_model(
            "smt", TrainingConfig(source_lang="en", target_lang="it", parallel=[("train.en", "train.it")])
        ),
    ),
    Job(
        "translate, phrase-based",
        "blimo translate smt < train.en",
        lambda: Translator("smt").translate(read_lines("train.en")),
    ),
    Job(
        "fairseq-preprocess",
        f"fairseq-preprocess {PLUGIN} -s en -t it --srcdict bin/dict.en.txt --tgtdict bin/dict.it.txt "
        "--trainpref train --testpref test --destdir bin --workers 2",
    ),
    Job("fairseq-train, one epoch", f"fairseq-train bin {PLUGIN} {MODEL} --max-epoch 1 --disable-validation"),
    Job(
        "fairseq-generate", f"fairseq-generate bin {PLUGIN} --path {CHECKPOINT} --max-len-a 2 --max-len-b 10"
    ),
    Job(
        "export CHECKPOINT",
        f"blimo export {CHECKPOINT} -o model",
        lambda: export_model(CHECKPOINT, "model", ExportConfig()),
    ),
    Job(
        "translate MODEL",
        "blimo translate model < test.en",
        lambda: Translator("model").translate(list(read_lines("test.en"))),
    ),
]


def write_inputs(folder: Path, paths: dict[str, Path], lines: int) -> None:
    folder.mkdir()
    for language, path in paths.items():
        text = [line + "\n" for line in islice(read_lines(path), lines)]
        if len(text) < lines:
            raise click.ClickException(f"{path} has fewer than {lines} lines")
        (folder / f"train.{language}").write_text("".join(text), "utf-8")
        (folder / f"test.{language}").write_text("".join(text[::SENTENCES_FOR_ONE_TRANSLATED]), "utf-8")


def run_command(job: Job, folder: Path) -> Cost:
    path = f"PATH={shlex.quote(str(Path(BLIMO).parent))}:$PATH"
    return measure(["bash", "-c", f"{path}; {job.command}"], cwd=folder)


def run_function(function: Callable[[], object], folder: Path) -> str:
    os.chdir(folder)
    start = time.perf_counter()
    function()
    return f"{time.perf_counter() - start:.2f} s"


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("target", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--lines", default=5000, help="Lines of the small input.")
@click.option("--skip", multiple=True, type=click.Choice([job.name for job in JOBS]))
def main(source: Path, target: Path, lines: int, skip: tuple[str, ...]) -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        cleanup.callback(os.chdir, Path.cwd())
        folders = [Path(scratch, "small"), Path(scratch, "large")]
        for folder, size in zip(folders, (lines, 10 * lines), strict=True):
            write_inputs(folder, {"en": source, "it": target}, size)
        print_header("Command", "Small", "Ten times", "Python, small", "Python, ten times")
        print_row("`--help`", measure([BLIMO, "--help"], repeats=5), "", "", "")
        for job in JOBS:
            if job.name not in skip:
                commands = [run_command(job, folder) for folder in folders]
                functions = [run_function(job.function, folder) if job.function else "" for folder in folders]
                print_row(f"`{job.name}`", *commands, *functions)


if __name__ == "__main__":
    main()
