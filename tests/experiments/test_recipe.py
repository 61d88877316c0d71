from pathlib import Path

import pytest
from click.testing import CliRunner

from fairseq_blimo.cli._group import blimo as group
from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments.commands import flags
from fairseq_blimo.experiments.recipe import parse_override, read_recipe, tomllib

EXAMPLES = Path(__file__).parents[2] / "examples"
RECIPE = """
task = "parallel"
source = "aa"
target = "bb"
train = { lr = 1, dropout = 0.1 }
[systems.first]
[systems.second]
train.dropout = 0.3
[sizes.cpu]
train.max-update = 5
[sizes.paper]
train = { max-update = 500, lr = 2 }
"""


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text(RECIPE)
    return path


def training(recipe):
    return {system.name: system.settings["train"] for system in recipe.systems}


def test_size_overrides_recipe_and_system_overrides_both(recipe):
    assert training(read_recipe(recipe))["first"] == {"lr": 1, "dropout": 0.1, "max-update": 5}
    assert training(read_recipe(recipe, "paper", [parse_override("train.lr=3")])) == {
        "first": {"lr": 3, "dropout": 0.1, "max-update": 500},
        "second": {"lr": 3, "dropout": 0.3, "max-update": 500},
    }


def test_either_spelling_of_a_flag_overrides_the_other():
    assert flags({"max-update": 5, "lr": 1}, {"max_update": 7, "lr": False}) == ["--max-update", "7"]
    assert flags({"s": "en", "cpu": True, "text": ["a", "b"], "seed": 0}) == [
        *("-s", "en", "--cpu", "--text", "a", "--text", "b", "--seed", "0")
    ]


def test_a_recipe_extends_another_and_names_its_folder_from_where_it_lies(recipe):
    child = recipe.parent / "inner" / "child.toml"
    child.parent.mkdir()
    child.write_text('extends = "../recipe.toml"\ndata.folder = "text"\nsystems.first = false\n')
    loaded = read_recipe(child)
    assert list(training(loaded)) == ["second"]
    assert Path(loaded.settings["data"]["folder"]) == child.parent / "text"


def test_a_recipe_saved_on_windows_reads_the_same(recipe):
    clean = read_recipe(recipe)
    recipe.write_bytes(b"\xef\xbb\xbf" + RECIPE.replace("\n", "\r\n").encode())
    assert read_recipe(recipe) == clean


@pytest.mark.parametrize(
    ("first_line", "message"),
    [
        ("trian.lr = 1", "trian is not a setting; did you mean train?"),
        ('data.raw = "no"', "data.raw must be true or false"),
        ("title = = 1", "line 1"),
        ("format = 2", "newer fairseq_blimo"),
        ('extends = "recipe.toml"', "extends itself"),
        ('score.baseline = "third"', "'third' is not one of: first, second"),
        ('systems."../up" = {}', "cannot name a folder"),
        ('systems.third.data.test = "other"', "systems.third.data.test is not a setting"),
    ],
)
def test_a_wrong_recipe_is_refused_with_the_cause(recipe, first_line, message):
    recipe.write_text(first_line + RECIPE)
    with pytest.raises(InputError) as refusal:
        read_recipe(recipe)
    assert message in str(refusal.value)
    assert "recipe.toml" in str(refusal.value)


def run(*arguments):
    return CliRunner().invoke(group, ["run", *map(str, arguments)])


