"""The sentence aligner's tuned constants. Scores are log-likelihood ratios, in nats."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SentenceAlignerConfig:
    # The score of a sentence pair
    sample_size: int = 4000
    """Pairs on which the model is trained: enough for the frequent words."""
    frequent_word_count: int = 512
    """Words of each side that can be anchors; rarer ones seldom occur in a given pair."""
    shared_word_bucket_count: int = 128
    """Hash buckets for the rarer words that both texts contain, such as names and numbers."""
    min_anchor_significance: float = 15.0
    """The log-likelihood gain of an anchor on the sample, above the best of many chance pairs."""
    anchor_smoothing: float = 0.15
    """The weight of independence in each anchor's table, since domains change within a corpus."""
    lexical_weight: float = 0.6
    """Below 1, because anchors are correlated."""
    max_length_correlation: float = 0.9
    """Caps the length model, so that a free translation is not an outlier."""
    max_length_penalty: float = 3.0
    """The most that lengths can count against one pair."""
    max_pair_score: float = 6.0
    """Caps a pair's score in either direction, so that a decision about a span rests on many pairs."""

    # Misaligned spans
    min_line_count: int = 100
    """A shorter corpus is too small to train the model on."""
    span_penalty: float = 30.0
    """The evidence needed to suspect a span; chance runs in millions of clean pairs stay below it."""
    min_control_ratio: float = 0.5
    """A span is suspect only if its negative score is at least this share of that of shifted pairs."""
    min_suspect_share: float = 0.01
    """Every large corpus has a few bad lines, which change no result. It is repaired from this share..."""
    min_long_span_length: int = 200
    """...or if one span has this many lines."""
    decisive_length_correlation: float = 0.85
    """From this, lengths alone show any long span, so a large clean corpus needs no anchors."""
    min_shift_z_score: float = 6.0
    """A shift is a candidate if the lengths correlate this significantly there; every shift is tested."""
    initial_length_correlation: float = 0.7
    """Assumed when there is such a shift, since the shifted pairs lower the estimate."""

    # Realignment
    gap_penalty: float = 15.0
    """The cost of each run of unpaired lines on the alignment path."""
    min_band_width: int = 30
    """Shifts searched beyond the largest candidate shift."""
    max_cell_count: int = 100_000_000
    """Bounds the band, and with it time and memory. Lines that are shifted further are left out."""
    retraining_count: int = 2
    """The first model is trained on the wrong pairs too, and may have no anchors."""
    min_anchor_count: int = 20
    """With fewer anchors, a realignment is accepted only if its sentence lengths correlate."""

    # Isolated pairs
    min_mismatch_posterior: float = 0.85
    """High, because a lost translation costs more than a wrong pair, in which few words align."""
