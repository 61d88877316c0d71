import gzip
import os
import resource
import signal
import subprocess
import sys

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.utils.files import check_readable, check_writable, get_format_suffix, open_atomic_output

WRITE_AND_WAIT = """
import sys, time
from fairseq_blimo.utils.files import open_atomic_output
with open_atomic_output(sys.argv[1]) as output:
    output.write("new\\n" * 100_000)
    print("written", flush=True)
    time.sleep(60)
"""


@pytest.fixture
def existing_path(tmp_path):
    path = tmp_path / "out" / "lexicon.tsv"
    path.parent.mkdir()
    path.write_text("previous\n")
    return path


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_interrupted_write_keeps_previous_output(existing_path, signal_number):
    with subprocess.Popen(
        [sys.executable, "-c", WRITE_AND_WAIT, existing_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as writer:
        assert writer.stdout.readline() == b"written\n"
        writer.send_signal(signal_number)
    assert writer.returncode == -signal_number
    assert existing_path.read_text() == "previous\n"
    other_names = [path.name for path in existing_path.parent.iterdir() if path != existing_path]
    assert (
        other_names == []
        if signal_number == signal.SIGINT
        else all(name.startswith(".partial-") for name in other_names)
    )


@pytest.mark.parametrize("format", ["tsv", "csv", "tbx", "html", "muse"])
def test_file_size_limit_keeps_previous_output(tmp_path, existing_path, blimo_error, format):
    pairs = tmp_path / "pairs.txt"
    pairs.write_text("".join(f"word{number} mot{number}\n" for number in range(2000)))
    message = blimo_error(
        *("export", pairs, "-o", existing_path, "--format", format, "-s", "en", "-t", "fr"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert f"cannot write {existing_path}: File too large" in message
    assert existing_path.read_text() == "previous\n"
    assert list(existing_path.parent.iterdir()) == [existing_path]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's full device")
def test_full_device_error_names_path():
    with (
        pytest.raises(InputError, match="/dev/full: No space left"),
        open_atomic_output("/dev/full") as output,
    ):
        output.write("text")


def test_replacement_preserves_symlink_and_mode(existing_path):
    existing_path.chmod(0o640)
    link = existing_path.with_name("link")
    link.symlink_to(existing_path)
    with open_atomic_output(link) as output:
        output.write("é\r\n")
    assert link.is_symlink()
    assert existing_path.read_bytes() == "é\r\n".encode()
    assert existing_path.stat().st_mode & 0o777 == 0o640


def test_long_name_selects_compression(tmp_path):
    path = tmp_path / ("x" * 245 + ".tsv.gz")
    with open_atomic_output(path) as output:
        output.write("é\n")
    assert gzip.decompress(path.read_bytes()) == "é\n".encode()
    assert get_format_suffix(path) == ".tsv"


def test_invalid_paths_are_rejected_before_writing(tmp_path, existing_path):
    for check, path, message in [
        (check_readable, tmp_path / "absent", "no such file"),
        (check_readable, tmp_path, "it is a directory"),
        (check_writable, tmp_path, "it is a directory"),
        (check_writable, tmp_path / "absent" / "out", "its directory does not exist"),
    ]:
        with pytest.raises(InputError, match=message):
            check(path)
    with pytest.raises(InputError, match="also an input"):
        check_writable(existing_path, inputs=(existing_path.parent / ".." / "out" / existing_path.name,))
    check_writable(existing_path)
    assert list(existing_path.parent.iterdir()) == [existing_path]


def test_output_that_is_redirected_standard_input_is_rejected(existing_path, monkeypatch):
    with open(existing_path) as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        with pytest.raises(InputError, match="also an input"):
            check_writable(existing_path, inputs=("-",))
        check_writable(existing_path.with_name("other.tsv"), inputs=("-",))


def test_standard_output_appended_to_input_is_rejected(existing_path, monkeypatch):
    with open(existing_path, "a") as redirected:
        monkeypatch.setattr(sys, "stdout", redirected)
        with pytest.raises(InputError, match="standard output: it is also an input"):
            check_writable("-", inputs=(existing_path,))


def test_standard_input_cannot_be_read_twice():
    with pytest.raises(InputError, match="only one of the input files"):
        check_readable("-", "-")
