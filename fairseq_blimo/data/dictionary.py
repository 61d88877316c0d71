"""The fairseq dictionary of every task here."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import torch
from fairseq import data

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon.dictionaries import is_filler
from fairseq_blimo.text.lines import split_tokens
from fairseq_blimo.utils.files import check_readable

DictionaryType = TypeVar("DictionaryType", bound="Dictionary")


def _normalize_text(text: str) -> str:
    """As `Corpus` does, so that lexicons match. fairseq opens files itself, and keeps byte-order marks."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))


def _tokenize_line(line: str) -> list[str]:
    return split_tokens(_normalize_text(line))


class Dictionary(data.Dictionary):
    """Splits a line as the rest of the project does: U+202F stays inside its word."""

    @classmethod
    def read(cls: type[DictionaryType], path: str) -> DictionaryType:
        """Load a dictionary file, or say in one line why not."""
        check_readable(path)
        try:
            return cls.load(path)
        except Exception as error:  # fairseq raises the bare type for a wrong encoding.
            raise InputError(f"{path} is not a fairseq dictionary: {str(error).strip()}") from error

    @classmethod
    def from_files(cls: type[DictionaryType], paths: Iterable[str], workers: int = 1) -> DictionaryType:
        """Count the tokens of text files. The result is still to be finalized."""
        dictionary = cls()
        for path in paths:
            cls.add_file_to_dictionary(path, dictionary, _tokenize_line, workers)
        return dictionary

    def encode_line(
        self,
        line: str,
        line_tokenizer: Callable[[str], list[str]] | None = None,
        add_if_not_exist: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> torch.Tensor:
        """The ids of a line. `line_tokenizer` is ignored, because fairseq-preprocess passes its own."""
        tokenize = _tokenize_line if add_if_not_exist else self._tokenize_for_lookup
        return super().encode_line(line, tokenize, add_if_not_exist, *args, **kwargs)

    def get_filler_indices(self) -> list[int]:
        """The ids of the entries that stand for no word."""
        return [
            index
            for index, entry in enumerate(zip(self.symbols, self.count, strict=True))
            if is_filler(*entry)
        ]

    def _tokenize_for_lookup(self, line: str) -> list[str]:
        """A dictionary from stock fairseq may hold unnormalized tokens, and words split at U+202F."""
        tokens = split_tokens(line)
        if line.isascii():
            return tokens
        tokens = [token if token in self else _normalize_text(token) for token in tokens]
        return [part for token in tokens for part in ([token] if token in self else token.split())]
