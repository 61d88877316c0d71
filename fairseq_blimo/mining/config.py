"""The tuned constants of sentence mining."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class MiningConfig:
    """Tuned on the shuffled and the disjoint Bible and on Multi30k."""

    idf_exponent: float = 0.75
    """Below 1, because the rarest words have the least reliable translations."""
    norm_smoothing: float = 12.0
    """Added to a sentence's squared norm, so that short sentences, often similar by chance, score lower."""
    count_smoothing: float = 10.0
    """A word's dictionary entries are scaled by count / (count + this), since rare words match poorly."""
    min_dictionary_weight: float = 0.04
    """Weaker entries would add postings to every query and change few results."""
    dictionary_exponent: float = 0.7
    """Flattens the dictionary, so that a word's second translation still retrieves sentences."""

    neighbor_count: int = 8
    """Neighbors retrieved per sentence. Those that are not candidates estimate its background cosine."""
    candidate_count: int = 2
    """Neighbors per sentence that become candidate pairs; the translation is often the second."""
    max_postings: int = 2500
    """Postings read per query, which keeps the search linear in the corpus size."""
    max_candidate_pairs: int = 40_000
    """Bounds the time of residual scoring and of lexicon induction."""
    background_weight: float = 0.5
    """The share of the background cosine that is subtracted when ranking and weighting candidates."""

    residual_top_k: int = 16
    """Target words kept per source word by residual scoring; the matcher takes as many candidates."""
    residual_smoothing: float = 3.0
    """Pseudo-count in units of the mean pair weight, so that a single pair cannot give a high score."""
    min_residual_share: float = 0.1
    """The unexplained share that even a linked word retains, because its link may be wrong."""

    initial_margin: float = 0.3
    """The margin above which a mutual pair is accepted with the initial dictionary."""
    bootstrap_margin: float = 0.2
    """Lower: bootstrapping runs only on corpora that are known to share many sentences."""
    max_bootstrap_rounds: int = 4
    """Each round costs one lexicon induction, and finds fewer pairs than the last."""
    min_bootstrap_yield: float = 0.06
    """Bootstrapping stops once a round pairs at most this share of the source lines."""
    initial_dictionary_weight: float = 0.3
    """The initial dictionary's weight beside the induced one, for the words that no mined pair covers."""
    induction_top_k: int = 5
    """Translations induced per word, enough for the inflected forms of one lemma."""
    min_paired_share: float = 0.1
    """Corpora with no sentence in common still yield pairs, but for less than this share of their lines."""
