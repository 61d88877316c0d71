"""Copies a system's results from its stages to its directory, without replacing a file of the user's."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from fairseq_blimo.deployment.model_directory import create_model_directory
from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments import corpora
from fairseq_blimo.utils.files import compute_file_digest

_DIGEST_LOG = ".published-sha256"
"""In a system's directory: the digest of every file that was published there, one per line."""


def check_inputs_not_replaced(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse an input that is one of `outputs`, or is inside one."""
    resolved_outputs = [path.resolve() for path in outputs]
    for path in inputs:
        if any(path.resolve().is_relative_to(output) for output in resolved_outputs):
            raise InputError(
                f"{path} is an input, and this run would replace it: move it or choose another --output"
            )


def check_unmodified(destination: Path, stage_directory: Path) -> None:
    """Refuse a file at or under `destination` whose content `blimo run` did not write."""
    log = destination.with_name(_DIGEST_LOG)
    published_digests = log.read_text("ascii", "replace").split() if log.exists() else []
    for path in _list_files(destination):
        digest = compute_file_digest(path)
        if digest not in published_digests and not _has_cached_copy(path, digest, stage_directory):
            raise InputError(
                f"{path} was edited or added after `blimo run` wrote there, and this run would replace it: "
                "move it or choose another --output"
            )


def publish_output(stage_output: Path, destination: Path) -> None:
    """Copy a file or a model directory. Its digests are logged first, in case of an interruption."""
    destination.parent.mkdir(exist_ok=True)
    with open(destination.with_name(_DIGEST_LOG), "a", encoding="ascii") as log:
        log.writelines(f"{compute_file_digest(path)}\n" for path in _list_files(stage_output))
    if stage_output.is_dir():
        with create_model_directory(destination) as temporary_directory:
            shutil.copytree(stage_output, temporary_directory, dirs_exist_ok=True)
    else:
        corpora.copy(stage_output, destination)


def _has_cached_copy(path: Path, digest: str, stage_directory: Path) -> bool:
    """Whether a stage holds the same content, as it does for the output of releases that kept no log."""
    size = path.stat().st_size
    return any(
        other.stat().st_size == size and compute_file_digest(other) == digest
        for other in _list_files(stage_directory)
    )


def _list_files(path: Path) -> list[Path]:
    return [file for file in (path, *(path.rglob("*") if path.is_dir() else ())) if file.is_file()]
