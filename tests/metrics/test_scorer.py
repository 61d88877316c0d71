import random

import pytest
import sacrebleu

from fairseq_blimo.errors import InputError
from fairseq_blimo.metrics import Scorer, select_bleu_tokenizer

REFERENCES = [
    " ".join(f"w{index}" for index in random.Random(seed).sample(range(50), 10)) for seed in range(100)
]


def corrupt_references(error_rate, seed):
    rng = random.Random(seed)
    return [
        " ".join("?" if rng.random() < error_rate else word for word in line.split()) for line in REFERENCES
    ]


def test_compare_systems_matches_sacrebleu_and_detects_only_real_difference():
    systems = {
        "better": corrupt_references(0.1, 0),
        "baseline": corrupt_references(0.3, 1),
        "similar": corrupt_references(0.3, 2),
        "identical": corrupt_references(0.3, 1),
    }
    scorer = Scorer("none", metric_names=("BLEU", "chrF"))
    scores, signatures = scorer.compare_systems(systems, REFERENCES, "baseline")
    for name, lines in systems.items():
        bleu = sacrebleu.corpus_bleu(lines, [REFERENCES], tokenize="none")
        assert scores[name]["BLEU"].value == pytest.approx(bleu.score)
        assert scores[name]["chrF"].value == pytest.approx(sacrebleu.corpus_chrf(lines, [REFERENCES]).score)
    p_values = {name: score["BLEU"].p for name, score in scores.items()}
    assert p_values["better"] < 0.01 < 0.05 < p_values["similar"]
    assert (p_values["baseline"], p_values["identical"]) == (None, 1.0)
    assert "tok:none" in signatures["BLEU"]
    assert "bs:1000" in signatures["chrF"]


def test_corpus_scores_and_summed_statistics_match_sacrebleu():
    hypotheses, scorer = corrupt_references(0.3, 0), Scorer("13a")
    expected = {
        "BLEU": sacrebleu.corpus_bleu(hypotheses, [REFERENCES]).score,
        "chrF++": sacrebleu.corpus_chrf(hypotheses, [REFERENCES], word_order=2).score,
    }
    assert scorer.score_corpus(hypotheses, REFERENCES) == pytest.approx(expected)
    assert "nw:2" in scorer.get_signatures()["chrF++"]
    for name, expected_score in expected.items():
        statistics = scorer.compute_sentence_statistics(name, hypotheses, REFERENCES)
        assert scorer.score_statistics(name, statistics.sum(axis=0)) == pytest.approx(expected_score)


def test_scorer_rejects_downloading_tokenizer_and_unequal_line_counts():
    with pytest.raises(InputError, match="'flores200' is not one of"):
        Scorer("flores200")
    with pytest.raises(InputError, match="1 translations against 100 references"):
        Scorer("13a").score_corpus(["w1"], REFERENCES)


@pytest.mark.parametrize(
    ("language", "is_tokenized"), [("zh", False), ("zh_TW", True), ("cmn", False), ("ja", False)]
)
def test_unspaced_language_gets_credit_for_partial_match(language, is_tokenized):
    scorer = Scorer(select_bleu_tokenizer(language, is_tokenized=is_tokenized))
    assert scorer.score_corpus(["那人和他妻子同房了"], ["那人和他妻子同房"])["BLEU"] > 80


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the house 東京 is small", "13a"),
        ("энэ бол ном", "13a"),
        ("我们 的 Linux 系统 很 好 。", "zh"),
        ("私 は 学生 です 。", "char"),
        ("ฉันเป็นนักเรียน", "char"),
        ("1 2 .", "13a"),
    ],
)
def test_select_bleu_tokenizer_follows_script_of_text(text, expected):
    assert select_bleu_tokenizer("xx", text.split()) == expected


def test_select_bleu_tokenizer_keeps_existing_tokens():
    assert select_bleu_tokenizer("ja", is_tokenized=True) == "none"
    assert select_bleu_tokenizer("ja", ["watashi wa"]) == "13a"
