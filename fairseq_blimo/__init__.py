"""Bilingual lexicon induction, and fairseq tasks built on the lexicon."""

from fairseq_blimo.registration import register_with_fairseq

register_with_fairseq()
