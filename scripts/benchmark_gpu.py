"""On one GPU: training speed against stock fairseq, the plugin's tests, and two recipes to a BLEU.

The speed comparison runs first and alone. The tests and the recipes then run in parallel.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from measure import print_header, print_row

import fairseq_blimo

REPOSITORY = Path(__file__).resolve().parent.parent
PLUGIN_FLAGS = ["--user-dir", fairseq_blimo.__path__[0]]
COMMON_FLAGS = shlex.split(
    "--encoder-embed-dim 512 --encoder-ffn-embed-dim 2048 --encoder-attention-heads 8 "
    "--decoder-attention-heads 8 --encoder-normalize-before --decoder-normalize-before --dropout 0.1 "
    "--label-smoothing 0.1 --distributed-world-size 1 --disable-validation --no-save --log-format json "
    "--fp16-init-scale 1 --max-update 1000000"
)
STOCK_FLAGS = shlex.split(
    "--arch transformer --share-all-embeddings --criterion label_smoothed_cross_entropy --optimizer adam"
)
SUPERVISED_FLAGS = shlex.split("--encoder-layers 6 --decoder-layers 6 --max-tokens 12000 --lr 0.0003")
# A negligible learning rate keeps both models untrained, so both back-translate up to their length limits.
UNSUPERVISED_FLAGS = shlex.split(
    "--encoder-layers 4 --decoder-layers 4 --batch-size 256 --max-tokens 100000 --lr 1e-12"
)
PRECISIONS = {"default": [], "--fp16": ["--fp16"], "--amp": ["--amp"]}
TEST_FLAGS = ["", "--fp16", "--amp"]
UNIT_TESTS = ("models", "optim", "criterions")
INTEGRATION_TESTS = tuple(
    f"integration/{name}"
    for name in ("test_lexicon_translation.py", "test_training_modes.py", "unsupervised")
)

Command = list[object]


def run_module(module: str, *arguments: object, **environment: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, env=os.environ | environment, text=True, **pipes)


def preprocess_text(*arguments: object) -> None:
    result = run_module("fairseq_cli.preprocess", *arguments)
    if result.returncode:
        sys.exit(result.stdout)


def prepare_supervised(prefix: str, source: str, target: str, directory: Path) -> list[Command]:
    """The commands of stock fairseq and of the plugin, on one joined dictionary of 16,000 words."""
    pair = ["-s", source, "-t", target]
    vocabulary = ["--joined-dictionary", "--nwordssrc", 16_000]
    preprocess_text(*pair, *vocabulary, "--trainpref", prefix, "--workers", 8, "--destdir", directory)
    shared = [directory, *pair, *SUPERVISED_FLAGS]
    return [
        [*shared, "--task", "translation", *STOCK_FLAGS, "--num-workers", 4],
        [*shared, *PLUGIN_FLAGS, "--task", "lexicon_translation", "--arch", "lexicon_transformer"],
    ]


def prepare_unsupervised(multi30k: Path, directory: Path) -> list[Command]:
    """The same for denoising and back-translation. Both sides of the plugin get the joined dictionary."""
    joined = ["-s", "en", "-t", "fr", "--joined-dictionary", "--thresholdsrc", 2, "--dict-only"]
    preprocess_text(*joined, "--trainpref", multi30k / "mono", "--destdir", directory)
    dictionary = (directory / "dict.en.txt").rename(directory / "dict.txt")
    layouts = [
        layout
        for language in ("en", "fr")
        for layout in (
            ["--trainpref", multi30k / f"mono.{language}", "--destdir", directory / language],
            ["-s", language, "--trainpref", multi30k / "mono", "--destdir", directory / "plugin"],
        )
    ]
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda flags: preprocess_text("--only-source", "--srcdict", dictionary, *flags), layouts)
        )
    stock = (
        "--task online_backtranslation --mono-langs en,fr --valid-lang-pairs en-fr --word-blanking-prob 0.1"
    )
    stock += " --required-batch-size-multiple 1 --num-workers 4"
    plugin = "--task unsup_translation --arch unsup_transformer --from-scratch --alpha 0.5 --back-noise 0"
    return [
        [directory, *shlex.split(stock), *STOCK_FLAGS, *UNSUPERVISED_FLAGS],
        [directory / "plugin", *PLUGIN_FLAGS, *shlex.split(plugin), *UNSUPERVISED_FLAGS],
    ]


def start_worker(command: Command, seconds: float, log_path: Path) -> subprocess.Popen[str]:
    worker = Path(__file__).with_name("benchmark_gpu_worker.py")
    arguments = [
        sys.executable,
        worker,
        seconds,
        seconds,
        *command,
        *COMMON_FLAGS,
        "--save-dir",
        log_path.parent,
    ]
    with open(log_path, "w") as log:
        return subprocess.Popen(
            list(map(str, arguments)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        )


def compare_speed(args: argparse.Namespace, directory: Path) -> bool:
    """Print the throughput of each task in each precision. Returns whether every run finished."""
    with ThreadPoolExecutor() as pool:
        supervised = pool.submit(prepare_supervised, *args.parallel, directory / "supervised")
        unsupervised = pool.submit(prepare_unsupervised, args.multi30k, directory / "unsupervised")
    comparisons = [(supervised.result(), "tokens"), (unsupervised.result(), "updates")]
    workers = {}
    for commands, _ in comparisons:
        for command in commands:
            for precision, flags in PRECISIONS.items():
                log_path = directory / f"{len(workers)}.log"
                worker = start_worker([*command, *flags], args.seconds, log_path)
                workers[get_task_name(command), precision] = worker, log_path
    for worker, _ in workers.values():
        worker.stdout.readline()
    results = {}
    for name, (worker, log_path) in workers.items():
        if output := worker.communicate("\n")[0]:
            results[name] = json.loads(output)
        else:
            print(f"{name} failed:\n{log_path.read_text()[-2000:]}")
    for commands, unit in comparisons:
        tasks = list(map(get_task_name, commands))
        rows = {name: result for name, result in results.items() if name[0] in tasks}
        baseline = max((result[unit] for name, result in rows.items() if name[0] == tasks[0]), default=0)
        print_header("Task", "Precision", f"{unit.capitalize()} a second", "Over the fastest stock", "GiB")
        for name, result in rows.items():
            print_row(
                *name, result[unit], f"{result[unit] / baseline:.2f}" if baseline else "", result["GiB"]
            )
    return len(results) == len(workers)


def get_task_name(command: Command) -> object:
    return command[command.index("--task") + 1]


def run_tests(flags: str, directory: Path) -> tuple[bool, str]:
    """The plugin's tests, with `flags` added to every fairseq-train. Returns the status and the summary."""
    paths = [REPOSITORY / "tests" / name for name in INTEGRATION_TESTS + (() if flags else UNIT_TESTS)]
    options = ["-q", "--tb=short", "-n", 3, "-p", "no:cacheprovider", "--basetemp", directory]
    # The tests fork their commands, and torch's default check for a GPU makes CUDA unusable after a fork.
    environment = {"BLIMO_TEST_TRAIN_FLAGS": flags, "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
    return summarize_result(run_module("pytest", *options, *paths, **environment))


def run_recipe(recipe: str, data: Path, directory: Path) -> tuple[bool, str]:
    """The `gpu` size of the row `ours`. Returns the status and the test BLEU of each direction."""
    options = ["--size", "gpu", "--only", "ours", "--data", data, "-o", directory]
    result = run_module("fairseq_blimo", "run", REPOSITORY / "examples" / recipe, *options)
    if result.returncode:
        return summarize_result(result)
    comparisons = json.loads((directory / "results.json").read_bytes())["comparisons"]
    scores = (
        f"{each['source']}-{each['target']} {each['scores']['ours']['BLEU']['value']:.1f}"
        for each in comparisons
    )
    return True, f"BLEU {', '.join(scores)}"


def summarize_result(result: subprocess.CompletedProcess[str]) -> tuple[bool, str]:
    if result.returncode:
        print(result.stdout, file=sys.stderr)
    return result.returncode == 0, result.stdout.strip().rpartition("\n")[2]


def run_checks(args: argparse.Namespace, directory: Path) -> bool:
    """Print the results of the tests and the recipes. Returns whether all of them succeeded."""
    with ThreadPoolExecutor(len(TEST_FLAGS) + 2) as pool:
        futures = {
            f"Tests, {flags or 'default'}": pool.submit(run_tests, flags, directory / f"tests{index}")
            for index, flags in enumerate(TEST_FLAGS)
        }
        futures["Tanaka"] = pool.submit(run_recipe, "aspec/tanaka.toml", args.tanaka, directory / "tanaka")
        futures["Multi30k"] = pool.submit(
            run_recipe, "multi30k/multi30k.toml", args.multi30k, directory / "multi30k"
        )
    print_header("Check", "Result")
    for name, future in futures.items():
        print_row(name, future.result()[1])
    return all(future.result()[0] for future in futures.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tanaka", type=Path, required=True, help="has {train,valid,test}.{ja,en}")
    parser.add_argument("--multi30k", type=Path, required=True, help="has {mono,valid,test}.{en,fr}")
    parser.add_argument(
        "--parallel",
        nargs=3,
        required=True,
        metavar=("PREFIX", "SOURCE", "TARGET"),
        help="tokenized PREFIX.SOURCE and PREFIX.TARGET, on which to time lexicon_translation",
    )
    parser.add_argument("--seconds", type=float, default=5, help="length of each warm-up and each timing")
    parser.add_argument("--only", choices=["speed", "checks"], help="run one half")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("torch finds no CUDA device")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    stages = {"speed": compare_speed, "checks": run_checks}
    with tempfile.TemporaryDirectory() as directory:
        statuses = [run(args, Path(directory)) for name, run in stages.items() if args.only in (None, name)]
    sys.exit(not all(statuses))


if __name__ == "__main__":
    main()
