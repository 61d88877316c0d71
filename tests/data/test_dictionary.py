import pytest

from fairseq_blimo.data.dictionary import Dictionary
from fairseq_blimo.errors import InputError


@pytest.mark.parametrize("workers", [1, 2])
def test_counting_keeps_a_narrow_space_inside_its_word(tmp_path, workers):
    (tmp_path / "text").write_text("\ufeffa\u202fb c\r\n" + "a\u202fb\u00a0c\n" * 9, encoding="utf-8")
    dictionary = Dictionary.from_files([str(tmp_path / "text")], workers)
    assert dict(zip(dictionary.symbols[4:], dictionary.count[4:], strict=True)) == {"a\u202fb": 10, "c": 10}


def test_an_unknown_joined_word_falls_back_to_its_parts():
    dictionary = Dictionary()
    dictionary.encode_line("a\u202fb a c")
    ids = dictionary.encode_line("a\u202fb a\u202fc", add_if_not_exist=False)
    assert dictionary.string(ids) == "a\u202fb a c"


@pytest.mark.parametrize("content", [b"word\n", b"a 1\na 2\n", b"\xff 1\n"])
def test_a_broken_file_is_named(tmp_path, content):
    (tmp_path / "dict.txt").write_bytes(content)
    with pytest.raises(InputError, match=r"dict\.txt is not a fairseq dictionary"):
        Dictionary.read(str(tmp_path / "dict.txt"))


def test_counting_and_lookup_normalize_to_nfc(tmp_path):
    (tmp_path / "text").write_text("cafe\u0301 caf\u00e9\n", encoding="utf-8")
    dictionary = Dictionary.from_files([str(tmp_path / "text")])
    assert (dictionary.symbols[4:], dictionary.count[4:]) == (["caf\u00e9"], [2])
    assert dictionary.encode_line("\ufeffcafe\u0301", add_if_not_exist=False).tolist() == [
        4,
        dictionary.eos(),
    ]
