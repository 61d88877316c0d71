from pathlib import Path

import numpy as np
import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.model import SegmentationModel
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.training import SegmentationConfig, count_words, train_segmenter


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="text"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_file


def test_raw_text_teaches_the_suffixes(language, new_stems, write):
    segmenter = Segmenter(train_segmenter(text=[write(" ".join(language.words))]))
    words = [word for word, (surface, _) in new_stems.words.items() if "@@" in surface]
    right = [segmenter.apply(word).split()[-1] == new_stems.words[word][0].split()[-1] for word in words]
    assert np.mean(right) > 0.8


def test_by_default_a_word_seen_100_times_stays_whole_except_in_canonical_output(write):
    words = write("dogs\tdog @@s\ncats\tcat @@s\n", "words")
    model = train_segmenter([words], [write("dogs cats " * 99 + "dogs")])
    assert Segmenter(model).apply("dogs cats") == "dogs cat @@s"
    assert Segmenter(model, canonical=True).apply("dogs cats") == "dog @@s cat @@s"


def test_the_order_of_the_text_does_not_matter(language, write, tmp_path):
    for name, words in (("a", list(language.words)), ("b", reversed(language.words))):
        train_segmenter(text=[write("\n".join(words))]).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_words_are_counted_without_case_punctuation_or_written_suffixes(write):
    counts = count_words([write("Ажил, ажил! ᠭᠡᠷ\u202fᠦᠨ ᠭᠡ\u180bᠷ ᠭᠡᠷ\n")])
    assert list(counts.items()) == [("ᠭᠡᠷ", 3), ("ажил", 2)]


def test_one_word_is_enough(write):
    assert Segmenter(train_segmenter(text=[write("a\n")])).apply("a b") == "a b"
    model = train_segmenter([write("ажлын\tажил @@ын\n")])
    assert Segmenter(model, canonical=True).apply("ажлын") == "ажил @@ын"


def test_refusals(write):
    words = write("dogs\tdog @@s\n", "words")
    for message, arguments in {
        "give a file": {},
        "no words": {"text": [write("...\n")]},
        "no such file": {"annotated": [words], "text": ["absent"]},
        "BPE learns from text": {"annotated": [words], "config": SegmentationConfig(method="bpe")},
        "needs --text": {"annotated": [words], "config": SegmentationConfig(keep_frequent=9)},
    }.items():
        with pytest.raises(InputError, match=message):
            train_segmenter(**arguments)


def test_a_model_of_format_1_still_gives_the_same_answers(new_stems):
    """The file was trained on the synthetic `language`. Changing a feature or a hash needs a new format."""
    model = SegmentationModel.load(Path(__file__).with_name("format_1.npz"))
    assert new_stems.share_right(Segmenter(model).apply) > 0.97
    assert new_stems.share_right(Segmenter(model, canonical=True).apply, canonical=True) > 0.97


def test_other_files_are_refused_as_models(model_path, tmp_path):
    (tmp_path / "cut short").write_bytes(model_path.read_bytes()[:2000])
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("dogs\tdog @@s\n")
    np.save(tmp_path / "array.npy", np.arange(3))
    np.savez(tmp_path / "pickled.npz", blimo_segmenter_format=1, tagger=np.array([{}]))
    np.savez(tmp_path / "hollow.npz", blimo_segmenter_format=1)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="damaged"):
            SegmentationModel.load(path)
    np.savez(tmp_path / "newer.npz", blimo_segmenter_format=2)
    with pytest.raises(InputError, match="needs a newer"):
        SegmentationModel.load(tmp_path / "newer.npz")


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ("ажлын\tажлын\nном\tном\n", "no annotated word has a morpheme boundary"),
        ("ажлын\tажил @@ын\n", "annotations are in Cyrillic script and the --text is in Mongolian script"),
    ],
)
def test_annotations_that_cannot_affect_text_are_rejected(write, annotations, message):
    with pytest.raises(InputError, match=message):
        train_segmenter([write(annotations, "words")], [write("ᠭᠡᠷ ᠨᠣᠮ 2024\n")])
