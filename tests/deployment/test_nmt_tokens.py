from pathlib import Path

import pytest
from sacremoses import MosesTokenizer

from fairseq_blimo.deployment.model_directory import TextSettings
from fairseq_blimo.deployment.nmt_tokens import NmtDetokenizer, NmtSourceTokenizer
from fairseq_blimo.deployment.translator import Translator

ENGLISH = TextSettings(lang="en", tokenizer="en", lowercase=True, escaped=True)


def tokenize_for_vocabulary(settings, vocabulary, *lines):
    ranks = {token: rank for rank, token in enumerate(dict.fromkeys(vocabulary.split(" ")))}
    return [
        " ".join(tokens) for tokens in NmtSourceTokenizer(settings, ranks, None).tokenize_sentences(lines)
    ]


def test_raw_and_tokenized_input_give_same_tokens():
    expected = "he didn &apos;t see zed ."
    actual = tokenize_for_vocabulary(ENGLISH, "he didn &apos;t see .", "He didn't see Zed.", expected, " \t")
    assert actual == [expected, expected, ""]


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("en", "At 3:45, o'clock, Col. Lee didn't see AT&T's 1,000 'red' cars."),
        ("fr", "Aujourd'hui, quelqu'un a vu l'eau d'ici."),
        ("sw", "Ng'ombe wawili walikuja saa 3:45."),
        ("fi", "EU:n neuvosto, ja/tai 50%."),
    ],
)
def test_vocabulary_of_moses_tokens_gets_moses_tokens(language, line):
    expected = MosesTokenizer(language).tokenize(line, return_str=True)
    settings = TextSettings(lang=language, tokenizer=language, escaped=True)
    assert tokenize_for_vocabulary(settings, expected, line) == [expected]


def test_input_is_only_split_without_tokenizer():
    assert tokenize_for_vocabulary(TextSettings(lang="en", tokenizer=None), "he .", "He  left.") == [
        "He left."
    ]


def test_unknown_japanese_word_is_split_into_known_parts():
    settings = TextSettings(lang="ja", tokenizer="ja")
    actual = tokenize_for_vocabulary(settings, "学 に 行 き ま す 。", "学校に行きます。")
    assert actual == ["学校 に 行 き ま す 。"]


def test_only_unknown_word_is_split_at_narrow_space():
    settings = TextSettings(lang="mn", tokenizer="mn")
    actual = tokenize_for_vocabulary(settings, "ᠭᠡᠷ\u202fᠦᠨ ᠨᠣᠮ ᠦᠨ", "ᠭᠡᠷ\u202fᠦᠨ ᠨᠣᠮ\u202fᠦᠨ")
    assert actual == ["ᠭᠡᠷ\u202fᠦᠨ ᠨᠣᠮ ᠦᠨ"]


@pytest.mark.parametrize(
    ("settings", "tokens", "expected"),
    [
        (ENGLISH, "he didn &apos;t go at 3 : 45 o &apos;clock .", "he didn't go at 3:45 o'clock."),
        (TextSettings(lang="zh", tokenizer="zh"), "神 说 ： 3 . 14 。", "神说：3.14。"),
        (
            TextSettings(lang="mn", tokenizer="mn", segmented=True),
            "ажл @@ын ᠭᠡᠷ @@_ᠦᠨ .",
            "ажлын ᠭᠡᠷ\u202fᠦᠨ.",
        ),
        (TextSettings(lang="mn", tokenizer=None, segmented=True), "ажл @@ын .", "ажлын ."),
    ],
)
def test_detokenize_writes_text(settings, tokens, expected):
    assert NmtDetokenizer(settings).detokenize(tokens.split(" ")) == expected


def test_tokenized_line_is_split_into_sentences_only_at_spaces():
    tokenizer = NmtSourceTokenizer(TextSettings(lang="en", tokenizer=None), {}, None)
    actual = tokenizer.split_sentences('he said " no way . " cat @@s ? ! one.Two')
    assert actual == ['he said " no way . "', "cat @@s ? !", "one.Two"]


def test_format_1_model_translates_every_sentence_of_short_line():
    translator = Translator(Path(__file__).with_name("format_1"))
    sentence = "Gegasi baro taganoma mutugino sikebi."
    assert translator.translate([f"{sentence} {sentence}"]) == [
        " ".join(["vofufu xofa qyhu waxuxa javovazi."] * 2)
    ]
