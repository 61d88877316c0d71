"""`Translator` and `blimo translate` with a model from `blimo train`."""

import multiprocessing
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest

from fairseq_blimo.deployment.translator import TranslationConfig, Translator
from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon

EXPORTED_MODEL = Path(__file__).parents[1] / "stored_formats/format_1/exported"
PROTECTED_SPANS = [
    "https://example.org/a?b=1&c=2", "desk@example.org", "4,817,250", "14:35", "🎉", "{count}", "%s", "東京",
    "Þórhildur Kwiatkowska", "#CleanWater",
]  # fmt: skip


@pytest.fixture(scope="module")
def translator(trained):
    return Translator(trained.directory)


@pytest.fixture(scope="module", params=["smt", "nmt"])
def any_translator(request, translator, raw_pairs):
    """Each engine, with a line that it knows."""
    if request.param == "smt":
        return translator, raw_pairs(1, 5)[0][0]
    return Translator(EXPORTED_MODEL), "Gegasi baro taganoma mutugino sikebi."


def test_protected_spans_come_through_once(translator, raw_pairs):
    rng, lines, spans = random.Random(0), [], []
    for line in raw_pairs(100, 2)[0]:
        words = line.split()
        spans.append(rng.sample(PROTECTED_SPANS, 3))
        for span in spans[-1]:
            words.insert(rng.randrange(1, len(words)), span)
        lines.append(" ".join(words))
    for translation, line_spans in zip(translator.translate(lines), spans, strict=True):
        assert [translation.count(span) for span in line_spans] == [1, 1, 1], translation


def test_words_stay_inside_brackets_and_tags(translator, trained, raw_pairs):
    for line in raw_pairs(20, 8)[0]:
        words = line.lower().split()
        for opening, closing in (("(", ")"), ("<b>", "</b>")):
            (translation,) = translator.translate(
                [f"{words[0]} {opening}{words[1]}{closing} {' '.join(words[2:])}"]
            )
            inner = translation.partition(opening)[2].partition(closing)[0].lower()
            assert inner in (trained.lexicon[words[1]], words[1])  # An unseen word is copied.


def test_line_is_translated_as_its_sentences_in_any_batch(translator, raw_pairs):
    sentences = raw_pairs(300, 3)[0]
    translations = translator.translate(sentences)
    assert translator.translate(["", " ".join(sentences), sentences[7]]) == [
        "",
        " ".join(translations),
        translations[7],
    ]


def test_glossary_terms_reach_output(trained, raw_pairs):
    line = next(line for line in raw_pairs(20, 4)[0] if line.count(" ") > 5 and len(set(line.split())) > 6)
    first, second, third, *_ = line.split()[1:]
    entries = [
        (second, "short"),
        (f"{second} {third}", "Long Term 2.0"),
        ("IT", "ICT"),
        ("COVID-19", "UVIKO-19"),
    ]
    glossary = Lexicon.from_entries((*entry, 1.0) for entry in entries)
    translator = Translator(trained.directory, TranslationConfig(glossary=glossary))
    longest, acronym, code, alone = translator.translate(
        [line, f"{first} it {first} IT {second}.", f"{first} COVID-19 {first} COVID-20.", "COVID-19"]
    )
    assert "Long Term 2.0" in longest
    assert (acronym.count("ICT"), acronym.count("short")) == (1, 1)
    assert (code.count("UVIKO-19"), code.count("COVID-20"), code.count("COVID-19")) == (1, 1, 0)
    assert alone == "UVIKO-19"


def test_n_best_list_is_distinct_and_sorted(any_translator):
    translator, line = any_translator
    single, double, empty = translator.translate_n_best([line, f"{line} {line}", ""], 4)
    for translations, text in zip(
        (single, double), translator.translate([line, f"{line} {line}"]), strict=True
    ):
        assert translations[0].text == text
        assert len({translation.text for translation in translations}) == 4
        scores = [translation.score for translation in translations]
        assert scores == sorted(scores, reverse=True)
        assert max(translations[0].alignment) < (len(translations[0].source_tokens), 0)
    assert [translation.text for translation in empty] == [""]


def test_n_best_alignment_links_true_translations(translator, trained, raw_pairs):
    links = [
        (best.source_tokens[source].lower(), best.target_tokens[target])
        for (best,) in translator.translate_n_best(raw_pairs(30, 6)[0], 1)
        for source, target in best.alignment
    ]
    assert len(links) > 200
    assert sum(trained.lexicon.get(source, source) == target for source, target in links) > 0.95 * len(links)


def test_translator_survives_pickling_and_fork(any_translator):
    translator, line = any_translator
    expected = translator.translate([line])
    assert pickle.loads(pickle.dumps(translator)).translate([line]) == expected
    context = multiprocessing.get_context("fork")
    process = context.Process(target=lambda: sys.exit(translator.translate([line]) != expected), daemon=True)
    process.start()
    process.join(30)
    assert process.exitcode == 0
    assert translator.translate([line]) == expected


def test_misuse_is_refused(translator, trained):
    with pytest.raises(TypeError, match="list of strings"):
        translator.translate("One line.")
    with pytest.raises(InputError, match="--tokenized"):
        Translator(trained.directory, TranslationConfig(tokenized=True))
    with pytest.raises(InputError, match="--glossary"):
        Translator(EXPORTED_MODEL, TranslationConfig(glossary="terms.tsv"))


def test_command_answers_each_line_before_next_arrives(trained, translator, raw_pairs, tmp_path):
    (tmp_path / "terms.tsv").write_text("elephant\ttembo\n")
    command = [
        sys.executable,
        "-m",
        "fairseq_blimo",
        "translate",
        trained.directory,
        "--glossary",
        "terms.tsv",
    ]
    line = raw_pairs(1, 7)[0][0]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=tmp_path
    ) as process:
        for source, expected in [(line, *translator.translate([line])), ("elephant", "tembo")]:
            print(source, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{expected}\n"
