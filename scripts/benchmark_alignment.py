"""Error rate and cost of `blimo align`, beside eflomal in the same run. docs/alignment.md has the results.

DATA holds the corpora named in TASKS, and their gold links in DATA/alignments/words.
"""

import re
import resource
import tempfile
from pathlib import Path

import click
from measure import BLIMO, measure, print_header, print_row

from fairseq_blimo.induction import induce
from fairseq_blimo.lexicon import evaluate, read_lexicon
from fairseq_blimo.text.corpus import Corpus

TASKS = {"en-fr": "europarl_en_fr", "ja-en": "kyoto_ja_en"}
Links = set[tuple[int, int]]


def read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_bytes("".join(line + "\n" for line in lines).encode())
    return path


def parse_links(line: str, separators: str = "-", first_position: int = 0) -> Links:
    pairs = re.findall(rf"(\d+)[{separators}](\d+)", line)
    return {(int(row) - first_position, int(column) - first_position) for row, column in pairs}


def compute_error_rate(alignments: list[Links], gold_lines: list[str]) -> float:
    """Och and Ney's alignment error rate. Gold has sure links `i-j` and possible ones `ipj`, from 1."""
    hit_count = total_count = 0
    for links, line in zip(alignments, gold_lines, strict=True):
        sure, possible = parse_links(line, "-", 1), parse_links(line, "p-", 1)
        hit_count += len(links & sure) + len(links & possible)
        total_count += len(links) + len(sure)
    return 100 * (1 - hit_count / total_count)


def symmetrize_grow_diag_final_and(forward: Links, backward: Links) -> Links:
    links = forward & backward
    candidates = sorted((forward | backward) - links)

    def count_aligned_tokens(row: int, column: int) -> int:
        return any(row == other for other, _ in links) + any(column == other for _, other in links)

    previous_count = -1
    while previous_count < len(links):
        previous_count = len(links)
        for row, column in candidates:
            is_adjacent = any(max(abs(row - i), abs(column - j)) == 1 for i, j in links)
            if is_adjacent and count_aligned_tokens(row, column) < 2:
                links.add((row, column))
    for link in candidates:
        if not count_aligned_tokens(*link):
            links.add(link)
    return links


def measure_cpu_seconds(command: list[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.group(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.pass_context
def main(context: click.Context, data: Path) -> None:
    context.obj = data


@main.command("words")
@click.option(
    "--peers", type=click.Path(exists=True, path_type=Path), help="A virtual environment with eflomal."
)
@click.option("--pairs", "pair_count", default=50_000, help="Training pairs before the gold sentences.")
@click.pass_obj
def benchmark_words(data: Path, peers: Path | None, pair_count: int) -> None:
    """Error rates on all gold sentences, and on the half (lines 2, 4, ...) that nothing was tuned on."""
    print_header("Pair", "System", "AER", "Held-out half", "CPU seconds")
    for pair, corpus in TASKS.items():
        gold_lines = read_lines(data / "alignments/words" / f"{pair}.gold")
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            source, target = (
                write_lines(
                    directory / language,
                    read_lines(data / corpus / f"train.{language}")[-pair_count:]
                    + read_lines(data / "alignments/words" / f"{pair}.{language}"),
                )
                for language in pair.split("-")
            )
            outputs = {"blimo": [directory / "links"]}
            commands = {"blimo": [BLIMO, "align", source, target, "--tokenized", "-o", directory / "links"]}
            if peers:
                forward, backward = outputs["eflomal"] = [directory / "forward", directory / "backward"]
                commands["eflomal"] = [
                    peers / "bin/eflomal-align",
                    "-s",
                    source,
                    "-t",
                    target,
                    "-f",
                    forward,
                    "-r",
                    backward,
                ]
            for system, command in commands.items():
                seconds = measure_cpu_seconds(command)
                directions = [
                    list(map(parse_links, read_lines(path)[-len(gold_lines) :])) for path in outputs[system]
                ]
                links = list(map(symmetrize_grow_diag_final_and, directions[0], directions[-1]))
                held_out_rate = compute_error_rate(links[1::2], gold_lines[1::2])
                print_row(pair, system, compute_error_rate(links, gold_lines), held_out_rate, seconds)


@main.command("shifts")
@click.pass_obj
def benchmark_shifts(data: Path) -> None:
    """P@1 of `induce` on europarl_en_it after deleting one line from each side, at two fractions of it."""
    sides = [read_lines(data / f"europarl_en_it/train.{language}") for language in ("en", "it")]
    gold, vocabularies = (
        read_lexicon(data / "gold/muse.en-it.txt"),
        [Corpus.from_lines(lines).vocabulary for lines in sides],
    )
    print_header("Lines deleted at", "P@1")
    for fractions in ((), (0.25, 0.75), (0.001, 0.999)):
        corpora = [list(lines) for lines in sides]
        for lines, fraction in zip(corpora, fractions, strict=False):
            del lines[int(fraction * len(lines))]
        print_row(
            fractions or "none",
            evaluate(induce(*map(Corpus.from_lines, corpora)), gold, *vocabularies).all.p_at_1,
        )


if __name__ == "__main__":
    main()
