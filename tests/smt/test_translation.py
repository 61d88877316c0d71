from dataclasses import replace

import numpy as np
import pytest
import sacrebleu
from scipy.sparse import csr_array

from fairseq_blimo.smt.backoff import RelatedWordIndex, detect_prefix_inflection
from fairseq_blimo.smt.candidates import compute_derivation_features, search_candidates
from fairseq_blimo.smt.features import ORIENTATION_FEATURES, Feature
from fairseq_blimo.smt.ngram_matching import NgramStatistics, SentenceGroups, count_ngram_matches
from fairseq_blimo.smt.options import SourceSentence, collect_options
from fairseq_blimo.smt.training import train_smt_model
from fairseq_blimo.smt.translation import DEFAULT_SEARCH, translate_sentences
from fairseq_blimo.smt.tuning import tune_weights
from fairseq_blimo.smt.word_classes import cluster_words
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus

PAIR = SyntheticPair(words=100)


@pytest.fixture(scope="module")
def model():
    return train_smt_model(*map(Corpus.from_lines, PAIR.sentences(600)))


def build_sentences(lines):
    return [SourceSentence(tokens, *[[False] * len(tokens)] * 3) for tokens in map(str.split, lines)]


def compute_chrf(model, sources, references):
    translations = [" ".join(best.tokens) for (best,) in translate_sentences(model, build_sentences(sources))]
    return sacrebleu.corpus_chrf(translations, [references], word_order=2).score


def test_ngram_statistics_give_sacrebleu_scores():
    references = PAIR.sentences(40, 1)[1]
    rng = np.random.default_rng(0)
    hypotheses = [" ".join(word for word in line.split() * 2 if rng.random() < 0.6) for line in references]
    text = Corpus.from_lines(hypotheses + references)
    groups = [
        SentenceGroups(text.ids.astype(np.int64), text.offsets[n : n + 41], np.arange(41)) for n in (0, 40)
    ]
    statistics = count_ngram_matches(*groups, text.vocabulary.words)
    totals = NgramStatistics(*(array.sum(axis=0) for array in statistics))
    expected_chrf = sacrebleu.corpus_chrf(hypotheses, [references], word_order=2).score
    expected_bleu = sacrebleu.corpus_bleu(hypotheses, [references], "add-k").score
    assert 100 * totals.compute_chrf() == pytest.approx(expected_chrf, abs=0.2)
    assert 100 * totals.compute_bleu() == pytest.approx(expected_bleu, abs=0.2)


def test_derivation_features_rank_decoder_choice_first(model):
    # Recombination ignores the orientation to the next phrase, so only the others are exact.
    weights = model.weights.copy()
    weights[ORIENTATION_FEATURES][[1, 2, 3, 4, 5]] = 0
    model = replace(model, weights=weights)
    options = collect_options(model, build_sentences(PAIR.sentences(30, 1)[0]))
    candidates = search_candidates(model, options, replace(DEFAULT_SEARCH, sample_count=30, temperature=5))
    scores = compute_derivation_features(model, options, candidates) @ weights
    starts = candidates.sentences.group_offsets[:-1]
    assert len(scores) > 3 * len(starts)
    np.testing.assert_allclose(scores[starts], np.maximum.reduceat(scores, starts), atol=1e-3)


def test_tuning_repairs_bad_weights(model):
    weights = model.weights.copy()
    weights[Feature.DISTORTION] = 1.2
    untuned, (sources, references) = replace(model, weights=weights), PAIR.sentences(150, 1)
    tuned = tune_weights(untuned, build_sentences(sources), [line.split() for line in references])
    test_pairs = PAIR.sentences(60, 2)
    assert compute_chrf(tuned, *test_pairs) > compute_chrf(untuned, *test_pairs) + 3


def test_unknown_form_takes_translation_of_known_one(model):
    word = next(word for word in model.source_vocabulary.words if len(word) == 8)
    line = next(line for line in PAIR.sentences(100, 1)[0] if word in line.split())
    sentences = build_sentences(line.replace(word, unknown) for unknown in (f"{word}s", "zzyzx"))
    (inflected,), (unrelated,) = translate_sentences(model, sentences)
    assert PAIR.lexicon.best()[word] in inflected.tokens
    assert "zzyzx" in unrelated.tokens


@pytest.mark.parametrize("by_prefix", [False, True])
def test_inflection_side_is_detected(by_prefix):
    stems = [word for word in PAIR.lexicon.sources if len(word) >= 6]
    words = [affix + stem if by_prefix else stem + affix for stem in stems for affix in ("wy", "xq")]
    translations = csr_array(np.repeat(np.eye(len(stems)), 2, axis=0))
    assert detect_prefix_inflection(words, translations) == by_prefix
    assert RelatedWordIndex(words, by_prefix).find_related(words[0])[0][1] == 1


def test_word_classes_recover_hidden_categories():
    rng = np.random.default_rng(0)
    text = Corpus.from_lines(" ".join(f"{kind}{rng.integers(8)}" for kind in "abc") for _ in range(200))
    classes = cluster_words(text, 3)
    assert len({(word[0], classes[index]) for index, word in enumerate(text.vocabulary.words)}) == 3
    assert len(set(classes)) == 3
