"""How a language writes its punctuation: the marks, the quotation marks and the spaces around them."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from fairseq_blimo.preprocessing.pieces import (
    QUOTE_TOKENS,
    Piece,
    PieceCorpus,
    count_label_pairs,
)
from fairseq_blimo.text.rewriting import count_per_line
from fairseq_blimo.text.tokenizers import spacing
from fairseq_blimo.text.tokenizers.tokens import NUMBER, PUNCTUATION, SPAN, WORD

_MIN_CLASS_PAIR_COUNT = 5
_MIN_MAJORITY = 0.7
"""Below this share a text has no rule for two classes, and the source or the default decides."""
_MIN_WORD_PAIR_COUNT = 2
_MIN_QUOTATION_COUNT = 3
_MIN_CURLY_SHARE = 0.75
"""A text that mixes apostrophes gets the straight one, which every keyboard and search has."""
_LEXICALIZED_CLASSES = (NUMBER, SPAN, spacing.SOUTHEAST_ASIAN_WORD)
"""Next to these, spacing depends on the word: a suffix is attached to a number, and a noun is not."""
_SPAN_END_CLASSES = (spacing.CLOSING_QUOTE, spacing.CLOSING_TAG, ")")
_WORD_CLASSES = (WORD, spacing.CJK_WORD, spacing.SOUTHEAST_ASIAN_WORD)
_APOSTROPHE = re.compile("(?<=.)['’‘]|^['’‘](?=.{,2}$)")
"""One that starts a longer word is a letter of it, and is often of another shape."""


@dataclass(frozen=True, kw_only=True)
class Typography:
    """Where the training text shows nothing, the rules of `text.tokenizers.spacing` apply."""

    spellings: dict[str, str] = field(default_factory=dict)
    """The usual lower-case spelling of each token that has another than itself: "," may be "，"."""
    apostrophe: str = "'"
    quotation_marks: dict[str, list[str]] = field(default_factory=dict)
    """For a quote token, the opening and the closing mark, each with its inner space if it has one."""
    class_spacing: dict[str, bool] = field(default_factory=dict)
    """Whether a space separates two spacing classes, which the key joins with a tab."""
    word_spacing: dict[str, bool] = field(default_factory=dict)
    """The exceptions, keyed by a class and a word, in their order."""

    @classmethod
    def train(cls, text: PieceCorpus) -> "Typography":
        """Take the majority of `text`. If that was tokenized, its spaces are not the language's."""
        separated = Counter[bool]()
        apostrophes = Counter[str]()
        for piece, count in zip(text.pieces, text.corpus.vocabulary.counts.tolist(), strict=True):
            if piece.surface_form in (",", ".", "，", "。", "、"):
                separated[bool(piece.separator)] += count
            elif piece.kind == WORD and "'" in piece.token:
                apostrophes.update(dict.fromkeys(_APOSTROPHE.findall(piece.surface_form), count))
        is_tokenized = separated[True] > separated[False]
        apostrophe = "’" if apostrophes["’"] > _MIN_CURLY_SHARE * apostrophes.total() else "'"
        class_spacing, word_spacing = ({}, {}) if is_tokenized else _train_spacing(text)
        return cls(
            spellings=_find_spellings(text, apostrophe),
            apostrophe=apostrophe,
            quotation_marks={
                token: marks
                for token in QUOTE_TOKENS
                if (marks := _find_quotation_marks(text, token, is_tokenized))
            },
            class_spacing=class_spacing,
            word_spacing=word_spacing,
        )

    def get_spelling(self, token: str) -> str:
        """`token` in lower case as the text writes it."""
        return self.spellings.get(token) or token.replace("'", self.apostrophe)

    def restyle_apostrophes(self, word: str) -> str:
        """`word` with the text's usual apostrophe."""
        return _APOSTROPHE.sub(self.apostrophe, word)

    def get_quotation_mark(self, token: str, role: str) -> str:
        """The mark for a quote token with the role `OPENING_QUOTE` or `CLOSING_QUOTE`."""
        return self.quotation_marks.get(token, (token, token))[role == spacing.CLOSING_QUOTE]

    def get_class_spacing(self, left: str, right: str) -> bool | None:
        """Whether a space separates the spacing classes `left` and `right`, if the text has a rule."""
        return self.class_spacing.get(f"{left}\t{right}")

    def has_space(self, left: str, right: str) -> bool:
        """Whether a space separates the spacing classes `left` and `right`."""
        if (learned := self.get_class_spacing(left, right)) is not None:
            return learned
        if left not in _WORD_CLASSES and right not in _WORD_CLASSES:
            # Back off to how each is spaced from a word.
            after_left = self.class_spacing.get(f"{left}\t{WORD}", spacing.has_default_space(left, WORD))
            before_right = self.class_spacing.get(f"{WORD}\t{right}", spacing.has_default_space(WORD, right))
            if (after_left, before_right) != (
                spacing.has_default_space(left, WORD),
                spacing.has_default_space(WORD, right),
            ):
                return after_left and before_right
        return spacing.has_default_space(left, right)

    def get_word_spacing(self, left: Piece, right: Piece) -> bool | None:
        """Whether a space separates two pieces, if the text has a rule for one of the words."""
        # A suffix that is attached to a span is attached to a quotation too.
        left_class = SPAN if left.right_class in _SPAN_END_CLASSES else left.right_class
        if left_class in _LEXICALIZED_CLASSES and right.kind == WORD:
            learned = self.word_spacing.get(f"{left_class}\t+{right.token}")
            if learned is not None:
                return learned
        if right.left_class in _LEXICALIZED_CLASSES and left.kind == WORD:
            return self.word_spacing.get(f"{left.token}+\t{right.left_class}")
        return None


