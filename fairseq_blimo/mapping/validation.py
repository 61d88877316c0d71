"""Checks of the inputs and outputs of `blimo map` and `blimo embed`."""

import logging

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.diagnosis import detect_unsegmented_language, has_attached_punctuation
from fairseq_blimo.utils.files import StrPath, get_format_suffix

logger = logging.getLogger(__name__)

_STRUCTURED_SUFFIXES = (
    *(".bin", ".ftz", ".model", ".kv", ".npy", ".npz", ".pkl", ".json", ".jsonl", ".parquet", ".zip"),
    *(".csv", ".tsv", ".xlsx", ".xls", ".ods", ".html", ".htm", ".xml", ".tmx", ".xliff", ".xlf", ".docx"),
)


def check_tokenized(corpus: Corpus) -> None:
    """Refuse a corpus whose tokens are whole clauses. Attached punctuation only gets a warning."""
    if language := detect_unsegmented_language(corpus):
        command = f"`blimo tokenize --lang {language}`"
        raise InputError(
            f"{corpus.name} looks like {language} text with no spaces between words: run {command}"
        )
    if has_attached_punctuation(corpus):
        logger.warning("%s has punctuation attached to its words: `blimo tokenize` would help", corpus.name)


def check_text_output(path: StrPath, actual_format: str) -> None:
    """Refuse a name for a plain-text output that implies another format. A language code is accepted."""
    if (suffix := get_format_suffix(path)) in _STRUCTURED_SUFFIXES:
        raise InputError(f"cannot write {path}: {actual_format}, not {suffix}")
