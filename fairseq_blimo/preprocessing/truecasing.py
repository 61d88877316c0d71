"""Letter case: what it says about a source word, and which case a target word takes."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.preprocessing.pieces import (
    FOREIGN,
    TERMINATOR_TOKENS,
    Piece,
    PieceCorpus,
    count_label_pairs,
)
from fairseq_blimo.text.rewriting import count_per_line
from fairseq_blimo.text.tokenizers.tokens import WORD

CLAUSE_OPENERS = frozenset((*TERMINATOR_TOKENS, *":\"'([«-–—¿¡", "..."))
"""After these a capital may be due to the position, and so says nothing about the word."""
MIN_INITIAL_CAPITAL_SHARE = 0.1
"""A text with fewer capitalized lines is in lower case throughout, or in a script without case."""


@dataclass(frozen=True, kw_only=True)
class _Weights:
    """Log-odds of a capital, chosen by the case errors in translations of validation sets."""

    pseudocount: float = 0.2
    """Added to both counts of a word."""
    unseen_word: float = -1.0
    """The prior of a word that has been seen only where every word is capitalized."""
    context: float = 0.7
    """Of each neighbour's evidence. It is below 1 because the two are correlated."""
    capitalized_source: float = 1.5
    lowercase_source: float = -1.5
    min_name_odds: float = 2.0
    """From which a word is a name however it is written."""


_WEIGHTS = _Weights()
_MAX_ACRONYM_LENGTH = 3
"""A longer ordinary word in capitals is emphasized. A shorter one may be an acronym: "US", "WHO"."""
_MIN_STEM_LENGTH = 5
_MIN_INFLECTED_SHARE = 0.75
_MIN_TITLE_SHARE = 0.7
"""Capitalized words in a line from which it is a headline, and is left out of the counts."""
_MIN_NOUN_CAPITAL_SHARE = 0.25
"""Capitalized words inside sentences from which a language capitalizes more than names, as German does."""


class CaseAnalysis(NamedTuple):
    """The fields of `EncodedSentence` that depend on letter case."""

    is_name: list[bool]
    case_evidence: list[float]
    starts_with_capital: bool | None
    capitalized_after: frozenset[str]
    has_uniform_case: bool


