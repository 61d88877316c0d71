"""The optional columns of a lexicon, and their conversion from and to text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.numbers import infer_decimal_mark, parse_numbers

Column = NDArray[Any] | list[str]
"""Integers, floats in which NaN is a blank cell, or text."""

LINE_COLUMN = "line"
"""Line numbers from 1. A blank cell is 0."""
EXAMPLE_COLUMNS = ("source_example", "target_example")

_INTEGER_COLUMNS = ("source_count", "target_count", LINE_COLUMN)
_NUMERIC_COLUMNS = ("links", "csls", *_INTEGER_COLUMNS)
_MAX_EXACT_INTEGER = 2**53


def normalize_column_name(heading: str) -> str:
    """Return a heading in lower case, and as our own column's name if it is one: "Source Count" is too."""
    name = " ".join(heading.lower().split())
    identifier = name.replace(" ", "_").replace("-", "_")
    return identifier if identifier in (*_NUMERIC_COLUMNS, *EXAMPLE_COLUMNS) else name


def parse_columns(columns: Mapping[str, Column], decimal_mark: str | None = None) -> dict[str, Column]:
    """Convert the numeric columns that are given as text to arrays.

    `decimal_mark` is the one that the rest of the file uses, if known. A column with a cell that is not a
    number stays text, because a user's own column may have the same name as one of ours.
    """
    return {
        name: _parse_column(name, column, decimal_mark)
        if name in _NUMERIC_COLUMNS and isinstance(column, list)
        else column
        for name, column in columns.items()
    }


def format_column(name: str, column: Column) -> list[str]:
    """Return the cells of a column as lexicon files hold them."""
    if isinstance(column, list):
        return column
    values = column.tolist()
    if name == LINE_COLUMN:
        return [str(value or "") for value in values]
    if column.dtype.kind != "f":
        return list(map(str, values))
    specification = ".4f" if name == "csls" else ".6g"
    return [
        "" if value != value else format(value, ".0f" if value >= 1e6 else specification) for value in values
    ]


def select_rows(column: Column, rows: NDArray[np.int64]) -> Column:
    """Return the cells of `column` at the indices `rows`."""
    return [column[row] for row in rows.tolist()] if isinstance(column, list) else column[rows]


def concatenate_columns(name: str, parts: Sequence[Column]) -> Column:
    """Concatenate the parts of a column. The result is text if any part is."""
    if any(isinstance(part, list) for part in parts):
        return [cell for part in parts for cell in format_column(name, part)]
    return np.concatenate(parts)


def create_blank_column(name: str, row_count: int) -> Column:
    """Return a column of `row_count` blank cells."""
    if name == LINE_COLUMN:
        return np.zeros(row_count, np.int64)
    return np.full(row_count, np.nan) if name in _NUMERIC_COLUMNS else [""] * row_count


def _parse_column(name: str, cells: list[str], decimal_mark: str | None) -> Column:
    # In a column of integers, "1,234" and "1.234" both have a digit group separator.
    decimal_mark = infer_decimal_mark(cells) or ("" if name in _INTEGER_COLUMNS else decimal_mark)
    numbers = parse_numbers([cell or "0" for cell in cells] if name == LINE_COLUMN else cells, decimal_mark)
    if numbers is None:
        return cells
    if name != "csls" and ((numbers == np.rint(numbers)) & (abs(numbers) < _MAX_EXACT_INTEGER)).all():
        return numbers.astype(np.int64)
    return cells if name == LINE_COLUMN else numbers
