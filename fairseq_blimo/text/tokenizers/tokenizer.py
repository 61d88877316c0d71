"""The tokenizer: the same rules for every language, adapted by an `Orthography`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.diagnosis import detect_unsegmented_language
from fairseq_blimo.text.languages import UNDETERMINED, resolve_language
from fairseq_blimo.text.tokenizers import spacing, spans
from fairseq_blimo.text.tokenizers.characters import (
    ALPHANUMERIC,
    APOSTROPHE_SUBSTITUTES,
    APOSTROPHES,
    CJK,
    HYPHENS,
    LETTER,
    MONGOLIAN_SUFFIX,
    NUMBER_PATTERN,
    NUMBER_PREFIX,
    NUMBER_SEPARATOR,
    SOUTHEAST_ASIAN,
    TIBETAN_LETTER,
    compile_pattern,
)
from fairseq_blimo.text.tokenizers.normalization import (
    attach_apostrophes,
    fold_case,
    normalize_unicode,
    remove_ignorable_characters,
    straighten_apostrophes,
)
from fairseq_blimo.text.tokenizers.orthography import (
    DOTLESS_I_LANGUAGES,
    KNOWN_ORTHOGRAPHIES,
    TITLE_ABBREVIATIONS,
    Orthography,
)
from fairseq_blimo.text.tokenizers.tokens import NUMBER, PUNCTUATION, SPAN, TAG, WORD, Token
from fairseq_blimo.text.tokenizers.word_segmentation import CHARACTERS, segment_words, select_word_segmenter
from fairseq_blimo.utils.cache import BoundedCache

if TYPE_CHECKING:
    from fairseq_blimo.text.corpus import Corpus

UNSPACED = ("zh", "ja")
"""The languages written without spaces."""

_SEPARATOR = re.compile("((?:(?!\u202f[\u1807-\u18af])[\\s\x00-\x1f\x7f-\x9f\u200b])+)")

_INNER_MARK = "|".join(
    (
        rf"[{HYPHENS}{APOSTROPHES}`´·‧]",
        rf"(?<=\d){NUMBER_SEPARATOR}(?=\d)",
        rf":(?={LETTER})(?!\p{{Lu}}\p{{Ll}})",  # EU:n, and the length mark of many orthographies
        r'(?<=\p{Hebrew})"(?=\p{Hebrew})',
    )
)
_ABBREVIATION = "|".join(
    (
        rf"(?:(?:\p{{L}}\p{{M}}*){{1,2}}\.){{2,8}}(?!{LETTER}{{1,2}}\b)",  # U.S., p.ej.
        rf"(?i:ph\.d|(?:{'|'.join(TITLE_ABBREVIATIONS)})\.)(?![.\d])",
        rf"\p{{L}}(?:\.\p{{L}}){{1,8}}(?!{ALPHANUMERIC})",  # U.S
    )
)
_WORD = (
    rf"(?:(?<!\S)@@|(?<![\w.,%)+−-]){NUMBER_PREFIX}(?=\d)|(?<![{APOSTROPHES}])[{APOSTROPHES}](?={LETTER}))?"
    rf"{ALPHANUMERIC}+(?:(?:{_INNER_MARK}){ALPHANUMERIC}+)*(?:(?<={LETTER})['’](?!['’]))?"
)
_TOKEN = compile_pattern(
    rf"(?<tag>{spans.TAG})|(?<span>{spans.SPAN})"
    rf"|(?<unspaced>{CJK}[{CJK}\p{{M}}]*|{TIBETAN_LETTER}[{TIBETAN_LETTER}་༌]*"
    rf"|{SOUTHEAST_ASIAN}[{SOUTHEAST_ASIAN}\u200c\u200d]*)"
    rf"|(?:(?<word>(?:{_ABBREVIATION}|{_WORD}|{MONGOLIAN_SUFFIX})(?:{MONGOLIAN_SUFFIX})*)"
    rf"|(?<hyphen>(?<=[^\s{HYPHENS}])[{HYPHENS}](?=[\w%{{]))"
    r"|(?<symbol>°[CF]\b|-+>|-{3,}|\*+|[[\p{S}\p{C}#@_\\•‣§¶†‡※{}]--[\p{Sc}`´─]]\p{M}*)"
    rf"|(?<punctuation>(?:\.{{2,}}|…+|—+|--|''|``|፡፡|\S\p{{M}}*)(?:{MONGOLIAN_SUFFIX})*))"
)
_PLAIN_WORD = compile_pattern(rf"({LETTER}+)([,;!?)]?|(?<=\p{{L}}{{5}})\.)")
_NUMBER = compile_pattern(NUMBER_PATTERN)
_APOSTROPHE = re.compile(f"[{APOSTROPHES}{APOSTROPHE_SUBSTITUTES}]")

# What cannot be decided from one chunk between spaces: spans with spaces, and paired or detached apostrophes.
_CONTEXT_CUE = re.compile(rf"{spans.DELIMITER_START}|(?<!\w)[{APOSTROPHES}‚]")
_DELIMITED_SPAN = compile_pattern(rf"(?<tag>{spans.TAG})|(?<span>{spans.DELIMITED_SPAN})")
_SINGLE_QUOTE = compile_pattern(
    rf"(?<!{ALPHANUMERIC}|[{APOSTROPHES}])(?<opening>['‘‚])(?=[^\s.,;:!?){APOSTROPHES}])(?=(?<word>{LETTER}*))"
    rf"|(?<=\S)(?<!['’])[{APOSTROPHES}](?!{ALPHANUMERIC}|['’])(?<=(?<word>[{LETTER}'’]{{0,64}}).)"
)
_TOKENIZED_TOKEN = compile_pattern(rf"{spans.TAG}|{spans.DELIMITED_SPAN}|(?:\S|\u202f)+")
_FRENCH_SPACED_MARKS = frozenset("?!:;%»")


class Tokenizer:
    """Splits the lines of one language into tokens, and joins tokens again.

    `lang` is a code such as "en", "mn" or "zh-CN". With `characters`, each Chinese or Japanese character is
    a token. `orthography` and `word_segmenter` default to those of the language.
    """

    def __init__(
        self,
        lang: str,
        *,
        lowercase: bool = False,
        characters: bool = False,
        orthography: Orthography | None = None,
        word_segmenter: str | None = None,
    ) -> None:
        self.lang = resolve_language(lang)
        if characters and self.lang not in UNSPACED:
            raise InputError(f"splitting into characters is for zh and ja, not for {self.lang}")
        self.lowercase = lowercase
        self.orthography = orthography or KNOWN_ORTHOGRAPHIES.get(self.lang, Orthography())
        if self.lang in DOTLESS_I_LANGUAGES:
            self.orthography = replace(self.orthography, has_dotless_i=True)
        self.word_segmenter = CHARACTERS if characters else word_segmenter or select_word_segmenter(self.lang)
        self._chunk_tokens = BoundedCache(self._scan_chunk)

    @classmethod
    def train(
        cls, text: "Corpus", lang: str, *, lowercase: bool = False, characters: bool = False
    ) -> "Tokenizer":
        """A tokenizer with the orthography of the raw `text`."""
        from fairseq_blimo.text.tokenizers.orthography_training import train_orthography

        code = resolve_language(lang, "".join(text.vocabulary.words[:100]))
        if code == UNDETERMINED:
            code = detect_unsegmented_language(text) or code
        orthography = train_orthography(text, KNOWN_ORTHOGRAPHIES.get(code))
        return cls(code, lowercase=lowercase, characters=characters, orthography=orthography)

    def tokenize(self, line: str) -> str:
        """The tokens of one line, in Unicode NFC, with single spaces between them."""
        text = " ".join([token.text for token in self.split_line(line)])
        if not text.isprintable():  # A span may contain any white space.
            text = _SEPARATOR.sub(" ", text)
        return self.fold_case(text) if self.lowercase else normalize_unicode(text)

    def tokenize_corpus(self, text: "Corpus") -> "Corpus":
        """`tokenize` for every line of `text`, but with most chunks between spaces tokenized only once."""
        from fairseq_blimo.text.rewriting import find_lines_with, rewrite_corpus

        return rewrite_corpus(text, self.tokenize, find_lines_with(text, self.needs_context))

    def detokenize(self, line: str) -> str:
        """One line of tokens as people write it. Letter case is not restored."""
        texts = _TOKENIZED_TOKEN.findall(line)
        classes = [spacing.get_spacing_class(text, self._get_kind(text), self.orthography) for text in texts]
        quotes = [i for i, text in enumerate(texts) if text in spacing.DOUBLE_QUOTES | spacing.SINGLE_QUOTES]
        single_quotes = [index for index in quotes if texts[index] in APOSTROPHES]
        if len(single_quotes) % 2:  # The odd one may be a possessive: the boys' car.
            for index in [index for index in single_quotes if index and texts[index - 1][-1] == "s"][:1]:
                classes[index] = spacing.CLITIC
                quotes.remove(index)
        for index, role in zip(quotes, spacing.assign_quote_roles([texts[i] for i in quotes]), strict=True):
            classes[index] = role
        parts = texts[:1]
        for index in range(1, len(texts)):
            has_space = spacing.has_default_space(classes[index - 1], classes[index]) or (
                self.lang == "fr" and (texts[index] in _FRENCH_SPACED_MARKS or texts[index - 1] == "«")
            )
            parts += (" " * has_space, texts[index])
        return "".join(parts)

    def fold_case(self, text: str) -> str:
        """`text` in NFC and in this language's lower case, with straight apostrophes."""
        return fold_case(text, self.orthography.has_dotless_i)

    def needs_context(self, chunk: str) -> bool:
        """Whether a line with `chunk` between spaces may split differently from its chunks one by one."""
        return not chunk.isalpha() and _CONTEXT_CUE.search(remove_ignorable_characters(chunk)) is not None

    def split_chunk(self, chunk: str) -> Sequence[Token]:
        """The tokens of text without white space, as if one space preceded it."""
        return self._chunk_tokens[chunk] if chunk.isprintable() else self.split_line(" " + chunk)

    def split_line(self, line: str) -> list[Token]:
        """The tokens of `line` as it spells them, each with its kind and the white space before it."""
        if not line.isprintable():
            line = remove_ignorable_characters(line)
        if not _CONTEXT_CUE.search(line):
            return self._split_text(line)
        if letters := self.orthography.letters_before_detached_apostrophe:
            line = attach_apostrophes(line, letters)
        tokens: list[Token] = []
        position = 0
        for start, end, kind in sorted(self._find_context_tokens(line)):
            if start >= position:
                # The sentinel receives the white space before the token.
                *preceding, sentinel = self._split_text(line[position:start] + " .")
                tokens += (*preceding, Token(line[start:end], kind, sentinel.separator[:-1]))
                position = end
        return tokens + self._split_text(line[position:])

    def _find_context_tokens(self, line: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and kind of each delimited span, and of each apostrophe that is a quotation mark."""
        for match in _DELIMITED_SPAN.finditer(line):
            # Inside a chunk it may be part of a longer span, such as a URL, which `_scan_chunk` finds.
            if match.lastgroup == TAG or _SEPARATOR.search(match[0]):
                yield match.start(), match.end(), TAG if match.lastgroup == TAG else SPAN
        if not self.orthography.has_edge_apostrophes:
            return
        opening = None
        for match in _SINGLE_QUOTE.finditer(line):
            word = self.fold_case(f"'{match['word']}" if match["opening"] else f"{match['word']}'")
            if word in self.orthography.apostrophe_words:
                continue
            if match["opening"]:
                opening = match.start()
            elif opening is not None:
                yield opening, opening + 1, PUNCTUATION
                yield match.start(), match.end(), PUNCTUATION
                opening = None

    def _split_text(self, text: str) -> list[Token]:
        chunk_tokens = self._chunk_tokens
        tokens: list[Token] = []
        if text.isprintable() and "  " not in text:  # The usual line, with single spaces.
            for chunk in text.split(" "):
                tokens += chunk_tokens[chunk]
            if tokens and text[0] != " ":
                tokens[0] = Token(tokens[0].text, tokens[0].kind, "")
            return tokens
        parts = ["", *_SEPARATOR.split(text)]
        for separator, chunk in zip(parts[::2], parts[1::2], strict=True):
            if chunk:
                first, *others = chunk_tokens[chunk]
                tokens += (Token(first.text, first.kind, separator), *others)
        return tokens

    def _scan_chunk(self, chunk: str) -> tuple[Token, ...]:
        if chunk.isalpha() and chunk.isascii():
            return (Token(chunk, WORD, " "),)
        if "ʼ" not in chunk and (plain := _PLAIN_WORD.fullmatch(chunk)):
            word = Token(plain[1], WORD, " ")
            return (word, Token(plain[2], PUNCTUATION, "")) if plain[2] else (word,)
        parts: list[tuple[str, str]] = []
        for match in _TOKEN.finditer(chunk):
            if match.lastgroup == WORD:
                parts += self._split_word(match[0])
            elif match.lastgroup == "unspaced":
                parts += (
                    (word, WORD) for word in segment_words(normalize_unicode(match[0]), self.word_segmenter)
                )
            else:
                parts.append((match[0], str(match.lastgroup)))
        return tuple(Token(text, kind, "" if index else " ") for index, (text, kind) in enumerate(parts))

    def _split_word(self, word: str) -> list[tuple[str, str]]:
        """The text and kind of the parts of `word`: quotation marks, an elision, a stem and a clitic."""
        before: list[tuple[str, str]] = []
        after: list[tuple[str, str]] = []
        orthography = self.orthography
        if _APOSTROPHE.search(word):
            if not orthography.has_edge_apostrophes:
                if word[-1] in APOSTROPHES and self.fold_case(word) not in orthography.elisions:
                    word, after = word[:-1], [(word[-1], PUNCTUATION)]
                if word[0] in APOSTROPHES and self.fold_case(word) not in orthography.clitics:
                    word, before = word[1:], [(word[0], PUNCTUATION)]
            while (match := _APOSTROPHE.search(word, 1, 16)) and match.end() < len(word):
                prefix = self.fold_case(straighten_apostrophes(word[: match.end()]))
                if prefix not in orthography.elisions or len(before) > 2:
                    break
                before.append((word[: match.end()], WORD))
                word = word[match.end() :]
            straight = straighten_apostrophes(word)
            start = straight.rfind("'")
            if start > 0 and self.fold_case(straight[start:]) in orthography.clitics:
                word, after = word[:start], [(word[start:], WORD), *after]
        return [*before, (word, NUMBER if _NUMBER.fullmatch(word) else WORD), *after]

    def _get_kind(self, text: str) -> str:
        """The kind of a token of tokenized text."""
        if match := _DELIMITED_SPAN.fullmatch(text):
            return str(match.lastgroup)
        if text.isalpha() or _PLAIN_WORD.match(text.lstrip(APOSTROPHES + "@")):
            return WORD
        kind = self._chunk_tokens[text][0].kind
        return NUMBER if text[0].isdecimal() else kind
