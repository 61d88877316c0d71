"""Accuracy and speed of `blimo segment` beside Morfessor and sentencepiece, and its effect on induction.

usage: python scripts/benchmark_segmentation.py DATA [annotated] [raw] [speed] [induce]

DATA holds segmentation/{mon,ces}.word.{train,dev}.tsv, segmentation/mon.sentence.train.tsv,
bible_mn_zh/{train,valid}.{mn,zh} and gold/wordnet-silver.mn-zh.txt.
The peers need `pip install morfessor sentencepiece`.
"""

import filecmp
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from measure import BLIMO, measure, print_header, print_row

from fairseq_blimo.lexicon import read_lexicon
from fairseq_blimo.segmentation.markers import CUT
from fairseq_blimo.segmentation.scoring import score_files
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.training import count_words
from fairseq_blimo.text.lines import read_lines

# sentencepiece at its fastest: all lines in one call, on all cores.
SENTENCEPIECE = """
import sys, sentencepiece
encoded = sentencepiece.SentencePieceProcessor(sys.argv[1]).encode(sys.stdin.readlines(), out_type=str)
sys.stdout.writelines(" ".join(pieces) + "\\n" for pieces in encoded)
"""


def write_lines(path: Path, lines) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def first_column(path: Path) -> list[str]:
    return [line.split("\t")[0] for line in read_lines(path)]


def train(model: Path, *arguments):
    return measure([BLIMO, "segment", "train", *arguments, "-o", model])


def mongolian_annotations(data: Path) -> list[Path]:
    return [data / f"segmentation/mon.{kind}.train.tsv" for kind in ("word", "sentence")]


def scores(model: Path, gold: Path, *flags: str):
    words, guess = write_lines(model.with_name("words"), first_column(gold)), model.with_name("guess")
    measure([BLIMO, "segment", "apply", model, *flags], stdin=words, stdout=guess)
    return score_files(guess, gold)


def annotated(data: Path, work: Path) -> None:
    print_header("Scored on", "Morpheme F1, `--canonical`", "Boundary F1, surface", "Training", "Model")
    for name in ("mon.word", "ces.word"):
        model, gold = work / "model", data / f"segmentation/{name}.dev.tsv"
        cost = train(model, data / f"segmentation/{name}.train.tsv")
        canonical, surface = scores(model, gold, "--canonical"), scores(model, gold)
        size = f"{model.stat().st_size / 1e6:.1f} MB"
        print_row(f"{name}.dev", f"{canonical['morphemes'].f1:.2f}", surface["boundaries"].f1, cost, size)


def raw(data: Path, work: Path) -> None:
    import morfessor

    morfessor.utils.show_progress_bar = False
    gold = data / "segmentation/mon.word.dev.tsv"
    texts = {
        "bible_mn_zh/train.mn": data / "bible_mn_zh/train.mn",
        "the words of mon.word.train": write_lines(
            work / "list", first_column(mongolian_annotations(data)[0])
        ),
    }
    print_header("Raw text", "Boundary F1", "Morfessor", "Training", "Morfessor")
    for name, text in texts.items():
        cost = train(work / "model", "--text", text)
        random.seed(0)
        peer, start = morfessor.BaselineModel(), time.process_time()
        peer.load_data([(1, word) for word in count_words([text])])  # Types, which suit it best.
        peer.train_batch()
        seconds = time.process_time() - start
        guess = write_lines(
            work / "peer", (CUT.join(peer.viterbi_segment(w.lower())[0]) for w in first_column(gold))
        )
        ours, theirs = scores(work / "model", gold), score_files(guess, gold)
        print_row(name, ours["boundaries"].f1, theirs["boundaries"].f1, cost, f"{seconds:.0f} s")


def speed(data: Path, work: Path) -> None:
    import sentencepiece

    text = data / "bible_mn_zh/train.mn"
    train(work / "model", *mongolian_annotations(data), "--surface-only")
    sentencepiece.SentencePieceTrainer.train(
        input=text, model_prefix=work / "peer", model_type="bpe", vocab_size=8000, minloglevel=2
    )
    (work / "large").write_bytes(text.read_bytes() * 10)
    print_header("Text", "`apply`", "sentencepiece", "Times as fast", "`join`")
    for name, path in (("train.mn", text), ("train.mn ten times", work / "large")):
        ours = measure(
            [BLIMO, "segment", "apply", work / "model"], stdin=path, stdout=work / "cut", repeats=3
        )
        command = [sys.executable, "-c", SENTENCEPIECE, work / "peer.model"]
        theirs = measure(command, stdin=path, stdout=work / "pieces", repeats=3)
        joining = measure([BLIMO, "segment", "join"], stdin=work / "cut", stdout=work / "joined")
        if not filecmp.cmp(path, work / "joined", shallow=False):
            sys.exit("join did not restore the text")
        print_row(name, ours, theirs, theirs.seconds / ours.seconds, joining)


def induce(data: Path, work: Path) -> None:
    for name in ("train.mn", "train.zh", "valid.mn", "valid.zh"):
        command = [BLIMO, "tokenize", "--lang", name[-2:], "--lowercase"]
        measure(command, stdin=data / "bible_mn_zh" / name, stdout=work / name)
    mn, zh = ((work / f"train.{lang}").read_text(encoding="utf-8") for lang in ("mn", "zh"))
    mn_words, zh_words, silver = set(mn.split()), set(zh.split()), defaultdict(set)
    for word, translation, *_ in map(str.split, read_lines(data / "gold/wordnet-silver.mn-zh.txt")):
        if word in mn_words and translation in zh_words:
            silver[word].add(translation)
    text = ["--text", work / "train.mn"]
    train(work / "annotated", *mongolian_annotations(data), *text)
    train(work / "raw", *text)
    train(work / "bpe", *text, "--method", "bpe")

    print_header("Mongolian", "Types", f"P@1 on {len(silver):,} silver words", "Held-out stems translated")
    for name, model, options in [
        ("whole words", "annotated", {"depth": 0}),
        ("BPE, 8,000 pieces", "bpe", {}),
        ("stem-affix", "annotated", {}),
        ("`--keep-frequent 0`", "annotated", {"keep_frequent": 0}),
        ("`--keep-frequent 0 --depth 1`", "annotated", {"depth": 1, "keep_frequent": 0}),
        ("stem-affix, from raw text", "raw", {}),
        ("`--canonical`", "annotated", {"canonical": True}),
    ]:
        segment = Segmenter.load(work / model, **options).apply
        (work / "source").write_text(source := segment(mn), encoding="utf-8")
        measure([BLIMO, "induce", work / "source", work / "train.zh", "-o", work / "lexicon.tsv"])
        best = read_lexicon(work / "lexicon.tsv").best()
        right = sum(best.get(segment(word).split()[0]) in answers for word, answers in silver.items())
        found = total = 0
        for line, reference in zip(read_lines(work / "valid.mn"), read_lines(work / "valid.zh"), strict=True):
            stems = [token for token in segment(line).split() if token[0].isalpha()]
            references = Counter(token for token in reference.split() if token.isalpha())
            found += (Counter(map(best.get, stems)) & references).total()
            total += len(stems)
        print_row(name, f"{len(set(source.split())):,}", 100 * right / len(silver), 100 * found / total)


def main() -> None:
    parts = {part.__name__: part for part in (annotated, raw, speed, induce)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](Path(sys.argv[1]), Path(work))


if __name__ == "__main__":
    main()
