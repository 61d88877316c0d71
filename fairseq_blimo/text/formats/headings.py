"""What a table's headings say about their columns, and which row is the header."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from fairseq_blimo.text.languages import (
    LanguagePair,
    find_language_by_name,
    is_same_language,
    qualify_language,
    resolve_language,
    standardize_tag,
)
from fairseq_blimo.text.numbers import parse_number

Role = Literal["source", "target", "headword", "metadata"]

MAX_TITLE_ROWS = 20
_MAX_HEADING_LENGTH = 60

# Any heading is also a word that a word list can start with. Each has a weight for how unlikely that is,
# and a row whose weights add up to _CONCLUSIVE is a header.
_CONCLUSIVE = 4
_MAJOR_LANGUAGE = 3
"""The name of a language that has a two-letter code, or the code "eng"."""
_ORDINARY = 2
_THREE_LETTER_CODE = 1
"""Almost half of all three-letter strings are codes: "cat" is Catalan and "kat" is Georgian."""
_GLOSS_LANGUAGES = ("en", "fr", "es", "pt", "de", "ru", "zh", "id")
"""The languages in which tables are commonly headed."""

_TEXT_NOUN = r"(?:word|term|text|sentence|segment|phrase|string)s?"
_ROLE_WORDS: dict[Role, str] = {
    "source": "source|src|original|msgid",
    "target": "target|tgt|trg|translations?|msgstr|gloss|meaning|equivalent",
    "headword": f"headword|lexeme|vernacular|{_TEXT_NOUN}",
}
_ROLE_PATTERNS = {
    role: re.compile(rf"(?<![^\W_])(?:{words})(?:[ _-]?{_TEXT_NOUN})?(?![^\W_])")
    for role, words in _ROLE_WORDS.items()
}
_METADATA = re.compile(
    r"(?:.+[ _-])?(?:parts?[ _-]of[ _-]speech|pos|class|category|gender|type|domain|tags?|notes?|comments?"
    r"|remarks?|description|definition|context|examples?|usage|status|decision|score|probability|confidence"
    r"|frequency|count|links|csls|lines?|id|key|index|number|ref|vref|reference|book|chapter|verse|file|date"
    r"|author|url|lang|language|pronunciation|ipa|phonetic|plural)|#|no\.?|nr\.?"
)
_LANGUAGE_CODE = re.compile(r"([a-z]{2,3})((?:[-_](?:[a-z]{2}|[a-z]{4}|\d{3})){0,2})")
_QUALIFIED_NAME = re.compile(r"(.+?) ?[(\[](.+)[)\]]")
_TITLE_KEY = re.compile(
    r"(?:project|client|file) ?(?:name)?|title|author|date|version|subject|glossary|corpus"
    r"|(?:source |target )?languages?|(?:last )?(?:created|compiled|exported|updated|edited)(?: by| on)?"
)


class Heading(NamedTuple):
    """The meaning of one cell of a header."""

    role: Role | None = None
    language: str | None = None
    weight: int = 0
    """The evidence that the cell is a heading and not data."""


def parse_headings(cells: Sequence[str], requested: LanguagePair = (None, None)) -> list[Heading]:
    """Interpret `cells` as a header. `requested` has the labels that the user gave for the two sides."""
    headings = [_parse_heading(cell, requested) for cell in cells]
    # "id" and "no" head a column of row numbers more often than one of Indonesian or Norwegian.
    language_count = sum(heading.language is not None for heading in headings)
    for index, cell in enumerate(cells):
        if (code := cell.lower()) in ("id", "no") and (
            (language_count == 1 and len(cells) == 2)
            or any(label and is_same_language(label, code) for label in requested)
        ):
            headings[index] = Heading(None, code, _ORDINARY)
    return headings


def find_role_columns(cells: Sequence[str], headings: Sequence[Heading]) -> tuple[int, int] | None:
    """Return the indices of the columns that a header calls source and target, in those words or others."""
    roles = [heading.role for heading in headings]
    if "target" not in roles:
        return None
    targets = [index for index, role in enumerate(roles) if role == "target"]
    target = next((index for index in targets if cells[index].lower() == "target"), targets[0])
    # Beside "word" and "translation", a column called "source" says where the pair was found.
    if "headword" in roles and (
        "source" not in roles or not cells[target].lower().startswith(("target", "tgt"))
    ):
        return roles.index("headword"), target
    return (roles.index("source"), target) if "source" in roles else None


def is_title_row(cells: Sequence[str]) -> bool:
    """Return whether a row at the top of a table is a title: one cell, or `Project:` and a value."""
    texts = [cell for cell in cells if cell]
    return len(texts) < 2 or (
        is_key_value_row(texts) and bool(_TITLE_KEY.fullmatch(texts[0][:-1].strip().lower()))
    )


def is_key_value_row(cells: Sequence[str]) -> bool:
    """Return whether a row has the form of `Project:,Alpha`, which a sentence pair can have too."""
    if len(cells) < 2:
        return False
    key, value = cells[:2]
    return key.endswith((":", "：")) and not key[0].islower() and not value.endswith((":", "："))


def find_header_row(rows: Sequence[Sequence[str]], requested: LanguagePair) -> int | None:
    """Return the index of the row that its own cells show to be the header, or None."""
    first_candidate = None
    is_below_titles = True
    for index, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        if is_title_row(cells) or is_key_value_row(cells):
            continue
        headings = parse_headings(cells, requested)
        has_number = any(parse_number(cell) is not None for cell in cells)
        if find_role_columns(cells, headings) and (is_below_titles or not has_number):
            return index
        # Below a row that may be data, only two languages are evidence enough to discard that row.
        is_header = (
            _has_heading_weight(cells, headings)
            if is_below_titles
            else _has_two_languages(headings, requested)
        )
        if is_header and not has_number and first_candidate is None:
            first_candidate = index
        is_below_titles &= bool(_TITLE_KEY.fullmatch(cells[0].lower()))
    return first_candidate


def _has_heading_weight(cells: Sequence[str], headings: Sequence[Heading]) -> bool:
    weights: dict[str | None, int] = {}
    for cell, heading in zip(cells, headings, strict=True):
        if heading.role != "metadata":
            weights[heading.language or heading.role] = heading.weight
        elif len(cells) > 2:
            weights[cell.lower()] = heading.weight
        elif cell[
            0
        ].isupper():  # Of two columns, "Headword, Definition" is a header and "Date, Datum" is not.
            weights["metadata"] = heading.weight
    languages = [heading.language for heading in headings if heading.language]
    is_translated_name = len(languages) > 1 and len(set(languages)) == 1  # "German" and "Deutsch".
    return sum(weights.values()) >= _CONCLUSIVE and not is_translated_name


def _has_two_languages(headings: Sequence[Heading], requested: LanguagePair) -> bool:
    weights = {heading.language: heading.weight for heading in headings if heading.language}
    if len(weights) < 2:
        return False
    return sum(weights.values()) >= _CONCLUSIVE + _ORDINARY or all(
        label and any(is_same_language(label, language) for language in weights) for label in requested
    )


def _parse_heading(cell: str, requested: LanguagePair) -> Heading:
    text = " ".join(cell.lower().split()).rstrip(" :")
    if not text or len(text) > _MAX_HEADING_LENGTH:
        return Heading()
    if _METADATA.fullmatch(text):
        return Heading("metadata", None, _ORDINARY)
    is_capitalized = not cell[0].islower()
    for role, pattern in _ROLE_PATTERNS.items():
        if not pattern.search(text):
            continue
        qualifier = pattern.sub("", text, count=1).strip(" _-:")
        is_parenthesized = qualifier.startswith(("(", "[")) and qualifier.endswith((")", "]"))
        language, weight = _parse_language(
            qualifier[1:-1] if is_parenthesized else qualifier, is_capitalized, requested
        )
        if weight >= _ORDINARY:
            # In "English word" and "French translation", the language says more than the noun.
            return Heading(None if role == "headword" else role, language, weight)
        if not qualifier or is_parenthesized:
            return Heading(role, None, _ORDINARY)
    return Heading(None, *_parse_language(text, is_capitalized, requested))


def _parse_language(text: str, is_capitalized: bool, requested: LanguagePair) -> tuple[str | None, int]:
    """Return the label of the language that the lower-case `text` names, if any, and its weight."""
    if not text:
        return None, 0
    labels = [label for label in requested if label]
    if text in map(str.lower, labels):
        return standardize_tag(text) or text, _ORDINARY
    if (code := _LANGUAGE_CODE.fullmatch(text)) and (tag := standardize_tag(text)):
        if code[2] or tag == text[:2] == text or any(is_same_language(label, tag) for label in labels):
            return tag, _ORDINARY
        if not (is_capitalized and find_language_by_name(text)):  # "Ewe" and "Lao" are names too.
            return tag, _MAJOR_LANGUAGE if text == "eng" else _THREE_LETTER_CODE
    if len(text) < 4 and text.isascii() and not is_capitalized:
        return None, 0
    tag = find_language_by_name(text, _GLOSS_LANGUAGES)
    if tag and is_capitalized:
        if any(is_same_language(tag, label) for label in (*_GLOSS_LANGUAGES, *labels)):
            return tag, _CONCLUSIVE
        if len(resolve_language(tag)) == 2:
            return tag, _MAJOR_LANGUAGE
    if tag := tag or find_language_by_name(text):
        return tag, _ORDINARY
    if qualified := _QUALIFIED_NAME.fullmatch(text):
        return _parse_qualified_language(qualified[1], qualified[2], is_capitalized, requested)
    return None, 0


def _parse_qualified_language(
    name: str, qualifier: str, is_capitalized: bool, requested: LanguagePair
) -> tuple[str | None, int]:
    """Interpret "Chinese (zh-TW)", "Portuguese (Brazil)", "Serbian (Latin)" or "Kewa (kew)"."""
    language, weight = _parse_language(name, is_capitalized, requested)
    tag = standardize_tag(qualifier) if _LANGUAGE_CODE.fullmatch(qualifier) else None
    if tag and language is None:
        return _parse_language(qualifier, False, requested)
    if tag and language and is_same_language(tag, language):
        return tag, _CONCLUSIVE
    return language and qualify_language(language, qualifier), weight
