"""Translates tokenized sentences with a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairseq_blimo.smt.beam_search import SAMPLES_PER_TEMPERATURE
from fairseq_blimo.smt.candidates import compute_derivation_features, search_candidates
from fairseq_blimo.smt.decoder import SearchConfig
from fairseq_blimo.smt.model import SmtModel
from fairseq_blimo.smt.options import SourceSentence, collect_options
from fairseq_blimo.utils.ragged import expand_offsets

DEFAULT_SEARCH = SearchConfig(beam=16, early_pruning=0.7)
"""A wider search gains under 0.1 chrF++. The model sets `window` and `distortion`."""


class Hypothesis(NamedTuple):
    tokens: list[str]
    source_indices: list[int]
    """For each token, the position of the source token that it translates, or -1."""
    score: float
    """The weighted sum of its features."""


def translate_sentences(
    model: SmtModel,
    sentences: Sequence[SourceSentence],
    config: SearchConfig = DEFAULT_SEARCH,
    count: int = 1,
) -> list[list[Hypothesis]]:
    """Up to `count` distinct translations of each sentence: the best, then the best of many samples."""
    if not sentences:
        return []
    if count > 1:
        config = replace(config, sample_count=4 * (count + SAMPLES_PER_TEMPERATURE))
    options = collect_options(model, sentences)
    candidates = search_candidates(model, options, config)
    words, offsets, group_offsets = candidates.sentences
    sentence_indices = expand_offsets(group_offsets)
    scores = np.einsum("ij,j->i", compute_derivation_features(model, options, candidates), model.weights)
    # Recombination ignores one orientation feature, so a sample may score slightly above the search's choice.
    scores = np.minimum(scores, scores[group_offsets[sentence_indices]])
    source_indices = options.source_indices[candidates.word_indices]

    def build_hypothesis(candidate: int) -> Hypothesis:
        span = slice(offsets[candidate], offsets[candidate + 1])
        return Hypothesis(
            [options.surface_forms[word] for word in words[span].tolist()],
            np.maximum(
                source_indices[span] - options.spans.offsets[sentence_indices[candidate]], -1
            ).tolist(),
            float(scores[candidate]),
        )

    rankings = np.split(np.lexsort((-scores, sentence_indices)), group_offsets[1:-1])
    return [list(map(build_hypothesis, ranking[:count])) for ranking in rankings]
