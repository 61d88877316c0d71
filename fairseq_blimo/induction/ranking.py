"""From the aligner's expected counts to each word's best translations and their scores."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.aligner import LexicalModel
from fairseq_blimo.alignment.word.link_counts import LinkCounts
from fairseq_blimo.induction.backoff import Proposals, propose_backoff_candidates
from fairseq_blimo.induction.base_forms import pool_inflected_forms
from fairseq_blimo.induction.config import InductionConfig, RankingConfig
from fairseq_blimo.matching.word_pairs import (
    IdPairs,
    ScoredPairs,
    compute_ranks_within_source,
    decode_pair_keys,
    encode_pair_keys,
    is_pair_in,
)


def rank_translations(model: LexicalModel, forbidden: IdPairs, config: InductionConfig) -> ScoredPairs:
    """Each source word's best translations, scored by their probability of being correct."""
    ranking, features = config.ranking, model.features
    proposals = [_propose_associated_words(model, ranking)]
    if config.ingredients.guesses:
        proposals += propose_backoff_candidates(model, ranking)
    counts, is_linked, pseudo_counts = _merge_proposals(model.expected_counts, proposals)
    source_ids, target_ids, link_counts = counts
    spelling_ratios = np.empty(len(link_counts), np.float32)
    spelling_ratios[is_linked] = model.spelling_ratios
    spelling_ratios[~is_linked] = features.compute_spelling_ratios(
        source_ids[~is_linked], target_ids[~is_linked]
    )
    tempered = spelling_ratios**ranking.cognate_exponent
    support = (
        link_counts
        + pseudo_counts
        + ranking.cognate_weight * tempered / (tempered + ranking.cognate_half_saturation)
    )

    is_candidate = (is_linked | (support > ranking.min_support)) & ~is_pair_in(
        source_ids, target_ids, forbidden
    )
    counts = LinkCounts(source_ids[is_candidate], target_ids[is_candidate], link_counts[is_candidate])
    weights = _compute_weights(model, counts, support[is_candidate], spelling_ratios[is_candidate], config)
    pairs = ScoredPairs(counts.source_ids, counts.target_ids, weights, counts.counts)
    top_k = ranking.one_to_one_candidate_count if config.one_to_one else config.top_k
    return _score_top_pairs(pairs, model.source_statistics.counts, top_k, ranking)


def _compute_weights(
    model: LexicalModel,
    counts: LinkCounts,
    support: NDArray[np.float32],
    spelling_ratios: NDArray[np.float32],
    config: InductionConfig,
) -> NDArray[np.float32]:
    """Support times exclusiveness, times spelling and affix factors that weaken as a word gains links."""
    (source_ids, target_ids, link_counts), ranking = counts, config.ranking
    target_forms, affixes = model.features.target_forms, model.features.compute_affix_features(counts)
    source_totals = np.bincount(source_ids, link_counts).astype(np.float32)
    target_totals = np.bincount(target_ids, link_counts).astype(np.float32) + ranking.target_smoothing
    priors = (
        (1 + np.minimum(spelling_ratios, ranking.max_spelling_ratio)) ** ranking.spelling_exponent
        * affixes.suffix_lifts**ranking.suffix_exponent
        * (1 + ranking.stem_weight * affixes.stem_probabilities)
    )
    prior_exponents = 0.5 + 0.5 / (1 + source_totals / ranking.prior_decay_link_count)
    exclusiveness = support / target_totals[target_ids]
    weights = support * exclusiveness**ranking.exclusiveness_exponent * priors ** prior_exponents[source_ids]
    if config.ingredients.morphology:
        pooled = pool_inflected_forms(counts, weights, affixes.suffix_lifts, target_forms, ranking)
        weights += ranking.base_form_weight * pooled
    weights *= (
        target_forms.lengths.clip(1, ranking.min_full_weight_length) / ranking.min_full_weight_length
    )[target_ids]

    copies = np.flatnonzero(model.features.find_copies(source_ids, target_ids))
    token_counts = model.source_statistics.counts[source_ids[copies]] + ranking.copy_rate_smoothing
    relative_copy_rates = (
        link_counts[copies] / ranking.min_copy_rate + ranking.copy_rate_smoothing
    ) / token_counts
    weights[copies] *= np.minimum(relative_copy_rates, 1) ** ranking.copy_penalty_exponent
    return np.maximum(weights, np.finfo(np.float32).tiny)


def _propose_associated_words(model: LexicalModel, config: RankingConfig) -> Proposals:
    ids, cosines = model.source_candidates
    rows, slots = np.nonzero(ids[:, : config.association_candidate_count] >= 0)
    return Proposals(
        encode_pair_keys(rows, ids[rows, slots]), config.association_weight * cosines[rows, slots]
    )


def _merge_proposals(
    counts: LinkCounts, proposals: list[Proposals]
) -> tuple[LinkCounts, NDArray[np.bool_], NDArray[np.float32]]:
    """The union of all pairs, whether each is in `counts`, and the sum of its pseudo-counts."""
    keys = np.concatenate(
        [encode_pair_keys(counts.source_ids, counts.target_ids), *(part.keys for part in proposals)]
    )
    pseudo_counts = np.concatenate(
        [np.zeros_like(counts.counts), *(part.pseudo_counts for part in proposals)]
    )
    order = np.argsort(keys, kind="stable")  # The parts are nearly sorted runs, which this sort merges.
    keys = keys[order]
    is_first = np.diff(keys, prepend=-1) != 0
    is_linked = order[is_first] < len(counts.counts)
    link_counts = np.zeros(len(is_linked), np.float32)
    link_counts[is_linked] = counts.counts
    sums = np.bincount(np.cumsum(is_first) - 1, pseudo_counts[order]).astype(np.float32)
    return LinkCounts(*decode_pair_keys(keys[is_first]), link_counts), is_linked, sums


def _score_top_pairs(
    pairs: ScoredPairs, source_counts: NDArray[np.float32], top_k: int, config: RankingConfig
) -> ScoredPairs:
    """Keep the `top_k` pairs of each source word, and convert their weights to probabilities."""
    total_weights = np.bincount(pairs.source_ids, pairs.scores)
    # The bits of a positive float sort as the float does, which makes this one integer sort.
    descending_keys = np.iinfo(np.int32).max - pairs.scores.astype(np.float32).view(np.int32)
    order = np.argsort(encode_pair_keys(pairs.source_ids, descending_keys), kind="stable")
    top = pairs.select_rows(order[compute_ranks_within_source(pairs.source_ids) < top_k])
    weights = top.scores.astype(np.float64)
    assert top.link_counts is not None
    logits = (
        config.score_bias
        + config.score_per_log_weight * np.log(weights)
        + config.score_per_log_count * np.log(source_counts[top.source_ids])
        + config.score_per_weight_share * weights / total_weights[top.source_ids]
        + config.score_per_missing_link * (1 - np.minimum(top.link_counts, 1))
    )
    # An alternative never scores above the translation before it: a running minimum within each word.
    offsets = 2.0 * top.source_ids
    scores = (np.minimum.accumulate(1 / (1 + np.exp(-logits)) - offsets) + offsets).round(4)
    is_listed = (scores >= config.min_alternative_score) | (compute_ranks_within_source(top.source_ids) == 0)
    return top._replace(scores=scores).select_rows(is_listed)
