"""Delimited text as people save it: TSV, CSV, `|||` and word lists, with or without titles and a header."""

import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import dropwhile, islice

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.formats.dialects import (
    BARS,
    SPACES,
    TAB,
    Dialect,
    Row,
    detect_dialect,
    get_modal_width,
    has_spreadsheet_quoting,
    is_numeric_column,
    split_rows,
)
from fairseq_blimo.text.formats.headings import (
    MAX_TITLE_ROWS,
    Heading,
    find_header_row,
    is_title_row,
    parse_headings,
)
from fairseq_blimo.text.languages import LanguagePair
from fairseq_blimo.text.numbers import parse_number

logger = logging.getLogger(__name__)

_SAMPLE_LINE_COUNT = 1000
_MAX_SAMPLE_CELL_COUNT = 200
_MIN_SAMPLE_CELL_COUNT = 20
"""A column with fewer non-blank cells in the first lines is sampled from the whole file."""
_MIN_ROWS_PER_CATEGORY = 12
"""A column whose values recur this often holds categories, such as domains or the books of a Bible."""
_VERSE_REFERENCE = re.compile(r"[\w .]{0,30}?\d+[:._]\d+[a-z]?(?:[-–:._]\d+)*")
_PART_OF_SPEECH = re.compile(
    r"(?:n|m|f|v|vt|vi|vb|nf|nm|adj|adv|pron?|prep|adp|conj|det|num|part|interj|intj|aux|propn"
    r"|(?:proper )?noun|verb|adjective|adverb|pronoun|preposition|conjunction"
    r"|determiner|numeral|particle|interjection)\.?",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")


class ColumnKind(Enum):
    """What a column's cells hold."""

    BLANK = auto()
    NUMBER = auto()
    VERSE_REFERENCE = auto()
    LABEL = auto()
    """Identifiers, parts of speech or categories. Repetitive text can look the same."""
    TEXT = auto()


@dataclass(frozen=True, kw_only=True)
class DelimitedTable:
    """The rows of a delimited file below its titles and header."""

    name: str
    data: bytes
    """The whole file, as UTF-8 in which every line ends with LF."""
    dialect: Dialect
    header: list[str]
    """Empty if there is none."""
    headings: list[Heading]
    """The meaning of each cell of `header`."""
    first_line_number: int
    first_rows: list[list[str]]

    @cached_property
    def width(self) -> int:
        """The number of cells in the header, or else in most of the first rows."""
        return len(self.header) or get_modal_width(self.first_rows)

    @cached_property
    def column_kinds(self) -> list[ColumnKind]:
        """The kind of each column. Rows beyond `first_rows` can make the list longer than `width`."""
        samples: defaultdict[int, list[str]] = defaultdict(list)

        def classify_columns() -> list[ColumnKind]:
            return [
                _classify_column(samples[index])
                for index in range(max(self.width, max(samples, default=0) + 1))
            ]

        for row_count, (_, cells) in enumerate(self.iterate_rows(), 1):
            for index, cell in enumerate(cells):
                if cell and len(samples[index]) < _MAX_SAMPLE_CELL_COUNT:
                    samples[index].append(cell)
            if (
                row_count == _SAMPLE_LINE_COUNT
                and all(len(samples[index]) >= _MIN_SAMPLE_CELL_COUNT for index in range(self.width))
                and classify_columns().count(ColumnKind.TEXT) >= 2
            ):
                break
        return classify_columns()

    def iterate_rows(self) -> Iterator[Row]:
        """Yield the data rows. A repeated header, as in concatenated files, is not one."""
        rows = split_rows(_iterate_lines(self.data), self.dialect, self.name, self.first_line_number)
        return (
            row
            for row in dropwhile(lambda row: row[0] < self.first_line_number, rows)
            if row[1] != self.header
        )

    def raise_width_error(self, line_number: int, cells: Sequence[str]) -> None:
        """Raise InputError for a row with too many or too few cells."""
        raise InputError(f"{self.name}:{line_number}: expected {self.width} columns, found {len(cells)}")


def parse_table(
    data: bytes,
    name: str,
    delimiters: Sequence[str],
    languages: LanguagePair = (None, None),
    *,
    may_have_tsv_quoting: bool = True,
) -> DelimitedTable | None:
    """Split `data`, whole lines of UTF-8, by the best of `delimiters`, or return None if none fits.

    `languages` helps to recognize a header.
    """
    first_lines = list(islice(_iterate_lines(data), _SAMPLE_LINE_COUNT))
    has_tsv_quoting = may_have_tsv_quoting and TAB in delimiters and has_spreadsheet_quoting(data)
    dialect = detect_dialect(first_lines, delimiters, has_tsv_quoting)
    if dialect is None:
        return None
    numbered_rows = list(split_rows(first_lines, dialect))
    rows = [cells for _, cells in numbered_rows]
    header, skipped_count = _find_header(rows, dialect.delimiter, languages)
    first_line_number = numbered_rows[skipped_count - 1][0] + 1 if skipped_count else 1
    if skipped_count > 1 or (skipped_count and [cell.lower() for cell in header[:2]] != ["source", "target"]):
        logger.info("%s: read the lines above line %d as a title or header", name, first_line_number)
    return DelimitedTable(
        name=name,
        data=data,
        dialect=dialect,
        header=header,
        headings=parse_headings(header, languages),
        first_line_number=first_line_number,
        first_rows=rows[skipped_count:],
    )


def _iterate_lines(data: bytes) -> Iterator[str]:
    return (line.rstrip("\r\n") for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n"))


def _find_header(rows: list[list[str]], delimiter: str, languages: LanguagePair) -> tuple[list[str], int]:
    """Return the header's cells, if there is one, and the number of rows above the first data row."""
    if delimiter == SPACES:
        # The words of a title are not headings, so only a row as wide as the table is a candidate.
        width = get_modal_width(rows)
        candidates = [
            cells if len(cells) == width or cells[0].lower() == "source" else []
            for cells in rows[:MAX_TITLE_ROWS]
        ]
        index = find_header_row(candidates, languages)
    else:
        index = find_header_row(rows, languages)
    if index is not None:
        return rows[index], index + 1
    if delimiter == BARS:
        return [], 0
    index = next((index for index, cells in enumerate(rows[:MAX_TITLE_ROWS]) if not is_title_row(cells)), 0)
    if (
        delimiter != SPACES
        and len(rows[index]) > 2
        and _has_text_above_numbers(rows[index], rows[index + 1 :])
    ):
        return rows[index], index + 1
    return [], index


def _has_text_above_numbers(cells: list[str], rows_below: list[list[str]]) -> bool:
    for index, cell in enumerate(cells):
        if cell and parse_number(cell) is None and not _DIGITS.search(cell):
            column = [row[index] for row in rows_below if index < len(row) and row[index]]
            if _classify_column(column[:_MAX_SAMPLE_CELL_COUNT]) in (
                ColumnKind.NUMBER,
                ColumnKind.VERSE_REFERENCE,
            ):
                return True
    return False


def _classify_column(cells: list[str]) -> ColumnKind:
    """Classify a sample of a column's non-blank cells."""
    if not cells:
        return ColumnKind.BLANK
    if is_numeric_column(cells):
        return ColumnKind.NUMBER
    if sum(bool(_VERSE_REFERENCE.fullmatch(cell)) for cell in cells) >= 0.75 * len(cells):
        return ColumnKind.VERSE_REFERENCE
    is_identifier = (
        all(_DIGITS.search(cell) and " " not in cell for cell in cells)
        and len({_DIGITS.sub("", cell) for cell in cells}) <= len(cells) / 2
    )
    is_part_of_speech = sum(bool(_PART_OF_SPEECH.fullmatch(cell)) for cell in cells) > len(cells) / 2
    is_category = len(set(cells)) * _MIN_ROWS_PER_CATEGORY <= len(cells)
    return ColumnKind.LABEL if is_identifier or is_part_of_speech or is_category else ColumnKind.TEXT
