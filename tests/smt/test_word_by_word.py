import random

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.induction import induce
from fairseq_blimo.lexicon import Lexicon, write_lexicon
from fairseq_blimo.mapping import SearchConfig, WordByWord
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus

LEXICON = Lexicon.from_entries(
    [("the", "le", 0.6), ("the", "la", 0.4), ("black", "noir", 1), ("cat", "chat", 1), ("house", "maison", 1)]
)
FRENCH = ["le chat noir", "la maison", "le chat"] * 20


def translate_lines(lines, lexicon=LEXICON, target_lines=None, **search):
    translator = WordByWord(lexicon, target_lines and Corpus.from_lines(target_lines), SearchConfig(**search))
    return list(translator.translate(Corpus.from_lines(lines)).lines())


def count_tokens(lines):
    return sum(len(line.split()) for line in lines)


def test_substitution_uses_first_entry_and_copies_unknown_words():
    assert translate_lines(["the black cat", "", "the house Tom"]) == ["le noir chat", "", "le maison Tom"]


def test_language_model_selects_and_reorders():
    lines = ["the black cat", "", "the house", "Tom"]
    assert translate_lines(lines, target_lines=FRENCH) == ["le chat noir", "", "la maison", "Tom"]
    assert translate_lines(["the black cat"], target_lines=FRENCH, window=1) == ["le noir chat"]


@pytest.mark.parametrize("target_lines", [None, FRENCH])
@pytest.mark.parametrize("lexicon", [LEXICON, Lexicon.from_entries([])])
def test_translate_accepts_empty_input(lexicon, target_lines):
    assert translate_lines([], lexicon, target_lines) == []
    assert translate_lines(["", "Tom"], lexicon, target_lines) == ["", "Tom"]


def test_target_unknown_to_language_model_is_output():
    lexicon = Lexicon.from_entries([*LEXICON, ("hound", "chien de chasse", 1)])
    assert translate_lines(["the hound"], lexicon, FRENCH, window=1)[0].endswith(" chien de chasse")


@pytest.mark.parametrize("target_lines", [None, [*FRENCH, "le palais"]])
def test_multi_word_source_entry_replaces_its_words_within_one_sentence(target_lines):
    phrases = [("black house", "palais", 1), ("ice cream", "crème glacée au lait", 1)]
    lexicon = Lexicon.from_entries([*LEXICON, *phrases])
    output = translate_lines(
        ["the black house", "cat ice cream", "ice", "cream"], lexicon, target_lines, window=1
    )
    assert output == ["le palais", "chat crème glacée au lait", "ice", "cream"]


def test_language_model_scores_each_word_of_multi_word_target():
    lexicon = Lexicon.from_entries([("cat", "noir chat", 1), ("cat", "chat noir", 1), ("the", "le", 1)])
    assert translate_lines(["the cat"], lexicon, FRENCH) == ["le chat noir"]


def test_language_model_of_another_language_is_rejected():
    with pytest.raises(InputError, match="is it in that language"):
        translate_lines(["the cat"], target_lines=["ein Haus"])


def test_translate_command_preserves_lines(blimo, tmp_path):
    write_lexicon(LEXICON, tmp_path / "lexicon.tsv")
    (tmp_path / "text").write_text("\n".join(FRENCH))
    result = blimo(
        "translate", "lexicon.tsv", "--lm", "text", stdin="the black cat\r\n\r\nthe house", cwd=tmp_path
    )
    assert result.stdout == "le chat noir\n\nla maison\n"


@pytest.mark.parametrize("seed", range(10))
def test_no_sentence_is_lost_when_most_words_are_unaligned(seed):
    rng = random.Random(seed)
    counts = {"links": ["1"] * 5, "source_count": ["1000"] * 5, "target_count": ["1000"] * 5}
    lexicon = Lexicon(LEXICON.sources, LEXICON.targets, LEXICON.scores, counts)
    lines = [" ".join(rng.choices([*LEXICON.sources, "Tom"], k=rng.randrange(6))) for _ in range(30)]
    output = translate_lines(lines, lexicon, FRENCH, beam=rng.randint(1, 5), window=rng.randint(1, 16))
    assert [bool(line) for line in output] == [bool(line) for line in lines]
    assert [line.count("Tom") for line in output] == [line.count("Tom") for line in lines]


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("particle_count", [1, 2])
def test_output_length_follows_target_language(particle_count, is_reversed):
    rng, (source, target) = random.Random(0), SyntheticPair(100).sentences(640)
    particles = [f"p{n}" for n in range(8)]
    target = [
        " ".join(
            token for word in line.split() for token in (*rng.choices(particles, k=particle_count), word)
        )
        for line in target
    ]
    if is_reversed:
        source, target = target, source
    lexicon = induce(Corpus.from_lines(source[40:]), Corpus.from_lines(target[40:]))
    output = translate_lines(source[:40], lexicon, target[40:])
    assert count_tokens(output) == pytest.approx(count_tokens(target[:40]), rel=0.2)
    assert translate_lines(source[:1], lexicon, target[40:]) == output[:1]


@pytest.mark.parametrize("target_scale", [0.1, 10])
def test_size_of_monolingual_corpora_causes_no_deletions_or_insertions(target_scale):
    pair = SyntheticPair(100)
    source, target = pair.sentences(3000)
    vocabulary = Corpus.from_lines(source).vocabulary
    counts, gold = 10.0 * vocabulary.counts, pair.lexicon.best()
    columns = {
        "links": counts * (1 + target_scale) / 2,
        "source_count": counts,
        "target_count": counts * target_scale,
    }
    lexicon = Lexicon.from_entries((word, gold[word], 1) for word in vocabulary.words).with_columns(**columns)
    output = translate_lines(source[:30], lexicon, target[30:])
    assert [sorted(line.split()) for line in output] == [sorted(line.split()) for line in target[:30]]
