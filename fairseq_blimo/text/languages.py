"""Language codes, names and scripts, from the IANA registry and CLDR through langcodes.

A label is what a user or a file calls a language: "fr", "fra", "pt_BR", "sr@latin" or "French". A label
that names no registered language, such as "xx", is valid and has no rules of its own. langcodes is imported
on first use, so that a command that is given no language does not load it.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from fairseq_blimo.errors import InputError

if TYPE_CHECKING:
    from langcodes import Language

LanguagePair = tuple[str | None, str | None]
"""The labels of a source and a target language, where they are known."""
UNDETERMINED = "und"

_LABEL = re.compile(r"[^\W_]+(?:[-_.@][^\W_]+)*")
_SIDE_LABELS = ("src", "tgt", "trg")
"""File suffixes for "source" and "target". The registry assigns the same letters to unrelated languages."""
_UNREGISTERED_CODES = {"cn": "zh", "jp": "ja"}
_RULE_ALIASES = {"ch": "zh", "yue": "zh", "mvf": "mn"}
"""Codes that take another language's rules. CWMT's corpora use "ch" for Chinese."""
_GETTEXT_SCRIPTS = {"latin": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva", "arabic": "Arab"}
_MONGOLIAN_LETTER = re.compile("[\u1820-\u18aa]")
_MIN_NAME_LENGTH = 4
"""Shorter ASCII labels are codes."""


def resolve_language(label: str, text: str = "") -> str:
    """Return the code whose rules apply to `label`: "fr" for "fra", "zh" for "cmn" or "zh-TW".

    An unregistered label is returned in lower case. `text` is a sample in the language: "mo" is Moldavian
    in the registry but Mongolian in CWMT's corpora, and only the script distinguishes them.
    """
    code = _split_subtags(label)[0]
    if code == "mo" and _MONGOLIAN_LETTER.search(text):
        return "mn"
    if language := _parse_label(label):
        code = _get_macrolanguage(language)
    elif not _LABEL.fullmatch(label):
        raise InputError(f"{label!r} is not a language code such as en, mn, zh or ja")
    return _RULE_ALIASES.get(code, code)


def is_known_language(label: str) -> bool:
    """Return whether `label` names a registered or private-use language."""
    return _parse_label(label) is not None


def get_script(label: str) -> str | None:
    """Return the ISO 15924 code of the script that `label` states or implies, such as "Hant" for "zh-TW".

    The result is None for an unregistered label, and "Latn" for a language that CLDR has no script for.
    """
    language = _parse_label(label)
    return language.prefer_macrolanguage().maximize().script if language else None


def standardize_tag(label: str | None) -> str | None:
    """Return the BCP 47 tag of `label`, such as "pt-BR" for "por_br", or None if it names no language."""
    language = _parse_label(label or "")
    return language.to_tag() if language and language.is_valid() else None


def is_same_language(label: str, other_label: str) -> bool:
    """Return whether two labels name the same language or macrolanguage, in any region or script."""
    return _get_language_key(label) == _get_language_key(other_label)


def match_labels(requested: str, labels: Iterable[str]) -> list[str]:
    """Return those of `labels` that satisfy `requested`, the most specific matches only.

    "fr" matches every variety of French. "fr-CA" matches itself, or else plain "fr", but never "fr-FR".
    "zh-TW" matches "zh-Hant" and never "zh-CN". The result can span scripts if `requested` has no subtags.
    """
    labels = list(labels)
    candidates = [label for label in labels if is_same_language(label, requested)]
    if not candidates and requested.lower() == "mo":
        return match_labels("mn", labels)
    expected = _parse_label(requested)
    if expected is None:
        return [
            label for label in candidates if _split_subtags(label) == _split_subtags(requested)
        ] or candidates
    parsed = {label: language for label in candidates if (language := _parse_label(label))}
    # Individual languages of one macrolanguage, such as Quechua's, are not interchangeable.
    same_code = {
        label: language for label, language in parsed.items() if language.language == expected.language
    }
    parsed = same_code or parsed
    unqualified = [
        label for label, language in parsed.items() if not language.script and not language.territory
    ]
    if not expected.script and not expected.territory:
        scripts = set(map(get_script, unqualified or parsed))
        return [label for label in parsed if get_script(label) in scripts]
    same_script = [label for label in parsed if get_script(label) == get_script(requested)]
    if not expected.territory:
        return same_script or unqualified
    for territory in (expected.territory, None):
        if matches := [label for label in same_script if parsed[label].territory == territory]:
            return matches
    return unqualified


def qualify_language(label: str, qualifier: str) -> str:
    """Return `label` with the script or region that `qualifier` names: "pt-BR" for "pt" and "Brazil"."""
    from language_data.names import name_to_code

    subtag = (
        name_to_code("script", qualifier, "en") or name_to_code("territory", qualifier, "en") or qualifier
    )
    return standardize_tag(f"{label}-{subtag}") or label if subtag.isalnum() and len(subtag) <= 4 else label


def find_language_by_name(name: str, naming_languages: Iterable[str] = ("en", UNDETERMINED)) -> str | None:
    """Return the tag of the language called exactly `name` in one of `naming_languages`; "und" is any."""
    from language_data.names import normalize_name

    # langcodes.find would also accept a name followed by anything, such as "English definition".
    key = normalize_name(name)
    tries = map(_load_name_trie, naming_languages)
    return next((trie[key][0].decode() for trie in tries if key in trie), None)


@cache
def _load_name_trie(naming_language: str) -> Any:
    from language_data.names import load_trie
    from language_data.util import data_filename

    return load_trie(data_filename(f"trie/{naming_language}/name_to_language.marisa"))


@lru_cache(maxsize=1024)
def _parse_label(label: str) -> "Language | None":
    import langcodes

    code, *subtags = _split_subtags(label.partition("@")[0].partition(".")[0])
    if not code or code in _SIDE_LABELS or code == UNDETERMINED:
        return None
    if len(code) >= _MIN_NAME_LENGTH or not code.isascii():
        tag = find_language_by_name(label.replace("_", " "))
        return langcodes.get(tag) if tag else None
    code = _UNREGISTERED_CODES.get(code, code)
    if not code.isalpha() or not langcodes.tag_is_valid(code):
        return None
    if script := _GETTEXT_SCRIPTS.get(label.lower().partition("@")[2]):
        subtags.insert(0, script)
    try:
        return langcodes.get("-".join([code, *subtags]))
    except ValueError:  # A suffix that is no subtag, as in "en_1".
        return langcodes.get(code)


def _split_subtags(label: str) -> list[str]:
    return re.split("[-_]", label.strip().lower())


def _get_macrolanguage(language: "Language") -> str:
    return language.prefer_macrolanguage().language or UNDETERMINED


def _get_language_key(label: str) -> str:
    language = _parse_label(label)
    key = _get_macrolanguage(language) if language else _split_subtags(label)[0]
    return "no" if key == "nb" else key  # Files use both codes for Bokmål.
