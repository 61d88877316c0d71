from itertools import combinations

import numpy as np
import pytest

from fairseq_blimo.alignment.sentence import SentenceAlignerConfig, find_mismatched_pairs, realign_lines
from fairseq_blimo.alignment.sentence.scoring import build_length_scorer, score_line_pairs, train_pair_scorer
from fairseq_blimo.alignment.sentence.viterbi import align_lines
from fairseq_blimo.text.corpus import Corpus

LINE_COUNT = 1500
LINES = np.arange(LINE_COUNT)


def generate_lines(min_length=3, max_length=25):
    rng = np.random.default_rng(0)
    sentences = [(2000 ** rng.random(rng.integers(min_length, max_length + 1))).astype(int) for _ in LINES]
    return [
        np.array([" ".join(f"{prefix}{word:04}" for word in words) for words in sentences], object)
        for prefix in "st"
    ]


SOURCE_LINES, TARGET_LINES = generate_lines()


def count_errors(source_origins, target_origins, sides=(SOURCE_LINES, TARGET_LINES)):
    """Realign the lines with the given indices, and count the wrong pairs and the missing pairs."""
    pairs = realign_lines(
        Corpus.from_lines(sides[0][source_origins], "a.txt"),
        Corpus.from_lines(sides[1][target_origins], "b.txt"),
    )
    assert np.all(np.diff(pairs) > 0)
    is_correct = source_origins[pairs.source_lines] == target_origins[pairs.target_lines]
    return np.count_nonzero(~is_correct), len(
        np.intersect1d(source_origins, target_origins)
    ) - is_correct.sum()


def test_clean_corpus_is_unchanged_and_silent(caplog):
    assert count_errors(LINES, LINES) == (0, 0)
    assert not caplog.text


def test_shifted_span_is_realigned_and_named(caplog):
    assert count_errors(np.delete(LINES, 200), np.delete(LINES, 1000)) == (0, 0)
    assert caplog.messages == [
        "realigned lines 201-999 of a.txt with lines 202-1000 of b.txt",
        "left out line 1000 of a.txt: no translation found in b.txt",
    ]


@pytest.mark.parametrize(
    ("source_deletions", "target_deletions"),
    [
        ([0], [1499]),
        ([1490], [5]),
        ([700], [760]),
        (range(100, 300), range(1100, 1300)),
        ([100, 400, 900], [600, 1200, 1300]),
    ],
)
def test_deleted_lines_lose_only_their_own_pairs(source_deletions, target_deletions):
    assert max(count_errors(np.delete(LINES, source_deletions), np.delete(LINES, target_deletions))) <= 1


def test_shift_is_found_when_all_sentences_have_equal_length():
    assert max(count_errors(np.delete(LINES, 500), np.delete(LINES, 1100), generate_lines(10, 10))) <= 1


def test_unrelated_span_is_left_out():
    origins = np.concatenate([LINES[:600], LINES[900:599:-1], LINES[901:]])
    wrong_count, missing_count = count_errors(LINES, origins)
    assert wrong_count <= 5
    assert 300 <= missing_count <= 305


def test_blank_lines_are_not_misalignment(caplog):
    assert count_errors(LINES, LINES, (SOURCE_LINES, np.where(LINES < 1000, "", TARGET_LINES))) == (0, 0)
    assert not caplog.text


def test_unrelated_texts_with_alternating_lengths_are_not_realigned(caplog):
    rng = np.random.default_rng(0)
    source, target = (
        Corpus.from_lines(
            prefix * (10 + (index + index // period) % 2 * 40 + rng.integers(30)) for index in LINES
        )
        for prefix, period in (("s", 200), ("t", 330))
    )
    assert np.array_equal(realign_lines(source, target), [LINES] * 2)
    assert not caplog.text


def test_unrelated_texts_sorted_by_length_are_not_realigned(caplog):
    source, target = (
        Corpus.from_lines(sorted(lines, key=len)) for lines in (SOURCE_LINES[:750], TARGET_LINES[750:])
    )
    assert np.array_equal(realign_lines(source, target), [LINES[:750]] * 2)
    assert not caplog.text


@pytest.mark.parametrize("seed", range(10))
def test_viterbi_path_has_maximum_score_over_all_monotonic_alignments(seed):
    rng, config = np.random.default_rng(seed), SentenceAlignerConfig(gap_penalty=2.0)
    corpora = Corpus.from_lines(SOURCE_LINES), Corpus.from_lines(TARGET_LINES)
    scorer = train_pair_scorer(build_length_scorer(*corpora, config), *corpora, LINES, config)
    rows, columns = (np.sort(rng.choice(8, 6, replace=False)) + 8 * seed for _ in range(2))
    scores = score_line_pairs(scorer, np.repeat(rows, 6), np.tile(columns, 6)).reshape(6, 6).clip(-6, 6)
    source, target = (
        type(side)(*(array[lines] for array in side))
        for side, lines in zip(scorer[:2], (rows, columns), strict=True)
    )

    def score_path(path_rows, path_columns):
        steps = np.diff([[-1, *path_rows, 6], [-1, *path_columns, 6]]).max(axis=0)
        return scores[list(path_rows), list(path_columns)].sum() - config.gap_penalty * np.count_nonzero(
            steps > 1
        )

    matches = align_lines(scorer._replace(source=source, target=target), 6, config)
    expected = max(
        score_path(path_rows, path_columns)
        for size in range(7)
        for path_rows in combinations(range(6), size)
        for path_columns in combinations(range(6), size)
    )
    assert score_path(np.flatnonzero(matches >= 0), matches[matches >= 0]) == pytest.approx(expected)


def test_isolated_mismatched_pairs_are_found():
    origins = LINES.copy()
    origins[::10] = np.roll(origins[::10], 1)
    source = Corpus.from_lines(SOURCE_LINES)
    is_mismatched = find_mismatched_pairs(source, Corpus.from_lines(TARGET_LINES[origins]))
    assert is_mismatched[origins != LINES].mean() > 0.7
    assert not is_mismatched[origins == LINES].any()
    assert not find_mismatched_pairs(source, Corpus.from_lines(TARGET_LINES)).any()


def test_large_corpus_is_screened_by_lengths_and_then_realigned():
    config = SentenceAlignerConfig(min_long_span_length=15)  # 1% of the corpus, as 200 are of 20,000 lines.
    source, target = (
        Corpus.from_lines(np.delete(SOURCE_LINES, 700)),
        Corpus.from_lines(np.delete(TARGET_LINES, 740)),
    )
    assert np.count_nonzero(np.diff(realign_lines(source, target, config=config), axis=0)) == 39
