"""fairseq's entry points and flags, through the real commands, on models trained for a few updates."""

import copy
import re
import shutil
from argparse import Namespace
from pathlib import Path

import pytest
import torch
from fairseq import checkpoint_utils, options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf, omegaconf_no_object_check

from fairseq_blimo.compat.flags import check_training_flags
from fairseq_blimo.deployment.export import export_model
from fairseq_blimo.deployment.translator import Translator
from fairseq_blimo.errors import InputError

HYDRA_DIRECTORY = Path(__file__).parents[2] / "examples" / "hydra"
BLEU_FLAGS = ["--eval-bleu", "--best-checkpoint-metric", "bleu", "--maximize-best-checkpoint-metric"]
BOTH_TASKS = pytest.mark.parametrize("task_name", ["lexicon", "unsup"])


@pytest.fixture(scope="module")
def trained(small_corpus, fairseq, tmp_path_factory):
    """For each task, a directory with checkpoints after 2 and 4 updates, TensorBoard events and `log`."""
    directories = {}
    for name, task in small_corpus.tasks.items():
        directory = directories[name] = tmp_path_factory.mktemp(name)
        flags = [
            "--max-update",
            4,
            "--save-interval-updates",
            2,
            "--tensorboard-logdir",
            directory / "events",
        ]
        (directory / "log").write_text(
            fairseq("train", task.data, *task.training, *flags, "--save-dir", directory)
        )
    return directories


def parse_last_validation(log):
    line = re.findall(r"valid on '\w+' subset \|(.*)", log)[-1]
    return {name: float(value) for name, value in (field.split() for field in line.split("|"))}


def load_state(directory):
    return checkpoint_utils.load_checkpoint_to_cpu(str(directory / "checkpoint_last.pt"))


@BOTH_TASKS
def test_hydra_config_trains_same_model_as_command_line(small_corpus, trained, fairseq, tmp_path, task_name):
    task = small_corpus.tasks[task_name]
    overrides = [f"task.data={task.data}", f"checkpoint.save_dir={tmp_path}", "optimization.max_update=4"]
    overrides += ["+model.encoder_embed_dim=48", "+model.encoder.layers=1", "+model.decoder_layers=1"]
    overrides += ["dataset.max_tokens=300", "optimization.stop_time_hours=0"]
    overrides += ["task.lexicon=''", "+task.from_scratch=true"] if task_name == "unsup" else []
    config = ["--config-dir", HYDRA_DIRECTORY, "--config-name", f"{task_name}_translation"]
    fairseq("hydra_train", *config, *overrides, cwd=tmp_path)
    state, expected = load_state(tmp_path), load_state(trained[task_name])
    torch.testing.assert_close(state["model"], expected["model"], atol=1e-3, rtol=0)
    assert isinstance(state["cfg"].model, Namespace)
    assert (state["cfg"].optimizer._name, state["cfg"].optimization.lr) == ("muon", [0.007])


def test_hydra_rejects_unknown_model_option(small_corpus, fairseq_error, tmp_path):
    config = ["--config-dir", HYDRA_DIRECTORY, "--config-name", "lexicon_translation"]
    overrides = [f"task.data={small_corpus.lexicon.data}", "+model.layers=1"]
    assert "model.layers is not an option" in fairseq_error("hydra_train", *config, *overrides, cwd=tmp_path)


@pytest.mark.parametrize(("task_name", "metric"), [("lexicon", "loss"), ("unsup", "bleu_gap")])
def test_validate_reproduces_training_validation(small_corpus, trained, fairseq, task_name, metric):
    flags = ["--user-dir", "fairseq_blimo", "--path", trained[task_name] / "checkpoint_last.pt"]
    scores = parse_last_validation(fairseq("validate", small_corpus.tasks[task_name].data, *flags))
    expected = parse_last_validation((trained[task_name] / "log").read_text())
    assert scores[metric] == pytest.approx(expected[metric], abs=0.02)


@BOTH_TASKS
def test_tensorboard_events_hold_loss(trained, task_name):
    for split in ("train", "valid"):
        (events,) = (trained[task_name] / "events" / split).iterdir()
        assert b"loss" in events.read_bytes().partition(b"--save-dir")[2]


