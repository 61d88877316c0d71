"""One language's half of a parallel corpus: as the user wrote it, and as the tokens that are counted."""

import logging
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.diagnosis import detect_unsegmented_language, has_attached_punctuation
from fairseq_blimo.text.languages import UNDETERMINED, get_script, resolve_language
from fairseq_blimo.text.lines import split_tokens

if TYPE_CHECKING:
    from fairseq_blimo.text.tokenizers import Tokenizer

logger = logging.getLogger(__name__)

_FIRST_WORD_WEIGHT = 0.01
"""The case of a sentence's first word only breaks ties."""


@dataclass(frozen=True, eq=False)
class TokenizedText:
    """Sentence n of `tokens` was made from sentence n of `original`. Tokenizing is done on first use."""

    original: Corpus
    text: Corpus
    """The original without what is not language, such as a message's format codes."""
    language: str | None
    is_raw: bool
    case: str
    """keep, lower, or usual: counted in lower case, and written as the text mostly does."""

    @classmethod
    def from_corpus(
        cls, original: Corpus, text: Corpus, language: str | None, tokenized: bool, case: str | None
    ) -> "TokenizedText":
        """Take `text` as raw if it looks so or `language` is given, unless it is `tokenized`."""
        unsegmented = detect_unsegmented_language(text)
        if tokenized:
            if unsegmented:
                message = "%s looks like %s text with no spaces between its words: leave out --tokenized"
                logger.warning(message, text.name, unsegmented)
        elif language is None or language == UNDETERMINED:
            if unsegmented:
                logger.info("%s is raw text: tokenizing it as %s", text.name, unsegmented)
                language = unsegmented
            elif language or has_attached_punctuation(text):
                logger.info("%s is raw text: tokenizing it by rules for any language", text.name)
                language = UNDETERMINED
        elif unsegmented in ("zh", "ja") and _excludes_cjk(language):
            raise InputError(
                f"{text.name} looks like {unsegmented} text, not {language}: are the languages swapped?"
            )
        is_raw = language is not None and not tokenized
        return cls(original, text, language, is_raw, case or ("lower" if is_raw else "keep"))

    @cached_property
    def tokens(self) -> Corpus:
        """The text as it is counted."""
        if self.case == "keep":
            return self._cased_tokens
        return self._cased_tokens.rewritten(map(self._fold_case, self._cased_tokens.vocabulary.words))

    def tokenize_phrase(self, phrase: str) -> str:
        """Other text of this language, such as a pinned word, as `tokens` would have it."""
        return self._fold_case(self._tokenizer.tokenize(phrase) if self.is_raw else phrase)

    def get_surface_forms(self, phrases: list[str]) -> list[str]:
        """Tokens, or runs of them with spaces between, as a lexicon should show them."""
        if self.case == "usual":
            forms = self._usual_forms
            phrases = [" ".join(forms.get(word, word) for word in split_tokens(phrase)) for phrase in phrases]
        if self.is_raw:
            phrases = [self._tokenizer.detokenize(phrase) if " " in phrase else phrase for phrase in phrases]
        return phrases

    def _fold_case(self, text: str) -> str:
        if self.case == "keep":
            return text
        return self._tokenizer.fold_case(text) if self.is_raw else unicodedata.normalize("NFC", text).lower()

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from fairseq_blimo.text.tokenizers import Tokenizer

        return Tokenizer.train(self.text, self.language or UNDETERMINED)

    @cached_property
    def _cased_tokens(self) -> Corpus:
        return self._tokenizer.tokenize_corpus(self.text) if self.is_raw else self.text

    @cached_property
    def _usual_forms(self) -> dict[str, str]:
        """The most frequent surface form of each token."""
        cased = self._cased_tokens
        is_first = np.append(
            True, np.array([word in ".!?:" for word in cased.vocabulary.words], bool)[cased.ids]
        )
        is_first[cased.offsets] = True
        counts = cased.vocabulary.counts
        weights = counts - (1 - _FIRST_WORD_WEIGHT) * np.bincount(
            cased.ids[is_first[:-1]], minlength=len(counts)
        )
        forms = (cased.vocabulary.words[word] for word in np.argsort(-weights, kind="stable")[::-1].tolist())
        return {self._fold_case(form): form for form in forms}


def _excludes_cjk(language: str) -> bool:
    """Whether `language` is known to be written in another script than Chinese or Japanese."""
    script = get_script(resolve_language(language))
    return script is not None and script not in ("Hans", "Hant", "Hani", "Jpan", "Kore", "Kana")
