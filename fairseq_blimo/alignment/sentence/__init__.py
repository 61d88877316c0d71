"""Sentence alignment: which lines of two texts translate each other."""

from fairseq_blimo.alignment.sentence.config import SentenceAlignerConfig
from fairseq_blimo.alignment.sentence.mismatch import find_mismatched_pairs
from fairseq_blimo.alignment.sentence.realignment import LinePairs, realign_lines

__all__ = ["LinePairs", "SentenceAlignerConfig", "find_mismatched_pairs", "realign_lines"]
