"""The phrase table, and its estimation from word-aligned text."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.decoder_inputs import ORIENTATION_COUNT
from fairseq_blimo.smt.features import STORED_FEATURE_COUNT, Feature, get_default_weights
from fairseq_blimo.smt.lexical_weights import LINK_MASK, LexicalTable, score_phrase_pairs
from fairseq_blimo.smt.phrase_extraction import MAX_TARGET_LENGTH, TokenLinks, extract_phrase_pairs
from fairseq_blimo.smt.phrase_keys import (
    NO_KEY,
    Keys,
    combine_keys,
    compute_phrase_keys,
    compute_span_keys,
    find_keys,
    iterate_span_keys,
)
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.ragged import compute_offsets, expand_ranges, rank_within_groups
from fairseq_blimo.utils.runtime import parallel_map


@dataclass(frozen=True, kw_only=True)
class PhraseTableConfig:
    max_source_length: int = 5
    """At most 8, the bits of a copy mask."""
    max_option_count: int = 20
    """Translations kept for a source phrase."""
    padding: int = 1
    """Unaligned words that a target phrase may take in, which a wordier target language needs."""
    discount: float = 0.7
    """Taken from each pair's count, since most pairs seen once are accidents."""
    min_forward_probability: float = 0.002
    """A rarer translation is dropped before it is scored."""
    min_deletion_count: float = 5.0
    min_deletion_rate: float = 0.2
    """With `min_deletion_count`: how often a word must be unaligned before the decoder may delete it."""
    orientation_smoothing: float = 1.0
    """The weight of the source phrase's orientations, in occurrences."""
    singleton_token_limit: int = 2_200_000
    """Source phrases seen once are kept while their length times the corpus's tokens is under this."""
    singleton_pair_token_limit: int = 15_000_000
    """The same for phrase pairs seen once, of any source phrase of several words."""
    max_batch_size: int = 800_000
    """Source spans counted at a time, which bounds memory."""


class PhraseTable(NamedTuple):
    """Source phrase p has the key keys[p] and the pairs offsets[p]:offsets[p + 1], best first."""

    keys: Keys
    offsets: NDArray[np.int64]
    word_offsets: NDArray[np.int64]
    """(pairs + 1,) into `words` and `alignments`."""
    words: NDArray[np.int32]
    alignments: NDArray[np.int8]
    """For each target word, the position in the source phrase of its strongest link, or -1."""
    masks: NDArray[np.uint8]
    """(pairs, 2) bit i: source word i is in the target phrase unchanged; it is there or has a link."""
    features: NDArray[np.float16]
    """(pairs, STORED_FEATURE_COUNT)"""
    orientations: NDArray[np.float16]
    """(pairs, 6) log probabilities of each orientation to the previous phrase, then to the next."""


class _Pairs(NamedTuple):
    """Scored phrase pairs, in any order."""

    source_keys: Keys
    target_starts: NDArray[np.int32]
    target_lengths: NDArray[np.uint8]
    counts: NDArray[np.float32]
    masks: NDArray[np.uint8]
    features: NDArray[np.float16]
    orientations: NDArray[np.float16]
    alignments: NDArray[np.int8]
    """(target words,)"""


