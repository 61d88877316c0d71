"""The word aligner's options and tuned constants."""

from dataclasses import dataclass
from enum import Enum


class SymmetrizationHeuristic(Enum):
    """How the links of the two directions are combined (Och and Ney 2003, Koehn et al. 2003)."""

    INTERSECTION = "intersection"
    GROW_DIAG = "grow-diag"
    GROW_DIAG_FINAL_AND = "grow-diag-final-and"
    GROW_DIAG_FINAL = "grow-diag-final"
    UNION = "union"


@dataclass(frozen=True, kw_only=True)
class WordAlignerConfig:
    """One set of defaults serves all languages and corpus sizes."""

    symmetrization: SymmetrizationHeuristic = SymmetrizationHeuristic.GROW_DIAG
    """The default has the lowest error rate; the heuristics listed after it have higher recall."""
    iteration_count: int = 5
    """EM iterations. The initialization is close to the optimum, so more change little."""
    use_word_order: bool = True
    """Learn jump probabilities; otherwise every position is equally likely."""
    use_spelling: bool = True
    """Raise the prior of cognates, names and loanwords."""
    use_morphology: bool = True
    """Share counts between words with the same prefix or suffix."""

    # Candidates
    source_candidate_count: int = 32
    """Candidates of a source word: enough for most words of a rare word's only sentence."""
    target_candidate_count: int = 12
    """Candidates of a target word, which only supplement the source words' lists."""
    frequent_word_count: int = 200
    """Occurrences at which a word's associations are stable; a row of A samples no more sentences."""
    frequent_word_candidate_count: int = 12
    """A frequent word needs few candidates, because its rarer translations list it."""
    min_initial_posterior: float = 0.1
    """Links below this in both directions never enter the lattice, which bounds its size."""

    # Lattice expansion
    expansion_iterations: tuple[int, ...] = (1, 3)
    """The iterations, from 0, before which links are added; the one in between settles the new anchors."""
    expansion_radius: int = 2
    """Positions around an anchor in which unaligned tokens are linked; 3 costs time and gains nothing."""
    min_anchor_posterior: float = 0.1
    """Low, because the links of a many-to-one group share their posterior."""
    max_unaligned_fertility: float = 0.7
    """A token whose posteriors sum to less gets new links."""

    # EM
    null_odds: float = 0.2
    """The weight of leaving a token unaligned, as a multiple of its unigram probability."""
    min_posterior: float = 0.03
    """An iteration prunes the links below this in both directions."""
    fertility_odds: float = 0.1
    """The weight of a further link to a token that is already aligned."""
    base_concentration: float = 4.0
    """The Dirichlet concentration of a word's translation distribution; a low one keeps it sparse."""
    concentration_per_translation: float = 0.5
    """A word with many translations takes a new one more readily, as in Kneser-Ney smoothing."""
    pinned_link_count: float = 20
    """The pseudo-count of a pinned pair, which outweighs a rare word's own sentences."""
    link_rate_smoothing: float = 5.0
    """Shrinks a rare word's links per token toward the mean; particles and articles have far fewer."""
    jump_word_count: int = 2000
    """The most frequent words have their own jump tables: an adjective moves differently from a comma."""
    jump_smoothing: float = 10.0
    """The pseudo-count with which each of those shrinks toward the pooled table."""
    uniform_jump_share: float = 0.03
    """Probability reserved for jumps to any position, since confident links are the most monotonic."""

    # Lexical prior
    feature_exponent: float = 0.7
    """Spelling and suffix features are correlated, so each likelihood ratio is tempered."""
    max_spelling_lift: float = 1000
    """Caps the spelling prior, so that counts can outweigh a false friend."""
    copy_lift: float = 300
    """The least lift of a token paired with itself; punctuation and digits are too short to earn one."""
    stem_lengths: tuple[int, ...] = (1, 3, 5, 7)
    """Letters that approximate a stem. One letter separates scripts, digits and punctuation."""
    stem_probe_length: int = 4
    """The stem length at which word beginnings and word ends are compared, as in Turkish and in Swahili."""
    min_stem_score_ratio: float = 0.6
    """Word ends are used too if they predict links this well, relative to the best; never with 1."""
    suffix_length: int = 2
    """Most inflections differ in their last two letters."""
    unseen_translation_count: float = 0.5
    """The pseudo-count of each word in the affix statistics."""
    suffix_smoothing: float = 2.0
    """Shrinks the lift of a rare suffix pair toward 1."""

    # Transliteration
    min_seed_link_count: float = 0.5
    """The model is trained on word pairs with more links than this..."""
    min_seed_squared_cosine: float = 0.15
    """...that also make up this much of both words' links, which are mostly correct."""
    max_seed_pair_count: int = 6000
    """Enough to estimate a letter table."""
    letter_transitions: tuple[float, float, float] = (0.3, 0.6, 0.1)
    """The probabilities of advancing by 0, 1 and 2 source letters for each target letter."""
    trailing_letter_probability: float = 0.3
    """The factor for each source letter left at the end, where inflections differ."""
    letter_smoothing: float = 3.0
    """The pseudo-count of each source letter's emission distribution."""
    same_letter_prior: float = 0.1
    """The prior probability that a letter emits itself, which initializes shared scripts."""
    transliteration_iteration_count: int = 5
    """EM iterations of the letter model."""
    transliteration_warmup_count: int = 2
    """The first iterations treat every seed pair as a transliteration, which initializes other scripts."""
