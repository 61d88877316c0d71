"""Entries that look correct but are not: copies, parts of expressions, and short forms that are no lemma."""

import random

import pytest

from fairseq_blimo.induction import InductionConfig, induce
from fairseq_blimo.induction.phrase_search import find_phrase_sentences
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus

PAIR = SyntheticPair(words=150)


def build_corpora(insertions):
    """Synthetic sentence pairs, with each (source, target, count) of `insertions` in `count` of them."""
    rng, (sources, targets) = random.Random(0), PAIR.sentences(1500)
    for source, target, count in insertions:
        for index in rng.sample(range(len(sources)), count):
            sources[index], targets[index] = f"{source} {sources[index]}", f"{target} {targets[index]}"
    return Corpus.from_lines(sources), Corpus.from_lines(targets)


def test_word_that_is_rarely_left_untranslated_is_not_its_own_translation():
    names = [
        (name, name, 3)
        for name in map("".join, zip(*[iter("abcdefghijklmnopqrstuvwxyz" * 10)] * 7, strict=False))
    ]
    insertions = [
        ("before", "before", 30),
        ("before", "kabla", 150),
        ("before", "", 120),
        ("modem", "modem", 60),
    ]
    best = induce(*build_corpora(names + insertions)).best()
    assert (best["before"], best["modem"], best["abcdefg"]) == ("kabla", "modem", "abcdefg")


def test_rare_short_form_does_not_take_the_links_of_longer_forms():
    forms = [
        ("table", "таблиц", 15),
        ("table", "таблица", 120),
        ("table", "таблицы", 90),
        ("table", "таблицу", 70),
    ]
    negation = [("limitless", "sınırsız", 40), ("limitless", "sınır", 2), ("limit", "sınır", 10)]
    best = induce(*build_corpora(forms + negation)).best()
    assert (best["table"], best["limitless"]) == ("таблица", "sınırsız")


@pytest.mark.parametrize("counts", [(25, 40, 25, 15), (14, 30, 12, 0)])
def test_most_frequent_form_beats_the_bare_stem(counts):
    forms = zip(("таблиц", "таблица", "таблицы", "таблицу"), counts, strict=True)
    best = induce(*build_corpora([("table", form, count) for form, count in forms])).best()
    assert best["table"] == "таблица"


@pytest.fixture(scope="module")
def corpora_with_expressions():
    negation = [("invisible", "不 可见", 12), ("visible", "可见", 25), ("not", "不", 500)]
    compounds = [("man", "đàn ông", 40), ("woman", "đàn bà", 30), ("mister", "ông", 60)]
    return build_corpora(
        [*negation, *compounds, ("france", "la francia", 12), ("", "la", 900), ("ice cream", "gelato", 9)]
    )


def test_negation_and_syllables_are_part_of_the_translation_but_articles_are_not(corpora_with_expressions):
    lexicon = induce(*corpora_with_expressions, InductionConfig(top_k=3, examples=True))
    expected = {
        "invisible": "不 可见",
        "visible": "可见",
        "man": "đàn ông",
        "woman": "đàn bà",
        "mister": "ông",
        "france": "francia",
    }
    assert expected.items() <= lexicon.best().items()
    assert len({entry[:2] for entry in lexicon}) == len(lexicon)
    row = lexicon.sources.index("man")
    assert [lexicon.details[name][row] for name in ("links", "source_count", "target_count")] == ["40"] * 3
    assert "đàn ông" in lexicon.details["target_example"][row]


def test_expression_is_not_returned_if_forbidden_or_disabled(corpora_with_expressions):
    forbid = Lexicon.from_entries([("man", "đàn ông", 1)])
    assert induce(*corpora_with_expressions, forbid=forbid).best()["man"] != "đàn ông"
    assert " " not in "".join(induce(*corpora_with_expressions, InductionConfig(expressions=False)).targets)


@pytest.mark.parametrize("method", ["refined", "greedy"])
def test_multiword_pin_gets_its_counts_and_example(corpora_with_expressions, method, caplog):
    pin = Lexicon.from_entries([("ice cream", "gelato", 1), ("man", "đàn ông", 1)])
    lexicon = induce(*corpora_with_expressions, InductionConfig(method=method, examples=True), pin=pin)
    row = lexicon.sources.index("ice cream")
    assert lexicon.details["source_count"][row] == lexicon.details["target_count"][row] == "9"
    assert method == "greedy" or lexicon.details["links"][row] == "9"
    assert "ice cream" in lexicon.details["source_example"][row]
    assert lexicon.sources.count("man") == 1
    assert not caplog.text


@pytest.mark.parametrize("seed", range(10))
def test_phrase_search_equals_comparing_every_position(seed, generate_random_corpora):
    corpus, rng = generate_random_corpora(seed)[0], random.Random(seed)
    phrases = [rng.choices([*corpus.vocabulary.words[:3], "absent"], k=rng.randint(1, 3)) for _ in range(20)]
    sentences = [line.split() for line in corpus.lines()]
    for phrase, found in zip(
        phrases, find_phrase_sentences(corpus, list(map(" ".join, phrases))), strict=True
    ):
        expected = [
            index
            for index, words in enumerate(sentences)
            for start in range(len(words))
            if words[start : start + len(phrase)] == phrase
        ]
        assert found.tolist() == expected
