from itertools import product

import numpy as np
from scipy.sparse import csr_array

from fairseq_blimo.segmentation.tagger import best_labelling, features
from fairseq_blimo.segmentation.tagger_training import _fit
from fairseq_blimo.segmentation.words import pack


def test_viterbi_agrees_with_trying_every_division():
    rng = np.random.default_rng(0)
    offsets = np.concatenate([[0], np.cumsum(rng.integers(1, 8, 40))])
    scores = rng.normal(size=(offsets[-1], 4)).astype(np.float32)
    expected = []
    for word in np.split(scores, offsets[1:-1]):
        divisions = np.array([(1, *inner, 1) for inner in product((0, 1), repeat=len(word) - 1)])
        totals = word[np.arange(len(word)), 2 * divisions[:, :-1] + divisions[:, 1:]].sum(axis=1)
        expected += divisions[totals.argmax(), :-1].tolist()
    assert best_labelling(scores, offsets).tolist() == expected


def test_features_do_not_see_the_neighbouring_words():
    alone = np.stack(list(features(*pack(["walked"]))))
    among = np.stack(list(features(*pack(["a", "walked", "dogs"]))))
    assert np.array_equal(alone, among[:, 1:7])


def test_fit_reaches_the_optimum_of_the_dense_objective():
    rng = np.random.default_rng(0)
    design, labels = (rng.random((200, 12)) < 0.3).astype(np.float32), rng.integers(0, 4, 200)
    weights = _fit(csr_array(design), labels, 1.0)
    odds = np.exp(design @ weights)
    gradient = design.T @ (odds / odds.sum(axis=1, keepdims=True) - np.eye(4)[labels]) + weights
    assert np.abs(gradient).max() < 0.02
