"""Back-off candidates: translations that no sentence pair contains, for rare words translated freely."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.aligner import LexicalModel
from fairseq_blimo.alignment.word.surface_forms import SurfaceForms
from fairseq_blimo.induction.config import RankingConfig
from fairseq_blimo.matching.word_pairs import encode_pair_keys


class Proposals(NamedTuple):
    """Candidate word pairs, with support in units of links."""

    keys: NDArray[np.int64]
    pseudo_counts: NDArray[np.float32]


def propose_backoff_candidates(model: LexicalModel, config: RankingConfig) -> list[Proposals]:
    """For words with few links: possible cognates, and the translations of words with the same prefix."""
    source, target = model.features.source_forms, model.features.target_forms
    source_ids, target_ids, link_counts = model.expected_counts
    max_link_counts = np.zeros(len(source), np.float32)
    np.maximum.at(max_link_counts, source_ids, link_counts)
    best_rows = np.flatnonzero(link_counts == max_link_counts[source_ids])
    best_targets = np.zeros(len(source), np.int32)
    best_targets[source_ids[best_rows]] = target_ids[best_rows]
    best_probabilities = max_link_counts / (np.bincount(source_ids, link_counts, len(source)) + 1)
    needs_backoff = (max_link_counts < config.max_backoff_link_count) & (model.source_statistics.counts > 0)

    words = np.flatnonzero(needs_backoff)
    cognate_keys = encode_pair_keys(
        words[:, None], _find_cognates(source, target, words, config.neighbor_count)
    ).ravel()
    words, related_words, prefix_shares = _find_shared_prefix_pairs(source, config.neighbor_count)
    is_useful = needs_backoff[words] & (max_link_counts[related_words] > 0)
    words, related_words, prefix_shares = words[is_useful], related_words[is_useful], prefix_shares[is_useful]
    return [
        Proposals(cognate_keys, np.zeros(len(cognate_keys), np.float32)),  # Only spelling supports these.
        Proposals(
            encode_pair_keys(words, best_targets[related_words]),
            (config.related_form_weight * best_probabilities[related_words] * prefix_shares**3).astype(
                np.float32
            ),
        ),
    ]


def _find_cognates(
    source: SurfaceForms, target: SurfaceForms, words: NDArray[np.int64], neighbor_count: int
) -> NDArray[np.int64]:
    """(words, 2 * neighbor_count): the target words nearest to each source word in lexicographic order."""
    indices = np.empty(len(source), np.int64)
    indices[source.sorted_ids] = np.searchsorted(
        target.sort_keys[target.sorted_ids], source.sort_keys[source.sorted_ids]
    )
    return target.sorted_ids.take(
        indices[words, None] + np.arange(-neighbor_count, neighbor_count), mode="clip"
    )


def _find_shared_prefix_pairs(
    forms: SurfaceForms, neighbor_count: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Word pairs, in both orders, whose common prefix is over half of the longer word; and that share."""
    prefix_lengths = [forms.common_prefix_lengths]
    for distance in range(1, neighbor_count):
        prefix_lengths.append(np.minimum(prefix_lengths[-1][:-1], forms.common_prefix_lengths[distance:]))
    distances = range(1, neighbor_count + 1)
    first = np.concatenate([forms.sorted_ids[:-distance] for distance in distances])
    second = np.concatenate([forms.sorted_ids[distance:] for distance in distances])
    shares = np.concatenate(prefix_lengths) / np.maximum(forms.lengths[first], forms.lengths[second]).clip(1)
    first, second, shares = first[shares > 0.5], second[shares > 0.5], shares[shares > 0.5]
    return np.concatenate((first, second)), np.concatenate((second, first)), np.tile(shares, 2)
