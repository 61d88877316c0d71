import numpy as np
from scipy import sparse

from fairseq_blimo.mapping.cooccurrence.config import SimilarityConfig, SpellingConfig, StemmingConfig
from fairseq_blimo.mapping.cooccurrence.context_vectors import build_context_vectors
from fairseq_blimo.mapping.cooccurrence.counting import CooccurrenceCounter
from fairseq_blimo.mapping.cooccurrence.similarity import ContextSimilarity
from fairseq_blimo.mapping.cooccurrence.spelling import compute_spelling_similarity
from fairseq_blimo.mapping.cooccurrence.stemming import stem_corpus
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus


def test_count_window_matches_naive_count():
    corpus, window = Corpus.from_lines(SyntheticPair().sentences(200)[0]), (0.5, 1, 0, 2, 0.25)
    expected = np.zeros((len(corpus.vocabulary),) * 2)
    for sentence in np.split(corpus.ids, corpus.offsets[1:-1]):
        for i, word in enumerate(sentence):
            for j, context in enumerate(sentence):
                if abs(j - i) <= 2 and word != context:
                    expected[word, context] += window[j - i + 2]
    counts = CooccurrenceCounter(corpus, max_occurrences=1000).count_window(window, 60, 40)
    np.testing.assert_allclose(counts.toarray(), expected[:60, :40])


def test_first_order_similarity_matches_dense_numpy():
    config = SimilarityConfig(second_order_weight=0, frequency_weight=0)
    source, target = (
        build_context_vectors(Corpus.from_lines(lines), config) for lines in SyntheticPair(40).sentences(300)
    )
    size = source.context_size
    dictionary = np.random.default_rng(0).random((size, size), np.float32) ** 20
    source_rows, target_rows = (
        matrix.uncentered.toarray() - matrix.coefficients @ matrix.means
        for matrix in (source.first_order, target.first_order)
    )
    expected = source_rows @ np.kron(np.diag(config.first_order_window_weights), dictionary) @ target_rows.T
    similarity = ContextSimilarity(source, target, sparse.csr_array(dictionary), config)
    scores = similarity.score_pairs(*np.divmod(np.arange(size * size), size))
    np.testing.assert_allclose(scores / scores.std(), expected.ravel() / expected.std(), atol=1e-3)


def test_stem_corpus_is_invariant_to_segmentation():
    corpus = Corpus.from_lines(["ажлын аж @@л @@ын Ажлаа 19955", "@@ын"])
    assert list(stem_corpus(corpus, StemmingConfig()).corpus.lines()) == ["ажлы ажлы ажла 19955", "@@ын"]


def test_spelling_similarity_scores_only_cognates_and_equal_numerals():
    similarity = compute_spelling_similarity(
        ["Hotel", "president", "1995", "dog"], ["hôtel", "présidente", "١٩٩٥", "1996"], SpellingConfig()
    )
    np.testing.assert_allclose(similarity.toarray(), np.diag([1, 17 / 19, 1, 0]), atol=1e-6)
