"""The translation options of a batch of sentences: phrase table rows, back-offs, copies and fixed spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.decoder_inputs import NO_PHRASE, ORIENTATION_COUNT, PhraseOptions, SourceSpans
from fairseq_blimo.smt.features import (
    OPTION_FEATURE_COUNT,
    ORIENTATION_FEATURES,
    STORED_FEATURE_COUNT,
    Feature,
)
from fairseq_blimo.smt.lexical_weights import COPY_MASK, LINK_MASK
from fairseq_blimo.smt.model import SmtModel
from fairseq_blimo.smt.phrase_keys import compute_phrase_keys, find_keys, find_span_phrases
from fairseq_blimo.utils.ragged import compute_offsets, expand_offsets, expand_ranges, expand_rows

_MAX_BACKOFF_COUNT = 2
"""A word seen at most this often also takes the translations of related words."""
_BACKOFF_OPTION_COUNT = 5
_MIN_NAME_COPY_RATE = 0.5
"""A name that the training text copies this often is always copied."""
_COPY_ORIENTATIONS = np.log([0.7, 0.1, 0.2] * 2)
_BIT_COUNTS = np.array([mask.bit_count() for mask in range(256)])


class FixedSpan(NamedTuple):
    """Source tokens start:end, which must be translated as `tokens`."""

    start: int
    end: int
    tokens: Sequence[str]


class SourceSentence(NamedTuple):
    tokens: Sequence[str]
    is_name: Sequence[bool]
    is_ordered: Sequence[bool]
    """The tokens that keep their order among themselves, such as format codes."""
    is_wall: Sequence[bool]
    """The tokens that no phrase is moved across, such as tags and brackets."""
    fixed_spans: Sequence[FixedSpan] = ()


class _Rows(NamedTuple):
    """Options in any order."""

    starts: NDArray[Any]
    lengths: NDArray[Any]
    features: NDArray[np.float32]
    orientations: NDArray[np.float32]
    word_counts: NDArray[Any]
    words: NDArray[Any]
    """(target words,)"""
    source_indices: NDArray[Any]
    """(target words,) the linked token of the batch, or -1."""


@dataclass(frozen=True, eq=False)
class BatchOptions:
    """The decoder's input before weighting. Each span with an option is a source phrase of its own."""

    spans: SourceSpans
    offsets: NDArray[np.int64]
    word_offsets: NDArray[np.int64]
    words: NDArray[np.int64]
    """Indices into `surface_forms`."""
    surface_forms: list[str]
    model_words: NDArray[np.int32]
    """`words` as the language model's ids."""
    source_indices: NDArray[np.int64]
    features: NDArray[np.float32]
    orientations: NDArray[np.float32]

    def apply_weights(self, weights: NDArray[np.float64]) -> PhraseOptions:
        weights32 = weights.astype(np.float32)
        scores = np.einsum("ij,j->i", self.features, weights32[:OPTION_FEATURE_COUNT])
        orientation_scores = self.orientations * weights32[ORIENTATION_FEATURES]
        return PhraseOptions(self.offsets, self.word_offsets, self.model_words, scores, orientation_scores)


def collect_options(model: SmtModel, sentences: Sequence[SourceSentence]) -> BatchOptions:
    """Options that cover every token, and that keep each fixed span and each name that must be copied."""
    collector = _OptionCollector(model, sentences)
    table_rows, fixed_rows = collector.collect_table_rows(), collector.collect_fixed_rows()
    parts = table_rows, fixed_rows, collector.collect_backoff_rows(), collector.collect_copy_rows(table_rows)
    rows = _Rows(*map(np.concatenate, zip(*parts, strict=True)))

    span_indices = rows.starts * model.max_phrase_length + rows.lengths - 1
    order = np.argsort(span_indices, kind="stable")
    spans, option_counts = np.unique(span_indices, return_counts=True)
    phrases = np.full((len(collector.tokens), model.max_phrase_length), NO_PHRASE, np.int32)
    phrases.flat[spans] = np.arange(len(spans))
    word_indices, word_counts = expand_rows(compute_offsets(rows.word_counts), order)
    # The batch numbers its own words, so that nothing later depends on the vocabulary's size.
    word_ids, words = np.unique(rows.words[word_indices], return_inverse=True)
    surface_forms = collector.get_surface_forms(word_ids)
    word_offsets, features = compute_offsets(word_counts), rows.features[order]
    character_counts = np.fromiter(map(len, surface_forms), np.int64)[words]
    features[:, Feature.CHARACTERS] = np.diff(compute_offsets(character_counts)[word_offsets])
    features[:, Feature.PHRASES], features[:, Feature.WORDS] = 1, word_counts
    features[:, Feature.DELETIONS] = word_counts == 0
    is_ordered = np.array([flag for sentence in sentences for flag in sentence.is_ordered], np.bool_)
    is_wall = np.array([flag for sentence in sentences for flag in sentence.is_wall], np.bool_)
    is_known = word_ids < len(model.target_vocabulary)
    return BatchOptions(
        SourceSpans(collector.offsets, phrases, is_ordered, is_wall),
        compute_offsets(option_counts),
        word_offsets,
        words,
        surface_forms,
        np.where(is_known, word_ids, model.word_model.unknown).astype(np.int32)[words],
        rows.source_indices[word_indices],
        features,
        rows.orientations[order],
    )


