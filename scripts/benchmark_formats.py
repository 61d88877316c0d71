"""Accuracy of `blimo induce --phrases`, and the cost of each input and output format.

Segments of two or three words, such as headings and menu items, are taken out of a corpus and serve as the
gold terms. An induced term counts as right only if it equals one of its segments' translations.

usage: python scripts/benchmark_formats.py DATA    (DATA has libreoffice/en-it.* and libreoffice/raw.en-ja.*)
"""

import csv
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from measure import BLIMO, measure, print_header, print_row
from translate.storage import pypo, tmx

from fairseq_blimo.induction.induce import prepare_bitext
from fairseq_blimo.induction.phrases import induce_phrases
from fairseq_blimo.text.lines import read_lines
from fairseq_blimo.text.parallel import ParallelText

CORPORA = {"en-it": ("en-it.en", "en-it.it"), "en-ja": ("raw.en-ja.en", "raw.en-ja.ja")}


def measure_term_accuracy(name: str, source: Path, target: Path) -> None:
    text = ParallelText.read(source, target)
    bitext, _ = prepare_bitext(text.source.tokens, text.target.tokens)
    segments = list(bitext.source.lines())
    is_term = np.array([line.count(" ") in (1, 2) and line.replace(" ", "").isalpha() for line in segments])
    gold = defaultdict(set)
    for line_index in np.flatnonzero(is_term):
        gold[segments[line_index]].add(bitext.target.line(line_index))
    terms = induce_phrases(bitext.select_pairs(~is_term))
    for min_score in (0.0, 0.8):
        kept = [entry for entry in terms if entry.score >= min_score]
        is_correct = [entry.target in gold[entry.source] for entry in kept if entry.source in gold]
        print_row(name, min_score, len(kept), len(is_correct), 100 * sum(is_correct) / len(is_correct))


def write_inputs(pairs: list[tuple[str, str]], work: Path) -> None:
    (work / "corpus.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    with open(work / "corpus.csv", "w", encoding="utf-8", newline="") as output:
        csv.writer(output).writerows(pairs)
    memory, catalog = tmx.tmxfile(), pypo.pofile()
    catalog.settargetlanguage("it")
    for source, target in pairs:
        memory.addtranslation(source, "en", target, "it")
        catalog.addsourceunit(source).target = target
    memory.savefile(str(work / "corpus.tmx"))
    catalog.savefile(str(work / "corpus.po"))


def measure_costs(files: list[Path], work: Path) -> None:
    write_inputs(list(zip(*map(read_lines, files), strict=True)), work)
    runs = {
        "two files": files,
        "TSV": [work / "corpus.tsv"],
        "CSV": [work / "corpus.csv"],
        "two files, -s en -t it": [*files, "-s", "en", "-t", "it"],
        "TMX": [work / "corpus.tmx"],
        "PO": [work / "corpus.po"],
        "two files, --phrases --examples": [*files, "--phrases", "--examples"],
    }
    lexicon = work / "lexicon.tsv"
    measure([BLIMO, "induce", *files, "-o", lexicon])  # Compiles, on a first run.
    for name, arguments in runs.items():
        print_row(f"induce: {name}", measure([BLIMO, "induce", *arguments, "-o", lexicon]))
    for name in ("csv", "tbx", "html"):
        command = [BLIMO, "export", lexicon, "-o", work / f"out.{name}", "-s", "en", "-t", "it"]
        print_row(f"export: {name}", measure(command))


def main() -> None:
    data_directory = Path(sys.argv[1]) / "libreoffice"
    print_header("Command", "Cost")
    with tempfile.TemporaryDirectory() as work:
        measure_costs([data_directory / name for name in CORPORA["en-it"]], Path(work))
    print_header("Corpus", "Lowest score", "Terms", "In gold", "Exactly right, %")
    for name, (source, target) in CORPORA.items():
        measure_term_accuracy(name, data_directory / source, data_directory / target)


if __name__ == "__main__":
    main()
