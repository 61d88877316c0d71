"""Undo what a translation model may do to a sentence's structure, before its tokens are spelled."""

from typing import NamedTuple

from fairseq_blimo.preprocessing.encoded import EncodedSentence, TranslatedSentence
from fairseq_blimo.preprocessing.pieces import (
    HYPHEN_TOKEN,
    PLACEHOLDER_TOKENS,
    QUOTE_TOKENS,
)
from fairseq_blimo.text.tokenizers.tokens import NUMBER, SYMBOL, TAG, WORD

_CLOSING_BRACKETS = dict(zip("([《〈【", ")]》〉】", strict=True))
_BRACKETS = frozenset((*_CLOSING_BRACKETS, *_CLOSING_BRACKETS.values()))
_TRAILING_TOKENS = frozenset((*_CLOSING_BRACKETS.values(), *QUOTE_TOKENS, *PLACEHOLDER_TOKENS))


class OutputToken(NamedTuple):
    """One token of a `TranslatedSentence`."""

    token: str
    source_index: int
    forced_form: str | None


def repair_translation(source: EncodedSentence, translation: TranslatedSentence) -> list[OutputToken]:
    """The tokens of `translation` without the added full stop, with paired brackets and enclosing tags."""
    forms = translation.surface_forms
    output = [
        OutputToken(token, source_index, forms.get(index))
        for index, (token, source_index) in enumerate(
            zip(translation.tokens, translation.source_indices, strict=True)
        )
        if forms.get(index) != ""
    ]
    if source.has_added_full_stop and not source.pieces[-2].surface_form.endswith("."):
        _remove_final_full_stop(output)
    if "%" in source.tokens:
        _attach_percent_signs(source, output)
    if not _BRACKETS.isdisjoint((*translation.tokens, *source.tokens)):
        output = _pair_brackets(source, output)
    if HYPHEN_TOKEN in translation.tokens:
        output = _remove_dangling_hyphens(output)
    _pin_edge_markup(source, output)
    return output


def _remove_final_full_stop(output: list[OutputToken]) -> None:
    for index in range(len(output) - 1, -1, -1):
        if output[index].token == "." and output[index].forced_form is None:
            del output[index]
        elif output[index].token not in _TRAILING_TOKENS:
            return


def _attach_percent_signs(source: EncodedSentence, output: list[OutputToken]) -> None:
    """A percent sign that was not translated by a word stays next to its own number."""
    for sign_index, token in enumerate(source.tokens):
        if token != "%" or not sign_index or source.pieces[sign_index - 1].kind != NUMBER:
            continue
        numbers = [
            index
            for index, item in enumerate(output)
            if item.source_index == sign_index - 1 and item.token in PLACEHOLDER_TOKENS
        ]
        signs = [
            index for index, item in enumerate(output) if (item.token, item.source_index) == ("%", sign_index)
        ]
        if numbers and signs and abs(signs[0] - numbers[0]) > 1:
            output.insert(numbers[0] + (signs[0] > numbers[0]), output.pop(signs[0]))


def _match_brackets(tokens: list[str]) -> tuple[dict[int, int], list[int]]:
    """The index of each paired bracket's partner, and the indices of the unpaired brackets."""
    partners: dict[int, int] = {}
    unpaired: list[int] = []
    open_indices: list[int] = []
    for index, token in enumerate(tokens):
        if token in _CLOSING_BRACKETS:
            open_indices.append(index)
        elif open_indices and token == _CLOSING_BRACKETS[tokens[open_indices[-1]]]:
            partners[index] = open_indices.pop()
            partners[partners[index]] = index
        elif token in _BRACKETS:
            unpaired.append(index)
    return partners, unpaired + open_indices


def _pair_brackets(source: EncodedSentence, output: list[OutputToken]) -> list[OutputToken]:
    """Remove brackets that lost their partner, and enclose the translation of the source's pair again."""
    _, unpaired = _match_brackets([item.token for item in output])
    source_partners, source_unpaired = _match_brackets(source.tokens)
    if source_unpaired:
        return output
    lost = {output[index].source_index for index in unpaired} & source_partners.keys()
    if all(item.token not in _BRACKETS and item.forced_form is None for item in output):
        lost = {index for index in source_partners if source.tokens[index] in "(["}
    output = [item for index, item in enumerate(output) if index not in unpaired]
    for start in sorted({min(index, source_partners[index]) for index in lost}):
        end = source_partners[start]
        inner = [index for index, item in enumerate(output) if start < item.source_index < end]
        if inner and not _match_brackets([item.token for item in output[inner[0] : inner[-1] + 1]])[1]:
            output.insert(inner[-1] + 1, OutputToken(source.tokens[end], end, None))
            output.insert(inner[0], OutputToken(source.tokens[start], start, None))
    return output


def _remove_dangling_hyphens(output: list[OutputToken]) -> list[OutputToken]:
    can_join = [item.token in PLACEHOLDER_TOKENS or any(map(str.isalnum, item.token)) for item in output] + [
        False
    ]
    return [
        item
        for index, item in enumerate(output)
        if item.token != HYPHEN_TOKEN or (can_join[index - 1] and can_join[index + 1])
    ]


def _pin_edge_markup(source: EncodedSentence, output: list[OutputToken]) -> None:
    """A tag, a bullet, a list item's dash or a verse number at an end of the source stays at that end."""
    is_numbered = (
        source.pieces[0].kind == NUMBER and source.starts_with_capital and not source.has_uniform_case
    )
    is_numbered = is_numbered and source.is_name[1:2] == [False] and source.pieces[1].kind == WORD
    for source_index in (0, len(source.tokens) - 1 - source.has_added_full_stop):
        piece = source.pieces[source_index]
        if piece.kind in (TAG, SYMBOL) or (source_index == 0 and (is_numbered or piece.token in "-–")):
            for index, item in enumerate(output):
                if item.source_index == source_index and item.token == piece.token:
                    output.insert(len(output) if source_index else 0, output.pop(index))
                    break
