import json
import pickle
import random
import unicodedata

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.preprocessing import PLACEHOLDER_TOKENS, Preprocessor, TranslatedSentence
from fairseq_blimo.preprocessing.sentences import MAX_SENTENCE_LENGTH
from fairseq_blimo.text.corpus import Corpus

ENGLISH_LINES = [
    "The dog doesn't see the café in Kenya, and the man saw 12 dogs.",
    'A man said "the dog runs" in the new house (in New York) with the PDF file.',
    "The man paid 50% for the well known house, and Gen. Lee saw a new dog in the 3rd year.",
]
WORDS = ["the", "dog", "man", "saw", "house", "café", "doesn't", "Kenya", "PDF", "Velmoria", "zorbs"]
SPANS = [
    *(
        "4,817,250",
        "2.5",
        "14:35",
        "2027",
        "4\u00a0817",
        "+254 712 345",
        "(555) 123-4567",
        "2.5ml",
        "COVID-19",
        "37°C",
        "👩🏽‍⚕️",
        "→",
    ),
    *(
        "https://example.org/A?b=1&c=2",
        "Desk@example.org",
        "#CleanWater",
        "{count}",
        "{h}:{m}",
        "%1$s",
        "<num>",
    ),
    *("/ðə ˈwɔːtə/", "東京", "Привет, мир", "مرحبا بالعالم", "e\u0301_x", ":)"),
]


def train_preprocessor(lines, language="xx"):
    return Preprocessor.train([Corpus.from_lines(lines * 12)], language)


@pytest.fixture(scope="module")
def english():
    return train_preprocessor(ENGLISH_LINES, "en")


def copy_line(preprocessor, line):
    """The output of a model that copies its input."""
    encoded = preprocessor.encode(line)
    copies = [TranslatedSentence(s.tokens, list(range(len(s.tokens))), {}) for s in encoded.sentences]
    return preprocessor.decode(encoded, copies)


def decode_tokens(source, target, line, output, surface_forms=None):
    """`output` has sentences joined by " | ", of tokens that may be followed by "#" and a source index."""
    translations = []
    for sentence in output.split(" | "):
        items = [item.partition("#") for item in sentence.split()]
        indices = [int(index or -1) for *_, index in items]
        translations.append(TranslatedSentence([item[0] for item in items], indices, surface_forms or {}))
    return target.decode(source.encode(line), translations)


def get_sentences(preprocessor, line):
    return [" ".join(sentence.tokens) for sentence in preprocessor.encode(line).sentences]


def generate_line(rng):
    sentences = []
    for _ in range(rng.randint(1, 3)):
        items = [rng.choice(["The", "Dog", "Kenya"])]
        for _ in range(rng.randint(1, 5)):
            opening, closing = rng.choice([("", ""), ("", ""), ("", ","), "()", '""', ("<b>", "</b>")])
            items.append(opening + rng.choice(rng.choice([WORDS, SPANS])) + closing)
        sentences.append(" ".join([*items, "house"]) + rng.choice(".?!"))
    line = " ".join(sentences)
    return line[:-1] if rng.random() < 0.3 else line


def test_decode_inverts_encode_on_random_lines(english):
    rng = random.Random(0)
    for _ in range(500):
        line = generate_line(rng)
        assert copy_line(english, line) == line


def test_spans_survive_any_reordering_and_deletion_of_other_tokens(english):
    rng = random.Random(1)
    for _ in range(300):
        span = rng.choice(SPANS)
        encoded = english.encode(f'The "dog" saw {span} in (the) well-known house')
        (sentence,) = encoded.sentences
        indices = [
            i for i, token in enumerate(sentence.tokens) if token in PLACEHOLDER_TOKENS or rng.random() < 0.7
        ]
        rng.shuffle(indices)
        output = english.decode(
            encoded, [TranslatedSentence([sentence.tokens[i] for i in indices], indices, {})]
        )
        assert output.count(span) == 1
        assert [mark for mark in output.replace(span, "") if mark in "()"] in ([], ["(", ")"])


def test_encode_corpus_gives_tokens_of_encode(english):
    rng = random.Random(2)
    corpus = Corpus.from_lines(["", "a 'b' c", *(generate_line(rng) for _ in range(200))])
    expected = [
        [
            token
            for sentence in english.encode(line).sentences
            for token, form in zip(sentence.tokens, sentence.surface_forms, strict=True)
            if form
        ]
        for line in corpus.lines()
    ]
    assert [line.split() for line in english.encode_corpus(corpus).lines()] == expected


