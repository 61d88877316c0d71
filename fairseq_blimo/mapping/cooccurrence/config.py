"""The settings and tuned constants of co-occurrence matching.

A `..._weight` of a feature is what it adds to a pair's score, in standard deviations of context similarity.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from fairseq_blimo.mining.config import MiningConfig

Window = tuple[float, ...]
"""The weights of the 2 n + 1 positions around a word, which is at the center."""


def _build_symmetric_window(weights_by_distance: Iterable[float]) -> Window:
    weights = tuple(map(float, weights_by_distance))
    return (*weights[::-1], 0.0, *weights)


_SHORT_WINDOW = _build_symmetric_window([1, 0.5])


@dataclass(frozen=True, kw_only=True)
class StemmingConfig:
    """A stem is a word's prefix."""

    prefix_length: int = 4
    """Pools the inflected forms of a word, which a small corpus needs for reliable counts."""
    large_corpus_prefix_length: int = 6
    """In a large corpus, keeping words apart matters more than pooling their forms."""
    large_corpus_token_count: int = 2_000_000
    """The size from which a corpus is large."""
    min_stem_count: int = 20
    """Fewer stems cannot fill a CSLS neighborhood twice, so the corpus is refused."""


@dataclass(frozen=True, kw_only=True)
class SpellingConfig:
    """Cognate detection."""

    candidate_count: int = 6
    """Words retrieved by trigram overlap for each word; only these get an edit distance."""
    max_postings: int = 1500
    """Postings read per word, which keeps the search linear in the vocabulary size."""
    chance_similarity: float = 0.5
    """Unrelated words often have this much in common, so it maps to a score of 0."""
    reliable_length: int = 5
    """Words of fewer bytes are often alike by chance, and score proportionally less."""
    max_word_length: int = 64
    """Words are truncated to this, which bounds the cost of an edit distance."""


@dataclass(frozen=True, kw_only=True)
class GraphMatchingConfig:
    """The initial dictionary."""

    vocabulary_size: int = 600
    """Frequent stems to match: their counts are reliable, and dense matrices of this size are fast."""
    windows: tuple[Window, ...] = (_SHORT_WINDOW, _build_symmetric_window([0, 0, *np.linspace(1, 0.1, 18)]))
    """Adjacent words capture syntax and distant words topic; either alone has more local optima."""
    rank: int = 100
    """Eigenvectors kept per graph, which makes an iteration a few thin matrix products."""
    eigenvalue_exponent: float = 0.6
    """Flattens the spectrum, which the largest few eigenvalues would otherwise dominate."""
    clip_percentile: float = 1.0
    """Associations are clipped at this percentile from both ends, so that outliers do not dominate."""
    inverse_temperatures: tuple[float, ...] = tuple(np.geomspace(1.5, 4, 40).tolist())
    """The annealing schedule: the matching starts soft and sharpens."""
    frequency_weight: float = 0.3
    """Penalizes the squared difference in log frequency: translations are about equally frequent."""
    prior_weight: float = 0.5
    """Scales the spelling and seed scores, which are calibrated for the later matcher."""
    noise_scale: float = 0.3
    """Gaussian noise on the scores, which makes restarts differ and escape local optima."""
    restarts_per_kept_result: int = 4
    """The best quarter of the restarts is averaged, which cancels their independent errors."""
    held_out_restarts: int = 3
    """The next best restarts, on which the result is validated. More are run if too few remain."""
    min_weight: float = 0.01
    """Weaker entries of the dense result are pruned, to make it sparse."""