@pytest.fixture
def data(tmp_path):
    """A folder with every file that an example names."""
    names = [
        f"{prefix}.{language}"
        for prefix in ("train", "valid", "test", "mono", "shuffled", "disjoint")
        for language in ("aa", "bb", "en", "fr", "it", "ja", "mn", "swa", "zh")
    ]
    for name in (*names, "gold.txt", "train/train-1.txt", "dev/dev.txt", "test/test.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    return tmp_path


def sizes(path):
    settings = tomllib.loads(path.read_text())
    return sizes(path.parent / settings["extends"]) if "extends" in settings else list(settings["sizes"])


@pytest.mark.parametrize(
    ("path", "size"),
    [(path, size) for path in sorted(EXAMPLES.glob("*/*.toml")) for size in sizes(path)],
    ids=lambda value: getattr(value, "stem", value),
)
def test_the_real_parsers_accept_every_example(path, size, data):
    languages = ["-s", "mn", "-t", "zh"] * (path.parent.name == "own_data")
    result = run(path, "--size", size, "--data", data, "-o", data / "out", "--dry-run", *languages)
    assert result.exit_code == 0, result.output
    assert "blimo " in result.stdout
    assert not (data / "out").exists()


def test_tidying_a_recipe_changes_no_stage(recipe, data):
    before = run(recipe, "--data", data, "--dry-run").stdout
    tidied = RECIPE.replace("lr = 1, dropout = 0.1", "dropout = 0.1, lr = 1")
    recipe.write_text(tidied.replace("max-update", "max_update"))
    assert "fairseq-train" in before
    assert run(recipe, "--data", data, "--dry-run").stdout == before


def test_no_parallel_text_reaches_unsupervised_training(data):
    result = run(EXAMPLES / "multi30k/multi30k.toml", "--data", data, "--dry-run")
    lines = result.stdout.splitlines()
    learning = [line for line in lines if line.startswith(("blimo map", "fairseq-pre", "fairseq-train"))]
    assert len(learning) == 4
    assert not any(name in line for line in learning for name in ("/valid", "/test", "validpref"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "systems.second.train.droput=0"], "fairseq-train: unrecognized arguments: --droput"),
        (["--set", "generate.beam=wide"], "--beam: invalid int value: 'wide'"),
        (["--set", "induce.method=best"], "blimo induce: Invalid value for '--method'"),
        (["--set", "induce.pin=pairs.tsv"], "pairs.tsv: no such file"),
        (["--set", "train.max-update=false"], "would train for ever"),
        (["--set", "score.tokenize=chinese"], "BLEU tokenizer 'chinese' is not one of"),
        (["--set", "systems.frist.train.lr=1"], "'frist' is not one of: first, second"),
        (["--set", "systems.second.data.train=mono"], "need a common data.test"),
        (["--set", "train.seed=[1, 2, 3]"], "fairseq-train: --seed is given 3 times"),
        (["--set", "induce.top-k=[1, 2]"], "blimo induce: --top-k is given 2 times"),
        (["--set", "train.save-dir=elsewhere"], "--save-dir is given 2 times"),
        (["--set", "map.rounds=1"], "--set map.rounds has no effect"),
        (["--set", "allow-noise=true"], "--set allow-noise has no effect"),
        (["--set", "preprocess.destdir=elsewhere"], "--set preprocess.destdir has no effect"),
        (
            ["--set", "systems.first.train.dropout=0", "--set", "train.dropout=0"],
            "--set train.dropout has no",
        ),
        (["--gold", "gold.txt"], "--gold (data.gold) has no effect"),
        (["--set", "task=monolingual", "--valid", "a", "b"], "--valid (data.valid) has no effect"),
        (["--set", "task=monolingual", "--set", "map.width=8"], "--width is for --method adversarial"),
        (["--set", "task=lexicon", "--split", "valid"], "--split valid needs"),
        (["--set", "lr"], "write KEY=VALUE"),
        (["--size", "huge"], "'huge' is not one of: cpu, paper"),
        (["--only", "third"], "'third' is not one of"),
        (["--test", "missing.aa", "missing.bb"], "missing.aa: no such file"),
        (["-t", "aa"], "both 'aa'"),
        (["-t", "zh-CN"], "zh_TW"),
    ],
)
def test_a_mistake_stops_the_run_before_any_work(recipe, data, arguments, message):
    result = run(recipe, "--data", data, "-o", data / "out", *arguments)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert message in line
    assert not (data / "out").exists()


def test_overrides_for_other_systems_and_for_test_split_are_accepted(recipe, data):
    arguments = [
        "--only",
        "second",
        "--set",
        "train.dropout=0",
        "--split",
        "valid",
        "--set",
        "data.test=test",
    ]
    assert run(recipe, "--data", data, "--dry-run", *arguments).exit_code == 0


def test_common_map_flag_reaches_only_systems_whose_method_takes_it(recipe):
    overrides = ["map.width=8", "map.seed=1", "systems.second.map.method=adversarial"]
    systems = read_recipe(recipe, overrides=map(parse_override, overrides)).systems
    assert [system.settings["map"] for system in systems] == [
        {"seed": 1},
        {"width": 8, "seed": 1, "method": "adversarial"},
    ]
