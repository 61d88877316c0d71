"""-s and -t choose the columns of a word list that is headed by languages."""

import json

import pytest


@pytest.fixture
def word_list(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("Hausa,French,English\nkare,chien,dog\ngida,maison,house\n", encoding="utf-8")
    return path


def test_translate_reads_the_requested_columns(blimo, blimo_error, word_list):
    assert blimo("translate", word_list, "-s", "en", "-t", "ha", stdin="dog house\n").stdout == "kare gida\n"
    assert "--reverse conflicts" in blimo_error("translate", word_list, "-s", "en", "--reverse")


def test_evaluate_reads_the_requested_columns(blimo, word_list, tmp_path):
    lexicon = tmp_path / "lexicon.tsv"
    lexicon.write_text("source\ttarget\tscore\ndog\tkare\t1\nhouse\truwa\t1\n", encoding="utf-8")
    output = blimo("evaluate", lexicon, word_list, "-s", "en", "-t", "ha", "--json").stdout
    assert json.loads(output)["all"]["p_at_1"] == 50
