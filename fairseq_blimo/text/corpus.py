"""A text as arrays of token ids."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.formats.markup import check_plain_text
from fairseq_blimo.text.lines import MAX_FILE_BYTES, read_blocks
from fairseq_blimo.text.scanner import ScannedBlock, scan
from fairseq_blimo.text.vocabulary import Vocabulary
from fairseq_blimo.utils.files import StrPath, check_readable, get_input_name, is_stream, read_concurrently
from fairseq_blimo.utils.runtime import parallel_map, show_progress

MAX_WORDS = 20_000_000
LINES_PER_BLOCK = 20_000


def encode_block(sentences: Iterable[str]) -> bytes:
    """Return a line of UTF-8 for each string; a line break inside one is white space."""
    return "".join(sentence.replace("\n", " ") + "\n" for sentence in sentences).encode()


@dataclass(frozen=True, eq=False)
class Corpus:
    """Sentence n is ids[offsets[n]:offsets[n + 1]]. An empty line is an empty sentence. Words are in NFC."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: Vocabulary
    name: str = "the text"
    """What to call it in a message."""

    @classmethod
    def read(cls, path: StrPath) -> "Corpus":
        """Read tokenized text, one sentence a line."""
        name = get_input_name(path)
        blocks = read_blocks(path, limit=MAX_FILE_BYTES)
        first_block = next(blocks, b"")
        check_plain_text(first_block, name)
        return cls.from_blocks(show_progress(chain([first_block], blocks), f"reading {name}"), name)

    @classmethod
    def from_lines(cls, lines: Iterable[str], name: str = "the text") -> "Corpus":
        """One sentence for each string; a line break inside one is white space."""
        remaining = iter(lines)
        return cls.from_blocks(iter(lambda: encode_block(islice(remaining, LINES_PER_BLOCK)), b""), name)

    @classmethod
    def from_blocks(cls, blocks: Iterable[bytes], name: str = "the text") -> "Corpus":
        """Build from blocks of valid UTF-8 in which every line ends with LF."""
        parts = [scan(block) for block in blocks]
        # Scanning the blocks' word lists as one text gives each of their words its id in the whole.
        merged = _merge_equivalent_words(scan(b"".join(part.spellings for part in parts)))
        if len(merged.counts) > MAX_WORDS:
            raise InputError(f"{name} has more than the limit of {MAX_WORDS:,} different words")
        words = merged.spellings.decode().split("\n")[:-1]
        counts = np.zeros(len(words), np.int64)
        np.add.at(counts, merged.ids, np.concatenate([counts[:0], *(part.counts for part in parts)]))
        order = np.argsort(-counts, kind="stable")
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))

        ids, ranks = np.empty(counts.sum(), np.int32), rank[merged.ids]
        offsets, start = [np.zeros(1, np.int64)], 0
        while parts:  # Freeing each part as it is copied keeps one copy of the corpus in memory.
            part = parts.pop(0)
            np.take(ranks, part.ids, out=ids[start : start + len(part.ids)], mode="wrap")
            offsets.append(part.line_ends.astype(np.int64) + start)
            ranks, start = ranks[len(part.counts) :], start + len(part.ids)
        vocabulary = Vocabulary(np.array(words, object)[order].tolist(), counts[order])
        return cls(ids, np.concatenate(offsets), vocabulary, name)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Tokens in each sentence."""
        return np.diff(self.offsets)

    def line(self, number: int) -> str:
        """Sentence `number`, from 0, with one space between tokens."""
        ids = self.ids[self.offsets[number] : self.offsets[number + 1]]
        return " ".join(map(self.vocabulary.words.__getitem__, ids.tolist()))

    def lines(self) -> Iterator[str]:
        """Every sentence as text."""
        return map(self.line, range(len(self)))

    def select(self, sentences: NDArray[Any]) -> "Corpus":
        """The sentences where a boolean mask is true. Ids and the vocabulary stay those of the whole."""
        lengths = self.lengths
        offsets = np.concatenate(([0], np.cumsum(lengths[sentences])))
        return Corpus(self.ids[np.repeat(sentences, lengths)], offsets, self.vocabulary, self.name)

    def rewritten(self, replacements: Iterable[str]) -> "Corpus":
        """The same sentences with word n of the vocabulary replaced by the tokens of replacements[n]."""
        pieces = Corpus.from_lines(replacements, self.name)
        widths = pieces.lengths.astype(np.int32)[self.ids]
        starts = np.zeros(len(widths) + 1, np.int64)
        np.cumsum(widths, out=starts[1:])
        positions = np.arange(starts[-1])
        ids = pieces.ids[np.repeat(pieces.offsets[self.ids] - starts[:-1], widths) + positions]

        words = pieces.vocabulary.words
        counts, first_seen = np.bincount(ids, minlength=len(words)), np.full(len(words), len(ids))
        np.minimum.at(first_seen, ids, positions)
        order = np.lexsort((first_seen, -counts))
        used = order[: np.count_nonzero(counts)]
        vocabulary = Vocabulary([words[word] for word in used.tolist()], counts[used])
        return Corpus(np.argsort(order).astype(np.int32)[ids], starts[self.offsets], vocabulary, self.name)

    def top(self, size: int | None) -> "Corpus":
        """The same sentences with only the `size` most frequent words left in them."""
        if size is None or size >= len(self.vocabulary):
            return self
        kept = self.ids < size
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~kept), self.offsets)
        return Corpus(self.ids[kept], offsets, self.vocabulary.top(size), self.name)


def read_corpora(paths: Sequence[StrPath]) -> list[Corpus]:
    """Read several texts. Pipes are read at the same time, because one process may be writing to all."""
    check_readable(*paths)
    if any(map(is_stream, paths)):
        return read_concurrently(Corpus.read, paths)
    return parallel_map(Corpus.read, paths)


def _merge_equivalent_words(block: ScannedBlock) -> ScannedBlock:
    """Return `block` with its words in NFC. Only `ids`, `spellings` and the length of `counts` are valid."""
    normalized_spellings = unicodedata.normalize("NFC", block.spellings.decode()).encode()
    if normalized_spellings == block.spellings:
        return block
    normalized = scan(normalized_spellings)
    return normalized._replace(ids=normalized.ids[block.ids])
