"""How a delimited file separates and quotes its cells."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.formats.headings import MAX_TITLE_ROWS, find_role_columns, parse_headings
from fairseq_blimo.text.lines import MAX_LINE_BYTES, SEPARATORS, split_tokens
from fairseq_blimo.text.numbers import parse_number

TAB, BARS, SPACES = "\t", "|||", " "
CSV_DELIMITERS = (";", ",", "|")
WORD_LIST_DELIMITERS = (TAB, BARS, *CSV_DELIMITERS, " = ", ": ", SPACES, "=", ":")
"""In order of preference. Inside a word, ":" can mark vowel length and "=" a clitic, so spaces come first."""

Row = tuple[int, list[str]]
"""The number, from 1, of the line that a row starts on, and its stripped cells."""

_SPACED_DELIMITERS = {" = ": re.compile(r"\s=|=\s"), ": ": re.compile(r"\s:\s|:\s|\s:")}
_MIN_SPACED_DELIMITER_SHARE = 0.8
"""On fewer rows than this, a colon before a space is the end of a word, as in `ka: house`."""
_QUOTED_CELL = rb'"[^"\t]*(?:""[^"\t]*)*"'
_WHOLE_QUOTED_CELL = re.compile(rb"(?<![^\t\n])%s(?=\t|\r*\n)" % _QUOTED_CELL)
_ESCAPED_QUOTE = re.compile(rb'""(?:(?<=[^"\t\n]"")|[^"\t\r\n]|"")')
_QUOTED_PUNCTUATION = re.compile(rb'"[^"\t,;\n]*[,;\n][^"\t]*"')
_STARTS_WITH_QUOTED_CELL = re.compile(rb'[\d\t\r\n]*"')


class Dialect(NamedTuple):
    """The parameters for splitting lines into cells."""

    delimiter: str
    has_quoting: bool


def has_spreadsheet_quoting(data: bytes) -> bool:
    """Return whether the quotation marks in tab-separated lines are a spreadsheet's quoting, and not text.

    They are if every one belongs to a quoted cell, and some cell needs its quotes or all text has them.
    """
    needs_quoting, position = False, 0
    while (position := data.find(b'"', position)) >= 0:
        cell = _WHOLE_QUOTED_CELL.match(data, position)
        if cell is None:
            return False
        needs_quoting = needs_quoting or bool(
            _ESCAPED_QUOTE.search(cell[0]) or _QUOTED_PUNCTUATION.fullmatch(cell[0])
        )
        position = cell.end()
    return needs_quoting or (bool(_STARTS_WITH_QUOTED_CELL.match(data)) and b'"\t"' in data)


def detect_dialect(lines: Sequence[str], delimiters: Sequence[str], has_tsv_quoting: bool) -> Dialect | None:
    """Return the dialect that reveals a header, or else splits most of `lines` into equally many cells."""
    dialects, shares = {}, {}
    for delimiter in delimiters:
        has_quoting = (
            has_tsv_quoting if delimiter == TAB else delimiter not in (BARS, SPACES, *_SPACED_DELIMITERS)
        )
        dialects[delimiter] = Dialect(delimiter, has_quoting)
        rows = [cells for _, cells in split_rows(lines, dialects[delimiter])]
        if any(_is_role_header(cells, delimiter) for cells in rows[:MAX_TITLE_ROWS]):
            return dialects[delimiter]
        shares[delimiter] = _compute_consistent_share(rows, delimiter)

    # Text seldom holds a tab by chance.
    choices = [delimiter for delimiter in (TAB, BARS) if shares.get(delimiter, 0) >= 0.5]
    if not choices:
        choices = [delimiter for delimiter in CSV_DELIMITERS if shares.get(delimiter, 0) > 0.5]
        # In `kewe,house; home` the mark that a space follows is punctuation.
        choices.sort(key=lambda mark: (-shares[mark], sum(f"{mark} " in line for line in lines)))
    choices += [
        delimiter
        for delimiter in _SPACED_DELIMITERS
        if shares.get(delimiter, 0) >= _MIN_SPACED_DELIMITER_SHARE
    ]
    choices += sorted(
        (delimiter for delimiter in shares if shares[delimiter] >= 1 / 3), key=lambda d: -shares[d]
    )
    return dialects[choices[0]] if choices else None


def split_rows(
    lines: Iterable[str], dialect: Dialect, name: str = "", strict_from: float = math.inf
) -> Iterator[Row]:
    """Yield the rows that are neither blank nor comments.

    Malformed quoting raises InputError from the line `strict_from` on, and is a row of one cell before it.
    """
    delimiter = dialect.delimiter
    rows: Iterable[Row]
    if dialect.has_quoting:
        rows = _split_quoted_rows(lines, delimiter, name, strict_from)
    elif delimiter == SPACES:
        rows = enumerate(map(split_tokens, lines), 1)
    elif pattern := _SPACED_DELIMITERS.get(delimiter):
        # A mark with a space on both sides takes precedence, as in `ka: : house`.
        padded = f" {delimiter.strip()} "
        rows = enumerate((line.split(padded) if padded in line else pattern.split(line) for line in lines), 1)
    else:
        rows = enumerate((line.split(delimiter) for line in lines), 1)
    for line_number, cells in rows:
        cells = [cell.strip(SEPARATORS) for cell in cells]
        if any(cells) and not (cells[0].startswith("#") and _is_comment(cells, delimiter)):
            yield line_number, cells


def get_modal_width(rows: Iterable[Sequence[str]]) -> int:
    """Return the most frequent number of cells among the rows that have several, or 0."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return widths.most_common(1)[0][0] if widths else 0


