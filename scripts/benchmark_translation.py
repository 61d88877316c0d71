"""Quality and speed of `blimo train` and `blimo translate`.

usage: python scripts/benchmark_translation.py DATA WORK [PART...]

DATA has a directory SRC-TGT for each pair, with raw {train,valid,test}.LANG. Models and translations are left
in WORK. The parts are quality, eflomal, thot, network and long-line; the first is the default.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import BLIMO, Cost, measure, print_header, print_row

from fairseq_blimo.deployment.translator import TranslationConfig, Translator
from fairseq_blimo.metrics import Scorer, select_bleu_tokenizer
from fairseq_blimo.text.lines import read_lines


def get_paths(args: argparse.Namespace, pair: str, split: str) -> list[Path]:
    return [args.data / pair / f"{split}.{language}" for language in pair.split("-")]


def train_model(args: argparse.Namespace, pair: str) -> Cost:
    source, target = pair.split("-")
    command = [BLIMO, "train", "-s", source, "-t", target, "--parallel", *get_paths(args, pair, "train")]
    validation = ["--valid", *get_paths(args, pair, "valid")] if args.valid else []
    return measure([*command, *validation, "-o", args.work / pair])


def report_quality(args: argparse.Namespace) -> None:
    print_header("Pair", "BLEU", "chrF++", "Length", "Training", "Translating")
    rows = []
    for pair in sorted(path.name for path in args.data.glob("*-*")):
        training = train_model(args, pair)
        source, reference = get_paths(args, pair, args.split)
        output = args.work / f"{pair}.{args.split}.txt"
        translating = measure([BLIMO, "translate", args.work / pair], stdin=source, stdout=output)
        translations, references = list(read_lines(output)), list(read_lines(reference))
        scores = Scorer(select_bleu_tokenizer(text=references)).score_corpus(translations, references)
        rows.append([*scores.values(), len("".join(translations)) / len("".join(references))])
        print_row(pair, *(f"{value:.2f}" for value in rows[-1]), training, translating)
    print_row("mean", *(f"{value:.2f}" for value in np.mean(rows, axis=0)), "", "")


def report_eflomal(args: argparse.Namespace) -> None:
    """eflomal only aligns, and is given text that is already tokenized."""
    pair, command = "en-swa", [args.eflomal, "--overwrite"]
    for flag, language, path in zip(
        ("-s", "-t"), pair.split("-"), get_paths(args, pair, "train"), strict=True
    ):
        tokenized = args.work / f"tokens.{language}"
        measure([BLIMO, "tokenize", "--lang", language, "--lowercase"], stdin=path, stdout=tokenized)
        command += [flag, tokenized]
    peer = measure([*command, "-f", args.work / "forward.links", "-r", args.work / "reverse.links"])
    ours = train_model(args, pair)
    print(
        f"\n{pair}: blimo train {ours}; eflomal-align {peer}; {ours.seconds / peer.seconds:.2f} of its time"
    )


def report_thot(args: argparse.Namespace) -> None:
    pair, script = "es-bzd", Path(__file__).with_name("train_thot.py")
    with tempfile.TemporaryDirectory(dir=args.work) as directory:
        peer = measure([args.thot_python, script, *get_paths(args, pair, "train"), directory])
    ours = train_model(args, pair)
    print(f"\n{pair}: blimo train {ours}; Thot {peer}; {peer.seconds / ours.seconds:.1f} times as fast")


def measure_rate(model: Path, lines: list[str]) -> float:
    """Lines a second on one thread, without start-up."""
    translator = Translator(model, TranslationConfig(threads=1))
    translator.translate(["A first line loads the kernels."])
    start = time.perf_counter()
    translator.translate(lines)
    return len(lines) / (time.perf_counter() - start)


def report_network(args: argparse.Namespace) -> None:
    lines = list(read_lines(get_paths(args, "en-swa", args.split)[0]))
    ours, peer = (measure_rate(model, lines) for model in (args.work / "en-swa", args.network))
    print(f"\nen-swa, lines a second: SMT {ours:.0f}; network {peer:.0f}; {ours / peer:.1f} times as fast")


def report_long_line(args: argparse.Namespace) -> None:
    """One line with no punctuation, so that it has no sentence boundary."""
    words = [
        word for word in get_paths(args, "en-swa", "train")[0].read_text("utf-8").split() if word.isalpha()
    ]
    print_header("Tokens in the line", "Translating")
    for count in (10_000, 100_000):
        (path := args.work / "line.txt").write_text(" ".join(words[:count]) + "\n", "utf-8")
        print_row(count, measure([BLIMO, "translate", args.work / "en-swa"], stdin=path))


PARTS = {
    "quality": report_quality,
    "eflomal": report_eflomal,
    "thot": report_thot,
    "network": report_network,
    "long-line": report_long_line,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=["quality"], metavar="PART")
    parser.add_argument("--split", default="test", help="the text to translate")
    parser.add_argument("--valid", action="store_true", help="tune on valid.LANG instead of held-out pairs")
    parser.add_argument("--eflomal", default="eflomal-align")
    parser.add_argument("--thot-python", default="python", help="an interpreter that has sil-machine[thot]")
    parser.add_argument("--network", type=Path, help="an exported NMT model for en-swa")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for part in args.parts:
        PARTS[part](args)


if __name__ == "__main__":
    main()
