"""Leaves out the sentence pairs that would mislead training, and sets pairs aside to tune and score on."""

from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np

from fairseq_blimo.alignment.sentence import find_mismatched_pairs
from fairseq_blimo.training.inputs import TextPair, build_corpora

_MAX_LINE_LENGTH = 5000
"""In characters. The words of a whole document on one line cannot be aligned."""
_MAX_LENGTH_RATIO = 3.0
"""Relative to the corpus's median ratio of characters."""
_LENGTH_SMOOTHING = 15
"""Characters added to both sides, since short lines vary more."""
_MIN_PAIR_COUNT = 150
"""With fewer, nothing is held out."""
_HELD_OUT_SHARE = 0.2
_MAX_TUNING_COUNT, _MAX_TEST_COUNT = 700, 400
_MIN_TUNING_COUNT = 20
_MAX_VALID_COUNT = 5000
_BLOCK_COUNT = 30
_MAX_HELD_OUT_LENGTH = 600
"""In characters. A longer pair costs much to tune on, and teaches much."""


class DataSplit(NamedTuple):
    train: list[TextPair]
    tuning: list[TextPair]
    test: list[TextPair]


def filter_pairs(pairs: list[TextPair]) -> tuple[list[TextPair], dict[str, int]]:
    """The usable pairs in their order, and how many others there were for each reason."""
    complete = [pair for pair in pairs if pair.source and pair.target]
    translated = [pair for pair in complete if pair.source.casefold() != pair.target.casefold()]
    distinct = list(dict.fromkeys(translated))
    matched = list(compress(distinct, _check_length_ratios(distinct)))
    matched = list(compress(matched, ~find_mismatched_pairs(*build_corpora(matched))))
    sentences = [pair for pair in matched if max(map(len, pair)) <= _MAX_LINE_LENGTH]
    sizes = list(map(len, (pairs, complete, translated, distinct, matched, sentences)))
    reasons = "empty", "untranslated", "duplicate", "mismatched", "too long"
    return sentences, {reason: sizes[index] - sizes[index + 1] for index, reason in enumerate(reasons)}


def _check_length_ratios(pairs: list[TextPair]) -> list[bool]:
    if not pairs:
        return []
    source_lengths, target_lengths = (np.fromiter(map(len, side), float) for side in zip(*pairs, strict=True))
    scale = np.sqrt(np.median(target_lengths / source_lengths))
    ratios = (target_lengths / scale + _LENGTH_SMOOTHING) / (source_lengths * scale + _LENGTH_SMOOTHING)
    return (np.abs(np.log(ratios)) < np.log(_MAX_LENGTH_RATIO)).tolist()


def split_validation_pairs(pairs: list[TextPair], valid_pairs: list[TextPair]) -> DataSplit:
    """Tune and score on the `valid_pairs` whose source is not among the training `pairs`."""
    known_sources = {pair.source for pair in pairs}
    unseen = [pair for pair in valid_pairs if all(pair) and pair.source not in known_sources]
    short = [pair for pair in unseen if max(map(len, pair)) <= _MAX_HELD_OUT_LENGTH]
    tuning = _sample_evenly(short, _MAX_TUNING_COUNT) if len(short) >= _MIN_TUNING_COUNT else []
    return DataSplit(pairs, tuning, _sample_evenly(unseen, _MAX_VALID_COUNT))


def hold_out_pairs(pairs: list[TextPair]) -> DataSplit:
    """Hold out runs of consecutive pairs, which resemble new documents more than single lines do."""
    source_counts = Counter(pair.source for pair in pairs)
    eligible = [
        index
        for index, pair in enumerate(pairs)
        if source_counts[pair.source] == 1 and max(map(len, pair)) <= _MAX_HELD_OUT_LENGTH
    ]
    size = min(int(_HELD_OUT_SHARE * len(eligible)), _MAX_TUNING_COUNT + _MAX_TEST_COUNT)
    if len(eligible) < _MIN_PAIR_COUNT:
        return DataSplit(pairs, [], [])
    block_count = min(_BLOCK_COUNT, size)
    blocks = [
        eligible[block * len(eligible) // block_count :][: size // block_count]
        for block in range(block_count)
    ]
    held_out = {index for block in blocks for index in block}
    return DataSplit(
        [pair for index, pair in enumerate(pairs) if index not in held_out],
        [pairs[index] for rank, block in enumerate(blocks) if rank % 3 != 1 for index in block],
        [pairs[index] for block in blocks[1::3] for index in block],
    )


def _sample_evenly(pairs: list[TextPair], max_count: int) -> list[TextPair]:
    count = min(len(pairs), max_count)
    return [pairs[rank * len(pairs) // count] for rank in range(count)]
