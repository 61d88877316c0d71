"""The result of every reader of a file that holds both sides of a corpus."""

from collections.abc import Iterable
from typing import NamedTuple

from fairseq_blimo.text.languages import LanguagePair


class BitextRecords(NamedTuple):
    """The sentence pairs of one file, as strings."""

    rows: Iterable[tuple[int, str, str]]
    """The number, from 1, of the line that a pair starts on, its source and its target."""
    languages: LanguagePair
    """As the user or the file names them."""
    has_inline_codes: bool = False
    """Whether the text may hold a program's placeholders, tags and accelerator marks."""
