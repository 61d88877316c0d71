import json
import unicodedata
from xml.etree import ElementTree

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon, evaluate, write_lexicon
from fairseq_blimo.text.corpus import Corpus

GOLD = [
    ("dog", "chien"),
    ("dog", "clébard"),
    ("cat", "chat"),
    ("taxi", "taxi"),
    ("owl", "hibou"),
    ("elk", "élan"),
]
PREDICTED = [
    ("dog", "clébard", 0.95),
    ("cat", "le", 0.6),
    ("cat", "chat", 0.3),
    ("taxi", "taxi", 0.4),
    ("a", "b", 1),
]
SOURCE, TARGET = "dog " * 100 + "cat cat cat taxi owl elk", "chien chat taxi hibou"


def evaluate_predicted(**options):
    return evaluate(
        Lexicon.from_entries(PREDICTED), Lexicon.from_entries((*pair, 1) for pair in GOLD), **options
    )


def build_vocabulary(text):
    return Corpus.from_lines([text]).vocabulary


@pytest.fixture
def data_directory(tmp_path):
    write_lexicon(Lexicon.from_entries(PREDICTED), tmp_path / "predicted.tsv")
    write_lexicon(Lexicon.from_entries(PREDICTED[:1]), tmp_path / "$short$.tsv")
    (tmp_path / "gold.txt").write_text("".join(f"{first} {second}\n" for first, second in GOLD), "utf-8")
    (tmp_path / "source").write_text(SOURCE)
    (tmp_path / "target").write_text(TARGET)
    return tmp_path


def test_missing_word_counts_as_incorrect():
    result = evaluate_predicted()
    assert (result.all.words, result.all.p_at_1, result.all.p_at_5, result.all.coverage) == (5, 40, 60, 60)
    assert (result.differing.words, result.differing.p_at_1) == (4, 25)


def test_texts_restrict_gold_words_and_bin_by_frequency():
    result = evaluate_predicted(source=build_vocabulary(SOURCE), target=build_vocabulary(TARGET))
    assert (result.all.words, result.all.p_at_1) == (4, 50)
    precisions = {name: group.p_at_1 for name, group in result.bins.items()}
    assert precisions == {"seen_1_2": 50, "seen_3_9": 0, "seen_10_99": None, "seen_100_up": 100}


def test_rank_bins_follow_gold_order():
    bins = evaluate_predicted(bin_size=3, gold_words=4).bins
    assert {name: group.words for name, group in bins.items()} == {"rank_1_3": 3, "rank_4_4": 1}
    assert bins["rank_1_3"].p_at_1 == pytest.approx(200 / 3)


def test_precision_and_coverage_by_score():
    by_score = evaluate_predicted().by_score
    assert (by_score[0.5].p_at_1, by_score[0.5].coverage) == (50, 40)
    assert (by_score[0.9].p_at_1, by_score[0.9].coverage) == (100, 20)


def test_swapped_texts_are_rejected():
    with pytest.raises(InputError, match="swapped"):
        evaluate_predicted(source=build_vocabulary("chien"), target=build_vocabulary("dog"))


def test_evaluate_command_prints_table_or_json(blimo, data_directory):
    table = blimo("evaluate", "predicted.tsv", "gold.txt", cwd=data_directory).stdout.splitlines()
    assert table[2].split() == ["all", "5", "40.0", "60.0", "60.0"]
    texts = ("--source-text", "source", "--target-text", "target", "--top", 2)
    result = json.loads(
        blimo("evaluate", "predicted.tsv", "gold.txt", "--json", *texts, cwd=data_directory).stdout
    )
    assert (result["all"]["words"], result["all"]["p_at_1"]) == (2, 50)


def test_plot_legend_names_each_lexicon(blimo, data_directory):
    blimo("evaluate", "predicted.tsv", "$short$.tsv", "gold.txt", "--plot", "bins.svg", cwd=data_directory)
    text = "".join(ElementTree.parse(data_directory / "bins.svg").getroot().itertext())
    assert "predicted.tsv" in text
    assert "$short$.tsv" in text


def test_unknown_plot_format_is_rejected(blimo_error, data_directory):
    assert ".png" in blimo_error(
        "evaluate", "predicted.tsv", "gold.txt", "--plot", "bins.doc", cwd=data_directory
    )


@pytest.mark.parametrize("respell", [str.upper, str.title, lambda word: unicodedata.normalize("NFD", word)])
def test_gold_in_capitals_or_nfd_gives_same_result(respell):
    gold = Lexicon.from_entries((*map(respell, pair), 1) for pair in GOLD)
    vocabularies = {"source": build_vocabulary(SOURCE), "target": build_vocabulary(TARGET)}
    assert evaluate(Lexicon.from_entries(PREDICTED), gold, **vocabularies) == evaluate_predicted(
        **vocabularies
    )


def test_case_is_ignored_only_where_one_side_lacks_it():
    def compute_p_at_1(predicted, gold):
        lexicons = (Lexicon.from_entries((*pair.split(), 1) for pair in pairs) for pairs in (predicted, gold))
        return evaluate(*lexicons).all.p_at_1

    assert compute_p_at_1(["light ışık", "good iyi"], ["LIGHT IŞIK", "GOOD İYİ"]) == 100
    assert compute_p_at_1(["food essen", "eat essen"], ["food Essen", "eat essen"]) == 100
    assert compute_p_at_1(["food essen", "eat Essen"], ["food Essen", "eat essen"]) == 0


def test_gold_in_opposite_direction_is_rejected():
    lexicon = Lexicon.from_entries((f"s{index}", f"t{index}", 1) for index in range(10))
    with pytest.raises(InputError, match="runs the other way: 10 of its pairs"):
        evaluate(lexicon, lexicon.reversed())
