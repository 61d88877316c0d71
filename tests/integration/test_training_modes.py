"""Resuming and mixed precision, through the real fairseq-train."""

import os
import re
import shutil
import signal

import pytest
import torch


def test_killed_run_resumes_to_equal_weights(
    small_corpus, run_preprocess, fairseq, have_equal_weights, tmp_path
):
    """With accumulation, data workers, sampling and parallel text, past an epoch and the warm-up."""
    data, text, task = tmp_path / "data", small_corpus.text, small_corpus.unsup
    shutil.copytree(task.data, data)
    dictionaries = ["--srcdict", data / "dict.src.txt", "--tgtdict", data / "dict.tgt.txt"]
    run_preprocess("-s", "src", "-t", "tgt", *dictionaries, "--trainpref", text / "valid", "--destdir", data)
    flags = "--max-update 10 --save-interval-updates 4 --save-interval 99 --disable-validation --cpu"
    flags += " --max-tokens 999 --batch-size 24 --update-freq 2 --back-temperature 0.5"
    flags += " --word-by-word-until 6 --alpha 0:0.5,2:0"
    command = [data, *(flag for flag in task.training if flag != "--from-scratch"), *flags.split()]
    command += ["--lexicon", text / "gold.tsv"]
    fairseq("train", *command, "--save-dir", tmp_path / "uninterrupted")

    command += ["--save-dir", tmp_path / "killed", "--num-workers", 1]
    with fairseq.start("train", *command, start_new_session=True) as process:
        next(line for line in process.stdout if "Saved checkpoint" in line)
        os.killpg(process.pid, signal.SIGKILL)
    last = tmp_path / "killed" / "checkpoint_last.pt"
    assert torch.load(last)["optimizer_history"][-1]["num_updates"] >= 4
    shutil.copy(last.with_name("checkpoint_2_4.pt"), last)  # On a busy machine the signal may arrive late.
    assert "(epoch 2 @ 4 updates)" in re.search("Loaded checkpoint.*", fairseq("train", *command))[0]
    assert have_equal_weights(
        *(tmp_path / name / "checkpoint_last.pt" for name in ("uninterrupted", "killed"))
    )


@pytest.mark.parametrize(
    "precision", ["--fp16 --fp16-init-scale 1", "--amp", "--memory-efficient-fp16 --fp16-init-scale 1"]
)
def test_mixed_precision_reduces_loss(small_corpus, fairseq, tmp_path, precision):
    flags = f"{precision} --max-update 8 --warmup-updates 1 --lr 0.02 --log-interval 2 --max-tokens 100"
    flags += " --alpha 0.5 --disable-validation --no-save"
    log = fairseq(
        "train", small_corpus.unsup.data, *small_corpus.unsup.training, *flags.split(), cwd=tmp_path
    )
    losses = [float(loss) for loss in re.findall(r"lm_loss=([\d.]+)", log)]
    assert losses[-1] < losses[0] - 0.3
