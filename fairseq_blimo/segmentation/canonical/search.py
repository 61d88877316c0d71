"""Beam search over a word's morphemes from left to right, and learning from its mistakes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.segmentation.canonical import features, lattice
from fairseq_blimo.segmentation.canonical.counts import Table
from fairseq_blimo.segmentation.canonical.features import (
    CUT_CUES,
    MORPHEME_CUES,
    MORPHEME_PATTERNS,
    SEQUENCE_CUES,
    SEQUENCE_PATTERNS,
    Word,
)
from fairseq_blimo.segmentation.canonical.lattice import Rules
from fairseq_blimo.segmentation.canonical.network import (
    CUE_KINDS,
    WIDTH,
    Network,
    add_cues,
    learn_step,
    output,
    pattern_score,
)
from fairseq_blimo.utils.runtime import kernel

_BEAM = 4
# The annotated analysis has a place of its own after the beam, so that it is never lost.
_GOLD = _BEAM
_MARGIN = 8.0
_LEAST_GRADIENT = 0.003


class Chart(NamedTuple):
    """The best partial analyses that end at each letter: (letters, _BEAM + 1) each."""

    scores: NDArray[np.float64]
    start: NDArray[np.int64]
    rule: NDArray[np.int64]
    parent: NDArray[np.int64]
    """The place, among the analyses that end at `start`, of the one that this continues."""
    cues: NDArray[np.int32]
    """The last step's cues, along a third axis."""
    patterns: NDArray[np.uint64]


@kernel
def _weakest(scores: NDArray[np.float64], end: int) -> int:
    weakest = 0
    for place in range(1, _BEAM):
        if scores[end, place] < scores[end, weakest]:
            weakest = place
    return weakest


@kernel
def _concatenate(parts: tuple[NDArray[Any], ...], whole: NDArray[Any]) -> None:
    """NumPy's would allocate, and takes seconds to compile."""
    filled = 0
    for part in parts:
        for value in part:
            whole[filled] = value
            filled += 1


@kernel
def _search(table: Table, rules: Rules, network: Network, word: Word, gold: NDArray[np.int64]) -> Chart:
    """`gold` is (morphemes, 2) ends and rules, and has no rows unless the word is being learned from."""
    size = len(word.seen) - 1
    shape = (size, _BEAM + 1)
    chart = Chart(
        np.full(shape, -np.inf),
        np.zeros(shape, dtype=np.int64),
        np.zeros(shape, dtype=np.int64),
        np.zeros(shape, dtype=np.int64),
        np.empty((*shape, CUE_KINDS), dtype=np.int32),
        np.empty((*shape, MORPHEME_PATTERNS + SEQUENCE_PATTERNS), dtype=np.uint64),
    )
    histories = [lattice.empty_history()] * (size * (_BEAM + 1))
    chart.scores[1, _GOLD] = 0.0
    at_cut = np.empty((size, CUT_CUES), dtype=np.int32)
    cut_hidden = np.zeros((size, 2, WIDTH), dtype=np.float32)
    for cut in range(1, size):
        features.cut_cues(table, word, cut, at_cut[cut])
        add_cues(network, 0, at_cut[cut], cut_hidden[cut, 0])
        add_cues(network, CUT_CUES, at_cut[cut], cut_hidden[cut, 1])

    own_cues, step_cues = np.empty(MORPHEME_CUES, dtype=np.int32), np.empty(SEQUENCE_CUES, dtype=np.int32)
    own_patterns = np.empty(MORPHEME_PATTERNS, dtype=np.uint64)
    step_patterns = np.empty(SEQUENCE_PATTERNS, dtype=np.uint64)
    own_hidden, hidden = np.empty(WIDTH, dtype=np.float32), np.empty(WIDTH, dtype=np.float32)
    gold_start, gold_step = 1, 0
    for end in range(2, size):
        gold_rule = gold[gold_step, 1] if gold_step < len(gold) and gold[gold_step, 0] == end else -1
        for morpheme in lattice.candidates(table, rules, word, end):
            start = morpheme.start
            features.morpheme_cues(table, word, morpheme, 0, own_cues)
            features.morpheme_patterns(table, word, morpheme, own_patterns)
            own_score = pattern_score(network, 0, own_patterns)
            for unit in range(WIDTH):
                own_hidden[unit] = cut_hidden[start, 0, unit] + cut_hidden[end, 1, unit]
            add_cues(network, 2 * CUT_CUES, own_cues, own_hidden)
            floor = chart.scores[start].max() - _MARGIN
            for parent in range(_BEAM + 1):
                is_gold = parent == _GOLD and start == gold_start and morpheme.rule == gold_rule
                if chart.scores[start, parent] < floor and not is_gold:
                    continue
                history = histories[start * (_BEAM + 1) + parent]
                features.sequence_cues(table, word, history, morpheme, 0, step_cues)
                features.sequence_patterns(table, word, history, morpheme, step_patterns)
                for unit in range(WIDTH):
                    hidden[unit] = own_hidden[unit]
                add_cues(network, 2 * CUT_CUES + MORPHEME_CUES, step_cues, hidden)
                score = chart.scores[start, parent] + own_score + output(hidden)
                score += pattern_score(network, MORPHEME_PATTERNS, step_patterns)
                place = _GOLD if is_gold else _weakest(chart.scores, end)
                if score > chart.scores[end, place]:
                    chart.scores[end, place] = score
                    chart.start[end, place], chart.rule[end, place] = start, morpheme.rule
                    chart.parent[end, place] = parent
                    histories[end * (_BEAM + 1) + place] = features.extend(history, morpheme)
                    if len(gold):
                        _concatenate(
                            (at_cut[start], at_cut[end], own_cues, step_cues), chart.cues[end, place]
                        )
                        _concatenate((own_patterns, step_patterns), chart.patterns[end, place])
        if gold_rule >= 0:
            gold_start, gold_step = end, gold_step + 1
    return chart


