"""The options and tuned constants of lexicon induction."""

from dataclasses import dataclass, replace

from fairseq_blimo.alignment.word.config import SymmetrizationHeuristic, WordAlignerConfig
from fairseq_blimo.errors import InputError

METHODS = ("refined", "greedy", "exact")
_LEXICON_ALIGNER_CONFIG = WordAlignerConfig(
    symmetrization=SymmetrizationHeuristic.INTERSECTION,
    target_candidate_count=8,
    frequent_word_candidate_count=4,
    expansion_iterations=(),
    min_initial_posterior=0.05,
    base_concentration=2.0,
    uniform_jump_share=0.2,
    stem_lengths=(3, 5, 7),
    link_rate_smoothing=500,
    jump_smoothing=500,
    min_stem_score_ratio=1,
    copy_lift=1,
)


@dataclass(frozen=True, kw_only=True)
class Ingredients:
    """Switches for ablating the refined method. Each component adapts to the corpus."""

    passes: int = 2
    """EM iterations of the word aligner."""
    word_order: bool = True
    """Jump probabilities."""
    spelling: bool = True
    """The transliteration model, for cognates, names and loanwords."""
    morphology: bool = True
    """Affix statistics and base forms."""
    guesses: bool = True
    """Back-off candidates: translations that none of a rare word's sentences contains."""

    def apply_to(self, config: WordAlignerConfig) -> WordAlignerConfig:
        return replace(
            config,
            iteration_count=self.passes,
            use_word_order=self.word_order,
            use_spelling=self.spelling,
            use_morphology=self.morphology,
        )


@dataclass(frozen=True, kw_only=True)
class RankingConfig:
    """The tuned constants of the refined method."""

    aligner: WordAlignerConfig = _LEXICON_ALIGNER_CONFIG
    """A lexicon needs each word's main translations, not every link: fewer candidates, weaker priors."""

    # Subsampling
    max_unsampled_token_count: int = 1_500_000
    """A larger source text is subsampled, since frequent words gain nothing from more sentences."""
    min_sampled_word_count: int = 8
    """The sample keeps this many occurrences of each source word, after which accuracy levels off."""

    # Candidates that have no link
    association_candidate_count: int = 3
    """The most associated words stay candidates, so that every word gets an entry."""
    association_weight: float = 0.05
    """The pseudo-count of such a candidate, per unit of cosine: less than one link."""
    related_form_weight: float = 0.5
    """The pseudo-count of a related word's certain translation."""
    max_backoff_link_count: float = 5
    """A word linked this often to one translation needs no back-off candidates."""
    neighbor_count: int = 3
    """Lexicographic neighbours searched on each side for cognates and related forms."""
    min_support: float = 1e-4
    """An unlinked candidate with a lower pseudo-count is noise."""

    # The weight of a pair
    cognate_weight: float = 0.3
    """The pseudo-count of a certain cognate: less than one link."""
    cognate_half_saturation: float = 3e4
    """The tempered spelling ratio that earns half of `cognate_weight`; chance matches reach thousands."""
    cognate_exponent: float = 0.7
    """Tempers the spelling ratio, because letters are not independent."""
    target_smoothing: float = 2
    """Added to a target word's links, so that a single link does not look exclusive."""
    exclusiveness_exponent: float = 0.6
    """Prefers a target word that mostly translates this source word to a frequent collocate."""
    max_spelling_ratio: float = 1e4
    """Caps the spelling factor."""
    spelling_exponent: float = 0.2
    """Low, because the aligner has already used spelling."""
    suffix_exponent: float = 0.8
    """Prefers the target inflection that agrees with the source word's."""
    stem_weight: float = 6
    """Prefers the stem that the source word's other forms translate to."""
    prior_decay_link_count: float = 50
    """The exponent of the spelling and affix factors falls from 1 to 0.5 around this many links."""
    min_full_weight_length: int = 4
    """Shorter target words are discounted in proportion: they are mostly particles and fragments."""
    base_form_weight: float = 0.9
    """The share of an inflected translation's weight that goes to its base form."""
    max_one_letter_link_ratio: float = 1.4
    """A form with one more letter and this many times the smoothed links is the likelier lemma."""
    min_base_form_length: int = 3
    """A shorter word is a prefix of others by chance."""
    base_form_smoothing: float = 4
    """A base form with far fewer links than an inflected form, beyond this many, is not its lemma."""
    min_copy_rate: float = 0.4
    """A word is its own translation if the text leaves this share of its tokens untranslated..."""
    copy_rate_smoothing: float = 5
    """...which is assumed for a word with fewer tokens than this."""
    copy_penalty_exponent: float = 8
    """Steep, since a copy is exclusive and has the highest spelling and affix factors."""

    # Multi-word translations of one word
    min_expression_link_count: int = 4
    """A neighbour that recurs in fewer sentences may do so by chance."""
    max_expression_sample_size: int = 16
    """Occurrences of a word that are examined."""
    max_expression_extension: int = 2
    """Tokens that can be added on each side of the aligned one."""
    min_expression_share: float = 0.8
    """The share of the occurrences that must have the same neighbour, aligned to no other word."""
    min_neighbor_link_rate: float = 0.6
    """A neighbour that is usually aligned, like a negation and unlike an article, belongs to the word..."""
    min_neighbor_token_share: float = 0.03
    """...as does one that has this share of all its tokens there, like a syllable of a compound."""

    # The score: logistic regression on membership in gold dictionaries, pooled over languages
    score_bias: float = -1.6
    score_per_log_weight: float = 0.43
    score_per_log_count: float = -0.23
    score_per_weight_share: float = 3.0
    score_per_missing_link: float = -1.2
    """For a pair with under one link. Twice the pooled estimate, which varies widely between corpora."""
    min_alternative_score: float = 0.02
    """A translation other than the best is listed only from this score."""
    one_to_one_candidate_count: int = 5
    """Translations of each word that one-to-one selection can fall back to."""


