"""Reads and checks every input before training starts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from fairseq_blimo.alignment.sentence import realign_lines
from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import read_lexicon
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.monolingual import read_monolingual_corpora
from fairseq_blimo.text.parallel import ParallelText, ReadingConfig
from fairseq_blimo.training.config import BitextPaths, TrainingConfig
from fairseq_blimo.utils.files import STANDARD_STREAM, StrPath, check_readable

_MAX_TRANSLATION_COUNT = 5
"""Of one dictionary word."""
_SAMPLE_SIZE = 5000
_MIN_SWAP_RATIO = 3


class TextPair(NamedTuple):
    source: str
    target: str


def build_corpora(pairs: list[TextPair]) -> tuple[Corpus, Corpus]:
    return Corpus.from_lines(pair.source for pair in pairs), Corpus.from_lines(pair.target for pair in pairs)


@dataclass(frozen=True)
class TrainingInputs:
    pairs: list[TextPair]
    misaligned_count: int
    """Lines that were left out of `pairs` where a file had shifted."""
    valid_pairs: list[TextPair]
    entries: list[TextPair]
    """Of the dictionaries. A word's first translation stands twice, which makes it the likeliest."""
    source_texts: list[Corpus]
    target_texts: list[Corpus]


def read_inputs(config: TrainingConfig) -> TrainingInputs:
    bitexts = [*config.parallel, *([config.valid] if config.valid else [])]
    if any(isinstance(paths, str) or len(paths) not in (1, 2) for paths in bitexts):
        raise InputError("a parallel text is a list of two files, or of one file that holds both sides")
    if not config.parallel and not (config.dictionaries and config.target_mono):
        raise InputError(
            "give --parallel, or --dictionary with --target-mono (`blimo map` finds a dictionary)"
        )
    if (config.format or config.columns) and all(len(paths) == 2 for paths in bitexts):
        raise InputError("--format and --columns are for one file that holds both sides")
    paths = [
        path
        for paths in (*bitexts, config.dictionaries, config.source_mono, config.target_mono)
        for path in paths
    ]
    if paths.count(STANDARD_STREAM) > 1:
        raise InputError("only one input can be standard input")
    check_readable(*paths)

    dictionaries = [_read_entries(path, config) for path in config.dictionaries]
    texts = [_read_pairs(paths, config) for paths in config.parallel]
    inputs = TrainingInputs(
        [pair for pairs, _ in texts for pair in pairs],
        sum(misaligned_count for _, misaligned_count in texts),
        _read_pairs(config.valid, config)[0] if config.valid else [],
        [entry for entries in dictionaries for entry in entries],
        read_monolingual_corpora(config.source_mono),
        read_monolingual_corpora(config.target_mono),
    )
    if texts:
        _check_directions(
            [
                *zip(map(_join_names, config.parallel), (pairs for pairs, _ in texts), strict=True),
                *zip(map(str, config.dictionaries), dictionaries, strict=True),
                *(
                    (text.name, [TextPair(line, "") for line in _sample_lines(text)])
                    for text in inputs.source_texts
                ),
                *(
                    (text.name, [TextPair("", line) for line in _sample_lines(text)])
                    for text in inputs.target_texts
                ),
                (_join_names(config.valid or ()), inputs.valid_pairs),
            ]
        )
    return inputs


def _join_names(paths: BitextPaths) -> str:
    return " and ".join(map(str, paths))


def _sample_lines(text: Corpus) -> Iterator[str]:
    return islice(text.lines(), _SAMPLE_SIZE)


def _check_directions(named_inputs: list[tuple[str, list[TextPair]]]) -> None:
    """Refuse an input whose words match the opposite sides of the first one far better than their own."""

    def collect_words(pairs: list[TextPair]) -> list[set[str]]:
        sample = pairs[:: len(pairs) // _SAMPLE_SIZE + 1]
        return [{word for pair in sample for word in pair[side].lower().split()} for side in (0, 1)]

    (first_name, first_pairs), *others = named_inputs
    source_words, target_words = collect_words(first_pairs)
    source_only, target_only = source_words - target_words, target_words - source_words
    for name, pairs in others:
        sources, targets = collect_words(pairs)
        straight_count = len(sources & source_only) + len(targets & target_only)
        if len(sources & target_only) + len(targets & source_only) > _MIN_SWAP_RATIO * (straight_count + 1):
            raise InputError(
                f"{name}: the source and target languages are swapped, compared with {first_name}"
            )


def _read_entries(path: StrPath, config: TrainingConfig) -> list[TextPair]:
    rankings = read_lexicon(path, (config.source_lang, config.target_lang)).ranked().values()
    return [
        TextPair(entry.source, entry.target)
        for ranked in rankings
        for entry in [ranked[0], *ranked[:_MAX_TRANSLATION_COUNT]]
    ]


def _read_pairs(paths: BitextPaths, config: TrainingConfig) -> tuple[list[TextPair], int]:
    """The pairs, with shifted spans realigned, and how many lines that left without a partner."""
    is_one_file = len(paths) == 1
    reading = ReadingConfig(
        source_lang=config.source_lang,
        target_lang=config.target_lang,
        format=config.format if is_one_file else None,
        columns=config.columns if is_one_file else None,
    )
    text = ParallelText.read(paths[0], None if is_one_file else paths[1], reading)
    source, target = text.source.text, text.target.text
    source_lines, target_lines = realign_lines(source, target, text.lines)
    pairs = list(
        map(TextPair, map(source.line, source_lines.tolist()), map(target.line, target_lines.tolist()))
    )
    if not any(map(all, pairs)):
        raise InputError(f"{_join_names(paths)}: no line has text on both sides")
    return pairs, len(source) - len(pairs)
