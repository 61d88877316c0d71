"""Two fairseq dictionaries in which a word and its translation have the same index.

The last entry of both is a checksum: a filler whose name holds a format version and a digest of the two word
lists. It is an ordinary entry, so fairseq-preprocess copies it, and no edit to either list goes unnoticed.
"""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, zip_longest
from typing import Literal

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.text.vocabulary import Vocabulary
from fairseq_blimo.utils.files import StrPath, open_atomic_output

logger = logging.getLogger(__name__)

SPECIAL_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")
_FILLER_PREFIX = "madeupword"
_CHECKSUM_PREFIX = f"{_FILLER_PREFIX}-aligned-v1-"
_SIZE_MULTIPLE = 8

DictionaryEntries = list[tuple[str, int]]
"""The rows of a dictionary file: each word and its count."""


@dataclass(frozen=True, kw_only=True)
class PairingConfig:
    """Which words get an entry, and which of them share an index."""

    pairing: Literal["lexicon", "random"] = "lexicon"
    """`random` is the paper's control: the same words, paired by chance."""
    unmatched: Literal["share", "separate"] = "share"
    """Words with no partner share an index with one of like frequency, or each get their own."""
    min_score: float | None = None
    """Use only lexicon entries with at least this score."""
    min_count: int = 1
    """Leave out words seen fewer times."""
    vocab_size: int | None = None
    """Keep at most this many words a side."""
    seed: int = 1
    """Seed of the random pairing."""


def align_dictionaries(
    lexicon: Lexicon, source: Vocabulary, target: Vocabulary, config: PairingConfig | None = None
) -> tuple[DictionaryEntries, DictionaryEntries]:
    """Return both files' rows: lexicon pairs by frequency, then other words, fillers and the checksum."""
    config = config or PairingConfig()
    source_counts, target_counts = _select_words(source, config), _select_words(target, config)
    matched = _match_words(lexicon, source_counts, target_counts, config.min_score)
    sources: list[str | None] = [word for word in source_counts if word in matched]
    targets: list[str | None] = [matched[word] for word in source_counts if word in matched]
    paired_targets = set(targets)
    sources += [word for word in source_counts if word not in matched]
    if config.unmatched == "separate":
        targets += [None] * (len(sources) - len(targets))
    targets += [word for word in target_counts if word not in paired_targets]
    if config.pairing == "random":
        targets = [targets[row] for row in np.random.default_rng(config.seed).permutation(len(targets))]

    size = max(len(sources), len(targets))
    size += -(len(SPECIAL_SYMBOLS) + size + 1) % _SIZE_MULTIPLE
    source_rows, target_rows = (
        _pad_with_fillers(sources, source_counts, size),
        _pad_with_fillers(targets, target_counts, size),
    )
    checksum = _compute_checksum([word for word, _ in source_rows], [word for word, _ in target_rows])
    return [*source_rows, (checksum, 0)], [*target_rows, (checksum, 0)]


def write_dictionaries(dictionaries: Sequence[DictionaryEntries], paths: Sequence[StrPath]) -> None:
    """Write dictionaries in fairseq's format. None replaces its file until all are written."""
    with ExitStack() as stack:
        for entries, path in zip(dictionaries, paths, strict=True):
            stack.enter_context(open_atomic_output(path)).writelines(
                f"{word} {word_count}\n" for word, word_count in entries
            )


def are_aligned(source_words: Sequence[str], target_words: Sequence[str]) -> bool:
    """Return whether two word lists, in either order, are a pair that `align_dictionaries` made."""
    if not source_words or len(source_words) != len(target_words):
        return False
    return source_words[-1] == target_words[-1] == _compute_checksum(source_words[:-1], target_words[:-1])


def is_filler(word: str, occurrences: int) -> bool:
    """Return whether an entry only takes up an index. fairseq's own padding counts too."""
    return occurrences == 0 and word.startswith(_FILLER_PREFIX)


def _select_words(vocabulary: Vocabulary, config: PairingConfig) -> dict[str, int]:
    entries = zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)
    frequent_words = [
        (word, n) for word, n in entries if n >= config.min_count and word not in SPECIAL_SYMBOLS
    ]
    if not frequent_words:
        raise InputError(f"one of the texts has no word that occurs at least {config.min_count} time(s)")
    return dict(frequent_words[: config.vocab_size])


def _match_words(
    lexicon: Lexicon, sources: dict[str, int], targets: dict[str, int], min_score: float | None
) -> dict[str, str]:
    """Return one-to-one pairs among the words that are in the texts."""
    matching_rows = [
        row for row, entry in enumerate(lexicon) if entry.source in sources and entry.target in targets
    ]
    reversed_count = sum(entry.target in sources and entry.source in targets for entry in lexicon)
    # Identical strings fit both ways, so they say nothing of the direction.
    identical_count = sum(lexicon.sources[row] == lexicon.targets[row] for row in matching_rows)
    if reversed_count - identical_count > 2 * (len(matching_rows) - identical_count):
        raise InputError(
            f"the lexicon runs the other way: {reversed_count} of its entries fit the texts from target to "
            f"source, and {len(matching_rows)} from source to target; "
            "swap -s and -t (the dictionaries serve both)"
        )
    if not matching_rows:
        raise InputError("no entry of the lexicon has both of its words in the texts")
    selected_rows = [row for row in matching_rows if min_score is None or lexicon.scores[row] >= min_score]
    # Equal scores, as in a plain word list, go to the more frequent words.
    selected_rows.sort(key=lambda row: -sources[lexicon.sources[row]])
    matched = lexicon.take(selected_rows).one_to_one().best()
    logger.info(
        "the lexicon pairs %d of %d source and %d target words (%.0f%% of source tokens)",
        len(matched), len(sources), len(targets),
        100 * sum(sources[word] for word in matched) / sum(sources.values()),
    )  # fmt: skip
    return matched


def _pad_with_fillers(words: list[str | None], counts: dict[str, int], size: int) -> DictionaryEntries:
    fillers = (name for number in count() if (name := f"{_FILLER_PREFIX}{number:04d}") not in counts)
    return [
        (word, counts[word]) if word else (next(fillers), 0) for word, _ in zip_longest(words, range(size))
    ]


def _compute_checksum(*sides: Sequence[str]) -> str:
    text = "\n\n".join(sorted("\n".join(words) for words in sides))
    return _CHECKSUM_PREFIX + hashlib.sha256(text.encode()).hexdigest()[:16]
