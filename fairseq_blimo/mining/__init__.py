"""Sentence pairs from comparable text."""
