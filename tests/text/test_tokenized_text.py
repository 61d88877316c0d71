import unicodedata

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.tokenized_text import TokenizedText


def build_text(lines, language=None, tokenized=False, case=None):
    corpus = Corpus.from_lines(lines)
    return TokenizedText.from_corpus(corpus, corpus, language, tokenized, case)


@pytest.mark.parametrize("language", ["fr", None])
def test_case_and_normal_form_do_not_split_counts_of_raw_text(language):
    lines = ["Été chaud.", unicodedata.normalize("NFD", "Un été, enfin."), "ÉTÉ"]
    text = build_text(lines, language)
    assert list(text.tokens.lines()) == ["été chaud .", "un été , enfin .", "été"]
    assert [unicodedata.normalize("NFD", line) for line in text.original.lines()] == [
        unicodedata.normalize("NFD", line) for line in lines
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["Mr. Smith , it is Late .", "yes , it is ."],
        ["ажл @@ын өдөр"],
        [
            "これ は ダイアログボックス です 。",
            "中华人民共和国 是 一个 很 大 的 国家 ， 有 很多 人 。" + " 我们 喜欢 学习" * 5,
        ],
    ],
)
def test_tokenized_input_is_unchanged(lines):
    assert list(build_text(lines).tokens.lines()) == lines


def test_tokenized_option_overrides_detection():
    assert build_text(["Well, Yes."], "en", tokenized=True).tokens.line(0) == "Well, Yes."
    assert build_text(["Well , Yes"], case="lower").tokens.line(0) == "well , yes"


@pytest.mark.parametrize(
    ("line", "language", "word"),
    [
        ("我们今天去北京大学学习", "zh", "今天"),
        ("私は毎日学校へ行きます", "ja", "学校"),
        ("ฉันชอบกินข้าวผัดกับไข่ดาวทุกวัน", "th", "ชอบ"),
    ],
)
def test_unsegmented_text_is_detected_and_segmented(line, language, word):
    text = build_text([line])
    assert text.language == language
    assert word in text.tokens.vocabulary.words
    assert word in build_text([line], "xx").tokens.vocabulary.words


def test_chinese_text_labelled_english_is_refused():
    with pytest.raises(InputError, match=r"looks like zh .* swapped"):
        build_text(["我们今天去北京大学学习"], "en")


def test_usual_case_gives_most_frequent_surface_forms():
    text = build_text(["Die Datei fehlt.", "Die Datei. Die Zeit.", "Öffne die Datei."], "de", case="usual")
    assert text.tokens.vocabulary.counts[text.tokens.vocabulary.index["die"]] == 4
    assert text.get_surface_forms(["datei", "die datei", "unbekannt"]) == ["Datei", "die Datei", "unbekannt"]
