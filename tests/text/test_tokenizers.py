import pickle
import random
import unicodedata

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.tokenizers import Tokenizer

WHOLE_WORDS = [
    *(
        "ng'ombe",
        "ha'e",
        "ye'",
        "‘yan",
        "דוא״ל",
        'דוא"ל',
        "col·legi",
        "Ո՞վ",
        "EU:n",
        "jná¹³",
        "ta˥˩",
        "ʻokina",
    ),
    *("a\ue000b", "\ue000a", "ᠠ\u180aᠠ", "ᠬᠠᠷ\u180eᠠ\u202fᠶᠢᠨ", "می\u200cروم", "தமிழ்", "well-known", "U.S."),
]
PROTECTED_SPANS = [
    *("3.14", "1,000", "3:45", "-5", "2010–2012", "00:01:02,500", "३.१४", "192.168.0.1", "👩🏽‍⚕️", "🇰🇪", "1️⃣"),
    *("https://example.org/a_(b)?c=1&d=e", "www.example.org", "example.org/a", "first.last@example.org"),
    *("C:\\Users\\me", "/usr/bin/env", "report_v2.pdf", "#Tag", "@user_1", "%s", "%1$s", "%(name)s", "{0}"),
    *("{{ user.name }}", "${HOME}", "`git commit -m`", "&amp;", "/ˈwɔːtə/", "AT&T", "<br/>"),
]


def generate_words(count, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choice("bdgkmnprs") + rng.choice("aeiou") for _ in range(3)) for _ in range(count)]


def train_tokenizer(lines):
    return Tokenizer.train(Corpus.from_lines(lines), "xx")


@pytest.mark.parametrize(
    ("lang", "text", "tokens"),
    [
        ("mn", "«Говь» ХК-ийн ашиг 3.5% өсөв...", "« Говь » ХК-ийн ашиг 3.5 % өсөв ..."),
        ("mn", 'Тэр "Сайн уу?" гэв (2017).', 'Тэр " Сайн уу ? " гэв ( 2017 ) .'),
        (
            "mn-Mong",
            "ᠬᠠᠷ\u180eᠠ\u202fᠶᠢᠨ ᠰᠦ\u180bᠬᠡ᠂ ᠭᠡᠷ\u180eᠦᠨ᠃",
            "ᠬᠠᠷ\u180eᠠ\u202fᠶᠢᠨ ᠰᠦ\u180bᠬᠡ ᠂ ᠭᠡᠷ\u180eᠦᠨ ᠃",
        ),
        ("khk", "《ᠨᠣᠮ》\u202fᠤᠨ 12\u202fᠤ", "《 ᠨᠣᠮ 》\u202fᠤᠨ 12\u202fᠤ"),
        ("und", "ажл @@ын, well-known.", "ажл @@ын , well-known ."),
        ("und", "It is 'red'. then 'a b,' too", "It is ' red ' . then ' a b , ' too"),
        ("zh", "我们喜欢New York，你呢？", "我们 喜欢 New York ， 你 呢 ？"),
        ("zh", "Müller说3.14，见https://example.org了解", "Müller 说 3.14 ， 见 https://example.org 了解"),
        ("ja", "私は学校に行きます。", "私 は 学校 に 行き ます 。"),
        ("th", "ฉันชอบกินข้าว 3 จาน", "ฉัน ชอบ กิน ข้าว 3 จาน"),
        ("bo", "ང་བོད་པ་ཡིན།", "ང་ བོད་ པ་ ཡིན །"),
        (
            "en",
            "Mr. Lee doesn't pay ($5.50) & more, sadly.",
            "Mr. Lee doesn 't pay ( $ 5.50 ) & more , sadly .",
        ),
        ("en", "It is called “the end”.", "It is called “ the end ” ."),
        ("en", "The boys' car is 'red' and/or o'clock.", "The boys ' car is ' red ' and / or o'clock ."),
        ("en", 'See <a href="x y">this</a>.', 'See <a href="x y"> this </a> .'),
        ("fr", "L'homme dit « oui » aujourd'hui !", "L' homme dit « oui » aujourd'hui !"),
        ("de", "Er sagte „ja“ und »nein«.", "Er sagte „ ja “ und » nein « ."),
        ("es", "¿Qué? ¡No!", "¿ Qué ? ¡ No !"),
        ("ru", "Он сказал «да», и всё.", "Он сказал « да » , и всё ."),
        ("fa", "می\u200cروم، چرا؟", "می\u200cروم ، چرا ؟"),
        ("hi", "यह घर है। वह नहीं।", "यह घर है । वह नहीं ।"),
    ],
)
def test_detokenize_inverts_tokenize(lang, text, tokens):
    tokenizer = Tokenizer(lang)
    assert tokenizer.tokenize(text) == tokens
    assert tokenizer.detokenize(tokens) == text


@pytest.mark.parametrize("token", WHOLE_WORDS + PROTECTED_SPANS)
def test_word_or_span_is_one_token(token):
    assert [item.text for item in Tokenizer("xx").split_line(f"a ({token}), {token} b")] == [
        *("a", "(", token, ")", ",", token, "b")
    ]


