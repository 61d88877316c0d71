import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import hydra_speedup  # noqa: F401
import pytest

from fairseq_blimo.synthetic import SyntheticPair

# scripts/benchmark_gpu.py sets this to repeat the tests with --fp16 and --amp.
EXTRA_TRAINING_FLAGS = shlex.split(os.environ.get("BLIMO_TEST_TRAIN_FLAGS", ""))


@pytest.fixture(scope="session")
def fairseq():
    """Run a real fairseq command, such as "train", and return its output. `fairseq.start` does not wait."""

    def start_command(name, *args, **options):
        command = [sys.executable, "-m", f"fairseq_cli.{name}", *map(str, args)]
        if name == "train" and not {"--cpu", "--fp16", "--amp", "--memory-efficient-fp16"} & set(command):
            command += EXTRA_TRAINING_FLAGS
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, encoding="utf-8", **pipes, **options)

    def run_command(name, *args, stdin="", fails=False, **options):
        with start_command(name, *args, **options) as process:
            try:
                output, _ = process.communicate(stdin, timeout=600)
            finally:
                process.kill()
        assert (process.returncode != 0) == fails, output[-4000:]
        return output

    run_command.start = start_command
    return run_command


@pytest.fixture(scope="session")
def fairseq_error(fairseq):
    """Run a fairseq command that must fail with no traceback, and return its error line."""

    def get_error_line(*args, **options):
        output = fairseq(*args, fails=True, **options)
        assert "Traceback" not in output, output[-4000:]
        assert output.splitlines()[-1].startswith("Error: "), output[-4000:]
        return output.splitlines()[-1]

    return get_error_line


@pytest.fixture(scope="session")
def parse_hypotheses():
    """The translations in the output of fairseq-generate or fairseq-interactive, in input order."""

    def parse_output(output, prefix="H-"):
        rows = [line.split("\t") for line in output.split("\n") if line.startswith(prefix)]
        return [row[-1] for row in sorted(rows, key=lambda row: int(row[0][2:]))]

    return parse_output


@pytest.fixture(scope="session")
def build_task():
    """Build the task, model and criterion of a fairseq-train command line, in this process."""
    from fairseq import options, tasks
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf

    import fairseq_blimo  # noqa: F401

    def build_from_arguments(*args):
        parsed = options.parse_args_and_arch(options.get_training_parser(), list(map(str, args)))
        cfg = convert_namespace_to_omegaconf(parsed)
        task = tasks.setup_task(cfg.task)
        return task, task.build_model(cfg.model), task.build_criterion(cfg.criterion)

    return build_from_arguments


@pytest.fixture(scope="session")
def run_preprocess():
    """Run fairseq-preprocess in this process, with the plugin loaded."""
    from fairseq import options
    from fairseq_cli.preprocess import main

    import fairseq_blimo  # noqa: F401

    return lambda *args: main(options.get_preprocessing_parser().parse_args(list(map(str, args))))


@pytest.fixture(scope="session")
def have_equal_weights():
    """Whether two checkpoints hold exactly the same model."""
    import torch

    def compare_checkpoints(*paths):
        first, second = (torch.load(path)["model"] for path in paths)
        # conda-forge's fairseq also saves a buffer that it never initializes.
        return all(torch.equal(first[name], second[name]) for name in first if "_float_tensor" not in name)

    return compare_checkpoints


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory, blimo, run_preprocess):
    """Synthetic text in `text`, and for each task its binarized `data`, `flags` and tiny `training` flags."""
    root = tmp_path_factory.mktemp("small_corpus")
    text, aligned, monolingual = root / "text", root / "aligned", root / "monolingual"
    SyntheticPair(words=40).write(text, train=120, held_out=6)
    languages = ["-s", "src", "-t", "tgt"]
    blimo("dicts", text / "gold.tsv", *languages, "--trainpref", text / "train", "--destdir", text)
    dictionaries = ["--srcdict", text / "dict.src.txt", "--tgtdict", text / "dict.tgt.txt"]
    prefixes = [item for split in ("train", "valid", "test") for item in (f"--{split}pref", text / split)]
    run_preprocess(*languages, *dictionaries, *prefixes, "--destdir", aligned)
    for language in ("src", "tgt"):
        prefixes = ["--trainpref", text / "mono", "--testpref", text / "test"]
        run_preprocess("--only-source", "-s", language, *prefixes, "--destdir", monolingual)
    size = shlex.split("--encoder-embed-dim 48 --encoder-layers 1 --decoder-layers 1 --max-tokens 300")
    tasks = {}
    for name, data, options in [
        ("lexicon", aligned, []),
        ("unsup", monolingual, ["--from-scratch"]),
    ]:
        flags = ["--user-dir", "fairseq_blimo", "--task", f"{name}_translation"]
        training = [*flags, "--arch", f"{name}_transformer", *size, *options, "--no-epoch-checkpoints"]
        tasks[name] = SimpleNamespace(data=data, flags=flags, training=training)
    return SimpleNamespace(text=text, tasks=tasks, **tasks)
