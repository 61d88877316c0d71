"""The user's files as clean text: checked, one sentence a line, named PREFIX.LANG."""

import heapq
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice, zip_longest
from pathlib import Path

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.lines import read_lines, split_tokens
from fairseq_blimo.utils.files import open_atomic_output

ASPEC_LANGUAGES = ("ja", "en")
MAX_TEST_TOKENS = 1022
"""What fits fairseq's 1,024 positions."""
_ASPEC_SEPARATOR = " ||| "
_MAX_HELD_OUT = 1000
_HELD_OUT_SHARE = 0.05
_LONGEST_HELD_OUT = 500


def aspec_files(folder: Path, split: str) -> list[Path]:
    """The files of a split in ASPEC's own layout. Training takes as many of the three as are there."""
    if split != "train":
        name = "dev" if split == "valid" else split
        return [folder / name / f"{name}.txt"]
    first, *others = (folder / "train" / f"train-{number}.txt" for number in (1, 2, 3))
    return [first, *(path for path in others if path.exists())]


def read_aspec(japanese: Path, english: Path, max_lines: int, *files: Path) -> None:
    """Write the last two fields of ASPEC's rows, which come best aligned first."""
    pairs = chain.from_iterable(map(_aspec_pairs, files))
    _write(islice(pairs, max_lines or None), [japanese, english], files[0])


def read_parallel(source: Path, target: Path, source_copy: Path, target_copy: Path, max_lines: int) -> None:
    """Copy two files that translate each other line by line."""
    _write(islice(_pairs(source, target), max_lines or None), [source_copy, target_copy], source)


def read_monolingual(text: Path, copy: Path, max_lines: int) -> None:
    """Copy the lines that are not blank."""
    _write(islice(([line] for line in read_lines(text) if line.strip()), max_lines or None), [copy], text)


def copy(text: Path, destination: Path) -> None:
    with open(text, "rb") as original, open_atomic_output(destination, binary=True) as output:
        shutil.copyfileobj(original, output)


def hold_out(prefix: Path, folder: Path, source: str, target: str, *splits: str) -> None:
    """Move some pairs to each of `splits`, and the rest to train. No source sentence is in two."""
    files = [Path(f"{prefix}.{language}") for language in (source, target)]
    candidates = {
        pair[0] for pair in _pairs(*files) if all(0 < len(line.strip()) <= _LONGEST_HELD_OUT for line in pair)
    }
    size = min(_MAX_HELD_OUT, int(len(candidates) * _HELD_OUT_SHARE))
    if not size:
        raise InputError(
            f"the training text has {len(candidates)} different sentences of up to {_LONGEST_HELD_OUT} "
            "characters, too few to hold some out: give more, one a line, or --valid and --test"
        )
    chosen = heapq.nsmallest(
        size * len(splits), candidates, key=lambda line: (zlib.crc32(line.encode()), line)
    )
    split_of = {line: splits[number % len(splits)] for number, line in enumerate(chosen)}
    for split in ("train", *splits):
        pairs: Iterable[tuple[str, str]]
        pairs = (pair for pair in _pairs(*files) if split_of.get(pair[0], "train") == split)
        if split != "train":
            pairs = {line: other for line, other in pairs if other.strip()}.items()
        _write(pairs, [folder / f"{split}.{language}" for language in (source, target)], files[0])


def check_lengths(text: Path, name: str) -> None:
    """Refuse a sentence that fairseq could not translate, before training rather than after."""
    for number, line in enumerate(read_lines(text), 1):
        if (length := len(split_tokens(line))) > MAX_TEST_TOKENS:
            raise InputError(
                f"line {number} of {name} has {length} tokens, and a model takes {MAX_TEST_TOKENS}: "
                "split it into sentences"
            )


def _aspec_pairs(path: Path) -> Iterator[list[str]]:
    # Training rows begin with an alignment score.
    expected = 5 if path.name.startswith("train") else 4
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            fields = line.split(_ASPEC_SEPARATOR)
            if len(fields) != expected:
                raise InputError(
                    f"{path}:{number}: expected ASPEC's {expected} fields separated by "
                    f"'{_ASPEC_SEPARATOR}', found {len(fields)}"
                )
            yield fields[-2:]


def _pairs(source: Path, target: Path) -> Iterator[tuple[str, str]]:
    """Line pairs, less those that are blank on both sides. Blank lines at the end of a file do not count."""
    for number, (line, other) in enumerate(zip_longest(read_lines(source), read_lines(target)), 1):
        if not f"{line or ''}{other or ''}".strip():
            continue
        if line is None or other is None:
            short, long = (source, target) if line is None else (target, source)
            raise InputError(f"{long}:{number} has no translation: {short} ends before that line")
        yield line, other


def _write(rows: Iterable[Iterable[str]], paths: list[Path], origin: Path) -> None:
    has_text = [False] * len(paths)
    with ExitStack() as stack:
        outputs = [stack.enter_context(open_atomic_output(path)) for path in paths]
        for row in rows:
            for side, line in enumerate(row):
                # fairseq would end the line at a carriage return.
                line = line.replace("\r", " ").strip()
                outputs[side].write(line + "\n")
                has_text[side] |= bool(line)
        if not all(has_text):
            raise InputError(f"{origin}{' or its translation' * any(has_text)} has no text")
