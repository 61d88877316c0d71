"""One model token for all typographic variants of a word or a punctuation mark."""

import re
import unicodedata

from fairseq_blimo.text.tokenizers import Tokenizer, spacing
from fairseq_blimo.text.tokenizers.characters import (
    HYPHENS,
)

_PUNCTUATION_VARIANTS = {
    ".": "。｡।۔።։᠃។။།꓿᱾᙮",
    ",": "，،፣᠂၊",
    "?": "؟፧",
    ";": "؛፤",
    "%": "٪",
    "-": HYPHENS,
    "...": ("…", "……", "..", "....", "᠁"),
    "—": ("--", "——", "―"),
    '"': spacing.DOUBLE_QUOTES,
    "'": (*spacing.SINGLE_QUOTES, "`", "´"),
}
_PUNCTUATION_TOKENS = {
    variant: token for token, variants in _PUNCTUATION_VARIANTS.items() for variant in variants
}
_PUNCTUATION_TOKENS["፡፡"] = "."
# Ligatures, presentation forms and full-width forms. NFKC elsewhere would change tone digits and Thai vowels.
_COMPATIBILITY_FORMS = re.compile("[\ufb00-\ufdf9\ufe70-\ufefc\uff00-\uffef]+")
_LETTER_VARIANTS = str.maketrans(dict.fromkeys("ʼʻꞌ`´", "'") | dict.fromkeys(HYPHENS, "-") | {"ـ": ""})


def fold_word(word: str, tokenizer: Tokenizer) -> str:
    """The model token of `word`: one spelling for all of its cases and typographic variants."""
    if word.isascii():
        return tokenizer.fold_case(word).replace("`", "'")
    word = _COMPATIBILITY_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]).strip(), word)
    return tokenizer.fold_case(word).translate(_LETTER_VARIANTS) or word


def fold_punctuation(mark: str, tokenizer: Tokenizer) -> str:
    """The model token of `mark`: its ASCII equivalent, if it has one."""
    return _PUNCTUATION_TOKENS.get(mark) or fold_word(mark, tokenizer)
