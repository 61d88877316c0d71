import pickle
import random
import unicodedata
from dataclasses import replace

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation import segmenter as segmenter_module
from fairseq_blimo.segmentation.markers import is_affix, join
from fairseq_blimo.segmentation.model import SegmentationModel
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.training import SegmentationConfig, train_segmenter

AWKWARD = [
    *(
        "@",
        "@@",
        "@@@",
        "_",
        "@@_",
        " ",
        " ",
        "  ",
        "\n",
        "\r\n",
        "\t",
        "\ufeff",
        "\x00",
        "\x85",
        "\u2028",
        "\xa0",
    ),
    *(
        "\u202f",
        "\u180e",
        "\u180b",
        "\ufe0f",
        "\u0306",
        "\u200d",
        "ᠠ",
        "ᠤᠨ",
        "-",
        "'",
        ".",
        "7",
        "İ",
        "ß",
        "▁",
    ),
    *("бодумжил", "бодумжл", "ууд", "ын", "ТАЙ", "сан", "中", "😀", "ि"),
]


class EveryLetter:
    """Cuts wherever a cut is allowed."""

    def cut(self, words):
        return [range(1, len(word)) for word in words]


def awkward_texts(count):
    rng = random.Random(0)
    return ["".join(rng.choices(AWKWARD, k=rng.randrange(12))) for _ in range(count)]


def test_cuts_words_with_stems_it_has_never_seen(model, new_stems):
    assert new_stems.share_right(Segmenter(model).apply) > 0.97


def test_restores_stems_it_has_never_seen(model, new_stems):
    assert new_stems.share_right(Segmenter(model, canonical=True).apply, canonical=True) > 0.97


def test_join_restores_any_text(model):
    for segmenter in (Segmenter(model), Segmenter(SegmentationModel(cutter=EveryLetter()))):
        for text in awkward_texts(1500):
            segmented = segmenter.apply(text)
            assert join(segmented) == text
            assert segmented.count("\n") == text.count("\n")
            assert "\u202f" not in segmented


def test_canonical_output_has_a_line_for_each_line(model):
    text = "\n".join(awkward_texts(300))
    assert Segmenter(model, canonical=True).apply(text).count("\n") == text.count("\n")


def test_a_word_is_cut_alike_whatever_came_before(model, new_stems, monkeypatch):
    words = list(new_stems.words)
    together = Segmenter(model).apply("\n".join(words)).split("\n")
    monkeypatch.setattr(segmenter_module, "_MEMO_BYTES", 1000)
    forgetful = Segmenter(model)
    assert [forgetful.apply(word) for word in words] == together


@pytest.mark.parametrize(
    ("text", "segmented"),
    [
        ("ᠭᠡᠷ\u202fᠦᠨ\u202fᠢᠶᠡᠨ", "ᠭᠡᠷ @@_ᠦᠨ @@_ᠢᠶᠡᠨ"),
        ("ᠭᠡᠷ\u180eᠦᠨ", "ᠭᠡᠷ @@\u180eᠦᠨ"),
        ("ᠬᠠᠷ\u180eᠠ\u202fᠶᠢᠨ", "ᠬᠠᠷ\u180eᠠ @@_ᠶᠢᠨ"),
        ("ᠭᠡᠷ\u180eᠡᠴᠡ", "ᠭᠡᠷ @@\u180eᠡᠴᠡ"),
        ("@@ a@@ @@b", "@@@ a@@ @@@b"),
        ("Buildings 中文 2024", "Buildings 中文 2024"),
        ("«Бодумжлын», БОДУМЖИЛТАЙ.", "«Бодумжл @@ын», БОДУМЖИЛ @@ТАЙ."),
        ("бодумж" * 20 + "ын", "бодумж" * 20 + "ын"),
    ],
)
def test_written_form(model, text, segmented):
    assert Segmenter(model).apply(text) == segmented


def test_never_cuts_before_a_selector_an_accent_or_a_separated_vowel():
    segmenter = Segmenter(SegmentationModel(cutter=EveryLetter()))
    assert segmenter.apply("ᠰᠦ\u180bᠷ\u180eᠠ\u202fᠶᠢᠨ") == "ᠰ @@ᠦ\u180b @@ᠷ\u180eᠠ @@_ᠶᠢᠨ"
    assert segmenter.apply("аи\u0306л") == "а @@и\u0306 @@л"


def test_decomposed_text_is_cut_like_composed_text(model):
    for canonical in (False, True):
        segmented = Segmenter(model, canonical=canonical).apply(unicodedata.normalize("NFD", "бодумжилтай"))
        assert segmented == unicodedata.normalize("NFD", "бодумжил @@тай")


def test_canonical_forms_keep_letter_case_and_other_scripts(model):
    segmented = Segmenter(model, canonical=True).apply("Бодумжлын БОДУМЖСАН, Buildings 2024")
    assert segmented == "Бодумжил @@ын БОДУМЖАХ @@САН, Buildings 2024"


@pytest.mark.parametrize(
    ("depth", "surface", "canonical"),
    [
        (0, "бодумжлуудын", "бодумжлуудын"),
        (1, "бодумжлууд @@ын", "бодумжлууд @@ын"),
        (2, "бодумжл @@ууд @@ын", "бодумжил @@ууд @@ын"),
    ],
)
def test_depth_counts_from_the_end(model, depth, surface, canonical):
    limited = replace(model, depth=depth)
    assert Segmenter(limited).apply("бодумжлуудын") == surface
    assert Segmenter(limited, canonical=True).apply("бодумжлуудын") == canonical


def test_frequent_words_stay_whole(model_path, language):
    words = list(language.words)[:19]
    expected = words[:6] + [language.words[word][0] for word in words[6:]]
    assert words[:6] != [language.words[word][0] for word in words[:6]]
    assert Segmenter.load(model_path, keep_frequent=6).apply(" ".join(words)) == " ".join(expected)


def test_refuses_what_the_model_cannot_do(model):
    with pytest.raises(InputError, match="--text"):
        Segmenter(replace(model, frequent_words=[], keep_frequent=5))
    with pytest.raises(InputError, match="trained on annotations"):
        Segmenter(replace(model, analyser=None), canonical=True)


def test_bpe_has_the_same_marks_and_reaches_worker_processes(language, new_stems, tmp_path):
    pytest.importorskip("sentencepiece")
    (tmp_path / "text").write_text("\n".join(language.words), encoding="utf-8")
    config = SegmentationConfig(method="bpe", vocab_size=120)
    train_segmenter(text=[tmp_path / "text"], config=config).save(tmp_path / "bpe")
    segmenter = pickle.loads(pickle.dumps(Segmenter.load(tmp_path / "bpe")))
    tokens = segmenter.apply(" ".join(new_stems.words)).split()
    assert len({token.removeprefix("@@") for token in tokens}) <= 120
    assert "@@сан" in tokens
    text = " ".join([*new_stems.words, *awkward_texts(300)])
    assert join(segmenter.apply(text)) == text
    with pytest.raises(InputError, match="letters alone"):
        train_segmenter(text=[tmp_path / "text"], config=replace(config, vocab_size=5))


def test_a_translation_that_begins_with_an_affix_loses_the_mark():
    assert join("@@ын ажл @@ын\n@@д") == "ын ажлын\nд"


def test_is_affix():
    assert [is_affix(token) for token in ("@@ын", "@@_ᠦᠨ", "ажил", "@@", "@@@a")] == [True, True] + [
        False
    ] * 3
