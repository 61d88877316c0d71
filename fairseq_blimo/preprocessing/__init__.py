"""`Preprocessor`: raw text to the tokens of a translation model, and its output back to text."""

from fairseq_blimo.preprocessing.encoded import EncodedLine, EncodedSentence, TranslatedSentence
from fairseq_blimo.preprocessing.pieces import (
    HYPHEN_TOKEN,
    NUMBER_TOKEN,
    PLACEHOLDER_TOKENS,
    SPAN_TOKEN,
    YEAR_TOKEN,
)
from fairseq_blimo.preprocessing.preprocessor import Preprocessor

__all__ = [
    "HYPHEN_TOKEN",
    "NUMBER_TOKEN",
    "PLACEHOLDER_TOKENS",
    "SPAN_TOKEN",
    "YEAR_TOKEN",
    "EncodedLine",
    "EncodedSentence",
    "Preprocessor",
    "TranslatedSentence",
]
