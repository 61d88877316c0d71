"""Sentence splitting. Letter case is not used, so that a line splits the same in any case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairseq_blimo.preprocessing.pieces import (
    HYPHEN_TOKEN,
    NUMBER_TOKEN,
    QUOTE_TOKENS,
    TERMINATOR_TOKENS,
    Piece,
    PieceCorpus,
)
from fairseq_blimo.text.tokenizers import spacing
from fairseq_blimo.text.tokenizers.tokens import NUMBER, PUNCTUATION, WORD

MAX_SENTENCE_LENGTH = 200

_ABBREVIATION_SIGNIFICANCE = 0.002
_CLOSING_TOKENS = frozenset((*QUOTE_TOKENS, *")]》〉】", *TERMINATOR_TOKENS, "..."))
_CLAUSE_END_TOKENS = frozenset((*TERMINATOR_TOKENS, *",;:、", "..."))
_BOUNDARY_SCORES = {".": 4, "?": 4, "!": 4, ";": 3, ":": 3, "...": 3, "—": 2, ",": 2, "、": 2}


@dataclass(frozen=True, kw_only=True)
class SentenceSplitter:
    """Finds the sentences of one language."""

    abbreviations: frozenset[str] = frozenset()
    """Tokens after which a full stop does not end a sentence."""
    uses_full_stops: bool = True
    """Whether enough of the training lines end in a full stop for a model to have learned it there."""

    @classmethod
    def train(cls, text: PieceCorpus) -> "SentenceSplitter":
        """An abbreviation is short, nearly always has a full stop, and yet is not seen to end lines."""
        tokens, token_ids = text.tokens
        stops = np.flatnonzero(text.get_mask(lambda piece: piece.token == ".") & ~text.is_line_start)
        final_stops = stops[text.is_line_end[stops]]
        counts = np.bincount(token_ids, minlength=len(tokens))
        stop_counts = np.bincount(token_ids[stops - 1], minlength=len(tokens))
        final_counts = np.bincount(token_ids[final_stops - 1], minlength=len(tokens))
        final_share = min(len(final_stops) / max(len(stops), 1), 0.95)
        # The probability that an ordinary word would end none of these lines. Verb-final languages have many
        # rare words that are seen only before a full stop.
        is_significant = (1 - final_share) ** stop_counts < _ABBREVIATION_SIGNIFICANCE
        is_abbreviation = (
            is_significant & (stop_counts >= 0.6 * counts) & (final_counts <= 0.1 * final_share * stop_counts)
        )
        candidates = map(tokens.__getitem__, np.flatnonzero(is_abbreviation).tolist())
        return cls(
            abbreviations=frozenset(token for token in candidates if len(token) <= 5 and token[0].isalpha()),
            uses_full_stops=bool(len(final_stops) >= 0.1 * text.is_line_start.sum()),
        )

    def is_abbreviation(self, token: str) -> bool:
        """Whether `token` is an abbreviation or an initial."""
        return token in self.abbreviations or (len(token) == 1 and token != token.upper())

    def split_sentences(self, pieces: list[Piece]) -> list[list[Piece]]:
        """The sentences of a line. Each has a word, unless the line has none."""
        if not pieces:
            return []
        starts, word_end = [0], 0
        last_word = next((index for index in reversed(range(len(pieces))) if pieces[index].kind == WORD), 0)
        for start in self._find_sentence_starts(pieces):
            if starts[-1] < start <= last_word:
                if any(piece.kind == WORD for piece in pieces[word_end:start]):
                    starts.append(start)
                word_end = start
        return [pieces[start:end] for start, end in pairwise([*starts, len(pieces)])]

    def _find_sentence_starts(self, pieces: list[Piece]) -> Iterator[int]:
        end, is_quote_open = 0, False
        for index, piece in enumerate(pieces):
            if "\t" in piece.separator:
                yield index
            is_quote_open ^= piece.token == '"'
            if piece.token not in TERMINATOR_TOKENS or index < max(end, 1):
                continue
            end = index + 1
            while end < len(pieces) and _closes_sentence(pieces, end, is_quote_open and end == index + 1):
                end += 1
            if end < len(pieces) and self._is_sentence_end(pieces, index, end):
                yield end

    def _is_sentence_end(self, pieces: list[Piece], terminator_index: int, end: int) -> bool:
        previous, terminator, following = pieces[terminator_index - 1], pieces[terminator_index], pieces[end]
        if following.token in _CLAUSE_END_TOKENS:
            return False
        if terminator.token != "." and pieces[end - 1].token in (*QUOTE_TOKENS, ")"):
            return False  # "Why?" she asked.
        if terminator.surface_form not in TERMINATOR_TOKENS:
            return True  # The marks of other scripts have no other use.
        if terminator.token == ".":
            is_ordinal = previous.token == NUMBER_TOKEN and len(previous.surface_form) <= 2
            if is_ordinal or self.is_abbreviation(previous.token):
                return False
        # Without a space it may be inside an identifier.
        return bool(following.separator) or not following.surface_form[0].islower()


def _closes_sentence(pieces: list[Piece], index: int, is_quote_open: bool) -> bool:
    """Whether a piece after a terminator still belongs to its sentence."""
    piece = pieces[index]
    if piece.token in QUOTE_TOKENS:
        if piece.surface_form in "「『":
            return False
        if index + 1 < len(pieces) and pieces[index + 1].left_class == spacing.CJK_WORD:
            return piece.surface_form not in "“‘"
        return (
            not piece.separator or piece.surface_form in "»”" or (is_quote_open and piece.surface_form == '"')
        )
    return piece.token in _CLOSING_TOKENS or piece.left_class == spacing.CLOSING_TAG


def lacks_final_punctuation(sentence: Sequence[Piece]) -> bool:
    """Whether no punctuation follows the last word or number, other than closing quotes and brackets."""
    for piece in reversed(sentence):
        if piece.token in _CLAUSE_END_TOKENS:
            return False
        if piece.kind in (WORD, NUMBER):
            break
    return True


def split_long_sentence(sentence: list[Piece]) -> list[list[Piece]]:
    """Parts of at most `MAX_SENTENCE_LENGTH` tokens, also when a full stop is added to the last."""
    if len(sentence) < MAX_SENTENCE_LENGTH:
        return [sentence]
    joined = [
        piece.token == HYPHEN_TOKEN
        or piece.left_class == spacing.CLITIC
        or (piece.kind == PUNCTUATION and not piece.separator)
        for piece in sentence
    ]
    bounds = find_part_boundaries([piece.token for piece in sentence], joined, MAX_SENTENCE_LENGTH - 1)
    return [sentence[start:end] for start, end in pairwise(bounds)]


def find_part_boundaries(tokens: Sequence[str], is_attached: Sequence[bool], max_length: int) -> list[int]:
    """The bounds of parts of at most `max_length` tokens, after the strongest punctuation near even division.

    A part starts with a token that `is_attached` to the previous one only if no other start is possible.
    """
    bounds = [0]
    while (remaining := len(tokens) - bounds[-1]) > max_length:
        start = bounds[-1]
        even = start + remaining / -(-remaining // max_length)
        bounds.append(
            max(
                range(start + max(max_length // 4, 1), start + max_length + 1),
                key=lambda end: (
                    not is_attached[end] and tokens[end - 1] != HYPHEN_TOKEN,
                    _BOUNDARY_SCORES.get(tokens[end - 1], 0),
                    -abs(end - even),
                ),
            )
        )
    return [*bounds, len(tokens)]