def is_numeric_column(cells: Sequence[str]) -> bool:
    """Return whether at least three quarters of a column's first non-blank cells are numbers."""
    sample = [cell for cell in cells if cell][:100]
    return bool(sample) and sum(parse_number(cell) is None for cell in sample) <= len(sample) / 4


def _compute_consistent_share(rows: list[list[str]], delimiter: str) -> float:
    """Return the share of `rows` that `delimiter` splits as a table's rows would be."""
    width = get_modal_width(rows)
    if not width:
        return 0
    if delimiter == TAB:  # An optional comment column makes the width vary.
        return sum(len(cells) > 1 for cells in rows) / len(rows)
    consistent_rows = [cells for cells in rows if len(cells) == width]
    text_column_count = sum(not is_numeric_column(column) for column in zip(*consistent_rows, strict=True))
    if delimiter == SPACES:
        # `cat:le petit chat` is split by its colon. Without another delimiter, the reader names the row.
        return len(consistent_rows) / len(rows) if text_column_count <= 2 else 1 / 3
    # In `cat chat 0,9` the comma belongs to the score.
    return len(consistent_rows) / len(rows) if text_column_count > 1 or delimiter == BARS else 0


def _is_role_header(cells: list[str], delimiter: str) -> bool:
    if delimiter == SPACES:
        return [cell.lower() for cell in cells[:2]] == ["source", "target"]
    return len(cells) > 1 and find_role_columns(cells, parse_headings(cells)) is not None


def _is_comment(cells: list[str], delimiter: str) -> bool:
    """A word can start with "#" too, so a comment is a row that does and cannot be a pair."""
    if delimiter == SPACES:
        return len(cells) != 2 and (len(cells) != 3 or parse_number(cells[2]) is None)
    return not any(cells[1:])


def _split_quoted_rows(lines: Iterable[str], delimiter: str, name: str, strict_from: float) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_BYTES)
    terminated_lines = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = 1
    while True:
        try:
            yield line_number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if line_number >= strict_from:
                raise InputError(
                    f"{name}:{line_number}: a quotation mark is out of place ({error})"
                ) from None
            yield line_number, ['"']
        line_number = reader.line_num + 1
