"""Scores a lexicon against a gold dictionary."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.text.vocabulary import Vocabulary

FREQUENCY_BINS = {"seen_1_2": range(1, 3), "seen_3_9": range(3, 10), "seen_10_99": range(10, 100)}
LAST_FREQUENCY_BIN = "seen_100_up"
SCORE_THRESHOLDS = (0.3, 0.5, 0.7, 0.8, 0.9)
DEFAULT_RANK_BIN_COUNT = 5

_MIN_CAPITALIZED_SHARE = 0.9
"""A gold column with this share of capitalized words was typed in capitals or Title Case."""
_MAX_REVERSED_RATIO = 5
"""Related languages share a few pairs in both directions, but not five times more of them in reverse."""
_MAX_PINNED_SHARE = 0.01
"""A lower-cased lexicon can have this share of capitalized words, from pinned pairs."""


@dataclass(frozen=True, kw_only=True)
class Precision:
    """Percentages over one group of gold words; None where the group is empty."""

    words: int
    """The number of gold words in the group."""
    p_at_1: float | None
    """Words whose first translation is correct. A word that the lexicon lacks is incorrect."""
    p_at_5: float | None
    """Words with a correct translation among their first five."""
    coverage: float | None
    """Words that the lexicon has."""


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A lexicon's precision, overall and by group."""

    all: Precision
    """Every counted gold word."""
    differing: Precision
    """Without the words that gold lists as their own translation."""
    bins: dict[str, Precision]
    """By frequency in the source text, or by rank in the gold file."""
    by_score: dict[float, Precision]
    """Where scores are probabilities: the words whose best entry reaches a threshold, and their share."""


