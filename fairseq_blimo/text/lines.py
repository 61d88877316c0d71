"""The project's one definition of a line and of a token.

A line ends at LF. A CR is white space, unless the file has no LF, when it is the line end.
Tokens are separated by Unicode white space other than U+202F, which joins Mongolian suffixes to their stem.
"""

import codecs
import os
import re
import sys
from collections.abc import Iterable, Iterator

from fairseq_blimo.errors import InputError
from fairseq_blimo.utils.compression import decompress_chunks
from fairseq_blimo.utils.files import STANDARD_STREAM, StrPath, check_readable, get_input_name

SEPARATORS = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u205f\u3000"
)
MAX_LINE_BYTES = 64 << 20
MAX_FILE_BYTES = 4 << 30
"""A token takes at least two bytes, so that positions in a text of this size fit in 32 bits."""
BLOCK_BYTES = 4 << 20

_TOKEN = re.compile(f"[^{SEPARATORS}]+")
_ZIP_MAGIC = b"PK\x03\x04"


def split_tokens(line: str) -> list[str]:
    """Return the tokens of a line."""
    return _TOKEN.findall(line) if "\u202f" in line else line.split()


def read_lines(path: StrPath) -> Iterator[str]:
    """Yield the lines of a file, without their ends. "-" is standard input."""
    return split_lines(read_blocks(path))


def split_lines(blocks: Iterable[bytes]) -> Iterator[str]:
    """Yield the lines of blocks from `read_blocks`, without their ends."""
    for block in blocks:
        for line in block.decode().split("\n")[:-1]:
            yield line.rstrip("\r")


def read_blocks(path: StrPath, verbatim: bool = False, limit: int | None = None) -> Iterator[bytes]:
    """Yield a plain or compressed file of at most `limit` bytes as blocks of whole lines of valid UTF-8.

    Every line ends with LF and there is no byte-order mark, unless `verbatim` asks for the file's own bytes.
    """
    return regroup_into_blocks(read_chunks(path, limit), get_input_name(path), verbatim)


def read_chunks(path: StrPath, limit: int | None = None, *, streaming: bool = False) -> Iterator[bytes]:
    """Yield the bytes of a plain or compressed file, in chunks that may end anywhere.

    With `streaming`, a chunk has the bytes that are available, and is not waited for to fill a block.
    """
    check_readable(path)
    name = get_input_name(path)
    _check_size(os.path.getsize(path) if os.path.isfile(path) else 0, limit, name)
    is_stdin = path == STANDARD_STREAM
    try:
        with open(sys.stdin.fileno() if is_stdin else path, "rb", closefd=not is_stdin) as file:
            yield from limit_chunks(decompress_chunks(file, BLOCK_BYTES, streaming), limit, name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each of xopen's decompression libraries has its own exception types.
        raise InputError(f"cannot read {name}: {error}") from error


def limit_chunks(chunks: Iterable[bytes], limit: int | None, name: str) -> Iterator[bytes]:
    """Yield `chunks`, and raise InputError as soon as their total size exceeds `limit` bytes."""
    size = 0
    for chunk in chunks:
        size += len(chunk)
        _check_size(size, limit, name)
        yield chunk


def _check_size(size: int, limit: int | None, name: str) -> None:
    if limit is not None and size > limit:
        raise InputError(f"{name} is larger than the limit of {limit >> 20:,} MiB")


def regroup_into_blocks(chunks: Iterable[bytes], name: str, verbatim: bool = False) -> Iterator[bytes]:
    """Regroup chunks from `read_chunks` into the blocks that `read_blocks` yields."""
    line_count, partial_line = 0, b""

    def prepare_block(block: bytes) -> bytes:
        _validate_utf8(block, name, line_count)
        # Concatenated and pasted files have byte-order marks inside them too. A one-byte search is faster.
        return block if verbatim or codecs.BOM_UTF8[1] not in block else block.replace(codecs.BOM_UTF8, b"")

    for chunk in chunks if verbatim else _normalize_line_ends(chunks, name):
        first_end = chunk.find(b"\n")
        if len(partial_line) + (len(chunk) if first_end < 0 else first_end) > MAX_LINE_BYTES:
            raise InputError(
                f"{name}:{line_count + 1}: line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
            )
        end = chunk.rfind(b"\n") + 1
        if end:
            block, partial_line = partial_line + memoryview(chunk)[:end], b""
            yield prepare_block(block)
            line_count += block.count(b"\n")
        partial_line += chunk[end:]
    if partial_line:
        yield prepare_block(partial_line if verbatim else partial_line + b"\n")


def _normalize_line_ends(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield the chunks without a leading byte-order mark, and with LF for CR if CR ends the lines."""
    carriage_returns_end_lines = None
    for chunk in chunks:
        if carriage_returns_end_lines is None:
            _check_not_binary(chunk[:1000], name)
            chunk = chunk.removeprefix(codecs.BOM_UTF8)
            carriage_returns_end_lines = b"\n" not in chunk and b"\r" in chunk[:-1]
        yield chunk.replace(b"\r", b"\n") if carriage_returns_end_lines else chunk


def _check_not_binary(start: bytes, name: str) -> None:
    if start.startswith(_ZIP_MAGIC):
        raise InputError(f"{name} is a workbook or another zip archive, not text: save a sheet as UTF-8 CSV")
    if start.count(0) > max(2, len(start) // 10):  # UTF-16 of Latin or Cyrillic letters is valid UTF-8.
        raise InputError(f"{name}:1: not UTF-8 text (it has NUL bytes); save the file as UTF-8")


def _validate_utf8(block: bytes, name: str, line_count: int) -> None:
    try:
        block.decode()
    except UnicodeDecodeError as error:
        line = line_count + block.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: invalid UTF-8; save the file as UTF-8") from None
