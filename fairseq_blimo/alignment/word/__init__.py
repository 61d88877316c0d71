"""Word alignment: a bidirectional HMM over the candidate pairs of BLIMO's association matrix."""

from fairseq_blimo.alignment.word.aligner import WordAligner
from fairseq_blimo.alignment.word.alignments import WordAlignments
from fairseq_blimo.alignment.word.config import SymmetrizationHeuristic, WordAlignerConfig
from fairseq_blimo.alignment.word.link_counts import LinkCounts

__all__ = ["LinkCounts", "SymmetrizationHeuristic", "WordAligner", "WordAlignerConfig", "WordAlignments"]
