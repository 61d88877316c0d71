import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import read_lexicon
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.formats.bitext_file import read_bitext_file
from fairseq_blimo.text.formats.markup import detect_markup


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ('<?xml version="1.0"?>\n<!-- a, b -->\n<xliff version="1.2">\n<file/>\n</xliff>\n', "XLIFF"),
        ('<xliff version="2.0" srcLang="en">\n</xliff>\n', "XLIFF"),
        ('<?xml version="1.0"?>\n<!DOCTYPE martif SYSTEM "x.dtd">\n<martif type="TBX">\n', "TBX"),
        ('\ufeff<?xml version="1.0"?>\r\n<lift version="0.13">\r\n', "LIFT"),
        ("<!DOCTYPE html>\n<p>a b</p>\n", "HTML"),
        ('<?xml version="1.0"?>\n<corpus>\n', "XML"),
        ("\\id GEN\n\\c 1\n\\p\n\\v 1 In the beginning\n", "USFM"),
        ("\\v 1 a b\n\\v 2 c d\n", "USFM"),
        ("\\lx kewe\n\\ge house\n\n\\lx ada\n\\ge road\n", "Toolbox"),
        ("1\n00:00:01,000 --> 00:00:02,000\nHello\n", "subtitle"),
        ('{"en": "dog", "fr": "chien"}\n{"en": "cat", "fr": "chat"}\n', "JSON"),
    ],
    ids=lambda value: value[:12],
)
@pytest.mark.parametrize(
    "read", [Corpus.read, read_lexicon, lambda path: read_bitext_file(path, (None, None))]
)
def test_every_reader_rejects_markup_by_name(tmp_path, read, content, format_name):
    (tmp_path / "input").write_bytes(content.encode())
    with pytest.raises(InputError, match=f"input is in {format_name} .*format, not plain text"):
        read(tmp_path / "input")


@pytest.mark.parametrize(
    "content",
    ["<b>Bold</b> text\n", "<range>\n", "\\alpha α\n\\beta β\n", "{name} left\n", "use \\v 1 here\n", ""],
)
def test_plain_text_with_inline_markup_is_not_detected(content):
    assert detect_markup(content.encode()) is None
