import pytest

from fairseq_blimo.errors import InputError

CATALOG = r"""msgid ""
msgstr ""
"Language: pt_BR\n"
"Content-Type: text/plain; charset=ISO-8859-1\n"

msgid "Say \"no\""
msgstr ""
"Diga "
"\"não\""

#, fuzzy
msgid "Guess"
msgstr "Errado"

msgid "Untranslated"
msgstr ""

msgid "one file"
msgid_plural "many files"
msgstr[0] "um arquivo"
msgstr[1] "muitos arquivos"

#~ msgid "Old"
#~ msgstr "Velho"
"""
EXPECTED_ROWS = [
    (6, 'Say "no"', 'Diga "não"'),
    (18, "one file", "um arquivo"),
    (18, "many files", "muitos arquivos"),
]


def test_read_po_returns_only_finished_translations(read_records):
    assert read_records(CATALOG.encode("latin-1"))[:2] == (EXPECTED_ROWS, ("en", "pt-BR"))


@pytest.mark.parametrize("languages", [("pt", "en"), ("por", None), (None, "en")])
def test_requested_languages_reverse_direction(read_records, languages):
    expected = [(line_number, msgstr, msgid) for line_number, msgid, msgstr in EXPECTED_ROWS]
    assert read_records(CATALOG.encode("latin-1"), languages).rows == expected


@pytest.mark.parametrize("target_language", ["de", "pt-PT"])
def test_language_that_contradicts_header_is_rejected(read_records, target_language):
    with pytest.raises(InputError, match=f"has no {target_language} text; its header gives en to pt-BR"):
        read_records(CATALOG.encode("latin-1"), ("en", target_language))


def test_declared_charset_is_used(read_records):
    header = r'"Last-Translator: Ф\n"' + '\n"Content-Type: text/plain; charset=KOI8-R\\n"'
    content = f'msgid ""\nmsgstr ""\n{header}\n\nmsgid "file"\nmsgstr "файл"\n'
    assert read_records(content.encode("koi8-r")).rows == [(6, "file", "файл")]


@pytest.mark.parametrize(
    ("expression", "forms", "expected"),
    [
        ("n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n<=10 ? 3 : 4", "zero one two few many", ["one", "few"]),
        (
            "(n%100==1 ? 1 : n%100==2 ? 2 : n%100==3 || n%100==4 ? 3 : 0)",
            "other one two few",
            ["one", "other"],
        ),
        ("n > 1", "one other", ["one", "other"]),
        ("0", "other", ["other"]),
    ],
)
def test_plurals_are_paired_by_plural_forms(read_records, expression, forms, expected):
    content = (
        f'msgid ""\nmsgstr "Plural-Forms: nplurals={len(forms.split())}; plural={expression};\\n"\n\n'
        'msgid "file"\nmsgid_plural "files"\n'
    ) + "".join(f'msgstr[{index}] "{form}"\n' for index, form in enumerate(forms.split()))
    assert [row[1:] for row in read_records(content).rows] == list(
        zip(["file", "files"], expected, strict=False)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('msgid "a"\nmsgstr "b"\n\nstray\nmsgid "c"\nmsgstr "d"\n', "not a valid PO file.*line 4"),
        ('msgid "a"\nmsgstr ""\n', "no translated messages"),
        (CATALOG.replace("ISO-8859-1", "UTF-8").encode("latin-1"), "input:9: invalid UTF-8"),
        (
            CATALOG.replace("Language: pt_BR", "Plural-Forms: plural=n +;").encode("latin-1"),
            "invalid Plural-Forms",
        ),
    ],
    ids=["stray line", "template", "wrong charset", "plural expression"],
)
def test_invalid_po_error_names_cause(read_records, content, message):
    with pytest.raises(InputError, match=message):
        read_records(content)
