"""Splits a word list's cells that hold several translations, such as `house; home`."""

import re
from itertools import product

from fairseq_blimo.lexicon.lexicon import Lexicon

# A separator inside parentheses, as in `bank (money, finance)`, belongs to a comment.
_OUTSIDE_PARENTHESES = r"(?![^()]{0,200}\))"
_SEPARATOR = re.compile(rf"(?:[;；؛]| [/|] ){_OUTSIDE_PARENTHESES}")
_SEPARATOR_OR_COMMA = re.compile(rf"(?:[;；؛，、]| [/|] |[,،] ){_OUTSIDE_PARENTHESES}")
_HTML_ENTITY = re.compile(r"&#?\w+;")
_MAX_WORD_COUNT = 4
"""Longer parts of a phrase's translation are clauses, not alternatives."""
_MAX_ENTRY_COUNT = 100
_MAX_PAIR_LENGTH = 2000


def split_alternatives(lexicon: Lexicon) -> Lexicon:
    """Return `lexicon` with an entry for each alternative, in the order in which its cell lists them."""
    if not _SEPARATOR_OR_COMMA.search("\t".join(lexicon.sources + lexicon.targets)):
        return lexicon
    entries = [
        (row, *pair)
        for row, (source, target) in enumerate(zip(lexicon.sources, lexicon.targets, strict=True))
        for pair in _split_pair(source, target)
    ]
    expanded = lexicon.take([row for row, _, _ in entries])
    return Lexicon(
        [entry[1] for entry in entries], [entry[2] for entry in entries], expanded.scores, expanded.columns
    )


def _split_pair(source: str, target: str) -> list[tuple[str, str]]:
    if len(source) + len(target) > _MAX_PAIR_LENGTH or not _SEPARATOR_OR_COMMA.search(f"{source}\t{target}"):
        return [(source, target)]
    sources, targets = _split_cell(source, target), _split_cell(target, source)
    return (
        list(product(sources, targets))
        if len(sources) * len(targets) <= _MAX_ENTRY_COUNT
        else [(source, target)]
    )


def _split_cell(cell: str, translation: str) -> list[str]:
    # A comma is a phrase's own punctuation, unless the cell translates a single word.
    translates_word = " " not in translation and not _SEPARATOR_OR_COMMA.search(translation)
    parts = [part.strip() for part in (_SEPARATOR_OR_COMMA if translates_word else _SEPARATOR).split(cell)]
    parts = list(dict.fromkeys(filter(None, parts)))
    is_list = (
        len(parts) > 1
        and all(any(map(str.isalpha, part)) for part in parts)
        and (translates_word or all(len(part.split()) <= _MAX_WORD_COUNT for part in parts))
        and not _HTML_ENTITY.search(cell)
    )
    return parts if is_list else [cell]
