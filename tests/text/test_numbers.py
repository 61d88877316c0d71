import random

import pytest

from fairseq_blimo.text.numbers import infer_decimal_mark, parse_number, parse_numbers


@pytest.mark.parametrize(("group_separator", "decimal_mark"), [",.", ".,", " ,", "\u202f,", "'.", ("", ",")])
def test_parse_numbers_inverts_locale_formatting(group_separator, decimal_mark):
    rng = random.Random(0)
    expected = [0.5] + [rng.randrange(10 ** rng.randint(1, 10)) / rng.choice([1, 1000]) for _ in range(300)]
    marks = str.maketrans({",": group_separator, ".": decimal_mark})
    cells = [f"{number:,}".removesuffix(".0").translate(marks) for number in expected]
    assert infer_decimal_mark(reversed(cells)) == decimal_mark
    assert parse_numbers(cells, decimal_mark).tolist() == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("85%", 0.85),
        ("12,5 %", 0.125),
        ("1,234", 1.234),
        ("−0,5", -0.5),
        ("０．７５", 0.75),
        ("nan", None),
        ("1_1", None),
    ],
)
def test_parse_number(cell, expected):
    assert parse_number(cell) == expected
