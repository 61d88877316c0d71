"""A lexicon from the co-occurrence counts of two monolingual corpora, after Wang (2023).

A matching is a sparse (source words, target words) matrix of weights whose rows sum to at most 1. A prior has
the same shape, and holds the scores of every feature other than context similarity.
"""

import logging
from typing import NamedTuple

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.lexicon.translation_counts import TranslationCounts
from fairseq_blimo.mapping.cooccurrence.back_translation import BackTranslator
from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig
from fairseq_blimo.mapping.cooccurrence.graph_matching import match_cooccurrence_graphs
from fairseq_blimo.mapping.cooccurrence.matcher import ContextMatcher
from fairseq_blimo.mapping.cooccurrence.quality import estimate_matching_quality
from fairseq_blimo.mapping.cooccurrence.spelling import compute_spelling_similarity
from fairseq_blimo.mapping.cooccurrence.stemming import project_to_stems, project_to_words, stem_corpus
from fairseq_blimo.mapping.result import MappingQuality, MappingResult
from fairseq_blimo.mapping.seed_lexicon import build_seed_matrix
from fairseq_blimo.mining.miner import (
    LineIndexPairs,
    SentenceMiner,
    filter_mined_pairs,
    induce_translation_counts,
)
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.selection import canonicalize_corpus
from fairseq_blimo.utils.arrays import FloatArray
from fairseq_blimo.utils.sparse import (
    SparseMatrix,
    get_row_indices,
    normalize_row_sums,
    replace_values,
    scale_matrix,
)

logger = logging.getLogger(__name__)


class _StemResult(NamedTuple):
    matching: SparseMatrix
    mined_pairs: LineIndexPairs
    quality: MappingQuality


def map_by_cooccurrence(
    source: Corpus,
    target: Corpus,
    config: CooccurrenceConfig,
    seed: int = 0,
    seed_lexicon: Lexicon | None = None,
) -> MappingResult:
    """Find translations for every word of both corpora. Line order has no effect."""
    _check_vocabulary_sizes(source, target, config)
    source, target = canonicalize_corpus(source), canonicalize_corpus(target)
    words = source.vocabulary.words, target.vocabulary.words
    seed_pairs = build_seed_matrix(seed_lexicon, source.vocabulary.index, target.vocabulary.index)
    rng = np.random.default_rng(seed)

    # 1. Match stems, whose counts are more reliable than those of words, and mine sentence pairs with them.
    stems = stem_corpus(source, config.stemming), stem_corpus(target, config.stemming)
    _check_vocabulary_sizes(stems[0].corpus, stems[1].corpus, config)
    stem_result = _match_stems(
        stems[0].corpus, stems[1].corpus, project_to_stems(seed_pairs, *stems), config, rng
    )

    # 2. Turn all the evidence so far into a prior over word pairs.
    logger.info("matching words")
    mined_counts = induce_translation_counts(source, target, stem_result.mined_pairs, config.mining)
    stem_prior, stem_matching = (
        project_to_words(stem_result.matching, *stems, exponent, config)
        for exponent in (config.prior_form_exponent, config.matching_form_exponent)
    )
    mined_matching = TranslationCounts(mined_counts.links, *_get_word_counts(source, target)).to_matching()
    prior = (
        config.seed_weight * seed_pairs
        + config.word_spelling_weight * compute_spelling_similarity(*words, config.spelling)
        + config.stem_match_weight * stem_prior.sqrt()
        + config.mined_link_weight * mined_matching.sqrt()
    )

    # 3. Match words, and re-estimate their links by back-translation.
    counts = _match_words(source, target, stem_matching, prior, mined_counts, config, rng)
    return MappingResult(
        lexicon=counts.to_lexicon(*words),
        reverse_lexicon=counts.transpose().to_lexicon(*words[::-1]),
        quality=stem_result.quality,
        sentence_pairs=filter_mined_pairs(source, target, stem_result.mined_pairs, config.mining),
    )


