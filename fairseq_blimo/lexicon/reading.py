"""Reads lexicons and gold dictionaries as people keep them: lexicon.tsv, MUSE pairs, or CSV."""

import logging
import re
import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon.alternatives import split_alternatives
from fairseq_blimo.lexicon.columns import normalize_column_name, parse_columns
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.lexicon.spreadsheet import unescape_formula
from fairseq_blimo.lexicon.status import find_rejected_rows, is_status_heading, looks_like_status_column
from fairseq_blimo.lexicon.writing import FORMAT_MARKER, FORMAT_VERSION, REQUIRED_HEADINGS
from fairseq_blimo.text.formats.column_selection import select_columns
from fairseq_blimo.text.formats.dialects import SPACES, TAB, WORD_LIST_DELIMITERS, Row
from fairseq_blimo.text.formats.markup import check_plain_text
from fairseq_blimo.text.formats.tables import ColumnKind, DelimitedTable, parse_table
from fairseq_blimo.text.languages import LanguagePair
from fairseq_blimo.text.lines import MAX_FILE_BYTES, read_blocks, split_tokens
from fairseq_blimo.text.numbers import infer_decimal_mark, parse_number, parse_numbers
from fairseq_blimo.utils.files import StrPath, get_input_name

logger = logging.getLogger(__name__)

_FORMAT_CELL = re.compile(rf"{FORMAT_MARKER}(\d{{1,9}})")
_SCORE_HEADINGS = ("score", "probability", "prob", "confidence", "weight")


class ReviewedLexicon(NamedTuple):
    """The entries of a file, divided by its status column. Without one, all are accepted."""

    accepted: Lexicon
    rejected: Lexicon


class _ColumnIndices(NamedTuple):
    source: int
    target: int
    score: int | None
    others: dict[str, int]
    """By lower-case heading."""


def read_lexicon(path: StrPath, languages: LanguagePair = (None, None)) -> Lexicon:
    """Read word pairs in NFC, without those that a status column rejects. A missing score is 1.

    The source and target columns are those that the header names, or else the first two that hold text.
    `languages` chooses among columns that are headed by languages.
    """
    accepted, rejected = read_reviewed_lexicon(path, languages)
    if len(rejected):
        logger.info("%s: left out %d rejected entries", get_input_name(path), len(rejected))
    return accepted


def read_reviewed_lexicon(path: StrPath, languages: LanguagePair = (None, None)) -> ReviewedLexicon:
    """Read a file as `read_lexicon` does, and return its rejected entries too."""
    table = _read_table(path, languages)
    indices = _locate_columns(table, languages)
    rows = _read_complete_rows(table, indices)
    lexicon = _build_lexicon(table, indices, rows)
    is_rejected = _find_rejected(table, indices, rows)
    parts = [lexicon.take(~is_rejected) if is_rejected.any() else lexicon, lexicon.take(is_rejected)]
    # In our own files a semicolon is part of a token.
    is_own_format = tuple(table.header[: len(REQUIRED_HEADINGS)]) == REQUIRED_HEADINGS
    return ReviewedLexicon(*(parts if is_own_format else map(split_alternatives, parts)))


def _read_table(path: StrPath, languages: LanguagePair) -> DelimitedTable:
    name = get_input_name(path)
    data = b"".join(read_blocks(path, limit=MAX_FILE_BYTES))
    marker = _FORMAT_CELL.search(data[: data.find(b"\n") + 1].decode())
    if marker and int(marker[1]) > FORMAT_VERSION:
        raise InputError(
            f"{name} has lexicon format {marker[1]}, which is newer than this release: upgrade it"
        )
    check_plain_text(data, name)
    if (position := data.find(b"\0\0\0\0")) >= 0:
        line_number = data.count(b"\n", 0, position) + 1
        raise InputError(f"{name}:{line_number}: the file is damaged: it has NUL bytes in place of text")
    table = parse_table(data, name, WORD_LIST_DELIMITERS, languages, may_have_tsv_quoting=not marker)
    if table is None:
        raise InputError(f"{name} has no word pairs: expected a source word and a target word on each line")
    return table


def _locate_columns(table: DelimitedTable, languages: LanguagePair) -> _ColumnIndices:
    headings = list(map(normalize_column_name, table.header))
    if table.dialect.delimiter == SPACES and not headings:
        _check_single_words(table)
        source, target = 0, 1
    else:
        source, target = select_columns(table, languages, is_word_list=True)
    score = next((headings.index(heading) for heading in _SCORE_HEADINGS if heading in headings), None)
    if not headings and target + 1 < table.width and table.column_kinds[target + 1] == ColumnKind.NUMBER:
        score = target + 1
    others = {
        heading: index
        for index, heading in enumerate(headings)
        if index not in (source, target, score)
        and heading not in ("", *REQUIRED_HEADINGS)
        and not _FORMAT_CELL.fullmatch(heading)
    }
    return _ColumnIndices(source, target, score, others)


