"""A model token together with the text that it stands for."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fairseq_blimo.preprocessing.encoder import PieceEncoder
    from fairseq_blimo.text.corpus import Corpus

# In real text these would be tags, and so protected spans: no word has one of them as its token.
NUMBER_TOKEN, YEAR_TOKEN, SPAN_TOKEN = "<num>", "<year>", "<span>"
PLACEHOLDER_TOKENS = frozenset((NUMBER_TOKEN, YEAR_TOKEN, SPAN_TOKEN))
HYPHEN_TOKEN = "@-@"
"""The hyphen of a compound that was split."""
POSSESSIVE_TOKEN = "'s"
QUOTE_TOKENS = ('"', "'")
TERMINATOR_TOKENS = frozenset((".", "?", "!"))

FOREIGN: Final = "foreign"
"""The kind of a word in another script than the language's. It is a span unless its script is copied."""


class Piece(NamedTuple):
    """One model token of a line."""

    token: str
    surface_form: str
    kind: str
    """`FOREIGN`, or one of the kinds in `text.tokenizers.tokens`."""
    separator: str
    """The white space before it."""
    left_class: str
    """The spacing class of its start. A run of protected spans may end in another."""
    right_class: str


class PieceCorpus:
    """A training text as pieces: token n of `corpus` is `pieces[corpus.ids[n]]`. Spans have no text."""

    def __init__(self, text: Corpus, encoder: PieceEncoder) -> None:
        keys: dict[Piece, str] = {}

        def add_key(piece: Piece) -> str:
            if piece.token in PLACEHOLDER_TOKENS:
                piece = piece._replace(surface_form="")
            return keys.setdefault(piece, str(len(keys)))

        self.corpus = encoder.rewrite_corpus(
            text, lambda pieces: " ".join([keys.get(piece) or add_key(piece) for piece in pieces])
        )
        all_pieces = list(keys)
        self.pieces = [all_pieces[int(key)] for key in self.corpus.vocabulary.words]

    def get_mask(self, predicate: Callable[[Piece], object]) -> NDArray[np.bool_]:
        """The value of `predicate` at each position of the text."""
        return np.fromiter(map(predicate, self.pieces), bool, len(self.pieces))[self.corpus.ids]

    def get_labels(self, get_label: Callable[[Piece], str]) -> tuple[list[str], NDArray[np.int32]]:
        """The distinct values of `get_label`, and the index of its value at each position of the text."""
        indices: dict[str, int] = {}
        label_ids = [indices.setdefault(label, len(indices)) for label in map(get_label, self.pieces)]
        return list(indices), np.array(label_ids, np.int32)[self.corpus.ids]

    @cached_property
    def tokens(self) -> tuple[list[str], NDArray[np.int32]]:
        """`get_labels` of the model tokens."""
        return self.get_labels(lambda piece: piece.token)

    @cached_property
    def is_line_start(self) -> NDArray[np.bool_]:
        """For each position of the text, whether a line starts there."""
        mask = np.zeros(len(self.corpus.ids) + 1, bool)
        mask[self.corpus.offsets] = True
        return mask[:-1]

    @cached_property
    def is_line_end(self) -> NDArray[np.bool_]:
        """For each position of the text, whether a line ends there."""
        return np.roll(self.is_line_start, -1)


def count_label_pairs(
    left_ids: NDArray[np.int32], right_ids: NDArray[np.int32], is_positive: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The distinct (left, right) pairs as two arrays, each pair's count, and its count of `is_positive`."""
    keys = left_ids.astype(np.int64) << 32 | right_ids
    pairs, counts = np.unique(keys, return_counts=True)
    positive_counts = np.bincount(np.searchsorted(pairs, keys[is_positive]), minlength=len(pairs))
    return pairs >> 32, pairs & 0xFFFFFFFF, counts, positive_counts