def test_random_characters_are_not_lost(english):
    rng = random.Random(3)
    alphabet = [*"abZ1ж中ก.,!?-'\"()<>{}%@/😀    \t", "<b>", "</b>", "\u00ad", "\u202f"]
    for _ in range(1000):
        line = "".join(rng.choices(alphabet, k=rng.randrange(16)))
        kept = [
            [c for c in text.lower() if c.isalnum() or c in "😀<>{}%@/"]
            for text in (line, copy_line(english, line))
        ]
        assert kept[0] == kept[1]


@pytest.mark.parametrize(
    "convert",
    [
        str.upper,
        lambda line: " ".join(word.capitalize() for word in line.split()),
        lambda line: unicodedata.normalize("NFD", line),
        lambda line: line.replace("'", "’"),
        lambda line: line.replace("'", "ʼ"),
        lambda line: line.replace("'", "´"),
        lambda line: line.replace("house", "ho\u00aduse").replace("fi", "ﬁ").replace("dog", "ｄｏｇ"),
        lambda line: line.removesuffix("."),
    ],
)
def test_variant_of_line_encodes_as_plain_line(english, convert):
    line = "The man doesn't see the café, the file or the dog in the house in Kenya.".replace(" or", " and")
    (expected,), (actual,) = english.encode(line).sentences, english.encode(convert(line)).sentences
    assert (actual.tokens, actual.is_name) == (expected.tokens, expected.is_name)
    assert [token for token, is_name in zip(actual.tokens, actual.is_name, strict=True) if is_name] == [
        "kenya"
    ]


@pytest.mark.parametrize(
    ("line", "upper_case"),
    [
        ("die straße ist groß", "DIE STRASSE IST GROSS"),
        ("ο λόγος είναι", "Ο ΛΟΓΟΣ ΕΙΝΑΙ"),
        ("İl ışık bilir", "İL IŞIK BİLİR"),
    ],
)
def test_upper_case_that_loses_distinctions_gives_same_tokens(line, upper_case):
    preprocessor = train_preprocessor([line])
    assert preprocessor.encode_phrase(upper_case) == preprocessor.encode_phrase(line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A dog runs. a man saw! The dog", ["a dog runs .", "a man saw !", "the dog ."]),
        ("Gen. Lee and Mr. J. Zed ran.", ["gen . lee and mr. j . zed ran ."]),
        ('"Why?" he said. "The dog." Ran', ['" why ? " he said .', '" the dog . "', "ran ."]),
        ("March 14, 2019", ["march <num> , <year> ."]),
        ("The dog ran.The man saw 2.5 dogs.", ["the dog ran .", "the man saw <num> dogs ."]),
        ("<p>The dog.</p> 2027. 🙂", ["<span> the dog . <span> . <span>"]),
        ("A well-known 10-year-old Jean-Luc:", ["a well @-@ known <num> @-@ year @-@ old jean-luc :"]),
    ],
)
def test_encode_splits_sentences_and_compounds(english, line, expected):
    assert get_sentences(english, line) == expected


@pytest.mark.parametrize(
    ("line", "sentence_count"),
    [
        ("我去。你来！他说：「好。」她走", 4),
        ("यह घर है। वह नहीं।", 2),
        ("ሰላም ነው። ደህና።", 2),
        ("Սա տուն է: Այո:", 2),
        ("یہ گھر ہے۔ وہ کیا؟ نہیں", 3),
    ],
)
def test_sentences_of_other_scripts_are_split_and_restored(line, sentence_count):
    preprocessor = train_preprocessor([line])
    assert len(preprocessor.encode(line).sentences) == sentence_count
    assert copy_line(preprocessor, line) == line


def test_long_sentence_is_split_after_commas_and_restored(english):
    line = "The " + "dog saw the man, " * 300 + "house"
    sentences = english.encode(line).sentences
    assert all(len(sentence.tokens) <= MAX_SENTENCE_LENGTH for sentence in sentences)
    assert [sentence.tokens[-1] for sentence in sentences] == [","] * (len(sentences) - 1) + ["."]
    assert copy_line(english, line) == line


