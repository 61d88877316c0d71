import bz2
import gzip
import lzma
import random

import pytest
from xopen import xopen

from fairseq_blimo.errors import InputError
from fairseq_blimo.text import lines

PARTS = [
    b"".join(b"%d\n" % number for number in random.Random(seed).sample(range(10**6), 300))
    for seed in range(3)
]


@pytest.fixture(params=["gz", "bz2", "xz", "zst"])
def streams(request, tmp_path):
    compress = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}.get(request.param)

    def compress_zstd(data):
        with xopen(tmp_path / "part.zst", "wb", threads=0) as output:
            output.write(data)
        return (tmp_path / "part.zst").read_bytes()

    return list(map(compress or compress_zstd, PARTS))


@pytest.fixture(params=[64, 1 << 20])
def read_content(request, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", request.param)

    def write_and_read(data):
        (tmp_path / "input").write_bytes(data)
        return b"".join(lines.read_blocks(tmp_path / "input"))

    return write_and_read


def test_concatenated_streams_are_read_whole(streams, read_content):
    assert read_content(b"".join(streams)) == b"".join(PARTS)


@pytest.mark.parametrize("padding_size", [4, 200])
def test_xz_stream_padding_is_skipped(read_content, padding_size):
    assert read_content(b"".join(lzma.compress(part) + bytes(padding_size) for part in PARTS)) == b"".join(
        PARTS
    )


@pytest.mark.parametrize("offset", [0, 6])
def test_damaged_second_stream_is_an_error(streams, read_content, offset):
    streams[1] = streams[1][:offset] + b"\xff" * 8 + streams[1][offset + 8 :]
    with pytest.raises(InputError, match="input"):
        read_content(b"".join(streams))


def test_truncated_last_stream_is_an_error(streams, read_content):
    with pytest.raises(InputError, match=r"cannot read .*input"):
        read_content(b"".join(streams)[:-9])
