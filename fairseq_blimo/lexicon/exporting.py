"""Selects a lexicon's entries and writes them for spreadsheets, termbases, MUSE, fairseq or a browser."""

import logging
import math
import unicodedata
from collections import Counter

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.lexicon.spreadsheet import write_csv
from fairseq_blimo.lexicon.tbx import write_tbx
from fairseq_blimo.lexicon.writing import write_lexicon
from fairseq_blimo.text.languages import LanguagePair
from fairseq_blimo.text.lines import split_tokens
from fairseq_blimo.utils.files import StrPath, get_format_suffix, open_atomic_output

logger = logging.getLogger(__name__)

FORMATS = ("tsv", "csv", "csv-semicolon", "tbx", "muse", "replace-unk", "html")
_FORMAT_BY_SUFFIX = {".tsv": "tsv", ".csv": "csv", ".tbx": "tbx", ".html": "html", ".htm": "html"}
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_UNSUPPORTED_SUFFIXES = (
    *(".lift", ".sfm", ".db", ".sqlite", ".tmx", ".xlf", ".xliff", ".po", ".pot", ".sdltb", ".xml"),
    *(".json", ".jsonl", ".yaml", ".yml", ".toml", ".parquet", ".npz", ".npy", ".pkl"),
    *(".doc", ".docx", ".odt", ".rtf", ".pdf", ".md", ".xhtml", ".png", ".svg", ".zip", ".tar", ".7z"),
)
_WORD_PUNCTUATION = " -‐'’.&+·\u202f"
"""What a term such as "R&D", "C++" or "e-mail" can hold besides letters, marks and digits."""


def select_export_format(path: StrPath, format: str | None = None, default: str | None = None) -> str:
    """Return `format`, or else the one of FORMATS that the name `path` implies, or else `default`.

    A name that promises a format that cannot be written is an InputError. With no `default`, .txt is muse.
    """
    suffix = get_format_suffix(path)
    if suffix in _WORKBOOK_SUFFIXES:
        raise InputError(f"cannot write the workbook {path}: write a .csv file, which spreadsheets open")
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"cannot write {path}: a lexicon is written as .tsv, .csv, .tbx or .html, not as {suffix}"
        )
    implied = _FORMAT_BY_SUFFIX.get(suffix)
    if format and implied in ("tbx", "html") and format != implied:
        raise InputError(f"cannot write {path} with --format {format}: its name says {implied}")
    format = format or implied or default or ("muse" if suffix == ".txt" else None)
    if format is None or format not in FORMATS:
        raise InputError(f"cannot tell the format of {path}: give --format {'|'.join(FORMATS)}")
    return format


def export_lexicon(
    lexicon: Lexicon, path: StrPath, format: str | None = None, languages: LanguagePair = (None, None)
) -> int:
    """Write in one of FORMATS, by default the one that the name implies. Returns the entries written.

    TBX needs `languages`, the codes of the source and the target.
    """
    format = select_export_format(path, format)
    if format == "tsv":
        write_lexicon(lexicon, path)
    elif format in ("csv", "csv-semicolon"):
        write_csv(lexicon, path, has_decimal_comma=format != "csv")
    elif format == "tbx":
        write_tbx(lexicon, path, languages)
    elif format == "html":
        from fairseq_blimo.lexicon.review.page import write_page

        write_page(lexicon, path, languages)
    else:
        return _write_word_pairs(lexicon, path, is_for_fairseq=format == "replace-unk")
    return len(lexicon)


def select_entries(
    lexicon: Lexicon,
    *,
    min_score: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    words_only: bool = False,
) -> Lexicon:
    """Return the entries with at least `min_score` and `min_count`, and at most `top_k` for a word.

    `words_only` excludes punctuation, numbers, and copied tokens that are no words, such as URLs.
    """
    is_selected = np.ones(len(lexicon), np.bool_)
    if min_score is not None:
        if math.isnan(min_score):
            raise InputError("--min-score must be a number, not nan")
        is_selected &= lexicon.scores >= min_score
    if min_count:
        counts = lexicon.get_counts("source_count")
        if counts is None:
            raise InputError("--min-count needs a lexicon with a source_count column that holds only numbers")
        is_selected &= ~((counts > 0) & (counts < min_count))  # A pinned or added entry has 0 or no count.
    if words_only:
        is_selected &= np.array(list(map(_is_word_pair, lexicon.sources, lexicon.targets)), np.bool_)
    if top_k:
        selected_counts = Counter[str]()
        for row in np.flatnonzero(is_selected).tolist():
            selected_counts[lexicon.sources[row]] += 1
            is_selected[row] = selected_counts[lexicon.sources[row]] <= top_k
    return lexicon if is_selected.all() else lexicon.take(is_selected)


def _is_word_pair(source: str, target: str) -> bool:
    if not (any(map(str.isalpha, source)) and any(map(str.isalpha, target))):
        return False
    if source.lower() != target.lower():
        return True
    has_only_word_characters = all(
        character in _WORD_PUNCTUATION
        or unicodedata.category(character) in ("Cf", "Co")
        or unicodedata.category(character)[0] in "LMN"
        for character in source
    )
    return has_only_word_characters and not source.lower().startswith("www.")


def _write_word_pairs(lexicon: Lexicon, path: StrPath, is_for_fairseq: bool) -> int:
    """A space separates the two words, so no entry can hold one. fairseq also splits at U+202F."""
    split = str.split if is_for_fairseq else split_tokens
    pairs = [entry[:2] for entry in lexicon if len(split(entry.source)) == len(split(entry.target)) == 1]
    if len(pairs) < len(lexicon):
        logger.warning("left out %d entries that have a space in them", len(lexicon) - len(pairs))
    if is_for_fairseq:
        pairs = list(Lexicon.from_entries((*pair, 1) for pair in pairs).best().items())
    with open_atomic_output(path) as output:
        output.writelines(f"{source} {target}\n" for source, target in pairs)
    return len(pairs)