@dataclass(frozen=True, kw_only=True)
class Truecaser:
    """A log-linear model of capitalization, from a word, its neighbours and the source word's case."""

    log_odds: dict[str, float] = field(default_factory=dict)
    """For each word seen inside a sentence, those of having a capital."""
    capitalized_forms: dict[str, str] = field(default_factory=dict)
    """Those with more than a first capital: "PDF", "iPhone". For a foreign word, those with any capital."""
    left_context: dict[str, float] = field(default_factory=dict)
    """What the first word of a bigram adds to the log-odds of the second."""
    right_context: dict[str, float] = field(default_factory=dict)
    initial_capital_share: float = 0.0
    """Of lines. It is 0 for a script without case."""
    inner_capital_share: float = 0.0
    """Of words inside sentences."""

    @classmethod
    def train(cls, text: PieceCorpus) -> "Truecaser":
        """Count letter case where it is not due to the position or to a headline."""
        is_cased = text.get_mask(lambda piece: piece.kind == WORD and piece.token != piece.token.upper())
        has_capital = is_cased & text.get_mask(lambda piece: not piece.surface_form.islower())
        cased_counts = count_per_line(text.corpus, is_cased)
        is_title = count_per_line(text.corpus, has_capital) > _MIN_TITLE_SHARE * np.maximum(cased_counts, 4)
        follows_opener = np.roll(text.get_mask(lambda piece: piece.token in CLAUSE_OPENERS), 1)
        first_words = np.flatnonzero(is_cased)[(np.cumsum(cased_counts) - cased_counts)[cased_counts > 0]]
        is_counted = is_cased & ~follows_opener & ~np.repeat(is_title, text.corpus.lengths)
        is_counted[first_words] = False

        tokens, token_ids = text.tokens
        counts = np.bincount(token_ids[is_counted], minlength=len(tokens))
        capital_counts = np.bincount(token_ids[is_counted & has_capital], minlength=len(tokens))
        # A word that is in lower case even at the start of a sentence is so elsewhere too.
        lowercase_counts = np.maximum(
            counts - capital_counts,
            np.bincount(token_ids[is_cased & ~has_capital], minlength=len(tokens)) > 0,
        )
        log_odds = np.log((capital_counts + _WEIGHTS.pseudocount) / (lowercase_counts + _WEIGHTS.pseudocount))
        positions = np.flatnonzero(is_counted & ((capital_counts > 0) & (lowercase_counts > 0))[token_ids])
        seen_ids = np.flatnonzero(capital_counts + lowercase_counts).tolist()
        return cls(
            log_odds={
                tokens[i]: odds
                for i, odds in zip(seen_ids, log_odds[seen_ids].round(1).tolist(), strict=True)
            },
            capitalized_forms=_find_capitalized_forms(text, is_counted),
            left_context=_train_context(text, positions, -1, has_capital, log_odds),
            right_context=_train_context(
                text, positions[~text.is_line_end[positions]], 1, has_capital, log_odds
            ),
            initial_capital_share=float(has_capital[first_words].sum() / max(text.is_line_start.sum(), 1)),
            inner_capital_share=float(capital_counts.sum() / max(counts.sum(), 1)),
        )

    def analyze_case(self, sentence: Sequence[Piece]) -> CaseAnalysis:
        """Which words of a source `sentence` are names, and what their case implies for the translation."""
        words = [index for index, piece in enumerate(sentence) if piece.kind == WORD]
        capitals = [i for i in words if sentence[i].surface_form != sentence[i].surface_form.lower()]
        is_name, evidence = [False] * len(sentence), [0.0] * len(sentence)
        if not words or not (capitals or self.initial_capital_share >= MIN_INITIAL_CAPITAL_SHARE):
            return CaseAnalysis(is_name, evidence, None, frozenset(), False)
        for index in words:
            is_name[index], evidence[index] = sentence[index].token in self._names, _WEIGHTS.lowercase_source
        is_uniform = self._has_uniform_case(sentence, words, capitals)
        capitalized_after = set()
        for index in capitals:
            previous = sentence[index - 1].token
            is_clause_start = index == words[0] or previous in CLAUSE_OPENERS
            is_name[index], evidence[index] = self._analyze_capital(
                sentence[index], is_clause_start, is_uniform
            )
            if is_clause_start and index > words[0] and not (is_name[index] or is_uniform):
                capitalized_after.add(previous)
        first_token = sentence[words[0]].token
        starts_with_capital = words[0] in capitals[:1] if first_token != first_token.upper() else None
        return CaseAnalysis(is_name, evidence, starts_with_capital, frozenset(capitalized_after), is_uniform)

    def _analyze_capital(self, word: Piece, is_clause_start: bool, is_uniform: bool) -> tuple[bool, float]:
        """Whether a `word` with a capital is a name, and its evidence for a capital in the translation."""
        token, form, odds = word.token, word.surface_form, self.log_odds.get(word.token)
        weight = _WEIGHTS.capitalized_source
        if self.inner_capital_share > _MIN_NOUN_CAPITAL_SHARE:
            weight /= 3
        is_ordinary = odds is not None and odds <= -_WEIGHTS.min_name_odds
        is_emphasized = is_ordinary and len(token) > _MAX_ACRONYM_LENGTH and form.isupper()
        if is_uniform or is_emphasized or (is_clause_start and form[1:] == form[1:].lower()):
            # The capital says nothing, so the training text decides.
            if token in self._names or (
                odds is None and is_clause_start and not self._has_common_stem(token)
            ):
                return True, weight if odds is not None else -_WEIGHTS.unseen_word
            return False, _WEIGHTS.lowercase_source if is_ordinary else 0.0
        if len(token) == 1 and (odds or 0) >= _WEIGHTS.min_name_odds:  # The English "I".
            return False, _WEIGHTS.lowercase_source
        return True, weight

    def needs_capital(self, previous: str, token: str, following: str, source_evidence: float) -> bool:
        """Whether `token` has a capital inside a sentence, between the tokens `previous` and `following`."""
        odds = self.log_odds.get(token, _WEIGHTS.unseen_word) + source_evidence
        context = self.left_context.get(f"{previous} {token}", 0) + self.right_context.get(
            f"{token} {following}", 0
        )
        return odds + _WEIGHTS.context * context > 0

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(
            word for word, odds in self.log_odds.items() if odds >= _WEIGHTS.min_name_odds and len(word) > 1
        )

    def _has_uniform_case(self, sentence: Sequence[Piece], words: list[int], capitals: list[int]) -> bool:
        """Whether all letters are capitals, or ordinary words are capitalized and only short ones are not."""
        if len(capitals) == len(words) and all(sentence[index].surface_form.isupper() for index in words):
            return True
        if 2 * len(capitals) < len(words):
            return False
        lowercase = [sentence[index] for index in words if sentence[index].surface_form.islower()]
        if any(len(piece.token) > 4 and piece.separator for piece in lowercase):
            return False
        ordinary_count = sum(self.log_odds.get(sentence[index].token, 0) < 0 for index in capitals[1:])
        return ordinary_count >= max(1, len(lowercase) * 0.75)

    @cached_property
    def _ordinary_words(self) -> list[str]:
        return sorted(word for word, odds in self.log_odds.items() if odds < 0)

    def _has_common_stem(self, token: str) -> bool:
        """Whether an unknown `token` starts like an ordinary word, and so is probably a form of it."""
        words = self._ordinary_words
        # The more forms a language's words have, the fewer of its word types are names.
        is_inflected = len(words) > _MIN_INFLECTED_SHARE * len(self.log_odds)
        stem = token[: max(_MIN_STEM_LENGTH, round(len(token) * (0.5 if is_inflected else 0.8)))]
        index = bisect_left(words, stem)
        return len(stem) < len(token) and index < len(words) and words[index].startswith(stem)


