"""gettext catalogs in PO, parsed by the Translate Toolkit."""

import gettext
import logging
from collections.abc import Iterator
from typing import Any

import regex

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.text.formats.records import BitextRecords
from fairseq_blimo.text.languages import (
    UNDETERMINED,
    LanguagePair,
    is_known_language,
    is_same_language,
    match_labels,
    standardize_tag,
)

logger = logging.getLogger(__name__)

_CHARSET = regex.compile(rb'(?i)(?<="Content-Type: *text/plain; *charset= *)(?!CHARSET)[\w-]+')
_PLURAL_EXPRESSION = regex.compile(r"\bplural *=(?! *EXPRESSION)([^;]+)")
_DEFAULT_PLURAL_EXPRESSION = "n != 1"
_PLURAL_COUNTS = (5, 2, 0)
"""The counts whose form may translate msgid_plural. Five comes first because two can select a dual."""


def read_po(data: bytes, name: str, languages: LanguagePair) -> BitextRecords:
    """Return the translated messages of a PO file. Fuzzy messages are unreviewed, and are excluded."""
    store = _parse_po(data, name)
    messages = [unit for unit in store.units if unit.source and not unit.isobsolete()]
    translated = [unit for unit in messages if unit.istranslated()]
    if not translated:
        raise InputError(f"{name} has no translated messages")
    if len(translated) < len(messages):
        logger.info("left out %d untranslated or fuzzy messages", len(messages) - len(translated))
    header = store.parseheader()
    has_plurals = any(unit.hasplural() for unit in translated)
    form_indices = _get_form_indices(header.get("Plural-Forms", ""), name) if has_plurals else []
    rows = [(unit.line_number, *pair) for unit in translated for pair in _pair_forms(unit, form_indices)]

    declared = header.get("X-Source-Language"), store.gettargetlanguage()
    msgid_language, msgstr_language = (standardize_tag(label) for label in declared)
    defaults = msgid_language or "en", msgstr_language or UNDETERMINED
    is_reversed = _is_reversed(languages, *defaults)
    msgid_label, msgstr_label = languages[::-1] if is_reversed else languages
    for label, tag in ((msgid_label, msgid_language), (msgstr_label, msgstr_language)):
        if label and tag and is_known_language(label) and not match_labels(label, [tag]):
            raise InputError(f"{name} has no {label} text; its header gives {defaults[0]} to {defaults[1]}")
    sides = msgid_label or defaults[0], msgstr_label or defaults[1]
    if is_reversed:
        rows, sides = [(line_number, msgstr, msgid) for line_number, msgid, msgstr in rows], sides[::-1]
    return BitextRecords(rows, sides, has_inline_codes=True)


def _parse_po(data: bytes, name: str) -> Any:
    # The toolkit decodes every file as UTF-8 or Latin-1, whatever its header declares.
    declared = _CHARSET.search(data)
    encoding = declared[0].decode() if declared else "utf-8"
    try:
        text = data.decode(encoding).replace("\r\n", "\n").replace("\ufeff", "")
        utf8_data = _CHARSET.sub(b"utf-8", text.encode(), count=1)
        return import_extra("translate.storage.pypo", extra="formats").pofile.parsestring(utf8_data)
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}:{line_number}: invalid {encoding}; correct the charset in the header"
        ) from None
    except (ValueError, LookupError) as error:
        raise InputError(f"{name} is not a valid PO file: {str(error)[:200]}") from None


def _get_form_indices(plural_forms: str, name: str) -> list[int]:
    """Return the index of the msgstr that translates msgid and, if it is another, msgid_plural."""
    expression = _PLURAL_EXPRESSION.search(plural_forms)
    try:
        get_index = gettext.c2py(expression[1] if expression else _DEFAULT_PLURAL_EXPRESSION)
        return list(dict.fromkeys(map(get_index, (1, *_PLURAL_COUNTS))))[:2]
    except (ValueError, ZeroDivisionError) as error:
        raise InputError(f"{name}: invalid Plural-Forms {plural_forms[:100]!r}: {error}") from None


def _pair_forms(unit: Any, form_indices: list[int]) -> Iterator[tuple[str, str]]:
    if not unit.hasplural():
        yield str(unit.source), str(unit.target)
        return
    translations = getattr(unit.target, "strings", [unit.target])
    for source, index in zip(unit.source.strings, form_indices, strict=False):
        if 0 <= index < len(translations):
            yield str(source), str(translations[index])


def _is_reversed(requested: LanguagePair, msgid_language: str, msgstr_language: str) -> bool:
    """Return whether `requested` asks for the direction from msgstr to msgid."""

    def count_matches(*tags: str) -> int:
        return sum(is_same_language(label, tag) for label, tag in zip(requested, tags, strict=True) if label)

    return count_matches(msgstr_language, msgid_language) > count_matches(msgid_language, msgstr_language)
