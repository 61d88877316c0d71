"""Minimum risk training (Smith and Eisner 2006) of the feature weights, on pooled samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from fairseq_blimo.smt.candidates import CandidateTranslations, compute_derivation_features, search_candidates
from fairseq_blimo.smt.decoder import SearchConfig
from fairseq_blimo.smt.features import OPTION_FEATURE_COUNT, Feature
from fairseq_blimo.smt.model import SmtModel
from fairseq_blimo.smt.ngram_matching import NgramStatistics, SentenceGroups, count_ngram_matches
from fairseq_blimo.smt.options import BatchOptions, SourceSentence, collect_options
from fairseq_blimo.smt.translation import DEFAULT_SEARCH
from fairseq_blimo.utils.ragged import compute_offsets, expand_offsets
from fairseq_blimo.utils.runtime import show_progress

_CALIBRATION_SEARCH = replace(DEFAULT_SEARCH, beam=8)
_INITIAL_LENGTH_SLOPE = 0.12
"""The usual change in log length for a unit change in the word count's weight."""
_MIN_LENGTH_SLOPE = 0.02
"""Below this the options offer no other length, and a larger weight would only select bad ones."""
_MAX_LENGTH_STEP = 1.5
_MIN_FEATURE_SCALE = 0.5
"""Without it, the weight of a feature that seldom varies would be nearly free to move."""


@dataclass(frozen=True, kw_only=True)
class TuningConfig:
    iteration_count: int = 3
    sample_count: int = 48
    temperature: float = 1.0
    """With `sample_count`: the translations of each sentence that an iteration adds to the pool."""
    wide_window: int = 10
    """Between a verb-final language and another, this gains 2 BLEU; between like ones it loses 1."""
    min_window_gain: float = 0.01
    """A smaller gain in chrF++ plus BLEU, each from 0 to 1, is noise."""
    bleu_weight: float = 1.0
    """Of BLEU beside chrF++, which alone rewards padding."""
    length_ratio: float = 1.01
    """Of the output to the references, as the geometric mean of the ratios of characters and of words."""
    length_penalty: float = 20.0
    """Times the squared error of that ratio."""
    length_tolerance: float = 0.008
    max_length_step_count: int = 5
    regularization: float = 1.2
    """The pull towards the initial weights, in sentences, so that a small tuning set moves them little."""
    sharpness: float = 2.0
    """Multiplies the scores, since a translator chooses where the expectation averages."""


class _Pool(NamedTuple):
    """Candidates of all iterations."""

    sentence_indices: NDArray[np.int64]
    features: NDArray[np.float64]
    statistics: NDArray[np.float64]
    """(candidates, 30): the three arrays of NgramStatistics, side by side."""


def tune_weights(
    model: SmtModel,
    sentences: Sequence[SourceSentence],
    references: Sequence[Sequence[str]],
    config: TuningConfig | None = None,
) -> SmtModel:
    """The model with weights that maximize chrF++ plus BLEU at about the references' length."""
    config = config or TuningConfig()
    tuning_set = _TuningSet(collect_options(model, sentences), references)
    # Samples differ little in length, so a large error in it is corrected first.
    model = _calibrate_length(
        model, tuning_set, replace(config, length_tolerance=5 * config.length_tolerance)
    )
    model = _select_window(model, tuning_set, config)
    initial_weights, pools = model.weights, []
    search = replace(DEFAULT_SEARCH, sample_count=config.sample_count, temperature=config.temperature)
    for _ in show_progress(range(config.iteration_count), "tuning"):
        candidates, statistics = tuning_set.translate(model, search)
        group_offsets = candidates.sentences.group_offsets
        features = compute_derivation_features(model, tuning_set.options, candidates)
        pools.append(_Pool(expand_offsets(group_offsets), features, statistics))
        pool = _Pool(*map(np.concatenate, zip(*pools, strict=True)))
        order = np.argsort(pool.sentence_indices, kind="stable")
        pool, chosen_statistics = _Pool._make(array[order] for array in pool), statistics[group_offsets[:-1]]
        weights = _minimize_risk(pool, chosen_statistics.sum(axis=0), model.weights, initial_weights, config)
        model = replace(model, weights=weights)
    return _calibrate_length(model, tuning_set, config)


class _TuningSet:
    def __init__(self, options: BatchOptions, references: Sequence[Sequence[str]]) -> None:
        word_ids = {word: word_id for word_id, word in enumerate(options.surface_forms)}
        words = [word_ids.setdefault(word, len(word_ids)) for words in references for word in words]
        offsets = compute_offsets(np.array([len(words) for words in references]))
        self.options = options
        self._references = SentenceGroups(np.array(words, np.int64), offsets, np.arange(len(offsets)))
        self._surface_forms = list(word_ids)

    def translate(
        self, model: SmtModel, search: SearchConfig
    ) -> tuple[CandidateTranslations, NDArray[np.float64]]:
        """The candidates, and their statistics as in `_Pool`."""
        candidates = search_candidates(model, self.options, search)
        return candidates, np.hstack(
            count_ngram_matches(candidates.sentences, self._references, self._surface_forms)
        )


