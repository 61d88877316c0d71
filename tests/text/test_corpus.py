import random
from collections import Counter

import numpy as np
import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.text import corpus, lines
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.lines import SEPARATORS, split_tokens

# Each has bytes in common with a separator.
NEAR_SEPARATORS = "\u202f\u200b\u3001\xa1\u1681\u2060"


def generate_sentences(rng):
    # Long words that differ only at the start must not be confused by their last eight bytes.
    words = [
        "".join(rng.choices("ab語😀" + NEAR_SEPARATORS, k=rng.randint(1, 3)))
        + rng.choice(["", "_same_ending"])
        for _ in range(40)
    ]
    return [rng.choices(words, k=rng.randrange(8)) for _ in range(100)]


def assert_corpus_equals(text, sentences):
    counts = Counter(word for sentence in sentences for word in sentence).most_common()
    assert list(zip(text.vocabulary.words, text.vocabulary.counts.tolist(), strict=True)) == counts
    assert list(text.lines()) == list(map(" ".join, sentences))


@pytest.mark.parametrize("seed", range(20))
def test_scanner_matches_split_and_counter(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1000)
    sentences, spaces = generate_sentences(rng), SEPARATORS.replace("\n", "")
    text = "".join(
        "".join(word + "".join(rng.choices(spaces, k=rng.randint(1, 2))) for word in sentence) + "\n"
        for sentence in sentences
    )
    (tmp_path / "text").write_bytes(text.encode())
    assert_corpus_equals(Corpus.read(tmp_path / "text"), sentences)


def test_scanner_hash_table_grows():
    words = [f"w{number}" for number in range(70_000)]
    assert_corpus_equals(Corpus.from_lines([" ".join(words)]), [words])


@pytest.mark.parametrize("seed", range(10))
def test_rewritten_select_and_top_match_list_operations(seed):
    rng = random.Random(seed)
    sentences = generate_sentences(rng)
    text = Corpus.from_lines(map(" ".join, sentences))

    new = {word: rng.choices("uvwxyz", k=rng.randrange(4)) for word in text.vocabulary.words}
    rewritten = [[piece for word in sentence for piece in new[word]] for sentence in sentences]
    assert_corpus_equals(text.rewritten(map(" ".join, new.values())), rewritten)

    common = text.vocabulary.words[:7]
    assert_corpus_equals(
        text.top(7), [[word for word in sentence if word in common] for sentence in sentences]
    )
    assert list(map(split_tokens, text.select(np.arange(100) % 3 == 0).lines())) == sentences[::3]


def test_empty_corpus_is_supported():
    assert len(Corpus.from_lines([])) == 0
    assert list(Corpus.from_lines(["", "a\nb"]).lines()) == ["", "a b"]
    assert list(Corpus.from_lines(["", ""]).rewritten([]).lines()) == ["", ""]


def test_file_over_size_limit_is_rejected_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as sparse:
        sparse.truncate(lines.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="huge is larger than the limit of 4,096 MiB"):
        Corpus.read(tmp_path / "huge")


def test_vocabulary_over_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(corpus, "MAX_WORDS", 3)
    with pytest.raises(InputError, match="limit of 3 different words"):
        Corpus.from_lines(["a b c d"])
