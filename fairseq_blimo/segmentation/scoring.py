"""Scores a segmentation against annotated gold, by morphemes and by boundaries."""

from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import LCSseq

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.annotation_files import AnnotationRow, group_morphemes, parse_annotation_rows
from fairseq_blimo.segmentation.annotations import Annotation
from fairseq_blimo.segmentation.projection import project
from fairseq_blimo.segmentation.words import fold
from fairseq_blimo.text.lines import read_lines, split_tokens
from fairseq_blimo.utils.files import StrPath, check_readable, get_input_name, read_concurrently

Words = Sequence[tuple[str, ...]]
"""The morphemes of each word in a row."""


@dataclass(frozen=True)
class Agreement:
    right: int
    guessed: int
    gold: int

    @property
    def precision(self) -> float:
        return 100 * self.right / max(self.guessed, 1)

    @property
    def recall(self) -> float:
        return 100 * self.right / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 200 * self.right / max(self.guessed + self.gold, 1)


def _boundaries(text: str, words: Words) -> set[tuple[int, int]]:
    """(word, letter) of each cut, with canonical morphemes projected onto the text."""
    tokens = split_tokens(text)
    if len(tokens) != len(words):
        tokens, words = ["".join(tokens)], [sum(words, ())]
    annotations = [
        Annotation(fold(token), tuple(fold(morpheme) for morpheme in morphemes if morpheme) or (fold(token),))
        for token, morphemes in zip(tokens, words, strict=True)
    ]
    return {(word, cut) for word, analysis in enumerate(project(annotations)) for cut in analysis.cuts}


def score(guesses: Sequence[Words], gold: Sequence[AnnotationRow]) -> dict[str, Agreement]:
    """Agreement on "morphemes", as SIGMORPHON 2022 defines it, and on "boundaries" within words."""
    morphemes, boundaries = [], []
    for guess, row in zip(guesses, gold, strict=True):
        guessed, expected = sum(guess, ()), sum(row.words, ())
        morphemes.append((LCSseq.similarity(guessed, expected), len(guessed), len(expected)))
        cuts, gold_cuts = _boundaries(row.text, guess), _boundaries(row.text, row.words)
        boundaries.append((len(cuts & gold_cuts), len(cuts), len(gold_cuts)))
    return {
        name: Agreement(*map(sum, zip(*counts, strict=True)))
        for name, counts in (("morphemes", morphemes), ("boundaries", boundaries))
    }


def score_files(guess: StrPath, gold: StrPath) -> dict[str, Agreement]:
    """`guess` has a line for each row of `gold`: segmented text, alone or after the text and a tab."""
    check_readable(guess, gold)
    lines, gold_lines = read_concurrently(lambda path: list(read_lines(path)), [guess, gold])
    rows = list(parse_annotation_rows(gold_lines, get_input_name(gold)))
    if any("\t" in line for line in lines):
        guesses = list(parse_annotation_rows(lines, get_input_name(guess)))
    else:
        line_numbers = [line_number for line_number, line in enumerate(lines, 1) if line.strip()]
        if len(line_numbers) > len(rows) and len(lines) == len(gold_lines):  # It has gold's titles too.
            line_numbers = [row.line_number for row in rows]
        guesses = [AnnotationRow(number, "", group_morphemes(lines[number - 1])) for number in line_numbers]
    if len(guesses) != len(rows):
        raise InputError(
            f"{get_input_name(guess)} has {len(guesses)} rows, but {get_input_name(gold)} has {len(rows)}"
        )
    for guessed, row in zip(guesses, rows, strict=True):
        if guessed.text and fold(guessed.text) != fold(row.text):
            raise InputError(
                f"{get_input_name(guess)}:{guessed.line_number}: expected {row.text}, found {guessed.text}"
            )
    return score([guessed.words for guessed in guesses], rows)