def _select_window(model: SmtModel, tuning_set: _TuningSet, config: TuningConfig) -> SmtModel:
    def compute_gain(candidate: SmtModel) -> float:
        totals = tuning_set.translate(candidate, DEFAULT_SEARCH)[1].sum(axis=0)
        return float(_compute_gain(totals, replace(config, length_penalty=0)))

    wide_model = replace(model, window=config.wide_window)
    return wide_model if compute_gain(wide_model) > compute_gain(model) + config.min_window_gain else model


def _calibrate_length(model: SmtModel, tuning_set: _TuningSet, config: TuningConfig) -> SmtModel:
    """Move the weight of the word count, by the secant method, until the output has the right length."""
    slope, step, previous_error = _INITIAL_LENGTH_SLOPE, 0.0, 0.0
    for _ in range(config.max_length_step_count):
        totals = tuning_set.translate(model, _CALIBRATION_SEARCH)[1].sum(axis=0)
        error = float(
            np.log(NgramStatistics(*np.hsplit(totals, 3)).compute_length_ratio() / config.length_ratio)
        )
        if step:
            slope = (error - previous_error) / step
        if abs(error) <= config.length_tolerance or slope < _MIN_LENGTH_SLOPE:
            break
        step, previous_error = float(np.clip(-error / slope, -_MAX_LENGTH_STEP, _MAX_LENGTH_STEP)), error
        model = replace(model, weights=model.weights + step * (np.arange(len(Feature)) == Feature.WORDS))
    return model


def _minimize_risk(
    pool: _Pool,
    chosen_statistics: NDArray[np.float64],
    weights: NDArray[np.float64],
    initial_weights: NDArray[np.float64],
    config: TuningConfig,
) -> NDArray[np.float64]:
    """Maximize the score of the pool's expected statistics. `chosen_statistics` are those of `weights`."""
    sentences, sizes = pool.sentence_indices, np.bincount(pool.sentence_indices)
    starts = compute_offsets(sizes)[:-1]
    features = pool.features - (np.add.reduceat(pool.features, starts) / sizes[:, None])[sentences]
    # Parameters are in standard deviations of their features, which conditions the optimization.
    scales = np.maximum(features.std(axis=0), _MIN_FEATURE_SCALE)
    features *= config.sharpness / scales

    def compute_probabilities(parameters: NDArray[np.float64]) -> NDArray[np.float64]:
        scores = features @ parameters
        exponentials = np.exp(scores - np.maximum.reduceat(scores, starts)[sentences])
        return exponentials / np.add.reduceat(exponentials, starts)[sentences]

    # The search's choices differ from the pool's expectation by about this factor, in length above all.
    correction = chosen_statistics / np.maximum(
        compute_probabilities(weights * scales) @ pool.statistics, 1e-9
    )
    strength = config.regularization / len(sizes)

    def compute_loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        probabilities = compute_probabilities(parameters)
        totals = probabilities @ pool.statistics
        steps = 1e-5 * (totals + 1)
        gains = _compute_gain(correction * np.vstack([totals, totals + np.diag(steps)]), config)
        candidate_gains = pool.statistics @ ((gains[1:] - gains[0]) / steps)
        candidate_gains -= np.add.reduceat(probabilities * candidate_gains, starts)[sentences]
        offsets = parameters - initial_weights * scales
        loss = strength * offsets @ offsets - gains[0]
        return 100 * loss, 100 * (2 * strength * offsets - (probabilities * candidate_gains) @ features)

    # The search relies on language model and distortion costs never being rewards.
    lower_bounds = np.full(len(Feature), -np.inf)
    lower_bounds[OPTION_FEATURE_COUNT:] = 0.01 * scales[OPTION_FEATURE_COUNT:]
    bounds = [(bound, None) for bound in lower_bounds]
    result = minimize(compute_loss, weights * scales, jac=True, bounds=bounds, options={"maxiter": 30})
    return result.x / scales


def _compute_gain(totals: NDArray[np.float64], config: TuningConfig) -> NDArray[np.float64]:
    statistics = NgramStatistics(*np.hsplit(totals, 3))
    penalty = config.length_penalty * (statistics.compute_length_ratio() - config.length_ratio) ** 2
    return statistics.compute_chrf() + config.bleu_weight * statistics.compute_bleu() - penalty
