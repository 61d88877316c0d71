"""A token of raw text."""

from typing import Final, NamedTuple

WORD: Final = "word"
NUMBER: Final = "number"
PUNCTUATION: Final = "punctuation"
HYPHEN: Final = "hyphen"
"""One that joins two tokens, as in "{name}-based"."""
SYMBOL: Final = "symbol"
"""A character that no language translates, such as an arrow or a bullet."""
TAG: Final = "tag"
SPAN: Final = "span"
"""Any other protected span: a URL, an emoji, a format code."""


class Token(NamedTuple):
    """One token, as the text spells it."""

    text: str
    kind: str
    separator: str
    """The white space before it."""
