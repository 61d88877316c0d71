"""Accuracy and cost of `blimo induce`, beside its peers in the same run. docs/induction.md has the results.

DATA holds the corpora named in CORPORA, and their gold dictionaries in DATA/gold.
"""

import os
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import click
import numpy as np
from measure import BLIMO, Cost, measure, print_header, print_row

from fairseq_blimo.induction import InductionConfig, Ingredients, induce
from fairseq_blimo.lexicon import Evaluation, Lexicon, evaluate, read_lexicon
from fairseq_blimo.text.corpus import Corpus

SCRIPTS = Path(__file__).parent
CORPORA = {
    "europarl_en_fr": ("europarl_en_fr/train.en", "europarl_en_fr/train.fr", "muse.en-fr.txt"),
    "kyoto_ja_en": ("kyoto_ja_en/train.ja", "kyoto_ja_en/train.en", "muse.ja-en.txt"),
    "libreoffice_en_it": ("libreoffice/en-it.en", "libreoffice/en-it.it", "muse.en-it.txt"),
    "libreoffice_en_tr": ("libreoffice/en-tr.en", "libreoffice/en-tr.tr", "muse.en-tr.txt"),
    "europarl_en_it": ("europarl_en_it/train.en", "europarl_en_it/train.it", "dinu.en-it.txt"),
}
ABLATIONS = {
    "all ingredients": Ingredients(),
    "no word order": Ingredients(word_order=False),
    "no spelling": Ingredients(spelling=False),
    "no morphology": Ingredients(morphology=False),
    "no guesses": Ingredients(guesses=False),
    "one pass": Ingredients(passes=1),
    "no pass": Ingredients(passes=0),
    "none of them": Ingredients(passes=0, spelling=False, morphology=False, guesses=False),
}
ONE_DIRECTION_WEIGHT = 0.01
read_corpus = cache(Corpus.read)


class Task:
    def __init__(self, data: Path, name: str, scratch_directory: Path) -> None:
        source, target, gold = CORPORA[name]
        self.name, self.scratch_directory = name, scratch_directory
        self.paths, self._gold = (data / source, data / target), data / "gold" / gold

    def score_lexicon(self, lexicon: Lexicon) -> Evaluation:
        vocabularies = (read_corpus(path).vocabulary for path in self.paths)
        return evaluate(lexicon, read_lexicon(self._gold), *vocabularies)

    def run_blimo(self, method: str) -> tuple[Cost, Lexicon]:
        output = self.scratch_directory / "lexicon.tsv"
        cost = measure([BLIMO, "induce", *self.paths, "--method", method, "-o", output], repeats=3)
        return cost, read_lexicon(output)

    def build_lexicon_from_links(self, *files: Path) -> Lexicon:
        """Each word's most linked translation; a link in only one of the files has a low weight."""
        link_counts: dict[str, Counter] = defaultdict(Counter)
        texts = (path.read_bytes().decode().split("\n")[:-1] for path in (*self.paths, *files))
        for source, target, *lines in zip(*texts, strict=True):
            words, target_words, links = source.split(), target.split(), [set(line.split()) for line in lines]
            intersection = set.intersection(*links)
            for link in sorted(set.union(*links)):
                row, column = map(int, link.split("-"))
                link_counts[words[row]][target_words[column]] += (
                    1 if link in intersection else ONE_DIRECTION_WEIGHT
                )
        return Lexicon.from_entries((word, *counts.most_common(1)[0]) for word, counts in link_counts.items())

    def print_results(self, results: dict[str, tuple[Cost, Lexicon]]) -> None:
        """One row a system, with its time as a multiple of the first one's."""
        reference = next(iter(results.values()))[0].seconds
        for system, (cost, lexicon) in results.items():
            score = self.score_lexicon(lexicon)
            print_row(
                self.name, system, score.all.p_at_1, score.differing.p_at_1, cost, cost.seconds / reference
            )


@click.group(chain=True, help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--corpus", type=click.Choice(list(CORPORA)), multiple=True, help="Default: all.")
@click.pass_context
def main(context: click.Context, data: Path, corpus: tuple[str, ...]) -> None:
    scratch_directory = Path(context.with_resource(tempfile.TemporaryDirectory()))
    context.obj = [Task(data, name, scratch_directory) for name in corpus or CORPORA]


@main.command("greedy")
@click.pass_obj
def benchmark_greedy(tasks: list[Task]) -> None:
    """The greedy method against plain SciPy."""
    print_header("Corpus", "System", "P@1", "differing", "Cost", "Time ratio")
    for task in tasks:
        reference, output = task.run_blimo("greedy"), task.scratch_directory / "plain.tsv"
        cost = measure([sys.executable, SCRIPTS / "plain_blimo.py", *task.paths, output])
        task.print_results({"greedy": reference, "plain SciPy": (cost, read_lexicon(output))})


@main.command("baseline")
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.option("--repeats", default=3)
@click.pass_obj
def benchmark_baseline(tasks: list[Task], checkout: str, repeats: int) -> None:
    """`blimo induce` against that of another CHECKOUT: the fastest of alternating runs."""
    print_header("Corpus", "Cost", "Baseline", "Time ratio")
    environments = os.environ, os.environ | {"PYTHONPATH": checkout}
    for task in tasks:
        # The `blimo` script would import the entry point that the installed release names.
        command = [sys.executable, "-m", "fairseq_blimo", "induce", *(path.resolve() for path in task.paths)]
        command += ["-o", "lexicon.tsv"]
        runs = [
            [measure(command, env=environment, cwd=task.scratch_directory) for environment in environments]
            for _ in range(repeats)
        ]
        cost, baseline = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*runs, strict=True))
        print_row(task.name, cost, baseline, baseline.seconds / cost.seconds)


