import subprocess
import sys

import pytest


def test_apply_and_join_keep_every_byte(blimo, model_path):
    text = "\ufeffБодумжлын  @@ @@ын\r\n\n\tᠭᠡᠷ\u202fᠦᠨ ᠬᠠ\u180bᠷ\u180eᠠ \u2028\x85 \nбодумжсан".encode()
    segmented = blimo("segment", "apply", model_path, stdin=text).stdout
    assert "Бодумжл @@ын".encode() in segmented
    assert blimo("segment", "join", stdin=segmented).stdout == text


def test_limits_are_stored_and_can_be_lifted(blimo, language, tmp_path):
    (tmp_path / "words").write_text(language.annotations(), encoding="utf-8")
    blimo("segment", "train", tmp_path / "words", "-o", tmp_path / "model", "--surface-only", "--depth", 1)
    apply = ["segment", "apply", tmp_path / "model"]
    assert blimo(*apply, stdin="бодумжлуудын\n").stdout == "бодумжлууд @@ын\n"
    assert blimo(*apply, "--depth", "all", stdin="бодумжлуудын\n").stdout == "бодумжл @@ууд @@ын\n"


def test_canonical_output_is_scored(blimo, model_path, new_stems, tmp_path):
    (tmp_path / "gold").write_text(new_stems.annotations(), encoding="utf-8")
    guess = blimo("segment", "apply", model_path, "--canonical", stdin="\n".join(new_stems.words)).stdout
    rows = [
        line.split("\t")
        for line in blimo("segment", "score", "-", tmp_path / "gold", stdin=guess).stdout.splitlines()
    ]
    assert [row[0] for row in rows] == ["unit", "morphemes", "boundaries"]
    assert float(rows[1][3]) > 97


def test_a_malformed_annotation_leaves_no_model(blimo_error, tmp_path):
    (tmp_path / "words").write_text("dogs\tdog @@s\ncats\t\n")
    assert "words:2:" in blimo_error("segment", "train", tmp_path / "words", "-o", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_surface_segmentation_loads_nothing_slow(model_path):
    script = (
        "import sys; from fairseq_blimo.segmentation.segmenter import Segmenter;"
        "Segmenter.load(sys.argv[1]).apply('dogs'); print({'numba', 'scipy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model_path], text=True) == "set()\n"


@pytest.mark.parametrize(
    "arguments", ["--text a --vocab-size 9", "--text a --seed 1", "a --surface-only --seed 1"]
)
def test_train_rejects_option_without_effect(blimo, arguments):
    result = blimo("segment", "train", "-o", "model", *arguments.split(), check=False)
    assert result.returncode == 2
    assert " is for " in result.stderr
