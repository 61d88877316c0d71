"""BLEU, chrF++ and significance tests, through sacrebleu, which is imported on first use."""

from fairseq_blimo.metrics.bleu_tokenizer import select_bleu_tokenizer
from fairseq_blimo.metrics.scorer import RESAMPLE_COUNT, Score, Scorer, build_bleu, build_chrf

__all__ = ["RESAMPLE_COUNT", "Score", "Scorer", "build_bleu", "build_chrf", "select_bleu_tokenizer"]
