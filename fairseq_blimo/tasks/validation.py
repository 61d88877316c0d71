"""Validation BLEU and copy rate, as statistics that add up over batches and processes."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from fairseq.data import encoders
from fairseq.dataclass.configs import GenerationConfig
from fairseq.logging import metrics
from sacrebleu.metrics.bleu import BLEU
from torch import Tensor

from fairseq_blimo.errors import InputError
from fairseq_blimo.metrics import build_bleu, select_bleu_tokenizer
from fairseq_blimo.segmentation.subword_schemes import detect_subword_scheme

logger = logging.getLogger(__name__)

_NGRAM_ORDER = 4
_STATISTICS = ["sys_len", "ref_len", *(f"{name}{n}" for name in ("counts", "totals") for n in range(4))]
_SCRIPT_SAMPLE_SIZE = 1000
# Each stays one token in every tokenizer, and they never match each other.
_HYPOTHESIS_UNKNOWN, _REFERENCE_UNKNOWN = "\ufffd", "\ufffc"


def parse_json_option(text: str | None, flag: str) -> dict[str, Any]:
    try:
        options = json.loads(text or "{}")
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise InputError(f"{flag} {text} is not a JSON object")
    return options


def parse_search_options(config: Any) -> dict[str, Any]:
    options = parse_json_option(config.eval_bleu_args, "--eval-bleu-args")
    if unknown_keys := sorted(options.keys() - GenerationConfig.__dataclass_fields__.keys()):
        raise InputError(f"--eval-bleu-args: {unknown_keys[0]} is not an option of fairseq-generate")
    return options


class BleuScorer:
    """Scores token indices of one language as words, following the task's --eval-bleu-* options."""

    def __init__(self, config: Any, dictionary: Any) -> None:
        self._dictionary = dictionary
        self._print_samples = config.eval_bleu_print_samples
        self._subword_scheme = config.eval_bleu_remove_bpe or detect_subword_scheme(dictionary.symbols)
        detokenizer_options = parse_json_option(config.eval_bleu_detok_args, "--eval-bleu-detok-args")
        self._detokenizer = encoders.build_tokenizer(
            Namespace(tokenizer=config.eval_bleu_detok, **detokenizer_options)
        )
        tokenizer_name = "none" if config.eval_tokenized_bleu else config.eval_bleu_tokenizer
        if tokenizer_name == "auto":
            entries = sorted(zip(dictionary.count, dictionary.symbols, strict=True), reverse=True)
            words = [word for count, word in entries[:_SCRIPT_SAMPLE_SIZE] if count and word[0] != "<"]
            tokenizer_name = select_bleu_tokenizer(text=words)
        logger.info("validation BLEU uses sacrebleu's %s tokenizer", tokenizer_name)
        self._bleu = build_bleu(tokenizer_name)

    def decode_rows(self, rows: Iterable[Tensor], unknown_token: str = _HYPOTHESIS_UNKNOWN) -> list[str]:
        """Padded rows of indices as text, with subwords joined."""
        dictionary = self._dictionary
        index_rows = ([index for index in row.tolist() if index != dictionary.pad()] for row in rows)
        lines = (dictionary.string(row, self._subword_scheme, unk_string=unknown_token) for row in index_rows)
        return [self._detokenizer.decode(line) for line in lines]

    def compute_statistics(
        self, hypotheses: Iterable[Tensor], references: Tensor, metric: str = "bleu", direction: int = 0
    ) -> dict[str, int]:
        """BLEU's sufficient statistics, as a logging output for `log_bleu`."""
        hypothesis_lines = self.decode_rows(hypotheses)
        reference_lines = self.decode_rows(references, _REFERENCE_UNKNOWN)
        if self._print_samples:
            logger.info("example hypothesis: %s", hypothesis_lines[0])
            logger.info("example reference: %s", reference_lines[0])
        score = self._bleu.corpus_score(hypothesis_lines, [reference_lines])
        values = [score.sys_len, score.ref_len, *score.counts, *score.totals]
        return {
            f"_{metric}{direction}_{name}": value for name, value in zip(_STATISTICS, values, strict=True)
        }


def count_copies(sources: Sequence[str], translations: Sequence[str]) -> int:
    """The number of translations that take most of their words from their source, ignoring punctuation."""
    copy_count = 0
    for source, translation in zip(sources, translations, strict=True):
        words = [word for word in translation.split() if any(map(str.isalpha, word))]
        copy_count += 2 * sum(map(set(source.split()).__contains__, words)) > len(words)
    return copy_count


def log_bleu(logging_outputs: list[dict[str, Any]]) -> None:
    """Log BLEU and, if copies were counted, `copy_rate` and `bleu_gap`, which selects the best checkpoint."""
    keys = {key for log in logging_outputs for key in log if key.startswith("_")}
    metric = next((name for name in ("bleu", "round_trip_bleu") if f"_{name}0_sys_len" in keys), None)
    if metric is None:
        return
    for key in keys:
        metrics.log_scalar_sum(key, int(sum(log.get(key, 0) for log in logging_outputs)))
    directions = [direction for direction in (0, 1) if f"_{metric}{direction}_sys_len" in keys]

    def compute_mean_bleu(meters: Any) -> float:
        total = 0.0
        for direction in directions:
            length, reference_length, *sums = (
                meters[f"_{metric}{direction}_{name}"].sum for name in _STATISTICS
            )
            matches, totals = sums[:_NGRAM_ORDER], sums[_NGRAM_ORDER:]
            total += BLEU.compute_bleu(matches, totals, length, reference_length, "exp").score
        return total / len(directions)

    def compute_copy_rate(meters: Any) -> float:
        return meters["_copies"].sum / max(1, meters["_translations"].sum)

    def compute_bleu_gap(meters: Any) -> float:
        # A model that copies its input has a perfect round trip.
        penalty = 1.0 if metric == "bleu" else 1 - compute_copy_rate(meters)
        return 100 - compute_mean_bleu(meters) * penalty

    metrics.log_derived(metric, lambda meters: round(compute_mean_bleu(meters), 2))
    if "_copies" in keys:
        metrics.log_derived("copy_rate", lambda meters: round(compute_copy_rate(meters), 3))
        metrics.log_derived("bleu_gap", lambda meters: round(compute_bleu_gap(meters), 2))
