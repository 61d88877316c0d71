"""Reads a plain or compressed file, and reports damage anywhere in it."""

import bz2
import lzma
from collections.abc import Iterator
from io import BufferedReader

from xopen import xopen

_XZ_MAGIC = b"\xfd7zXZ\0"
_BZIP2_MAGIC = b"BZh"


def decompress_chunks(file: BufferedReader, chunk_size: int, streaming: bool = False) -> Iterator[bytes]:
    """Yield the content of `file` in chunks of `chunk_size` bytes, or with `streaming` of those available."""
    magic = file.peek(len(_XZ_MAGIC))
    if not magic.startswith((_XZ_MAGIC, _BZIP2_MAGIC)):
        with xopen(file, "rb", threads=0) as stream:
            read = getattr(stream, "read1" if streaming else "read")
            yield from iter(lambda: read(chunk_size), b"")
        return
    pending = bytearray()
    for data in _decompress_streams(file, magic.startswith(_XZ_MAGIC), chunk_size):
        pending += data
        if len(pending) >= chunk_size:
            yield bytes(pending[:chunk_size])
            del pending[:chunk_size]
    if pending:
        yield bytes(pending)


def _decompress_streams(file: BufferedReader, is_xz: bool, max_length: int) -> Iterator[bytes]:
    """Decompress concatenated xz or bzip2 streams.

    `lzma.open` and `bz2.open` take a damaged stream, or xz's stream padding, for the end of the file.
    """
    data = b""
    while data := data or file.read(max_length):
        if is_xz and not (data := data.lstrip(b"\0")):
            continue
        decompressor = lzma.LZMADecompressor(lzma.FORMAT_XZ) if is_xz else bz2.BZ2Decompressor()
        yield decompressor.decompress(data, max_length)
        while not decompressor.eof:
            data = file.read(max_length) if decompressor.needs_input else b""
            if decompressor.needs_input and not data:
                raise EOFError("the compressed file ends in the middle of a stream")
            yield decompressor.decompress(data, max_length)
        data = decompressor.unused_data
