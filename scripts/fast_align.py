"""fast_align -d -o -v in both directions, through the systran-align package.

usage: python scripts/fast_align.py SOURCE TARGET LINKS
"""

import sys
import tempfile

import systran_align


def main(source: str, target: str, output: str) -> None:
    with open(source, encoding="utf-8") as first, open(target, encoding="utf-8") as second:
        sources, targets = [line.split() for line in first], [line.split() for line in second]
    with tempfile.TemporaryDirectory() as folder:
        pairs, *tables = (f"{folder}/{name}" for name in ("pairs", "forward", "backward"))
        with open(pairs, "w", encoding="utf-8") as text:
            for words, others in zip(sources, targets, strict=True):
                print(*words, "|||", *others, file=text)
        systran_align.generate_alignment_probabilities(
            pairs, *tables, favor_diagonal=True, optimize_tension=True, variational_bayes=True
        )
        results = systran_align.Aligner(*tables).align_batch(sources, targets)
    with open(output, "w") as links:
        for result in results:
            print(*(f"{row}-{column}" for row, column in result["alignments"]), file=links)


if __name__ == "__main__":
    main(*sys.argv[1:])
