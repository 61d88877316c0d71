"""Translate each corpus with the other's language model, and re-estimate from the synthetic pairs."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.lexicon.translation_counts import TranslationCounts
from fairseq_blimo.mapping.cooccurrence.config import BackTranslationConfig
from fairseq_blimo.smt.decoder import SearchConfig, decode
from fairseq_blimo.smt.decoder_inputs import SourceSpans, TargetModels
from fairseq_blimo.smt.language_model import LanguageModel, score_word, train_language_model
from fairseq_blimo.smt.lexicon_table import build_lexicon_table
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.selection import sample_sentences
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.runtime import kernel
from fairseq_blimo.utils.sparse import (
    CsrArrays,
    SparseMatrix,
    build_sparse_matrix,
    get_row_indices,
    keep_top_k_per_row,
    replace_values,
    scale_matrix,
    transpose_matrix,
)

_UNALIGNED = -1


class BackTranslator:
    """Holds a language model of each corpus."""

    def __init__(
        self, source: Corpus, target: Corpus, config: BackTranslationConfig, rng: np.random.Generator
    ) -> None:
        self._source, self._target, self._config, self._rng = source, target, config, rng
        self._source_model, self._target_model = (
            train_language_model(
                sample_sentences(corpus, config.language_model_token_count, rng), config.language_model_order
            )
            for corpus in (source, target)
        )

    def translate_samples(self, counts: TranslationCounts) -> "SyntheticBitext":
        """Translate a new random sample of each corpus."""
        return SyntheticBitext(
            self._translate_sample(self._source, self._target_model, counts),
            self._translate_sample(self._target, self._source_model, counts.transpose()),
        )

    def _translate_sample(
        self, corpus: Corpus, model: LanguageModel, counts: TranslationCounts
    ) -> "_TranslatedSample":
        config = self._config
        sample = sample_sentences(corpus, config.sample_token_count, self._rng)
        source_count, target_count = counts.links.shape
        table = build_lexicon_table(
            counts, config.candidate_count, np.arange(target_count), config.insertion_count
        )
        unlinked_ids = np.flatnonzero(np.diff(counts.links.indptr) == 0)
        table = table.add_options(unlinked_ids, np.full(len(unlinked_ids), model.unknown), 0.0)
        # Every phrase is one word, and has that word's id.
        model_ids = np.arange(model.unknown + 2)
        options = table.to_phrase_options(source_count, model_ids, model_ids, config.word_bonus)
        spans = SourceSpans(sample.offsets, sample.ids[:, None].copy(), np.zeros(len(sample.ids), np.bool_))
        search = SearchConfig(
            beam=config.beam_size, window=config.reordering_window, early_pruning=config.early_pruning
        )
        derivations = decode(spans, options, TargetModels.from_word_model(model), search, "back-translating")
        output = derivations.expand_words(options)
        steps = derivations.steps[output.step_indices]
        source_ids = np.where(steps["start"] < steps["end"], sample.ids[steps["end"] - 1], _UNALIGNED)
        target_ids = options.words[output.word_indices]
        return _TranslatedSample(sample, target_ids, source_ids, output.offsets, model, counts, config)


class SyntheticBitext(NamedTuple):
    """Both directions of one round. Every estimate is their mean."""

    forward: "_TranslatedSample"
    backward: "_TranslatedSample"

    def estimate_links(self, matching: SparseMatrix) -> SparseMatrix:
        """Expected link counts in the whole corpora: the decoder's alignments, smoothed by `matching`."""
        backward = self.backward.estimate_links(transpose_matrix(matching))
        return (self.forward.estimate_links(matching) + transpose_matrix(backward)) / 2

    def score_fluency(self, matching: SparseMatrix) -> SparseMatrix:
        """How well each word's top translations in `matching` fit its translated contexts; the mean is 0."""
        backward = self.backward.score_fluency(transpose_matrix(matching))
        return (self.forward.score_fluency(matching) + transpose_matrix(backward)) / 2


