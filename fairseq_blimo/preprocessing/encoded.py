"""What a translation model receives from the source `Preprocessor` and gives to the target one."""

from dataclasses import dataclass
from typing import NamedTuple

from fairseq_blimo.preprocessing.pieces import Piece


@dataclass(frozen=True, slots=True)
class EncodedSentence:
    """One sentence, or one part of a very long one. The lists have one item for each token."""

    tokens: list[str]
    is_name: list[bool]
    """Whether the token is probably a proper name."""
    pieces: list[Piece]
    case_evidence: list[float]
    """The log-odds that the token's letter case adds to a capital in its translation."""
    starts_with_capital: bool | None
    """None if the source's letter case says nothing about it."""
    capitalized_after: frozenset[str]
    """The punctuation after which this sentence capitalizes an ordinary word."""
    has_uniform_case: bool
    """Whether it is in Title Case or ALL CAPS."""
    has_added_full_stop: bool

    @property
    def surface_forms(self) -> list[str]:
        """Each token as the line spells it. An added full stop is the empty string."""
        return [piece.surface_form for piece in self.pieces]


@dataclass(frozen=True, slots=True)
class EncodedLine:
    """A line of raw text. One without a word to translate has no sentences, and is decoded as it stands."""

    text: str
    sentences: list[EncodedSentence]


class TranslatedSentence(NamedTuple):
    """A model's output for one `EncodedSentence`."""

    tokens: list[str]
    source_indices: list[int]
    """For each token, the index of the source token that it is aligned to, or -1."""
    surface_forms: dict[int, str]
    """Forced spellings by output index. An empty one omits the token, so a phrase can be given whole."""
