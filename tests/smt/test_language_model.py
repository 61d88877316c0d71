import numpy as np
import pytest

from fairseq_blimo.smt.language_model import score_word, train_language_model
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus


@pytest.mark.parametrize("order", [2, 3, 4])
def test_probabilities_sum_to_one_after_any_history(order):
    corpus = Corpus.from_lines(SyntheticPair(30).sentences(300)[0])
    model = train_language_model(corpus, order)
    state, word_ids = model.boundary, range(model.unknown + 1)
    for word_id in [*corpus.ids[:12].tolist(), model.unknown, 3, 3, 0]:
        total = sum(np.exp(score_word(model, state, next_id)[0]) for next_id in word_ids)
        assert total == pytest.approx(1, abs=1e-4)
        state = score_word(model, state, word_id)[1]
