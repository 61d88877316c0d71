from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from fairseq_blimo.smt.decoder_inputs import DISCONTINUOUS, MONOTONE, SWAP
from fairseq_blimo.smt.features import Feature
from fairseq_blimo.smt.lexical_weights import train_lexical_table
from fairseq_blimo.smt.phrase_extraction import TokenLinks, extract_phrase_pairs
from fairseq_blimo.smt.phrase_keys import compute_phrase_keys, find_keys
from fairseq_blimo.smt.phrase_table import PhraseTableConfig, train_phrase_table
from fairseq_blimo.text.corpus import Corpus


def build_bitext(rows):
    """From (source, target, "i-j ...") rows."""
    source, target = (Corpus.from_lines(row[side] for row in rows) for side in (0, 1))
    links = [
        (source.offsets[index] + int(i), target.offsets[index] + int(j))
        for index, row in enumerate(rows)
        for i, j in (link.split("-") for link in row[2].split())
    ]
    return source, target, TokenLinks(*np.array(links).T)


def read_options(rows, phrase, placeholders=()):
    """Each translation of `phrase` with its features."""
    source, target, links = build_bitext(rows)
    lexical_table = train_lexical_table(source, target, [links], placeholders)
    table = train_phrase_table(source, target, [links], lexical_table, 0, PhraseTableConfig(discount=0.5))
    ids = np.array([source.vocabulary.index[word] for word in phrase.split()])
    (index,) = find_keys(table.keys, compute_phrase_keys(ids, np.array([0, len(ids)])))
    return {
        " ".join(
            target.vocabulary.words[word] for word in table.words[slice(*table.word_offsets[pair:][:2])]
        ): (table.features[pair])
        for pair in (range(*table.offsets[index:][:2]) if index >= 0 else ())
    }


@pytest.mark.parametrize("seed", range(10))
def test_extraction_matches_definition(seed):
    rng = np.random.default_rng(seed)
    links = {(i, int(np.clip(i + rng.integers(-2, 3), 0, 6))) for i in rng.integers(6, size=6).tolist()}
    row = "a b c d e f", "t u v w x y z", " ".join(f"{i}-{j}" for i, j in links)
    source, target, token_links = build_bitext([row])
    for length in (1, 2, 3):
        expected = Counter()
        for start, (first, end) in product(range(7 - length), combinations(range(8), 2)):
            sides = [(start <= i < start + length, first <= j < end, j) for i, j in links]
            inner = [j for in_source, in_target, j in sides if in_source and in_target]
            if inner and all(in_source == in_target for in_source, in_target, _ in sides):
                padding = min(inner) - first + end - 1 - max(inner)
                expected[start, first, end - first] += padding <= 2 and end - first <= 3 * length + 2
        found = extract_phrase_pairs(source, target, token_links, np.ones(6, bool), length, 2).tolist()
        assert Counter(occurrence[:3] for occurrence in found if occurrence[2]) == +expected


def test_orientations_skip_unaligned_words():
    source, target, links = build_bitext([("a the b c", "A C B", "0-0 3-1 2-2")])
    found = extract_phrase_pairs(source, target, links, np.ones(4, bool), 1, 0).tolist()
    assert {start: tuple(rest[2:]) for start, *rest in found if rest[1]} == {
        0: (MONOTONE, DISCONTINUOUS),
        2: (SWAP, DISCONTINUOUS),
        3: (DISCONTINUOUS, SWAP),
    }


def test_features_are_discounted_relative_frequencies():
    rows = [("dog", "chien", "0-0")] * 3 + [("dog", "chiens", "0-0"), ("hound", "chien", "0-0")]
    probabilities = np.exp(read_options(rows, "dog")["chien"].astype(float))
    assert probabilities[Feature.FORWARD_PHRASE] == pytest.approx(2.5 / 4, rel=1e-2)
    assert probabilities[Feature.BACKWARD_PHRASE] == pytest.approx(2.5 / 4, rel=1e-2)
    assert probabilities[Feature.FORWARD_WORDS] == pytest.approx(3 / 5, rel=1e-2)
    assert probabilities[Feature.FORWARD_STEMS] == pytest.approx(4 / 5, rel=1e-2)
    # " chien " has 14 n-grams, 10 of which " chiens " shares.
    assert probabilities[Feature.FORWARD_NGRAMS] == pytest.approx(3 / 5 + 10 / 14 / 5, rel=1e-2)


def test_no_pair_invents_or_loses_word_that_is_usually_linked():
    rows = [("million", "milioni", "0-0"), ("not", "si", "0-0"), ("paid", "alilipa", "0-0")] * 9
    rows += [
        ("paid", "alilipa milioni", "0-0"),
        ("paid", "alilipa eti", "0-0"),
        ("not paid", "alilipa", "1-0"),
    ]
    assert set(read_options(rows, "paid")) == {"alilipa", "alilipa eti"}
    assert not read_options(rows, "not paid")


def test_no_pair_adds_drops_or_exchanges_placeholders():
    rows = [
        ("in <num>", "en <num>", "0-0 1-1"),
        ("in <num>", "en trois", "0-0 1-1"),
        ("in <num>", "en <num> <num>", "0-0 1-1 1-2"),
        ("in <num>", "en <span>", "0-0 1-1"),
        ("<num> <span>", "<span> <num>", "0-1 1-0"),
    ]
    assert set(read_options(rows, "in <num>", ("<num>", "<span>"))) == {"en <num>"}
    assert not read_options(rows, "<num> <span>", ("<num>", "<span>"))
