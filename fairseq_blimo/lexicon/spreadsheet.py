"""CSV in which a spreadsheet shows every word as it is, and evaluates none as a formula."""

import csv
import re

from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.lexicon.writing import REQUIRED_HEADINGS, format_scores
from fairseq_blimo.utils.files import StrPath, open_atomic_output

_FORMULA = r"\s*[=+\-@＝＋－＠].*"
_PLAIN_INTEGER = r"(?:0|[1-9][0-9]{0,10})$"
_NUMBER_OR_DATE = rf"(?!{_PLAIN_INTEGER})[($€£¥.,]?\d[\d.,:/%)e+\- ]*|true|false"
_CONVERTED_CELL = re.compile(rf"'*(?:{_FORMULA}|{_NUMBER_OR_DATE})", re.IGNORECASE | re.DOTALL)


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would convert it to a formula, number or date."""
    return "'" + cell if _CONVERTED_CELL.fullmatch(cell) else cell


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`."""
    return cell[1:] if cell.startswith("'") and _CONVERTED_CELL.fullmatch(cell) else cell


def write_csv(lexicon: Lexicon, path: StrPath, has_decimal_comma: bool = False) -> None:
    """Write every column, with the byte-order mark by which Excel recognizes UTF-8.

    With `has_decimal_comma`, the delimiter is a semicolon.
    """

    def localize_numbers(cells: list[str]) -> list[str]:
        return [cell.replace(".", ",") for cell in cells] if has_decimal_comma else cells

    other_columns = (
        map(escape_formula, column) if isinstance(column, list) else localize_numbers(lexicon.get_texts(name))
        for name, column in lexicon.columns.items()
    )
    sources, targets = map(escape_formula, lexicon.sources), map(escape_formula, lexicon.targets)
    with open_atomic_output(path) as output:
        output.write("\ufeff")
        writer = csv.writer(output, delimiter=";" if has_decimal_comma else ",", quoting=csv.QUOTE_ALL)
        writer.writerow([*REQUIRED_HEADINGS, *map(escape_formula, lexicon.columns)])
        writer.writerows(
            zip(sources, targets, localize_numbers(format_scores(lexicon)), *other_columns, strict=True)
        )
