import random
from xml.sax.saxutils import escape

import pytest

from fairseq_blimo.errors import InputError


def build_tmx(units, header_language="en-US", prolog=""):
    """Return a TMX file in which unit n is on line n + 1."""
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items())
        + "</tu>\n"
        for unit in units
    )
    return f'{prolog}<tmx version="1.4"><header srclang="{header_language}"/><body>\n{body}</body></tmx>'


@pytest.mark.parametrize("seed", range(20))
def test_read_tmx_accepts_any_variant_order_and_encoding(read_records, seed):
    rng = random.Random(seed)
    pairs = [["".join(rng.choices("aé語<>&\"'", k=6)) for _ in range(2)] for _ in range(20)]
    units = [
        dict(rng.sample([(rng.choice(["en-US", "EN-GB"]), escape(source)), ("fr", escape(target))], 2))
        for source, target in pairs
    ]
    encoding = rng.choice(["utf-8", "utf-16"])
    content = build_tmx(units, prolog=f'<?xml version="1.0" encoding="{encoding}"?>').encode(encoding)
    assert read_records(content).rows == [(line_number, *pair) for line_number, pair in enumerate(pairs, 2)]


def test_line_numbers_exceed_16_bits(read_records):
    content = build_tmx([{"en": "dog", "fr": "chien"}]).replace("<tu>", "\n" * 70_000 + "<tu>")
    assert read_records(content).rows == [(70_002, "dog", "chien")]


@pytest.mark.parametrize("nested", ["", "<sub>tooltip <ph>x</ph></sub>"])
def test_native_codes_are_removed_from_every_unit(read_records, nested):
    source = (
        f'<bpt i="1">&lt;b{nested}&gt;</bpt>B<ept i="1">&lt;/b&gt;</ept>ig<ph>{{\\line}}</ph><hi>dog</hi>'
    )
    content = build_tmx([{"en": source, "fr": "chien"}] * 2)
    assert read_records(content).rows == [(2, "Big dog", "chien"), (3, "Big dog", "chien")]


def test_languages_are_selected_by_tag(read_records):
    content = build_tmx(
        [{"de": "Hund", "en-US": "dog", "fr-FR": "chien", "fr-CA": "pitou"}, {"en-US": "cat"}]
    )
    assert read_records(content, (None, "fr_CA"))[:2] == (
        [(2, "dog", "pitou"), (3, "cat", "")],
        ("en-US", "fr-CA"),
    )
    assert read_records(content, ("fr-FR", "fr-CA")).rows[0] == (2, "chien", "pitou")
    assert read_records(content, ("deu", "eng")).rows[0] == (2, "Hund", "dog")
    assert read_records(build_tmx([{"fr": "chien", "en": "dog"}]), ("fr", None)).rows == [(2, "chien", "dog")]
    assert read_records(build_tmx([{"fr": "chien", "en": "dog"}], "*all*")).rows == [(2, "chien", "dog")]
    with pytest.raises(InputError, match="languages en-us, de, fr-fr, fr-ca: choose two"):
        read_records(content)
    with pytest.raises(InputError, match="has no ja text"):
        read_records(content, ("en", "ja"))


def test_scripts_are_never_substituted_or_pooled(read_records):
    with pytest.raises(InputError, match="has no zh-TW text; its languages are en, zh-cn"):
        read_records(build_tmx([{"en": "door", "zh-CN": "门"}]), (None, "zh-TW"))
    content = build_tmx([{"en": "door", "zh-CN": "门"}, {"en": "horse", "zh-Hant": "馬"}])
    assert read_records(content, (None, "zh-TW")).rows == [(2, "door", ""), (3, "horse", "馬")]
    for target_language in ("zh", None):
        with pytest.raises(
            InputError, match="zh-cn, zh-hant, in different scripts: choose one with --target-lang"
        ):
            read_records(content, (None, target_language))


def test_external_entities_are_not_loaded(read_records, tmp_path):
    (tmp_path / "external.txt").write_text("external")
    (tmp_path / "external.dtd").write_text('<!ENTITY word "external">')
    units = [{"en": "a &word;", "fr": "b"}]
    with pytest.raises(InputError, match="external entity, word"):
        read_records(
            build_tmx(units, prolog=f'<!DOCTYPE tmx [<!ENTITY word SYSTEM "{tmp_path / "external.txt"}">]>')
        )
    content = build_tmx(units, prolog=f'<!DOCTYPE tmx SYSTEM "{tmp_path / "external.dtd"}">')
    assert read_records(content).rows == [(2, "a ", "b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(
            build_tmx([{"en": "a", "fr": "b"}] * 3)[:-30], "input:4: not well-formed XML", id="truncated"
        ),
        pytest.param(build_tmx([]), "no translation units", id="empty"),
        pytest.param('<?xml version="1.0"?><xliff/>', "XML but not TMX", id="other XML"),
    ],
)
def test_invalid_tmx_error_names_cause(read_records, content, message):
    with pytest.raises(InputError, match=message):
        read_records(content, format="tmx")
