"""The statistics of chrF++ and BLEU for many hypotheses at once, for tuning.

They are counted on model tokens, in a hash table that tolerates collisions. Reported scores use sacrebleu.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.utils.ragged import compute_offsets, expand_offsets, expand_rows
from fairseq_blimo.utils.runtime import kernel

CHARACTER_ORDER, WORD_ORDER = 6, 4
_CHRF_ORDERS = slice(CHARACTER_ORDER + 2)
_WORD_ORDERS = slice(CHARACTER_ORDER, None)
_RECALL_WEIGHT = 4
_TABLE_BITS = 19


class SentenceGroups(NamedTuple):
    """Sentences group_offsets[g]:group_offsets[g + 1] translate source sentence g."""

    words: NDArray[np.int64]
    """Indices into a list of surface forms."""
    offsets: NDArray[np.int64]
    group_offsets: NDArray[np.int64]


class NgramStatistics(NamedTuple):
    """Each is (..., 10): character n-grams of orders 1 to 6, then word n-grams of orders 1 to 4."""

    matches: NDArray[np.float64]
    hypothesis_counts: NDArray[np.float64]
    reference_counts: NDArray[np.float64]

    def compute_chrf(self) -> NDArray[np.float64]:
        """chrF++, from 0 to 1."""
        precision, recall = (
            (self.matches / np.maximum(counts, 1e-9))[..., _CHRF_ORDERS].mean(axis=-1) for counts in self[1:]
        )
        return (
            (1 + _RECALL_WEIGHT) * precision * recall / np.maximum(_RECALL_WEIGHT * precision + recall, 1e-9)
        )

    def compute_length_ratio(self) -> NDArray[np.float64]:
        """The geometric mean of the ratios of characters and of words."""
        ratios = self.hypothesis_counts / np.maximum(self.reference_counts, 1e-9)
        return np.sqrt(ratios[..., 0] * ratios[..., CHARACTER_ORDER])

    def compute_bleu(self) -> NDArray[np.float64]:
        """BLEU with add-one smoothing, from 0 to 1."""
        matches, counts, reference_counts = (array[..., _WORD_ORDERS] for array in self)
        brevity = np.minimum(1 - reference_counts[..., 0] / np.maximum(counts[..., 0], 1e-9), 0)
        return np.exp(np.log((matches + 1) / (counts + 1)).mean(axis=-1) + brevity)


def count_ngram_matches(
    hypotheses: SentenceGroups, references: SentenceGroups, surface_forms: list[str]
) -> NgramStatistics:
    """Match each hypothesis against the one reference of its group."""
    characters = np.frombuffer("".join(surface_forms).encode("utf-32-le"), np.int32).astype(np.int64)
    character_offsets = compute_offsets(np.fromiter(map(len, surface_forms), np.int64))

    def spell_sentences(sentences: SentenceGroups) -> SentenceGroups:
        indices, lengths = expand_rows(character_offsets, sentences.words)
        return sentences._replace(
            words=characters[indices], offsets=compute_offsets(lengths)[sentences.offsets]
        )

    by_character = _count_matches(spell_sentences(hypotheses), spell_sentences(references), CHARACTER_ORDER)
    by_word = _count_matches(hypotheses, references, WORD_ORDER)
    return NgramStatistics(*map(np.hstack, zip(by_character, by_word, strict=True)))


def _count_matches(hypotheses: SentenceGroups, references: SentenceGroups, order: int) -> NgramStatistics:
    matches = np.zeros((len(hypotheses.offsets) - 1, order))
    _fill_matches(hypotheses, references, np.zeros(1 << _TABLE_BITS, np.int32), matches)
    counts, reference_counts = (
        np.maximum(np.diff(side.offsets)[:, None] - np.arange(order), 0.0)
        for side in (hypotheses, references)
    )
    return NgramStatistics(matches, counts, reference_counts[expand_offsets(hypotheses.group_offsets)])


@kernel
def _fill_matches(
    hypotheses: SentenceGroups,
    references: SentenceGroups,
    table: NDArray[np.int32],
    matches: NDArray[np.float64],
) -> None:
    """Fill `matches` (hypotheses, order). `table` holds the unmatched count of each reference n-gram."""
    for group in range(len(hypotheses.group_offsets) - 1):
        reference = references.words[references.offsets[group] : references.offsets[group + 1]]
        _add_ngrams(reference, 1, table, matches[0], 0.0)
        for index in range(hypotheses.group_offsets[group], hypotheses.group_offsets[group + 1]):
            hypothesis = hypotheses.words[hypotheses.offsets[index] : hypotheses.offsets[index + 1]]
            _add_ngrams(hypothesis, -1, table, matches[index], 1.0)
            _add_ngrams(hypothesis, 1, table, matches[index], 0.0)
        _add_ngrams(reference, -1, table, matches[0], 0.0)


@kernel
def _add_ngrams(
    symbols: NDArray[np.int64],
    change: int,
    table: NDArray[np.int32],
    matches: NDArray[np.float64],
    weight: float,
) -> None:
    """Add `change` to the count of each n-gram, and `weight` to matches[n - 1] if that count was positive."""
    for start in range(len(symbols)):
        key = 0
        for length in range(min(len(matches), len(symbols) - start)):
            key = ((key ^ key >> 31) + symbols[start + length] + 1) * 0x2545F4914F6CDD1D
            slot = np.uint64(key >> 40 & (1 << _TABLE_BITS) - 1)
            matches[length] += weight * (table[slot] > 0)
            table[slot] += change