@BOTH_TASKS
def test_averaged_checkpoint_generates_and_exports(
    small_corpus, trained, fairseq, parse_hypotheses, tmp_path, task_name
):
    paths = [*trained[task_name].glob("checkpoint_*_2.pt"), trained[task_name] / "checkpoint_last.pt"]
    # fairseq's script is not in its wheel. It calls `torch.load` without the plugin, and then does this.
    safe_types = torch.serialization.get_safe_globals()
    torch.serialization.clear_safe_globals()
    try:
        first, second = (torch.load(path, weights_only=True) for path in paths)
    finally:
        torch.serialization.add_safe_globals(safe_types)
    first["model"] = {name: (weight + second["model"][name]) / 2 for name, weight in first["model"].items()}
    torch.save(first, tmp_path / "average.pt")
    task = small_corpus.tasks[task_name]
    # Diverse beam search, which fails in stock fairseq-generate, shares this command.
    flags = ["--path", tmp_path / "average.pt", "--max-len-b", 3, "--beam", 2, "--diverse-beam-groups", 2]
    assert len(parse_hypotheses(fairseq("generate", task.data, *task.flags, *flags, "--batch-size", 2))) == 6
    export_model(tmp_path / "average.pt", tmp_path / "model")
    assert Translator(tmp_path / "model").translate(
        (small_corpus.text / "test.src").read_text().splitlines()
    )[0]


@BOTH_TASKS
def test_fine_tuning_restarts_clock(small_corpus, trained, fairseq, tmp_path, task_name):
    state = torch.load(trained[task_name] / "checkpoint_last.pt")
    state["extra_state"]["previous_training_time"] = 7200
    torch.save(state, tmp_path / "pretrained.pt")
    task = small_corpus.tasks[task_name]
    flags = ["--finetune-from-model", tmp_path / "pretrained.pt", "--stop-time-hours", 1, "--max-update", 3]
    fairseq("train", task.data, *task.training, *flags, "--save-dir", tmp_path, "--disable-validation")
    assert load_state(tmp_path)["optimizer_history"][-1]["num_updates"] == 3


@pytest.mark.parametrize(
    ("task_name", "flag"), [("lexicon", "--finetune-from-model"), ("unsup", "--restore-file")]
)
def test_training_rejects_checkpoint_of_permuted_dictionaries(
    small_corpus, trained, fairseq_error, tmp_path, task_name, flag
):
    task = small_corpus.tasks[task_name]
    data = shutil.copytree(task.data, tmp_path / "data")
    for path in data.glob("dict.*"):
        first, second, *rest = path.read_text().splitlines(keepends=True)
        path.write_text("".join([second, first, *rest]))
    flags = [flag, trained[task_name] / "checkpoint_last.pt", "--save-dir", tmp_path, "--max-update", 5]
    flags += ["--separate-tables"] * (task_name == "lexicon")  # Skips the earlier check for alignment.
    assert "was not trained on dict.src.txt" in fairseq_error("train", data, *task.training, *flags)


def test_best_checkpoint_is_replaced_only_when_validation_changes(
    small_corpus, trained, fairseq, run_preprocess, tmp_path
):
    task = small_corpus.unsup
    data = shutil.copytree(task.data, tmp_path / "data")
    state = torch.load(trained["unsup"] / "checkpoint_last.pt")
    state["extra_state"]["best"] = 0.0
    torch.save(state, tmp_path / "checkpoint_last.pt")
    fairseq("train", data, *task.training, "--max-update", 5, "--save-dir", tmp_path)
    assert not (tmp_path / "checkpoint_best.pt").exists()
    dictionaries = ["--srcdict", data / "dict.src.txt", "--tgtdict", data / "dict.tgt.txt"]
    run_preprocess(
        "-s", "src", "-t", "tgt", *dictionaries, "--validpref", small_corpus.text / "valid", "--destdir", data
    )
    log = fairseq("train", data, *task.training, "--max-update", 7, "--save-dir", tmp_path)
    assert "bleu" in parse_last_validation(log)
    assert (tmp_path / "checkpoint_best.pt").exists()


def test_empty_hypotheses_score_zero_bleu(small_corpus, fairseq, tmp_path):
    task, search = small_corpus.lexicon, ["--eval-bleu-args", '{"max_len_b": 0, "min_len": 0}']
    log = fairseq("train", task.data, *task.training, *BLEU_FLAGS, *search, "--max-update", 1, cwd=tmp_path)
    assert parse_last_validation(log)["bleu"] == 0


