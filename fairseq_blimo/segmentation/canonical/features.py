"""What the analyser looks at when it weighs one morpheme of one word.

Words here have a sentinel at each end. A *cue* is a small number, most often the `odds` that the
annotated words give for the same choice in the same context; each kind of cue has its own rows of the
network's input table. A *pattern* is a hash of particular letters or morphemes, with a single weight.

A function that takes `change` adds it to every count that it reads. The same code therefore
fills the table (+1), takes a word out while it is learned from (-1), and looks things up (0).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.segmentation.canonical.counts import (
    Hash,
    Table,
    add,
    bucket,
    count,
    mix,
    odds,
    substring_hashes,
)
from fairseq_blimo.utils.runtime import kernel

_ALL = 99
# Contexts, as the letters taken before and after a cut or a morpheme.
_CUT_CONTEXTS = np.array(
    [
        *((1, 1), (2, 2), (3, 3), (1, 3), (3, 1), (4, 2), (2, 4), (4, 0), (0, 4), (5, 1)),
        *((_ALL, after) for after in range(4)),
        *((before, _ALL) for before in range(4)),
    ]
)
_MORPHEME_CONTEXTS = np.array(
    [
        *((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (2, 2), (3, 1), (0, 3)),
        *((_ALL, 0), (_ALL, 1), (0, _ALL), (2, _ALL)),
    ]
)
_RULE_CONTEXTS = np.array([(1, 1), (2, 2), (3, 0), (3, 2), (4, 0), (2, _ALL)])
_CUT_NGRAMS = np.array(
    [(a, b) for a in range(6) for b in range(6) if 0 < a + b <= 5] + [(0, _ALL), (1, _ALL)]
)
_RULE_NGRAMS = np.array([(1, 0), (2, 0), (3, 0), (4, 0), (0, 1), (0, 2), (0, 3), (1, 1), (2, 2), (0, _ALL)])
_WINDOW = 4

CUT_CUES = len(_CUT_CONTEXTS) + 2 + 2 * _WINDOW
MORPHEME_CUES = len(_MORPHEME_CONTEXTS) + len(_RULE_CONTEXTS) + 11
SEQUENCE_CUES = 11
CUE_VALUES = 256
MORPHEME_PATTERNS = len(_CUT_NGRAMS) + len(_RULE_NGRAMS) + 14
SEQUENCE_PATTERNS = 7

# The kinds of key in the table.
_TEXT, _CUT, _SPELLING, _RULE, _MORPHEME, _PLACE, _BEFORE, _LEMMA, _CHAIN, _PAIR, _TRIPLE, RANK, LETTER = (
    range(13)
)
# Rarer morphemes are known only by their counts, since patterns would learn them by heart.
_COMMON = 6


class Word(NamedTuple):
    hashes: NDArray[np.uint64]
    """The hash of each substring, at [start, end]."""
    seen: NDArray[np.int64]
    """How often the annotated words hold each substring."""


class Morpheme(NamedTuple):
    """A stretch of a word, read as a morpheme by a spelling rule."""

    start: int
    end: int
    rule: int
    key: Hash
    """The hash of the restored morpheme."""
    lemma: Hash
    """The hash of the word as it would be if it ended with the restored morpheme."""


class History(NamedTuple):
    """The morphemes that a partial analysis has so far."""

    chain: Hash
    previous: Hash
    before_previous: Hash
    rule: int
    length: int
    previous_start: int


def most_keys(letters: int, morphemes: int) -> int:
    """A bound on the keys that one annotated word adds to the table."""
    return letters**2 + morphemes * (MORPHEME_CUES + SEQUENCE_CUES + letters + 30)


@kernel
def read_word(table: Table, letters: NDArray[np.int32], change: int) -> Word:
    hashes = substring_hashes(letters)
    seen = np.zeros(hashes.shape, dtype=np.int64)
    for start in range(len(letters)):
        for end in range(start + 1, len(letters) + 1):
            seen[start, end] = add(table, mix(_TEXT, hashes[start, end]), change)
            if not change and not seen[start, end]:
                break
    return Word(hashes, seen)


@kernel
def _span(word: Word, start: int, end: int) -> Hash:
    return word.hashes[max(start, 0), min(end, len(word.hashes) - 1)]


@kernel
def _odds_in(table: Table, word: Word, start: int, end: int, event: Hash, change: int) -> int:
    """The odds of `event` where the annotated words have the same letters from `start` to `end`."""
    trials = word.seen[max(start, 0), min(end, len(word.seen) - 1)]
    if not trials and not change:
        return 0
    return odds(add(table, mix(event, _span(word, start, end)), change), trials)


@kernel
def _cut_odds(table: Table, word: Word, cut: int, start: int, end: int, change: int) -> int:
    return _odds_in(table, word, start, end, mix(_CUT, cut - max(start, 0)), change)


@kernel
def count_cut(table: Table, word: Word, cut: int, change: int) -> None:
    """Count a cut in every context that `cut_cues` may ask about."""
    last = len(word.seen) - 1
    for start in range(cut + 1):
        for end in range(cut, last + 1):
            if start == 0 or end == last or end - start <= 6:
                _cut_odds(table, word, cut, start, end, change)


@kernel
def cut_cues(table: Table, word: Word, cut: int, cues: NDArray[np.int32]) -> None:
    """Fill `cues` (CUT_CUES,) for a cut before letter `cut`."""
    last = len(word.seen) - 1
    for k in range(len(_CUT_CONTEXTS)):
        cues[k] = _cut_odds(table, word, cut, cut - _CUT_CONTEXTS[k, 0], cut + _CUT_CONTEXTS[k, 1], 0)
    # The annotated words that share the longest beginning with this one, and the longest ending.
    start = end = cut
    while end < last and word.seen[0, end + 1]:
        end += 1
    while start > 0 and word.seen[start - 1, last]:
        start -= 1
    k = len(_CUT_CONTEXTS)
    cues[k] = _cut_odds(table, word, cut, 0, end, 0) + 100 * (end - cut > 2)
    cues[k + 1] = _cut_odds(table, word, cut, start, last, 0) + 100 * (cut - start > 2)
    for step in range(2 * _WINDOW):
        place = min(max(cut - _WINDOW + step, 0), last - 1)
        cues[k + 2 + step] = count(table, mix(LETTER, word.hashes[place, place + 1]))


@kernel
def known(table: Table, key: Hash) -> int:
    """How often the annotated words hold a morpheme."""
    return count(table, mix(_MORPHEME, key))


@kernel
def rule_key(word: Word, end: int, rule: int, before: int) -> Hash:
    """The key that counts a rule's uses after the same `before` letters."""
    return mix(mix(mix(_RULE, rule), before), _span(word, end - before, end))


