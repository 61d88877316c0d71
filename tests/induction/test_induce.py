import os
from collections import Counter

import numpy as np
import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.induction import InductionConfig, induce
from fairseq_blimo.induction.config import METHODS
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus

parametrize_methods = pytest.mark.parametrize("method", METHODS)


def build_lexicon(*rows):
    return Lexicon.from_entries((*row.split(), 1) for row in rows)


def build_corpora(source, target):
    return Corpus.from_lines(source.split("/")), Corpus.from_lines(target.split("/"))


@pytest.mark.parametrize("seed", range(25))
def test_random_corpora_give_ranked_probabilities(seed, generate_random_corpora):
    source, target = generate_random_corpora(seed)
    lexicon = induce(source, target, InductionConfig(top_k=3))
    ranked = lexicon.ranked()
    assert list(ranked) == source.vocabulary.words
    assert {word: entries[0].target for word, entries in ranked.items()} == induce(source, target).best()
    for entries in ranked.values():
        scores = [entry.score for entry in entries]
        assert len({entry.target for entry in entries}) == len(entries) <= 3
        assert scores == sorted(scores, reverse=True)
        assert 0 <= scores[-1] <= scores[0] <= 1


@parametrize_methods
@pytest.mark.parametrize(
    ("source", "target"), [("a", "x"), ("a a a", "x"), ("\u0301", "\u0301 x"), ("a" * 500, "😀")]
)
def test_induce_accepts_degenerate_corpora(method, source, target):
    assert len(induce(*build_corpora(source, target), InductionConfig(method=method))) == 1


def test_top_k_lists_both_senses():
    lexicon = induce(
        *build_corpora("bank a/bank b/" * 20 + "a b", "rive x/banque y/" * 20 + "x y"),
        InductionConfig(top_k=5),
    )
    assert {entry.target for entry in lexicon.ranked()["bank"][:2]} == {"rive", "banque"}


def test_one_to_one_assigns_shared_translation_to_more_frequent_word():
    source, target = build_corpora("car/" * 30 + "auto/" * 5 + "dog", "voiture/" * 35 + "chien")
    assert induce(source, target).best()["auto"] == "voiture"
    assert induce(source, target, InductionConfig(one_to_one=True)).best() == {
        "car": "voiture",
        "dog": "chien",
    }


@parametrize_methods
def test_reverse_equals_swapping_the_texts(method, cipher_corpus):
    source, target, _ = cipher_corpus
    reverse = induce(source, target, InductionConfig(method=method, reverse=True, examples=True))
    swapped = induce(target, source, InductionConfig(method=method, examples=True))
    assert (list(reverse), reverse.details) == (list(swapped), swapped.details)


def test_min_score_filters_entries(cipher_corpus):
    unfiltered = induce(*cipher_corpus[:2])
    filtered = induce(*cipher_corpus[:2], InductionConfig(min_score=0.9))
    assert 0 < len(filtered) < len(unfiltered)
    assert list(filtered) == [entry for entry in unfiltered if entry.score >= 0.9]


@parametrize_methods
def test_counts_and_examples_are_correct_after_skipped_pairs(method, caplog):
    source, target = SyntheticPair().sentences(400)
    source[0] = target[7] = ""
    config = InductionConfig(method=method, examples=True)
    lexicon = induce(Corpus.from_lines(source), Corpus.from_lines(target), config)
    assert "skipped 2 of 400" in caplog.text
    counts = Counter(" ".join(source[:7] + source[8:]).split())
    for row, entry in enumerate(lexicon):
        detail = {name: column[row] for name, column in lexicon.details.items()}
        line = int(detail["line"]) - 1
        assert (detail["source_example"], detail["target_example"]) == (source[line], target[line])
        assert entry.source in source[line].split()
        assert entry.target in target[line].split()
        assert int(detail["source_count"]) == counts[entry.source]


def test_unequal_line_counts_are_rejected():
    with pytest.raises(InputError, match=r"has 2 lines but .* has 3"):
        induce(*build_corpora("a/b", "x/y/z"))


@parametrize_methods
def test_pin_disambiguates_cooccurring_word(method):
    source, target = build_corpora("a b/c/a b", "x y/z/x y")
    for pin, other in (("x", "y"), ("y", "x")):
        lexicon = induce(source, target, InductionConfig(method=method), pin=build_lexicon(f"a {pin}"))
        assert lexicon.best() == {"a": pin, "b": other, "c": "z"}
        assert lexicon.ranked()["a"][0].score == 1


@parametrize_methods
def test_pins_with_words_outside_the_text_are_kept(method, caplog):
    lexicon = induce(
        *build_corpora("a/b", "x/y"), InductionConfig(method=method), pin=build_lexicon("a new", "other word")
    )
    assert lexicon.best() == {"a": "new", "b": "y", "other": "word"}
    assert "2 of 2 pinned" in caplog.text


