"""Parses segmented words in the layouts of SIGMORPHON, Morpho Challenge, UniMorph and Morfessor."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.markers import MARK
from fairseq_blimo.segmentation.words import spelling_change
from fairseq_blimo.text.formats.headings import MAX_TITLE_ROWS, is_key_value_row, is_title_row
from fairseq_blimo.text.formats.markup import check_plain_text
from fairseq_blimo.text.lines import split_tokens

Morphemes = tuple[str, ...]

_UNIMORPH_FEATURES = re.compile(r"(?:N|V|ADJ|ADV|PRO|PROPN|NUM|DET|ART|ADP|AUX)(?:[;|.].*)?")
_FLATCAT_CATEGORY = re.compile(r"/(?:STM|PRE|SUF|ZZZ)\b")
_CHALLENGE_LABEL = re.compile(r"(?<=\S)(?<!\\):\S+")
_WORD_HEADING = re.compile(r"(?:word|form|word ?form|surface(?: form)?|token|text|sentence)s?", re.IGNORECASE)
_ANALYSIS_HEADING = re.compile(r"(?:\w+ )?(?:segment(?:s|ed|ation)|morph(?:eme)?s|analysis)", re.IGNORECASE)
_MIN_SIMILARITY = 0.45
"""Canonical morphemes differ from their word's spelling, but not by more than this."""


class AnnotationRow(NamedTuple):
    """A line of an annotation file: a word or sentence, and the morphemes of each of its words."""

    line_number: int
    text: str
    words: list[Morphemes]


class _MalformedRowError(Exception):
    """Holds the cause, to which the caller adds the file name and line number."""


def parse_annotation_rows(lines: Sequence[str], name: str) -> Iterator[AnnotationRow]:
    """Yield the rows of an annotation file, without its titles, header, blank lines and `#` comments."""
    check_plain_text("\n".join(lines[:1000]).encode(), name)
    numbered_lines = {
        line_number: line
        for line_number, line in enumerate(lines, start=1)
        if line.strip("\t ,;") and not (line.startswith("#") and "\t" not in line.rstrip())
    }
    if not numbered_lines:
        raise InputError(f"{name} holds no annotations")
    delimiter = _detect_delimiter(list(numbered_lines.values()))
    # Quotation marks between tabs are text, unless a spreadsheet has put them around every cell.
    has_quoting = delimiter != "\t" or all(line[0] == line[-1] == '"' for line in numbered_lines.values())
    line_number = 0
    try:
        if delimiter is None:
            for line_number, line in numbered_lines.items():
                yield AnnotationRow(line_number, *_parse_morfessor_line(line.strip()))
            return
        rows = []
        for line_number, line in numbered_lines.items():
            cells = next(csv.reader([line], delimiter=delimiter)) if has_quoting else line.split("\t")
            rows.append((line_number, [cell.strip() for cell in cells]))
        for line_number, cells in _remove_titles_and_header(rows):
            yield AnnotationRow(line_number, *_parse_cells(cells))
    except (_MalformedRowError, csv.Error) as error:
        raise InputError(f"{name}:{line_number}: {error}") from None


def group_morphemes(analysis: str) -> list[Morphemes]:
    """Return the morphemes of each word in `a @@b c @@d`."""
    words: list[Morphemes] = []
    for token in split_tokens(analysis):
        if words and token.startswith(MARK):
            words[-1] += (token.removeprefix(MARK),)
        else:
            words.append((token,))
    return words


def is_plausible_analysis(word: str, morphemes: Morphemes) -> bool:
    """Return whether `morphemes` are all non-empty and together resemble `word`."""
    if not morphemes or not all(morphemes):
        return False
    concatenation = "".join(morphemes)
    return (
        word[:3] == concatenation[:3] or SequenceMatcher(None, word, concatenation).ratio() >= _MIN_SIMILARITY
    )


def _detect_delimiter(lines: list[str]) -> str | None:
    """Return the tab, semicolon or comma that most lines hold, or None for Morfessor's layout."""
    for pattern, delimiter in (("\t", "\t"), (r"^\S+;\S", ";"), (r"^\S+,\S", ",")):
        if 2 * sum(bool(re.search(pattern, line)) for line in lines) >= len(lines):
            return delimiter
    return None


