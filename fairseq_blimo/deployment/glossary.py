"""Finds a glossary's terms in a sentence."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.preprocessing import PLACEHOLDER_TOKENS, EncodedSentence, Preprocessor
from fairseq_blimo.preprocessing.inflection import Stemmer
from fairseq_blimo.preprocessing.pieces import Piece

_MAX_ACRONYM_LENGTH = 5
_MIN_REVERSED_COUNT = 3
_MIN_REVERSED_RATIO = 5
_DIRECTION_SAMPLE_SIZE = 500
_INNER_HYPHEN = re.compile(r"(?<=\w)-(?=\w)")


class TermMatch(NamedTuple):
    """Source tokens start:end are a term."""

    start: int
    end: int
    tokens: list[str]
    """The translation as model tokens, for the language model."""
    text: str
    """The translation as it is written."""


class Glossary:
    """Matches terms in any letter case, with a hyphen for a space or the reverse, and with a regular affix.

    An acronym (WHO, IT) matches only in capitals.
    """

    def __init__(self, lexicon: Lexicon, source: Preprocessor, target: Preprocessor) -> None:
        _check_direction(lexicon, source, target)
        self._source, self._target = source, target
        self._stemmer = Stemmer(source.word_statistics)
        self._entries: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        self._lengths: dict[str, set[int]] = {}
        """For each first token, the lengths of the terms that start with it."""
        for term, translation in lexicon.best().items():
            for variant in dict.fromkeys((term, term.replace(" ", "-"), _INNER_HYPHEN.sub(" ", term))):
                if tokens := tuple(source.encode_phrase(variant)):
                    self._entries.setdefault(tokens, []).append((term, translation))
                    self._lengths.setdefault(tokens[0], set()).add(len(tokens))
        self._term_tokens = {token for tokens in self._entries for token in tokens}

    def find_terms(self, sentence: EncodedSentence) -> Iterator[TermMatch]:
        """The leftmost longest matches, which do not overlap."""
        stems = [self._find_stem(sentence, index) for index in range(len(sentence.tokens))]
        start = 0
        while start < len(stems):
            candidates = [
                (tokens, start + length)
                for tokens in (sentence.tokens, stems)
                for length in self._lengths.get(tokens[start], ())
                if start + length <= len(tokens)
            ]
            candidates.sort(key=lambda candidate: -candidate[1])
            matches = (self._match_span(sentence, tokens, start, end) for tokens, end in candidates)
            if match := next(filter(None, matches), None):
                yield match
            start = match.end if match else start + 1

    def translate_term(self, text: str) -> str | None:
        """The translation of `text` if it is exactly one term."""
        return dict(self._entries.get(tuple(self._source.encode_phrase(text)), ())).get(text.strip())

    def _find_stem(self, sentence: EncodedSentence, index: int) -> str:
        token = sentence.tokens[index]
        if index and sentence.is_name[index] and sentence.pieces[index].surface_form.istitle():
            return token  # "Adams" is not a form of "Adam".
        return next(filter(self._term_tokens.__contains__, self._stemmer.find_stems(token)), token)

    def _match_span(
        self, sentence: EncodedSentence, tokens: list[str], start: int, end: int
    ) -> TermMatch | None:
        """The term `tokens[start:end]`, where `tokens` are those of `sentence` or their stems."""
        if not (entries := self._entries.get(tuple(tokens[start:end]))):
            return None
        pieces = sentence.pieces[start:end]
        text = _join_pieces(pieces)
        is_known_plural = (
            pieces[0].token == f"{tokens[start]}s" and pieces[0].token in self._stemmer.known_words
        )
        if len(pieces) == 1 and is_known_plural:
            return None  # The model's translation has the right grammatical number.
        for term, translation in sorted(entries, key=lambda entry: entry[0] != text):
            if term.isupper() and len(term) <= _MAX_ACRONYM_LENGTH and not _is_acronym(sentence, start, text):
                continue
            output = self._adjust_case(term, translation, text)
            if any(piece.token in PLACEHOLDER_TOKENS for piece in pieces):
                output = _replace_term(text, term, output)
            if sentence.has_added_full_stop and end == len(tokens):
                output = output.removesuffix(".")
            if output:
                words = [
                    token for token in self._target.encode_phrase(output) if token not in PLACEHOLDER_TOKENS
                ]
                return TermMatch(start, end, words or [output], output)
        return None

    def _adjust_case(self, term: str, translation: str, text: str) -> str:
        """Many glossaries capitalize every entry, which says nothing about running text."""
        if text[:1].islower() and term[0].isupper() and translation[1:] == translation[1:].lower():
            usual = self._target.spell_phrase(self._target.encode_phrase(translation))
            if usual.lower() == translation.lower():
                return usual
        return translation


def _check_direction(lexicon: Lexicon, source: Preprocessor, target: Preprocessor) -> None:
    """Refuse a glossary whose terms are words of the target language, and whose translations are not."""

    def count_known_words(preprocessor: Preprocessor, texts: Sequence[str]) -> int:
        tokens = {
            token for text in texts[:_DIRECTION_SAMPLE_SIZE] for token in preprocessor.encode_phrase(text)
        }
        return len(tokens & preprocessor.word_statistics.common_words)

    forward_count = count_known_words(source, lexicon.sources) + count_known_words(target, lexicon.targets)
    reversed_count = count_known_words(target, lexicon.sources) + count_known_words(source, lexicon.targets)
    if reversed_count >= max(_MIN_REVERSED_COUNT, _MIN_REVERSED_RATIO * forward_count):
        raise InputError(
            f"the glossary translates from {target.tokenizer.lang} to {source.tokenizer.lang}, and the model "
            "the other way: swap its columns"
        )


def _join_pieces(pieces: list[Piece]) -> str:
    return "".join(piece.separator + piece.surface_form for piece in pieces).strip()


def _is_acronym(sentence: EncodedSentence, index: int, text: str) -> bool:
    """Whether `text` is in capitals, and is not an ordinary word of a line in ALL CAPS: "TELL US"."""
    is_ordinary = sentence.has_uniform_case and sentence.case_evidence[index] < 0
    words = (form for form in sentence.surface_forms if form != text and form.isalpha())
    return text.removesuffix("s").isupper() and not (is_ordinary and next(words, "").isupper())


def _replace_term(text: str, term: str, translation: str) -> str:
    """`text` with `translation` for `term`, or "". A placeholder may hold more than the term: "B12 2"."""
    pattern = r"[\s-]*".join(map(re.escape, re.split(r"\s+|(?<=\w)-(?=\w)", term)))
    replaced, count = re.subn(rf"(?i)(?<!\S){pattern}(?!\S)", lambda _: translation, text)
    return replaced if count else ""
