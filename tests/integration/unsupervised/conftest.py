import shlex
import shutil
from types import SimpleNamespace

import pytest

import fairseq_blimo
from fairseq_blimo.synthetic import SyntheticPair

TASK = ["--user-dir", fairseq_blimo.__path__[0], "--task", "unsup_translation"]
TINY = shlex.split("-a unsup_transformer --encoder-embed-dim 48 --encoder-layers 2 --decoder-layers 2")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, run_preprocess):
    """Two unrelated texts in `data`, and the same with parallel training and validation text in `mixed`.

    `task`, `tiny` and `lexicon_flags` select the task, the task with a tiny model, and the gold lexicon.
    """
    root = tmp_path_factory.mktemp("unsup")
    text, data, mixed = root / "text", root / "bin", root / "mixed"
    SyntheticPair(words=40).write(text, train=1500, held_out=30)
    for language in ("src", "tgt"):
        splits = ["--trainpref", text / "mono", "--testpref", text / "test"]
        run_preprocess("--only-source", "-s", language, *splits, "--destdir", data)
    shutil.copytree(data, mixed)
    dictionaries = ["--srcdict", data / "dict.tgt.txt", "--tgtdict", data / "dict.src.txt"]
    splits = ["--trainpref", text / "test", "--validpref", text / "valid"]
    run_preprocess("-s", "tgt", "-t", "src", *dictionaries, *splits, "--destdir", mixed)
    test = {language: (text / f"test.{language}").read_text().splitlines() for language in ("src", "tgt")}
    flags = {"task": TASK, "tiny": [*TASK, *TINY], "lexicon_flags": ["--lexicon", text / "gold.tsv"]}
    return SimpleNamespace(text=text, data=data, mixed=mixed, test=test, **flags)
