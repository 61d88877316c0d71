"""Decide whether a line-aligned corpus has misaligned spans. This is linear, and fast on a clean corpus."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.sentence.config import SentenceAlignerConfig
from fairseq_blimo.alignment.sentence.scoring import PairScorer, score_line_pairs
from fairseq_blimo.utils.runtime import kernel, parallel_map

_CONTROL_SHIFTS = (-7, 7)


def has_misaligned_spans(scorer: PairScorer, shifts: list[int], config: SentenceAlignerConfig) -> bool:
    """Whether enough lines score better with one of `shifts`, or as low as unrelated lines do."""
    lines = np.arange(len(scorer.source.lengths))

    def score_shift(source_lines: NDArray[np.int64], shift: int) -> NDArray[np.float64]:
        scores = score_line_pairs(scorer, source_lines, (source_lines + shift) % len(lines))
        return scores.clip(-config.max_pair_score, config.max_pair_score)

    scores, *shifted_scores = parallel_map(lambda shift: score_shift(lines, shift), [0, *shifts])
    is_suspect = np.zeros(len(lines), np.bool_)
    _mark_positive_spans(-scores, config.span_penalty, is_suspect)
    for start, stop in _find_runs(is_suspect):
        # Text of another domain can score low too, but then its pairs still beat shifted pairs.
        control = np.mean([score_shift(lines[start:stop], shift).sum() for shift in _CONTROL_SHIFTS])
        is_suspect[start:stop] = scores[start:stop].sum() < config.min_control_ratio * control
    for alternative_scores in shifted_scores:
        _mark_positive_spans(alternative_scores - scores, config.span_penalty, is_suspect)
    max_span_length = max((stop - start for start, stop in _find_runs(is_suspect)), default=0)
    return bool(
        is_suspect.mean() >= config.min_suspect_share or max_span_length >= config.min_long_span_length
    )


@kernel
def _mark_positive_spans(gains: NDArray[np.float64], penalty: float, is_marked: NDArray[np.bool_]) -> None:
    """Mark the spans that maximize the sum of their `gains` less `penalty` for each span."""
    gain, start, best_gain, stop = 0.0, 0, 0.0, 0
    for index in range(len(gains) + 1):
        gain += gains[index] if index < len(gains) else -np.inf
        if gain > best_gain:
            best_gain, stop = gain, index + 1
        if gain <= max(best_gain - penalty, 0):
            if best_gain > penalty:
                is_marked[start:stop] = True
            gain, start, best_gain = 0.0, index + 1, 0.0


def _find_runs(mask: NDArray[np.bool_]) -> list[list[int]]:
    """The start and stop of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
