"""A parallel corpus, from two files or from one in any format."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.corpus import LINES_PER_BLOCK, Corpus, encode_block
from fairseq_blimo.text.formats.ebible import merge_verse_ranges
from fairseq_blimo.text.formats.line_aligned import equalize_line_counts, read_line_aligned_files
from fairseq_blimo.text.formats.records import BitextRecords
from fairseq_blimo.text.languages import LanguagePair
from fairseq_blimo.text.tokenized_text import TokenizedText
from fairseq_blimo.utils.files import StrPath, get_input_name
from fairseq_blimo.utils.runtime import parallel_map

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ReadingConfig:
    """How to read a corpus. The defaults suit most files."""

    source_lang: str | None = None
    """Picks the tokenizer, and the language of a file that has several."""
    target_lang: str | None = None
    tokenized: bool = False
    """Take what stands between spaces as the tokens, whatever the text looks like."""
    case: str | None = None
    """lower, usual or keep. By default raw text is put in lower case, and tokenized text is kept."""
    format: str | None = None
    """Of a single file: tsv, bars, csv, tmx or po."""
    columns: Sequence[str] | None = None
    """Of a table: the headings or numbers, from 1, of the source and the target."""


@dataclass(frozen=True, eq=False)
class ParallelText:
    """Sentence n of `source` translates sentence n of `target`, and starts on line `lines[n]` of its file."""

    source: TokenizedText
    target: TokenizedText
    lines: NDArray[np.int64]

    @classmethod
    def read(
        cls, source: StrPath, target: StrPath | None = None, config: ReadingConfig | None = None
    ) -> "ParallelText":
        """Read two files of matching lines, or one that holds both sides. "-" is standard input."""
        config = config or ReadingConfig()
        corpora = read_parallel_corpora(source, target, config)
        source_side, target_side = (
            TokenizedText.from_corpus(original, text, language, config.tokenized, config.case)
            for original, text, language in zip(
                corpora.originals, corpora.texts, corpora.languages, strict=True
            )
        )
        return cls(source_side, target_side, corpora.line_numbers)


class ParallelCorpora(NamedTuple):
    """The two sides of a corpus as they were read, split only at white space."""

    originals: list[Corpus]
    texts: list[Corpus]
    """The originals without the inline codes of a TMX or PO file; the same objects for other formats."""
    languages: LanguagePair
    """As the user or the file names them."""
    line_numbers: NDArray[np.int64]
    """(pairs,): the line, from 1, on which each pair starts."""


def read_parallel_corpora(source: StrPath, target: StrPath | None, config: ReadingConfig) -> ParallelCorpora:
    """Read two line-aligned files, or with no `target` one file in any format, without tokenizing."""
    languages: LanguagePair = config.source_lang, config.target_lang
    has_inline_codes = False
    if target is None:
        from fairseq_blimo.text.formats.bitext_file import read_bitext_file

        records = read_bitext_file(source, languages, config.format, config.columns)
        originals, line_numbers = _build_corpora(records, get_input_name(source))
        languages, has_inline_codes = records.languages, records.has_inline_codes
    elif config.format or config.columns:
        raise InputError("--format and --columns are for one file that holds both sides")
    else:
        originals = list(read_line_aligned_files(source, target))
        line_numbers = np.arange(1, len(originals[0]) + 1)
    if has_inline_codes:
        return ParallelCorpora(originals, list(map(_remove_inline_codes, originals)), languages, line_numbers)
    originals, line_numbers = merge_verse_ranges(originals, line_numbers)
    return ParallelCorpora(originals, originals, languages, line_numbers)


def find_usable_pairs(
    source: Corpus, target: Corpus, line_numbers: NDArray[np.int64] | None = None
) -> NDArray[np.bool_]:
    """Return the mask of pairs with text on both sides. A warning about the others cites `line_numbers`."""
    source, target = equalize_line_counts(source, target)
    is_usable = (source.lengths > 0) & (target.lengths > 0)
    if not is_usable.any():
        raise InputError(f"{source.name} and {target.name} have no line with text on both sides")
    if len(skipped := np.flatnonzero(~is_usable)):
        line_number = skipped[0] + 1 if line_numbers is None else line_numbers[skipped[0]]
        message = "skipped %d of %d pairs with an empty side (first: line %d)"
        logger.warning(message, len(skipped), len(is_usable), line_number)
    return is_usable


def _build_corpora(records: BitextRecords, name: str) -> tuple[list[Corpus], NDArray[np.int64]]:
    """Return both sides and the line numbers. Encoding a block at a time keeps few strings in memory."""
    rows = iter(records.rows)
    line_numbers: list[int] = []
    blocks: dict[str, list[bytes]] = {"source": [], "target": []}
    while batch := list(islice(rows, LINES_PER_BLOCK)):
        batch_line_numbers, *sides = zip(*batch, strict=True)
        line_numbers += batch_line_numbers
        for sentences, side_blocks in zip(sides, blocks.values(), strict=True):
            side_blocks.append(encode_block(sentences))
    corpora = parallel_map(
        lambda side: Corpus.from_blocks(blocks[side], f"the {side} in {name}"), list(blocks)
    )
    return corpora, np.array(line_numbers, np.int64)


def _remove_inline_codes(corpus: Corpus) -> Corpus:
    from fairseq_blimo.text.formats.inline_codes import remove_inline_codes

    return Corpus.from_lines(map(remove_inline_codes, corpus.lines()), corpus.name)