@kernel
def _learn(network: Network, squares: Network, chart: Chart, rate: float) -> None:
    """Raise the annotated analysis above its rivals at the word's end, and wherever it left the beam."""
    last = len(chart.scores) - 1
    gradients = np.zeros(chart.scores.shape)
    for end in range(last, 1, -1):
        scores = chart.scores[end]
        if scores[_GOLD] > -np.inf and (end == last or scores[_GOLD] < scores[_weakest(chart.scores, end)]):
            total = 0.0
            for score in scores:
                total += np.exp(score - scores.max())
            for place in range(_BEAM + 1):
                gradients[end, place] -= np.exp(scores[place] - scores.max()) / total
            gradients[end, _GOLD] += 1
        for place in range(_BEAM + 1):
            gradient = gradients[end, place]
            gradients[chart.start[end, place], chart.parent[end, place]] += gradient
            if abs(gradient) > _LEAST_GRADIENT:
                learn_step(
                    network, squares, chart.cues[end, place], chart.patterns[end, place], gradient, rate
                )


@kernel
def learn_word(
    table: Table,
    rules: Rules,
    network: Network,
    squares: Network,
    letters: NDArray[np.int32],
    gold: NDArray[np.int64],
    rate: float,
) -> None:
    """Learn from one annotated word, which must be out of the counts, as a new word would be."""
    word = features.read_word(table, letters, 0)
    _learn(network, squares, _search(table, rules, network, word, gold), rate)


@kernel
def analyse_word(
    table: Table, rules: Rules, network: Network, letters: NDArray[np.int32]
) -> NDArray[np.int64]:
    """The best analysis: (morphemes, 2) ends and rules."""
    word = features.read_word(table, letters, 0)
    chart = _search(table, rules, network, word, np.empty((0, 2), dtype=np.int64))
    analysis = np.empty((len(letters), 2), dtype=np.int64)
    end, first = len(letters) - 1, len(letters)
    place = 0
    for rival in range(_BEAM):
        if chart.scores[end, rival] > chart.scores[end, place]:
            place = rival
    while end > 1:
        first -= 1
        analysis[first, 0], analysis[first, 1] = end, chart.rule[end, place]
        end, place = chart.start[end, place], chart.parent[end, place]
    return analysis[first:]
