"""Detects from a vocabulary how its text was split into subwords."""

from collections.abc import Sequence

from fairseq_blimo.segmentation.markers import WORD_START_MARKER, is_affix

STEM_AFFIX, SENTENCEPIECE, SUBWORD_NMT = "stem_affix", "sentencepiece", "subword_nmt"
"""fairseq's names for `stem @@affix`, `▁piece s` and `sub@@ word`, in --bpe and --post-process."""
# A few stray tokens with another tool's marker say nothing about the whole text.
_MIN_MARKED_FRACTION = 0.01


def detect_subword_scheme(tokens: Sequence[str]) -> str | None:
    min_count = _MIN_MARKED_FRACTION * len(tokens)
    if sum(token.startswith(WORD_START_MARKER) for token in tokens) > min_count:
        return SENTENCEPIECE
    if sum(token.endswith("@@") and bool(token.strip("@")) for token in tokens) > min_count:
        return SUBWORD_NMT
    return STEM_AFFIX if any(map(is_affix, tokens)) else None
