"""Tokens to model tokens: placeholders for protected spans, and the parts of compounds."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from fairseq_blimo.preprocessing.folding import fold_punctuation, fold_word
from fairseq_blimo.preprocessing.pieces import (
    FOREIGN,
    HYPHEN_TOKEN,
    NUMBER_TOKEN,
    PLACEHOLDER_TOKENS,
    POSSESSIVE_TOKEN,
    SPAN_TOKEN,
    YEAR_TOKEN,
    Piece,
)
from fairseq_blimo.preprocessing.protected_runs import merge_protected_runs
from fairseq_blimo.preprocessing.word_statistics import (
    CJK_SCRIPT,
    COMPOUND_HYPHEN,
    HAN,
    HAS_DIGIT,
    NUMBER_WITH_SUFFIX,
    WordUsage,
    get_letter_script,
)
from fairseq_blimo.text.rewriting import find_lines_with, rewrite_corpus
from fairseq_blimo.text.tokenizers import Tokenizer, spacing
from fairseq_blimo.text.tokenizers.characters import (
    HYPHENS,
    NUMBER_PATTERN,
    compile_pattern,
)
from fairseq_blimo.text.tokenizers.normalization import normalize_unicode
from fairseq_blimo.text.tokenizers.tokens import HYPHEN, NUMBER, PUNCTUATION, SPAN, SYMBOL, WORD, Token
from fairseq_blimo.utils.cache import BoundedCache

if TYPE_CHECKING:
    from fairseq_blimo.text.corpus import Corpus


_NUMBER = compile_pattern(NUMBER_PATTERN)
_DIGITS = compile_pattern(rf"((?=[^\p{{No}}]){NUMBER_PATTERN})")
_MAX_UNIT_LENGTH = 3
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_IDENTIFIER = compile_pattern(rf"[\p{{ASCII}}\p{{Latin}}\u0300-\u036f{HYPHENS}]+")
_PLURAL_POSSESSIVE = re.compile(r"[sS]['’](?!\w)")
# Mongolian suffixes, and Korean particles after a word of another script, are written without a space.
_SUFFIX_START = compile_pattern(r"(?<=.)(?=\u202f)|(?=\p{Hangul})(?<=^\p{Latin}{1,64})")


class PieceEncoder:
    """Splits raw text into `Piece`s."""

    def __init__(self, tokenizer: Tokenizer, statistics: WordUsage) -> None:
        self.tokenizer = tokenizer
        self.statistics = statistics
        self._is_cjk = CJK_SCRIPT in statistics.scripts
        self._is_latin = not self.is_foreign("a")
        self._token_pieces = BoundedCache(self._split_token)
        self._corpus_pieces = BoundedCache(self._split_after_space)
        self._chunk_needs_context = BoundedCache(self._needs_context)

    def split_line(self, line: str) -> list[Piece]:
        """The pieces of `line`. A run of protected spans is one piece, so that it stays as it is."""
        token_pieces = self._token_pieces
        pieces: list[Piece] = []
        for token in self.tokenizer.split_line(line):
            pieces += token_pieces[token]
        if POSSESSIVE_TOKEN in self.tokenizer.orthography.clitics and _PLURAL_POSSESSIVE.search(line):
            _mark_plural_possessives(pieces)
        return merge_protected_runs(line, pieces)

    def rewrite_corpus(self, text: Corpus, convert: Callable[[Sequence[Piece]], str]) -> Corpus:
        """`text` with the result of `convert` for its pieces, which are cached for the next call."""
        pieces = self._corpus_pieces
        needs_context = find_lines_with(text, self._chunk_needs_context.__getitem__)
        return rewrite_corpus(text, lambda part: convert(pieces[part]), needs_context)

    def _split_after_space(self, text: str) -> Sequence[Piece]:
        if text.isalpha() and text.isascii():
            return self._token_pieces[Token(text, WORD, " ")]
        return self.split_line(" " + text)

    def _needs_context(self, chunk: str) -> bool:
        tokens = [piece.token for piece in self._corpus_pieces[chunk]]
        return self.tokenizer.needs_context(chunk) or not PLACEHOLDER_TOKENS.isdisjoint(tokens)

    def _split_token(self, token: Token) -> tuple[Piece, ...]:
        text, kind, separator = token
        if kind != WORD:
            return (self._build_piece(text, kind, separator),)
        if text.isascii() and text.isalpha() and text[0] != "I" and text[1:].islower() and self._is_latin:
            return (Piece(text.lower(), text, WORD, separator, WORD, WORD),)  # Most words need no more.
        if HAN.search(text) and self._is_cjk and text not in self.statistics.common_words:
            parts = [(part, WORD) for part in HAN.split(text) if part]
        else:
            parts = self._split_compound(text)
        return tuple(
            self._build_piece(text, kind, "" if index else token.separator)
            for index, (text, kind) in enumerate(parts)
        )

    def _split_compound(self, word: str) -> list[tuple[str, str]]:
        """The text and kind of the parts of `word`. A hyphenated name or frequent compound stays whole."""
        parts = COMPOUND_HYPHEN.split(word)
        if len(parts) == 1 or not self._is_compositional(word, parts[::2]):
            return self._split_suffixes(word)
        result = self._split_suffixes(parts[0])
        for hyphen, part in zip(parts[1::2], parts[2::2], strict=True):
            result += ((hyphen, HYPHEN), *self._split_suffixes(part))
        return result

    def _is_compositional(self, word: str, parts: list[str]) -> bool:
        statistics = self.statistics
        folded = [fold_word(part, self.tokenizer) for part in parts]
        if not statistics.hyphenated_affixes.isdisjoint((f"{folded[0]}-", f"-{folded[-1]}")):
            return True
        if _NUMBER.fullmatch(parts[0]) or len(set(map(self.is_foreign, parts))) > 1:
            return True
        return fold_word(word, self.tokenizer) not in statistics.common_words and all(
            part in statistics.common_words or (len(folded[0]) > 2 and part.isdecimal()) for part in folded
        )

    def _split_suffixes(self, word: str) -> list[tuple[str, str]]:
        """Split numbers, and the suffixes that a script marks, from a word without a compound's hyphens."""
        return [item for part in _SUFFIX_START.split(word) for item in self._split_numbers(part)]

    def _split_numbers(self, word: str) -> list[tuple[str, str]]:
        if _NUMBER.fullmatch(word):
            return [(word, NUMBER)]
        if match := NUMBER_WITH_SUFFIX.fullmatch(word):
            suffix = fold_word(match[2], self.tokenizer)
            is_word = (
                not suffix.isascii()
                or len(suffix) > _MAX_UNIT_LENGTH
                or suffix in self.statistics.number_suffixes
            )
            return [(match[1], NUMBER), (match[2], WORD)] if is_word else [(word, NUMBER)]
        if self.statistics.has_tone_digits or not HAS_DIGIT.search(word):
            return [(word, WORD)]
        if _IDENTIFIER.fullmatch(word):
            return [(word, SPAN)]
        return [
            (part, NUMBER if index % 2 else WORD) for index, part in enumerate(_DIGITS.split(word)) if part
        ]

    def is_foreign(self, word: str) -> bool:
        """Whether `word` has letters, and none of a script that the language is written in."""
        scripts = self.statistics.scripts
        if not scripts or get_letter_script(word[0]) in scripts:
            return False
        word_scripts = set(map(get_letter_script, word)) - {""}
        return bool(word_scripts) and scripts.isdisjoint(word_scripts)

    def _build_piece(self, text: str, kind: str, separator: str) -> Piece:
        if text == self.statistics.typed_full_stop:
            return Piece(".", text, PUNCTUATION, separator, text, text)
        spacing_class = spacing.get_spacing_class(text, kind, self.tokenizer.orthography)
        if kind == WORD and self.is_foreign(text):
            is_copied = not self.statistics.copied_scripts.isdisjoint(map(get_letter_script, text))
            token = fold_word(text, self.tokenizer) if is_copied else SPAN_TOKEN
            kind, spacing_class = FOREIGN, SPAN
        elif kind == WORD:
            text = normalize_unicode(text)
            token = fold_word(text, self.tokenizer)
            if text.isupper() and token not in self.statistics.common_words:
                token = self._words_by_upper_case.get(text, token)
        elif kind == PUNCTUATION:
            token = fold_punctuation(text, self.tokenizer)
        elif kind == HYPHEN:
            token, kind = HYPHEN_TOKEN, PUNCTUATION
        elif kind == NUMBER:
            token = YEAR_TOKEN if _YEAR.fullmatch(text) else NUMBER_TOKEN
        else:
            token, spacing_class = SPAN_TOKEN, SPAN if kind == SYMBOL else spacing_class
        return Piece(token, text, kind, separator, spacing_class, spacing_class)

    @cached_property
    def _words_by_upper_case(self) -> dict[str, str]:
        """Upper case can lose a distinction: "STRASSE" is "straße", and Greek capitals have no accents."""
        words = {}
        for word in sorted(self.statistics.common_words):
            if not word.isascii() or self.tokenizer.orthography.has_dotless_i:
                words[upper := normalize_unicode(word.upper())] = word
                if get_letter_script(word[0]) == "GREEK":
                    words[normalize_unicode(unicodedata.normalize("NFD", upper).replace("\u0301", ""))] = word
        return words


def _mark_plural_possessives(pieces: list[Piece]) -> None:
    """An apostrophe after a final "s" is a possessive, unless it closes a quotation."""
    is_quote_open = False
    for index, piece in enumerate(pieces):
        if piece.token != "'":
            continue
        previous = pieces[index - 1]
        is_attached = index > 0 and not piece.separator
        if not is_quote_open and is_attached and previous.kind == WORD and previous.token.endswith("s"):
            pieces[index] = piece._replace(
                token=POSSESSIVE_TOKEN, left_class=spacing.CLITIC, right_class=spacing.CLITIC
            )
        else:
            is_quote_open = not is_attached or previous.token in '(["'
