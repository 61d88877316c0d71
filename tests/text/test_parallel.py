import os
import threading

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.parallel import ReadingConfig, read_parallel_corpora
from fairseq_blimo.utils import runtime


def list_pairs(*paths):
    corpora = read_parallel_corpora(paths[0], paths[1] if len(paths) > 1 else None, ReadingConfig())
    assert not any("<range>" in text.vocabulary.words for text in corpora.texts)
    return list(zip(corpora.line_numbers.tolist(), *(text.lines() for text in corpora.texts), strict=True))


@pytest.fixture
def read_pairs(tmp_path):
    def write_and_read(*contents):
        paths = [tmp_path / f"side{index}" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode())
        return list_pairs(*paths)

    return write_and_read


def test_verse_ranges_are_merged_on_both_sides(read_pairs):
    assert read_pairs("a b\nc d\n", "w x y z\n<range>\n") == [(1, "a b c d", "w x y z")]
    assert read_pairs("a b\tw x y z\nc d\t<range>\n") == [(1, "a b c d", "w x y z")]
    overlapping = read_pairs("a\nb\n<range>\nc\nd\n\n", "u\n<range>\nv\nw\n<range>\nx\n")
    assert overlapping == [(1, "a b", "u v"), (4, "c d", "w"), (6, "", "x")]
    assert read_pairs("a\nb\n", "<range>\nw\n") == [(1, "a", ""), (2, "b", "w")]


def test_trailing_blank_lines_on_one_side_are_ignored(read_pairs):
    expected = [(1, "a", "x"), (2, "b", "y")]
    assert read_pairs("a\nb\n\n", "x\ny") == read_pairs("a\nb\n", "x\r\ny\r\n \r\n\r\n") == expected
    with pytest.raises(InputError, match=r"has 3 lines but .* has 2"):
        read_pairs("a\n\nb\n", "x\ny\n")


def test_byte_order_marks_and_decomposed_spellings_do_not_make_new_words(read_pairs):
    pairs = read_pairs("\ufeffété\n\ufeffe\u0301te\u0301 \ufeff\n", "x\n\ufeffx\n")
    assert pairs == [(1, "été", "x"), (2, "été", "x")]


def test_two_fifos_with_one_writer_are_read_on_one_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "get_thread_count", lambda: 1)
    paths = [tmp_path / "source", tmp_path / "target"]
    for path in paths:
        os.mkfifo(path)

    def write_alternately():
        with open(paths[1], "w") as target, open(paths[0], "w") as source:
            for _ in range(20_000):  # More than a pipe's buffer.
                source.write("a b c d\n")
                target.write("w x y z\n")

    pairs = []
    threads = [
        threading.Thread(target=function, daemon=True)
        for function in (write_alternately, lambda: pairs.extend(list_pairs(*paths)))
    ]
    for thread in threads:
        thread.start()
    threads[1].join(timeout=120)
    assert len(pairs) == 20_000
