import random

import numpy as np
import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon, read_lexicon
from fairseq_blimo.mapping import MapConfig, map_texts
from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus

PAIR = SyntheticPair()
GOLD = PAIR.lexicon.best()
SOURCE, TARGET = PAIR.sentences(4000, 1)[0], PAIR.sentences(4000, 2)[1]


def map_lines(source, target, seed_lexicon=None):
    config = MapConfig(counts=CooccurrenceConfig(rounds=1))
    return map_texts(Corpus.from_lines(source), Corpus.from_lines(target), config, seed_lexicon)


def compute_accuracy(lexicon, gold=GOLD):
    return np.mean([gold[word] == prediction for word, prediction in lexicon.best().items()])


def shuffle_lines(lines):
    return random.Random(0).sample(lines, len(lines))


def write_corpora(directory, **texts):
    for name, lines in texts.items():
        (directory / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def test_map_command_recovers_lexicon_in_both_directions(blimo, tmp_path):
    write_corpora(tmp_path, a=SOURCE, b=TARGET)
    run = blimo("map", "a", "b", "-o", "ab.tsv", "--reverse-output", "ba.tsv", cwd=tmp_path)
    assert "quality" in run.stderr and "sample pairs" in run.stderr
    assert compute_accuracy(read_lexicon(tmp_path / "ab.tsv")) > 0.9
    assert compute_accuracy(read_lexicon(tmp_path / "ba.tsv"), PAIR.lexicon.reversed().best()) > 0.9


def test_map_command_exits_3_and_writes_lexicon_for_unrelated_corpora(blimo, tmp_path):
    write_corpora(tmp_path, a=SOURCE, b=SyntheticPair(seed=1).sentences(4000)[1])
    run = blimo("--quiet", "map", "a", "b", "-o", "ab.tsv", cwd=tmp_path, check=False)
    assert run.returncode == 3
    assert "the result is noise" in run.stderr
    assert len(read_lexicon(tmp_path / "ab.tsv").best()) > 150


def test_map_texts_is_invariant_to_line_order():
    source, target = PAIR.sentences(1000)
    assert list(map_lines(source, target).lexicon) == list(
        map_lines(shuffle_lines(source), target[::-1]).lexicon
    )


def test_map_texts_translates_singletons_through_mined_pairs():
    source, target = PAIR.sentences(3000)
    rare = {f"{n}x": f"{n + 1000}y" for n in range(50)}
    for n, (word, translation) in enumerate(rare.items()):
        source[n], target[n] = f"{source[n]} {word}", f"{translation} {target[n]}"
    result = map_lines(source, shuffle_lines(target))
    best = result.lexicon.best()
    assert set(best) == set(" ".join(source).split())
    assert set(result.reverse_lexicon.best()) == set(" ".join(target).split())
    assert np.mean([best[word] == translation for word, translation in rare.items()]) > 0.7


def test_map_command_writes_mined_pairs_and_html(blimo, tmp_path):
    source, target = PAIR.sentences(3000)
    write_corpora(tmp_path, a=source, b=shuffle_lines(target))
    blimo("map", "a", "b", "-o", "ab.html", "--rounds", 1, "--pairs-output", "p.a", "p.b", cwd=tmp_path)
    assert (tmp_path / "ab.html").read_text("utf-8").lower().startswith("<!doctype html")
    mined = set(zip(*((tmp_path / name).read_text().splitlines() for name in ("p.a", "p.b")), strict=True))
    correct = mined & set(zip(source, target, strict=True))
    assert len(correct) > 0.9 * len(mined) > 1000


def test_seed_lexicon_improves_accuracy_and_quality_on_small_corpora():
    source, target = SOURCE[:400], TARGET[:400]
    seed_words = Corpus.from_lines(source).vocabulary.words[:40]
    held_out = {word: translation for word, translation in GOLD.items() if word not in seed_words}

    def count_correct(result):
        return sum(held_out.get(word) == prediction for word, prediction in result.lexicon.best().items())

    seeded = map_lines(source, target, Lexicon.from_entries((word, GOLD[word], 1) for word in seed_words))
    assert all(seeded.lexicon.best()[word] == GOLD[word] for word in seed_words)
    unseeded = map_lines(source, target)
    assert count_correct(seeded) > count_correct(unseeded) + 10
    assert seeded.quality.value > unseeded.quality.value


@pytest.mark.parametrize("seed", range(4))
def test_map_texts_gives_every_word_probabilities_on_random_input(seed):
    rng = random.Random(seed)
    words = [f"{n}w" for n in range(25)] + ["@@s", "@@", "\u0301", "語", "x" * 500]
    line_length = [1, 3, 30, 600][seed]
    texts = [
        [*words, "", *(" ".join(rng.choices(words, k=line_length)) for _ in range(seed * 5))] for _ in "ab"
    ]
    lexicon = map_lines(*texts).lexicon
    assert set(lexicon.sources) == set(words)
    assert ((lexicon.scores >= 0) & (lexicon.scores <= 1)).all()


@pytest.mark.parametrize("lines", [[], ["", ""], ["a b c"] * 100, [f"word{n}" for n in range(100)]])
def test_map_texts_rejects_small_vocabulary(lines):
    with pytest.raises(InputError, match="too small to match"):
        map_lines(SOURCE, lines)


def test_map_texts_rejects_unsegmented_chinese():
    with pytest.raises(InputError, match="blimo tokenize --lang zh"):
        map_lines(SOURCE, ["我们今天在这里学习中文"] * 50)


def test_map_texts_rejects_reversed_seed_lexicon():
    with pytest.raises(InputError, match="columns swapped"):
        seed_lexicon = Lexicon.from_entries([*PAIR.lexicon.reversed(), ("2024", "2024", 1)])
        map_lines([*SOURCE, "2024"], [*TARGET, "2024"], seed_lexicon)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "b.vec", "-o", "out"], "not one of each"),
        (["a", "a", "-o", "a"], "also an input"),
        (["a", "a", "-o", "out", "--reverse-output", "out"], "the same file"),
        (["a", "a", "-o", "out", "--pairs-output", "p", "p"], "the same file"),
        (["a", "a", "-o", "out"], "both SOURCE and TARGET"),
        (["a", "b", "-o", "out", "--pairs-output", "p", "q", "--method", "adversarial"], "--method counts"),
        (["a", "b", "-o", "out", "--top-k", "5"], "--top-k is for --method self-learning or adversarial"),
        (
            ["a", "b", "-o", "out", "--loop-words", "9"],
            "--loop-words is for --method self-learning, not counts",
        ),
        (["a.vec", "b.vec", "-o", "out", "--rounds", "2"], "--rounds is for --method counts"),
        (["a.vec", "b.vec", "-o", "out", "--width", "8"], "--width is for --method adversarial"),
        (["a", "b", "-o", "out", "--method", "self-learning", "--vocab-size", "9"], "the inputs are text"),
        (["a", "b", "-o", "out.xlsx"], "write a .csv file"),
        (["a", "b", "-o", "out", "--reverse-output", "out.tbx"], "blimo export"),
        (["a", "b", "-o", "out", "--pairs-output", "p.tmx", "q"], "not .tmx"),
    ],
)
def test_map_command_rejects_invalid_arguments(blimo_error, tmp_path, arguments, message):
    write_corpora(tmp_path, a=SOURCE)
    assert message in blimo_error("map", *arguments, cwd=tmp_path)


@pytest.mark.parametrize("line_format", ["{word}", "{word} {rank}"])
def test_word_lists_are_noise(line_format):
    source, target = (
        [line_format.format(word=word, rank=rank) for rank, word in enumerate(words)]
        for words in (GOLD.keys(), GOLD.values())
    )
    assert map_lines(source, target).quality.value == 0


def test_wrong_seed_lexicon_is_noise():
    words = Corpus.from_lines(SOURCE[:400]).vocabulary.words[:150]
    seed_lexicon = Lexicon(words, shuffle_lines([GOLD[word] for word in words]), np.ones(len(words)))
    assert not map_lines(SOURCE[:400], TARGET[:400], seed_lexicon).succeeded