def _remove_titles_and_header(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Return the data rows. If a header names the word and analysis columns, only those, in that order."""
    for index, (_, header) in enumerate(rows[:MAX_TITLE_ROWS]):
        columns = [
            next((column for column, cell in enumerate(header) if pattern.fullmatch(cell)), -1)
            for pattern in (_WORD_HEADING, _ANALYSIS_HEADING)
        ]
        if header[0].lower() == "lemma" and columns[0] == 1:  # UniMorph's columns.
            return rows[index + 1 :]
        if min(columns) >= 0:
            return [
                (line_number, [cells[column] for column in columns if column < len(cells)])
                for line_number, cells in rows[index + 1 :]
                if cells != header
            ]
    first_index = next(
        (index for index, (_, cells) in enumerate(rows[:MAX_TITLE_ROWS]) if not _is_title(cells)), 0
    )
    return rows[first_index:]


def _is_title(cells: list[str]) -> bool:
    if is_title_row(cells) or is_key_value_row(cells):
        return bool(cells[0])
    text, analysis = cells[:2]
    return (
        text[:1].isupper()
        and MARK not in analysis
        and not is_plausible_analysis(text.lower(), (analysis.lower(),))
    )


def _parse_cells(cells: list[str]) -> tuple[str, list[Morphemes]]:
    if len(cells) < 2:
        raise _MalformedRowError("expected a word and its morphemes in two columns, found one")
    text, analysis, *others = cells
    if not text or not analysis:
        raise _MalformedRowError("the segmentation is empty" if text else "the word is empty")
    if others and MARK not in analysis and _UNIMORPH_FEATURES.fullmatch(others[0]):
        is_segmented = len(others) > 1 and others[1] not in ("", "-")
        return analysis, [
            _split_analysis(others[1], analysis) if is_segmented else _derive_ending(text, analysis)
        ]
    if analysis.startswith(MARK):
        raise _MalformedRowError("the segmentation begins with an affix")
    if f" {MARK}" not in analysis and MARK not in text:  # subword-nmt marks the piece before a boundary.
        analysis = analysis.replace(f"{MARK} ", MARK).replace(MARK, f" {MARK}")
    if MARK in analysis:
        words = group_morphemes(analysis)
        return text, words if " " in text else [sum(words, ())]
    if " " not in text:
        return text, [(text,) if analysis == text else _split_analysis(analysis, text)]
    words_of_text, analyses = split_tokens(text), split_tokens(analysis)
    if len(words_of_text) != len(analyses):
        return text, group_morphemes(analysis)
    return text, [
        _split_at_added_marks((item,), word) for item, word in zip(analyses, words_of_text, strict=True)
    ]


def _parse_morfessor_line(line: str) -> tuple[str, list[Morphemes]]:
    """Parse `word morph morph`, or `count morph + morph`."""
    first, _, analysis = line.partition(" ")
    morphemes = _split_analysis(analysis.strip(), analysis if first.isdecimal() else first)
    has_count = first.isdecimal() and len(morphemes) == analysis.count(" + ") + 1
    word = "".join(morphemes)
    if not word or not (has_count or word.lower() == first.lower()):
        raise _MalformedRowError("expected a word, a tab and its morphemes (raw text goes after --text)")
    return word, [morphemes]


def _split_analysis(analysis: str, word: str) -> Morphemes:
    """Return the morphemes of the first alternative in `a/b`, `a|b`, `a + b`, `a-b` or `a b, ab`."""
    analysis = _FLATCAT_CATEGORY.sub("", analysis.split(", ")[0])
    analysis = _CHALLENGE_LABEL.sub("", analysis).replace("\\:", ":")
    return _split_at_added_marks(
        tuple(morph for morph in re.split(r" *[/|+] *| +", analysis) if morph != "~"), word
    )


def _split_at_added_marks(morphemes: Morphemes, word: str) -> Morphemes:
    """Split at any punctuation that the analysis has more of than `word`, as in `walk-ed` or `walk=ed`."""
    concatenation = "".join(morphemes)
    if concatenation.isalnum():
        return morphemes
    marks = "".join(
        character
        for character in set(concatenation) - set("'’")
        if unicodedata.category(character)[0] in "PS"
        and concatenation.count(character) > word.count(character)
    )
    if not marks:
        return morphemes
    parts = tuple(
        part for morpheme in morphemes for part in re.split(f"[{re.escape(marks)}]", morpheme) if part
    )
    return parts or morphemes


def _derive_ending(lemma: str, form: str) -> Morphemes:
    """Return the lemma and an ending, for a UniMorph row that gives no segmentation."""
    ending, _ = spelling_change(form, lemma)
    return (lemma, ending) if ending and ending != form else (lemma,)
