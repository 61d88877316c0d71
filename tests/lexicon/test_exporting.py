import csv
from xml.etree import ElementTree

import numpy as np
import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon, read_lexicon, write_lexicon
from fairseq_blimo.lexicon.exporting import export_lexicon, select_entries

LEXICON = Lexicon(
    ["cat", "cat", "ice cream", "R&D", ",", "Paris", "ᠭᠡᠷ\u202fᠦᠨ"],
    ["chat", "minou", "glace", "<b>", ",", "paris", "maison"],
    np.array([0.9, 0.1, 0.8, 0.5, 1, 1, 0.7]),
    {"source_count": list("9932811"), "source_example": ["A\x07 cat & <i>dog</i>"] * 7},
)


def test_csv_escapes_formulas_numbers_and_dates(tmp_path):
    converted = ["=1+1", "+a", "-гүй", "@@ын", "＝1", "007", "1/2", "1e5", "12:30", "TRUE"]
    plain = ["cat", "l'", "'s", "a=b", "2024"]
    words = converted + plain
    export_lexicon(Lexicon(words, words, -np.ones(len(words)), {"=note": words}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["source", "target", "score", "'=note"]
    assert rows == [[cell, cell, "-1", cell] for cell in ["'" + word for word in converted] + plain]


def test_tbx_holds_every_entry_as_text(tmp_path):
    export_lexicon(LEXICON, tmp_path / "out.tbx", languages=("en", "fr_ca"))
    concepts = ElementTree.parse(tmp_path / "out.tbx").findall("text/body/termEntry")
    assert [[term.text for term in concept.iter("term")] for concept in concepts] == [
        list(entry[:2]) for entry in LEXICON
    ]
    assert [(child.tag, *child.attrib.values()) for child in concepts[0]] == [
        ("note", "developer"),
        ("langSet", "en"),
        ("langSet", "fr-CA"),
    ]
    assert concepts[0].findtext("note") == "score 0.9\nA cat & <i>dog</i>"
    with pytest.raises(InputError, match="TBX needs two language codes"):
        export_lexicon(LEXICON, tmp_path / "other.tbx")


def test_muse_format_omits_only_phrases(tmp_path, caplog):
    assert export_lexicon(LEXICON, tmp_path / "out.txt") == 6
    assert "left out 1 entries" in caplog.text
    pairs = [entry[:2] for entry in read_lexicon(tmp_path / "out.txt")]
    assert pairs == [entry[:2] for entry in LEXICON if entry.source != "ice cream"]


def test_fairseq_replace_unk_uses_best_translation(tmp_path):
    utils = pytest.importorskip("fairseq.utils")
    export_lexicon(LEXICON, tmp_path / "unk", "replace-unk")
    table = utils.load_align_dict(str(tmp_path / "unk"))
    assert table == {"cat": "chat", "R&D": "<b>", ",": ",", "Paris": "paris"}
    assert utils.replace_unk("le <unk>", "the cat", [0, 1], table, "<unk>") == "le chat"


def test_select_entries_filters_by_score_count_rank_and_kind():
    assert select_entries(LEXICON, min_score=0.9).targets == ["chat", ",", "paris"]
    assert select_entries(LEXICON, min_count=3, top_k=1).targets == ["chat", "glace", ","]
    assert select_entries(LEXICON, words_only=True).targets == [
        "chat",
        "minou",
        "glace",
        "<b>",
        "paris",
        "maison",
    ]


def test_export_command_selects_format_by_name_or_option(tmp_path, blimo, blimo_error):
    lexicon = tmp_path / "lexicon.tsv"
    write_lexicon(LEXICON, lexicon)
    blimo("export", lexicon, "-o", tmp_path / "out.csv.gz", "--min-score", 0.85, "--words-only")
    assert list(read_lexicon(tmp_path / "out.csv.gz")) == [("cat", "chat", 0.9), ("Paris", "paris", 1)]
    assert blimo("export", "-", "-o", "-", "--format", "muse", stdin="été,summer\n").stdout == "été summer\n"
    assert "give --format" in blimo_error("export", lexicon, "-o", tmp_path / "out.unknown")
    assert "also an input" in blimo_error("export", lexicon, "-o", lexicon)
    assert "not for a lexicon" in blimo("export", lexicon, "-o", "-", "--canonical", check=False).stderr


def test_words_only_keeps_terms_with_same_spelling():
    terms, others = (
        ["taxi", "PDF", "MP3", "e-mail", "C++"],
        ["2024", "%s", "https://a.org", "a@b.org", "x_max", "…"],
    )
    lexicon = Lexicon.from_entries((word, word, 1) for word in terms + others)
    assert select_entries(lexicon, words_only=True).sources == terms


def test_min_count_compares_decimal_comma_as_number(tmp_path):
    (tmp_path / "in.csv").write_text("source;target;score;source_count\na;x;1;50,5\nb;y;1;2,5\nc;z;1;\n")
    assert select_entries(read_lexicon(tmp_path / "in.csv"), min_count=3).sources == ["a", "c"]


def test_semicolon_csv_writes_counts_as_numbers(tmp_path):
    lexicon = Lexicon(["a"], ["x"], np.array([0.5]), {"links": np.array([2.5])})
    export_lexicon(lexicon, tmp_path / "out.csv", "csv-semicolon")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[1] == '"a";"x";"0,5";"2,5"'


@pytest.mark.parametrize("name", ["x.xlsx", "x.XLS", "x.lift", "x.json.gz", "x.tmx", "x.html"])
def test_name_of_another_format_never_holds_tsv(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"):
        export_lexicon(LEXICON, tmp_path / name, "tsv")
    assert not list(tmp_path.iterdir())


def test_tbx_notes_have_origin_that_weblate_reads(tmp_path):
    from translate.storage.tbx import tbxfile

    export_lexicon(LEXICON, tmp_path / "out.tbx", languages=("eng", "French"))
    unit = tbxfile.parsestring((tmp_path / "out.tbx").read_bytes()).units[0]
    assert unit.getnotes("developer").startswith("score 0.9")
    assert [node.values() for node in unit.getlanguageNodes()] == [["en"], ["fr"]]


@pytest.mark.parametrize(
    ("row_count", "languages", "message"),
    [
        (0, ("en", "fr"), "no entry is selected"),
        (1, ("src", "tgt"), "got 'src'"),
        (1, ("en", "xx"), "registered"),
    ],
)
def test_invalid_tbx_is_not_written(tmp_path, row_count, languages, message):
    with pytest.raises(InputError, match=message):
        export_lexicon(LEXICON.take(range(row_count)), tmp_path / "out.tbx", languages=languages)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out.html", "out.tbx", "out.csv"])
def test_no_examples_removes_sentences(tmp_path, blimo, name):
    write_lexicon(LEXICON, tmp_path / "lexicon.tsv")
    blimo("export", "lexicon.tsv", "-o", name, "--no-examples", "-s", "en", "-t", "fr", cwd=tmp_path)
    content = (tmp_path / name).read_text("utf-8")
    assert "minou" in content
    assert "dog" not in content