@dataclass(frozen=True, kw_only=True)
class SimilarityConfig:
    """Context vectors and their comparison."""

    first_order_windows: tuple[Window, ...] = (
        _SHORT_WINDOW,
        _build_symmetric_window(np.arange(1, 31) ** -0.5),
    )
    """Symmetric, because word order differs between languages."""
    first_order_window_weights: tuple[float, ...] = (0.35, 1.0)
    """The short window depends more on syntax, so it transfers less between languages."""
    first_order_context_size: int = 4000
    """Frequent words used as contexts; the translations of rarer ones are mostly wrong."""
    first_order_rank: int = 192
    """Dimensions of the low-rank approximation, which only retrieves candidates."""
    second_order_windows: tuple[Window, ...] = (
        (1, 0, 0),
        (0, 0, 1),
        (0.5, 1, 0, 0, 0, 0, 0),
        (0, 0, 0, 0, 0, 1, 0.5),
    )
    """One-sided: second-order similarity compares them only within a language."""
    second_order_context_size: int = 1000
    """Fewer contexts, because one-sided counts are sparser."""
    second_order_rank: int = 128
    """Dimensions of a second-order vector."""
    whitening_exponent: float = 0.75
    """Partial whitening keeps the leading directions from dominating without amplifying the last."""
    second_order_weight: float = 0.8
    """Relative to first-order similarity, after both are standardized."""
    frequency_weight: float = 0.1
    """Penalizes the squared difference in log frequency."""
    reference_word_count: int = 2400
    """Means, scales and principal directions come from this many frequent words, whose rows are reliable."""
    context_smoothing_exponent: float = 0.7
    """Smooths the context distribution, which reduces the bias of PMI toward rare contexts."""
    expected_count_smoothing: float = 0.05
    """Added to expected counts, so that one co-occurrence of rare words is not a strong association."""
    max_occurrences: int = 20_000
    """Occurrences counted per word, enough to estimate its context distribution."""


@dataclass(frozen=True, kw_only=True)
class MatcherConfig:
    """Self-training."""

    candidate_count: int = 16
    """CSLS neighbors per frequent word that get an exact score."""
    rare_candidate_count: int = 4
    """Fewer for rare words, which are most of the vocabulary."""
    rare_search_size: int = 3000
    """A rare word's neighbors are searched among this many frequent words, to stay linear."""
    max_frequent_words: int = 8000
    """Bounds the quadratic CSLS search."""
    min_frequent_count: int = 3
    """A word with fewer occurrences has too few contexts to count as frequent."""
    inverse_temperature: float = 2.5
    """Turns scores into matching weights."""
    null_score: float = 2.0
    """The score of leaving a word unmatched, so that weak pairs get little weight."""
    keep_probability: float = 0.7
    """Dictionary dropout between iterations, which breaks up errors that reinforce each other."""
    momentum: float = 0.55
    """Of the exponential moving average over iterations, which cancels the dropout noise."""
    count_smoothing: float = 5.0
    """A word's entries are scaled by count / (count + this), since rare words match poorly."""
    min_dictionary_weight: float = 0.01
    """Weaker entries do not translate contexts: they cost time and add noise."""
    max_translations: int = 4
    """Translations per context word, for the same reason."""


@dataclass(frozen=True, kw_only=True)
class BackTranslationConfig:
    """Re-estimation from synthetic sentence pairs."""

    beam_size: int = 4
    """Narrow, because counts summed over many sentences tolerate search errors."""
    early_pruning: float = 0.4
    """See `SearchConfig`; it skips options that would rarely enter the beam."""
    reordering_window: int = 3
    """Local reordering is enough to put most words in their context."""
    candidate_count: int = 6
    """Translations tried per word."""
    insertion_count: int = 12
    """Words that can be inserted; a few function words make up most unaligned occurrences."""
    word_bonus: float = 0.7
    """Offsets the language model's preference for short output."""
    sample_token_count: int = 100_000
    """Tokens translated per round and direction, which covers the frequent words."""
    language_model_token_count: int = 2_000_000
    """Bounds the language model's training time and memory."""
    language_model_order: int = 3
    """Synthetic text rarely matches longer n-grams."""
    prior_count: float = 2.0
    """Pseudo-occurrences of the matching, which decide for words that the sample lacks."""
    prior_count_per_occurrence: float = 0.05
    """Further ones, so that a translation which the decoder avoids can recover."""
    fluency_candidate_count: int = 10
    """Translations per word whose fluency is scored."""
    max_fluency_occurrences: int = 40
    """Occurrences per word at which fluency is scored; the mean is stable by then."""
    fluency_noise_share: float = 0.2
    """A uniform mixture component that allows for mistranslated contexts."""
    fluency_count_smoothing: float = 3.0
    """Shrinks the fluency of rarely seen words toward 0."""


