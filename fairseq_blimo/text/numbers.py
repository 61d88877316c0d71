"""Numbers as spreadsheets save them: with a decimal point or comma, digit groups, or a percent sign."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

_GROUPED_NUMBER = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<separator>[.,'’ \xa0\u202f])\d{3}(?P<more_groups>(?:(?P=separator)\d{3})*)"
    r"(?P<fraction>(?!(?P=separator))[.,]\d+)?"
)
_ASCII_PUNCTUATION = str.maketrans(",，．\N{ARABIC DECIMAL SEPARATOR}\N{MINUS SIGN}－", "....--")
_OTHER_MARK = {".": ",", ",": "."}


def parse_number(cell: str, decimal_mark: str | None = None) -> float | None:
    """Return the finite number in `cell`, or None.

    `decimal_mark` only decides the ambiguous forms "1,234" and "1.234". With None, either mark is decimal.
    With "", neither is.
    """
    digits = cell.removesuffix("%").rstrip()
    grouped = _GROUPED_NUMBER.fullmatch(digits)
    if grouped and not (_is_ambiguous(grouped) and decimal_mark in (None, grouped["separator"])):
        digits = digits.replace(grouped["separator"], "")
    try:
        number = float(digits.translate(_ASCII_PUNCTUATION))
    except ValueError:
        return None
    if not math.isfinite(number) or "_" in digits:
        return None
    return number / 100 if cell.endswith("%") else number


def parse_numbers(cells: Sequence[str], decimal_mark: str | None = None) -> NDArray[np.float64] | None:
    """Return a column's numbers, with NaN for a blank cell, or None if any other cell is not a number."""
    if decimal_mark in (None, ".") or "." not in "".join(cells):
        with suppress(ValueError):  # The fast path, for files that a program wrote.
            plain_numbers = np.array(cells, np.float64)
            if np.isfinite(plain_numbers).all():
                return plain_numbers
    numbers = [parse_number(cell, decimal_mark) if cell else math.nan for cell in cells]
    return None if None in numbers else np.array(numbers, np.float64)


def infer_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return "." or "," by the first cell that can be read in only one way, or None if there is none."""
    for cell in cells:
        if ("." not in cell and "," not in cell) or parse_number(cell) is None:
            continue
        grouped = _GROUPED_NUMBER.fullmatch(cell.removesuffix("%").rstrip())
        if grouped is None:
            return "," if "," in cell else "."
        if not _is_ambiguous(grouped):
            return grouped["fraction"][0] if grouped["fraction"] else _OTHER_MARK[grouped["separator"]]
    return None


def _is_ambiguous(grouped: re.Match[str]) -> bool:
    return grouped["separator"] in _OTHER_MARK and not grouped["more_groups"] and not grouped["fraction"]
