"""A model that `blimo train` wrote from 60 pairs of `SyntheticPair(words=20)`. It is never regenerated."""

from pathlib import Path

import pytest

from fairseq_blimo.deployment.translator import Translator


def test_smt_model_gives_same_translation_and_score():
    translator = Translator(Path(__file__).with_name("format_2") / "smt")
    ((best,),) = translator.translate_n_best(["Rutabate tidisa pisere ridumu bagebu pikidese MP3 2027."], 1)
    assert best.text == "Hoca fuja cyfi xaqizo qaxicuwy MP-3 2027 qohowu."
    assert best.score == pytest.approx(15.205, abs=1e-2)
