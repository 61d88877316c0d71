"""A lexicon as a phrase table: noisy-channel options that translate, delete or insert a phrase."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.lexicon.translation_counts import TranslationCounts
from fairseq_blimo.smt.decoder_inputs import NO_PHRASE, PhraseOptions
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.sparse import get_row_indices, rank_within_rows

_MIN_RELATIVE_LINK_COUNT = 0.02
"""A translation needs this share of the links of the best one to become an option."""
_MIN_DELETION_RATE = 0.02
"""A source phrase can be deleted if more than this share of its occurrences is unaligned."""


class LexiconTable(NamedTuple):
    """One row per option, in any order."""

    source_ids: IntArray
    """NO_PHRASE for an insertion."""
    target_ids: IntArray
    """NO_PHRASE for a deletion."""
    scores: FloatArray
    """log p(source | target), to which the decoder adds the language model's log p(target)."""

    def add_options(self, source_ids: IntArray, target_ids: IntArray, score: float) -> "LexiconTable":
        scores = np.full(len(source_ids), score)
        return LexiconTable._make(map(np.append, self, (source_ids, target_ids, scores)))

    def to_phrase_options(
        self, source_count: int, target_offsets: IntArray, target_words: IntArray, word_bonus: float
    ) -> PhraseOptions:
        """The decoder's options. Target phrase n is target_words[target_offsets[n]:target_offsets[n + 1]].

        `word_bonus` is added for each target word. Phrase `source_count` holds the insertions.
        """
        is_insertion = self.source_ids == NO_PHRASE
        phrase_ids = np.where(is_insertion, source_count, self.source_ids)
        order = np.argsort(phrase_ids, kind="stable")
        target_ids = self.target_ids[order]
        lengths = np.where(target_ids == NO_PHRASE, 0, np.diff(target_offsets)[target_ids])
        word_offsets = np.r_[0, np.cumsum(lengths)]
        shifts = np.repeat(target_offsets[target_ids] - word_offsets[:-1], lengths)
        return PhraseOptions(
            np.r_[0, np.cumsum(np.bincount(phrase_ids, minlength=source_count + 1))],
            word_offsets,
            target_words[np.arange(word_offsets[-1]) + shifts].astype(np.int32),
            (self.scores[order] + word_bonus * lengths).astype(np.float32),
            insertion_phrase=source_count if is_insertion.any() else NO_PHRASE,
        )


def build_lexicon_table(
    counts: TranslationCounts, candidate_count: int, insertable_ids: IntArray, insertion_count: int
) -> LexiconTable:
    """Each source phrase's top translations and its deletion, and the most frequent insertions.

    Of `insertable_ids`, the `insertion_count` targets with the most unaligned occurrences can be inserted. A
    source phrase with no link gets no option.
    """
    links, source_counts, target_counts = counts
    rows, ranks = get_row_indices(links), rank_within_rows(links)
    max_link_counts = np.bincount(rows, links.data * (ranks == 0), links.shape[0])
    is_kept = (ranks < candidate_count) & (links.data >= _MIN_RELATIVE_LINK_COUNT * max_link_counts[rows])
    translations = links.indices[is_kept]

    unaligned_sources = source_counts - links.sum(axis=1)
    deletions = np.flatnonzero(
        (unaligned_sources > _MIN_DELETION_RATE * source_counts) & (max_link_counts > 0)
    )

    unaligned_targets = target_counts - links.sum(axis=0)
    insertions = insertable_ids[
        np.argsort(-unaligned_targets[insertable_ids], kind="stable")[:insertion_count]
    ]
    insertions = insertions[unaligned_targets[insertions] > 0]

    probabilities = np.r_[
        links.data[is_kept] / target_counts[translations],
        unaligned_sources[deletions] / target_counts.sum(),
        unaligned_targets[insertions] / target_counts[insertions],
    ]
    return LexiconTable(
        np.r_[rows[is_kept], deletions, np.full(len(insertions), NO_PHRASE)],
        np.r_[translations, np.full(len(deletions), NO_PHRASE), insertions],
        np.log(probabilities),
    )
