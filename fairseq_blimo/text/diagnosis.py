"""Detect from a sample of its tokens whether a text still needs tokenizing."""

import random
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_blimo.text.corpus import Corpus

_SAMPLE_SIZE = 2000
_MAX_TOKEN_LENGTH = 200
_MIN_UNSEGMENTED_SHARE = 0.15
_MIN_HIRAGANA_SHARE = 0.02
_CLAUSE_ENDS = (*",.،۔।։።", "\u1802", "\u1803")
_HIRAGANA = range(0x3041, 0x30A0)
_HAN = range(0x3400, 0xA000)
_UNSPACED_SCRIPTS = {
    # A language, the code points of its letters, and the length from which a token is more than one word.
    "zh": ((_HIRAGANA, _HAN), 5),
    "th": ((range(0x0E01, 0x0E5C),), 16),
    "lo": ((range(0x0E81, 0x0EE0),), 16),
    "bo": ((range(0x0F0B, 0x0FBD),), 20),
    "my": ((range(0x1000, 0x10A0),), 20),
    "km": ((range(0x1780, 0x17DE),), 20),
}


def has_attached_punctuation(text: "Corpus") -> bool:
    """Whether commas and full stops are mostly still attached to the word before them."""
    tokens = _sample_tokens(text)
    clause_ends = [token for token in tokens if token.endswith(_CLAUSE_ENDS)]
    attached_count = sum(
        len(token) > 2 and unicodedata.category(token[-2])[0] in "LM" for token in clause_ends
    )
    return attached_count > max(sum(len(token) == 1 for token in clause_ends), len(tokens) / 100)


def detect_unsegmented_language(text: "Corpus") -> str | None:
    """The language, if much of `text` is in a script without spaces and is not split into words."""
    tokens = [token[:_MAX_TOKEN_LENGTH] for token in _sample_tokens(text)]
    character_count = sum(map(len, tokens))
    candidates = [list(map(ord, token)) for token in tokens if len(token) >= 5 and max(token) >= "\u0e00"]
    for language, (blocks, min_clause_length) in _UNSPACED_SCRIPTS.items():
        counts = [sum(code in block for block in blocks for code in token) for token in candidates]
        if (
            sum(count for count in counts if count >= min_clause_length)
            > _MIN_UNSEGMENTED_SHARE * character_count
        ):
            hiragana_count = sum(code in _HIRAGANA for token in candidates for code in token)
            return (
                "ja"
                if language == "zh" and hiragana_count > _MIN_HIRAGANA_SHARE * character_count
                else language
            )
    return None


def _sample_tokens(text: "Corpus") -> list[str]:
    # Random positions: a fixed step could fall on the same position in every sentence.
    ids = text.ids
    if len(ids) > _SAMPLE_SIZE:
        ids = ids[random.Random(0).choices(range(len(ids)), k=_SAMPLE_SIZE)]
    return [text.vocabulary.words[word] for word in ids.tolist()]