@dataclass(frozen=True, kw_only=True)
class TermConfig:
    """The tuned constants of multi-word term extraction."""

    max_length: int = 6
    """Tokens in a term; longer n-grams are formulas."""
    max_content_word_count: int = 4
    """Content words in a term, for the same reason."""
    min_sentence_count: int = 3
    """Rarer n-grams co-occur by chance."""
    min_lift: float = 4.0
    """A term's count over the count that independence of its first and last word predicts."""
    max_nested_share: float = 0.8
    """An n-gram that is mostly inside one longer term is a fragment of it."""
    min_cohesion: float = 0.02
    """The share of its rarest content word's tokens that a term must cover; less is a free combination."""
    min_score: float = 0.55
    """Pairs that score less are mostly partial translations."""
    function_word_rank: int = 150
    """Only the most frequent words can be function words."""
    clause_final_ratio: float = 0.5
    """Articles and prepositions end a clause less than this times as often as the average token."""
    min_content_translation_score: float = 0.8
    """A word that translates to content words with this score is a content word."""
    word_translation_count: int = 3
    """Translations of each word that count as agreement between two terms."""
    min_word_translation_score: float = 0.05
    """Low, because co-occurrence of the whole terms is the stricter test."""


@dataclass(frozen=True, kw_only=True)
class InductionConfig:
    """How to induce a lexicon from parallel text."""

    method: str = "refined"
    """refined, greedy (BLIMO as published) or exact (the optimal matching of the same matrix)."""
    top_k: int = 1
    """The maximum number of translations of a word."""
    one_to_one: bool = False
    """Use no word twice, on either side. Implied by greedy and exact."""
    min_score: float = 0.0
    """Omit entries that score less."""
    vocab_size: int | None = None
    """Use only this many of each side's most frequent words. The paper has 80,000."""
    reverse: bool = False
    """Translate the target text's words into the source's."""
    examples: bool = False
    """Add the text of each entry's example sentence pair."""
    expressions: bool = True
    """Let the refined method translate a word by several, where one alone would be partial."""
    ingredients: Ingredients = Ingredients()
    ranking: RankingConfig = RankingConfig()
    terms: TermConfig = TermConfig()

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"unknown method {self.method!r}: choose from {', '.join(METHODS)}")
        for option, value in (("--top-k", self.top_k), ("--vocab-size", self.vocab_size)):
            if value is not None and value < 1:
                raise InputError(f"{option} is {value} but must be at least 1")
        if self.top_k > 1 and self.is_one_to_one:
            option = "--one-to-one" if self.one_to_one else f"--method {self.method}"
            raise InputError(
                f"--top-k {self.top_k} conflicts with {option}, which gives one translation a word"
            )
        if not self.min_score >= 0:
            raise InputError(f"--min-score is {self.min_score:g} but must be at least 0")
        if self.method == "refined" and not 0 <= self.min_score <= 1:
            raise InputError(f"--min-score {self.min_score:g} is not a probability: scores run from 0 to 1")

    @property
    def is_one_to_one(self) -> bool:
        return self.one_to_one or self.method != "refined"