def evaluate(
    lexicon: Lexicon,
    gold: Lexicon,
    source: Vocabulary | None = None,
    target: Vocabulary | None = None,
    *,
    bin_size: int | None = None,
    gold_words: int | None = None,
) -> Evaluation:
    """Count a gold word if `source` has it and `target` has one of its translations, where those are given.

    Only the first `gold_words` words of gold are used. Bins are runs of `bin_size` words in gold's order;
    without it they go by frequency in `source`, and without that they are fifths of gold.
    """
    _check_direction(lexicon, gold)
    source_key = _select_comparison_key(gold.sources, lexicon.sources)
    target_key = _select_comparison_key(gold.targets, lexicon.targets)
    gold_entries = list(_apply_keys(gold, source_key, target_key).ranked().items())[:gold_words]
    references = {word: {entry.target for entry in entries} for word, entries in gold_entries}
    source_counts, target_counts = _count_keys(source, source_key), _count_keys(target, target_key)
    counted_words = [
        word
        for word, translations in references.items()
        if (source is None or word in source_counts)
        and (target is None or not target_counts.keys().isdisjoint(translations))
    ]
    if not counted_words:
        raise InputError(
            "no gold pair occurs in the texts: are the languages swapped?"
            if references
            else "the gold dictionary has no entries"
        )
    predictions = _apply_keys(lexicon, source_key, target_key).ranked()

    def compute_precision(words: Iterable[str]) -> Precision:
        hits = [
            [entry.target in references[word] for entry in predictions.get(word, [])[:5]] for word in words
        ]

        def compute_percentage(count: int) -> float | None:
            return 100 * count / len(hits) if hits else None

        return Precision(
            words=len(hits),
            p_at_1=compute_percentage(sum(any(row[:1]) for row in hits)),
            p_at_5=compute_percentage(sum(map(any, hits))),
            coverage=compute_percentage(sum(map(bool, hits))),
        )

    def compute_precision_above(threshold: float) -> Precision:
        precision = compute_precision(
            word for word in counted_words if word in predictions and predictions[word][0].score >= threshold
        )
        return replace(precision, coverage=100 * precision.words / len(counted_words))

    if source is None or bin_size:
        bin_size = bin_size or -(-len(references) // DEFAULT_RANK_BIN_COUNT)
        bins = _bin_by_rank(list(references), set(counted_words), bin_size)
    else:
        bins = _bin_by_frequency(counted_words, source_counts)
    are_probabilities = len(lexicon) > 0 and 0 <= lexicon.scores.min() < lexicon.scores.max() <= 1
    return Evaluation(
        all=compute_precision(counted_words),
        differing=compute_precision(
            word for word in counted_words if target_key(word) not in references[word]
        ),
        bins={name: compute_precision(words) for name, words in bins.items()},
        by_score={
            threshold: compute_precision_above(threshold)
            for threshold in SCORE_THRESHOLDS
            if are_probabilities
        },
    )


def format_bin_label(name: str) -> str:
    """Return a bin's name for display: "seen 3-9" for seen_3_9."""
    kind, low, high = name.split("_")
    return f"{kind} {low}+" if high == "up" else f"{kind} {low}-{high}"


def _check_direction(lexicon: Lexicon, gold: Lexicon) -> None:
    """Raise InputError if `gold` translates in the opposite direction, where every score would be near 0."""
    gold_pairs = {pair for pair in zip(gold.sources, gold.targets, strict=True) if pair[0] != pair[1]}
    forward_count = len(gold_pairs.intersection(zip(lexicon.sources, lexicon.targets, strict=True)))
    reversed_count = len(gold_pairs.intersection(zip(lexicon.targets, lexicon.sources, strict=True)))
    if reversed_count > _MAX_REVERSED_RATIO * (forward_count + 1):
        raise InputError(
            f"the gold dictionary runs the other way: {reversed_count} of its pairs are in the lexicon from "
            f"target to source, and {forward_count} from source to target; swap its columns"
        )


def _select_comparison_key(gold_words: list[str], lexicon_words: list[str]) -> Callable[[str], str]:
    """Return the function by which one side's words are compared.

    It ignores letter case if gold has capitals and either gold or the lexicon does not distinguish case.
    """
    capitalized_count = sum(word != word.lower() for word in gold_words)
    cased_count = sum(word.upper() != word.lower() for word in gold_words)
    ignores_case = capitalized_count and (
        capitalized_count >= _MIN_CAPITALIZED_SHARE * cased_count
        or sum(word != word.lower() for word in lexicon_words) <= _MAX_PINNED_SHARE * len(lexicon_words)
    )
    return _fold_case if ignores_case else _normalize_word


def _normalize_word(word: str) -> str:
    return unicodedata.normalize("NFC", word)


def _fold_case(word: str) -> str:
    # Through upper case, so that Turkish ı and i meet I and İ, and German ß meets SS.
    return _normalize_word(_normalize_word(word.upper()).replace("İ", "I").casefold())


def _apply_keys(
    lexicon: Lexicon, source_key: Callable[[str], str], target_key: Callable[[str], str]
) -> Lexicon:
    return Lexicon(
        list(map(source_key, lexicon.sources)), list(map(target_key, lexicon.targets)), lexicon.scores
    )


def _count_keys(vocabulary: Vocabulary | None, key: Callable[[str], str]) -> Counter[str]:
    counts = Counter[str]()
    if vocabulary is not None:
        for word, count in zip(vocabulary.words, vocabulary.counts.tolist(), strict=True):
            counts[key(word)] += count
    return counts


def _bin_by_rank(gold_words: list[str], counted_words: set[str], bin_size: int) -> dict[str, list[str]]:
    runs = {start: gold_words[start : start + bin_size] for start in range(0, len(gold_words), bin_size)}
    return {
        f"rank_{start + 1}_{start + len(run)}": [word for word in run if word in counted_words]
        for start, run in runs.items()
    }


def _bin_by_frequency(words: list[str], counts: Counter[str]) -> dict[str, list[str]]:
    bins: dict[str, list[str]] = {name: [] for name in (*FREQUENCY_BINS, LAST_FREQUENCY_BIN)}
    for word in words:
        name = next(
            (name for name, span in FREQUENCY_BINS.items() if counts[word] in span), LAST_FREQUENCY_BIN
        )
        bins[name].append(word)
    return bins
