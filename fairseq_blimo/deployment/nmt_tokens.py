"""Fits the tokenizer's tokens to the vocabulary of a checkpoint whose text its user prepared.

That text may come from another tokenizer, such as Moses's, and the vocabulary is all that shows its rules.
"""

import html
import re
from collections.abc import Mapping, Sequence
from itertools import islice

from fairseq_blimo.deployment.model_directory import TextSettings
from fairseq_blimo.deployment.sentencepiece_model import SentencePieceModel, join_pieces
from fairseq_blimo.preprocessing import Preprocessor
from fairseq_blimo.segmentation.markers import NARROW_SPACE, join
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.text.languages import UNDETERMINED
from fairseq_blimo.text.lines import split_tokens
from fairseq_blimo.text.tokenizers import UNSPACED, Tokenizer
from fairseq_blimo.text.tokenizers.characters import compile_pattern

_MOSES_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
    | {character: f"&#{ord(character)};" for character in "|[]"}
)
_MARK = compile_pattern(r"[^\w\s.,\-\u180e]|_|(?<!\d),|,(?!\d)|\.$|^[-.](?=\d)")
_INNER_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")
_SPACE_IN_TIME = re.compile(r"(?<=\d) (:) (?=\d\d\b)")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d) ([.,:]) (?=\d)")
_MOSES_APOSTROPHE_SPACES = {
    "en": re.compile(r"(?<=\w) (?='[^\W\d])"),
    "fr": re.compile(r"(?<=[^\W\d]') (?=\w)"),
}
_MAX_KNOWN_PART_LENGTH = 8
_MAX_ABBREVIATION_LENGTH = 5


