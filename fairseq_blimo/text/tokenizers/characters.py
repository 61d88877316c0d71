"""Character classes, as fragments of `regex` patterns."""

import regex

APOSTROPHES = "'’‘"
APOSTROPHE_SUBSTITUTES = "ʼ´`"
"""Typed for an apostrophe inside a word."""
HYPHENS = "-‐‑֊־"
MONGOLIAN_SUFFIX = r"\u202f[\u1807-\u18af]+"
"""Traditional Mongolian joins a suffix to its stem with a narrow no-break space."""

CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\uff70\uff9e\uff9f]"
FULL_WIDTH_PUNCTUATION = r"[[\u3001-\u303f\u30fb\ufe10-\ufe6f\uff01-\uff65]&&[\p{P}\p{S}]]"
TIBETAN_LETTER = r"[\p{Tibetan}&&[\p{L}\p{M}]]"
SOUTHEAST_ASIAN = r"[[\p{Line_Break=SA}\p{Javanese}\p{Balinese}\p{Yi}]&&[\p{L}\p{M}]]"
UNSPACED_LETTER = rf"[{CJK}{TIBETAN_LETTER}{SOUTHEAST_ASIAN}]"
"""A letter of a script that has no spaces between words."""

_LETTER_LIKE = (
    r"\u200c\u200d"  # Joiners of Persian and Indic scripts
    r"\u1807\u180a\u180e"  # Mongolian syllable boundary, nirugu and vowel separator
    r"\u055a-\u055c\u055e\u055f"  # Armenian intonation marks, written over a vowel
    r"\u05f3\u05f4"  # Hebrew geresh and gershayim
    r"\u02c2-\u02d7\u02e5-\u02ff\ua700-\ua721\ua789\ua78a\u207b"  # Tone and length marks
)
LETTER = rf"[[\p{{L}}\p{{M}}\p{{Co}}{_LETTER_LIKE}]--{UNSPACED_LETTER}]"
"""A letter of a script with spaces. Orthographies that Unicode lacks use private-use characters."""
ALPHANUMERIC = rf"[[{LETTER}\p{{N}}]--{UNSPACED_LETTER}]"

NUMBER_SEPARATOR = r"[.,:/'’–\u066b\u066c．：]"
NUMBER_PREFIX = r"[-+−±.]"
NUMBER_PATTERN = rf"{NUMBER_PREFIX}?\p{{N}}+(?:(?:{NUMBER_SEPARATOR}|[{HYPHENS}])\p{{N}}+)*"


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Compile `pattern` with the set operations that the classes of this module use."""
    return regex.compile(pattern, regex.VERSION1)