def _match_stems(
    source: Corpus,
    target: Corpus,
    seed_pairs: SparseMatrix,
    config: CooccurrenceConfig,
    rng: np.random.Generator,
) -> _StemResult:
    """Initialize by graph matching, extend by self-training, then alternate self-training and mining."""
    spelling = compute_spelling_similarity(source.vocabulary.words, target.vocabulary.words, config.spelling)
    prior = config.stem_spelling_weight * spelling + config.seed_weight * seed_pairs

    logger.info("matching the frequent stems, with %d restarts", config.restarts)
    matching, held_out_matching = match_cooccurrence_graphs(source, target, prior, config, rng)
    matcher = ContextMatcher(source, target, config)
    matching = matcher.self_train(matching, prior, config.stem_cutoffs, rng)

    logger.info("mining sentence pairs")
    miner = SentenceMiner(source, target, config.mining)
    for _ in range(config.mining_rounds):
        candidates = miner.find_candidates(matching)
        residual_prior = config.residual_weight * miner.score_residual_pairs(candidates, matching).sqrt()
        matching = matcher.self_train(matching, prior + residual_prior, config.mining_cutoffs, rng)
    mined_pairs = miner.mine_sentence_pairs(candidates, matching)
    held_out_matching = matcher.self_train(held_out_matching, prior, config.quality.cutoffs, rng.spawn(1)[0])
    quality = estimate_matching_quality(
        source, target, matching, held_out_matching, len(mined_pairs.source_lines), config
    )
    return _StemResult(matching, mined_pairs, quality)


def _match_words(
    source: Corpus,
    target: Corpus,
    stem_matching: SparseMatrix,
    prior: SparseMatrix,
    mined_counts: TranslationCounts,
    config: CooccurrenceConfig,
    rng: np.random.Generator,
) -> TranslationCounts:
    """Self-train from `stem_matching`, which is projected to words, then alternate with back-translation."""
    source_counts, target_counts = word_counts = _get_word_counts(source, target)
    matcher, matching = ContextMatcher(source, target, config), stem_matching
    for cutoff in config.word_cutoffs:
        matching = matcher.update_matching(matching, prior, cutoff)

    smoothed = _interpolate_matchings(matching, stem_matching, target_counts, config)
    max_links = np.minimum(source_counts[get_row_indices(smoothed)], target_counts[smoothed.indices])
    links = replace_values(smoothed, config.initial_link_rate * smoothed.data * max_links)
    counts = TranslationCounts(links, *word_counts)

    back_translator = BackTranslator(source, target, config.back_translation, rng)
    for round_number in range(1, config.rounds + 1):
        logger.info("back-translation, round %d of %d", round_number, config.rounds)
        synthetic = back_translator.translate_samples(counts)
        dictionary = TranslationCounts(synthetic.estimate_links(matching), *word_counts).to_matching()
        fluency_prior = config.fluency_weight * synthetic.score_fluency(matching)
        is_last_round = round_number == config.rounds
        matching = matcher.update_matching(
            dictionary, prior + fluency_prior, None if is_last_round else config.back_translation_cutoff
        )
        smoothed = _interpolate_matchings(matching, stem_matching, target_counts, config)
        counts = _add_mined_links(
            TranslationCounts(synthetic.estimate_links(smoothed), *word_counts), mined_counts
        )
    return counts


def _interpolate_matchings(
    word_matching: SparseMatrix,
    stem_matching: SparseMatrix,
    target_counts: FloatArray,
    config: CooccurrenceConfig,
) -> SparseMatrix:
    """Smooth each word's matching with its stem's. A row keeps the larger of its two sums."""
    combined = word_matching + config.stem_interpolation_weight * stem_matching
    combined = scale_matrix(combined, column_factors=target_counts**config.target_frequency_exponent)
    row_sums = np.maximum(word_matching.sum(axis=1), stem_matching.sum(axis=1)).clip(max=1)
    return scale_matrix(normalize_row_sums(combined), row_sums)


def _add_mined_links(estimate: TranslationCounts, mined: TranslationCounts) -> TranslationCounts:
    """The links of the mined pairs, plus the estimated links of the occurrences outside those pairs."""
    # 0.99 leaves a link to a word that occurs only in mined pairs and is unaligned there.
    source_factors = np.sqrt(1 - 0.99 * mined.source_counts / estimate.source_counts)
    target_factors = np.sqrt(1 - 0.99 * mined.target_counts / estimate.target_counts)
    return estimate._replace(links=mined.links + scale_matrix(estimate.links, source_factors, target_factors))


def _get_word_counts(source: Corpus, target: Corpus) -> tuple[FloatArray, FloatArray]:
    return source.vocabulary.counts.astype(np.float64), target.vocabulary.counts.astype(np.float64)


def _check_vocabulary_sizes(source: Corpus, target: Corpus, config: CooccurrenceConfig) -> None:
    for corpus in (source, target):
        if len(corpus.vocabulary) < config.stemming.min_stem_count:
            raise InputError(
                f"{corpus.name} is too small to match: it needs at least {config.stemming.min_stem_count} "
                f"distinct word stems and has at most {len(corpus.vocabulary)}. Is it tokenized?"
            )