@pytest.mark.parametrize("line", ["", " ", "2027", "🙂", "---", "00:01:02,500 --> 00:01:04,000", "東京。"])
def test_line_without_words_is_not_translated(english, line):
    assert english.encode(line).sentences == []
    assert copy_line(english, line) == line


def test_decode_uses_target_case_spacing_and_quotes(english):
    french = train_preprocessor(["Il dit : « l’eau de Paris » à 50 % ; pourquoi ?"], "fr")
    actual = decode_tokens(
        english,
        french,
        'He says: "Velmoria water" at 7%?',
        'il dit : " l\' eau de velmoria#4 paris " à <num>#8 % ?',
    )
    assert actual == "Il dit : « l’eau de Velmoria Paris » à 7 % ?"


def test_decode_between_scripts_with_and_without_spaces(english):
    chinese = train_preprocessor(["他说：“我们有3个问题，好。”"], "zh")
    line = "We have 3 dogs, see www.example.org. The man"
    assert (
        decode_tokens(english, chinese, line, "我们 有 <num>#2 个 , 说 <span>#6 . | 他 .")
        == "我们有3个，说www.example.org。他"
    )
    actual = decode_tokens(
        chinese, english, "我们有3个Müller，<b>好</b>。", "the <num>#2 <span>#4 , <span>#6 dog <span>#8 ."
    )
    assert actual == "The 3 Müller, <b>dog</b>."


def test_spaces_of_tokenized_target_text_are_not_learned():
    preprocessor = train_preprocessor(["Ca oya , ca ( oquitquique ) ."])
    assert copy_line(preprocessor, "Ca oya, ca (oya).") == "Ca oya, ca (oya)."


def test_case_follows_context_and_number_suffix_is_attached(english):
    actual = decode_tokens(english, english, "Xa 23", "new house in new york , pdf in the <num>#1 rd year .")
    assert actual == "New house in New York, PDF in the 23rd year"


def test_lower_case_source_gives_lower_case_start(english):
    assert decode_tokens(english, english, "dog", "man#0 .#1") == "man"


def test_decode_repairs_brackets_hyphens_and_enclosing_tags(english):
    actual = decode_tokens(
        english, english, "<p>The dog (a man)</p>", "man#5 )#6 <span>#0 <span>#7 dog#2 @-@ ."
    )
    assert actual == "<p>(Man) dog</p>"


def test_forced_spelling_replaces_tokens(english):
    actual = decode_tokens(english, english, "A dog.", "the acme x .", {1: "ACME x-Ray", 2: ""})
    assert actual == "The ACME x-Ray."


def test_korean_particle_is_attached_to_foreign_word_and_quotation():
    korean = train_preprocessor(["우리는 오늘 아침 학교 앞 작은 집에서 Google을 본다."])
    assert korean.encode_phrase("Naver을") == ["<span>", "을"]
    assert copy_line(korean, 'Naver을 "학교"을 본다.') == 'Naver을 "학교"을 본다.'


def test_rare_chinese_word_is_split_into_characters_and_spaced_when_copied(english):
    chinese = train_preprocessor(["我们有问题。"], "zh")
    assert chinese.encode_phrase("我们学习") == ["我们", "学", "习"]
    assert decode_tokens(chinese, english, "我们学习。", "the 学#1 习#2 dog .") == "The 学习 dog."


def test_unknown_word_is_name_only_where_its_capital_is_informative(english):
    def get_names(line):
        (sentence,) = english.encode(line).sentences
        return [token for token, is_name in zip(sentence.tokens, sentence.is_name, strict=True) if is_name]

    assert get_names("Velmoria saw the Zorbs in the HOUSE") == ["velmoria", "zorbs"]
    assert get_names("Houses saw the zorbs") == get_names("The Man Saw Zorbs") == get_names("THE ZORBS") == []


def test_copied_lower_case_word_is_capitalized_only_on_strong_evidence(english):
    lines = ["Wir sehen das Hotel dort."] * 20 + ["Wir sehen das Locales dort."]
    german = Preprocessor.train([Corpus.from_lines(lines)], "de")
    assert decode_tokens(english, german, "A hotel locales", "das hotel#1 locales#2") == "Das Hotel locales"


def test_tone_digits_stay_in_words():
    assert train_preprocessor(["ni3 hao3 ma5 2027"]).encode_phrase("hao3 12") == ["hao3", "<num>"]


