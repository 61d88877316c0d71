import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "examples" / "shared_embedding" / "run.sh"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("suffix", "flags"), [("extra line\n", []), ("", ["--no-such-flag"])])
def test_failed_run_keeps_earlier_outputs(tmp_path, suffix, flags):
    for split in ("train", "valid", "test"):
        (tmp_path / f"{split}.src").write_text("a b\na c\n" * 3 + suffix * (split == "train"))
        (tmp_path / f"{split}.tgt").write_text("x y\nx z\n" * 3)
    output_directory = tmp_path / "earlier run"
    for name in ("checkpoints/checkpoint_best.pt", "bin/dict.src.txt", "lexicon.tsv", "train.log"):
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (output_directory / name).write_text(name)
    expected = read_files(output_directory)
    command = [SCRIPT, tmp_path, "src", "tgt", output_directory, "1", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert (flags[0] if flags else "7 lines") in result.stderr
    remaining = read_files(output_directory)
    remaining.pop(output_directory / "bin" / "preprocess.log", None)
    assert remaining == expected