@kernel
def morpheme_cues(table: Table, word: Word, morpheme: Morpheme, change: int, cues: NDArray[np.int32]) -> None:
    """Fill `cues` (MORPHEME_CUES,)."""
    start, end, rule, key, lemma = morpheme
    first, final = start == 1, end == len(word.seen) - 2
    place = 2 * first + final
    k = 0
    for c in range(len(_MORPHEME_CONTEXTS)):
        left, right = start - _MORPHEME_CONTEXTS[c, 0], end + _MORPHEME_CONTEXTS[c, 1]
        if c and not change and cues[0] % 100 < 10:  # Never spelled so, whatever the context.
            cues[k] = odds(0, word.seen[max(left, 0), min(right, len(word.seen) - 1)])
        else:
            cues[k] = _odds_in(table, word, left, right, mix(mix(mix(_SPELLING, c), key), rule), change)
        cues[k] += 100 * first
        k += 1
    for c in range(len(_RULE_CONTEXTS)):
        left, right = end - _RULE_CONTEXTS[c, 0], end + _RULE_CONTEXTS[c, 1]
        cues[k] = _odds_in(table, word, left, right, mix(mix(mix(_RULE, rule), c), first), change) + 100 * (
            rule > 0
        )
        k += 1
    total = add(table, mix(_MORPHEME, key), change)
    cues[k] = odds(add(table, mix(mix(_PLACE, first), key), change), total) + 100 * first
    cues[k + 1] = odds(add(table, mix(mix(_PLACE, 2 + final), key), change), total) + 100 * final
    cues[k + 2] = odds(add(table, mix(mix(_BEFORE, key), _span(word, end, end + 2)), change), total)
    cues[k + 3] = odds(add(table, mix(mix(_BEFORE, rule), key), change), total) + 100 * (rule > 0)
    cues[k + 4] = 10 * bucket(add(table, mix(_LEMMA, lemma), change)) + bucket(total) + 100 * first
    cues[k + 5] = 4 * (6 * min(end - start - 1, 9) + min(bucket(total), 5)) + place
    cues[k + 6] = count(table, mix(RANK, key))
    cues[k + 7] = min(rule, CUE_VALUES - 1)
    cues[k + 8] = 16 * min(start, 15) + min(len(word.seen) - 2 - end, 15)
    cues[k + 9] = odds(add(table, rule_key(word, end, rule, 1), change), add(table, mix(_RULE, rule), change))
    cues[k + 10] = odds(add(table, mix(mix(_PLACE, 4), mix(rule, first)), change), total) + 100 * first