class _TranslatedSample(NamedTuple):
    """One direction: real sentences, their word-aligned translations, and the models that produced them."""

    source: Corpus
    target_ids: IntArray
    source_ids: IntArray
    """The source word aligned to each of `target_ids`, or _UNALIGNED for an insertion."""
    offsets: IntArray
    """(sentences + 1,) into `target_ids`."""
    model: LanguageModel
    counts: TranslationCounts
    config: BackTranslationConfig

    def estimate_links(self, matching: SparseMatrix) -> SparseMatrix:
        _, source_counts, target_counts = self.counts
        is_aligned = (self.source_ids != _UNALIGNED) & (self.target_ids != self.model.unknown)
        observed = build_sparse_matrix(
            self.source_ids[is_aligned], self.target_ids[is_aligned], 1.0, matching.shape
        )
        sample_counts = np.bincount(self.source.ids, minlength=len(source_counts))
        prior_counts = self.config.prior_count + self.config.prior_count_per_occurrence * sample_counts
        max_rates = np.minimum(1, target_counts[matching.indices] / source_counts[get_row_indices(matching)])
        prior_links = scale_matrix(replace_values(matching, matching.data * max_rates), prior_counts)
        return scale_matrix(observed + prior_links, source_counts / (sample_counts + prior_counts))

    def score_fluency(self, matching: SparseMatrix) -> SparseMatrix:
        config = self.config
        candidates = keep_top_k_per_row(matching, config.fluency_candidate_count)
        totals, occurrence_counts = _sum_log_likelihood_ratios(
            self.target_ids.astype(np.int64),
            self.source_ids,
            self.offsets,
            CsrArrays.from_matrix(candidates),
            self.model,
            np.log(self.counts.target_counts),
            config.max_fluency_occurrences,
            config.fluency_noise_share,
        )
        rows = get_row_indices(candidates)
        scores = totals / (occurrence_counts[rows] + config.fluency_count_smoothing)
        return replace_values(candidates, scores - np.bincount(rows, scores)[rows] / np.bincount(rows)[rows])


@kernel
def _sum_log_likelihood_ratios(
    target_ids: IntArray,
    source_ids: IntArray,
    offsets: IntArray,
    candidates: CsrArrays,
    model: LanguageModel,
    log_target_counts: FloatArray,
    max_occurrences: int,
    noise_share: float,
) -> tuple[FloatArray, FloatArray]:
    """Substitute each candidate translation of a source word at the positions aligned to that word.

    A candidate's likelihood is that of itself and the next two words, over its unigram count. Returns
    (entries of `candidates`,) sums of the log ratio to the mean likelihood of the word's candidates, and the
    (source words,) number of occurrences summed.
    """
    totals, occurrence_counts = np.zeros(len(candidates.indices)), np.zeros(len(candidates.indptr) - 1)
    likelihoods, boundary = np.zeros(np.diff(candidates.indptr).max()), len(model.unigrams) - 2
    for sentence in range(len(offsets) - 1):
        state, stop = boundary, offsets[sentence + 1]
        for position in range(offsets[sentence], stop):
            source_id = source_ids[position]
            if source_id != _UNALIGNED and occurrence_counts[source_id] < max_occurrences:
                occurrence_counts[source_id] += 1
                first_entry = candidates.indptr[source_id]
                candidate_count = candidates.indptr[source_id + 1] - first_entry
                for slot in range(candidate_count):
                    candidate = candidates.indices[first_entry + slot] + 0
                    score, next_state = score_word(model, state, candidate)
                    for next_position in range(position + 1, min(position + 3, stop + 1)):
                        next_word = target_ids[next_position] if next_position < stop else boundary
                        log_probability, next_state = score_word(model, next_state, next_word)
                        score += log_probability
                    likelihoods[slot] = np.exp(score - log_target_counts[candidate])
                mean = likelihoods[:candidate_count].sum() / candidate_count
                for slot in range(candidate_count):
                    ratio = (1 - noise_share) * likelihoods[slot] / mean + noise_share
                    totals[first_entry + slot] += np.log(ratio)
            state = score_word(model, state, target_ids[position])[1]
    return totals, occurrence_counts
