import csv
import gzip
import io
import random

import pytest

from fairseq_blimo.errors import InputError

TOKENS = ["cat", "été", "語", "a,", "b;", '"', '"so"', "it's", "#1", "x|y", "3.5", "=", "\\"]


def generate_sentence(rng, first_separator=" "):
    return rng.choice(TOKENS[:3]) + first_separator + " ".join(rng.choices(TOKENS, k=rng.randint(1, 5)))


def spell_number(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


@pytest.mark.parametrize("seed", range(100))
def test_spreadsheet_yields_pairs_and_line_numbers(read_records, seed):
    rng = random.Random(seed)
    output, expected = io.StringIO(), []
    output.write(rng.choice(["", "\ufeff"]))
    writer = csv.writer(
        output,
        delimiter=rng.choice(",;\t"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    has_row_numbers = rng.random() < 0.5
    writer.writerows([["Our memory"], []] * (rng.random() < 0.3))
    if header := rng.choice([None, ["Source", "TARGET"], ["English", "fr-CA"]]):
        writer.writerow(["ID"] * has_row_numbers + header)
    for row_number in range(20):
        pair = generate_sentence(rng, rng.choice("    \n")), generate_sentence(rng)
        expected.append((output.getvalue().count("\n") + 1, *pair))
        writer.writerow([row_number] * has_row_numbers + list(pair))
        writer.writerows([[]] * (rng.random() < 0.1))
    assert read_records(output.getvalue(), name="corpus.csv").rows == expected


@pytest.mark.parametrize("seed", range(50))
def test_quotation_marks_are_text_in_unquoted_file(read_records, seed):
    rng = random.Random(seed)
    pairs = [
        (rng.choice(["", '" ', '"']) + generate_sentence(rng), generate_sentence(rng)) for _ in range(20)
    ]
    delimiter = rng.choice(["\t", " ||| "])
    content = "".join(delimiter.join(pair) + "\n" for pair in pairs).encode()
    expected = [(line_number, *pair) for line_number, pair in enumerate(pairs, 1)]
    assert read_records(rng.choice([bytes, gzip.compress])(content)).rows == expected


def test_spreadsheet_quoting_is_detected_anywhere_in_file(read_records):
    plain_rows = "".join(f"a {spell_number(index)}\tb {spell_number(index)}\r\n" for index in range(1500))
    rows = read_records(plain_rows + '"say ""no"""\t"two\nlines"\r\nlast\tdernier\r\n').rows
    assert rows[1500:] == [(1501, 'say "no"', "two\nlines"), (1503, "last", "dernier")]
    rows = read_records('"Yes, sir."\tOui.\n' + plain_rows + 'a "b"\tc\n').rows
    assert (rows[0][1], rows[-1][1]) == ('"Yes, sir."', 'a "b"')


def test_first_sentence_that_ends_in_colon_is_not_title(read_records):
    assert read_records("Search result:\t検索の結果\nYes\tはい\n").rows[0] == (
        1,
        "Search result:",
        "検索の結果",
    )


def test_row_with_one_side_does_not_shift_others(read_records):
    rows = read_records("a b ||| c\nalone\n ||| d\ne ||| f\n").rows
    assert rows == [(1, "a b", "c"), (2, "alone", ""), (3, "", "d"), (4, "e", "f")]


def test_columns_are_selected_by_language_heading_or_number(read_records):
    content = "key,German,en,French\nk1,Hund,dog,chien\nk2,Katze,cat,chat\n"
    expected = [(2, "chien", "dog"), (3, "chat", "cat")]
    assert read_records(content, ("fr", "en-GB")).rows == expected
    assert read_records(content, columns=["french", "en"]).rows == expected
    assert read_records(content, columns=["4", "3"]).rows == expected
    assert read_records("Target (fr),Source (en)\nchien,dog\n").rows == [(2, "dog", "chien")]
    assert read_records("ours\ttheirs\nHund\tdog\n", columns=["theirs", "ours"]).rows == [(2, "dog", "Hund")]


@pytest.mark.parametrize("title", ["", "Project:,Alpha\n", "Project,Alpha\nLanguages:,English,Hausa\n\n"])
@pytest.mark.parametrize(
    ("header", "languages"),
    [
        ("Hausa,English", ("en", "ha")),
        ("Hausa,English", ("eng", None)),
        ("HAUSA,ENGLISH", (None, "hau")),
        ("ha,en", ("en", "ha")),
        ("hau_Latn,eng_Latn", ("en", "ha")),
        ("Haoussa,Anglais", ("en", "ha")),
        ("Hausa text,English (US)", ("en", "ha")),
        ("Source (ha),Target (en)", ("en", "ha")),
        ("Bribri,Spanish", ("es", "bzd")),
        ("Kewa,English", ("en", "kew")),
        ("Indonesian,en", ("en", "id")),
        ("yy,xx", ("xx", "yy")),
        ("Translation,English", (None, None)),
        ("target,source", (None, None)),
    ],
)
def test_header_determines_direction(read_records, title, header, languages):
    rows = read_records(f"{title}{header}\nkare,dog\nruwa,water\n", languages, "corpus.csv").rows
    assert [row[1:] for row in rows] == [("dog", "kare"), ("water", "ruwa")]


def test_script_variants_in_header_are_distinguished(read_records):
    content = "English,Chinese (Simplified),Chinese (Taiwan)\ndoor,门,門\n"
    assert read_records(content, ("en", "zh-TW")).rows == [(2, "door", "門")]
    assert read_records(content, ("en", "zh-CN")).rows == [(2, "door", "门")]
    with pytest.raises(InputError, match="2 columns for zh"):
        read_records(content, ("en", "zh"))


@pytest.mark.parametrize("reference", ["GEN 1:{}", "1 John 3:{}", "b.GEN.1.{}", "verse{}"])
@pytest.mark.parametrize("row_format", ["{}\t{}\t{}\n", "{},{},{}\n", "ragged"])
def test_references_are_not_paired_when_translation_starts_late(read_records, reference, row_format):
    def build_content(translated_from):
        rows = [
            (
                reference.format(index),
                f"in {spell_number(index)}",
                f"ka {spell_number(index)}" * (index >= translated_from),
            )
            for index in range(1200)
        ]
        if row_format == "ragged":
            return "".join("\t".join(row).rstrip() + "\n" for row in rows)
        return "".join(row_format.format(*row) for row in rows)

    rows = read_records(build_content(1190), name="bible.csv").rows
    assert (rows[0], rows[-1]) == ((1, "in a", ""), (1200, "in bbjj", "ka bbjj"))
    if (reference, row_format) != ("verse{}", "ragged"):
        with pytest.raises(InputError, match="does not have two columns"):
            read_records(build_content(1200), name="bible.csv")


@pytest.mark.parametrize(
    ("content", "name", "languages", "message"),
    [
        ("a\tb\nc\td\ne\tf\tg\n", "c.tsv", (None, None), "c.tsv:3: expected 2 columns, found 3"),
        ('a,b\nc,d\n"e,f\ng,h\n', "c.csv", (None, None), "c.csv:3: a quotation mark is out of place"),
        ("a\tb\tc\nd\te\tf\n", "c.tsv", (None, None), "3 columns of text: choose two"),
        ("en,fr,de\ndog,chien,Hund\n", "c.csv", (None, None), "has the languages en, fr, de: choose two"),
        ("French,Hausa\nchien,kare\n", "c.csv", ("en", "ha"), "no en column; its header has French, Hausa"),
        ("en,zh-CN\ndoor,门\n", "c.csv", ("en", "zh-TW"), "no zh-TW column"),
        ("Yes, it is.\nNo, not, now.\nWell, then.\n", "c.en", (None, None), "give a second file"),
        ("source,target\n", "c.csv", (None, None), "no sentences"),
        ("\n", "c.tsv", (None, None), "is empty"),
    ],
)
def test_ambiguous_table_is_rejected(read_records, content, name, languages, message):
    with pytest.raises(InputError, match=message):
        read_records(content, languages, name)