@BOTH_TASKS
def test_replace_unk_translates_or_copies_unknown_words(
    small_corpus, trained, fairseq, run_preprocess, parse_hypotheses, tmp_path, task_name
):
    task = small_corpus.tasks[task_name]
    word = (small_corpus.text / "test.src").read_text().split()[0]
    sources = [f"{word} Paris", f"dog {word}"]
    (tmp_path / "test.src").write_text("\n".join(sources))
    (tmp_path / "test.tgt").write_text("Paris\nchien\n")
    (tmp_path / "words.txt").write_text("dog chien\n")
    dictionaries = ["--srcdict", task.data / "dict.src.txt", "--tgtdict", task.data / "dict.tgt.txt"]
    run_preprocess(
        "-s", "src", "-t", "tgt", *dictionaries, "--testpref", tmp_path / "test", "--destdir", tmp_path
    )
    # The negative penalty makes the only token an <unk>.
    flags = [tmp_path, *task.flags, "--path", trained[task_name] / "checkpoint_last.pt", "--unkpen", -50]
    flags += ["--max-len-b", 1, "--replace-unk", tmp_path / "words.txt"]
    if task_name == "unsup":
        output = fairseq("interactive", *flags, stdin="\n".join(sources))
    else:
        output = fairseq("generate", *flags)
        assert parse_hypotheses(output, "T-") == ["Paris", "chien"]
    assert (parse_hypotheses(output, "S-"), parse_hypotheses(output)) == (sources, ["Paris", "chien"])


def test_lazy_dataset_trains(small_corpus, fairseq, run_preprocess, tmp_path):
    for language in ("src", "tgt"):
        prefix = ["--trainpref", small_corpus.text / "mono", "--dataset-impl", "lazy"]
        run_preprocess("--only-source", "-s", language, *prefix, "--destdir", tmp_path)
    log = fairseq(
        "train", tmp_path, *small_corpus.unsup.training, "--max-update", 1, "--no-save", cwd=tmp_path
    )
    assert parse_last_validation(log)["num_updates"] == 1


@pytest.mark.parametrize(
    ("task_name", "flags", "message"),
    [
        ("lexicon", "--bf16", "--bf16"),
        ("lexicon", "--best-checkpoint-metric bleu", "give --eval-bleu"),
        ("unsup", "--maximize-best-checkpoint-metric", "would select the worst checkpoint"),
    ],
)
def test_invalid_training_flag_gives_one_line_error(
    small_corpus, fairseq_error, tmp_path, task_name, flags, message
):
    task = small_corpus.tasks[task_name]
    assert re.search(message, fairseq_error("train", task.data, *task.training, *flags.split(), cwd=tmp_path))


def test_prefix_size_without_references_gives_one_line_error(small_corpus, trained, fairseq_error):
    task, flags = small_corpus.unsup, ["--path", trained["unsup"] / "checkpoint_last.pt", "--prefix-size", 1]
    assert "needs a test set with references" in fairseq_error("generate", task.data, *task.flags, *flags)


@pytest.fixture(scope="module")
def training_config(small_corpus):
    arguments = map(str, [small_corpus.unsup.data, *small_corpus.unsup.training])
    return convert_namespace_to_omegaconf(
        options.parse_args_and_arch(options.get_training_parser(), list(arguments))
    )


@pytest.mark.parametrize(
    ("section", "option", "value"),
    [
        ("common", "model_parallel_size", 2),
        ("common", "quantization_config_path", "config.yaml"),
        ("distributed_training", "pipeline_model_parallel", True),
        ("distributed_training", "ddp_backend", "fully_sharded"),
        ("distributed_training", "zero_sharding", "os"),
        ("optimization", "use_bmuf", True),
        ("optimization", "sentence_avg", True),
        ("optimization", "lr", [0.1, 0.01]),
        ("dataset", "required_seq_len_multiple", 8),
        ("task", "num_batch_buckets", 2),
        ("task", "truncate_source", True),
        ("model", "force_anneal", 2),
        ("model", "decoder_output_dim", 32),
        ("model", "encoder_attention_heads", 5),
        ("model", "merge_src_tgt_embed", True),
    ],
)
def test_unsupported_flag_is_named(training_config, section, option, value):
    check_training_flags(training_config)
    config = copy.deepcopy(training_config)
    with omegaconf_no_object_check():
        config.model = copy.copy(config.model)
    setattr(config[section], option, value)
    with pytest.raises(InputError, match=f"^--{option.replace('_', '-')} .*not supported"):
        check_training_flags(config)
