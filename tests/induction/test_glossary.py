import gzip
import os
import random
import subprocess
import sys

import pytest

from fairseq_blimo.induction import InductionConfig
from fairseq_blimo.induction.glossary import induce_glossary
from fairseq_blimo.lexicon import Lexicon, read_lexicon
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.parallel import ParallelText

PAIR = SyntheticPair(words=80)
TOKENIZED = list(zip(*PAIR.sentences(800), strict=True))
RAW = [(f"{source.capitalize()}.", f"{target.capitalize()}.") for source, target in TOKENIZED]
TERMS = {"ice cream": "gelato", "toolbar": "barra di strumenti", "hard disk drive": "disco rigido"}


def write_lines(path, lines):
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def compute_accuracy(lexicon):
    best, gold = lexicon.best(), PAIR.lexicon.best()
    return sum(best.get(word) == translation for word, translation in gold.items()) / len(gold)


@pytest.fixture(scope="module")
def text_with_terms(tmp_path_factory):
    rng, lines = random.Random(0), []
    for pair in TOKENIZED:
        sides = [side.split() for side in pair]
        for words, term in zip(sides, rng.choice([*TERMS.items(), *[("", "")] * 40]), strict=True):
            words.insert(rng.randint(0, len(words)), term)
        lines.append("\t".join(map(" ".join, sides)))
    return ParallelText.read(write_lines(tmp_path_factory.mktemp("terms") / "corpus.tsv", lines))


def test_glossary_from_tmx_cites_its_line_numbers(tmp_path, blimo):
    unit = '<tu>\n<tuv xml:lang="de"><seg>{1}</seg></tuv>\n<tuv xml:lang="en"><seg>{0}</seg></tuv></tu>'
    units = [unit.format(*pair) for pair in [("Not translated.", ""), *RAW]]
    tmx_path = write_lines(
        tmp_path / "memory.tmx", ['<tmx><header srclang="en"/><body>', *units, "</body></tmx>"]
    )
    result = blimo("induce", tmx_path, "-o", tmp_path / "glossary.csv", "--examples", "--words-only")
    assert "skipped 1 of 801 pairs with an empty side (first: line 4)" in result.stderr
    assert (tmp_path / "glossary.csv").read_text("utf-8-sig").startswith('"source","target"')
    lexicon, lines = read_lexicon(tmp_path / "glossary.csv"), tmx_path.read_text().split("\n")
    assert compute_accuracy(lexicon) > 0.9
    assert "." not in lexicon.sources
    for line, *example in zip(
        *map(lexicon.details.get, ["line", "source_example", "target_example"]), strict=True
    ):
        assert not line or (tuple(example) in RAW and example[0] in lines[int(line) - 1])


def test_piped_input_equals_file_input(tmp_path, blimo):
    files = [
        write_lines(tmp_path / name, lines)
        for name, lines in zip("st", zip(*TOKENIZED, strict=True), strict=True)
    ]
    expected = blimo("induce", *files, "-o", "-").stdout
    assert expected.count("\n") > 70
    joined = gzip.compress("".join(" ||| ".join(pair) + "\r\n" for pair in TOKENIZED).encode())
    assert blimo("induce", "-", "-o", "-", stdin=joined).stdout.decode() == expected
    script = '"$0" -m fairseq_blimo induce <(gzip <s) <(cat t) -o -'
    assert (
        subprocess.check_output(["bash", "-c", script, sys.executable], cwd=tmp_path, text=True) == expected
    )


