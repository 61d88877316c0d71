"""Word vectors and the `.vec` text format of word2vec and fastText."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.lines import read_lines, split_tokens
from fairseq_blimo.utils.arrays import FloatArray
from fairseq_blimo.utils.files import StrPath, get_format_suffix, get_input_name, open_atomic_output

logger = logging.getLogger(__name__)

DEFAULT_MAX_ROWS = 200_000
_BATCH_SIZE = 4096
_HEADER_PATTERN = re.compile(r"\s*([0-9]+)[ \t]+([0-9]+)\s*")
# Only a space or a tab ends the word: published files have a no-break space as a word.
_ROW_PATTERN = re.compile(r"[ \t]*([^ \t]+)[ \t]*(.*)", re.DOTALL)

_NumberedLine = tuple[int, str]


@dataclass(frozen=True, eq=False)
class Vectors:
    """Row n of `matrix` is the vector of words[n]. Words are in descending order of frequency."""

    words: list[str]
    matrix: FloatArray


def is_vector_file(path: StrPath) -> bool:
    """Whether the suffix is .vec, ignoring that of a compression format."""
    return get_format_suffix(path) == ".vec"


def read_vectors(path: StrPath, max_rows: int | None = DEFAULT_MAX_ROWS) -> Vectors:
    """Read the first `max_rows` rows of a file, with or without a header. Words are normalized to NFC.

    A duplicate word keeps its first vector. A word with white space is never a token, so is skipped.
    """
    file_name = get_input_name(path)
    nonblank_lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())
    declared_row_count, dimension, lines = _read_header(nonblank_lines, file_name)
    row_indices: dict[str, int] = {}
    matrices, row_count = [], 0
    lines = islice(lines, max_rows)
    while batch := list(islice(lines, _BATCH_SIZE)):
        words, matrix = _parse_batch(batch, dimension, file_name)
        for row_index, word in enumerate(words, row_count):
            if split_tokens(word) == [word]:
                row_indices.setdefault(unicodedata.normalize("NFC", word), row_index)
        matrices.append(matrix)
        row_count += len(batch)
    if row_count < min(declared_row_count, max_rows or declared_row_count):
        raise InputError(
            f"{file_name} is truncated: it has {row_count} of the {declared_row_count} declared vectors"
        )
    if not row_indices:
        raise InputError(f"{file_name} has no vectors")
    if len(row_indices) < row_count:
        logger.info("%s: skipped %d duplicate or white-space words", file_name, row_count - len(row_indices))
    return Vectors(list(row_indices), np.concatenate(matrices)[list(row_indices.values())])


def write_vectors(vectors: Vectors, path: StrPath) -> None:
    """Write a header with the row count and the dimension, then a word and its vector on each line."""
    row_count, dimension = vectors.matrix.shape
    row_format = "%s" + " %.6g" * dimension + "\n"
    with open_atomic_output(path) as output:
        output.write(f"{row_count} {dimension}\n")
        for word, row in zip(vectors.words, vectors.matrix, strict=True):
            output.write(row_format % (word, *row.tolist()))


def _read_header(lines: Iterator[_NumberedLine], file_name: str) -> tuple[int, int, Iterator[_NumberedLine]]:
    """The declared row count (0 without a header), the dimension, and the data lines."""
    line_number, line = next(lines, (0, ""))
    if not line:
        raise InputError(f"{file_name} has no vectors")
    header = _HEADER_PATTERN.fullmatch(line)
    row_count, dimension = map(int, header.groups()) if header else (0, len(_split_row(line)[1].split()))
    if dimension < 2:
        raise InputError(f"{file_name}:{line_number}: expected a word and its vector, separated by spaces")
    return row_count, dimension, lines if header else chain([(line_number, line)], lines)


def _split_row(line: str) -> tuple[str, str]:
    match = _ROW_PATTERN.fullmatch(line)
    assert match, "blank lines are filtered out"
    return match[1], match[2]


def _parse_batch(batch: list[_NumberedLine], dimension: int, file_name: str) -> tuple[list[str], FloatArray]:
    words, vector_texts = zip(*(_split_row(line) for _, line in batch), strict=True)
    matrix = _parse_numbers(vector_texts, dimension)
    if matrix is not None:
        return list(words), matrix
    # The slow path reports the invalid line, and accepts words that contain spaces, as in GloVe's files.
    rows = [_parse_row(line, dimension, f"{file_name}:{line_number}") for line_number, line in batch]
    return [word for word, _ in rows], np.concatenate([vector for _, vector in rows])


def _parse_row(line: str, dimension: int, location: str) -> tuple[str, FloatArray]:
    fields = re.split("[ \t]+", line.rstrip())
    word_fields, vector = fields[:-dimension], _parse_numbers([" ".join(fields[-dimension:])], dimension)
    has_extra_number = len(word_fields) > 1 and _parse_numbers(word_fields[-1:], 1) is not None
    if vector is None or not word_fields or has_extra_number:
        raise InputError(f"{location}: expected a word and {dimension} finite numbers")
    return " ".join(word_fields), vector


def _parse_numbers(texts: Iterable[str], dimension: int) -> FloatArray | None:
    """(texts, dimension), or None unless every text has exactly `dimension` finite numbers."""
    try:
        matrix = np.loadtxt([text or "?" for text in texts], np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return matrix if matrix.shape[1] == dimension and np.isfinite(matrix).all() else None
