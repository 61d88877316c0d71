import numpy as np
import pytest

from fairseq_blimo.alignment.word import SymmetrizationHeuristic, WordAligner, WordAlignerConfig
from fairseq_blimo.errors import InputError
from fairseq_blimo.text.corpus import Corpus


def align_lines(source_lines, target_lines, **options):
    aligner = WordAligner(WordAlignerConfig(**options))
    return aligner.align(Corpus.from_lines(source_lines), Corpus.from_lines(target_lines))


def count_correct_links(links, source_line, target_line, translations):
    source_words, target_words = source_line.split(), target_line.split()
    return sum(translations[source_words[row]] == target_words[column] for row, column in links)


def test_align_links_each_token_to_its_translation(cipher_corpus):
    source, target, translations = cipher_corpus
    alignments = WordAligner().align(source, target)
    correct_count = sum(
        count_correct_links(alignments.get_links(index), source.line(index), target.line(index), translations)
        for index in range(len(source))
    )
    assert correct_count > 0.98 * max(len(source.ids), len(alignments.source_positions))


def test_expected_counts_approximate_true_pair_counts(cipher_corpus):
    source, target, translations = cipher_corpus
    counts = {
        (row, column): count
        for row, column, count in zip(*WordAligner().align(source, target).expected_counts, strict=True)
    }
    for word_id, word in enumerate(source.vocabulary.words[:50]):
        count = counts[word_id, target.vocabulary.index[translations[word]]]
        assert 0.5 < count / source.vocabulary.counts[word_id] < 1.001


def test_empty_and_long_pairs_keep_their_index_and_positions(cipher_corpus):
    source, target, translations = cipher_corpus
    source_lines, target_lines = list(source.lines()), list(target.lines())
    long_pair = " ".join(source_lines[:150]), " ".join(target_lines[:150])
    source_lines[3:3], target_lines[3:3] = ["", long_pair[0], "", "a"], ["", long_pair[1], "b", ""]
    alignments = align_lines(source_lines, target_lines)
    assert len(alignments) == len(source_lines)
    assert [alignments.get_links(index) for index in (3, 5, 6)] == [[], [], []]
    for index in (4, 7):
        correct_count = count_correct_links(
            alignments.get_links(index), source_lines[index], target_lines[index], translations
        )
        assert correct_count > 0.9 * len(source_lines[index].split())


@pytest.mark.parametrize(("source_lines", "target_lines"), [([], []), ([""], [""]), (["a", ""], ["", "b"])])
def test_corpus_without_usable_pair_has_no_links(source_lines, target_lines):
    assert align_lines(source_lines, target_lines).offsets.tolist() == [0] * (len(source_lines) + 1)


def test_align_rejects_unequal_line_counts():
    with pytest.raises(InputError, match=r"has 2 lines but .* has 1"):
        align_lines(["a", "b"], ["x"])


@pytest.mark.parametrize("seed", range(8))
def test_every_heuristic_gives_sorted_links_between_intersection_and_union(seed, generate_random_corpora):
    source, target = generate_random_corpora(seed)
    results = {
        heuristic: WordAligner(WordAlignerConfig(symmetrization=heuristic)).align(source, target)
        for heuristic in SymmetrizationHeuristic
    }
    for index in range(len(source)):
        intersection = results[SymmetrizationHeuristic.INTERSECTION].get_links(index)
        union = results[SymmetrizationHeuristic.UNION].get_links(index)
        assert np.all(np.reshape(union, (-1, 2)) < (source.lengths[index], target.lengths[index]))
        assert len(dict(intersection)) == len({column for _, column in intersection}) == len(intersection)
        for alignments in results.values():
            links = alignments.get_links(index)
            assert links == sorted(set(links))
            assert set(intersection) <= set(links) <= set(union)


def test_expansion_links_adjacent_token_that_is_no_candidate():
    rng = np.random.default_rng(0)
    sentences = [rng.choice(60, 8, replace=False) for _ in range(400)]
    source_lines, target_lines = (
        [" ".join(f"{prefix}{word}" for word in words) for words in sentences] for prefix in "st"
    )
    # The fourth word is translated freely, by a frequent word that has other associations.
    source_lines.append("s0 s1 s2 s50 s3 s4")
    target_lines.append("t0 t1 t2 t51 t3 t4")
    options = {
        "use_spelling": False,
        "use_morphology": False,
        "frequent_word_count": 10,
        "frequent_word_candidate_count": 1,
    }
    assert (3, 3) in align_lines(source_lines, target_lines, **options).get_links(400)
    assert (3, 3) not in align_lines(
        source_lines, target_lines, expansion_iterations=(), **options
    ).get_links(400)


def test_stems_are_found_at_word_ends_in_prefixing_language():
    rng = np.random.default_rng(0)
    source_stems, target_stems, prefixes = (
        ["".join(letters) for letters in rng.choice(list(alphabet), (count, 5))]
        for alphabet, count in (("abcdefghi", 200), ("jklmnopqr", 200), ("stuvwxyz", 500))
    )
    # Nearly every word form occurs once, and word order is random.
    sentences = [rng.choice(200, 3, replace=False) for _ in range(700)]
    orders = [rng.permutation(3) for _ in sentences]
    source_lines = [
        " ".join(source_stems[word] + rng.choice(prefixes) for word in words) for words in sentences
    ]
    target_lines = [
        " ".join(rng.choice(prefixes) + target_stems[word] for word in words[order])
        for words, order in zip(sentences, orders, strict=True)
    ]

    def compute_recall(**options):
        alignments = align_lines(source_lines, target_lines, **options)
        return np.mean(
            [
                (row, column) in alignments.get_links(index)
                for index, order in enumerate(orders)
                for column, row in enumerate(order)
            ]
        )

    assert compute_recall() > 0.9
    assert compute_recall(min_stem_score_ratio=1) < 0.5
