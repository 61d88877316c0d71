import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.scoring import Agreement, score_files

GOLD = "ажлын\tажил @@ын\nномуудаа\tном @@ууд @@аа\nус\tус\n"


@pytest.fixture
def score(tmp_path):
    def score_text(guess):
        (tmp_path / "guess").write_text(guess, encoding="utf-8")
        (tmp_path / "gold").write_text(GOLD, encoding="utf-8")
        return score_files(tmp_path / "guess", tmp_path / "gold")

    return score_text


@pytest.mark.parametrize(
    "guess", ["ажл @@ын\nномууд @@аа\nу @@с\n", "ажлын\tажл/ын\nномуудаа\tномууд/аа\nус\tу/с\n"]
)
def test_counts(score, guess):
    scores = score(guess)
    assert scores == {"morphemes": Agreement(2, 6, 6), "boundaries": Agreement(2, 3, 3)}
    assert scores["boundaries"].f1 == pytest.approx(200 / 3)


def test_morphemes_count_only_in_order(score):
    assert score("ажил @@ын\nном @@аа @@ууд\nус\n")["morphemes"] == Agreement(5, 6, 6)


def test_rows_must_correspond(score):
    with pytest.raises(InputError, match="2 rows"):
        score("ажл @@ын\nус\n")
    with pytest.raises(InputError, match="guess:2: expected номуудаа"):
        score("ажлын\tажлын\nус\tус\nномуудаа\tномуудаа\n")


@pytest.mark.parametrize("guess_title", ["", "Project\nword\n"])
def test_titles_in_gold_are_not_scored(tmp_path, guess_title):
    (tmp_path / "gold").write_text("Project\tAlpha\nword\tsegmentation\ndogs\tdog-s\n")
    (tmp_path / "guess").write_text(guess_title + "dog @@s\n")
    assert score_files(tmp_path / "guess", tmp_path / "gold")["morphemes"] == Agreement(2, 2, 2)
