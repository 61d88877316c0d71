"""Accuracy and cost of `blimo map` and `blimo translate`. docs/monolingual.md has the results.

DATA holds multi30k, bible_mn_zh, europarl_en_fr, low_resource, segmentation and gold. Prepared text and
fastText vectors are cached in WORK; lexicons are never cached.
"""

import os
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import sacrebleu
from measure import BLIMO, measure, print_header, print_row

from fairseq_blimo.induction import InductionConfig, induce
from fairseq_blimo.lexicon import Lexicon, evaluate, read_lexicon, write_lexicon
from fairseq_blimo.mapping import Vectors, read_vectors, write_vectors
from fairseq_blimo.mapping.methods import METHODS
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.lines import read_lines

FREQUENT_TOKENS, EUROPARL_WORDS = 1600, 5000
VERDICT_TOKENS = 300
SHUFFLE_BLOCK_SIZE = 2000
MIN_SUCCESS_AGREEMENT = 25
NOISE_EXIT = 3
SECONDS = "Seconds, wall / CPU"


class Dataset(NamedTuple):
    directory: Path
    monolingual: str
    source: str
    target: str

    def get_paths(self, split: str) -> tuple[Path, Path]:
        return self.directory / f"{split}.{self.source}", self.directory / f"{split}.{self.target}"

    def read_split(self, split: str) -> list[Corpus]:
        return [Corpus.read(path) for path in self.get_paths(split)]


CORPORA = {
    "en-fr": ("mono", "en", "fr"),
    "en-de": ("mono", "en", "de"),
    "shuffled": ("shuffled", "mn", "zh"),
    "disjoint": ("disjoint", "mn", "zh"),
}
corpus_option = click.option(
    "--corpus", "corpora", type=click.Choice(CORPORA), multiple=True, default=CORPORA
)


class BenchmarkDirectories(NamedTuple):
    data: Path
    work: Path

    def get_dataset(self, name: str) -> Dataset:
        return Dataset(
            self.prepare_bible() if "mn" in CORPORA[name] else self.data / "multi30k", *CORPORA[name]
        )

    def build_cached_file(self, name: str, *arguments: object, stdin: Path | None = None) -> Path:
        """A file in WORK that a command writes: to standard output if it has input, and otherwise by -o."""
        path = self.work / name
        if not path.exists():
            if stdin:
                measure([BLIMO, *arguments], stdin=stdin, stdout=self.work / "partial")
                (self.work / "partial").rename(path)
            else:
                measure([BLIMO, *arguments, "-o", path])
        return path

    def prepare_bible(self) -> Path:
        """Lowercased tokens, with Mongolian cut into stems and affixes as by default."""

        def tokenize_split(split: str, language: str, name: str) -> Path:
            raw = self.data / "bible_mn_zh" / f"{split}.{language}"
            return self.build_cached_file(name, "tokenize", "--lang", language, "--lowercase", stdin=raw)

        annotated = [self.data / "segmentation" / f"mon.{unit}.train.tsv" for unit in ("word", "sentence")]
        text = tokenize_split("train", "mn", "train.words.mn")
        model = self.build_cached_file(
            "segmenter.npz", "segment", "train", *annotated, "--text", text, "--surface-only"
        )
        for split in ("train", "test", "shuffled", "disjoint"):
            tokenize_split(split, "zh", f"{split}.zh")
            self.build_cached_file(
                f"{split}.mn",
                "segment",
                "apply",
                model,
                stdin=tokenize_split(split, "mn", f"{split}.words.mn"),
            )
        return self.work

    def write_europarl_halves(self) -> list[Path]:
        """The first half of the English and the second half of the French."""
        paths = [self.work / "half.en", self.work / "half.fr"]
        for half, path in enumerate(paths):
            lines = list(read_lines(self.data / "europarl_en_fr" / f"train{path.suffix}"))
            middle = len(lines) // 2
            path.write_text("\n".join(lines[middle:] if half else lines[:middle]) + "\n", encoding="utf-8")
        return paths

    def train_vectors(self, text: Path) -> Path:
        return self.build_cached_file(f"{text.name}.vec", "embed", text)

    def run_map(self, source: Path, target: Path, flags: str = "") -> tuple[Lexicon, str, str]:
        """The lexicon, its quality figure and the seconds it took. A noise verdict is a result too."""
        output, start = self.work / "lexicon.tsv", os.times()
        command = [BLIMO, "map", source, target, "-o", output, *shlex.split(flags)]
        run = subprocess.run(command, capture_output=True, encoding="utf-8")
        _, _, user, system, wall = np.subtract(os.times(), start)
        if run.returncode not in (0, NOISE_EXIT):
            raise click.ClickException(run.stderr)
        quality = run.stderr.split("\nquality ")[1].split()[0]
        return (
            read_lexicon(output),
            quality + " (noise)" * (run.returncode == NOISE_EXIT),
            f"{wall:.0f} / {user + system:.0f}",
        )


