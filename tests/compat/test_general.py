import argparse
import fractions
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from fairseq.data import data_utils
from fairseq.file_chunker_utils import Chunker

import fairseq_blimo
from fairseq_blimo.errors import InputError

PACKAGE = fairseq_blimo.__path__[0]
REGISTRY_ASSERTIONS = """
import fairseq.criterions, fairseq.models, fairseq.optim, fairseq.tasks
assert "lexicon_translation" in fairseq.tasks.TASK_REGISTRY
assert "lexicon_transformer" in fairseq.models.ARCH_MODEL_REGISTRY
assert "fused_cross_entropy" in fairseq.criterions.CRITERION_REGISTRY
assert "muon" in fairseq.optim.OPTIMIZER_REGISTRY
"""


def run_python(code, cwd):
    result = subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def format_import(path):
    arguments = f"argparse.Namespace(user_dir={str(path)!r})"
    return f"import argparse, fairseq; fairseq.utils.import_user_module({arguments})\n"


@pytest.mark.parametrize("count", [0, 1, 7, 8, 21, 100, 333])
@pytest.mark.parametrize("limit", [{"max_tokens": 200}, {"max_sentences": 20}, {"max_tokens": 12000}])
def test_batches_cover_every_sentence_within_limit(count, limit):
    sizes = np.random.default_rng(count).integers(1, 20, count)
    order = np.argsort(sizes)
    batches = data_utils.batch_by_size(order, sizes.__getitem__, required_batch_size_multiple=8, **limit)
    assert [index for batch in batches for index in batch] == order.tolist()
    assert all(len(batch) * sizes[batch].max() <= limit.get("max_tokens", np.inf) for batch in batches)
    assert all(len(batch) <= limit.get("max_sentences", np.inf) for batch in batches)


@pytest.mark.parametrize("text", [b"a b\nc\n", b"a\rb\r\nc", b"a b\rc\r"])
def test_chunker_splits_lines_like_blimo(tmp_path, text):
    (tmp_path / "text").write_bytes(text)
    with Chunker(str(tmp_path / "text"), 0, len(text)) as lines:
        assert [line.split() for line in lines] == [["a", "b"], ["c"]]


def test_chunker_reports_line_of_invalid_utf8(tmp_path):
    (tmp_path / "text").write_bytes(b"a\n\xff\n")
    with pytest.raises(InputError, match="text:2"), Chunker(str(tmp_path / "text"), 0, 4):
        pass


def test_namespace_and_numpy_types_load(tmp_path):
    state = {"args": argparse.Namespace(layers=2), "sum": np.float64(1.5), "counts": np.arange(3)}
    torch.save(state, tmp_path / "model.pt")
    loaded = torch.load(tmp_path / "model.pt")
    assert (loaded["args"].layers, loaded["sum"], loaded["counts"].tolist()) == (2, 1.5, [0, 1, 2])


def test_other_classes_are_rejected(tmp_path):
    torch.save({"value": fractions.Fraction(1, 3)}, tmp_path / "model.pt")
    with pytest.raises(pickle.UnpicklingError):
        torch.load(tmp_path / "model.pt")


def test_package_imports_neither_torch_nor_fairseq(tmp_path):
    code = (
        "import sys, fairseq_blimo.lexicon.dictionaries; assert not {'torch', 'fairseq'} & set(sys.modules)"
    )
    run_python(code, tmp_path)


@pytest.fixture(scope="module")
def run_before_fairseq_import(tmp_path_factory):
    """Run code in a fork of a process that has imported torch, but neither fairseq nor this package."""
    server = """
import os, sys, torch, torch._dynamo, numba
for line in sys.stdin:
    if os.fork() == 0:
        exec(eval(line))
        os._exit(0)
    print("status", os.wait()[1], flush=True)
"""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path_factory.mktemp("empty")}
    with subprocess.Popen([sys.executable, "-c", server], text=True, **options) as process:

        def run_code(code):
            print(repr(code), file=process.stdin, flush=True)
            assert process.stdout.readline() == "status 0\n"

        yield run_code


def test_user_dir_accepts_bare_name(tmp_path):
    (tmp_path / "forked_from_fairseq.py").write_text(format_import("fairseq_blimo") + REGISTRY_ASSERTIONS)
    subprocess.run([sys.executable, "forked_from_fairseq.py"], cwd=tmp_path, check=True)


def test_user_dir_accepts_any_path_after_package_import(run_before_fairseq_import, tmp_path, blimo):
    printed = blimo("user-dir").stdout.strip()
    assert os.path.samefile(printed, PACKAGE)
    copy = shutil.copytree(
        PACKAGE, tmp_path / "copy" / "fairseq_blimo", ignore=shutil.ignore_patterns("__py*")
    )
    spellings = "".join(map(format_import, ["fairseq_blimo", printed, printed + "/", copy]))
    find_spec_only = "import fairseq_blimo, importlib.util; importlib.util.find_spec('fairseq')\n"
    run_before_fairseq_import(find_spec_only + spellings + REGISTRY_ASSERTIONS)


@pytest.mark.parametrize("module", ["compat", "data.dictionary"])
def test_plugin_module_can_be_imported_first(run_before_fairseq_import, module):
    run_before_fairseq_import(f"import fairseq_blimo.{module}\n" + REGISTRY_ASSERTIONS)