class _OptionCollector:
    def __init__(self, model: SmtModel, sentences: Sequence[SourceSentence]) -> None:
        self._model, vocabulary = model, model.source_vocabulary
        self.tokens = [token for sentence in sentences for token in sentence.tokens]
        self.offsets = compute_offsets(np.array([len(sentence.tokens) for sentence in sentences]))
        self._ids = np.array([vocabulary.index.get(token, -1) for token in self.tokens], np.int32)
        self._counts = np.where(self._ids >= 0, vocabulary.counts[self._ids], 0)
        self._copy_rates = (np.where(self._ids >= 0, model.copy_counts[self._ids], 0) + 0.5) / (
            self._counts + 1
        )
        self._is_name = np.array([flag for sentence in sentences for flag in sentence.is_name], np.bool_)
        self._must_copy = self._is_name & (self._copy_rates >= _MIN_NAME_COPY_RATE)
        # A name beside a name that is copied is often a part of it, even if it is also an ordinary word.
        is_first = np.isin(np.arange(len(self.tokens)), self.offsets)
        self._is_name_part = self._is_name & (
            np.roll(self._must_copy, 1) & ~is_first | np.roll(self._must_copy & ~is_first, -1)
        )
        self._new_words: dict[str, int] = {}

        self._is_fixed = np.zeros(len(self.tokens), np.bool_)
        self._fixed_spans = []
        for sentence, offset in zip(sentences, self.offsets.tolist(), strict=False):
            for start, end, tokens in sentence.fixed_spans:
                self._fixed_spans.append(FixedSpan(offset + start, offset + end, tokens))
                self._is_fixed[offset + start : offset + end] = True
        self._fix_rare_names()

    def _fix_rare_names(self) -> None:
        """Keep a run of names together if it has an unknown one, which the language model cannot order."""
        is_free_name = self._must_copy & ~self._is_fixed
        continues_run = is_free_name & np.roll(is_free_name, 1)
        continues_run[self.offsets[self.offsets < len(self.tokens)]] = False
        starts = np.flatnonzero(is_free_name & ~continues_run)
        ends = np.flatnonzero(is_free_name & ~np.roll(continues_run, -1)) + 1
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            if self._ids[start:end].min() < 0:
                self._fixed_spans.append(FixedSpan(start, end, self.tokens[start:end]))
                self._is_fixed[start:end] = True

    def collect_table_rows(self) -> _Rows:
        table = self._model.phrase_table
        unused_id = len(self._model.source_vocabulary)
        ids = np.where(self._is_fixed | (self._ids < 0), unused_id, self._ids).astype(np.int32)
        phrases = find_span_phrases(table.keys, ids, self.offsets, self._model.max_phrase_length)
        starts, last_positions = np.nonzero(phrases != NO_PHRASE)
        pairs, pair_counts = expand_rows(table.offsets, phrases[starts, last_positions])
        starts, lengths = np.repeat(starts, pair_counts), np.repeat(last_positions + 1, pair_counts)
        span_masks, masks = (1 << lengths) - 1, table.masks[pairs]
        name_masks = self._pack_flags(self._is_name)[starts] & span_masks
        lost_names = self._pack_flags(self._must_copy)[starts] & span_masks & ~masks[:, COPY_MASK]
        is_kept = lost_names | name_masks & ~masks[:, LINK_MASK] == 0
        rows = self._gather_pairs(pairs[is_kept], starts[is_kept], lengths[is_kept])
        copied_names = (name_masks & masks[:, COPY_MASK])[is_kept]
        rows.features[:, Feature.COPIED_NAMES] = _BIT_COUNTS[copied_names]
        copied_parts = copied_names & self._pack_flags(self._is_name_part)[rows.starts]
        rows.features[:, Feature.COPIED_NAME_PARTS] = _BIT_COUNTS[copied_parts]
        return rows

    def collect_backoff_rows(self) -> _Rows:
        table, find_related = self._model.phrase_table, self._model.related_words.find_related
        is_rare = (self._counts <= _MAX_BACKOFF_COUNT) & ~self._is_name & ~self._is_fixed
        related = [
            (token, *word)
            for token in np.flatnonzero(is_rare).tolist()
            if self.tokens[token][:1].isalpha()
            for word in find_related(self.tokens[token])
        ]
        starts, distances, ids = np.array(related).reshape(-1, 3).T
        phrases = find_keys(table.keys, compute_phrase_keys(ids.astype(np.int32), np.arange(len(ids) + 1)))
        pair_counts = np.minimum(table.offsets[phrases + 1] - table.offsets[phrases], _BACKOFF_OPTION_COUNT)
        pair_counts[phrases == NO_PHRASE] = 0
        pairs, parents = (
            expand_ranges(table.offsets[phrases], pair_counts),
            expand_offsets(compute_offsets(pair_counts)),
        )
        # A related word's deletion would lose this word, and its copy would write another name.
        is_kept = (table.word_offsets[pairs + 1] > table.word_offsets[pairs]) & (
            table.masks[pairs, COPY_MASK] == 0
        )
        pairs, parents = pairs[is_kept], parents[is_kept]
        rows = self._gather_pairs(pairs, starts[parents].astype(np.int64), np.ones(len(pairs), np.int64))
        rows.features[:, Feature.BACKOFFS], rows.features[:, Feature.BACKOFF_DISTANCE] = 1, distances[parents]
        rows.features[:, Feature.DICTIONARY] = 0
        return rows

    def collect_copy_rows(self, table_rows: _Rows) -> _Rows:
        """A copy of each name, and of each token that has no translation of its own."""
        needs_copy = ~self._is_fixed
        needs_copy[table_rows.starts[(table_rows.lengths == 1) & (table_rows.word_counts > 0)]] = False
        starts = np.flatnonzero(needs_copy | (self._is_name & ~self._is_fixed))
        rows = self._build_rows(starts, [[self.tokens[start]] for start in starts.tolist()], starts)
        rows.features[:, Feature.COPIES], rows.features[:, Feature.COPIED_NAMES] = 1, self._is_name[starts]
        rows.features[:, Feature.COPIED_NAME_PARTS] = self._is_name_part[starts]
        rows.features[:, Feature.COPY_RATE] = np.log(self._copy_rates[starts])
        return rows

    def collect_fixed_rows(self) -> _Rows:
        """The first token of a fixed span writes the whole translation, and the others write nothing."""
        starts: list[int] = []
        translations: list[Sequence[str]] = []
        source_indices: list[int] = []
        for start, end, tokens in self._fixed_spans:
            starts += range(start, end)
            translations += [tokens, *[()] * (end - start - 1)]
            source_indices += [min(start + position, end - 1) for position in range(len(tokens))]
        return self._build_rows(np.array(starts, np.int64), translations, np.array(source_indices, np.int64))

    def get_surface_forms(self, word_ids: NDArray[np.int64]) -> list[str]:
        words, new_words = self._model.target_vocabulary.words, list(self._new_words)
        return [words[n] if n < len(words) else new_words[n - len(words)] for n in word_ids.tolist()]

    def _pack_flags(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For each token, the flags from there on as the bits of a copy mask."""
        return sum(
            (np.roll(flags, -bit) * (1 << bit) for bit in range(1, self._model.max_phrase_length)), flags * 1
        )

    def _gather_pairs(self, pairs: NDArray[np.int64], starts: NDArray[Any], lengths: NDArray[Any]) -> _Rows:
        table = self._model.phrase_table
        features = np.zeros((len(pairs), OPTION_FEATURE_COUNT), np.float32)
        features[:, :STORED_FEATURE_COUNT] = table.features[pairs]
        word_indices, word_counts = expand_rows(table.word_offsets, pairs)
        positions = table.alignments[word_indices]
        source_indices = np.where(positions >= 0, np.repeat(starts, word_counts) + positions, -1)
        orientations = table.orientations[pairs].astype(np.float32)
        return _Rows(
            starts, lengths, features, orientations, word_counts, table.words[word_indices], source_indices
        )

    def _build_rows(
        self,
        starts: NDArray[np.int64],
        translations: Sequence[Sequence[str]],
        source_indices: NDArray[np.int64],
    ) -> _Rows:
        index, new_words = self._model.target_vocabulary.index, self._new_words
        words = [
            index[word] if word in index else len(index) + new_words.setdefault(word, len(new_words))
            for translation in translations
            for word in translation
        ]
        return _Rows(
            starts,
            np.ones_like(starts),
            np.zeros((len(starts), OPTION_FEATURE_COUNT), np.float32),
            np.broadcast_to(_COPY_ORIENTATIONS, (len(starts), 2 * ORIENTATION_COUNT)).astype(np.float32),
            np.fromiter(map(len, translations), np.int64),
            np.array(words, np.int64),
            source_indices,
        )
