"""Corpus scores, sufficient statistics for tuning, and the paired bootstrap test."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.errors import InputError

if TYPE_CHECKING:
    from sacrebleu.metrics.base import Metric
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

RESAMPLE_COUNT = 1000

_CHRF_WORD_ORDERS = {"chrF": 0, "chrF++": 2}
_DOWNLOADING_TOKENIZER_PREFIXES = ("spm", "flores", "spBLEU")


@dataclass(frozen=True)
class Score:
    """One system's result by one metric. The field names are stored in results.json."""

    value: float
    margin: float
    """Half the width of the 95% confidence interval."""
    p: float | None
    """The paired bootstrap's p-value against the baseline; None for the baseline itself."""


def build_bleu(tokenizer: str, lowercase: bool = False) -> "BLEU":
    """Return sacrebleu's BLEU with `tokenizer`, which must work offline."""
    from sacrebleu.metrics.bleu import BLEU

    names = [name for name in BLEU.TOKENIZERS if not name.startswith(_DOWNLOADING_TOKENIZER_PREFIXES)]
    if tokenizer not in names:
        raise InputError(f"the BLEU tokenizer '{tokenizer}' is not one of: {', '.join(names)}")
    try:
        return BLEU(tokenize=tokenizer, lowercase=lowercase, force=True)
    except RuntimeError as error:  # The tokenizer needs a package that is not installed.
        raise InputError(f"the BLEU tokenizer '{tokenizer}': {' '.join(str(error).split())}") from error


def build_chrf(word_order: int = 2, lowercase: bool = False) -> "CHRF":
    """Return sacrebleu's chrF++, or plain chrF with `word_order` 0."""
    from sacrebleu.metrics.chrf import CHRF

    return CHRF(word_order=word_order, lowercase=lowercase)


class Scorer:
    """Scores translations against one reference each, by `metric_names`: "BLEU", "chrF" or "chrF++".

    The constructor validates `tokenizer`, so call it before any long computation.
    """

    def __init__(
        self, tokenizer: str, lowercase: bool = False, metric_names: Sequence[str] = ("BLEU", "chrF++")
    ) -> None:
        self._metrics: dict[str, Metric] = {
            name: build_bleu(tokenizer, lowercase)
            if name == "BLEU"
            else build_chrf(_CHRF_WORD_ORDERS[name], lowercase)
            for name in metric_names
        }

    def score_corpus(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, float]:
        """Return the corpus-level score by each metric."""
        _check_line_counts(hypotheses, references)
        return {
            name: metric.corpus_score(hypotheses, [references]).score
            for name, metric in self._metrics.items()
        }

    def get_signatures(self) -> dict[str, str]:
        """Return sacrebleu's signature of each metric. It is defined once something has been scored."""
        return {name: str(metric.get_signature()) for name, metric in self._metrics.items()}

    def compute_sentence_statistics(
        self, metric_name: str, hypotheses: Sequence[str], references: Sequence[str]
    ) -> NDArray[np.int64]:
        """Return sufficient statistics of shape (sentences, k), whose sum `score_statistics` takes."""
        _check_line_counts(hypotheses, references)
        return np.array(
            self._metrics[metric_name]._extract_corpus_statistics(hypotheses, [references]), np.int64
        )

    def score_statistics(self, metric_name: str, statistics: NDArray[Any]) -> float:
        """Return the score for summed sufficient statistics of shape (k,)."""
        return float(self._metrics[metric_name]._compute_score_from_stats(statistics.tolist()).score)

    def compare_systems(
        self, systems: Mapping[str, Sequence[str]], references: Sequence[str], baseline: str
    ) -> tuple[dict[str, dict[str, Score]], dict[str, str]]:
        """Return each system's score by each metric, tested against `baseline`, and the signatures."""
        from sacrebleu.significance import PairedTest

        for hypotheses in systems.values():
            _check_line_counts(hypotheses, references)
        logging.getLogger("sacrebleu").setLevel(logging.WARNING)
        names = sorted(systems, key=lambda name: name != baseline)
        signatures, results_by_label = PairedTest(
            [(name, systems[name]) for name in names],
            self._metrics,
            [references],
            test_type="bs",
            n_samples=RESAMPLE_COUNT,
        )()
        scores: dict[str, dict[str, Score]] = {name: {} for name in systems}
        for metric_name, label in zip(self._metrics, signatures, strict=True):
            results: Sequence[Any] = results_by_label[label]
            for name, result in zip(names, results, strict=True):
                # sacrebleu gives a difference of exactly zero its smallest p-value.
                p_value = 1.0 if result.score == results[0].score else result.p_value
                scores[name][metric_name] = Score(
                    result.score, float(result.ci), None if name == baseline else p_value
                )
        return scores, dict(zip(self._metrics, map(str, signatures.values()), strict=True))


def _check_line_counts(hypotheses: Sequence[str], references: Sequence[str]) -> None:
    if len(hypotheses) != len(references) or not references:
        raise InputError(f"cannot score {len(hypotheses)} translations against {len(references)} references")
