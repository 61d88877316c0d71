"""Each component of the refined method is tested on a synthetic corpus that only it can solve."""

import random
from itertools import product

import numpy as np
import pytest

from fairseq_blimo.induction import InductionConfig, Ingredients, induce
from fairseq_blimo.induction.config import RankingConfig
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus

TO_GREEK = str.maketrans("bdgklmnprstaeiou", "βδγκλμνπρστάειου")


def compute_accuracy(lexicon, expected):
    best = lexicon.best()
    return np.mean([best.get(word) == translation for word, translation in expected.items()])


def build_corpora(sentence_pairs):
    return [Corpus.from_lines(map(" ".join, side)) for side in zip(*sentence_pairs, strict=True)]


def run_ablation(ingredient, sentence_pairs, expected):
    """The accuracy with `ingredient`, and without it."""
    configs = InductionConfig(), InductionConfig(ingredients=Ingredients(**{ingredient: False}))
    return [compute_accuracy(induce(*build_corpora(sentence_pairs), config), expected) for config in configs]


def generate_words(count, seed, consonants="bdgklmnprst"):
    syllables = [consonant + vowel for consonant in consonants for vowel in "aeiou"]
    return random.Random(seed).sample(["".join(word) for word in product(syllables, repeat=3)], count)


def generate_translations(count):
    return dict(zip(generate_words(count, 1), generate_words(count, 2, "cfhjqvwxz"), strict=True))


def shuffle_copy(items, rng):
    return rng.sample(items, len(items))


def test_induce_learns_cipher_with_different_word_order(cipher_corpus):
    source, target, translations = cipher_corpus
    expected = {word: translations[word] for word in source.vocabulary.words}
    assert compute_accuracy(induce(source, target), expected) > 0.98


def test_scores_are_high_for_parallel_text_and_low_for_shuffled_text(cipher_corpus, caplog):
    source, target, _ = cipher_corpus
    assert np.median(induce(source, target).scores) > 0.85
    assert not caplog.text
    shuffled = Corpus.from_lines(shuffle_copy(list(target.lines()), random.Random(0)))
    assert np.mean(induce(source, shuffled).scores > 0.8) < 0.01
    assert "does line n" in caplog.text


@pytest.mark.parametrize("direction", [1, -1])
def test_word_order_disambiguates_rare_words(direction):
    rng, translations = random.Random(0), generate_translations(900)
    frequent, rare = list(translations)[:100], list(translations)[100:]
    sources = [
        shuffle_copy(rng.sample(frequent, 6) + rare[start : start + 2], rng) for start in range(0, 800, 2)
    ]
    pairs = [(source, [translations[word] for word in source[::direction]]) for source in sources]
    accuracy, ablated_accuracy = run_ablation(
        "word_order", pairs, {word: translations[word] for word in rare}
    )
    assert accuracy > 0.95
    assert ablated_accuracy < 0.6


def test_transliteration_is_learned_across_scripts():
    rng, words = random.Random(0), generate_words(1100, 1)
    frequent, rare = words[:300], words[300:]
    sources = [rng.sample(frequent, 6) + rare[start : start + 4] for start in range(0, 800, 4)]
    pairs = [(source, [word.translate(TO_GREEK) for word in shuffle_copy(source, rng)]) for source in sources]
    accuracy, ablated_accuracy = run_ablation(
        "spelling", pairs, {word: word.translate(TO_GREEK) for word in rare}
    )
    assert accuracy > 0.97
    assert accuracy > ablated_accuracy


def test_inflected_forms_share_counts():
    rng, stems = random.Random(0), generate_translations(300)
    suffixes = dict(zip(generate_words(8, 3), generate_words(8, 4), strict=True))
    forms = {stem + suffix: stems[stem] + suffixes[suffix] for stem, suffix in product(stems, suffixes)}
    words = shuffle_copy(list(forms), rng)
    sources = [words[start : start + 4] for start in range(0, len(words), 4)]
    pairs = [(source, [forms[word] for word in shuffle_copy(source, rng)]) for source in sources]
    accuracy, ablated_accuracy = run_ablation("morphology", pairs, forms)
    assert accuracy > 0.95
    assert ablated_accuracy < 0.7


def test_uninflected_word_gets_base_form_of_its_translations():
    rng, translations = random.Random(0), generate_translations(60)
    sources = [rng.sample(list(translations), 5) for _ in range(800)]
    suffixes = ["", "lar", "dan", "nin", "ya"]
    pairs = [(source, [translations[word] + rng.choice(suffixes) for word in source]) for source in sources]
    accuracy, ablated_accuracy = run_ablation("morphology", pairs, translations)
    assert accuracy > 0.95
    assert ablated_accuracy < 0.5


def test_untranslated_word_backs_off_to_related_form(cipher_corpus):
    source, target, translations = cipher_corpus
    stems = [word for word in source.vocabulary.words[20:120] if len(word) >= 6][:20]
    pairs = [
        (first.split(), second.split()) for first, second in zip(source.lines(), target.lines(), strict=True)
    ]
    pairs += [([*first, stem + "s"], second) for stem, (first, second) in zip(stems, pairs, strict=False)]
    accuracy, ablated_accuracy = run_ablation(
        "guesses", pairs, {stem + "s": translations[stem] for stem in stems}
    )
    assert accuracy > 0.8
    assert ablated_accuracy < 0.3


def test_subsampling_keeps_every_word_and_rescales_link_counts():
    pair = SyntheticPair(words=400)
    source, target = map(Corpus.from_lines, pair.sentences(8000))
    unsampled = induce(source, target)
    sampled = induce(source, target, InductionConfig(ranking=RankingConfig(max_unsampled_token_count=5000)))
    assert sampled.sources == source.vocabulary.words
    assert compute_accuracy(sampled, {word: pair.lexicon.best()[word] for word in sampled.sources}) > 0.99
    link_counts, expected = (np.array(lexicon.details["links"][:50], int) for lexicon in (sampled, unsampled))
    assert link_counts.tolist() != expected.tolist()
    assert link_counts == pytest.approx(expected, rel=0.15)
