"""Context-free estimates of options and of untranslated spans, which make hypotheses comparable."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.decoder_inputs import NO_PHRASE, PhraseOptions, TargetModels, score_words
from fairseq_blimo.smt.language_model import EMPTY_CONTEXT
from fairseq_blimo.utils.runtime import kernel

IMPOSSIBLE = -1e30
_CONTEXT_DISCOUNT = 0.7
"""In context, a word costs about this share of its unigram cost."""


class OptionRanking(NamedTuple):
    order: NDArray[np.int32]
    """(options,) each phrase's options by descending upper bound."""
    upper_bounds: NDArray[np.float32]
    """(options,) in that order: the score in a favourable context."""
    phrase_estimates: NDArray[np.float32]
    """(phrases,) the best option's score in a typical context."""


def rank_options(options: PhraseOptions, models: TargetModels, early_pruning: float) -> OptionRanking:
    """Score every option without context."""
    ranking = OptionRanking(
        np.empty(len(options.scores), np.int32),
        np.empty(len(options.scores), np.float32),
        np.full(len(options.offsets) - 1, IMPOSSIBLE, np.float32),
    )
    _fill_ranking(options, models, float(early_pruning), ranking)
    return ranking


@kernel
def _fill_ranking(
    options: PhraseOptions, models: TargetModels, early_pruning: float, ranking: OptionRanking
) -> None:
    order, upper_bounds, words = ranking.order, ranking.upper_bounds, options.words
    for phrase in range(len(options.offsets) - 1):
        for option in range(options.offsets[phrase], options.offsets[phrase + 1]):
            start, end = options.word_offsets[option], options.word_offsets[option + 1]
            second, context = min(start + 1, end), np.int64(EMPTY_CONTEXT).item()
            head, word_state, class_state = score_words(models, words, start, second, context, context)
            score = (
                options.scores[option] + score_words(models, words, second, end, word_state, class_state)[0]
            )
            estimate = score + _CONTEXT_DISCOUNT * head
            ranking.phrase_estimates[phrase] = max(ranking.phrase_estimates[phrase], estimate)
            upper_bound, rank = score + early_pruning * head, option
            while rank > options.offsets[phrase] and upper_bounds[rank - 1] < upper_bound:
                order[rank], upper_bounds[rank] = order[rank - 1], upper_bounds[rank - 1]
                rank -= 1
            order[rank], upper_bounds[rank] = option, upper_bound


@kernel
def estimate_future_scores(
    phrases: NDArray[np.int32], phrase_estimates: NDArray[np.float32], future_scores: NDArray[np.float64]
) -> None:
    """The best monotone score of every span shorter than the window, and of every suffix."""
    window = future_scores.shape[1] - 1
    for start in range(len(phrases), -1, -1):
        for length in range(window + 1):
            is_empty = length == 0 or (length == window and start == len(phrases))
            future_scores[start, length] = 0.0 if is_empty else IMPOSSIBLE
        for length in range(1, min(phrases.shape[1], len(phrases) - start) + 1):
            phrase = phrases[start, length - 1]
            if phrase != NO_PHRASE:
                for total in range(min(length, window), window + 1):
                    rest = future_scores[start + length, window if total == window else total - length]
                    future_scores[start, total] = max(
                        future_scores[start, total], phrase_estimates[phrase] + rest
                    )


@kernel
def sum_future_scores(future_scores: NDArray[np.float64], gap: int, coverage: int) -> float:
    total = 0.0
    while coverage:
        length = 0
        while not coverage & 1:
            length, coverage = length + 1, coverage >> 1
        total += future_scores[gap, length]
        gap += length
        while coverage & 1:
            gap, coverage = gap + 1, coverage >> 1
    return total + future_scores[gap, future_scores.shape[1] - 1]
