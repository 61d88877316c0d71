from collections import Counter

import numpy as np

from fairseq_blimo.segmentation.annotations import Annotation
from fairseq_blimo.segmentation.canonical import counts, lattice, network
from fairseq_blimo.segmentation.canonical.analyser import Analyser, _empty_network
from fairseq_blimo.segmentation.canonical.features import CUE_VALUES
from fairseq_blimo.segmentation.projection import project
from fairseq_blimo.segmentation.words import pack


def test_the_table_counts_like_a_counter():
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(0, 2**64, 200, dtype=np.uint64), 1000)
    table = counts.empty_table(5000)
    for key in keys:
        counts.add(table, key, 1)
    smaller = counts.compact(table)
    assert len(smaller) < len(table)
    assert {key: counts.count(smaller, key) for key in keys} == Counter(keys)


def test_substring_hashes_match_those_of_the_text():
    word = "сургуулийнхаа"
    hashes = counts.substring_hashes(pack([word])[0])
    for start in range(len(word)):
        assert hashes[start, start:].tolist() == [
            counts.text_hash(word[start:end]) for end in range(start, 14)
        ]


def test_a_word_taken_out_leaves_no_trace_in_the_counts():
    def live_cells(analyser):
        return sorted(cell for cell in analyser._table.tolist() if cell % 2**24)

    words = project([Annotation("ажлын", ("ажил", "ын")), Annotation("ажлаа", ("ажил", "аа"))])
    both = Analyser(words, _empty_network())
    lattice.tally(both._table, both._rules, *both._examples[1], -1)
    assert live_cells(both) == live_cells(Analyser(words[:1], _empty_network()))


def test_a_learning_step_follows_the_dense_gradient():
    rng = np.random.default_rng(0)
    weights, squares = _empty_network(), _empty_network(width=1)
    weights.cues[:] = rng.normal(size=weights.cues.shape)
    cues = rng.integers(0, CUE_VALUES, network.CUE_KINDS).astype(np.int32)
    rows = np.arange(network.CUE_KINDS) * CUE_VALUES + cues
    patterns = rng.integers(0, 2**64, 5, dtype=np.uint64)
    before, signs = weights.cues[rows], np.resize([1, -1], network.WIDTH)
    hidden = before.sum(axis=0)
    assert np.isclose(network.output(hidden), signs @ np.maximum(hidden, 0), atol=1e-3)

    network.learn_step(weights, squares, cues, patterns, -0.5, 1.0)
    step = -0.5 / np.sqrt(1.25)
    assert np.allclose(weights.cues[rows] - before, 0.02 * step * signs * (hidden > 0), atol=1e-6)
    assert np.isclose(network.pattern_score(weights, 0, patterns), 5 * 0.1 * step)