def test_spell_phrase_gives_dictionary_form(english):
    assert (
        english.spell_phrase(english.encode_phrase("NEW YORK'S WELL-KNOWN PDF"))
        == "New York's well-known PDF"
    )


def test_saved_and_pickled_preprocessors_behave_as_original(english, tmp_path):
    english.save(tmp_path / "first.json")
    loaded = Preprocessor.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()
    line = "GEN. LEE SAW THE 3RD WELL-KNOWN PDF IN NEW YORK. Velmoria’s 東京"
    for other in (loaded, pickle.loads(pickle.dumps(english))):
        assert other.encode(line) == english.encode(line)
        assert copy_line(other, line) == copy_line(english, line)


@pytest.mark.parametrize(
    ("content", "message"), [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format": 99}), "newer")]
)
def test_load_refuses_invalid_file(content, message, tmp_path):
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Preprocessor.load(tmp_path / "bad.json")


@pytest.mark.parametrize("lines", [[], [""], ["1"], ['"']])
def test_train_accepts_text_without_words(lines):
    assert copy_line(train_preprocessor(lines), "A dog, 2 men.") == "A dog, 2 men."


@pytest.mark.parametrize(
    "span",
    [
        *("$1,200.50", "US$5m", "30€", "[00:12:45]", "4(b)(ii)", "2.3.1-beta", "Mémo7", "/kat/"),
        *("%1", "$name", ":name", "__user__", "\\L", "[[name]]", "@user.name"),
        "{count, plural, one {# dog} other {# dogs}}",
    ],
)
def test_span_with_its_marks_is_one_placeholder(english, span):
    (sentence,) = english.encode(f"The dog saw {span} in Kenya.").sentences
    assert (sentence.tokens[3] in PLACEHOLDER_TOKENS, sentence.surface_forms[3]) == (True, span)


@pytest.mark.parametrize("marker", ["1.", "2.1.", "a)", "(iv)", "12)", "3:16", "[00:12:45]"])
def test_list_marker_stays_before_capitalized_sentence(english, marker):
    (sentence,) = english.encode(f"{marker} The dog.").sentences
    output = f"man#2 {sentence.tokens[0]}#0 .#3"
    assert decode_tokens(english, english, f"{marker} The dog.", output) == f"{marker} Man."


def test_plural_possessive_is_not_quotation_mark(english):
    line = "The dogs' house isn't 'new dogs' house."
    assert get_sentences(english, line) == ["the dogs 's house isn 't ' new dogs ' house ."]
    assert copy_line(english, line) == line


def test_untranslated_clitic_stays_attached(english):
    swahili = train_preprocessor(["Mbwa anakimbia."])
    assert decode_tokens(english, swahili, "Velmoria's", "velmoria#0 's#1") == "Velmoria's"


def test_percent_sign_stays_next_to_its_number(english):
    actual = decode_tokens(english, english, "At 14:35 saw 50%", "<num>#1 %#4 saw <num>#3")
    assert actual == "14:35 saw 50%"


def test_final_abbreviation_has_one_full_stop(english):
    assert decode_tokens(english, english, "The U.S.", "kenya#1 .#2") == "Kenya."
    assert decode_tokens(english, english, "The man.", "the u.s. .#2", {1: "U.S."}) == "The U.S."


def test_particle_of_name_is_not_affix():
    preprocessor = train_preprocessor([f"the al-{name}" for name in ["Aa", "Bb", "Cc", "Dd", "Ee"]])
    assert preprocessor.encode_phrase("al-Rashid") == ["al-rashid"]


def test_word_in_source_script_is_target_token_with_its_case(english):
    text = Corpus.from_lines(["우리는 오늘 아침 학교 앞 작은 집에서 Google을 본다."] * 12)
    korean = Preprocessor.train([text], "ko", english)
    assert korean.encode_phrase("GIF을 東京") == ["gif", "을", "<span>"]
    actual = decode_tokens(english, korean, "GIF www.example.org", "gif#0 을 google <span>#1 을")
    assert actual == "GIF을 Google www.example.org 을"


def test_decode_restores_deleted_brackets(english):
    assert decode_tokens(english, english, "Dog (a man)", "dog#0 man#3") == "Dog (man)"


def test_chinese_marks_are_converted_for_spaced_script(english):
    chinese = train_preprocessor(["我们有问题。"], "zh")
    assert decode_tokens(chinese, english, "我们", "dog 、 man 《 house 》") == 'Dog, man "house"'
