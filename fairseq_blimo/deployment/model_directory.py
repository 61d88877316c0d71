"""The model directory: an engine's files, and a manifest that describes and checksums them."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from fairseq_blimo.errors import InputError
from fairseq_blimo.utils.files import StrPath, compute_file_digest

MANIFEST = "blimo.json"
SEGMENTER = "segmenter.npz"
SENTENCEPIECE_MODEL = "sentencepiece.model"
SMT_MODEL = "smt.npz"
PREPROCESSORS = ("source_preprocessor.json", "target_preprocessor.json")
TERMS = "terms.json"
LEXICON = "lexicon.tsv"
"""For the user to read and edit. No engine opens it."""
_SOURCE_VOCABULARIES = ("source_vocabulary.json", "shared_vocabulary.json")


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    """How one language's training text was prepared."""

    lang: str
    """The name that fairseq knows the language by."""
    tokenizer: str | None
    """A language code for `Tokenizer`, or None if the user sees to tokens."""
    lowercase: bool = False
    characters: bool = False
    escaped: bool = False
    """Whether apostrophes and the like are written as Moses does, `&apos;`."""
    segmented: bool = False
    canonical: bool = False
    sentencepiece: bool = False

    def __str__(self) -> str:
        traits = [name for name, value in asdict(self).items() if value is True]
        return f"{self.lang} ({', '.join([f'tokenizer {self.tokenizer}'.lower(), *traits])})"


@dataclass(frozen=True, kw_only=True)
class NmtManifest:
    """Of a checkpoint that `blimo export` converted."""

    format: ClassVar[int] = 1
    source: TextSettings
    target: TextSettings
    usual_length: int
    """Nearly all source sentences of the training text have at most this many tokens."""
    positions: int
    """The most tokens that the network can read or write, with the end of the sentence."""


@dataclass(frozen=True, kw_only=True)
class SmtManifest:
    """Of a model from `blimo train`."""

    format: ClassVar[int] = 2
    source_lang: str
    target_lang: str
    report: dict[str, Any]
    """What training counted and scored."""


def write_manifest(manifest: NmtManifest | SmtManifest, directory: Path) -> None:
    """Describe the files that are in `directory` by now."""
    digests = {path.name: compute_file_digest(path) for path in sorted(directory.iterdir())}
    text = json.dumps({"format": manifest.format, **asdict(manifest), "sha256": digests}, indent=2)
    (directory / MANIFEST).write_text(f"{text}\n", encoding="utf-8")


def read_manifest(directory: Path) -> NmtManifest | SmtManifest:
    """Open a manifest, and verify every file that an engine needs."""
    if not (directory / MANIFEST).is_file():
        raise InputError(
            f"{directory} is not a model from `blimo train` or `blimo export`: it has no {MANIFEST}"
        )
    try:
        stored = json.loads((directory / MANIFEST).read_bytes())
        if stored["format"] > SmtManifest.format:
            raise InputError(f"{directory} has format {stored['format']}, which needs a newer fairseq_blimo")
        for name, digest in stored["sha256"].items():
            if name != LEXICON and not _has_digest(directory / name, digest):
                raise InputError(f"{directory} is damaged: {name} is missing or has changed")
        if stored["format"] == SmtManifest.format:
            return SmtManifest(
                source_lang=stored["source_lang"], target_lang=stored["target_lang"], report=stored["report"]
            )
        return NmtManifest(
            source=TextSettings(**stored["source"]),
            target=TextSettings(**stored["target"]),
            usual_length=int(stored["usual_length"]),
            positions=int(stored["positions"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{directory} is damaged: cannot parse {MANIFEST}") from error


def _has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and compute_file_digest(path) == digest


def read_source_token_ranks(directory: Path) -> dict[str, int]:
    """The index of each source token. CTranslate2 writes one file if both sides have the same."""
    own, shared = (directory / name for name in _SOURCE_VOCABULARIES)
    tokens = json.loads((own if own.exists() else shared).read_bytes())
    return {token: rank for rank, token in enumerate(tokens)}


def is_checkpoint(path: StrPath) -> bool:
    """Whether a file is torch's, by its name or its contents. A pipe is never opened."""
    if Path(path).suffix == ".pt":
        return True
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/data.pkl") for name in archive.namelist())


@contextmanager
def create_model_directory(path: StrPath) -> Iterator[Path]:
    """An empty directory that becomes `path` once the block has succeeded. Only a model is ever replaced."""
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise InputError(f"cannot write {path}: its parent directory does not exist")
    _check_replaceable(final, path)
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=final.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with scratch:
        partial = Path(scratch.name, "new")
        partial.mkdir()
        yield partial
        if final.exists():
            _check_replaceable(final, path)
            final.rename(Path(scratch.name, "old"))
        partial.rename(final)


def _check_replaceable(directory: Path, name: StrPath) -> None:
    if not directory.exists():
        return
    if not directory.is_dir():
        raise InputError(f"cannot write {name}: it is a file, and a model is a directory")
    try:
        digests = {MANIFEST: "", **json.loads((directory / MANIFEST).read_bytes())["sha256"]}
    except (OSError, ValueError, KeyError, TypeError):
        digests = {}
    if others := set(os.listdir(directory)) - digests.keys():
        raise InputError(f"cannot write {name}: it holds {min(others)}, which is not part of a model")
    if (directory / LEXICON).exists() and not _has_digest(directory / LEXICON, digests[LEXICON]):
        raise InputError(f"cannot write {name}: its {LEXICON} was edited; move that file out first")
