"""A content-addressed disk cache of compiled kernels, on top of Numba's `cache=True`.

An entry is a ZIP archive of the files that Numba writes for one kernel and one signature. Numba sees only a
temporary copy: its own cache has no checksums, and concurrent writers can corrupt its index.
"""

import os
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numba

from fairseq_blimo.utils.kernel_key import compute_kernel_key

_MAX_UNUSED_SECONDS = 30 * 24 * 3600
# Reentrant, because compiling a kernel compiles its callees.
_compile_lock = threading.RLock()


def enable_kernel_cache(dispatcher: Any) -> None:
    """Make a Numba dispatcher load each signature from the cache, or compile and store it."""
    compile_signature = dispatcher.compile
    function = dispatcher.py_func

    def compile_with_cache(signature: Any) -> Any:
        with _compile_lock:
            if signature in dispatcher.signatures:
                return compile_signature(signature)
            _skip_blas_probe()
            if function.__closure__:
                # Closures of one function, compiled by different processes, could get the same symbol name.
                function.__qualname__ = f"{function.__name__}_{compute_kernel_key(dispatcher)}"
            return _load_or_compile(dispatcher, compile_signature, signature)

    dispatcher.compile = compile_with_cache


class _LinalgImportBlocker:
    """An import finder that makes scipy.linalg unavailable to the thread that created it."""

    def __init__(self) -> None:
        self._thread_id = threading.get_ident()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name == "scipy.linalg" and threading.get_ident() == self._thread_id:
            raise ImportError(name)


@cache
def _skip_blas_probe() -> None:
    """Numba imports scipy.linalg, a sixth of a short command, only to choose how to compile np.convolve."""
    blocker = _LinalgImportBlocker()
    sys.meta_path = [blocker, *sys.meta_path]
    try:
        with suppress(ImportError):
            import_module("numba.np.arraymath")
    finally:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not blocker]


def _load_or_compile(dispatcher: Any, compile_signature: Callable[[Any], Any], signature: Any) -> Any:
    entry_name = f"{dispatcher.__name__.strip('<>')}-{compute_kernel_key(dispatcher, signature)}.zip"
    with ExitStack() as stack:
        try:
            temporary_directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="blimo-kernel-"))
            staging_directory = _redirect_numba_cache(dispatcher, temporary_directory)
        except (OSError, RuntimeError):  # No writable temporary directory, or no source file.
            return compile_signature(signature)
        _extract_entry(entry_name, staging_directory)
        try:
            entry_point = compile_signature(signature)
        except OSError:  # The disk is full. Numba has registered the overload before it tried to save it.
            return compile_signature(signature)
        if dispatcher.stats.cache_misses[signature]:
            _store_entry(entry_name, staging_directory)
        return entry_point


def _redirect_numba_cache(dispatcher: Any, directory: str) -> Path:
    """Enable Numba's cache under `directory`, and return the subdirectory that Numba chooses."""
    configured_directory = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = directory
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = configured_directory
    return Path(dispatcher.stats.cache_path)


def _iterate_cache_directories() -> Iterator[Path]:
    """The candidates in order of preference. All are read, and the first writable one is written."""
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "fairseq_blimo")
        return
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.path.isabs(user_cache):
        yield Path(user_cache, "fairseq_blimo", "kernels")
    yield Path(__file__).with_name("__pycache__") / "kernels"
    if hasattr(os, "getuid"):
        # For a container with a read-only install and home. Entries are code, so no other user may write it.
        directory = Path(tempfile.gettempdir(), f"fairseq_blimo-kernels-{os.getuid()}")
        with suppress(OSError):
            directory.mkdir(mode=0o700, exist_ok=True)
            status = directory.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o022:
                yield directory


def _extract_entry(entry_name: str, staging_directory: Path) -> None:
    """Copy the files of the first intact entry, if any, into `staging_directory`."""
    for directory in _iterate_cache_directories():
        # A damaged archive raises any of a dozen exception types, and each means a cache miss.
        with suppress(Exception), zipfile.ZipFile(directory / entry_name) as archive:
            contents = {name: archive.read(name) for name in archive.namelist()}
            _write_files(contents, staging_directory)
            with suppress(OSError):
                os.utime(directory / entry_name)
            return


def _write_files(contents: dict[str, bytes], directory: Path) -> None:
    for name, data in contents.items():
        # Through a rename, so that a full disk leaves no truncated file for Numba to read.
        (directory / "partial").write_bytes(data)
        (directory / "partial").replace(directory / Path(name).name)


def _store_entry(entry_name: str, staging_directory: Path) -> None:
    for directory in _iterate_cache_directories():
        partial_path = directory / f"{entry_name}.{os.urandom(8).hex()}.partial"
        try:
            directory.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(partial_path, "w") as archive:
                for path in staging_directory.glob("*.nb[ic]"):
                    archive.writestr(path.name, path.read_bytes())
            partial_path.replace(directory / entry_name)
        except OSError:
            with suppress(OSError):
                partial_path.unlink()
        else:
            _remove_unused_entries(directory, entry_name.partition("-")[0])
            return


def _remove_unused_entries(directory: Path, kernel_name: str) -> None:
    for path in directory.glob(f"{kernel_name}-*.zip*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _MAX_UNUSED_SECONDS:
                path.unlink()