@dataclass(frozen=True, kw_only=True)
class QualityConfig:
    """The verdict. `scripts/benchmark_mapping.py verdicts` compares it with known translations."""

    word_count: int = 300
    """Frequent stems evaluated; they make up most of the tokens."""
    cutoffs: tuple[int, ...] = (1000,) * 5
    """A short self-training of the held-out restarts, which repairs a partly right initialization."""
    threshold: float = 0.45
    """Unrelated corpora stay below 0.4; above this, about a third or more of those stems are right."""
    min_correlation: float = 0.05
    """Of matched stems' contexts. A wrong seed lexicon gives about 0, and any self-training about 0.1."""
    min_mean_sentence_length: float = 2.5
    """Shorter lines are a word list, perhaps with a count or a tag, and have no contexts to compare."""


@dataclass(frozen=True, kw_only=True)
class CooccurrenceConfig:
    """`restarts` and `rounds` are options of `blimo map`; the rest is tuned."""

    restarts: int = 12
    """Random restarts of graph matching."""
    rounds: int = 2
    """Rounds of back-translation."""

    seed_weight: float = 10.0
    """A pair of the user's seed lexicon outweighs any other feature."""
    stem_spelling_weight: float = 2.0
    """Lower than for words: short prefixes are more often alike by chance."""
    stem_cutoffs: tuple[int, ...] = (1000, 1000, 1500, 1500, *[2400] * 10)
    """Stems matched in each self-training iteration, growing so that each step has a reliable dictionary."""
    mining_rounds: int = 3
    """Alternations of sentence retrieval and self-training."""
    mining_cutoffs: tuple[int, ...] = (4000, 4000)
    """Larger than `stem_cutoffs`: mined pairs give evidence for rarer stems."""
    residual_weight: float = 9.0
    """High, because residual scores are mostly far below 1."""

    word_spelling_weight: float = 3.0
    """Identical strings, numerals and cognates."""
    stem_match_weight: float = 3.5
    """Two words whose stems match; a stem has more occurrences than any of its forms."""
    mined_link_weight: float = 3.0
    """Two words that `induce` links in the mined sentence pairs."""
    fluency_weight: float = 1.5
    """The language model's preference, which tells inflected forms apart."""
    word_cutoffs: tuple[int, ...] = (3000, 3000, 5000)
    """Words matched in each iteration before back-translation."""
    back_translation_cutoff: int = 5000
    """Words matched in each round but the last, which matches all."""
    prior_form_exponent: float = 0.25
    """As a prior, a stem's match barely favors its frequent forms, so that contexts choose the form."""
    matching_form_exponent: float = 0.5
    """As a matching it favors them more, because they are the likelier translation."""
    stems_per_token: int = 3
    """An affix occurs with many stems; only its most frequent ones pass on their match."""
    min_stem_match: float = 0.02
    """Weaker stem pairs are not projected to words."""
    min_projected_match: float = 0.01
    """Weaker projected word pairs are pruned."""
    projected_top_k: int = 8
    """Projected pairs kept per word, which bounds the product of two stems' forms."""
    stem_interpolation_weight: float = 0.7
    """The weight of a stem's match beside the word's own."""
    target_frequency_exponent: float = 0.4
    """Between similar candidates, the more frequent target is more often right."""
    initial_link_rate: float = 0.85
    """The share of a matched word's occurrences that is initially assumed to be aligned."""

    stemming: StemmingConfig = field(default_factory=StemmingConfig)
    spelling: SpellingConfig = field(default_factory=SpellingConfig)
    graph_matching: GraphMatchingConfig = field(default_factory=GraphMatchingConfig)
    similarity: SimilarityConfig = field(default_factory=SimilarityConfig)
    matcher: MatcherConfig = field(default_factory=MatcherConfig)
    quality: QualityConfig = field(default_factory=QualityConfig)
    mining: MiningConfig = field(default_factory=MiningConfig)
    back_translation: BackTranslationConfig = field(default_factory=BackTranslationConfig)
