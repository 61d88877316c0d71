import gzip
import random

import numpy as np
import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.mapping import Vectors, read_vectors, write_vectors

VALID_FILE = "3 2\nthe 1 2\n7 -0.5 1e-3\nгэр\u202fийн 0 4\n"
WORDS, MATRIX = ["the", "7", "гэр\u202fийн"], [[1, 2], [-0.5, 0.001], [0, 4]]


@pytest.fixture
def parse_vectors(tmp_path):
    def write_and_read(text, **options):
        path = tmp_path / "words.vec"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_vectors(path, **options)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        VALID_FILE,
        VALID_FILE.removeprefix("3 2\n"),
        "\ufeff" + VALID_FILE.replace("\n", "\r\n"),
        VALID_FILE.replace("\n", " \n"),
        "\n" + VALID_FILE.replace("\n", "\n\n"),
        VALID_FILE.replace(" ", "\t"),
        VALID_FILE.rstrip(),
        VALID_FILE.replace("3 2\n", "4 2\n\xa0 5 5\n"),
        VALID_FILE.replace("3 2\n", "4 2\n  5 5\n"),
        VALID_FILE.replace("3 2\n", "4 2\n. . . 5 5\n"),
        VALID_FILE.replace("3 2", "4 2") + "the 9 9\n",
        gzip.compress(VALID_FILE.encode(), mtime=0),
    ],
)
def test_read_vectors_accepts_format_variants(parse_vectors, text):
    vectors = parse_vectors(text)
    assert vectors.words == WORDS
    np.testing.assert_allclose(vectors.matrix, MATRIX)


def test_read_vectors_does_not_parse_beyond_max_rows(parse_vectors):
    assert parse_vectors("2000000 2\na 1 2\nb 3 4\nbroken\n", max_rows=2).words == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no vectors"),
        ("0 2\n", "has no vectors"),
        (VALID_FILE.replace("3 2", "5 2"), "truncated"),
        (VALID_FILE.replace("1e-3", "nan"), "words.vec:3: expected a word and 2 finite numbers"),
        (VALID_FILE.replace(" 1e-3", ""), "words.vec:3"),
        (VALID_FILE.replace("1e-3", "1 1"), "words.vec:3"),
        (VALID_FILE.replace("-0.5", "-0,5"), "words.vec:3"),
        ("the,1,2\n", "words.vec:1: expected a word and its vector"),
        (b"1 2\nthe \x00\x00\x80\x3f\x00\x00\x80\xbf\n", "words.vec:1: not UTF-8 text"),
    ],
)
def test_read_vectors_rejects_invalid_file_with_cause(parse_vectors, text, message):
    with pytest.raises(InputError, match=message):
        parse_vectors(text)


@pytest.mark.parametrize("seed", range(20))
def test_write_vectors_round_trips(tmp_path, seed):
    rng = random.Random(seed)
    words = list({"".join(rng.choices('a1.-e#"%\\é語\u202f', k=rng.randint(1, 4))): 0 for _ in range(30)})
    matrix = np.random.default_rng(seed).standard_normal((len(words), rng.randint(2, 9)), np.float32)
    matrix *= 10.0 ** rng.randint(-12, 12)
    write_vectors(Vectors(words, matrix), tmp_path / "a.vec")
    vectors = read_vectors(tmp_path / "a.vec")
    assert vectors.words == words
    np.testing.assert_allclose(vectors.matrix, matrix, rtol=1e-5)


def test_read_vectors_returns_valid_vectors_or_input_error_for_corrupt_file(parse_vectors):
    rng, error_count = random.Random(0), 0
    for _ in range(300):
        corrupted = bytearray(VALID_FILE.encode())
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(corrupted))
            corrupted[start : start + rng.randint(0, 2)] = rng.choice(
                [b"", b" ", b"\n", b"\r", b"9", b"e", b"\xff"]
            )
        try:
            vectors = parse_vectors(bytes(corrupted))
        except InputError:
            error_count += 1
        else:
            assert len(vectors.words) == len(set(vectors.words)) == len(vectors.matrix)
            assert np.isfinite(vectors.matrix).all()
    assert 0 < error_count < 300


def test_read_vectors_normalizes_words_to_nfc(parse_vectors):
    assert parse_vectors("cafe\u0301 1 2\ncaf\xe9 3 4\n").words == ["caf\xe9"]