def train_phrase_table(
    source: Corpus,
    target: Corpus,
    alignments: Sequence[TokenLinks],
    lexical_table: LexicalTable,
    dictionary_size: int,
    config: PhraseTableConfig,
) -> PhraseTable:
    """Extract from each of `alignments`. The last `dictionary_size` sentence pairs are dictionary entries."""
    entries = slice(len(source) - dictionary_size, None)
    entry_keys = [compute_phrase_keys(text.ids, text.offsets[entries]) for text in (source, target)]
    mark_offsets = [
        compute_offsets(np.fromiter(map(is_paired_mark, text.vocabulary.words), bool)[text.ids])
        for text in (source, target)
    ]
    dictionary_keys = np.sort(combine_keys(*entry_keys))
    builder = _PairBuilder(source, target, alignments, lexical_table, dictionary_keys, mark_offsets, config)
    batches: list[_Pairs] = []
    for length, keys in enumerate(iterate_span_keys(source.ids, source.offsets, config.max_source_length), 1):
        batches += builder.build_pairs(keys, length)
    pairs = _Pairs(*map(np.concatenate, zip(*batches, strict=True)))
    del batches

    frequencies = _count_target_phrases(target, pairs.target_starts, pairs.target_lengths)
    pairs.features[:, Feature.BACKWARD_PHRASE] = np.log(np.minimum(pairs.counts / frequencies, 1))
    order = np.argsort(pairs.source_keys, kind="stable")
    keys, option_counts = np.unique(pairs.source_keys, return_counts=True)
    lengths = pairs.target_lengths[order]
    return PhraseTable(
        keys,
        compute_offsets(option_counts),
        compute_offsets(lengths),
        target.ids[expand_ranges(pairs.target_starts[order], lengths)],
        pairs.alignments[expand_ranges(compute_offsets(pairs.target_lengths)[order], lengths)],
        pairs.masks[order],
        pairs.features[order],
        pairs.orientations[order],
    )


