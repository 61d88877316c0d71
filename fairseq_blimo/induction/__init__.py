"""Lexicons and terms from parallel text."""

from fairseq_blimo.induction.config import InductionConfig, Ingredients
from fairseq_blimo.induction.induce import induce

__all__ = ["InductionConfig", "Ingredients", "induce"]
