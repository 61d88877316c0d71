import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.languages import (
    find_language_by_name,
    get_script,
    is_known_language,
    match_labels,
    resolve_language,
    standardize_tag,
)


@pytest.mark.parametrize(
    ("expected", "labels"),
    [
        ("fr", ["fr", "FRA", "fre", "fr_CA", "fra_Latn", "French", "français", "fr_FR.UTF-8"]),
        ("tr", ["tur", "tr-TR", "Türkçe"]),
        ("zh", ["zho", "chi", "cmn", "yue", "cn", "ch", "zh-TW", "zho_Hant", "中文"]),
        ("ja", ["jpn", "jp", "ja_XX"]),
        ("mn", ["mon", "khk", "mvf", "mn-Mong"]),
        ("sw", ["swa", "swh", "Kiswahili"]),
        ("az", ["aze", "azj"]),
        ("bzd", ["bzd", "Bribri"]),
        ("und", ["und"]),
    ],
)
def test_resolve_language_returns_code_with_rules(expected, labels):
    assert set(map(resolve_language, labels)) == {expected}


def test_resolve_language_distinguishes_mo_by_script():
    assert resolve_language("mo", "ᠮᠣᠩᠭᠣᠯ ᠬᠡᠯᠡ") == "mn"
    assert resolve_language("mo", "limba noastră") == "ro"


@pytest.mark.parametrize("label", ["xx", "src", "tgt", "source", "l1"])
def test_unregistered_code_is_only_a_label(label):
    assert resolve_language(label.upper()) == label
    assert (is_known_language(label), get_script(label), standardize_tag(label)) == (False, None, None)


@pytest.mark.parametrize("label", ["", "../en", "en,fr", "no such"])
def test_resolve_language_rejects_malformed_label(label):
    with pytest.raises(InputError, match="not a language code"):
        resolve_language(label)


def test_get_script_uses_subtags_and_likely_script():
    labels = ["zh", "zh-TW", "sr", "sr@latin", "tha", "mn-Mong", "hau"]
    assert list(map(get_script, labels)) == ["Hans", "Hant", "Cyrl", "Latn", "Thai", "Mong", "Latn"]


def test_standardize_tag_returns_bcp_47():
    labels = ["pt_br", "fra", "zh_hant", "sr_RS@latin", "qaa", "en-Abcd", "und", None]
    expected = ["pt-BR", "fr", "zh-Hant", "sr-Latn-RS", "qaa", None, None, None]
    assert list(map(standardize_tag, labels)) == expected


def test_find_language_by_name_requires_whole_name():
    names = ["Hausa", "tok pisin", "Anglais", "English definition", "Part of speech"]
    assert list(map(find_language_by_name, names)) == ["ha", "tpi", "en", None, None]


@pytest.mark.parametrize(
    ("requested", "labels", "expected"),
    [
        ("fr", "en fr-fr fr-ca", "fr-fr fr-ca"),
        ("fra", "en fr fr-ca", "fr fr-ca"),
        ("fr-CA", "fr fr-fr fr-ca", "fr-ca"),
        ("fr-CA", "fr fr-fr", "fr"),
        ("pt-BR", "en pt-pt", ""),
        ("zh-TW", "en zh-cn", ""),
        ("zh-TW", "zh-hans zh-hant", "zh-hant"),
        ("zh-Hant", "zh-cn zh-tw zh-hk", "zh-tw zh-hk"),
        ("zh", "zh zh-cn zh-tw", "zh zh-cn"),
        ("mo", "zh mn", "mn"),
        ("sw", "en swh", "swh"),
        ("xx", "en XX yy", "XX"),
    ],
)
def test_match_labels_never_substitutes_another_variety(requested, labels, expected):
    assert match_labels(requested, labels.split()) == expected.split()
