"""How close round-trip BLEU, which needs no parallel text, comes to choosing the best checkpoint.

Reads a run of examples/unsupervised/run.sh that was given --keep-interval-updates 1000.
"""

import argparse
from pathlib import Path
from statistics import mean
from typing import Any

import sacrebleu
from fairseq import checkpoint_utils
from measure import print_header, print_row
from torch.nn.utils.rnn import pad_sequence

from fairseq_blimo.text.lines import read_lines

BATCH_SIZE = 256


def greedy_bleu(model: Any, task: Any, side: int, texts: list[list[str]]) -> float:
    source, target = task.dictionaries[side], task.dictionaries[1 - side]
    sentences = [source.encode_line(line, add_if_not_exist=False).long() for line in texts[side]]
    translations = []
    for start in range(0, len(sentences), BATCH_SIZE):
        batch = pad_sequence(sentences[start : start + BATCH_SIZE], True, source.pad())
        translations += [target.string(row[row != target.pad()]) for row in model.translate(batch, side)]
    return sacrebleu.corpus_bleu(translations, [texts[1 - side]], tokenize="none", force=True).score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="the parallel text to score on is PREFIX.LANG")
    parser.add_argument("run", type=Path, help="the OUT folder of run.sh")
    args = parser.parse_args()

    rows = {}
    for path in (args.run / "checkpoints").glob("checkpoint*.pt"):
        state = checkpoint_utils.load_checkpoint_to_cpu(str(path), {"data": str(args.run / "bin")})
        updates, gap = state["optimizer_history"][-1]["num_updates"], state["extra_state"]["val_loss"]
        if updates not in rows:
            (model,), _, task = checkpoint_utils.load_model_ensemble_and_task([str(path)], state=state)
            texts = [list(read_lines(f"{args.prefix}.{language}")) for language in task.languages]
            rows[updates] = 100 - gap, mean(greedy_bleu(model, task, side, texts) for side in (0, 1))

    print_header("Update", "Guarded round-trip BLEU", "True BLEU, mean of both directions")
    for updates in sorted(rows):
        print_row(updates, *rows[updates])
    chosen, best = max(rows.values())[1], max(bleu for _, bleu in rows.values())
    print(f"\nThe chosen checkpoint is {best - chosen:.2f} BLEU below the best.")


if __name__ == "__main__":
    main()
