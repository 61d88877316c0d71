import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from fairseq_blimo.errors import InputError
from fairseq_blimo.induction import InductionConfig, induce
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.matching import exact
from fairseq_blimo.text.corpus import Corpus

GREEDY, EXACT = InductionConfig(method="greedy"), InductionConfig(method="exact")


def count_words(corpus):
    """(sentences, words)"""
    counts = np.zeros((len(corpus), len(corpus.vocabulary)))
    np.add.at(counts, (np.repeat(np.arange(len(corpus)), corpus.lengths), corpus.ids), 1)
    return counts


def compute_dense_matrix(source, target, vocab_size=None):
    """SᵀT, with each sentence pair's weight rounded as the docs state."""
    source_counts, target_counts = count_words(source)[:, :vocab_size], count_words(target)[:, :vocab_size]
    norms = np.sqrt((source_counts**2).sum(axis=1) * (target_counts**2).sum(axis=1)).clip(1)
    return source_counts.T @ (target_counts * (np.rint(2**32 / norms) / 2**32)[:, None])


def match_dense_greedily(matrix):
    matrix, matching = matrix.copy(), {}
    while matrix.max() > 0:
        row, column = np.unravel_index(matrix.argmax(), matrix.shape)
        matching[row, column] = matrix[row, column]
        matrix[row], matrix[:, column] = 0, 0
    return matching


def induce_id_pairs(source, target, config, **constraints):
    rows, columns = source.vocabulary.index, target.vocabulary.index
    lexicon = induce(source, target, config, **constraints)
    return {(rows[entry.source], columns[entry.target]): entry.score for entry in lexicon}


def build_lexicon(id_pairs, source, target):
    source_words, target_words = source.vocabulary.words, target.vocabulary.words
    return Lexicon.from_entries((source_words[row], target_words[column], 1) for row, column in id_pairs)


@pytest.mark.parametrize("seed", range(40))
def test_greedy_matching_equals_dense_numpy(seed, generate_random_corpora):
    source, target = generate_random_corpora(seed)
    assert induce_id_pairs(source, target, GREEDY) == match_dense_greedily(
        compute_dense_matrix(source, target)
    )


def test_greedy_scores_equal_unrounded_matrix_entries(cipher_corpus):
    source, target, _ = cipher_corpus
    s, t = (counts / np.linalg.norm(counts, axis=1)[:, None] for counts in map(count_words, (source, target)))
    matrix = s.T @ t
    for pair, score in induce_id_pairs(source, target, GREEDY).items():
        assert score == pytest.approx(matrix[pair], rel=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_vocab_size_keeps_most_frequent_words(seed, generate_random_corpora):
    source, target = generate_random_corpora(seed)
    expected = match_dense_greedily(compute_dense_matrix(source, target, vocab_size=7))
    assert induce_id_pairs(source, target, InductionConfig(method="greedy", vocab_size=7)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_exact_matching_has_optimal_weight(seed, generate_random_corpora):
    source, target = generate_random_corpora(seed)
    matrix = compute_dense_matrix(source, target)
    lexicon = induce(source, target, EXACT)
    assert lexicon.scores.sum() == pytest.approx(matrix[linear_sum_assignment(matrix, True)].sum())
    assert len(set(lexicon.sources)) == len(set(lexicon.targets)) == len(lexicon)


@pytest.mark.parametrize("seed", range(10))
def test_matching_excludes_pinned_words_and_forbidden_pairs(seed, generate_random_corpora):
    source, target = generate_random_corpora(seed)
    matrix = compute_dense_matrix(source, target)
    pinned = (0, matrix.shape[1] - 1)
    forbidden = [pair for pair in list(match_dense_greedily(matrix))[::2] if pair != pinned]
    matrix[pinned[0]], matrix[:, pinned[1]] = 0, 0
    for pair in forbidden:
        matrix[pair] = 0
    constraints = {
        "pin": build_lexicon([pinned], source, target),
        "forbid": build_lexicon(forbidden, source, target),
    }
    assert induce_id_pairs(source, target, GREEDY, **constraints) == match_dense_greedily(matrix) | {
        pinned: 1
    }
    optimum = matrix[linear_sum_assignment(matrix, True)].sum()
    assert induce(source, target, EXACT, **constraints).scores.sum() == pytest.approx(optimum + 1)


def test_greedy_matching_breaks_ties_by_first_occurrence():
    lexicon = induce(Corpus.from_lines(["b a"]), Corpus.from_lines(["y x z"]), GREEDY)
    assert lexicon.best() == {"b": "y", "a": "x"}


def test_exact_matching_rejects_too_many_nonzero_entries(cipher_corpus, monkeypatch):
    monkeypatch.setattr(exact, "MAX_NONZERO_COUNT", 100)
    with pytest.raises(InputError, match="--vocab-size"):
        induce(*cipher_corpus[:2], EXACT)
