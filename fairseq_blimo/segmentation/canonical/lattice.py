"""All the ways to read stretches of a word as morphemes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.segmentation.canonical import features
from fairseq_blimo.segmentation.canonical.counts import Table
from fairseq_blimo.segmentation.canonical.features import History, Morpheme, Word
from fairseq_blimo.utils.runtime import kernel

_LONGEST_NEW_AFFIX = 12


class Rules(NamedTuple):
    """Spelling rules, each of which swaps one ending for another. Rule 0 changes nothing."""

    removed: NDArray[np.uint64]
    removed_length: NDArray[np.int64]
    added: NDArray[np.uint64]
    added_shift: NDArray[np.uint64]
    """What a hash is multiplied by when the added letters follow it."""


@kernel
def empty_history() -> History:
    return History(np.uint64(0), np.uint64(0), np.uint64(0), 0, 0, 0)


@kernel
def restore(rules: Rules, word: Word, start: int, end: int, rule: int) -> Morpheme:
    kept = end - rules.removed_length[rule]
    key = word.hashes[start, kept] * rules.added_shift[rule] + rules.added[rule]
    lemma = word.hashes[0, kept] * rules.added_shift[rule] + rules.added[rule]
    return Morpheme(start, end, rule, key, lemma)


@kernel
def candidates(table: Table, rules: Rules, word: Word, end: int) -> list[Morpheme]:
    """The morphemes that may end before letter `end`.

    Any stretch may stand for itself. A rule must give a known morpheme, or a new stem after a letter
    that the rule has followed before.
    """
    found = []
    for start in range(1, end):
        plain = restore(rules, word, start, end, 0)
        if start == 1 or end - start <= _LONGEST_NEW_AFFIX or features.known(table, plain.key):
            found.append(plain)
    for rule in range(1, len(rules.removed)):
        kept = end - rules.removed_length[rule]
        if kept < 1 or word.hashes[kept, end] != rules.removed[rule]:
            continue
        on_stems, productive = features.rule_applies(table, word, end, rule, True)
        on_affixes, _ = features.rule_applies(table, word, end, rule, False)
        for start in range(1 if on_stems else 2, min(kept + 1, end) if on_affixes else 2):
            morpheme = restore(rules, word, start, end, rule)
            if (start == 1 and productive and kept > 1) or features.known(table, morpheme.key):
                found.append(morpheme)
    return found


@kernel
def tally(
    table: Table, rules: Rules, letters: NDArray[np.int32], analysis: NDArray[np.int64], change: int
) -> None:
    """Add `change` to every count of one annotated word; `analysis` is (morphemes, 2) ends and rules."""
    word = features.read_word(table, letters, change)
    cues = np.empty(features.MORPHEME_CUES, dtype=np.int32)
    history, start = empty_history(), 1
    for m in range(len(analysis)):
        morpheme = restore(rules, word, start, analysis[m, 0], analysis[m, 1])
        features.count_cut(table, word, morpheme.end, change)
        features.morpheme_cues(table, word, morpheme, change, cues)
        features.sequence_cues(table, word, history, morpheme, change, cues)
        history, start = features.extend(history, morpheme), morpheme.end