@pytest.mark.parametrize("word", ["par\u00adlia\u00adment", "\u200eparliament", "\x1b[32mparliament\x1b[0m"])
def test_invisible_layout_codes_are_removed(word):
    assert Tokenizer("en").tokenize(word) == "parliament"


def test_round_trip_of_random_sentences():
    rng, tokenizer = random.Random(0), Tokenizer("xx")
    # An apostrophe at the edge of a word could pair with another, and a dot would join the sentence's.
    items = [item for item in WHOLE_WORDS + PROTECTED_SPANS if item not in ("ye'", "‘yan", "U.S.")]
    for _ in range(400):
        clauses = []
        for _ in range(rng.randint(1, 4)):
            opening, closing = rng.choice(["  ", "  ", "()", "“”", '""', "«»"])
            words = " ".join(rng.choices(items + generate_words(20), k=rng.randint(1, 4)))
            clauses.append(f"{opening}{words}{closing}".strip() + rng.choice([*",.!?;।،", "..."]))
        line = " ".join(clauses)
        assert tokenizer.detokenize(tokenizer.tokenize(line)) == line


@pytest.mark.parametrize("lang", ["mn", "zh", "ja", "en"])
def test_random_characters_are_kept_and_corpus_matches_lines(lang):
    rng, tokenizer = random.Random(0), Tokenizer(lang)
    visible = [*"аб中あกaBs1.,-'’\"_@&<>/{}[]()`:%😀", "ᠠ\u180b", "<b ", "c=d>"]
    invisible = [*"   \t\x00\r\x85\u2028\u202f\u3000\u00ad\u200b"]
    lines = []
    for _ in range(500):
        parts = rng.choices(visible + invisible, k=rng.randrange(14))
        tokens = tokenizer.tokenize("".join(parts))
        assert "".join(tokens.split()) == "".join(part for part in parts if part in visible).replace(" ", "")
        assert len(tokens.splitlines()) <= 1
        lines.append("".join(parts))
    corpus = Corpus.from_lines(lines)
    assert list(tokenizer.tokenize_corpus(corpus).lines()) == list(map(tokenizer.tokenize, corpus.lines()))


def test_train_finds_elisions_and_clitics():
    words = generate_words(30)
    tokenizer = train_tokenizer([f"{word} z'{word} {word}'ka." for word in words] + ["ob'jekt"])
    assert tokenizer.tokenize("Z’nuevo nuevo'ka ob'jekt") == "Z’ nuevo nuevo 'ka ob'jekt"
    assert tokenizer.detokenize("z' nuevo nuevo 'ka") == "z'nuevo nuevo'ka"


def test_train_keeps_glottal_stops_in_words():
    words = generate_words(60)
    lines = [f"t'{first} {second}'e ye' 'ox" for first, second in zip(words[:30], words[30:], strict=True)]
    assert train_tokenizer(lines).tokenize("t'aqa ha'e 'ox ye' 'red'") == "t'aqa ha'e 'ox ye' ' red '"


def test_train_finds_that_edge_apostrophes_are_quotation_marks():
    tokenizer = train_tokenizer([f"{word} '{word} {word}' {word}" for word in generate_words(30)])
    assert tokenizer.tokenize("unpaired' word") == "unpaired ' word"


def test_train_repairs_detached_apostrophes_only_after_word_fragments():
    words = generate_words(40)
    damaged = train_tokenizer([f"{word} jach ’ a uñt 'ayi {word}" for word in words])
    assert damaged.tokenize("jach ' a ist 'añ mä 'yan") == "jach'a ist'añ mä 'yan"
    intact = train_tokenizer([f"{word} da {word} 'yan da" for word in words])
    assert intact.tokenize("da 'yan") == "da 'yan"


def test_characters_option_keeps_latin_words_and_numbers_whole():
    tokenizer = Tokenizer("zh-CN", characters=True)
    assert tokenizer.tokenize("我有3.5个iPhone。") == "我 有 3.5 个 iPhone 。"
    assert tokenizer.detokenize("我 有 3.5 个 iPhone 。") == "我有3.5个iPhone。"


@pytest.mark.parametrize("word_segmenter", ["mecab", "icu"])
def test_long_japanese_run_is_segmented_after_pickling(word_segmenter):
    tokenizer = pickle.loads(pickle.dumps(Tokenizer("ja", word_segmenter=word_segmenter)))
    assert tokenizer.tokenize("私は毎日学校へ行きた" * 2000).split().count("学校") == 2000


def test_lowercase_follows_language():
    assert Tokenizer("tur", lowercase=True).tokenize("IŞIK İzmir") == "ışık izmir"
    assert Tokenizer("mn", lowercase=True).tokenize(unicodedata.normalize("NFD", "АЙЛ")) == "айл"
    assert Tokenizer("fr", lowercase=True).tokenize("L’eau") == "l' eau"


def test_invalid_arguments_are_refused():
    with pytest.raises(InputError, match="language code"):
        Tokenizer("not a code")
    with pytest.raises(InputError, match="zh and ja"):
        Tokenizer("en", characters=True)
