import bz2
import gzip
import lzma
import random
import zipfile

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.text import lines
from fairseq_blimo.text.lines import read_blocks, read_lines, split_tokens


@pytest.mark.parametrize("seed", range(60))
def test_read_lines_accepts_any_line_end_compression_and_block_size(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(lines, "BLOCK_BYTES", rng.choice([64, 65, 127, 1 << 20]))
    alphabet = "ab é語😀\t\v\f\x1c\x85\u2028\u202f"
    written = ["".join(rng.choices(alphabet, k=rng.randrange(12))) for _ in range(50)] + ["last"]
    end = rng.choice(["\n", "\r\n", "\r"])
    data = (rng.choice(["", "\ufeff"]) + end.join(written) + rng.choice(["", end])).encode()
    path = tmp_path / "text"
    path.write_bytes(rng.choice([bytes, gzip.compress, bz2.compress, lzma.compress])(data))
    assert list(read_lines(path)) == written
    assert b"".join(read_blocks(path, verbatim=True)) == data


def test_stray_carriage_return_does_not_shift_lines(tmp_path):
    (tmp_path / "text").write_bytes(b"a\rb\nc\n")
    assert list(map(split_tokens, read_lines(tmp_path / "text"))) == [["a", "b"], ["c"]]


def test_all_whitespace_except_mongolian_joiner_separates_tokens():
    spaces = {chr(code) for code in range(0x3100) if chr(code).isspace()} - {"\u202f"}
    assert spaces == set(lines.SEPARATORS)
    assert split_tokens("a\u202fb" + "".join(spaces) + "c") == ["a\u202fb", "c"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"fine\n" * 99 + b"caf\xe9\n", "text:100: invalid UTF-8"),
        ("plain words\n".encode("utf-16"), "text:1: not UTF-8"),
        ("plain words\n".encode("utf-16-le"), "text:1: not UTF-8"),
        (gzip.compress(b"fine\n" * 1000)[:-12], "cannot read .*text: Compressed file ended"),
        (b"fine\n" + b"x" * 1001 + b"\n", "text:2: line is longer than the limit"),
    ],
    ids=["latin-1", "utf-16", "utf-16 without a mark", "cut short", "long line"],
)
def test_invalid_file_error_names_line(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 64)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1000)
    (tmp_path / "text").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        list(read_lines(tmp_path / "text"))


def test_workbook_is_rejected_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "terms.xlsx", "w") as workbook:
        workbook.writestr("sheet.xml", "")
    with pytest.raises(InputError, match="save a sheet as UTF-8 CSV"):
        list(read_lines(tmp_path / "terms.xlsx"))


def test_size_limit_counts_uncompressed_bytes(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"word\n" * 300_000))
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        list(read_blocks(tmp_path / "text.gz", limit=1 << 20))
