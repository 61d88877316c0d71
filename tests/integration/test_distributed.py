"""Training in two CPU processes under torchrun, over the loopback interface."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch

HYDRA_DIRECTORY = Path(__file__).parents[2] / "examples" / "hydra"


def run_torchrun(program, *arguments, working_directories, process_count=1):
    """Start one launcher in each directory, as on separate hosts, and return their statuses and outputs."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nnodes", len(working_directories)]
    command += ["--nproc-per-node", process_count, "--master-addr", "127.0.0.1", "--master-port", port]
    script = [Path(sys.executable).with_name(program), *arguments]
    with ExitStack() as stack:
        launchers = []
        for node_rank, directory in enumerate(working_directories):
            log = stack.enter_context(open(directory / f"log{node_rank}", "w+"))
            node_command = map(str, [*command, "--node-rank", node_rank, *script])
            process = stack.enter_context(
                subprocess.Popen(node_command, cwd=directory, stdout=log, stderr=log)
            )
            stack.callback(process.terminate)
            launchers.append((process, Path(log.name)))
        return [(process.wait(timeout=300), log.read_text()) for process, log in launchers]


def assert_trained_together(results, update_count):
    assert [status for status, _ in results] == [0] * len(results), "".join(log[-3000:] for _, log in results)
    log = "".join(log for _, log in results)
    assert "training on 2 devices" in log
    assert len(re.findall(rf"Saved checkpoint .* @ {update_count} updates", log)) == 1
    return log


def test_two_launchers_train_with_parallel_text_and_resume(small_corpus, run_preprocess, tmp_path):
    data = shutil.copytree(small_corpus.unsup.data, tmp_path / "data")
    dictionaries = ["--srcdict", data / "dict.src.txt", "--tgtdict", data / "dict.tgt.txt"]
    run_preprocess(
        "-s", "src", "-t", "tgt", *dictionaries, "--trainpref", small_corpus.text / "valid", "--destdir", data
    )
    # An epoch has 3 batches, so one rank runs out in its second update.
    flags = [data, *small_corpus.unsup.training, "--cpu", "--max-tokens", 9999, "--batch-size", 40]
    flags += ["--stop-time-hours", 1, "--max-update"]
    for update_count in (2, 3):
        results = run_torchrun("fairseq-train", *flags, update_count, working_directories=[tmp_path] * 2)
        log = assert_trained_together(results, update_count)
        assert re.search(rf"round_trip_bleu .* num_updates {update_count}\b", log)
    assert re.search("Loaded checkpoint .* @ 2 updates", log)

    (tmp_path / "other_host").mkdir()
    results = run_torchrun(
        "fairseq-train", *flags, 4, working_directories=[tmp_path, tmp_path / "other_host"]
    )
    assert all(status and "exists for rank 0 but not for rank 1" in log for status, log in results)


def test_segment_translation_resumes_in_two_processes(small_corpus, fairseq, tmp_path):
    task = small_corpus.lexicon
    flags = [task.data, *task.training, "--task", "segment_translation", "--optimizer", "adam", "--cpu"]
    fairseq("train", *flags, "--max-update", 1, cwd=tmp_path)
    flags += ["--distributed-world-size", 2, "--max-update", 2]
    results = run_torchrun("fairseq-train", *flags, working_directories=[tmp_path], process_count=2)
    assert re.search("Loaded checkpoint .* @ 1 updates", assert_trained_together(results, 2))


def test_hydra_trains_in_two_processes(small_corpus, tmp_path):
    flags = ["--config-dir", HYDRA_DIRECTORY, "--config-name", "lexicon_translation", "common.cpu=true"]
    flags += [f"task.data={small_corpus.lexicon.data}", "optimization.max_update=1", "dataset.max_tokens=300"]
    flags += ["+model.encoder_embed_dim=48", "+model.encoder_layers=1", "+model.decoder_layers=1"]
    results = run_torchrun("fairseq-hydra-train", *flags, working_directories=[tmp_path], process_count=2)
    assert_trained_together(results, 1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="the default world size is the number of GPUs")
def test_world_size_without_launcher_gives_one_line_error(small_corpus, fairseq_error, tmp_path):
    task = small_corpus.lexicon
    assert "torchrun" in fairseq_error(
        "train", task.data, *task.training, "--distributed-world-size", 2, cwd=tmp_path
    )