def _check_single_words(table: DelimitedTable) -> None:
    if table.width > 2 and set(table.column_kinds[2 : table.width]) != {ColumnKind.NUMBER}:
        line_number, cells = next(row for row in table.iterate_rows() if len(row[1]) > 2)
        raise InputError(
            f"{table.name}:{line_number}: expected two words, found {len(cells)}; "
            "put a tab between the source and the target"
        )


def _read_complete_rows(table: DelimitedTable, indices: _ColumnIndices) -> list[Row]:
    """Return the rows that have both words, each with at least a cell for every column."""
    source, target = indices.source, indices.target
    width = max(table.width, source + 1, target + 1)
    min_width = min(table.width, max(source, target, indices.score or 0) + 1)
    # An OmegaT glossary has a comment after some pairs. With other delimiters, a word was split by mistake.
    allows_comments = table.dialect.delimiter == TAB and not table.header
    rows, incomplete_lines, last_widths = [], [], (0, 0)
    line_number = 0
    for line_number, cells in table.iterate_rows():
        last_widths = last_widths[1], len(cells)
        if len(cells) != width:
            if len(cells) < min_width or (any(cells[width:]) and not allows_comments):
                table.raise_width_error(line_number, cells)
            cells += [""] * (width - len(cells))
        if cells[source] and cells[target]:
            rows.append((line_number, cells))
        else:
            incomplete_lines.append(line_number)
    if indices.score is not None and table.header and last_widths[1] < min(last_widths[0], width):
        raise InputError(f"{table.name}:{line_number}: the last row is incomplete; the file was cut short")
    if incomplete_lines and not rows:
        raise InputError(f"{table.name}:{incomplete_lines[0]}: expected a source word and a target word")
    if incomplete_lines:
        message = "%s: skipped %d rows with an empty side (first: line %d)"
        logger.warning(message, table.name, len(incomplete_lines), incomplete_lines[0])
    _check_target_is_not_score(table, target, rows)
    return rows


def _check_target_is_not_score(table: DelimitedTable, target: int, rows: list[Row]) -> None:
    line_number, header = (table.first_line_number - 1, table.header) if table.header or not rows else rows[0]
    data_rows = rows if table.header else rows[1:]
    is_headed_score = data_rows and header[target].lower() in _SCORE_HEADINGS
    if is_headed_score and all(parse_number(cells[target]) is not None for _, cells in data_rows):
        raise InputError(f"{table.name}:{line_number}: expected two columns of words, found words and scores")


def _build_lexicon(table: DelimitedTable, indices: _ColumnIndices, rows: list[Row]) -> Lexicon:
    def get_cells(index: int, is_word_column: bool) -> list[str]:
        column = [cells[index] for _, cells in rows]
        if table.dialect.delimiter in (",", ";"):
            column = list(map(unescape_formula, column))
        if is_word_column or table.dialect.has_quoting:  # A quoted cell can hold a tab or a line break.
            column = [cell if cell.isalnum() else " ".join(split_tokens(cell)) for cell in column]
        return [unicodedata.normalize("NFC", cell) for cell in column] if is_word_column else column

    scores, decimal_mark = np.ones(len(rows)), None
    if indices.score is not None:
        score_cells = [cells[indices.score] for _, cells in rows]
        decimal_mark = infer_decimal_mark(score_cells)
        scores = _parse_scores(score_cells, decimal_mark, rows, table.name)
    columns = {heading: get_cells(index, False) for heading, index in indices.others.items()}
    sources, targets = get_cells(indices.source, True), get_cells(indices.target, True)
    return Lexicon(sources, targets, scores, parse_columns(columns, decimal_mark))


def _parse_scores(
    cells: list[str], decimal_mark: str | None, rows: list[Row], name: str
) -> NDArray[np.float64]:
    scores = parse_numbers(cells, decimal_mark)
    if scores is None:
        row = next(row for row, cell in enumerate(cells) if cell and parse_number(cell) is None)
        raise InputError(f"{name}:{rows[row][0]}: the score {cells[row][:40]!r} is not a number")
    if len(blank_rows := np.flatnonzero(np.isnan(scores))):
        message = "%s: gave the score 1 to %d rows that have none (first: line %d)"
        logger.warning(message, name, len(blank_rows), rows[blank_rows[0]][0])
        scores[blank_rows] = 1
    return scores


def _find_rejected(table: DelimitedTable, indices: _ColumnIndices, rows: list[Row]) -> NDArray[np.bool_]:
    def get_cells(index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _, cells in rows]

    if table.header:
        columns = [
            (name, get_cells(index)) for name, index in indices.others.items() if is_status_heading(name)
        ]
    else:
        unused = set(range(max((len(cells) for _, cells in rows), default=0))) - set(indices[:3])
        columns = [("status", cells) for cells in map(get_cells, unused) if looks_like_status_column(cells)]
    is_rejected = np.zeros(len(rows), np.bool_)
    for heading, cells in columns:
        is_rejected |= find_rejected_rows(
            heading, cells, [line_number for line_number, _ in rows], table.name
        )
    return is_rejected
