"""The Lexicon type, its files and its evaluation."""

from fairseq_blimo.lexicon.evaluation import Evaluation, evaluate
from fairseq_blimo.lexicon.lexicon import Entry, Lexicon
from fairseq_blimo.lexicon.reading import read_lexicon
from fairseq_blimo.lexicon.writing import write_lexicon

__all__ = ["Entry", "Evaluation", "Lexicon", "evaluate", "read_lexicon", "write_lexicon"]