def induce_reference_pairs(source: Corpus, target: Corpus) -> set[tuple[str, str]]:
    lexicon = induce(source, target, InductionConfig(top_k=3))
    return set(zip(lexicon.sources, lexicon.targets, strict=True))


def compute_agreement(
    predictions: dict[str, str], reference_pairs: set[tuple[str, str]], words: list[str]
) -> float:
    return 100 * float(np.mean([(word, predictions.get(word)) in reference_pairs for word in words]))


def build_baseline_flags(methods: list[str], flags: dict[str, str]) -> list[str]:
    return [f"--method {name} {flags[name.replace('-', '_')]}" for name in methods if name != "counts"]


def add_baseline_options(function: click.decorators.FC) -> click.decorators.FC:
    flags = {"--self-learning": "--loop-words 4000", "--adversarial": "--width 128 --steps 5000 --rate 1.2"}
    for name, default in flags.items():
        function = click.option(name, default=default, help="Its flags; '' for the paper's.")(function)
    return click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=METHODS)(
        function
    )


@click.group(help=__doc__, chain=True, context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.pass_context
def main(context: click.Context, data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    context.obj = BenchmarkDirectories(data, work)


@main.command("small")
@corpus_option
@click.option("--flags", default="", help="For `blimo map`.")
@click.pass_obj
def benchmark_small(directories: BenchmarkDirectories, corpora: list[str], flags: str) -> None:
    """Test BLEU, and agreement with the top 3 of `blimo induce` on the parallel text."""
    print_header("Corpus", "Agreement", "BLEU, word by word", "BLEU, `--lm`", "Quality", SECONDS)
    for name in corpora:
        dataset = directories.get_dataset(name)
        texts, (test, reference) = dataset.get_paths(dataset.monolingual), dataset.get_paths("test")
        lexicon, quality, seconds = directories.run_map(*texts, flags)
        frequent = Corpus.read(texts[0]).vocabulary.words[:FREQUENT_TOKENS]
        bleu = sacrebleu.BLEU(tokenize="zh" if dataset.target == "zh" else "none", force=True)
        scores, output = [], directories.work / "translation"
        for model in ([], ["--lm", texts[1]]):
            measure([BLIMO, "translate", directories.work / "lexicon.tsv", *model], stdin=test, stdout=output)
            scores.append(bleu.corpus_score(list(read_lines(output)), [list(read_lines(reference))]).score)
        reference_pairs = induce_reference_pairs(*dataset.read_split("train"))
        print_row(
            name, compute_agreement(lexicon.best(), reference_pairs, frequent), *scores, quality, seconds
        )


@main.command("seeds")
@corpus_option
@click.option("--count", default=10, help="Seeds to try.")
@click.pass_obj
def benchmark_seeds(directories: BenchmarkDirectories, corpora: list[str], count: int) -> None:
    """How many seeds succeed: the result is not called noise, and agrees with `blimo induce`."""
    print_header("Corpus", "Seeds that succeed", "Agreement, minimum", "Agreement, maximum")
    for name in corpora:
        dataset = directories.get_dataset(name)
        texts, reference_pairs = (
            dataset.get_paths(dataset.monolingual),
            induce_reference_pairs(*dataset.read_split("train")),
        )
        frequent, agreements, success_count = Corpus.read(texts[0]).vocabulary.words[:FREQUENT_TOKENS], [], 0
        for seed in range(count):
            lexicon, quality, _ = directories.run_map(*texts, f"--seed {seed}")
            agreements.append(compute_agreement(lexicon.best(), reference_pairs, frequent))
            success_count += agreements[-1] >= MIN_SUCCESS_AGREEMENT and "noise" not in quality
        print_row(name, f"{success_count} of {count}", min(agreements), max(agreements))


@main.command("verdicts")
@click.pass_obj
def benchmark_verdicts(directories: BenchmarkDirectories) -> None:
    """The quality estimate beside agreement with `blimo induce`, on inputs that succeed and that fail."""

    def tokenize_news(split: str) -> list[Path]:
        names = f"{split}.en", f"{split}.swa"
        raw = directories.data / "low_resource" / "en-swa"
        arguments = "tokenize", "--lang", "und", "--lowercase"
        return [directories.build_cached_file(f"news.{name}", *arguments, stdin=raw / name) for name in names]

    def write_inputs(name: str, sides: list[list[str]]) -> list[Path]:
        paths = [directories.work / f"{name}.{side}" for side in ("source", "target")]
        for path, lines in zip(paths, sides, strict=True):
            path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return paths

    captions, news = directories.get_dataset("en-fr"), tokenize_news("mono")
    english, french = (list(corpus.lines()) for corpus in captions.read_split("mono"))
    caption_pairs = induce_reference_pairs(*captions.read_split("train"))
    news_pairs = induce_reference_pairs(*map(Corpus.read, tokenize_news("train")))
    seed_path = directories.work / "seed.tsv"
    write_lexicon(induce(*map(Corpus.read, tokenize_news("few")), InductionConfig(min_score=0.7)), seed_path)
    word_lists = [sorted(corpus.vocabulary.words[:2000]) for corpus in captions.read_split("mono")]
    unrelated = [english[:3000], list(read_lines(news[1]))[:3000]]
    cases = [
        ("en-swa news, seed lexicon", news, f"--seed-lexicon {shlex.quote(str(seed_path))}", news_pairs),
        ("en-swa news", news, "", news_pairs),
        ("en-fr, 3,000 lines", write_inputs("3000", [english[:3000], french[:3000]]), "", caption_pairs),
        ("en-fr, 300 lines", write_inputs("300", [english[:300], french[:300]]), "", caption_pairs),
        ("en-fr word lists", write_inputs("words", word_lists), "", caption_pairs),
        ("en captions, swa news", write_inputs("unrelated", unrelated), "", news_pairs),
    ]
    print_header("Input", "Agreement", "Quality")
    for name, paths, flags, reference_pairs in cases:
        lexicon, quality, _ = directories.run_map(*paths, flags)
        frequent = Corpus.read(paths[0]).vocabulary.words[:VERDICT_TOKENS]
        print_row(name, compute_agreement(lexicon.best(), reference_pairs, frequent), quality)


@main.command("europarl")
@add_baseline_options
@click.pass_obj
def benchmark_europarl(directories: BenchmarkDirectories, methods: list[str], **flags: str) -> None:
    """P@1 on the frequent words that MUSE does not list as their own translation."""
    texts = directories.write_europarl_halves()
    vocabularies = [Corpus.read(text).vocabulary.top(EUROPARL_WORDS) for text in texts]
    gold = read_lexicon(directories.data / "gold" / "muse.en-fr.txt")
    runs = [(texts, "--method counts")] if "counts" in methods else []
    runs += [
        ([directories.train_vectors(text) for text in texts], method)
        for method in build_baseline_flags(methods, flags)
    ]
    print_header("Method", "P@1", "Quality", SECONDS)
    for inputs, method in runs:
        lexicon, quality, seconds = directories.run_map(*inputs, method)
        print_row(f"`{method}`", evaluate(lexicon, gold, *vocabularies).differing.p_at_1, quality, seconds)


@main.command("rotation")
@add_baseline_options
@click.option("--words", default=2000, help="Vectors to use.")
@click.option("--noise", default=0.3, help="The length of the noise, as a share of a vector's.")
@click.pass_obj
def benchmark_rotation(
    directories: BenchmarkDirectories, noise: float, words: int, methods: list[str], **flags: str
) -> None:
    """Recover a rotated, noisy, shuffled copy of the frequent English vectors of Europarl."""
    real, rng = (
        read_vectors(directories.train_vectors(directories.write_europarl_halves()[0]), words),
        np.random.default_rng(0),
    )
    words, dimension = real.matrix.shape
    lengths = np.linalg.norm(real.matrix, axis=1, keepdims=True)
    noisy = real.matrix + noise * lengths * rng.standard_normal((words, dimension)) / dimension**0.5
    # Frequent words stay near the top, as in any two files of vectors.
    blocks = np.split(np.arange(words), range(SHUFFLE_BLOCK_SIZE, words, SHUFFLE_BLOCK_SIZE))
    order = np.concatenate([rng.permutation(block) for block in blocks])
    rotation = np.linalg.qr(rng.standard_normal((dimension, dimension)))[0]
    paths = directories.work / "real.vec", directories.work / "rotated.vec"
    write_vectors(real, paths[0])
    write_vectors(Vectors([real.words[row] for row in order], noisy[order] @ rotation), paths[1])
    print_header("Method", "Words recovered, %", "Quality", SECONDS)
    for method in build_baseline_flags(methods, flags):
        lexicon, quality, seconds = directories.run_map(*paths, method)
        recovered = compute_agreement(lexicon.best(), {(word, word) for word in real.words}, real.words)
        print_row(f"`{method}`", recovered, quality, seconds)


if __name__ == "__main__":
    main()
