import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from fairseq_blimo.data.dictionary import Dictionary
from fairseq_blimo.data.noise import NoiseConfig, WordNoise

LETTERS = "a b c d e f g h i j"


def noised(lines, drop=0.0, blank=0.0, shuffle=0.0, seed=0):
    """The noised lines, with _ for a blank."""
    dictionary = Dictionary()
    batch = pad_sequence([dictionary.encode_line(line).long() for line in lines], True, dictionary.pad())
    torch.manual_seed(seed)
    rows = WordNoise(dictionary)(batch, NoiseConfig(drop=drop, blank=blank, shuffle=shuffle)).tolist()
    ends = [row.index(dictionary.eos()) for row in rows]
    assert all(set(row[end + 1 :]) <= {dictionary.pad()} for row, end in zip(rows, ends, strict=True))
    texts = (" ".join(map(dictionary.__getitem__, row[:end])) for row, end in zip(rows, ends, strict=True))
    return [text.replace("<s>", "_") for text in texts]


def test_no_noise_changes_nothing():
    assert noised([LETTERS, "a @@b", "c"]) == [LETTERS, "a @@b", "c"]


def test_words_are_dropped_and_blanked_at_the_given_rates():
    tokens = " ".join(noised([LETTERS] * 2000, drop=0.1, blank=0.2)).split()
    assert len(tokens) / 20_000 == pytest.approx(0.9, abs=0.01)
    assert tokens.count("_") / len(tokens) == pytest.approx(0.2, abs=0.01)


def test_shuffling_is_local_and_moves_the_first_word_too():
    lines = [line.split() for line in noised([LETTERS] * 300, shuffle=3)]
    assert all(sorted(line) == LETTERS.split() for line in lines)
    assert (
        max(abs(line.index(word) - place) for line in lines for place, word in enumerate(LETTERS.split()))
        == 2
    )
    assert any(line[0] != "a" for line in lines)


@pytest.mark.parametrize(
    "words", [["a @@1 @@2", "b", "c @@3", "d @@4"], ["a@@ 1@@ 2", "b", "c@@ 3"], ["▁a 1 2", "▁b", "▁c 3"]]
)
def test_the_tokens_of_a_word_move_and_vanish_together(words):
    lines = noised([" ".join(words), words[1]] * 200, drop=0.2, blank=0.2, shuffle=3)
    assert len(set(lines)) > 15
    for line in lines:
        for word in words:
            line = line.replace(word, "_", 1)
        assert set(line.split()) == {"_"}
        assert len(line.split()) <= len(words)


@pytest.mark.parametrize("damage", [{"drop": 1.0}, {"blank": 1.0}])
def test_one_word_always_stays(damage):
    kept = [line.replace("_", "").strip() for line in noised(["a @@1 b c"] * 50, **damage)]
    assert set(kept) == {"a @@1", "b", "c"}


def test_the_seed_decides_the_noise():
    first, again, other = (noised([LETTERS] * 5, 0.1, 0.1, 3, seed) for seed in (1, 1, 2))
    assert first == again != other
