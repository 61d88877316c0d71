import numpy as np
import pytest

from fairseq_blimo.mining.config import MiningConfig
from fairseq_blimo.mining.miner import LineIndexPairs, SentenceMiner, filter_mined_pairs
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.selection import canonicalize_corpus
from fairseq_blimo.utils.sparse import build_sparse_matrix

PAIR = SyntheticPair()
LINES = PAIR.sentences(800)


@pytest.fixture(scope="module")
def corpora():
    return [canonicalize_corpus(Corpus.from_lines(lines)) for lines in LINES]


def build_partial_matching(source, target):
    """The true matching without every fourth source word, and the true target id of each source word."""
    gold = PAIR.lexicon.best()
    target_ids = np.array([target.vocabulary.index[gold[word]] for word in source.vocabulary.words])
    source_ids = np.flatnonzero(np.arange(len(target_ids)) % 4)
    shape = len(source.vocabulary), len(target.vocabulary)
    return build_sparse_matrix(source_ids, target_ids[source_ids], 1.0, shape), target_ids


def test_residual_scores_recover_missing_dictionary_entries(corpora):
    miner, (matching, expected_ids) = (
        SentenceMiner(*corpora, MiningConfig()),
        build_partial_matching(*corpora),
    )
    scores = miner.score_residual_pairs(miner.find_candidates(matching), matching).toarray()
    assert np.mean((scores.argmax(axis=1) == expected_ids)[:120:4]) > 0.9


def test_bootstrapping_mines_more_correct_pairs(corpora):
    def count_correct_pairs(config):
        miner, (matching, _) = SentenceMiner(*corpora, config), build_partial_matching(*corpora)
        pairs = miner.mine_sentence_pairs(miner.find_candidates(matching), matching)
        return len(set(filter_mined_pairs(*corpora, pairs, config)) & set(zip(*LINES, strict=True)))

    assert (
        count_correct_pairs(MiningConfig()) > count_correct_pairs(MiningConfig(max_bootstrap_rounds=0)) + 50
    )


def test_filter_mined_pairs_drops_chance_level_yield(corpora):
    assert filter_mined_pairs(*corpora, LineIndexPairs(np.arange(20), np.arange(20)), MiningConfig()) == []
