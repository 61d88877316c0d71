"""The example recipes, through the real commands, on a synthetic language pair."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import sacrebleu

from fairseq_blimo.synthetic import SyntheticPair

EXAMPLES = Path(__file__).parents[2] / "examples"
PAIR = SyntheticPair(words=40)


def format_settings(*changes):
    return [argument for change in changes for argument in ("--set", change)]


def format_tiny_settings(updates):
    flags = ["encoder-embed-dim=48", "encoder-layers=1", "decoder-layers=1", "dropout=0", "lr=0.02"]
    flags += ["max-tokens=500", "warmup-updates=20", "stop-time-hours=false", f"max-update={updates}"]
    return format_settings(*(f"train.{flag}" for flag in flags), "generate.beam=1")


def generate_raw_text(count, seed):
    """Sentences as people write them, with the full stop against the last word."""
    return [[f"{line}." for line in side] for side in PAIR.sentences(count, seed)]


def write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def read_results(directory):
    return json.loads((directory / "results.json").read_text(encoding="utf-8"))


def list_commands(result):
    return [line for line in result.stderr.splitlines() if not line.startswith("#")]


def test_aspec_recipe_resumes_after_kill_and_caches_stages(blimo, tmp_path):
    for name, count, score in [
        ("train/train-1", 1500, "0.5 ||| "),
        ("dev/dev", 20, ""),
        ("test/test", 40, ""),
    ]:
        japanese, english = generate_raw_text(count, count)
        rows = (
            f"{score}A-94A0 ||| 1 ||| {ja} ||| {en.capitalize()}"
            for ja, en in zip(japanese, english, strict=True)
        )
        write_lines(tmp_path / f"{name}.txt", rows)
    out = tmp_path / "out"
    arguments = [
        "run",
        EXAMPLES / "aspec/aspec.toml",
        "--data",
        tmp_path,
        "-o",
        out,
        *format_tiny_settings(120),
    ]
    arguments += ["--only", "separate", "--only", "ours", *format_settings("train.save-interval-updates=40")]

    command = [sys.executable, "-m", "fairseq_blimo", *map(str, arguments)]
    with subprocess.Popen(command, start_new_session=True) as process:
        # By the second checkpoint, the first is whole.
        while not list(out.glob("stages/train-*/checkpoint_*_80.pt*")):
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    (log,) = out.glob("stages/train-*/log.txt")

    resumed = blimo(*arguments)
    assert "Loaded checkpoint" in log.read_text(encoding="utf-8")
    assert [line.split()[0] for line in list_commands(resumed) if line.startswith("fairseq")] == [
        *("fairseq-train", "fairseq-interactive") * 2
    ]
    found = read_results(out)
    separate, ours = (found["systems"][name]["training"] for name in ("separate", "ours"))
    assert separate["updates"] == ours["updates"] == 120
    assert ours["parameters"] < separate["parameters"]
    assert list(separate["curves"]["Validation BLEU"]) == ["40", "80", "120"]
    translations = (out / "ours/test.ja-en.txt").read_text().splitlines()
    bleu = sacrebleu.corpus_bleu(translations, [english]).score
    assert found["comparisons"][0]["scores"]["ours"]["BLEU"]["value"] == pytest.approx(bleu)
    assert bleu > 50
    assert f"{bleu:.2f} ±" in resumed.stdout
    assert translations[0] in (out / "report.html").read_text(encoding="utf-8")

    again = blimo(*arguments)
    assert list_commands(again) == []
    assert again.stdout == resumed.stdout


def test_parallel_recipe_exports_translators(blimo, tmp_path):
    files = [
        write_lines(tmp_path / "my texts" / name, side)
        for name, side in zip("ab", generate_raw_text(1500, 0), strict=True)
    ]
    recipe = EXAMPLES / "own_data/parallel.toml"
    arguments = ["-s", "de", "-t", "en", "--train", *files, "--size", "quick", *format_tiny_settings(120)]
    blimo("run", recipe, *arguments, cwd=tmp_path)
    sources, references = generate_raw_text(40, 1)
    for system in ("translator", "network"):
        output = blimo("translate", tmp_path / f"out/parallel/{system}/model.de-en", stdin="\n".join(sources))
        assert sacrebleu.corpus_bleu(output.stdout.splitlines(), [references]).score > 50
        assert " ." not in output.stdout


def test_monolingual_recipe_scores_both_directions(blimo, tmp_path):
    train = (
        write_lines(tmp_path / "a", PAIR.sentences(2000, 0)[0]),
        write_lines(tmp_path / "b", PAIR.sentences(1500, 1)[1]),
    )
    test = [
        write_lines(tmp_path / name, side) for name, side in zip("cd", PAIR.sentences(30, 2), strict=True)
    ]
    arguments = [
        "-s",
        "src",
        "-t",
        "tgt",
        "--train",
        *train,
        "--test",
        *test,
        "-o",
        tmp_path,
        *format_tiny_settings(50),
    ]
    arguments += format_settings(
        "data.raw=false", "data.lowercase=false", "export=false", "train.word-by-word-until=100%"
    )
    blimo("run", EXAMPLES / "own_data/monolingual.toml", *arguments)
    comparisons = read_results(tmp_path)["comparisons"]
    assert [(found["source"], found["target"]) for found in comparisons] == [("src", "tgt"), ("tgt", "src")]
    for comparison in comparisons:
        # The languages share few letters, so text in the wrong one scores near zero.
        assert all(scores["chrF"]["value"] > 30 for scores in comparison["scores"].values())


def test_lexicon_table_has_row_for_each_bin(blimo, tmp_path):
    SyntheticPair(words=60).write(tmp_path, train=1000)
    arguments = [
        "-s",
        "src",
        "-t",
        "tgt",
        "--data",
        tmp_path,
        "--gold",
        tmp_path / "gold.tsv",
        "-o",
        tmp_path,
    ]
    arguments += format_settings("data.raw=false", "data.lowercase=false", "evaluate.bin-size=20")
    table = blimo("run", EXAMPLES / "lexicon_tables/en_it.toml", *arguments).stdout
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines() if "|" in line]
    assert [row[0] for row in rows[2:6]] == ["all", "rank 1-20", "rank 21-40", "rank 41-60"]
    assert all(float(cell) > 90 for cell in rows[2][2:])
    assert "Refined" in (tmp_path / "figure.svg").read_text()
