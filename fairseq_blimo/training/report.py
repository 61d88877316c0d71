"""What training counted and scored."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class TrainingReport:
    pair_count: int
    """Sentence pairs that were usable, those held out included."""
    skipped_counts: dict[str, int]
    """Pairs left out, by reason."""
    test_description: str = ""
    """Which pairs were scored. Empty if there were too few to hold any out."""
    scores: dict[str, float] = field(default_factory=dict)
    """By metric: BLEU and chrF++."""
    copy_scores: dict[str, float] = field(default_factory=dict)
    """The same for copying the input."""
    signatures: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        if not self.scores:
            return f"Not scored: {self.pair_count} pairs are too few to hold any out. Give --valid."
        rows = [
            f"  {title:<18}" + "".join(f"  {metric} {score:5.1f}" for metric, score in scores.items())
            for title, scores in (("this model", self.scores), ("copying the input", self.copy_scores))
        ]
        return "\n".join([f"On {self.test_description}:", *rows])
