import gzip
import random

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments import corpora


def lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


def read_pair(folder, source, target):
    paths = [folder / name for name in ("a", "b", "copy.a", "copy.b")]
    paths[0].write_bytes(source)
    paths[1].write_bytes(target)
    corpora.read_parallel(*paths, 0)
    return lines(paths[2]), lines(paths[3])


@pytest.mark.parametrize(
    "source",
    [
        b"x y\nz",
        b"\xef\xbb\xbfx y\r\nz\r\n",
        b"x y\nz\n\n\n",
        b"x\ry\nz\n",
        b"x y\rz\r",
        gzip.compress(b"x y\nz\n"),
    ],
)
def test_text_as_people_save_it_gives_the_clean_text(tmp_path, source):
    assert read_pair(tmp_path, source, b"1\n2\n") == (["x y", "z"], ["1", "2"])


def test_a_blank_line_on_one_side_keeps_the_pairs_in_step(tmp_path):
    assert read_pair(tmp_path, b"x\n\n\nz\n", b"1\n2\n\n3\n") == (["x", "", "z"], ["1", "2", "3"])


@pytest.mark.parametrize(
    ("source", "message"),
    [(b"x\n", r"b:2 has no translation: .*a ends"), (b"x\n\xff\n", "a:2: .*UTF-8"), (b"\n\n", "has no text")],
)
def test_text_that_cannot_be_paired_is_refused(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        read_pair(tmp_path, source, b"1\n2\n")
    assert not (tmp_path / "copy.a").exists()


def test_aspec_training_files_are_read_in_order_up_to_the_limit(tmp_path):
    (tmp_path / "train").mkdir()
    for number in (1, 2, 3):
        row = f"0.{number} ||| A-94A0 ||| {number} ||| 文{number}。 ||| Sentence {number}.\n"
        (tmp_path / f"train/train-{number}.txt").write_text(row, encoding="utf-8")
    corpora.read_aspec(tmp_path / "ja", tmp_path / "en", 2, *corpora.aspec_files(tmp_path, "train"))
    assert lines(tmp_path / "ja") == ["文1。", "文2。"]
    assert lines(tmp_path / "en") == ["Sentence 1.", "Sentence 2."]


def test_an_aspec_row_with_a_missing_field_is_refused(tmp_path):
    (tmp_path / "dev.txt").write_text("A ||| 0 ||| ja ||| en\nA ||| 1 ||| ja\n")
    with pytest.raises(InputError, match=r"dev\.txt:2: expected ASPEC's 4 fields"):
        corpora.read_aspec(tmp_path / "ja", tmp_path / "en", 0, tmp_path / "dev.txt")


@pytest.mark.parametrize("seed", range(5))
def test_held_out_sentences_stay_paired_and_are_nowhere_else(tmp_path, seed):
    rng = random.Random(seed)
    numbers = [rng.randrange(400) for _ in range(rng.randrange(100, 1000))]
    for language in "ab":
        (tmp_path / f"all.{language}").write_text("".join(f"{language}{number}\n" for number in numbers))
    corpora.hold_out(tmp_path / "all", tmp_path, "a", "b", "valid", "test")
    splits = {name: lines(tmp_path / f"{name}.a") for name in ("train", "valid", "test")}
    for name, sources in splits.items():
        assert lines(tmp_path / f"{name}.b") == [line.replace("a", "b") for line in sources]
    held_out = {*splits["valid"], *splits["test"]}
    assert len(held_out) == 2 * len(splits["test"]) == 2 * (len(set(numbers)) // 20)
    assert splits["train"] == [f"a{number}" for number in numbers if f"a{number}" not in held_out]


def test_a_test_sentence_beyond_the_model_is_refused(tmp_path):
    (tmp_path / "text").write_text("short\n" + "word " * 1023)
    with pytest.raises(InputError, match="line 2 of the test text has 1023 tokens"):
        corpora.check_lengths(tmp_path / "text", "the test text")
