import random

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.lexicon.dictionaries import PairingConfig, align_dictionaries, are_aligned, is_filler
from fairseq_blimo.text.corpus import Corpus

SOURCE = "the the the the cat cat cat cats cats dog"
TARGET = "le le le chat chat chien un deux trois"
ENTRIES = [("cats", "chat", 0.5), ("cat", "chat", 0.9), ("the", "le", 0.8), ("dog", "chien", 0.2)]


def align(source=SOURCE, target=TARGET, entries=ENTRIES, **options):
    vocabularies = (Corpus.from_lines([text]).vocabulary for text in (source, target))
    return align_dictionaries(Lexicon.from_entries(entries), *vocabularies, PairingConfig(**options))


def pairs(dictionaries):
    """The words at each index, with None for a filler."""
    rows = zip(
        *([None if is_filler(*entry) else entry[0] for entry in side] for side in dictionaries), strict=True
    )
    return [row for row in rows if any(row)]


def words(dictionaries):
    return [[word for word, _ in side] for side in dictionaries]


def test_highest_score_wins_and_unmatched_words_pair_by_frequency():
    matched = [("the", "le"), ("cat", "chat"), ("dog", "chien")]
    assert pairs(align()) == [*matched, ("cats", "un"), (None, "deux"), (None, "trois")]


def test_min_score_restricts_pairs():
    tied = [pair for pair in pairs(align(unmatched="separate", min_score=0.6)) if all(pair)]
    assert tied == [("the", "le"), ("cat", "chat")]


def test_equal_scores_prefer_frequent_word():
    assert ("cat", "chat") in pairs(align(entries=[("cats", "chat", 1.0), ("cat", "chat", 1.0)]))


def test_translation_absent_from_text_is_skipped():
    assert pairs(align(entries=[("dog", "cabot", 0.9), ("dog", "trois", 0.1)]))[0] == ("dog", "trois")


def test_rare_words_can_be_excluded():
    assert pairs(align(min_count=2)) == [("the", "le"), ("cat", "chat"), ("cats", None)]
    assert pairs(align(vocab_size=1)) == [("the", "le")]


def test_random_pairing_keeps_words_and_depends_only_on_seed():
    source, target = (" ".join(f"{letter}{n}" for n in range(100)) for letter in "st")
    entries = [(f"s{n}", f"t{n}", 1.0) for n in range(100)]
    first, again, other = (
        pairs(align(source, target, entries, pairing="random", seed=seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert sorted(word for _, word in first) == sorted(target.split())
    assert sum(s[1:] == t[1:] for s, t in first) < 6


@pytest.mark.parametrize("seed", range(30))
def test_every_word_appears_once_with_count_in_equal_length_files(seed):
    rng = random.Random(seed)
    awkward = ["<unk>", "</s>", "madeupword0000", "a\u202fb"]
    texts = [
        ["same", *rng.choices([*awkward, *letters], k=rng.randint(1, 40))]
        for letters in ("abcdefg", "uvwxyz")
    ]
    entries = [
        ("same", "same", 1.0),
        *((rng.choice(texts[0]), rng.choice("uvwxyz"), rng.random()) for _ in range(9)),
    ]
    options = {"pairing": rng.choice(["lexicon", "random"]), "unmatched": rng.choice(["share", "separate"])}
    dictionaries = align(*map(" ".join, texts), entries, **options)
    assert are_aligned(*words(dictionaries))
    for side, text in zip(dictionaries, texts, strict=True):
        assert (len(side) + 4) % 8 == 0
        assert len(dict(side)) == len(side)
        real = {word: count for word, count in side if not is_filler(word, count)}
        assert real == {word: text.count(word) for word in text if word[0] != "<"}


def test_checksum_is_symmetric_and_detects_any_edit():
    source, target = words(align())
    assert are_aligned(target, source)
    assert not are_aligned(source, [target[1], target[0], *target[2:]])
    assert not are_aligned(source[:-1], target[:-1])
    assert not are_aligned(source, words(align(pairing="random"))[1])
    assert not are_aligned([], [])


def test_format_1_checksum_stays_valid():
    checksum = "madeupword-aligned-v1-256822e644067ce0"
    assert are_aligned(["cat", checksum], ["chat", checksum])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": TARGET, "target": SOURCE}, "runs the other way"),
        ({"entries": [("x", "y", 1.0)]}, "no entry"),
        ({"target": ""}, "no word"),
    ],
)
def test_lexicon_that_does_not_match_texts_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        align(**arguments)


def test_dicts_command_checks_inputs_then_writes_fairseq_files(tmp_path, blimo, blimo_error):
    (tmp_path / "list.txt").write_text("cat chat\nthe le\n")
    (tmp_path / "train.en").write_text(SOURCE)
    command = ["dicts", "list.txt", "-s", "en", "-t", "fr", "--trainpref", "train", "--destdir", "out/new"]
    assert "train.fr" in blimo_error(*command, cwd=tmp_path)
    assert not (tmp_path / "out").exists()
    (tmp_path / "train.fr").write_text(TARGET)
    assert "--seed is for --pairing random" in blimo_error(*command, "--seed", 2, cwd=tmp_path)
    blimo(*command, cwd=tmp_path)
    assert (tmp_path / "out/new/dict.en.txt").read_text().startswith("the 4\ncat 3\n")
    assert (tmp_path / "out/new/dict.fr.txt").read_text().startswith("le 3\nchat 2\n")
