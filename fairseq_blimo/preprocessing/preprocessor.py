"""The `Preprocessor` of one language, and its file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from fairseq_blimo.errors import InputError
from fairseq_blimo.preprocessing.decoder import PieceDecoder
from fairseq_blimo.preprocessing.encoded import EncodedLine, EncodedSentence, TranslatedSentence
from fairseq_blimo.preprocessing.encoder import PieceEncoder
from fairseq_blimo.preprocessing.pieces import Piece, PieceCorpus
from fairseq_blimo.preprocessing.sentences import (
    SentenceSplitter,
    lacks_final_punctuation,
    split_long_sentence,
)
from fairseq_blimo.preprocessing.truecasing import Truecaser
from fairseq_blimo.preprocessing.typography import Typography
from fairseq_blimo.preprocessing.word_statistics import WordUsage
from fairseq_blimo.text.languages import UNDETERMINED
from fairseq_blimo.text.rewriting import concatenate_corpora
from fairseq_blimo.text.tokenizers import Tokenizer
from fairseq_blimo.text.tokenizers.orthography import Orthography
from fairseq_blimo.text.tokenizers.tokens import PUNCTUATION, WORD
from fairseq_blimo.text.tokenizers.word_segmentation import WORD_SEGMENTERS
from fairseq_blimo.utils.files import StrPath, check_readable, open_atomic_output

if TYPE_CHECKING:
    from fairseq_blimo.text.corpus import Corpus

FORMAT_VERSION = 1

_ADDED_FULL_STOP = Piece(".", "", PUNCTUATION, "", ".", ".")
Component = TypeVar("Component", Orthography, WordUsage, SentenceSplitter, Truecaser, Typography)


class Preprocessor:
    """Turns one language's raw text into model tokens, and model tokens into that language's text."""

    def __init__(
        self, encoder: PieceEncoder, splitter: SentenceSplitter, truecaser: Truecaser, typography: Typography
    ) -> None:
        self.tokenizer = encoder.tokenizer
        self.word_statistics = encoder.statistics
        self._encoder = encoder
        self._splitter = splitter
        self._truecaser = truecaser
        self._typography = typography
        self._decoder = PieceDecoder(encoder, truecaser, typography, splitter)

    @classmethod
    def train(
        cls, texts: Sequence[Corpus], language: str | None, source: Preprocessor | None = None
    ) -> Preprocessor:
        """Learn from the raw `texts`. `language` is a code, or a label such as "xx".

        For a target language, `source` is the source language's preprocessor.
        """
        text = concatenate_corpora(texts)
        tokenizer = Tokenizer.train(text, language or UNDETERMINED)
        copied_scripts = source.word_statistics.scripts if source else frozenset()
        encoder = PieceEncoder(tokenizer, WordUsage.train(text, tokenizer, copied_scripts))
        pieces = PieceCorpus(text, encoder)
        return cls(encoder, SentenceSplitter.train(pieces), Truecaser.train(pieces), Typography.train(pieces))

    @classmethod
    def from_tokenizer(cls, tokenizer: Tokenizer) -> Preprocessor:
        """A preprocessor that has learned nothing, for a model whose training text is not available."""
        return cls(PieceEncoder(tokenizer, WordUsage()), SentenceSplitter(), Truecaser(), Typography())

    def split_sentences(self, line: str) -> list[str]:
        """The text of each sentence of `line`, with the white space before it."""
        sentences = self._splitter.split_sentences(self._encoder.split_line(line))
        return ["".join(piece.separator + piece.surface_form for piece in pieces) for pieces in sentences]

    def encode_corpus(self, text: Corpus) -> Corpus:
        """The model tokens of the raw `text`, line for line. No full stop is added."""
        return self._encoder.rewrite_corpus(text, lambda pieces: " ".join([piece.token for piece in pieces]))

    def encode_phrase(self, text: str) -> list[str]:
        """The model tokens of a dictionary or glossary entry."""
        return [piece.token for piece in self._encoder.split_line(text)]

    def encode(self, line: str) -> EncodedLine:
        """The sentences of one raw `line`, with what `decode` needs to write their translations."""
        pieces = self._encoder.split_line(line)
        if all(piece.kind != WORD for piece in pieces):
            return EncodedLine(line, [])
        sentences = []
        for sentence in self._splitter.split_sentences(pieces):
            adds_full_stop = self._splitter.uses_full_stops and lacks_final_punctuation(sentence)
            parts = split_long_sentence(sentence)
            for part in parts:
                has_added_full_stop = adds_full_stop and part is parts[-1]
                sentences.append(self._encode_sentence(part, part is parts[0], has_added_full_stop))
        return EncodedLine(line, sentences)

    def decode(self, source: EncodedLine, translations: Sequence[TranslatedSentence]) -> str:
        """This language's text for `translations`, one for each sentence of another language's `source`."""
        return self._decoder.decode_line(source, translations)

    def spell_phrase(self, tokens: Sequence[str]) -> str:
        """Model tokens as a dictionary would write them, with their usual letter case and spacing."""
        return self._decoder.spell_phrase(tokens)

    def _encode_sentence(
        self, pieces: list[Piece], is_start: bool, has_added_full_stop: bool
    ) -> EncodedSentence:
        if has_added_full_stop:
            pieces = [*pieces, _ADDED_FULL_STOP]
        case = self._truecaser.analyze_case(pieces)
        return EncodedSentence(
            tokens=[piece.token for piece in pieces],
            is_name=case.is_name,
            pieces=pieces,
            case_evidence=case.case_evidence,
            starts_with_capital=case.starts_with_capital if is_start else False,
            capitalized_after=case.capitalized_after,
            has_uniform_case=case.has_uniform_case,
            has_added_full_stop=has_added_full_stop,
        )

    def save(self, path: StrPath) -> None:
        """Write a JSON file that `load` reads."""
        stored = {
            "format": FORMAT_VERSION,
            "language": self.tokenizer.lang,
            "word_segmenter": self.tokenizer.word_segmenter,
            "orthography": _serialize_component(self.tokenizer.orthography),
            "word_statistics": _serialize_component(self.word_statistics),
            "sentence_splitter": _serialize_component(self._splitter),
            "truecaser": _serialize_component(self._truecaser),
            "typography": _serialize_component(self._typography),
        }
        with open_atomic_output(path) as file:
            file.write(json.dumps(stored, ensure_ascii=False, separators=(",", ":")) + "\n")

    @classmethod
    def load(cls, path: StrPath) -> Preprocessor:
        """Read a file from `save`."""
        check_readable(path)
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] > FORMAT_VERSION:
                raise InputError(f"{path} has format {stored['format']}, which needs a newer fairseq_blimo")
            if stored["word_segmenter"] not in WORD_SEGMENTERS:
                raise ValueError(stored["word_segmenter"])
            tokenizer = Tokenizer(
                stored["language"],
                orthography=_parse_component(Orthography, stored["orthography"]),
                word_segmenter=stored["word_segmenter"],
            )
            return cls(
                PieceEncoder(tokenizer, _parse_component(WordUsage, stored["word_statistics"])),
                _parse_component(SentenceSplitter, stored["sentence_splitter"]),
                _parse_component(Truecaser, stored["truecaser"]),
                _parse_component(Typography, stored["typography"]),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or is not a preprocessor file") from error


def _serialize_component(component: Component) -> dict[str, Any]:
    values = {field.name: getattr(component, field.name) for field in fields(component)}
    return {name: sorted(value) if isinstance(value, frozenset) else value for name, value in values.items()}


def _parse_component(component_type: type[Component], stored: dict[str, Any]) -> Component:
    values: dict[str, Any] = {
        name: frozenset(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    return component_type(**values)
