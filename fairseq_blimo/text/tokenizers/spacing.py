"""Where a space goes between two tokens. Rules apply to spacing classes; punctuation is its own class."""

from collections.abc import Sequence
from functools import lru_cache

from fairseq_blimo.text.tokenizers import characters
from fairseq_blimo.text.tokenizers.characters import compile_pattern
from fairseq_blimo.text.tokenizers.normalization import straighten_apostrophes
from fairseq_blimo.text.tokenizers.orthography import Orthography
from fairseq_blimo.text.tokenizers.tokens import HYPHEN, NUMBER, PUNCTUATION, SPAN, SYMBOL, TAG, WORD

CJK_WORD = "cjk word"
SOUTHEAST_ASIAN_WORD = "southeast asian word"
"""Has no space next to its like, but has one next to a number or a Latin word."""
ELISION, CLITIC, JOINER = "elision", "clitic", "joiner"
OPENING_QUOTE, CLOSING_QUOTE = "opening quote", "closing quote"
OPENING_TAG, CLOSING_TAG = "opening tag", "closing tag"

DOUBLE_QUOTES = frozenset(('"', "“", "”", "„", "‟", "«", "»", "「", "」", "＂", "''", "``"))
SINGLE_QUOTES = frozenset("'‘’‚‹›『』")

_CJK_WORD = compile_pattern(rf"[{characters.CJK}{characters.TIBETAN_LETTER}]")
_SOUTHEAST_ASIAN_WORD = compile_pattern(characters.SOUTHEAST_ASIAN)
_NO_SPACE_AROUND = compile_pattern(rf"[{characters.FULL_WIDTH_PUNCTUATION}/\\_°·・፡་─]$")
_NO_SPACE_BEFORE = compile_pattern(r"[\p{Terminal_Punctuation}\p{Pe}%‰٪…՝™®′″℃]")
_NO_SPACE_AFTER = compile_pattern(r"[\p{Ps}¿¡]$")
_CURRENCY = compile_pattern(r"[\p{Sc}#№]$")
_CLOSING_TAG = compile_pattern(r"</|\[/|\]\(")
_EMPTY_TAG = compile_pattern(r"<!|(?i:<(?:br|hr|img)\b)|.*/>$")


def get_spacing_class(text: str, kind: str, orthography: Orthography) -> str:
    """The class of the token `text`. Quotation marks get theirs from `assign_quote_roles`."""
    if kind == WORD:
        if not text.isascii():
            if _CJK_WORD.match(text):
                return CJK_WORD
            if _SOUTHEAST_ASIAN_WORD.match(text):
                return SOUTHEAST_ASIAN_WORD
        folded = straighten_apostrophes(text.lower())
        if folded in orthography.elisions:
            return ELISION
        return CLITIC if folded in orthography.clitics or text[0] == "\u202f" else WORD
    if kind == HYPHEN:
        return JOINER
    if kind == TAG:
        return CLOSING_TAG if _CLOSING_TAG.match(text) else SPAN if _EMPTY_TAG.match(text) else OPENING_TAG
    return text if kind in (PUNCTUATION, SYMBOL) else NUMBER if kind == NUMBER else SPAN


@lru_cache(maxsize=1 << 14)
def has_default_space(left: str, right: str) -> bool:
    """Whether most orthographies write a space between tokens of the classes `left` and `right`."""
    if left in (ELISION, JOINER, OPENING_QUOTE, OPENING_TAG) or _NO_SPACE_AFTER.match(left):
        return False
    if right in (CLITIC, JOINER, CLOSING_QUOTE, CLOSING_TAG) or _NO_SPACE_BEFORE.match(right):
        return False
    if CJK_WORD in (left, right) or left == right == SOUTHEAST_ASIAN_WORD:
        return left in ("།", "༎")
    if _NO_SPACE_AROUND.match(left) or _NO_SPACE_AROUND.match(right):
        return False
    return not (right == NUMBER and _CURRENCY.match(left))


def assign_quote_roles(marks: Sequence[str]) -> list[str]:
    """`OPENING_QUOTE` or `CLOSING_QUOTE` for each of a line's quotation `marks`, by order and shape."""
    roles = []
    open_marks: list[str] = []
    for index, mark in enumerate(marks):
        closers = _CLOSING_MARKS.get(open_marks[-1], open_marks[-1]) if open_marks else ""
        # Swedish and Danish open with marks that close elsewhere, so these open only if another follows.
        can_open = mark not in "”’»›」』" or (mark in "”»›" and index + 1 < len(marks))
        if mark in closers or not can_open:
            roles.append(CLOSING_QUOTE)
            del open_marks[len(open_marks) - (mark in closers) :]
        else:
            roles.append(OPENING_QUOTE)
            open_marks.append(mark)
    return roles


_CLOSING_MARKS = {
    "“": '”"',
    "„": '“”"',
    "«": "»",
    "»": "«»",
    "‘": "’'",
    "‚": "‘’",
    "‹": "›",
    "›": "‹›",
    "「": "」",
    "『": "』",
    "``": "''",
}
