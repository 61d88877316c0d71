"""Merges adjacent protected spans into one piece, so that no translation separates or reorders them."""

import re

from fairseq_blimo.preprocessing.pieces import (
    FOREIGN,
    NUMBER_TOKEN,
    PLACEHOLDER_TOKENS,
    SPAN_TOKEN,
    Piece,
)
from fairseq_blimo.text.tokenizers.characters import (
    compile_pattern,
)
from fairseq_blimo.text.tokenizers.tokens import NUMBER, PUNCTUATION, SPAN, SYMBOL, TAG

_BRACKET_OR_QUOTE = compile_pattern(r"""[\p{Ps}\p{Pe}\p{Pi}\p{Pf}"']""")
_CURRENCY_SIGN = compile_pattern(r"\p{Sc}")
_DOLLAR_PREFIX = re.compile("[A-Z]{1,2}")
_LIST_MARKER = re.compile(r"\s*(?:\d{1,2}(?:\.\d{1,2}){0,3}\.|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})\))(?!\S)")


def merge_protected_runs(line: str, pieces: list[Piece]) -> list[Piece]:
    """The `pieces` of `line`, with one for a list marker and for each run of placeholders and their marks."""
    if marker := _LIST_MARKER.match(line):
        pieces = _merge_list_marker(pieces, marker[0])
    if not _find_placeholders(pieces):
        return pieces
    pieces = _attach_marks(pieces)
    return _merge_adjacent_placeholders(pieces, _find_placeholders(pieces))


def _find_placeholders(pieces: list[Piece]) -> list[int]:
    return [index for index, piece in enumerate(pieces) if piece.token in PLACEHOLDER_TOKENS]


def _merge_list_marker(pieces: list[Piece], marker: str) -> list[Piece]:
    for count in (1, 2, 3):
        if _join_text(pieces[:count]) == marker.lstrip():
            return [_build_label(pieces[:count]), *pieces[count:]]
    return pieces


def _attach_marks(pieces: list[Piece]) -> list[Piece]:
    """Merge an amount with its currency sign, and a time code or a citation with its square brackets."""
    merged: list[Piece] = []
    for piece in pieces:
        merged.append(piece)
        if piece.separator or len(merged) < 2:
            continue
        previous = merged[-2]
        if piece.kind == NUMBER and _CURRENCY_SIGN.fullmatch(previous.surface_form):
            has_prefix = len(merged) > 2 and previous.token == "$" and not previous.separator
            count = 3 if has_prefix and _DOLLAR_PREFIX.fullmatch(merged[-3].surface_form) else 2
            merged[-count:] = [_build_amount(merged[-count:])]
        elif previous.kind == NUMBER and _CURRENCY_SIGN.fullmatch(piece.surface_form):
            merged[-2:] = [_build_amount(merged[-2:])]
        elif piece.token == "]" and previous.kind == NUMBER and merged[-3:][0].surface_form == "[":
            merged[-3:] = [_build_label(merged[-3:])]
    return merged


def _build_amount(run: list[Piece]) -> Piece:
    """As a number it could take the position of a day or a count."""
    return Piece(SPAN_TOKEN, _join_text(run), NUMBER, run[0].separator, SPAN, SPAN)


def _build_label(run: list[Piece]) -> Piece:
    return Piece(SPAN_TOKEN, _join_text(run), SYMBOL, run[0].separator, SPAN, SPAN)


def _join_text(run: list[Piece]) -> str:
    return run[0].surface_form + "".join(piece.separator + piece.surface_form for piece in run[1:])


def _merge_adjacent_placeholders(pieces: list[Piece], placeholder_indices: list[int]) -> list[Piece]:
    runs = [[placeholder_indices[0], placeholder_indices[0]]]
    for index in placeholder_indices[1:]:
        previous = runs[-1][1]
        is_adjacent = index == previous + 1 or (
            index == previous + 2 and _is_link(*pieces[previous : index + 1])
        )
        if is_adjacent:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    merged: list[Piece] = []
    position = 0
    for first, last in runs:
        if last > first:
            merged += (*pieces[position:first], _merge_pieces(pieces[first : last + 1]))
            position = last + 1
    return merged + pieces[position:]


def _is_link(left: Piece, middle: Piece, right: Piece) -> bool:
    """Whether `middle` belongs to the spans around it: "{hours}:{minutes}", or a comma in foreign text."""
    if middle.kind != PUNCTUATION or _BRACKET_OR_QUOTE.match(middle.surface_form):
        return False
    is_inner = not middle.separator and not right.separator and middle.surface_form.isascii()
    return left.kind == right.kind == FOREIGN or (is_inner and TAG not in (left.kind, right.kind))


def _merge_pieces(run: list[Piece]) -> Piece:
    kinds = {piece.kind for piece in run} - {PUNCTUATION}
    kind = NUMBER if kinds == {NUMBER} else TAG if TAG in kinds else SPAN
    token = NUMBER_TOKEN if kind == NUMBER else SPAN_TOKEN
    return Piece(token, _join_text(run), kind, run[0].separator, run[0].left_class, run[-1].right_class)
