"""Finds the canonical morphemes of a word: a semi-Markov model that remembers its annotations.

Each step reads a stretch of the word as a morpheme, by one of the spelling rules seen in training. Its
score depends mostly on what the annotated words do in the same context. A word is taken out of those
counts while it is learned from, so the network learns how far they can be trusted for a new word.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.segmentation.canonical import counts, features, lattice, search
from fairseq_blimo.segmentation.canonical.network import CUE_ROWS, PATTERN_SLOTS, WIDTH, Network
from fairseq_blimo.segmentation.storage import Arrays, array_to_strings, coarsen, strings_to_array
from fairseq_blimo.segmentation.words import Analysis, code_points, spelling_change
from fairseq_blimo.utils.runtime import parallel_map, show_progress

_START, _END = "\x02", "\x03"
_EPOCHS = 3
_MOST_EPOCHS = 10
_LEAST_LESSONS = 10_000
_NEW_ROOTS = 0.15
_LARGEST_FAMILY = 300
_FIRST_WEIGHTS = 0.01
_WEIGHT_STEP = 1 / 256
_RANKED_FROM = 12
_WORDS_A_TASK = 256


def _letters(word: str) -> NDArray[np.int32]:
    return code_points(_START + word + _END).astype(np.int32)


def _hashes(texts: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([counts.text_hash(text) for text in texts], dtype=np.uint64)


def _empty_network(width: int = WIDTH) -> Network:
    return Network(np.zeros((CUE_ROWS, width), dtype=np.float32), np.zeros(PATTERN_SLOTS, dtype=np.float32))


def _families(annotated: Sequence[Analysis]) -> list[list[int]]:
    """The words that share a root, which is taken to be the rarest morpheme of some word."""
    holders = defaultdict(list)
    for word, analysis in enumerate(annotated):
        for morpheme in dict.fromkeys(analysis.morphemes):
            holders[morpheme].append(word)
    roots = dict.fromkeys(min(analysis.morphemes, key=lambda m: len(holders[m])) for analysis in annotated)
    return [holders[root] for root in roots if 1 < len(holders[root]) <= _LARGEST_FAMILY]


def _lessons(annotated: Sequence[Analysis], random: np.random.Generator) -> list[tuple[list[int], list[int]]]:
    """In order, which words to hide from the counts and which of those to learn from.

    Hiding one word teaches how to treat a new form of a known root; hiding its family, a new root.
    """
    families, lessons = _families(annotated), []
    from_each = ceil(_NEW_ROOTS * len(annotated) / max(len(families), 1))
    for _ in range(min(max(_EPOCHS, _LEAST_LESSONS // len(annotated)), _MOST_EPOCHS)):
        epoch = [([word], [word]) for word in range(len(annotated))]
        epoch += [(family, random.permutation(family)[:from_each].tolist()) for family in families]
        lessons += [epoch[lesson] for lesson in random.permutation(len(epoch))]
    return lessons


class Analyser:
    def __init__(self, annotated: Sequence[Analysis], network: Network) -> None:
        self._annotated = {analysis.word: analysis for analysis in annotated}
        self._network = network
        self._alphabet = frozenset("".join(self._annotated))
        changes = [list(map(spelling_change, *analysis)) for analysis in annotated]
        by_use = Counter(change for word in changes for change in word if any(change)).most_common()
        self._changes = [("", ""), *(change for change, _ in by_use)]
        removed, added = zip(*self._changes, strict=True)
        self._rules = lattice.Rules(
            _hashes(removed),
            np.array([len(ending) for ending in removed]),
            _hashes(added),
            np.array([pow(int(counts.BASE), len(ending), 2**64) for ending in added], dtype=np.uint64),
        )
        numbers = {change: rule for rule, change in enumerate(self._changes)}
        self._examples = []
        for analysis, word_changes in zip(annotated, changes, strict=True):
            ends = [cut + 1 for cut in (*analysis.cuts, len(analysis.word))]
            steps = np.array([(end, numbers[change]) for end, change in zip(ends, word_changes, strict=True)])
            self._examples.append((_letters(analysis.word), steps))
        self._table = self._count()

    def _count(self) -> counts.Table:
        most_keys = sum(features.most_keys(len(letters), len(steps)) for letters, steps in self._examples)
        table = counts.empty_table(most_keys + 2 * features.CUE_VALUES)
        morphemes = Counter(
            morpheme for analysis in self._annotated.values() for morpheme in analysis.morphemes
        )
        letters = Counter("".join(_START + word + _END for word in self._annotated))
        for kind, items in ((features.RANK, morphemes), (features.LETTER, letters)):
            common = [item for item, n in items.most_common(features.CUE_VALUES - 1) if n >= _RANKED_FROM]
            counts.add_ranks(table, kind, _hashes(common))
        for word, steps in self._examples:
            lattice.tally(table, self._rules, word, steps, 1)
        return counts.compact(table)

    @classmethod
    def train(cls, annotated: Sequence[Analysis], seed: int = 0) -> "Analyser":
        """Learn from the analyses of distinct `fold`ed words."""
        random = np.random.default_rng(seed)
        network, squares = _empty_network(), _empty_network(width=1)
        network.cues[:] = random.normal(0, _FIRST_WEIGHTS, network.cues.shape)
        analyser = cls(annotated, network)
        table, rules, examples = analyser._table, analyser._rules, analyser._examples
        lessons = _lessons(annotated, random)
        for done, (hidden, learned) in enumerate(show_progress(lessons, "learning canonical forms")):
            rate = min(1.0, 2 * (1 - done / len(lessons)))
            for word in hidden:
                lattice.tally(table, rules, *examples[word], -1)
            for word in learned:
                search.learn_word(table, rules, network, squares, *examples[word], rate)
            for word in hidden:
                lattice.tally(table, rules, *examples[word], 1)
        network.cues[squares.cues[:, 0] == 0] = 0
        for weights in network:
            weights[:] = coarsen(weights, _WEIGHT_STEP)
        return analyser

    def analyse(self, words: Sequence[str]) -> list[Analysis]:
        """The analyses of `fold`ed words."""
        tasks = [words[start : start + _WORDS_A_TASK] for start in range(0, len(words), _WORDS_A_TASK)]
        done = parallel_map(lambda task: [self._analyse(word) for word in task], tasks)
        return [analysis for task in done for analysis in task]

    def _analyse(self, word: str) -> Analysis:
        if word in self._annotated:
            return self._annotated[word]
        # Letters that no annotation holds, and all before them, stay in the stem as they are.
        foreign = max((end for end, letter in enumerate(word, 1) if letter not in self._alphabet), default=0)
        surface, morphemes, start = [], [], 0
        for end, rule in search.analyse_word(
            self._table, self._rules, self._network, _letters(word)
        ).tolist():
            if end - 1 >= foreign:
                removed, added = self._changes[rule if end - 1 > foreign else 0]
                surface.append(word[start : end - 1])
                morphemes.append(surface[-1].removesuffix(removed) + added)
                start = end - 1
        return Analysis(tuple(surface), tuple(morphemes))

    def to_arrays(self) -> Arrays:
        rows, slots = np.flatnonzero(self._network.cues.any(axis=1)), np.flatnonzero(self._network.patterns)
        annotated = self._annotated.values()
        return {
            "surface": strings_to_array("\t".join(analysis.surface) for analysis in annotated),
            "morphemes": strings_to_array("\t".join(analysis.morphemes) for analysis in annotated),
            "cue_rows": rows.astype(np.int32),
            "cue_weights": self._network.cues[rows].astype(np.float16),
            "pattern_slots": slots.astype(np.int32),
            "pattern_weights": self._network.patterns[slots].astype(np.float16),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Analyser":
        network = _empty_network()
        network.cues[arrays["cue_rows"]] = arrays["cue_weights"]
        network.patterns[arrays["pattern_slots"]] = arrays["pattern_weights"]
        rows = zip(array_to_strings(arrays["surface"]), array_to_strings(arrays["morphemes"]), strict=True)
        return cls([Analysis(tuple(s.split("\t")), tuple(m.split("\t"))) for s, m in rows], network)