class NmtSourceTokenizer:
    """Prepares input. `token_ranks` has the index of each token that the network knows."""

    def __init__(
        self,
        settings: TextSettings,
        token_ranks: Mapping[str, int],
        segmenter: Segmenter | None,
        sentencepiece_model: SentencePieceModel | None = None,
    ) -> None:
        self._sentencepiece_model = sentencepiece_model
        self._settings = settings
        self._token_ranks = token_ranks
        self._segmenter = segmenter
        self._tokenizer = Tokenizer(
            settings.tokenizer or UNDETERMINED,
            lowercase=settings.lowercase,
            characters=settings.characters and bool(settings.tokenizer),
        )
        # Sentence boundaries do not depend on word boundaries, so no dictionary is loaded for them.
        self._preprocessor = Preprocessor.from_tokenizer(Tokenizer(UNDETERMINED, word_segmenter="characters"))

    def split_sentences(self, line: str) -> list[str]:
        """The sentences of `line`. Without a tokenizer, no token of the user's is split."""
        sentences: list[list[str]] = []
        for text in self._preprocessor.split_sentences(line):
            if sentences and self._settings.tokenizer is None and not text[0].isspace():
                sentences[-1].append(text)
            else:
                sentences.append([text])
        return ["".join(parts).strip() for parts in sentences]

    def tokenize_sentences(self, sentences: Sequence[str]) -> list[list[str]]:
        """The tokens of each sentence. One that fits the vocabulary as well untokenized stays as it is."""
        if self._sentencepiece_model:
            return self._sentencepiece_model.encode_lines(
                list(map(self._prepare_for_sentencepiece, sentences))
            )
        result = self._apply_segmenter([" ".join(split_tokens(sentence)) for sentence in sentences])
        if self._settings.tokenizer is None:
            return result
        unknown_lengths = [
            # A segmenter could split a whole line of Chinese into known pieces.
            self._measure_unknown_length(tokens) if " " in sentence or len(tokens) < 2 else len(sentence)
            for sentence, tokens in zip(sentences, result, strict=True)
        ]
        words = {
            index: self._split_words(sentences[index])
            for index, length in enumerate(unknown_lengths)
            if length
        }
        fitted = self._fit_words({word for sentence in words.values() for word in sentence})
        for index, sentence in words.items():
            tokens = [token for word in sentence for token in fitted[word]]
            if self._measure_unknown_length(tokens) < unknown_lengths[index]:
                is_unspaced = self._settings.tokenizer in UNSPACED
                result[index] = (
                    [p for token in tokens for p in self._split_into_known(token)] if is_unspaced else tokens
                )
        return result

    def _prepare_for_sentencepiece(self, sentence: str) -> str:
        if self._settings.tokenizer is None:
            return sentence.lower() if self._settings.lowercase else sentence
        text = self._tokenizer.tokenize(sentence)
        return text.translate(_MOSES_ESCAPES) if self._settings.escaped else text

    def _split_words(self, sentence: str) -> list[str]:
        """The tokenizer's tokens, with the full stop of each abbreviation that the vocabulary has."""
        words: list[str] = []
        tokens = split_tokens(self._tokenizer.tokenize(sentence))
        for index, token in enumerate(tokens):
            is_inner_stop = token == "." and 0 < index < len(tokens) - 1
            if (
                is_inner_stop
                and len(words[-1]) <= _MAX_ABBREVIATION_LENGTH
                and self._get_rank(f"{words[-1]}.") < self._get_rank(words[-1])
            ):
                words[-1] += token
            else:
                words.append(token)
        return words

    def _fit_words(self, words: set[str]) -> dict[str, list[str]]:
        """For each word, the first of its tokenizations that has the least unknown text."""
        variants = {word: _list_tokenizations(word) for word in words}
        texts = [text for texts in variants.values() for text in texts]
        if self._settings.escaped:
            texts = [text.translate(_MOSES_ESCAPES) for text in texts]
        segmented = iter(self._apply_segmenter(texts))
        return {
            word: min(islice(segmented, len(texts)), key=self._measure_unknown_length)
            for word, texts in variants.items()
        }

    def _apply_segmenter(self, lines: list[str]) -> list[list[str]]:
        if self._segmenter and lines:
            lines = self._segmenter.apply("\n".join(lines)).split("\n")
        return [self._split_unknown_suffixes(line) for line in lines]

    def _split_unknown_suffixes(self, line: str) -> list[str]:
        """As in training, an unknown word is split at U+202F."""
        tokens = split_tokens(line)
        if NARROW_SPACE not in line:
            return tokens
        return [part for word in tokens for part in ([word] if word in self._token_ranks else word.split())]

    def _get_rank(self, token: str) -> int:
        return self._token_ranks.get(token, len(self._token_ranks))

    def _measure_unknown_length(self, tokens: list[str]) -> int:
        return sum(len(token) for token in tokens if token not in self._token_ranks)

    def _split_into_known(self, word: str) -> list[str]:
        """An unknown word as known ones, longest first, since segmenters differ on what a word is."""
        parts, rest = [], word
        while rest and word not in self._token_ranks:
            prefixes = (rest[:length] for length in range(min(len(rest), _MAX_KNOWN_PART_LENGTH), 0, -1))
            if (part := next((prefix for prefix in prefixes if prefix in self._token_ranks), None)) is None:
                return [word]
            parts.append(part)
            rest = rest[len(part) :]
        return parts or [word]


def _list_tokenizations(word: str) -> list[str]:
    """`word` whole, and then as other tokenizers split it: at an apostrophe, or at all punctuation."""
    if word.isalnum():
        return [word]
    at_apostrophes = [_INNER_APOSTROPHE.sub(replacement, word) for replacement in ("'", "' ", " '")]
    return list(dict.fromkeys([word, word.replace("’", "'"), *at_apostrophes, _MARK.sub(r" \g<0> ", word)]))


class NmtDetokenizer:
    """Turns the network's output into text."""

    def __init__(self, settings: TextSettings) -> None:
        self._settings = settings
        self._tokenizer = Tokenizer(settings.tokenizer) if settings.tokenizer else None

    def detokenize(self, tokens: list[str]) -> str:
        """The line of `tokens`, which stays tokenized if the settings name no tokenizer."""
        text = join(" ".join(tokens)) if self._settings.segmented else " ".join(tokens)
        if self._settings.sentencepiece:
            text = join_pieces(tokens)
        if self._tokenizer is None:
            return text
        if self._settings.escaped:
            text = html.unescape(text)
        language = self._tokenizer.lang
        if apostrophe_spaces := _MOSES_APOSTROPHE_SPACES.get(language):
            text = apostrophe_spaces.sub("", text)
        text = (_SPACE_IN_NUMBER if language in UNSPACED else _SPACE_IN_TIME).sub(r"\1", text)
        return self._tokenizer.detokenize(text)
