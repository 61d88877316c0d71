from pathlib import Path

from fairseq_blimo.deployment.translator import Translator


def test_a_model_of_format_1_still_translates():
    """The folder holds a model of the synthetic pair, with BPE on both sides, and is never to be remade."""
    translator = Translator(Path(__file__).with_name("format_1"))
    assert translator.translate(["Gegasi baro taganoma mutugino sikebi."]) == [
        "vofufu xofa qyhu waxuxa javovazi."
    ]