@dataclass(frozen=True)
class _PairBuilder:
    source: Corpus
    target: Corpus
    alignments: Sequence[TokenLinks]
    lexical_table: LexicalTable
    dictionary_keys: Keys
    mark_offsets: list[NDArray[np.int64]]
    """For each side, (tokens + 1,) the brackets and quotation marks before each token."""
    config: PhraseTableConfig

    def build_pairs(self, span_keys: Keys, length: int) -> list[_Pairs]:
        """The pairs of all source phrases of `length` words, in batches that share no source phrase."""
        _, phrases, frequencies = np.unique(span_keys, return_inverse=True, return_counts=True)
        is_selected = span_keys != NO_KEY
        if length > 2 and length * len(span_keys) > self.config.singleton_token_limit:
            is_selected &= frequencies[phrases] > 1
        batch_count = 2 * (
            np.count_nonzero(is_selected) * len(self.alignments) // (2 * self.config.max_batch_size) + 1
        )

        def build_batch(batch: int) -> _Pairs:
            in_batch = is_selected & (phrases % batch_count == batch)
            occurrences = np.concatenate(
                [
                    extract_phrase_pairs(
                        self.source, self.target, links, in_batch, length, self.config.padding
                    )
                    for links in self.alignments
                ]
            )
            return self._score_occurrences(occurrences, span_keys, phrases, frequencies, length)

        return parallel_map(build_batch, range(batch_count))

    def _score_occurrences(
        self,
        occurrences: NDArray[np.void],
        span_keys: Keys,
        span_phrases: NDArray[np.int64],
        phrase_frequencies: NDArray[np.int64],
        length: int,
    ) -> _Pairs:
        config, weight = self.config, 1 / len(self.alignments)
        target_keys = compute_span_keys(
            self.target.ids, occurrences["target_start"], occurrences["target_length"]
        )
        keys, pair_indices, occurrence_counts = np.unique(
            combine_keys(span_keys[occurrences["source_start"]], target_keys),
            return_inverse=True,
            return_counts=True,
        )
        examples = np.empty(len(keys), occurrences.dtype)
        examples[pair_indices] = occurrences
        counts, phrases = weight * occurrence_counts, span_phrases[examples["source_start"]]
        frequencies, is_entry = phrase_frequencies[phrases], find_keys(self.dictionary_keys, keys) >= 0
        may_delete = (counts >= config.min_deletion_count) & (
            counts >= config.min_deletion_rate * frequencies
        )
        is_frequent = counts >= config.min_forward_probability * frequencies
        if length > 1 and length * len(span_keys) > config.singleton_pair_token_limit:
            is_frequent &= counts > 1
        rows = np.flatnonzero(np.where(examples["target_length"] > 0, is_frequent | is_entry, may_delete))

        discounted_counts = counts - config.discount * np.minimum(counts, 1)
        source_starts, target_starts = examples["source_start"][rows], examples["target_start"][rows]
        target_lengths = examples["target_length"][rows]
        word_offsets = compute_offsets(target_lengths)
        words = self.target.ids[expand_ranges(target_starts, target_lengths)]
        sources = self.source.ids[source_starts[:, None] + np.arange(length)]
        features, alignments, masks, keeps_placeholders, keeps_content = score_phrase_pairs(
            self.lexical_table, sources, word_offsets, words
        )
        masks[is_entry[rows], LINK_MASK] = 255  # The user vouches for every word of a dictionary entry.
        is_valid = keeps_placeholders & (keeps_content | is_entry[rows])
        features[:, Feature.FORWARD_PHRASE] = np.log(discounted_counts[rows] / frequencies[rows])
        features[:, Feature.PAIR_RARITY] = 1 / np.maximum(counts[rows], 1)
        features[:, Feature.SOURCE_RARITY] = 1 / frequencies[rows]
        features[:, Feature.DICTIONARY] = is_entry[rows]
        source_marks, target_marks = self.mark_offsets
        features[:, Feature.UNBALANCED_MARKS] = np.abs(
            (source_marks[source_starts + length] - source_marks[source_starts])
            - (target_marks[target_starts + target_lengths] - target_marks[target_starts])
        )

        scores = features @ get_default_weights()[:STORED_FEATURE_COUNT].astype(np.float32)
        order = np.flatnonzero(is_valid)
        order = order[np.lexsort((-scores[order], phrases[rows[order]]))]
        # A rare phrase's many options are variants of few occurrences.
        limits = np.minimum(2 * frequencies[rows[order]] + 2 * (length == 1), config.max_option_count)
        order = order[rank_within_groups(phrases[rows[order]]) < limits]
        rows = rows[order]
        orientations = [
            self._estimate_orientations(occurrences[side], pair_indices, phrases, rows)
            for side in ("previous_orientation", "next_orientation")
        ]
        return _Pairs(
            span_keys[examples["source_start"][rows]],
            examples["target_start"][rows],
            target_lengths[order],
            discounted_counts[rows].astype(np.float32),
            masks[order],
            features[order].astype(np.float16),
            np.hstack(orientations),
            alignments[expand_ranges(word_offsets[order], target_lengths[order])],
        )

    def _estimate_orientations(
        self,
        orientations: NDArray[np.uint8],
        pair_indices: NDArray[np.int64],
        phrases: NDArray[np.int64],
        rows: NDArray[np.int64],
    ) -> NDArray[np.float16]:
        """(rows, 3) log probabilities: of the pair, smoothed by its source phrase, smoothed by all pairs."""
        prior_weight = self.config.orientation_smoothing * len(self.alignments)
        totals = np.bincount(orientations, minlength=ORIENTATION_COUNT) + 1.0
        probabilities = (totals / totals.sum())[:, None]
        for groups, selected in ((phrases[pair_indices], phrases[rows]), (pair_indices, rows)):
            size = selected.max(initial=0) + 1
            counts = np.stack(
                [
                    np.bincount(groups[orientations == n], minlength=size)[selected]
                    for n in range(ORIENTATION_COUNT)
                ]
            )
            probabilities = (counts + prior_weight * probabilities) / (counts.sum(axis=0) + prior_weight)
        return np.log(probabilities.T).astype(np.float16)


def is_paired_mark(token: str) -> bool:
    """Whether `token` is a bracket or a quotation mark."""
    return token == '"' or unicodedata.category(token[0]) in ("Ps", "Pe")


def _count_target_phrases(
    target: Corpus, starts: NDArray[np.int32], lengths: NDArray[np.uint8]
) -> NDArray[np.int32]:
    """How often each span's phrase occurs in `target`. The empty phrase occurs at every token."""
    frequencies = np.full(len(starts), len(target.ids), np.int32)
    for length, keys in enumerate(iterate_span_keys(target.ids, target.offsets, MAX_TARGET_LENGTH), 1):
        rows = np.flatnonzero(lengths == length)
        phrase_keys, phrases = np.unique(keys[starts[rows]], return_inverse=True)
        sorted_keys = np.sort(keys)
        counts = np.searchsorted(sorted_keys, phrase_keys, "right") - np.searchsorted(
            sorted_keys, phrase_keys
        )
        frequencies[rows] = counts[phrases]
    return frequencies
