"""Unicode normalization and case folding."""

import re
import unicodedata
from collections.abc import Container

from fairseq_blimo.text.tokenizers.characters import APOSTROPHE_SUBSTITUTES, APOSTROPHES

# Soft hyphen, word joiner, byte-order mark, bidirectional controls and terminal colour codes.
_IGNORABLE = re.compile(
    "[\u00ad\u2060\ufeff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]|\x1b\\[[0-9;]{0,32}m"
)
_STRAIGHT_APOSTROPHES = str.maketrans(dict.fromkeys(APOSTROPHES + APOSTROPHE_SUBSTITUTES, "'"))
_DETACHED_APOSTROPHE = re.compile(r"(?<=([^\W\d_])) (['’]) ?(?=[^\W\d_])")


def remove_ignorable_characters(text: str) -> str:
    """`text` without the invisible characters that would split a word or hide it from a dictionary."""
    return _IGNORABLE.sub("", text)


def attach_apostrophes(line: str, preceding_letters: Container[str]) -> str:
    """`line` without the spaces around an apostrophe that follows one of `preceding_letters`."""
    return _DETACHED_APOSTROPHE.sub(
        lambda match: match[2 if match[1].lower() in preceding_letters else 0], line
    )


def straighten_apostrophes(word: str) -> str:
    """`word` with "'" for every kind of apostrophe. Its length does not change."""
    return word.translate(_STRAIGHT_APOSTROPHES)


def normalize_unicode(text: str) -> str:
    """`text` in NFC."""
    return unicodedata.normalize("NFC", text)


def fold_case(text: str, has_dotless_i: bool = False) -> str:
    """`text` in NFC and lower case, with straight apostrophes."""
    if text.isascii() and not has_dotless_i:
        return text.lower()
    text = normalize_unicode(text)
    if has_dotless_i:
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower().replace("’", "'").replace("‘", "'")


def capitalize_word(word: str, has_dotless_i: bool = False) -> str:
    """`word` with its first letter in title case. A leading apostrophe or ʻokina is skipped."""
    index = int(word[:1] in "'’‘ʻʼ")
    letter = word[index : index + 1]
    capital = "İ" if has_dotless_i and letter == "i" else letter.title()
    return word[:index] + capital + word[index + 1 :]
