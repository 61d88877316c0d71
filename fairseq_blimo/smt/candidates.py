"""The distinct translations that a search finds, and their features."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairseq_blimo.smt.decoder import Derivations, SearchConfig, decode
from fairseq_blimo.smt.decoder_inputs import DISCONTINUOUS, MONOTONE, ORIENTATION_COUNT, SWAP
from fairseq_blimo.smt.features import OPTION_FEATURE_COUNT, ORIENTATION_FEATURES, Feature
from fairseq_blimo.smt.language_model import score_sentences
from fairseq_blimo.smt.model import SmtModel
from fairseq_blimo.smt.ngram_matching import SentenceGroups
from fairseq_blimo.smt.options import BatchOptions
from fairseq_blimo.smt.phrase_keys import combine_keys, compute_phrase_keys
from fairseq_blimo.utils.ragged import compute_offsets, expand_offsets, expand_rows


class CandidateTranslations(NamedTuple):
    """Each sentence's first candidate is the search's choice."""

    derivations: Derivations
    derivation_indices: NDArray[np.int64]
    """(candidates,) the first derivation of each."""
    sentences: SentenceGroups
    word_indices: NDArray[np.int64]
    """For each of `sentences.words`, its index into the options' words."""


def search_candidates(model: SmtModel, options: BatchOptions, config: SearchConfig) -> CandidateTranslations:
    phrase_options = options.apply_weights(model.weights)
    config = replace(config, window=model.window, distortion=float(model.weights[Feature.DISTORTION]))
    derivations = decode(options.spans, phrase_options, model.target_models, config)
    offsets, word_indices, _ = derivations.expand_words(phrase_options)
    sentence_indices = np.arange(len(offsets) - 1) // (1 + config.sample_count)
    keys = combine_keys(compute_phrase_keys(options.words[word_indices], offsets), sentence_indices)
    first_indices = np.sort(np.unique(keys, return_index=True)[1])
    positions, lengths = expand_rows(offsets, first_indices)
    word_indices = word_indices[positions]
    group_offsets = compute_offsets(np.bincount(sentence_indices[first_indices]))
    sentences = SentenceGroups(options.words[word_indices], compute_offsets(lengths), group_offsets)
    return CandidateTranslations(derivations, first_indices, sentences, word_indices)


def compute_derivation_features(
    model: SmtModel, options: BatchOptions, candidates: CandidateTranslations
) -> NDArray[np.float64]:
    """(candidates, features), whose product with the weights is the decoder's score."""
    step_indices, step_counts = expand_rows(candidates.derivations.offsets, candidates.derivation_indices)
    steps, step_offsets = candidates.derivations.steps[step_indices], compute_offsets(step_counts)
    sentence_indices = expand_offsets(candidates.sentences.group_offsets)
    step_candidates, shape = expand_offsets(step_offsets), (len(step_counts), len(options.features))
    features = np.zeros((len(step_counts), len(Feature)))
    features[:, :OPTION_FEATURE_COUNT] = (
        csr_array((np.ones(len(steps), np.float32), steps["option"], step_offsets), shape) @ options.features
    )

    previous, is_first = np.roll(steps, 1), np.isin(np.arange(len(steps)), step_offsets)
    previous_ends = np.where(
        is_first, options.spans.offsets[sentence_indices[step_candidates]], previous["end"]
    )
    jumps = np.bincount(step_candidates, np.abs(steps["start"] - previous_ends), len(step_counts))
    final_jumps = options.spans.offsets[sentence_indices + 1] - steps["end"][step_offsets[1:] - 1]
    features[:, Feature.DISTORTION] = -jumps - final_jumps
    is_swap = (steps["end"] == previous["start"]) & ~is_first
    orientations = np.where(steps["start"] == previous_ends, MONOTONE, np.where(is_swap, SWAP, DISCONTINUOUS))
    for scored, columns, weights in (
        (steps, orientations, 1),
        (previous, orientations + ORIENTATION_COUNT, ~is_first),
    ):
        scores = options.orientations[scored["option"], columns] * weights
        np.add.at(features[:, ORIENTATION_FEATURES], (step_candidates, columns), scores.astype(np.float64))

    words, offsets = options.model_words[candidates.word_indices], candidates.sentences.offsets
    features[:, Feature.WORD_MODEL] = score_sentences(model.word_model, words, offsets)
    features[:, Feature.CLASS_MODEL] = score_sentences(model.class_model, model.word_classes[words], offsets)
    return features
