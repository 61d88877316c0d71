"""Training speed of unsup_translation against fairseq's online_backtranslation, and that task's BLEU.

Both train a Transformer of the same size on the same number of sentences an update, with denoising and greedy
back-translation in both languages at every update.
"""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path

from measure import BLIMO, measure, print_header, print_row

SENTENCES_PER_LANGUAGE = 64
LOG_INTERVAL = 10
SHARED_FLAGS = shlex.split(
    "--encoder-embed-dim 128 --encoder-ffn-embed-dim 512 --encoder-layers 3 --decoder-layers 3 "
    "--encoder-attention-heads 4 --decoder-attention-heads 4 --encoder-normalize-before "
    "--decoder-normalize-before --dropout 0.1 --label-smoothing 0.1 --max-tokens 100000 "
    f"--batch-size {SENTENCES_PER_LANGUAGE} --cpu --num-workers 0 --data-buffer-size 0 --disable-validation "
    f"--no-epoch-checkpoints --log-format json --log-interval {LOG_INTERVAL}"
)
PEER_FLAGS = shlex.split(
    "--task online_backtranslation --arch transformer --share-all-embeddings --word-blanking-prob 0.1 "
    "--criterion label_smoothed_cross_entropy --optimizer adam --adam-betas (0.9,0.98) --lr 0.003 "
    "--lr-scheduler inverse_sqrt --warmup-updates 100 --required-batch-size-multiple 1"
)


def fairseq(name: str, *args: object, stdout: Path | None = None) -> None:
    measure([sys.executable, "-m", f"fairseq_cli.{name}", *args], stdout=stdout)


def our_command(data: Path, languages: list[str], work: Path) -> list[object]:
    import fairseq_blimo

    measure(
        [BLIMO, "map", *(data / f"mono.{language}" for language in languages), "-o", work / "lexicon.tsv"]
    )
    for language in languages:
        text = ["--only-source", "-s", language, "--trainpref", data / "mono"]
        fairseq("preprocess", *text, "--thresholdsrc", 2, "--destdir", work / "ours")
    flags = "--task unsup_translation --arch unsup_transformer --alpha 0.5 --word-by-word-until 0"
    flags += " --back-noise 0"
    plugin = ["--user-dir", fairseq_blimo.__path__[0], "--lexicon", work / "lexicon.tsv"]
    return [work / "ours", *plugin, *shlex.split(flags), *SHARED_FLAGS]


def peer_command(data: Path, languages: list[str], work: Path) -> list[object]:
    folder, (source, target) = work / "peer", languages
    joint = ["-s", source, "-t", target, "--joined-dictionary", "--thresholdsrc", 2, "--dict-only"]
    fairseq("preprocess", *joint, "--trainpref", data / "mono", "--destdir", folder)
    (folder / f"dict.{source}.txt").rename(folder / "dict.txt")
    for language in languages:
        text = ["--only-source", "--trainpref", data / f"mono.{language}"]
        fairseq("preprocess", *text, "--srcdict", folder / "dict.txt", "--destdir", folder / language)
    pair = ["--mono-langs", ",".join(languages), "--valid-lang-pairs", "-".join(languages)]
    return [folder, *pair, *PEER_FLAGS, *SHARED_FLAGS]


def sentences_per_second(command: list[object], updates: int, work: Path) -> float:
    """Over the first `updates`, less the first log interval, which includes warming caches."""
    log = work / "speed.log"
    fairseq("train", *command, "--save-dir", work, stdout=log)
    lines = [line for line in log.read_text(encoding="utf-8").splitlines() if "| train_inner |" in line]
    lines = lines[: updates // LOG_INTERVAL]
    rates = [float(json.loads(line.split("| train_inner |")[1])["ups"]) for line in lines[1:]]
    return 2 * SENTENCES_PER_LANGUAGE * len(rates) / sum(1 / rate for rate in rates)


def peer_bleu(checkpoint: Path, data: Path, source: str, target: str) -> float:
    """Translate the test set as the task back-translates; it has no working command for that."""
    import sacrebleu
    from fairseq import checkpoint_utils
    from fairseq.data import data_utils

    from fairseq_blimo.text.lines import read_lines

    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)])
    words, lines, translations = task.dictionary, list(read_lines(data / f"test.{source}")), []
    for first in range(0, len(lines), SENTENCES_PER_LANGUAGE):
        sentences = [
            words.encode_line(f"__{source}__ {line}", add_if_not_exist=False).long()
            for line in lines[first : first + SENTENCES_PER_LANGUAGE]
        ]
        tokens = data_utils.collate_tokens(sentences, words.pad(), left_pad=task.args.left_pad_source)
        sample = {"net_input": {"src_tokens": tokens, "src_lengths": (tokens != words.pad()).sum(1)}}
        results = task.sequence_generators[source].generate(
            [model.eval()], sample, bos_token=words.index(f"__{target}__")
        )
        translations += [words.string(best["tokens"]) for (best,) in results]
    references = [list(read_lines(data / f"test.{target}"))]
    return sacrebleu.corpus_bleu(translations, references, tokenize="none", force=True).score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with tokenized mono.LANG and test.LANG")
    parser.add_argument("languages", nargs=2)
    parser.add_argument("--updates", type=int, default=6 * LOG_INTERVAL, help="updates to time")
    parser.add_argument("--peer-minutes", type=float, help="train the peer this long, and score it")
    args = parser.parse_args()
    if args.updates < 2 * LOG_INTERVAL:
        parser.error(f"--updates must be at least {2 * LOG_INTERVAL}")

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        brief = ["--max-update", args.updates, "--no-save"]
        peer_limit = ["--stop-time-hours", args.peer_minutes / 60] if args.peer_minutes else brief
        ours, peer = (
            sentences_per_second([*prepare(args.data, args.languages, work), *limit], args.updates, work)
            for prepare, limit in ((our_command, brief), (peer_command, peer_limit))
        )
        print_header("unsup_translation, sentences/s", "online_backtranslation, sentences/s", "Ratio")
        print_row(ours, peer, ours / peer)
        if args.peer_minutes:
            print_header("online_backtranslation", "Minutes", "Test BLEU")
            for pair in (args.languages, args.languages[::-1]):
                print_row(
                    "→".join(pair),
                    args.peer_minutes,
                    peer_bleu(work / "checkpoint_last.pt", args.data, *pair),
                )


if __name__ == "__main__":
    main()
