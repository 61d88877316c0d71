import pytest

from fairseq_blimo.deployment.glossary import Glossary
from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.preprocessing import Preprocessor
from fairseq_blimo.text.corpus import Corpus

ENGLISH_NOUNS = ["dog", "cat", "cow", "pig", "hen", "car", "road", "pump", "teacher"]
ENTRIES = {
    "borehole": "kisima",
    "water": "maji",
    "water pump": "pampu",
    "solar-powered": "ya jua",
    "teacher": "mwalimu",
    "Adam": "Adamu",
    "vitamin B12": "vitamini B12",
    "Ministry of Health": "Wizara ya Afya (MoH)",
    "Clinic": "Zahanati",
    "US": "Marekani",
    "NGO": "asasi",
    "Thank you.": "Asante.",
}


def build_term_finder(words, language, entries):
    preprocessor = Preprocessor.train([Corpus.from_lines([" ".join(words) + "."] * 5)], language)
    lexicon = Lexicon.from_entries((*entry, 1.0) for entry in entries.items())
    glossary = Glossary(lexicon, preprocessor, preprocessor)
    return lambda line: [term.text for term in glossary.find_terms(preprocessor.encode(line).sentences[0])]


@pytest.fixture(scope="module")
def find_english_terms():
    words = ["Tell", "us", *ENGLISH_NOUNS, *(f"{noun}s" for noun in ENGLISH_NOUNS)]
    return build_term_finder(words, "en", ENTRIES)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Boreholes and water pumps of NGOs", ["kisima", "pampu", "asasi"]),
        ("The teachers met Adams at the waterfall", []),
        ("The water-pump is solar powered", ["pampu", "ya jua"]),
        ("Take vitamin B12 2 times, not vitamin B6", ["vitamini B12 2"]),
        ("The ministry of health has a clinic", ["Wizara ya Afya (MoH)", "zahanati"]),
        ("Tell us of the US", ["Marekani"]),
        ("TELL US OF THE NGO", ["asasi"]),
        ("Thank you", ["Asante"]),
        ("Thank you.", ["Asante."]),
    ],
)
def test_find_terms_matches_variants_of_entries(find_english_terms, line, expected):
    assert find_english_terms(line) == expected


@pytest.mark.parametrize(
    ("language", "template", "nouns"),
    [
        ("ko", "{}을", "물 밥 책 손 산 눈 집 길 파일"),
        ("ar", "ال{}", "بيت باب قلم ولد بحر جبل شمس قمر ملف"),
    ],
)
def test_find_terms_matches_term_with_particle(language, template, nouns):
    nouns = nouns.split()
    find_terms = build_term_finder([*nouns, *map(template.format, nouns)], language, {nouns[-1]: "file"})
    assert find_terms(template.format(nouns[-1])) == ["file"]


def test_glossary_with_swapped_columns_is_refused():
    english = Preprocessor.train([Corpus.from_lines(["dog cat"] * 2)], "en")
    swahili = Preprocessor.train([Corpus.from_lines(["mbwa paka"] * 2)], "sw")
    lexicon = Lexicon.from_entries([("mbwa", "dog", 1.0), ("paka", "cat", 1.0)])
    Glossary(lexicon, swahili, english)
    with pytest.raises(InputError, match="from sw to en"):
        Glossary(lexicon, english, swahili)
