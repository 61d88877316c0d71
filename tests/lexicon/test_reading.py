import csv
import io
import random

import numpy as np
import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon, read_lexicon, write_lexicon
from fairseq_blimo.lexicon.reading import read_reviewed_lexicon
from fairseq_blimo.lexicon.spreadsheet import write_csv

SPECIAL_TOKENS = [*'"""\',;#|=:-@a1\u202f\\', "|||", "source", "target", "en", "true", '"a,b"', '""']
PAIRS = [
    ("cat", "chat"),
    ("#tag", "#mot"),
    ("summer", "été"),
    ("so,", "donc,"),
    ("dog", "chien"),
    ("it", "il"),
]


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, *languages):
        (tmp_path / "pairs").write_bytes(text.encode())
        return read_lexicon(tmp_path / "pairs", languages or (None, None))

    return write_and_read


@pytest.mark.parametrize(
    "write", [write_lexicon, write_csv, lambda *arguments: write_csv(*arguments, has_decimal_comma=True)]
)
def test_written_lexicon_round_trips_any_words(tmp_path, write):
    for seed in range(400):
        rng = random.Random(seed)
        rows = rng.choice([0, 1, 1, 2, 3, 30])
        sources, targets, examples = (
            [
                " ".join(
                    "".join(rng.choices(SPECIAL_TOKENS, k=rng.randint(1, 2)))
                    for _ in range(rng.choice([1, 1, 2]))
                )
                for _ in range(rows)
            ]
            for _ in range(3)
        )
        details = rng.choice([{}, {"line": [""] * rows, "source_example": examples}])
        lexicon = Lexicon(sources, targets, np.array([rng.randint(-9, 9) / 8 for _ in range(rows)]), details)
        write(lexicon, tmp_path / "lexicon")
        actual = read_lexicon(tmp_path / "lexicon")
        assert (list(actual), actual.details) == (list(lexicon), details), seed


@pytest.mark.parametrize("seed", range(100))
def test_word_list_accepts_any_spreadsheet_dialect(read_text, seed):
    rng = random.Random(seed)
    pairs, delimiter = [*PAIRS, ("ice cream", 'la "glace"')], rng.choice(",;\t")
    has_scores = rng.random() < 0.5
    rows = [[*pair] + ["0,5" if delimiter == ";" else "0.5"] * has_scores for pair in pairs]
    if header := rng.choice([None, ["Source", "Target"], ["English", "French"], ["word", "translation"]]):
        rows.insert(0, header + ["Score"] * has_scores)
        if header[0] != "English" and rng.random() < 0.5:
            rows = [row[::-1] for row in rows]
    rows.insert(rng.randrange(len(rows)), [""] * len(rows[0]))
    output = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(output, delimiter=delimiter, quoting=quoting).writerows(
        [["My terms"]] * rng.randrange(2) + rows
    )
    assert list(read_text(rng.choice(["", "\ufeff"]) + output.getvalue())) == [
        (*pair, 0.5 if has_scores else 1) for pair in pairs
    ]


@pytest.mark.parametrize("delimiter", [" ", "  ", "\t", " | ", " = ", " ||| "])
def test_word_list_accepts_typed_delimiters(read_text, delimiter):
    text = "# made by us\n" + "".join(delimiter.join(pair) + "\n" for pair in PAIRS)
    assert [entry[:2] for entry in read_text(text)] == PAIRS


def test_decimal_comma_is_not_delimiter(read_text):
    assert list(read_text("cat chat 0,5\ndog chien 0,25\n")) == [("cat", "chat", 0.5), ("dog", "chien", 0.25)]


def test_row_numbers_and_notes_are_not_words(read_text):
    assert list(read_text("1,cat,chat,noun\n2,dog,chien,noun\n")) == [("cat", "chat", 1), ("dog", "chien", 1)]


def test_untranslated_rows_are_skipped_and_counted(read_text, caplog):
    assert read_text("source,target\ncat,chat\ndog,\nsun,soleil\n").sources == ["cat", "sun"]
    assert "skipped 1 rows with an empty side (first: line 3)" in caplog.text


