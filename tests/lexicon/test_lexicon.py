import numpy as np
import pytest

from fairseq_blimo.lexicon import Lexicon

ROWS = [("cars", "voiture", 0.9), ("car", "voiture", 0.8), ("car", "auto", 0.3), ("dog", "chien", 0.7)]


def build_lexicon(**columns):
    return Lexicon.from_entries(ROWS).with_columns(**columns)


def test_best_returns_first_row_regardless_of_score():
    assert Lexicon.from_entries([("a", "x", 0.1), ("a", "y", 0.9)]).best() == {"a": "x"}


def test_one_to_one_selects_highest_score_first():
    assert build_lexicon().one_to_one().best() == {"cars": "voiture", "car": "auto", "dog": "chien"}


@pytest.mark.parametrize(
    "links", [np.array([0.03, 90.5, 4, 7]), ["3e-2", "90.5", "4", "7"], ["", "90,5", "4", "7"]]
)
def test_one_to_one_prefers_higher_link_count(links):
    assert build_lexicon(links=links).one_to_one().best() == {"car": "voiture", "dog": "chien"}


def test_reversed_swaps_source_and_target_columns():
    reverse = build_lexicon(source_count=np.array([1, 2, 2, 3])).reversed()
    assert reverse.best() == {"voiture": "cars", "chien": "dog", "auto": "car"}
    assert reverse.details == {"target_count": ["1", "2", "3", "2"]}


def test_numeric_columns_are_arrays_and_details_is_their_text():
    cells = {
        "links": ["0.25", "3", "", "1234567"],
        "source_count": ["1", "20", "300", "4000000"],
        "line": ["7", "", "9", "1"],
        "csls": ["0.5000", "-0.1250", "1.0000", "0.0001"],
        "note": ["1", "2", "3", "4"],
    }
    lexicon = build_lexicon(**cells)
    np.testing.assert_array_equal(lexicon.get_counts("links"), [0.25, 3, np.nan, 1234567])
    assert lexicon.columns["source_count"].dtype == np.int64
    assert lexicon.get_line_numbers().tolist() == [7, 0, 9, 1]
    assert lexicon.get_counts("note") is None
    assert lexicon.details == cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["50,5", "2", "1,250", "0"], [50.5, 2, 1.25, 0]),
        (["1,250", "2", "3", "4"], [1250, 2, 3, 4]),
        (["1.250", "2", "1.000.000", "4"], [1250, 2, 1_000_000, 4]),
        (["1\u202f250", "2.0", "1'000", "1,000.5"], [1250, 2, 1000, 1000.5]),
    ],
)
def test_counts_accept_decimal_commas_and_digit_groups(cells, expected):
    assert build_lexicon(source_count=cells).get_counts("source_count").tolist() == expected


def test_user_column_with_reserved_name_stays_text():
    cells = ["GEN 1:1", "7", "", "MAT 2:3"]
    lexicon = build_lexicon(line=cells, links=cells)
    assert lexicon.details == {"line": cells, "links": cells}
    assert lexicon.get_line_numbers().tolist() == [0, 0, 0, 0]


def test_concatenate_fills_missing_columns_with_blanks():
    first = build_lexicon(links=np.arange(4), line=np.arange(4)).take([3])
    second = build_lexicon(note=list("abcd")).take(np.array([False, True, False, False]))
    combined = Lexicon.concatenate([first, second])
    assert list(combined) == [ROWS[3], ROWS[1]]
    assert combined.details == {"links": ["3", ""], "line": ["3", ""], "note": ["", "b"]}