def test_multiple_pins_per_word_conflict_only_with_one_to_one():
    source, target = build_corpora("a/b", "x/y")
    pin = build_lexicon("a y", "a x")
    assert [entry.target for entry in induce(source, target, pin=pin).ranked()["a"]] == ["y", "x"]
    with pytest.raises(InputError, match="'a' is in 2 pinned pairs"):
        induce(source, target, InductionConfig(one_to_one=True), pin=pin)
    with pytest.raises(InputError, match="both pinned and forbidden"):
        induce(source, target, pin=pin, forbid=build_lexicon("a x"))


@pytest.mark.parametrize("reverse", [False, True])
def test_forbidden_pairs_never_appear(cipher_corpus, reverse):
    source, target, translations = cipher_corpus
    forbidden = {(word, translations[word]) for word in source.vocabulary.words[::3]}
    forbid = Lexicon.from_entries((*pair, 1) for pair in forbidden)
    lexicon = induce(source, target, InductionConfig(top_k=5, reverse=reverse), forbid=forbid)
    induced = {entry[:2] for entry in (lexicon.reversed() if reverse else lexicon)}
    assert not induced & forbidden
    assert (source.vocabulary.words[1], translations[source.vocabulary.words[1]]) in induced


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"top_k": 0},
        {"method": "greedy", "top_k": 2},
        {"one_to_one": True, "top_k": 2},
        {"min_score": 90},
        {"method": "greedy", "min_score": float("nan")},
    ],
)
def test_invalid_options_are_rejected(options):
    with pytest.raises(InputError):
        InductionConfig(**options)


@pytest.mark.parametrize("method", ["refined", "greedy"])
def test_line_of_100000_tokens_does_not_change_other_entries(method, cipher_corpus):
    source, target, _ = cipher_corpus
    rng, config = np.random.default_rng(0), InductionConfig(method=method)
    extended = [
        Corpus.from_lines(
            [*side.lines(), " ".join(f"{prefix}{word}" for word in rng.integers(50_000, size=100_000))]
        )
        for side, prefix in ((source, "s"), (target, "t"))
    ]
    before, after = induce(source, target, config).best(), induce(*extended, config).best()
    assert np.mean([after.get(word) == translation for word, translation in before.items()]) > 0.97


@pytest.mark.parametrize("method", ["refined", "greedy"])
def test_result_is_independent_of_thread_count(method, blimo, tmp_path):
    SyntheticPair(words=3000).write(tmp_path, train=20_000)
    command = ("induce", tmp_path / "train.src", tmp_path / "train.tgt", "--method", method, "-o", "-")
    one, five = (blimo(*command, env=os.environ | {"NUMBA_NUM_THREADS": threads}).stdout for threads in "15")
    assert one == five
    assert one.count("\n") > 2000


def test_shifted_corpus_gives_lexicon_and_examples_of_clean_corpus(cipher_corpus, caplog):
    source, target, translations = cipher_corpus
    source_lines, target_lines = list(source.lines()), list(target.lines())
    del source_lines[100], target_lines[1300]
    lexicon = induce(
        Corpus.from_lines(source_lines), Corpus.from_lines(target_lines), InductionConfig(examples=True)
    )
    assert "realigned lines 101-1299" in caplog.text
    assert np.mean([translations[entry.source] == entry.target for entry in lexicon]) > 0.98
    examples = zip(
        lexicon.get_line_numbers(),
        lexicon.details["source_example"],
        lexicon.details["target_example"],
        strict=True,
    )
    for line_number, source_example, target_example in examples:
        assert source_example == source_lines[line_number - 1]
        assert sorted(map(translations.get, source_example.split())) == sorted(target_example.split())


def test_words_of_skipped_lines_are_not_counted_or_ranked():
    lexicon = induce(*build_corpora("a a a old/b a/b", "/y x/y"), InductionConfig(vocab_size=2))
    assert (lexicon.sources, lexicon.details["source_count"]) == (["b", "a"], ["2", "1"])


def test_language_of_unique_long_words_gets_no_parallelism_warning(caplog):
    rng = np.random.default_rng(0)
    sentences = [rng.integers(400, size=rng.integers(2, 10) * 2) for _ in range(600)]
    source = Corpus.from_lines(" ".join(f"s{word}" for word in words) for words in sentences)
    target = Corpus.from_lines(" ".join(f"t{rng.integers(10**9)}" for _ in words[::2]) for words in sentences)
    assert np.mean(induce(source, target).scores > 0.7) < 0.25
    assert not caplog.text


def test_examples_of_long_line_are_windows_around_the_words(cipher_corpus):
    source, target = (Corpus.from_lines([" ".join(corpus.lines())]) for corpus in cipher_corpus[:2])
    lexicon = induce(source, target, InductionConfig(examples=True))
    for name, words in (("source_example", lexicon.sources), ("target_example", lexicon.targets)):
        for word, example in zip(words, lexicon.details[name], strict=True):
            assert f" {word} " in f" {example} "
            assert len(example) < 300
