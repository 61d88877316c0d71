"""Both sides of a corpus in one file: TSV, `|||`, CSV, TMX or PO."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.formats.column_selection import select_columns
from fairseq_blimo.text.formats.dialects import BARS, CSV_DELIMITERS, TAB
from fairseq_blimo.text.formats.headings import MAX_TITLE_ROWS, parse_headings
from fairseq_blimo.text.formats.markup import check_plain_text, detect_markup
from fairseq_blimo.text.formats.records import BitextRecords
from fairseq_blimo.text.formats.tables import DelimitedTable, parse_table
from fairseq_blimo.text.languages import LanguagePair
from fairseq_blimo.text.lines import MAX_FILE_BYTES, limit_chunks, read_chunks, regroup_into_blocks
from fairseq_blimo.utils.files import StrPath, get_format_suffix, get_input_name

MAX_PARSED_FILE_BYTES = 512 << 20
"""A TMX or PO file is parsed whole, which takes many times its size in memory."""

_PARSED_FORMATS = ("tmx", "po")
_FORMAT_BY_SUFFIX = {".tmx": "tmx", ".po": "po", ".pot": "po", ".csv": "csv"}
_DELIMITERS_BY_FORMAT = {
    "tsv": (TAB,),
    "bars": (BARS,),
    "csv": (TAB, *CSV_DELIMITERS),
    None: (BARS, TAB, *CSV_DELIMITERS),
}


def read_bitext_file(
    path: StrPath, languages: LanguagePair, format: str | None = None, columns: Sequence[str] | None = None
) -> BitextRecords:
    """Read a file in `format`, or else in the format that its content or its name shows.

    `columns` has the headings or numbers, from 1, of a table's source and target column.
    """
    name = get_input_name(path)
    if format not in (*_PARSED_FORMATS, *_DELIMITERS_BY_FORMAT):
        raise InputError(f"unknown format {format!r}: choose tsv, bars, csv, tmx or po")
    expected_format = format or _FORMAT_BY_SUFFIX.get(get_format_suffix(name))
    chunks = read_chunks(
        path, MAX_PARSED_FILE_BYTES if expected_format in _PARSED_FORMATS else MAX_FILE_BYTES
    )
    first_chunk = next(chunks, b"")
    if not first_chunk.strip():
        raise InputError(f"{name} is empty")
    chunks = chain([first_chunk], chunks)
    if format is None:
        markup = (detect_markup(first_chunk) or "").lower()
        if markup not in _PARSED_FORMATS:
            check_plain_text(first_chunk, name)
        format = markup or expected_format
    if format not in _PARSED_FORMATS:
        return _read_table(b"".join(regroup_into_blocks(chunks, name)), name, languages, format, columns)
    if columns:
        raise InputError(f"--columns is for tables, and {name} is a {format.upper()} file")
    from fairseq_blimo.text.formats.po import read_po
    from fairseq_blimo.text.formats.tmx import read_tmx

    data = b"".join(limit_chunks(chunks, MAX_PARSED_FILE_BYTES, name))
    return (read_tmx if format == "tmx" else read_po)(data, name, languages)


def _read_table(
    data: bytes, name: str, languages: LanguagePair, format: str | None, columns: Sequence[str] | None
) -> BitextRecords:
    table = parse_table(data, name, _DELIMITERS_BY_FORMAT[format], languages)
    if table is None or not (format or _is_unambiguous_table(table)):
        raise InputError(
            f"{name} does not have two columns: give a second file, or separate the sides with a tab or |||"
            + ("" if format else "; for CSV, add --format csv")
        )
    if not table.first_rows:
        raise InputError(f"{name} has a header but no sentences")
    if columns:
        table = _adopt_header(table, columns)
        source, target = (_find_column(table, column) for column in columns)
        if source == target:
            raise InputError(f"--columns {','.join(columns)} names the same column of {name} twice")
    else:
        source, target = select_columns(table, languages, is_word_list=False)
    headed = {index: heading.language for index, heading in enumerate(table.headings)}
    return BitextRecords(
        _iterate_pairs(table, source, target),
        (languages[0] or headed.get(source), languages[1] or headed.get(target)),
    )


def _is_unambiguous_table(table: DelimitedTable) -> bool:
    """One side of a corpus can have a comma on most lines, but hardly the same number on all."""
    is_rectangular = len(set(map(len, table.first_rows))) == 1
    return table.dialect.delimiter not in CSV_DELIMITERS or bool(table.header) or is_rectangular


def _iterate_pairs(table: DelimitedTable, source: int, target: int) -> Iterator[tuple[int, str, str]]:
    width = max(table.width, source + 1, target + 1)
    for line_number, cells in table.iterate_rows():
        if len(cells) != width:
            if any(cells[width:]):
                table.raise_width_error(line_number, cells)
            cells += [""] * (width - len(cells))
        yield line_number, cells[source], cells[target]


def _adopt_header(table: DelimitedTable, columns: Sequence[str]) -> DelimitedTable:
    """If the table has no recognized header, take for it the row that has the headings in `columns`."""
    expected = {column.lower() for column in columns if not column.isdecimal()}
    if expected and not table.header:
        for _, (line_number, cells) in zip(range(MAX_TITLE_ROWS), table.iterate_rows(), strict=False):
            if expected <= set(map(str.lower, cells)):
                return replace(
                    table, header=cells, headings=parse_headings(cells), first_line_number=line_number + 1
                )
    return table


def _find_column(table: DelimitedTable, column: str) -> int:
    headings = [cell.lower() for cell in table.header]
    if column.isdecimal() and (0 < int(column) <= table.width or 0 < int(column) <= len(table.column_kinds)):
        return int(column) - 1
    if column.lower() not in headings:
        raise InputError(
            f"{table.name} has no column {column!r}: give headings, or numbers up to {table.width}"
        )
    return headings.index(column.lower())
