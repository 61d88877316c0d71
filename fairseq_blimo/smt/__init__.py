"""Phrase-based statistical machine translation."""