@kernel
def rule_applies(table: Table, word: Word, end: int, rule: int, first: bool) -> tuple[bool, bool]:
    """Whether a rule has been used in such a place at all, and whether after this letter."""
    used = count(table, mix(mix(_PLACE, 4), mix(rule, first))) > 0
    return used, used and count(table, rule_key(word, end, rule, 1)) > 0


@kernel
def _name(table: Table, key: Hash) -> Hash:
    return key if known(table, key) >= _COMMON else np.uint64(1)


@kernel
def morpheme_patterns(table: Table, word: Word, morpheme: Morpheme, patterns: NDArray[np.uint64]) -> None:
    """Fill `patterns` (MORPHEME_PATTERNS,)."""
    start, end, rule, key, _ = morpheme
    name = _name(table, key)
    rule_here = mix(rule, start == 1)
    k = 0
    for c in range(len(_CUT_NGRAMS)):
        patterns[k] = _span(word, start - _CUT_NGRAMS[c, 0], start + _CUT_NGRAMS[c, 1]) if start > 1 else 0
        k += 1
    for c in range(len(_RULE_NGRAMS)):
        patterns[k] = mix(rule_here, _span(word, end - _RULE_NGRAMS[c, 0], end + _RULE_NGRAMS[c, 1]))
        k += 1
    for size in range(1, 4):
        patterns[k] = mix(name, _span(word, start - size, start))
        patterns[k + 1] = mix(name, _span(word, end, end + size))
        patterns[k + 2] = mix(rule_here, _span(word, end - size - 1, end - size))
        patterns[k + 3] = mix(mix(name == 1, start == 1), _span(word, start, min(start + size + 1, end)))
        k += 4
    patterns[k] = mix(name, rule_here)
    patterns[k + 1] = mix(rule_here, end - start)


@kernel
def extend(history: History, morpheme: Morpheme) -> History:
    chain = mix(history.chain, morpheme.key)
    return History(chain, morpheme.key, history.previous, morpheme.rule, history.length + 1, morpheme.start)


@kernel
def sequence_cues(
    table: Table, word: Word, history: History, morpheme: Morpheme, change: int, cues: NDArray[np.int32]
) -> None:
    """Fill `cues` (SEQUENCE_CUES,) for a morpheme that follows `history`."""
    first, final = morpheme.start == 1, morpheme.end == len(word.seen) - 2
    chain = mix(history.chain, morpheme.key)
    pair = mix(history.previous, morpheme.key)
    chains = add(table, mix(_CHAIN, chain), change)
    pairs = add(table, mix(_PAIR, pair), change)
    triples = add(table, mix(mix(_TRIPLE, history.before_previous), pair), change) if pairs or change else 0
    parents = count(table, mix(_CHAIN, history.chain))
    cues[0] = odds(chains, count(table, mix(_LEMMA, morpheme.lemma))) + 100 * first
    cues[1] = odds(chains, parents) + 100 * final
    cues[2] = odds(pairs, known(table, history.previous)) + 100 * final
    cues[3] = odds(triples, count(table, mix(_PAIR, mix(history.before_previous, history.previous))))
    cues[4] = odds(chains, word.seen[0, morpheme.end]) + 100 * first
    cues[5] = odds(pairs, word.seen[history.previous_start, morpheme.end]) + 100 * first
    ahead = mix(mix(_BEFORE, pair), _span(word, morpheme.end, morpheme.end + 1))
    cues[6] = odds(add(table, ahead, change) if pairs or change else 0, pairs) + 100 * first
    cues[7] = count(table, mix(RANK, history.previous))
    cues[8] = min(history.rule, CUE_VALUES - 1)
    cues[9] = count(table, mix(RANK, history.before_previous))
    cues[10] = 2 * (10 * min(history.length, 9) + min(morpheme.start - history.previous_start, 9)) + final


@kernel
def sequence_patterns(
    table: Table, word: Word, history: History, morpheme: Morpheme, patterns: NDArray[np.uint64]
) -> None:
    """Fill `patterns` (SEQUENCE_PATTERNS,)."""
    name, previous = _name(table, morpheme.key), _name(table, history.previous)
    pair = mix(previous, name)
    patterns[0] = pair
    patterns[1] = mix(pair, _name(table, history.before_previous))
    patterns[2] = mix(pair, _span(word, morpheme.end, morpheme.end + 1))
    patterns[3] = mix(history.rule, mix(name, morpheme.rule))
    patterns[4] = mix(patterns[3], _span(word, morpheme.start - 1, morpheme.start))
    patterns[5] = mix(previous, _span(word, morpheme.start, morpheme.end + _ALL))
    patterns[6] = mix(name, history.length)