def _find_spellings(text: PieceCorpus, apostrophe: str) -> dict[str, str]:
    form_counts = Counter[tuple[str, str]]()
    for piece, count in zip(text.pieces, text.corpus.vocabulary.counts.tolist(), strict=True):
        is_plain = piece.token.isascii() and piece.token.isalpha()
        if (
            piece.kind in (WORD, PUNCTUATION)
            and not is_plain
            and piece.surface_form == piece.surface_form.lower()
        ):
            form_counts[piece.token, _APOSTROPHE.sub(apostrophe, piece.surface_form)] += count
    spellings: dict[str, str] = {}
    for (token, form), _ in form_counts.most_common():
        spellings.setdefault(token, form)
    return {
        token: form
        for token, form in spellings.items()
        if form != token.replace("'", apostrophe) and token not in QUOTE_TOKENS
    }


def _find_quotation_marks(text: PieceCorpus, token: str, is_tokenized: bool) -> list[str]:
    """The most frequent marks of the lines that have exactly two quote tokens."""
    is_quote = text.get_mask(lambda piece: piece.token == token)
    is_in_pair = np.repeat(count_per_line(text.corpus, is_quote) == 2, text.corpus.lengths)
    marks = Counter[tuple[str, str]]()
    padding = Counter[bool]()
    for first, second in np.flatnonzero(is_quote & is_in_pair).reshape(-1, 2).tolist():
        opening, inner, closing = (text.pieces[text.corpus.ids[i]] for i in (first, first + 1, second))
        marks[opening.surface_form, closing.surface_form] += 1
        padding[bool(inner.separator and closing.separator)] += 1
    if marks.total() < _MIN_QUOTATION_COUNT:
        return []
    opening_mark, closing_mark = marks.most_common(1)[0][0]
    space = " " if padding[True] > padding[False] and not is_tokenized and opening_mark in "«‹" else ""
    return [opening_mark + space, space + closing_mark]


def _is_conventional(left: str, right: str) -> bool:
    """Whether the spacing of two classes is a convention of the language, and so is worth learning."""
    if SPAN in (left, right):  # Spans are too diverse, except that a script may have no spaces at all.
        return spacing.CJK_WORD in (left, right) or spacing.SOUTHEAST_ASIAN_WORD in (left, right)
    return not (left == WORD and unicodedata.category(right[0]) == "Sc")  # "US$" is one unit.


def _train_spacing(text: PieceCorpus) -> tuple[dict[str, bool], dict[str, bool]]:
    """The `class_spacing` and `word_spacing` of `Typography`."""
    left_classes, left_ids = text.get_labels(lambda piece: piece.right_class)
    right_classes, right_ids = text.get_labels(lambda piece: piece.left_class)
    is_spaced = text.get_mask(lambda piece: piece.separator)
    is_quote = text.get_mask(lambda piece: piece.token in QUOTE_TOKENS)
    is_plain = text.get_mask(lambda piece: piece.left_class == WORD)
    # Each position stands for the boundary before it.
    positions = np.flatnonzero(
        ~(text.is_line_start | is_quote | np.roll(is_quote, 1) | (is_plain & np.roll(is_plain, 1)))
    )
    class_pairs = count_label_pairs(left_ids[positions - 1], right_ids[positions], is_spaced[positions])
    class_spacing = {
        f"{left_classes[left]}\t{right_classes[right]}": 2 * spaced_count > count
        for left, right, count, spaced_count in zip(*(array.tolist() for array in class_pairs), strict=True)
        if count >= _MIN_CLASS_PAIR_COUNT
        and abs(spaced_count / count - 0.5) >= _MIN_MAJORITY - 0.5
        and _is_conventional(left_classes[left], right_classes[right])
    }

    tokens, token_ids = text.tokens
    is_word = text.get_mask(lambda piece: piece.kind == WORD)
    is_lexicalized = text.get_mask(lambda piece: piece.left_class in _LEXICALIZED_CLASSES)
    is_expected = Typography(class_spacing=class_spacing).has_space
    word_spacing = {}
    for word_offset, class_offset, key in ((0, -1, "{0}\t+{1}"), (-1, 0, "{1}+\t{0}")):
        selected = positions[is_word[positions + word_offset] & is_lexicalized[positions + class_offset]]
        word_classes = dict(
            zip(
                token_ids[selected + word_offset].tolist(),
                right_ids[selected + word_offset].tolist(),
                strict=True,
            )
        )
        pairs = count_label_pairs(
            right_ids[selected + class_offset], token_ids[selected + word_offset], is_spaced[selected]
        )
        for class_id, token_id, count, spaced_count in zip(*(array.tolist() for array in pairs), strict=True):
            classes = right_classes[class_id], right_classes[word_classes[token_id]]
            usual = is_expected(*(classes[::-1] if word_offset else classes))
            exception_count = count - spaced_count if usual else spaced_count
            if exception_count >= _MIN_WORD_PAIR_COUNT and 2 * exception_count > count:
                word_spacing[key.format(classes[0], tokens[token_id])] = not usual
    return class_spacing, word_spacing
