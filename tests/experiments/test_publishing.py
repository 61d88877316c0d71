import shutil

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments.experiment import Experiment
from fairseq_blimo.experiments.recipe import read_recipe
from fairseq_blimo.synthetic import SyntheticPair


@pytest.fixture
def run_recipe(tmp_path):
    SyntheticPair(40).write(tmp_path, train=100)
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        'task = "lexicon"\nsource = "src"\ntarget = "tgt"\ndata = { folder = ".", raw = false }\n'
    )
    return lambda **overrides: Experiment(read_recipe(recipe, overrides=[overrides]), tmp_path / "out").run()


def test_run_replaces_its_own_lexicon_but_not_an_edited_one(run_recipe, tmp_path):
    lexicon = tmp_path / "out/default/lexicon.tsv"
    run_recipe()
    shutil.rmtree(tmp_path / "out/stages")
    run_recipe(induce={"top-k": 3})
    (lexicon.parent / ".published-sha256").unlink()  # As release 0.1.0 left the directory.
    run_recipe(induce={"top-k": 3})
    lexicon.write_text("corrected\tentry\n")
    with pytest.raises(InputError, match=r"lexicon\.tsv was edited"):
        run_recipe()
    assert lexicon.read_text() == "corrected\tentry\n"


@pytest.mark.parametrize("name", ["default/lexicon.tsv", "results.md"])
def test_run_rejects_gold_file_at_an_output_path(run_recipe, tmp_path, name):
    (tmp_path / "out/default").mkdir(parents=True)
    shutil.copy(tmp_path / "gold.tsv", tmp_path / "out" / name)
    with pytest.raises(InputError, match="is an input"):
        run_recipe(data={"gold": f"out/{name}"})
    assert not (tmp_path / "out/stages").exists()