def test_format_1_is_readable(read_text):
    lexicon = read_text('source\ttarget\tscore\tlinks\tline\n"\t«\t0.5\t3\t7\nice cream\tglace\t1\t0\t\n')
    assert list(lexicon) == [('"', "«", 0.5), ("ice cream", "glace", 1)]
    assert lexicon.details == {"links": ["3", "0"], "line": ["7", ""]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source\ttarget\tscore\tblimo-format-2\ncat\tchat\t1\n", "format 2, which is newer"),
        ("source\ttarget\tscore\ncat\tchat\t1\ndog\tchi", "pairs:3: expected 3 columns, found 2"),
        ("source\ttarget\tscore\tline\ncat\tchat\t1\t7\ndog\tchien\t0.", "pairs:3: .* cut short"),
        ("source\ttarget\tscore\n" + "cat\tchat\t1\n" * 200 + "\0" * 50, "pairs:202: the file is damaged"),
        ("source\ttarget\tscore\ncat\tchat\thigh\n", "pairs:2: the score 'high' is not a number"),
        ("cat chat\ndog chien\nice cream glace\n", "pairs:3: expected 2 columns, found 3"),
        ("cat - chat\ndog - chien\n", "pairs:1: expected two words, found 3"),
        ("cat,chat\ndog,chien,toutou\nsun,soleil\n", "pairs:2: expected 2 columns, found 3"),
        ("cat\ndog\n", "no word pairs"),
        ("", "no word pairs"),
        ('<?xml version="1.0"?>\n<martif type="TBX">\n', "TBX format"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_file_error_names_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_lexicon_without_target_column_is_rejected(tmp_path):
    (tmp_path / "lexicon.tsv").write_text("target\tscore\nhouse\t0.9\ndog\t0.75\n")
    with pytest.raises(InputError, match=r"lexicon.tsv:1: .*words and scores"):
        read_lexicon(tmp_path / "lexicon.tsv")


def list_pairs(lexicon):
    return [entry[:2] for entry in lexicon]


@pytest.mark.parametrize(
    "text",
    [
        "English,Part of speech,Hausa\ndog,noun,kare\neat,verb,ci\n",
        "English,Part of speech,Kewa\ndog,noun,kare\neat,verb,ci\n",
        "English,Semantic field,Hausa\ndog,animals,kare\neat,food,ci\n",
        "No.;Lexeme;POS;Gloss;Notes\n1;dog;n;kare;\n2;eat;v;ci;common\n",
        "Project:,Alpha\nEnglish,Hausa\ndog,kare\neat,ci\n",
        "Project:,Alpha\ndog,kare\neat,ci\n",
        "dog\tn.\tkare\neat\tv.\tci\n",
        "Headword,Definition\ndog,kare\neat,ci\n",
        "English Hausa\ndog kare\neat ci\n",
        "# Glossary in tab-separated format\ndog\tkare\tan animal\neat\tci\n",
        "dog\tkare\neat\tci\tto eat, not to drink\n",
        "dog: kare\neat: ci\n",
        "dog:kare\neat:ci\n",
        "\ufeffsource\ttarget\ndog\tkare\n\ufeffsource\ttarget\neat\tci\n",
    ],
)
def test_source_and_target_columns_are_identified(read_text, text):
    assert list_pairs(read_text(text)) == [("dog", "kare"), ("eat", "ci")]


def test_languages_select_and_orient_columns(read_text):
    text = "Hausa,French,English\nkare,chien,dog\n"
    assert list_pairs(read_text(text, "en", "ha")) == [("dog", "kare")]
    with pytest.raises(InputError, match="has the languages ha, fr, en"):
        read_text(text)


@pytest.mark.parametrize(
    "first_row",
    ["cat,kat", "sun,sol", "word,mot", "the,le", "German,Deutsch", "Polish,Polir", "note,notes", "in,en"],
)
def test_first_entry_that_resembles_header_is_kept(read_text, first_row):
    assert list_pairs(read_text(f"{first_row}\nit,es\n")) == [tuple(first_row.split(",")), ("it", "es")]


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", " : ", " = "])
@pytest.mark.parametrize("words", [["ka:n"], ["ka:n", "ta:l", "mi"], ["ka:", "ta:", "mi"], ["ka=n", "ta=l"]])
def test_length_and_clitic_marks_do_not_split_words(read_text, words, delimiter):
    lexicon = read_text("".join(f"{word}{delimiter}house\n" for word in words))
    assert list_pairs(lexicon) == [(word, "house") for word in words]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("kewe\thouse; home", [("kewe", "house"), ("kewe", "home")]),
        ("kewe,house; home", [("kewe", "house"), ("kewe", "home")]),
        ("kewe;house, home", [("kewe", "house"), ("kewe", "home")]),
        ("kewe\thouse / home", [("kewe", "house"), ("kewe", "home")]),
        ("kewe\t房子、家", [("kewe", "房子"), ("kewe", "家")]),
        ("kewe; ada\thouse", [("kewe", "house"), ("ada", "house")]),
        ("kewe\thouse (round; low)", [("kewe", "house (round; low)")]),
        ("merci monsieur\tthank you, sir", [("merci monsieur", "thank you, sir")]),
        ("l&apos;eau\t&quot;water", [("l&apos;eau", "&quot;water")]),
        (";\t;", [(";", ";")]),
    ],
)
def test_alternatives_become_separate_entries(read_text, row, expected):
    assert list_pairs(read_text(row + "\n")) == expected


def test_words_are_normalized_to_nfc(read_text):
    assert list_pairs(read_text("e\u0301te\u0301\tsumme\u0301r\n")) == [("été", "summér")]


@pytest.mark.parametrize(
    "text",
    [
        "source,target,Status\ncat,chat,accepted\ndog,le,Rejected\nsun,soleil,\n",
        "source,target,approved\ncat,chat,yes\ndog,le,no\nsun,soleil,TRUE\n",
        "source,target,forbidden\ncat,chat,false\ndog,le,x\nsun,soleil,\n",
        "cat\tchat\ndog\tle\trejected\nsun\tsoleil\n",
    ],
)
def test_status_column_separates_rejected_entries(read_text, tmp_path, text):
    assert read_text(text).sources == ["cat", "sun"]
    assert list_pairs(read_reviewed_lexicon(tmp_path / "pairs").rejected) == [("dog", "le")]


def test_unknown_status_is_an_error(read_text):
    with pytest.raises(InputError, match="pairs:3: cannot tell whether the status 'rejeté' accepts"):
        read_text("source,target,status\ncat,chat,ok\ndog,le,rejeté\n")


def test_decimal_mark_of_scores_disambiguates_counts(read_text):
    for score, expected in (("0,5", 1.25), ("0.5", 1250)):
        lexicon = read_text(f"source;target;score;links\ncat;chat;{score};1,250\n")
        assert lexicon.get_counts("links").tolist() == [expected]


def test_retyped_headings_keep_their_meaning(read_text):
    lexicon = read_text("Source,Target,Source Count,Source-Example\ncat,chat,3,A cat.\n")
    assert lexicon.details == {"source_count": ["3"], "source_example": ["A cat."]}