@main.command("aligners")
@click.argument("peers", type=click.Path(exists=True, path_type=Path))
@click.option("--fast-align/--no-fast-align", default=True)
@click.pass_obj
def benchmark_aligners(tasks: list[Task], peers: Path, fast_align: bool) -> None:
    """The refined method against aligners. PEERS is a virtual environment with eflomal and systran-align."""
    print_header("Corpus", "System", "P@1", "differing", "Cost", "Time ratio")
    for task in tasks:
        results = {"refined": task.run_blimo("refined")}
        (source, target), links = (
            task.paths,
            [task.scratch_directory / "forward", task.scratch_directory / "backward"],
        )
        options = ["--overwrite", "-s", source, "-t", target, "-f", links[0], "-r", links[1]]
        results["eflomal"] = (
            measure([peers / "bin/eflomal-align", *options]),
            task.build_lexicon_from_links(*links),
        )
        if fast_align:
            cost = measure([peers / "bin/python", SCRIPTS / "fast_align.py", source, target, links[0]])
            results["fast_align"] = cost, task.build_lexicon_from_links(links[0])
        task.print_results(results)


@main.command("ablation")
@click.pass_obj
def benchmark_ablation(tasks: list[Task]) -> None:
    """P@1 of the refined method with each ingredient left out."""
    print_header("", *(task.name for task in tasks))
    for name, ingredients in ABLATIONS.items():
        config = InductionConfig(ingredients=ingredients)
        lexicons = ((task, induce(*map(read_corpus, task.paths), config)) for task in tasks)
        print_row(name, *(task.score_lexicon(lexicon).all.p_at_1 for task, lexicon in lexicons))


@main.command("scores")
@click.pass_obj
def benchmark_scores(tasks: list[Task]) -> None:
    """Precision and coverage at each --min-score; precision at 0.8 by frequency, and at 0.7 with no link."""
    print_header(
        "Corpus", "0.3", "0.5", "0.7", "0.8", "0.9", "0.8, seen 1-2", "0.8, seen 100+", "0.7, no link"
    )
    for task in tasks:
        print_score_row(task, induce(*map(read_corpus, task.paths)))


def print_score_row(task: Task, lexicon: Lexicon) -> None:
    groups = task.score_lexicon(lexicon).by_score.values()
    bins = task.score_lexicon(lexicon.take(lexicon.scores >= 0.8)).bins
    unlinked = task.score_lexicon(
        lexicon.take((lexicon.scores >= 0.7) & (lexicon.get_counts("links") == 0))
    ).all
    precisions = (
        100 * group.p_at_1 / group.coverage if group.coverage else "none"
        for group in (bins["seen_1_2"], bins["seen_100_up"], unlinked)
    )
    print_row(task.name, *(f"{group.p_at_1:.1f} / {group.coverage:.0f}" for group in groups), *precisions)


@main.command("growth")
@click.pass_obj
def benchmark_growth(tasks: list[Task]) -> None:
    """The first corpus against ten copies of it, in each of which the rare words are new."""
    task = tasks[0]
    large = [task.scratch_directory / "large.source", task.scratch_directory / "large.target"]
    for path, copy_path in zip(task.paths, large, strict=True):
        corpus = read_corpus(path)
        with open(copy_path, "w", encoding="utf-8") as text:
            for copy in range(10):
                words = zip(corpus.vocabulary.words, corpus.vocabulary.counts, strict=True)
                varied = np.array([f"{word}{copy}" if count < 5 else word for word, count in words], object)
                for sentence in np.split(varied[corpus.ids], corpus.offsets[1:-1]):
                    text.write(" ".join(sentence.tolist()) + "\n")
    print_header("Method", task.name, "Ten times", "Time ratio")
    for method in ("refined", "greedy"):
        small = task.run_blimo(method)[0]
        cost = measure(
            [BLIMO, "induce", *large, "--method", method, "-o", task.scratch_directory / "large.tsv"]
        )
        print_row(method, small, cost, cost.seconds / small.seconds)


@main.command("first-run")
@click.pass_obj
def benchmark_first_run(tasks: list[Task]) -> None:
    """The first run after installing, which compiles, against the second, on the last corpus."""
    task = tasks[-1]
    print_header("Method", "First run", "Second run")
    for method in ("refined", "greedy"):
        command = [
            BLIMO,
            "induce",
            *task.paths,
            "--method",
            method,
            "-o",
            task.scratch_directory / "lexicon.tsv",
        ]
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(task.scratch_directory / method)}
        print_row(method, measure(command, env=empty_cache), measure(command, env=empty_cache))


if __name__ == "__main__":
    main()