def test_tokenized_files_import_no_unused_reader(tmp_path, blimo):
    files = write_lines(tmp_path / "s", ["a b"]), write_lines(tmp_path / "t", ["c d"])
    log = blimo("induce", *files, "-o", "-", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numba" in imported
    assert not imported & {"lxml", "translate", "sacremoses", "torch", "fairseq_blimo.text.tokenizers"}


def test_invalid_input_gives_one_line_error(tmp_path, blimo_error):
    source, target, output = (
        write_lines(tmp_path / "s", "abc"),
        write_lines(tmp_path / "t", "ab"),
        tmp_path / "out.tsv",
    )
    assert f"{source} has 3 lines but {target} has 2" in blimo_error("induce", source, target, "-o", output)
    assert "directory does not exist" in blimo_error(
        "induce", source, target, "-o", tmp_path / "absent" / "out"
    )
    assert "must be the only input" in blimo_error(
        "induce", write_lines(tmp_path / "a.po", "ab"), target, "-o", output
    )
    assert not output.exists()


def test_pins_are_normalized_and_reverse_swaps_examples(tmp_path):
    text = ParallelText.read(write_lines(tmp_path / "corpus.tsv", map("\t".join, RAW)))
    word, translation = next(iter(PAIR.lexicon.best().items()))
    pin, forbid = (Lexicon.from_entries([(word.upper(), other.title(), 1)]) for other in ("new", translation))
    lexicon = induce_glossary(text, InductionConfig(reverse=True, examples=True), pin=pin, forbid=forbid)
    assert lexicon.best()["New"] == word.upper()
    assert lexicon.best().get(translation) != word
    assert (lexicon.details["target_example"][0], lexicon.details["source_example"][0]) in RAW


def test_glossary_accepts_raw_line_of_100000_tokens(tmp_path):
    sides = [" ".join(side * 20) for side in zip(*RAW, strict=True)]
    text = ParallelText.read(
        *(write_lines(tmp_path / name, [side]) for name, side in zip("st", sides, strict=True))
    )
    assert len(text.source.tokens.ids) > 100_000
    assert set(induce_glossary(text, phrases=True).details["line"]) <= {"1", ""}


def test_recurring_terms_are_translated_as_units(text_with_terms):
    lexicon = induce_glossary(text_with_terms, InductionConfig(examples=True), phrases=True)
    assert TERMS.items() <= lexicon.best().items()
    assert not {"hard disk", "disk drive"} & set(lexicon.sources)
    assert len(set(lexicon.sources)) == len(lexicon)
    assert compute_accuracy(lexicon) > 0.9
    row = lexicon.sources.index("ice cream")
    assert "ice cream" in lexicon.details["source_example"][row]
    assert int(lexicon.details["source_count"][row]) == sum(
        "ice cream" in line for line in text_with_terms.source.text.lines()
    )


def test_word_does_not_get_translation_of_its_collocate(tmp_path):
    # The comma keeps "sir , chairman" from being a term of the source.
    extras = [("sir , chairman", "signor presidente"), ("sir ,", "signor"), *[("", "")] * 8]
    lines = [
        f"{a} {source}\t{b} {target}" for (a, b), (source, target) in zip(extras * 80, TOKENIZED, strict=True)
    ]
    lexicon = induce_glossary(ParallelText.read(write_lines(tmp_path / "corpus.tsv", lines)), phrases=True)
    assert lexicon.best()["chairman"] == "presidente"


def test_terms_respect_reverse_pin_and_forbid(text_with_terms):
    pin, forbid = (Lexicon.from_entries([(*pair, 1)]) for pair in [("sorbet", "gelato"), [*TERMS.items()][1]])
    best = induce_glossary(
        text_with_terms, InductionConfig(reverse=True), pin=pin, forbid=forbid, phrases=True
    ).best()
    assert (best["disco rigido"], best["gelato"]) == ("hard disk drive", "sorbet")
    assert "barra di strumenti" not in best


@pytest.mark.parametrize("method", ["refined", "greedy"])
@pytest.mark.parametrize("lines", [["a\tb"], ["one two\tuno due"] * 5, [".\t."]])
def test_tiny_corpus_has_no_terms(tmp_path, lines, method):
    text = ParallelText.read(write_lines(tmp_path / "corpus.tsv", lines))
    lexicon = induce_glossary(text, InductionConfig(method=method), phrases=True)
    assert not any(" " in word for word in lexicon.sources + lexicon.targets)


def test_terms_respect_vocab_size(text_with_terms):
    lexicon = induce_glossary(text_with_terms, InductionConfig(vocab_size=10), phrases=True)
    assert set(" ".join(lexicon.sources).split()) <= set(text_with_terms.source.tokens.vocabulary.words[:10])


def test_every_pin_file_counts_and_rejected_rows_are_forbidden(tmp_path, blimo):
    corpus = write_lines(tmp_path / "corpus.tsv", [*map("\t".join, RAW), "Open the PDF.\tOuvrir le PDF."])
    (word, translation), (other_word, other_translation) = list(PAIR.lexicon.best().items())[:2]
    first = write_lines(tmp_path / "first.tsv", ["PDF\tPDF"])
    rows = ["source,target,status", f"{word},{translation},rejected", f"{other_word},new,accepted"]
    reviewed = write_lines(tmp_path / "reviewed.csv", rows)
    blimo("induce", corpus, "--pin", first, "--pin", reviewed, "--words-only", "-o", tmp_path / "pinned.tsv")
    lexicon = read_lexicon(tmp_path / "pinned.tsv")
    assert (lexicon.best()["PDF"], lexicon.best()[other_word]) == ("PDF", "new")
    assert lexicon.details["source_count"][lexicon.sources.index("PDF")] == "1"
    assert lexicon.best().get(word) != translation
    assert "pdf" not in lexicon.sources

    blimo("induce", corpus, "--forbid", reviewed, "-o", tmp_path / "forbidden.tsv")
    best = read_lexicon(tmp_path / "forbidden.tsv").best()
    assert best.get(word) != translation
    assert best[other_word] == other_translation


def test_review_page_has_sentences_only_with_examples_option(tmp_path, blimo):
    corpus = write_lines(tmp_path / "corpus.tsv", map("\t".join, RAW))
    for options, has_sentences in (([], False), (["--examples"], True)):
        blimo("induce", corpus, "-o", tmp_path / "page.html", *options)
        page = (tmp_path / "page.html").read_text("utf-8")
        assert any(source in page for source, _ in RAW) == has_sentences


def test_output_cannot_replace_redirected_standard_input(tmp_path):
    corpus = write_lines(tmp_path / "corpus.tsv", map("\t".join, RAW))
    content = corpus.read_bytes()
    with open(corpus) as stdin:
        command = [sys.executable, "-m", "fairseq_blimo", "induce", "-", "-o", corpus]
        assert "also an input" in subprocess.run(command, stdin=stdin, capture_output=True, text=True).stderr
    assert corpus.read_bytes() == content
