import os
import subprocess
import sys
import tempfile
from importlib import import_module

import numba
import pytest

from fairseq_blimo.utils import kernel_cache

SOURCES = {
    "cached_constants": """
from typing import NamedTuple
import numpy as np

SCALE = 2
SHIFT = 0
DTYPE = np.int16
TABLE = np.array([0, 10])

class Pair(NamedTuple):
    first: int
    second: int
""",
    "cached_callee": """
from fairseq_blimo.utils.runtime import kernel

@kernel
def add_offset(value):
    return value + 100
""",
    "cached_caller": """
import cached_constants
from cached_callee import add_offset
from cached_constants import DTYPE, SCALE, TABLE, Pair
from fairseq_blimo.utils.runtime import kernel

@kernel
def evaluate(pair):
    return add_offset(DTYPE(pair.first) * SCALE) + cached_constants.SHIFT + TABLE[1]

@kernel
def negate(value):
    return -value

def create_multiplier(factor):
    return kernel(lambda value: value * factor)
""",
}


def write_sources(directory):
    directory.mkdir()
    for name, source in SOURCES.items():
        (directory / f"{name}.py").write_text(source)
    return directory


def unload_modules():
    for name in SOURCES:
        sys.modules.pop(name, None)


def call_kernel(function, argument):
    """The result, and whether the kernel came from the cache."""
    return function(argument), bool(function.stats.cache_hits)


@pytest.fixture
def import_kernels(tmp_path, monkeypatch):
    """Import the modules again, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    default_directory = write_sources(tmp_path / "source")

    def reimport_modules(directory=default_directory):
        unload_modules()
        monkeypatch.syspath_prepend(directory)
        return import_module("cached_caller")

    yield reimport_modules
    unload_modules()


@pytest.mark.parametrize(
    ("module_name", "old_text", "new_text", "expected"),
    [
        ("cached_callee", "+ 100", "+ 200", 810),
        ("cached_constants", "SCALE = 2", "SCALE = 3", 1010),
        ("cached_constants", "SHIFT = 0", "SHIFT = 1", 711),
        ("cached_constants", "np.int16", "np.int8", 198),
        ("cached_constants", "[0, 10]", "[0, 20]", 720),
        ("cached_constants", "first: int\n    second", "second: int\n    first", 112),
    ],
)
def test_edit_recompiles_only_dependent_kernels(
    import_kernels, tmp_path, module_name, old_text, new_text, expected
):
    module = import_kernels()
    assert (module.evaluate(module.Pair(300, 1)), module.negate(1)) == (710, -1)
    (tmp_path / "source" / f"{module_name}.py").write_text(SOURCES[module_name].replace(old_text, new_text))
    module = import_kernels()
    assert call_kernel(module.evaluate, module.Pair(300, 1)) == (expected, False)
    assert call_kernel(module.negate, 1) == (-1, True)


def test_identical_checkouts_share_entries(import_kernels, tmp_path):
    for is_cached in (False, True):
        module = import_kernels(write_sources(tmp_path / f"checkout_{is_cached}"))
        assert call_kernel(module.evaluate, module.Pair(300, 1)) == (710, is_cached)


@pytest.mark.parametrize("damage", ["empty", "truncated", "overwritten"])
def test_damaged_entry_is_recompiled_and_replaced(import_kernels, tmp_path, damage):
    import_kernels().negate(1)
    (entry,) = (tmp_path / "cache").rglob("negate*")
    data = entry.read_bytes()
    middle = len(data) // 2
    damaged = {
        "empty": b"",
        "truncated": data[:middle],
        "overwritten": data[:middle] + b"?" * 8 + data[middle + 8 :],
    }
    entry.write_bytes(damaged[damage])
    assert call_kernel(import_kernels().negate, 1) == (-1, False)
    assert call_kernel(import_kernels().negate, 1) == (-1, True)


@pytest.fixture
def unwritable_directory(tmp_path, monkeypatch, import_kernels):
    """Replaces the home and install directories. It lies under a file, so even root cannot create it."""
    (tmp_path / "file").touch()
    directory = tmp_path / "file" / "directory"
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.setattr(kernel_cache, "__file__", str(directory / "kernel_cache.py"))
    return directory


@pytest.mark.parametrize(("mode", "is_cached"), [(0o700, True), (0o777, False)])
def test_read_only_install_caches_in_private_temporary_directory(
    import_kernels, unwritable_directory, tmp_path, monkeypatch, mode, is_cached
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert call_kernel(import_kernels().negate, 1) == (-1, False)
    (tmp_path / f"fairseq_blimo-kernels-{os.getuid()}").chmod(mode)
    assert call_kernel(import_kernels().negate, 1) == (-1, is_cached)


def test_kernel_runs_without_any_writable_directory(import_kernels, unwritable_directory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(unwritable_directory))
    assert call_kernel(import_kernels().negate, 1) == (-1, False)


def test_entry_unused_for_30_days_is_removed(import_kernels, tmp_path):
    import_kernels().negate(1)
    (entry,) = (tmp_path / "cache").rglob("negate*")
    os.utime(entry, (0, 0))
    import_kernels().negate(0.5)
    assert not entry.exists()


def test_concurrent_processes_store_distinct_signatures_and_closures(import_kernels, tmp_path):
    script = "from cached_caller import *; assert create_multiplier({0})(1) == -negate({0}) == {0}"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script.format(value)], cwd=tmp_path / "source", env=environment
        )
        for value in (2, 3, 0.5)
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    for value in (2, 3, 0.5):
        assert call_kernel(import_kernels().negate, value) == (-value, True)
    module = import_kernels()
    assert [call_kernel(module.create_multiplier(factor), 1) for factor in (2, 3)] == [(2, True), (3, True)]


def test_kernel_imports_blas_only_when_it_uses_it(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, numpy; from fairseq_blimo.utils.runtime import kernel\n"
        "assert kernel(lambda value: -value)(1) == -1 and 'scipy.linalg' not in sys.modules\n"
        "assert kernel(lambda vector: vector @ vector)(numpy.ones(2)) == 2\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, tmp_path / "script.py"], env=environment, check=True)
