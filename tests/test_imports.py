"""Imports point one way, and the light commands stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import fairseq_blimo
from fairseq_blimo.synthetic import SyntheticPair

PACKAGE = Path(fairseq_blimo.__file__).parent
PLUGIN = {"tasks", "models", "criterions", "data", "optim", "compat"}
LAYERS = [
    {"errors", "utils", "registration"},
    {"text"},
    {"lexicon"},
    {"segmentation", "synthetic"},
    {"metrics"},
    {"preprocessing"},
    {"matching"},
    {"alignment"},
    {"induction"},
    {"mining"},
    {"smt"},
    {"mapping"},
    PLUGIN,
    {"deployment"},
    {"training"},
    {"experiments"},
    {"cli"},
    {"__init__", "__main__"},
]
LAYER_OF = {part: height for height, layer in enumerate(LAYERS) for part in layer}


def imports():
    """Each source file, the top-level part that it is in, and a module that it imports."""
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield file.as_posix(), file.parts[0].removesuffix(".py"), (prefix + alias.name).split(".")


def test_no_part_imports_a_higher_one():
    upward = {
        (file, module[1])
        for file, part, module in imports()
        if module[0] == "fairseq_blimo" and len(module) > 1 and LAYER_OF[module[1]] > LAYER_OF[part]
    }
    assert not upward


def test_only_the_plugin_and_the_converter_import_fairseq():
    others = {file for file, part, module in imports() if module[0] == "fairseq" and part not in PLUGIN}
    assert others == {"deployment/conversion.py"}


@pytest.mark.parametrize(
    ("arguments", "needed", "unwanted"),
    [
        ("--help", "click", {"numpy", "numba", "torch", "fairseq"}),
        ("induce train.src train.tgt -o lexicon.tsv", "numba", {"torch", "fairseq", "sacremoses"}),
        ("evaluate gold.tsv gold.tsv", "numpy", {"numba", "torch", "fairseq", "matplotlib"}),
    ],
)
def test_a_command_loads_only_what_it_needs(arguments, needed, unwanted, tmp_path):
    SyntheticPair().write(tmp_path, train=200)
    command = [sys.executable, "-X", "importtime", "-m", "fairseq_blimo", *arguments.split()]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert needed in loaded
    assert not loaded & unwanted
