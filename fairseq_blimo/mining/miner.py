"""Mine sentence pairs from two monolingual corpora, given a noisy dictionary.

1. `find_candidates` retrieves the most similar sentences. Corpora that share none still share topics.
2. `score_residual_pairs` turns the candidates into evidence for a better dictionary. Repeat both as needed.
3. `mine_sentence_pairs` accepts the candidates with a high margin, and bootstraps more from them.
"""

import logging
from typing import NamedTuple

import numpy as np

from fairseq_blimo.induction import InductionConfig, induce
from fairseq_blimo.lexicon.translation_counts import TranslationCounts
from fairseq_blimo.mining.candidates import CandidatePairs, build_bags_of_words, find_candidate_pairs
from fairseq_blimo.mining.config import MiningConfig
from fairseq_blimo.mining.residuals import score_residual_pairs
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.selection import take_sentences
from fairseq_blimo.utils.arrays import FloatArray, IntArray
from fairseq_blimo.utils.sparse import (
    SparseMatrix,
    build_sparse_matrix,
    prune_below,
    replace_values,
    scale_matrix,
)

logger = logging.getLogger(__name__)


class LineIndexPairs(NamedTuple):
    """Line source_lines[n] of the source corpus translates line target_lines[n] of the target corpus."""

    source_lines: IntArray
    target_lines: IntArray


class SentenceMiner:
    """A `matching` argument is a (source words, target words) matrix of translation weights in [0, 1]."""

    def __init__(self, source: Corpus, target: Corpus, config: MiningConfig) -> None:
        self._source, self._target, self._config = source, target, config
        self._source_bags = build_bags_of_words(source, config)
        self._target_bags = build_bags_of_words(target, config)

    def find_candidates(self, matching: SparseMatrix) -> CandidatePairs:
        """The most similar sentence pairs under `matching`."""
        dictionary = self._flatten_weights(self._discount_rare_words(matching))
        return find_candidate_pairs(self._source_bags, self._target_bags, dictionary, self._config)

    def score_residual_pairs(self, candidates: CandidatePairs, matching: SparseMatrix) -> SparseMatrix:
        """(source words, target words) scores in [0, 1] for the words that `matching` leaves unlinked."""
        dictionary = self._flatten_weights(self._discount_rare_words(matching))
        return score_residual_pairs(
            self._source_bags, self._target_bags, candidates, dictionary, self._config
        )

    def mine_sentence_pairs(self, candidates: CandidatePairs, matching: SparseMatrix) -> LineIndexPairs:
        """Accept candidates. While that yields many, induce a lexicon and search the unpaired lines."""
        source, target, config = self._source, self._target, self._config
        fallback = config.initial_dictionary_weight * self._discount_rare_words(matching)
        mined = new = _accept_candidates(candidates, config.initial_margin)
        for _ in range(config.max_bootstrap_rounds):
            unpaired_sources = np.setdiff1d(np.arange(len(source)), mined.source_lines)
            unpaired_targets = np.setdiff1d(np.arange(len(target)), mined.target_lines)
            is_yield_low = len(new.source_lines) <= config.min_bootstrap_yield * len(source)
            if is_yield_low or not len(unpaired_sources) or not len(unpaired_targets):
                break
            counts = induce_translation_counts(source, target, mined, config)
            # Leave one out: a single link would only retrieve its own sentence pair.
            repeated_links = replace_values(counts.links, np.maximum(counts.links.data - 1, 0))
            dictionary = counts._replace(links=repeated_links).to_matching().maximum(fallback)
            candidates = find_candidate_pairs(
                self._source_bags[unpaired_sources],
                self._target_bags[unpaired_targets],
                self._flatten_weights(dictionary),
                config,
            )
            new = _accept_candidates(candidates, config.bootstrap_margin)
            mined = LineIndexPairs(
                np.r_[mined.source_lines, unpaired_sources[new.source_lines]],
                np.r_[mined.target_lines, unpaired_targets[new.target_lines]],
            )
        logger.info("mined %d sentence pairs", len(mined.source_lines))
        return mined

    def _discount_rare_words(self, matching: SparseMatrix) -> SparseMatrix:
        counts = self._source.vocabulary.counts, self._target.vocabulary.counts
        return scale_matrix(matching, *(count / (count + self._config.count_smoothing) for count in counts))

    def _flatten_weights(self, dictionary: SparseMatrix) -> SparseMatrix:
        dictionary = prune_below(dictionary, self._config.min_dictionary_weight)
        return replace_values(dictionary, np.minimum(dictionary.data, 1) ** self._config.dictionary_exponent)


def induce_translation_counts(
    source: Corpus, target: Corpus, pairs: LineIndexPairs, config: MiningConfig
) -> TranslationCounts:
    """Run `induce` on the mined pairs. Ids are those of the whole corpora, and counts those of the pairs."""
    shape = len(source.vocabulary), len(target.vocabulary)
    if not len(pairs.source_lines):
        return TranslationCounts(
            SparseMatrix(shape, dtype=np.float32), np.zeros(shape[0]), np.zeros(shape[1])
        )
    mined_source = take_sentences(source, pairs.source_lines)
    mined_target = take_sentences(target, pairs.target_lines)
    lexicon = induce(
        mined_source, mined_target, InductionConfig(top_k=config.induction_top_k, expressions=False)
    )
    source_ids, target_ids = _get_word_ids(lexicon.sources, source), _get_word_ids(lexicon.targets, target)
    links = build_sparse_matrix(
        source_ids, target_ids, np.asarray(lexicon.columns["links"], np.float64), shape
    )
    links.eliminate_zeros()
    return TranslationCounts(links, _count_words(mined_source, source), _count_words(mined_target, target))


def filter_mined_pairs(
    source: Corpus, target: Corpus, pairs: LineIndexPairs, config: MiningConfig
) -> list[tuple[str, str]]:
    """The text of the mined pairs, or none if chance alone could have produced that many."""
    if len(pairs.source_lines) < config.min_paired_share * min(len(source), len(target)):
        logger.info("no sentence pair is kept: fewer than %.0f%% of the lines", 100 * config.min_paired_share)
        return []
    return list(zip(map(source.line, pairs.source_lines), map(target.line, pairs.target_lines), strict=True))


def _accept_candidates(candidates: CandidatePairs, min_margin: float) -> LineIndexPairs:
    """The mutual nearest neighbors whose margin exceeds `min_margin`."""
    is_accepted = candidates.is_mutual & (candidates.compute_margins() > min_margin)
    return LineIndexPairs(candidates.source_lines[is_accepted], candidates.target_lines[is_accepted])


def _count_words(subset: Corpus, corpus: Corpus) -> FloatArray:
    """The word counts of `subset`, indexed by the ids of `corpus`."""
    counts = np.zeros(len(corpus.vocabulary))
    counts[_get_word_ids(subset.vocabulary.words, corpus)] = subset.vocabulary.counts
    return counts


def _get_word_ids(words: list[str], corpus: Corpus) -> IntArray:
    return np.array([corpus.vocabulary.index[word] for word in words], np.int64)
