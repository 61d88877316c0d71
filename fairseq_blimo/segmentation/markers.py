"""The marks in segmented text, and how to take them out again.

An affix is written `@@affix`, after a space. Two more rules make any text reversible, also after
a trip through a tool that splits at white space:

- U+202F, which joins suffixes in traditional Mongolian script, is written ` @@_`;
- a token of the text that itself begins with `@@` gets one more `@`.
"""

import re

MARK = "@@"
CUT = f" {MARK}"
NARROW_SPACE = "\u202f"
NARROW_CUT = f"{CUT}_"
WORD_START_MARKER = "\u2581"
"""sentencepiece's mark on the first piece of a word."""

# U+180E before a lone final a or e separates a vowel; anywhere else it joins a suffix.
SEPARATED_VOWEL = "\u180e[\u1820\u1821][\u180b-\u180d\u180f]*(?![\u180b-\u180d\u180f\u1820-\u18aa])"
_SUFFIX_JOINER = re.compile(rf"(?<=\S)(?!{SEPARATED_VOWEL})\u180e(?=[\u1820-\u18aa])")

_LITERAL_MARK = re.compile(r"@@(?<!\S@@)")
_ESCAPED_MARK = re.compile(r"@@@(?<!\S@@@)")
_CUT = re.compile(r" @@(?![@_])")
# A translation may begin with an affix, which then has nothing to be joined to.
_ORPHAN = re.compile(r"@@(?<![^\n]@@)(?=[^@])")


def escape(text: str) -> str:
    """Protect the text's own `@@` from `join`."""
    return _LITERAL_MARK.sub("@@@", text)


def mark_written_cuts(text: str) -> str:
    """Mark the suffix boundaries that traditional Mongolian script spells out."""
    if "\u180e" in text:
        text = _SUFFIX_JOINER.sub(f"{CUT}\u180e", text)
    return text.replace(NARROW_SPACE, NARROW_CUT)


def join(text: str) -> str:
    """Undo surface segmentation, exactly. `text` may hold many lines."""
    text = _CUT.sub("", _ORPHAN.sub(CUT, text)).replace(NARROW_CUT, NARROW_SPACE)
    return _ESCAPED_MARK.sub(MARK, text)


def is_affix(token: str) -> bool:
    """Whether a token of segmented text continues the word before it."""
    return token.startswith(MARK) and token[2:3] not in ("", "@")
