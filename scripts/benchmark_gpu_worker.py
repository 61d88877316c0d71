"""Runs fairseq-train for benchmark_gpu.py and reports its steady-state throughput.

usage: benchmark_gpu_worker.py WARMUP_SECONDS MEASURED_SECONDS FAIRSEQ_TRAIN_ARGUMENTS...

It prints one line when set up, waits for a line on standard input, trains, and prints the result as JSON.
Several workers can so start in parallel and be timed one at a time.
"""

import json
import sys
import time
from typing import Any

import torch
from fairseq.logging import metrics
from fairseq.trainer import Trainer
from fairseq_cli import train


def read_clock() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def main() -> None:
    warmup_seconds, measured_seconds = float(sys.argv.pop(1)), float(sys.argv.pop(1))
    report, sys.stdout = sys.stdout, sys.stderr
    for handler in train.logging.getLogger().handlers:
        handler.setStream(sys.stderr)
    # The fastest backend settings for stock fairseq too.
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch.backends.cuda.matmul.allow_tf32 = "--user-dir" not in sys.argv
    run_train_step = Trainer.train_step
    start_time, is_measuring, token_count, update_count = 0.0, False, 0, 0

    def run_timed_step(trainer: Any, *args: Any, **options: Any) -> Any:
        nonlocal start_time, is_measuring, token_count, update_count
        if not start_time:
            print("ready", file=report, flush=True)
            input()
            start_time = read_clock()
        log = run_train_step(trainer, *args, **options)
        if is_measuring and log:  # A step that overflows float16 makes no update.
            update_count += 1
            token_count += metrics.get_meter("train_inner", "wpb").val
        if time.perf_counter() - start_time > (measured_seconds if is_measuring else warmup_seconds):
            if is_measuring:
                seconds = read_clock() - start_time
                memory = torch.cuda.memory_reserved() / 2**30
                result = {"tokens": token_count / seconds, "updates": update_count / seconds, "GiB": memory}
                print(json.dumps(result), file=report, flush=True)
                sys.exit()
            start_time, is_measuring = read_clock(), True
        return log

    Trainer.train_step = run_timed_step
    train.cli_main()


if __name__ == "__main__":
    main()
