"""Alignment of words within sentence pairs, and of sentences within texts."""
