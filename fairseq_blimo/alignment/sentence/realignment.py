"""Find and repair the spans of a line-aligned corpus in which line n does not translate line n."""

import logging
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.sentence.config import SentenceAlignerConfig
from fairseq_blimo.alignment.sentence.detection import has_misaligned_spans
from fairseq_blimo.alignment.sentence.lengths import are_lengths_parallel, correlate_lengths
from fairseq_blimo.alignment.sentence.scoring import PairScorer, build_length_scorer, train_pair_scorer
from fairseq_blimo.alignment.sentence.viterbi import align_lines
from fairseq_blimo.text.corpus import Corpus

logger = logging.getLogger(__name__)

_MAX_REPORTED_SPAN_COUNT = 10
_MAX_SHIFT_COUNT = 4


class LinePairs(NamedTuple):
    """Source line source_lines[n] translates target line target_lines[n]. Both increase, from 0."""

    source_lines: NDArray[np.int64]
    target_lines: NDArray[np.int64]


def realign_lines(
    source: Corpus,
    target: Corpus,
    line_numbers: NDArray[np.int64] | None = None,
    config: SentenceAlignerConfig | None = None,
) -> LinePairs:
    """Pair line n with line n, except in shifted spans, which are realigned, and unrelated ones, left out.

    The corpora have equally many lines. A warning names each changed span, by `line_numbers` if given.
    """
    config = config or SentenceAlignerConfig()
    lines = np.arange(len(source))
    if len(lines) < config.min_line_count:
        return LinePairs(lines, lines)
    scorer = build_length_scorer(source, target, config)
    likely_shifts = _find_likely_shifts(scorer, config)
    shifts = list(dict.fromkeys([-1, 1, *likely_shifts]))
    are_lengths_decisive = (
        len(lines) * config.min_suspect_share >= config.min_long_span_length
        and scorer.length_correlation >= config.decisive_length_correlation
    )
    if are_lengths_decisive and not has_misaligned_spans(scorer, shifts, config):
        return LinePairs(lines, lines)
    scorer = train_pair_scorer(scorer, source, target, lines, config)
    if likely_shifts:
        scorer = scorer._replace(
            length_correlation=max(scorer.length_correlation, config.initial_length_correlation)
        )
    if not has_misaligned_spans(scorer, shifts, config):
        return LinePairs(lines, lines)

    max_shift = config.min_band_width + min(max(map(abs, shifts)), config.max_cell_count // (2 * len(lines)))
    matches = align_lines(scorer, max_shift, config)
    for _ in range(config.retraining_count):
        scorer = train_pair_scorer(scorer, source, target, matches, config)
        matches = align_lines(scorer, max_shift, config)
    pairs = LinePairs(lines[matches >= 0], matches[matches >= 0])
    lengths = scorer.source.lengths[pairs.source_lines], scorer.target.lengths[pairs.target_lines]
    if len(scorer.match_weights) < config.min_anchor_count and not are_lengths_parallel(*lengths):
        return LinePairs(lines, lines)  # The texts are unrelated, and the path has only fitted noise.
    _report_spans(matches, source.name, target.name, lines + 1 if line_numbers is None else line_numbers)
    return pairs


def _find_likely_shifts(scorer: PairScorer, config: SentenceAlignerConfig) -> list[int]:
    """The non-zero shifts at which the two sides' lengths correlate significantly, strongest first."""
    correlations = correlate_lengths(scorer.source.lengths, scorer.target.lengths)
    correlations[0] = 0
    peaks = np.flatnonzero(correlations > config.min_shift_z_score / np.sqrt(len(scorer.source.lengths)))
    peaks = peaks[np.argsort(-correlations[peaks])][:_MAX_SHIFT_COUNT]
    return np.where(peaks > len(correlations) // 2, peaks - len(correlations), peaks).tolist()


def _report_spans(
    matches: NDArray[np.int64], source_name: str, target_name: str, line_numbers: NDArray[np.int64]
) -> None:
    shifts = np.where(matches >= 0, matches - np.arange(len(matches)), len(matches))
    starts = np.flatnonzero(np.diff(shifts, prepend=len(matches) + 1)).tolist()
    spans = [
        (first, stop - 1)
        for first, stop in zip(starts, [*starts[1:], len(matches)], strict=True)
        if shifts[first]
    ]

    def format_lines(first: int, last: int) -> str:
        return (
            f"line {line_numbers[first]}"
            if first == last
            else f"lines {line_numbers[first]}-{line_numbers[last]}"
        )

    for first, last in sorted(sorted(spans, key=lambda span: span[0] - span[1])[:_MAX_REPORTED_SPAN_COUNT]):
        if matches[first] < 0:
            logger.warning(
                "left out %s of %s: no translation found in %s",
                format_lines(first, last),
                source_name,
                target_name,
            )
        else:
            logger.warning(
                "realigned %s of %s with %s of %s",
                format_lines(first, last),
                source_name,
                format_lines(matches[first], matches[last]),
                target_name,
            )
    if len(spans) > _MAX_REPORTED_SPAN_COUNT:
        logger.warning("realigned or left out %d shorter spans too", len(spans) - _MAX_REPORTED_SPAN_COUNT)
