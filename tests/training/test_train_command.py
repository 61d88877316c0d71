import json
import os
import shutil

import pytest
import sacrebleu

from fairseq_blimo.deployment.translator import Translator
from fairseq_blimo.lexicon import read_lexicon
from fairseq_blimo.training.filtering import filter_pairs, hold_out_pairs
from fairseq_blimo.training.inputs import TextPair

LANGUAGES = ["-s", "xx", "-t", "yy"]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def test_model_learns_synthetic_language_and_reports_it(trained, raw_pairs):
    sources, references = raw_pairs(100, 1)
    bleu = sacrebleu.corpus_bleu(Translator(trained.directory).translate(sources), [references]).score
    assert bleu > 85
    assert trained.report.scores["BLEU"] == pytest.approx(bleu, abs=6)
    assert trained.report.copy_scores["BLEU"] < 10
    learned = read_lexicon(trained.directory / "lexicon.tsv").best()
    assert sum(learned.get(word) == translation for word, translation in trained.lexicon.items()) > 90


def test_command_combines_all_inputs(blimo, raw_pairs, trained, tmp_path):
    sources, targets = raw_pairs(300, 0)
    rows = [
        *map("\t".join, zip(sources[150:], targets[150:], strict=True)),
        "Same here.\tSame here.",
        "Alone.\t",
    ]
    valid = [
        write_lines(tmp_path / f"valid.{n}", [*lines, known[0]])
        for n, lines, known in zip((0, 1), raw_pairs(40, 1), (sources, targets), strict=True)
    ]
    entries = ["yy,xx", "wyx,elephant", "qyq zyz,ice cream", "UVIKO-19,COVID-19"]
    entries.append("Wizara ya Afya,ministry of health")
    result = blimo(
        "train", *LANGUAGES,
        "--parallel", write_lines(tmp_path / "a", sources[:151]), write_lines(tmp_path / "b", targets[:151]),
        "--parallel", write_lines(tmp_path / "more.tsv", rows),
        "--dictionary", write_lines(tmp_path / "words.csv", entries),
        "--columns", "1,2",
        "--source-mono", trained.files[0], "--target-mono", trained.files[1],
        "--valid", *valid, "-o", tmp_path / "model",
    )  # fmt: skip
    assert "1 empty, 1 untranslated, 1 duplicate, 0 mismatched" in result.stderr
    assert "On 40 validation pairs" in result.stdout
    output = blimo("translate", tmp_path / "model", stdin=valid[0].read_text()).stdout.splitlines()[:40]
    expected_bleu = sacrebleu.corpus_bleu(output, [valid[1].read_text().splitlines()[:40]]).score
    assert f"BLEU {expected_bleu:5.1f}" in result.stdout.splitlines()[1]
    with_entries = Translator(tmp_path / "model").translate(
        [
            sources[0].replace(" ", f" {term} ", 1)
            for term in ("elephant", "ice cream", "COVID-19", "ministry of health")
        ]
    )
    for translation, expected in zip(
        with_entries, ("yx", "yq zyz", "UVIKO-19", "Wizara ya Afya"), strict=True
    ):
        assert expected in translation


def test_single_pair_trains_without_scores(blimo, tmp_path):
    corpus = write_lines(tmp_path / "corpus.tsv", ["Good morning.\tHabari za asubuhi."])
    assert "Not scored" in blimo("train", *LANGUAGES, "-o", tmp_path / "model", "--parallel", corpus).stdout
    assert Translator(tmp_path / "model").translate(["Good morning."]) == ["Habari za asubuhi."]


def test_wordy_target_language_keeps_its_length(blimo, raw_pairs, tmp_path):
    def add_particles(line):
        return " ".join(f"{'ka' if len(word) > 4 else 'te'} {word}" for word in line.lower().split())

    (sources, targets), (test_sources, test_targets) = raw_pairs(400, 0), raw_pairs(40, 1)
    files = write_lines(tmp_path / "a", sources), write_lines(tmp_path / "b", map(add_particles, targets))
    blimo("train", *LANGUAGES, "--parallel", *files, "-o", tmp_path / "model")
    word_count = len(" ".join(Translator(tmp_path / "model").translate(test_sources)).split())
    assert word_count == pytest.approx(2 * len(" ".join(test_targets).split()), rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give --parallel"),
        ("--parallel a missing", "cannot read missing"),
        ("--parallel a short", "a has 3 lines but short has 1"),
        ("--parallel a b --valid b a", "b and a: the source and target languages are swapped"),
        ("--parallel a b --target-mono a", "swapped"),
        ("--parallel long other", "1 too long"),
        ("--parallel a a", "3 untranslated"),
        ("--parallel a b --columns 1,2", "--format and --columns"),
        ("--parallel - b --target-mono -", "standard input"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(blimo_error, tmp_path, arguments, cause):
    files = {
        "a": ["a b", "c", "d"],
        "b": ["x y", "z", "w"],
        "short": ["x"],
        "long": ["a " * 3000],
        "other": ["b " * 3000],
    }
    for name, lines in files.items():
        write_lines(tmp_path / name, lines)
    assert cause in blimo_error("train", *LANGUAGES, "-o", "model", *arguments.split(), cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == sorted(files)


def test_edited_lexicon_neither_breaks_model_nor_is_overwritten(blimo, blimo_error, trained, tmp_path):
    model = shutil.copytree(trained.directory, tmp_path / "model")
    write_lines(model / "lexicon.tsv", ["my\tcorrection"])
    assert blimo("translate", model, stdin="2027\n").stdout == "2027\n"
    assert "was edited" in blimo_error("train", *LANGUAGES, "--parallel", *trained.files, "-o", model)
    assert "not part of a model" in blimo_error(
        "train", *LANGUAGES, "--parallel", *trained.files, "-o", tmp_path
    )
    manifest = json.loads((model / "blimo.json").read_text())
    (model / "smt.npz").write_bytes(b"")
    assert "smt.npz is missing or has changed" in blimo_error("translate", model)
    (model / "blimo.json").write_text(json.dumps(manifest | {"format": 99}))
    assert "needs a newer" in blimo_error("translate", model)


def test_length_filter_follows_corpus_ratio():
    pairs = [TextPair(f"{index:03} " * 30, f"字{index}" * 5) for index in range(20)]
    kept, skipped_counts = filter_pairs([*pairs, TextPair("Yes.", "字" * 60)])
    assert kept == pairs
    assert skipped_counts["mismatched"] == 1


@pytest.mark.parametrize("pair_count", [60, 500, 9000])
def test_held_out_sources_occur_nowhere_else(pair_count):
    pairs = [TextPair(str(min(index, pair_count - index % 7 * 9)), str(index)) for index in range(pair_count)]
    split = hold_out_pairs(pairs)
    assert sorted(pair for part in split for pair in part) == sorted(pairs)
    train, tuning, test = ({pair.source for pair in part} for part in split)
    assert len(train | tuning | test) == len(train) + len(split.tuning) + len(split.test)
    assert pair_count < 500 or len(tuning) > len(test) > 20
