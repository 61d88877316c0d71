"""Path checks to make before long computations, and atomic output."""

import errno
import hashlib
import os
import shutil
import stat
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from xopen import xopen

from fairseq_blimo.errors import InputError

StrPath = str | os.PathLike[str]
STANDARD_STREAM = "-"

_Result = TypeVar("_Result")


def get_input_name(path: StrPath) -> str:
    """Return the name of an input for messages."""
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def get_format_suffix(path: StrPath) -> str:
    """Return the suffix that shows a file's format, in lower case: ".tmx" for "Memory.TMX.gz"."""
    name, suffix = os.path.splitext(os.fspath(path).lower())
    return os.path.splitext(name)[1] if suffix in (".gz", ".bz2", ".xz", ".zst") else suffix


def compute_file_digest(path: StrPath) -> str:
    """Return the SHA-256 of a file's bytes, in hexadecimal."""
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def check_readable(*paths: StrPath) -> None:
    """Refuse inputs that cannot be read. Nothing is opened, so a pipe keeps its data."""
    if paths.count(STANDARD_STREAM) > 1:
        raise InputError("only one of the input files can be standard input")
    for path in paths:
        if path == STANDARD_STREAM:
            continue
        if not os.path.exists(path):
            raise InputError(f"cannot read {path}: no such file")
        if os.path.isdir(path):
            raise InputError(f"cannot read {path}: it is a directory")
        if not os.access(path, os.R_OK):
            raise InputError(f"cannot read {path}: permission denied")


def check_writable(*paths: StrPath, inputs: tuple[StrPath, ...] = ()) -> None:
    """Refuse outputs that cannot be written, or that would replace one of `inputs`."""
    for path in paths:
        if any(_is_same_file(path, input_path) for input_path in inputs):
            name = "standard output" if path == STANDARD_STREAM else path
            raise InputError(f"cannot write {name}: it is also an input")
        if is_stream(path):
            continue
        with _report_write_errors(path):
            if os.path.isdir(path):
                raise OSError(errno.EISDIR, "it is a directory")
            if os.path.exists(path) and not os.access(path, os.W_OK):
                raise OSError(errno.EACCES, "permission denied")
            probe_path = _get_temporary_path(path)
            probe_path.touch()
            probe_path.unlink()


def read_concurrently(read: Callable[[StrPath], _Result], paths: Sequence[StrPath]) -> list[_Result]:
    """Call `read` on each path in a thread of its own, and return the results in order.

    The threads are daemons, so that an error or Ctrl-C does not wait for a pipe that has no writer.
    """
    results: dict[int, _Result] = {}
    errors: SimpleQueue[BaseException | None] = SimpleQueue()

    def read_path(index: int) -> None:
        try:
            results[index] = read(paths[index])
        except BaseException as error:
            errors.put(error)
        else:
            errors.put(None)

    for index in range(len(paths)):
        threading.Thread(target=read_path, args=(index,), daemon=True).start()
    for _ in paths:
        if (error := errors.get()) is not None:
            raise error
    return [results[index] for index in range(len(paths))]


@contextmanager
def open_atomic_output(path: StrPath, binary: bool = False) -> Iterator[IO[Any]]:
    """Open an output that replaces `path` only once the block has succeeded.

    Text is UTF-8 with untranslated line ends, a .gz, .bz2 or .xz name compresses, and "-" is standard output.
    """
    if path == STANDARD_STREAM:
        sys.stdout.flush()
        with _open_stream_output(sys.stdout.fileno(), binary) as stream:
            yield stream
        return
    with _report_write_errors(path):
        if is_stream(path):
            with _open_stream_output(path, binary) as stream:
                yield stream
            return
        temporary_path = _get_temporary_path(path)
        try:
            with _open_compressed_output(temporary_path, binary) as stream:
                if os.path.exists(path):
                    shutil.copymode(path, temporary_path)
                yield stream
            temporary_path.replace(os.path.realpath(path))
        finally:
            temporary_path.unlink(missing_ok=True)


def _is_same_file(output_path: StrPath, input_path: StrPath) -> bool:
    """Compare by inode, which also finds a file that the shell opened as standard input or output."""
    try:
        output_status = os.stat(sys.stdout.fileno() if output_path == STANDARD_STREAM else output_path)
        input_status = os.stat(sys.stdin.fileno() if input_path == STANDARD_STREAM else input_path)
    except (OSError, ValueError):  # A file that does not exist yet, or a stream with no descriptor.
        is_named = STANDARD_STREAM not in (output_path, input_path)
        return is_named and os.path.realpath(output_path) == os.path.realpath(input_path)
    return os.path.samestat(output_status, input_status) and (
        stat.S_ISREG(input_status.st_mode) or stat.S_ISDIR(input_status.st_mode)
    )


def _open_compressed_output(path: Path, binary: bool) -> IO[Any]:
    return xopen(path, "wb", threads=0) if binary else xopen(path, "wt", newline="", threads=0)


def _open_stream_output(file: StrPath | int, binary: bool) -> IO[Any]:
    owns_descriptor = not isinstance(file, int)
    if binary:
        return open(file, "wb", closefd=owns_descriptor)
    return open(file, "w", encoding="utf-8", newline="", closefd=owns_descriptor)


def is_stream(path: StrPath) -> bool:
    """Return whether `path` is "-", a pipe or a device, which cannot be replaced or read twice."""
    if path == STANDARD_STREAM or os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True  # Even where the shell has opened a file for it.
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _get_temporary_path(path: StrPath) -> Path:
    final_path = Path(os.path.realpath(path))
    return final_path.with_name(
        f".partial-{os.getpid()}-{final_path.name[-50:]}"
    )  # Names have at most 255 bytes.


@contextmanager
def _report_write_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = "its directory does not exist" if error.errno == errno.ENOENT else error.strerror
        raise InputError(f"cannot write {path}: {cause}") from error
