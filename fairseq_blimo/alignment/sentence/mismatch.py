"""Find isolated sentence pairs that are plainly not translations."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.sentence.config import SentenceAlignerConfig
from fairseq_blimo.alignment.sentence.scoring import build_length_scorer, score_line_pairs, train_pair_scorer
from fairseq_blimo.text.corpus import Corpus

_ITERATION_COUNT = 20


def find_mismatched_pairs(
    source: Corpus, target: Corpus, config: SentenceAlignerConfig | None = None
) -> NDArray[np.bool_]:
    """(pairs,): true where the pair is probably wrong. The share of wrong pairs is estimated by EM."""
    config = config or SentenceAlignerConfig()
    lines = np.arange(len(source))
    if len(lines) < config.min_line_count:
        return np.zeros(len(lines), np.bool_)
    scorer = train_pair_scorer(build_length_scorer(source, target, config), source, target, lines, config)
    scores = score_line_pairs(scorer, lines, lines)
    likelihood_ratios, mismatch_rate = np.exp(scores.clip(-50, 50)), 0.05
    for _ in range(_ITERATION_COUNT):
        posteriors = mismatch_rate / (mismatch_rate + (1 - mismatch_rate) * likelihood_ratios)
        mismatch_rate = min(float(posteriors.mean()), 0.5)
    return posteriors > config.min_mismatch_posterior
