"""The part of a lexicon that two fairseq dictionaries can use."""

import logging
from typing import Any

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon

logger = logging.getLogger(__name__)

_MIN_COVERAGE = 0.05


def select_known_entries(lexicon: Lexicon, source: Any, target: Any) -> Lexicon:
    """The entries with both words in the dictionaries."""
    return lexicon.take(
        [
            row
            for row, entry in enumerate(lexicon)
            if min(source.index(entry.source), target.index(entry.target)) >= source.nspecial
        ]
    )


def check_coverage(name: str, covered: set[str], dictionary: Any, language: str) -> None:
    """Log how much of a text the words in `covered` make up, and refuse next to none."""
    # Punctuation and numbers match in any two languages, so they are no sign of the right lexicon.
    entries = list(zip(dictionary.symbols, dictionary.count, strict=True))[dictionary.nspecial :]
    counts = {word: count for word, count in entries if count and any(map(str.isalpha, word))}
    token_fraction = sum(count for word, count in counts.items() if word in covered) / max(
        1, sum(counts.values())
    )
    summary = (
        f"{name} covers {len(covered & counts.keys())} of {len(counts)} {language} words, "
        f"{token_fraction:.1%} of the text"
    )
    if token_fraction < _MIN_COVERAGE:
        raise InputError(f"{summary}; was it made from text with the same tokens and letter case?")
    logger.info(summary)