def _find_capitalized_forms(text: PieceCorpus, is_counted: NDArray[np.bool_]) -> dict[str, str]:
    counts = np.bincount(text.corpus.ids[is_counted], minlength=len(text.pieces))
    # Other positions decide only for a word that has no capital at a counted one.
    weights = counts + 0.01 * text.corpus.vocabulary.counts
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    foreign_tokens = set()
    for piece, weight in zip(text.pieces, weights.tolist(), strict=True):
        if piece.kind == FOREIGN and piece.surface_form:
            foreign_tokens.add(piece.token)
            forms[piece.token][piece.surface_form] += weight
        elif piece.kind == WORD and piece.surface_form != piece.surface_form.lower():
            forms[piece.token][piece.surface_form] += weight
    usual_forms = ((token, max(weights, key=weights.__getitem__)) for token, weights in forms.items())
    return {
        token: form
        for token, form in usual_forms
        if form[1:] != form[1:].lower() or (token in foreign_tokens and form != form.lower())
    }


def _train_context(
    text: PieceCorpus,
    positions: NDArray[np.int64],
    offset: int,
    has_capital: NDArray[np.bool_],
    log_odds: NDArray[np.float64],
) -> dict[str, float]:
    """For bigrams of a word at `positions` and its neighbour at `offset`, the change in its log-odds."""
    tokens, token_ids = text.tokens
    words, neighbors, counts, capital_counts = count_label_pairs(
        token_ids[positions], token_ids[positions + offset], has_capital[positions]
    )
    prior = 1 / (1 + np.exp(-log_odds[words]))
    changes = np.log((capital_counts + prior) / (counts - capital_counts + 1 - prior)) - log_odds[words]
    # Confirming a word's usual case matters only where other evidence could overturn it.
    is_kept = (np.abs(changes) > 0.5) & (
        (changes * log_odds[words] < 0) | (np.abs(log_odds[words]) < _WEIGHTS.capitalized_source + 1)
    )
    firsts, seconds = (words, neighbors) if offset > 0 else (neighbors, words)
    rows = zip(
        firsts[is_kept].tolist(), seconds[is_kept].tolist(), changes[is_kept].round(1).tolist(), strict=True
    )
    return {f"{tokens[first]} {tokens[second]}": change for first, second, change in rows}
