"""BLEU and speed of an exported model beside fairseq-generate, with the same search on the same cores.

usage: python scripts/benchmark_deployment.py CHECKPOINT BIN TEXT -s SRC -t TGT

BIN is the binarized data, and TEXT.SRC and TEXT.TGT are its test set, tokenized but not segmented.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

import torch
from measure import BLIMO, measure, print_header, print_row
from sacrebleu import corpus_bleu

import fairseq_blimo.compat  # Lets torch open a checkpoint.
from fairseq_blimo.deployment.export import QUANTIZATIONS, ExportConfig, export_model
from fairseq_blimo.deployment.translator import TranslationConfig, Translator
from fairseq_blimo.segmentation.markers import join
from fairseq_blimo.text.lines import read_lines


def generate(args: argparse.Namespace, log: Path) -> tuple[list[str], float, float]:
    """fairseq's translations, its own figure for sentences a second, and the seconds of the whole command."""
    task = torch.load(args.checkpoint)["cfg"]["task"]["_name"]
    command = [Path(sys.executable).with_name("fairseq-generate"), args.bin, "--path", args.checkpoint]
    command += ["--user-dir", *fairseq_blimo.__path__, "--task", task, "-s", args.source, "-t", args.target]
    command += ["--beam", args.beam, "--unkpen", 100, "--max-len-a", 2, "--max-len-b", 10, "--cpu"]
    command += ["--max-tokens", args.max_tokens, "--num-workers", 0, "--gen-subset", args.split]
    cost = measure(["sh", "-c", '"$@" 2>&1', "sh", *command], stdout=log)
    text = log.read_text(encoding="utf-8")
    rows = sorted((int(row), line) for row, line in re.findall(r"^H-(\d+)\t.*?\t(.*)$", text, re.MULTILINE))
    return (
        [join(line) for _, line in rows],
        float(re.findall(r"([\d.]+) sentences/s", text)[-1]),
        cost.seconds,
    )


def translate(args: argparse.Namespace, model: Path, source: Path) -> tuple[list[str], float, float]:
    """The same three for `blimo translate`. Its rate includes segmenting and joining."""
    command = [BLIMO, "translate", model, "--tokenized", "--beam", args.beam]
    cost = measure(command, stdin=source, stdout=model.with_name("output"))
    translator = Translator(model, TranslationConfig(beam=args.beam, tokenized=True))
    lines, start = list(read_lines(source)), time.perf_counter()
    translator.translate(lines)
    return (
        list(read_lines(model.with_name("output"))),
        len(lines) / (time.perf_counter() - start),
        cost.seconds,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("checkpoint", "bin", "text"):
        parser.add_argument(name)
    parser.add_argument("-s", "--source", required=True)
    parser.add_argument("-t", "--target", required=True)
    parser.add_argument("--segmenter")
    parser.add_argument("--split", default="test")
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--max-tokens", type=int, default=2000, help="fairseq's batch size")
    args = parser.parse_args()
    references = list(read_lines(f"{args.text}.{args.target}"))

    with tempfile.TemporaryDirectory() as work:
        results = {"fairseq-generate": generate(args, Path(work, "log"))}
        for quantization in QUANTIZATIONS:
            config = ExportConfig(
                data=args.bin,
                source_lang=args.source,
                target_lang=args.target,
                segmenter=args.segmenter,
                quantization=quantization,
            )
            export_model(args.checkpoint, Path(work, "model"), config)
            results[quantization] = translate(args, Path(work, "model"), Path(f"{args.text}.{args.source}"))

    print_header("System", "BLEU", "Same lines", "Sentences a second", "Whole command")
    peer_lines, peer_rate, peer_seconds = results["fairseq-generate"]
    for name, (lines, rate, seconds) in results.items():
        bleu = corpus_bleu(lines, [references], tokenize="zh" if args.target == "zh" else "none", force=True)
        same = sum(line == other for line, other in zip(lines, peer_lines, strict=True)) / len(lines)
        speeds = f"{rate:,.0f} ({rate / peer_rate:.1f}×)", f"{seconds:.1f} s ({peer_seconds / seconds:.1f}×)"
        print_row(name, f"{bleu.score:.2f}", f"{same:.1%}", *speeds)


if __name__ == "__main__":
    main()
