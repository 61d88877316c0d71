"""The result type of every mapping method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.mapping.shared_space import SharedSpace


class MappingQuality(NamedTuple):
    """An unsupervised quality estimate."""

    description: str
    value: float
    threshold: float
    """Below this value the lexicon is noise."""


@dataclass(frozen=True, kw_only=True)
class MappingResult:
    """Lexicons induced without parallel text."""

    lexicon: Lexicon
    """From source to target, with several ranked entries per word."""
    reverse_lexicon: Lexicon
    """From target to source."""
    quality: MappingQuality
    sentence_pairs: Sequence[tuple[str, str]] = ()
    """Mined lines of the two corpora; only the `counts` method mines."""
    space: SharedSpace | None = None
    """Set by the methods that map vectors."""

    @property
    def succeeded(self) -> bool:
        return self.quality.value >= self.quality.threshold
