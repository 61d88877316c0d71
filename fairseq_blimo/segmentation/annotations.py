"""The annotated words that a segmenter learns from."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.annotation_files import is_plausible_analysis, parse_annotation_rows
from fairseq_blimo.segmentation.words import MAX_LETTERS, WORD, fold
from fairseq_blimo.text.lines import read_lines, split_tokens
from fairseq_blimo.utils.files import StrPath, get_input_name

logger = logging.getLogger(__name__)


class Annotation(NamedTuple):
    """A word and its morphemes, which need not concatenate to the word."""

    word: str
    morphemes: tuple[str, ...]


def read_annotations(paths: Iterable[StrPath]) -> list[Annotation]:
    """Return each distinct word, `fold`ed, with its most frequent analysis."""
    counts: Counter[Annotation] = Counter()
    for path in paths:
        counts.update(_read_annotation_file(path))
    annotation_by_word: dict[str, Annotation] = {}
    for annotation, _ in counts.most_common():
        annotation_by_word.setdefault(annotation.word, annotation)
    return list(annotation_by_word.values())


def _read_annotation_file(path: StrPath) -> list[Annotation]:
    name = get_input_name(path)
    annotations, invalid_lines = [], []
    for row in parse_annotation_rows(list(read_lines(path)), name):
        words = split_tokens(row.text)
        if len(words) != len(row.words):
            invalid_lines.append(row.line_number)
            continue
        for word, morphemes in zip(words, row.words, strict=True):
            annotation = Annotation(fold(word), tuple(map(fold, morphemes)))
            if not is_plausible_analysis(*annotation):
                invalid_lines.append(row.line_number)
            elif len(annotation.word) <= MAX_LETTERS and WORD.fullmatch(annotation.word):
                annotations.append(annotation)
    # Published data has a few rows whose morphemes belong to another word; a wrong file has many.
    if len(invalid_lines) > len(annotations):
        raise InputError(
            f"{name}:{invalid_lines[0]}: a morpheme is empty or does not fit the text, as on most lines"
        )
    if not annotations:
        raise InputError(f"{name} holds no annotated words")
    if invalid_lines:
        message = "%s:%d: a morpheme is empty or does not fit the text; left out, with %d more like it"
        logger.warning(message, name, invalid_lines[0], len(invalid_lines) - 1)
    return annotations
