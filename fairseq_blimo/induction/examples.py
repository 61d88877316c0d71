"""An example sentence pair for each entry."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.sentence import LinePairs
from fairseq_blimo.induction.config import InductionConfig
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.matching.association import AssociationMatrix
from fairseq_blimo.matching.word_pairs import ScoredPairs
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import kernel, parallel_map

MAX_EXAMPLE_LENGTH = 500
"""Characters. Of a longer line, the example is a window around the word."""
_WINDOW_RADIUS = 120
_WORD = re.compile(r"\w+|\S")
_PAIRS_PER_TASK = 5000
_PREFERRED_LENGTH = 10
_MAX_CANDIDATE_COUNT = 4
"""Of the first sentences with both words, the example is the one nearest to the preferred length."""


def find_example_lines(
    matrix: AssociationMatrix, line_indices: NDArray[np.int64], pairs: ScoredPairs
) -> NDArray[np.int64]:
    """For each pair the index of a line with both words, or else with the source word, or else -1."""
    sentence_indices = np.full(len(pairs.source_ids), -1)
    source_ids, target_ids = pairs.source_ids.astype(np.int64), pairs.target_ids.astype(np.uint32)
    parallel_map(
        lambda rows: _find_example_sentences(
            matrix, source_ids[rows], target_ids[rows], sentence_indices[rows]
        ),
        [slice(start, start + _PAIRS_PER_TASK) for start in range(0, len(source_ids), _PAIRS_PER_TASK)],
    )
    return np.append(line_indices, -1)[sentence_indices]


def resolve_examples(
    lexicon: Lexicon,
    lines: LinePairs,
    texts: tuple[Corpus, Corpus],
    line_numbers: NDArray[np.int64],
    config: InductionConfig,
) -> Lexicon:
    """Change `line` from a pair of `lines`, counted from 1, to one of `line_numbers`; add the text if asked.

    `texts` are the source and the target that `lines` indexes, whatever `config.reverse` is.
    """
    pair_numbers = lexicon.get_line_numbers()
    sides = [(text, np.append(-1, indices)[pair_numbers]) for text, indices in zip(texts, lines, strict=True)]
    (source, source_indices), (target, target_indices) = sides[::-1] if config.reverse else sides
    lexicon = lexicon.with_columns(line=np.append(line_numbers, 0)[source_indices])
    if not config.examples:
        return lexicon
    get_source_line, get_target_line = (cache(partial(_IndexedLine, text)) for text in (source, target))
    source_examples, target_examples = [], []
    for entry, source_index, target_index in zip(
        lexicon, source_indices.tolist(), target_indices.tolist(), strict=True
    ):
        source_example, fraction = get_source_line(source_index).extract_window(entry.source, 0)
        source_examples.append(source_example)
        target_examples.append(get_target_line(target_index).extract_window(entry.target, fraction)[0])
    return lexicon.with_columns(source_example=source_examples, target_example=target_examples)


class _IndexedLine:
    """One line of a corpus, which is empty for the index -1."""

    def __init__(self, corpus: Corpus, line_index: int) -> None:
        self._text = corpus.line(line_index) if line_index >= 0 else ""

    def extract_window(self, phrase: str, fraction: float) -> tuple[str, float]:
        """A short line whole, or else the text around the `phrase` nearest to `fraction` of the line.

        Also return the fraction at which that is.
        """
        text = self._text
        if len(text) <= MAX_EXAMPLE_LENGTH:
            return text, fraction
        expected = int(fraction * len(text))
        # The rarest word of a phrase locates it best. In a script without spaces it is only a substring.
        offsets = min(
            (self._word_offsets.get(word, []) for word in _WORD.findall(phrase.casefold())),
            key=len,
            default=[],
        )
        if " " in phrase:
            size, folded = len(phrase), phrase.casefold()
            offsets = [
                offset
                for offset in offsets
                if folded in text[max(offset - size, 0) : offset + size].casefold()
            ] or offsets
        index = bisect_left(offsets, expected)
        nearest = offsets[max(index - 1, 0) : index + 1] or [
            text.find(phrase, expected),
            text.rfind(phrase, 0, expected + len(phrase)),
        ]
        center = min(
            (offset for offset in nearest if offset >= 0),
            key=lambda offset: abs(offset - expected),
            default=expected,
        )
        start, stop = max(center - _WINDOW_RADIUS, 0), center + len(phrase) + _WINDOW_RADIUS
        if start:
            start = max(text.find(" ", start, center) + 1, start)
        if stop < len(text) and (space := text.rfind(" ", center + len(phrase), stop)) >= 0:
            stop = space
        return "… " * (start > 0) + text[start:stop] + " …" * (stop < len(text)), center / len(text)

    @cached_property
    def _word_offsets(self) -> dict[str, list[int]]:
        offsets = defaultdict(list)
        for match in _WORD.finditer(self._text):
            offsets[match[0].casefold()].append(match.start())
        return offsets


@kernel
def _find_example_sentences(
    matrix: AssociationMatrix,
    source_ids: NDArray[np.int64],
    target_ids: NDArray[np.uint32],
    examples: NDArray[np.int64],
) -> None:
    sentence_indices, ids, offsets = matrix.sentence_indices, matrix.target_ids, matrix.target_offsets
    for pair in range(len(source_ids)):
        start, stop = matrix.row_offsets[source_ids[pair]], matrix.row_offsets[source_ids[pair] + 1]
        if start < stop:
            examples[pair] = sentence_indices[start]
        candidate_count, min_distance = 0, 1 << 30
        for index in range(start, stop):
            sentence, match_count = sentence_indices[index], 0
            for token in range(np.uint64(offsets[sentence]), np.uint64(offsets[sentence + 1])):
                match_count += ids[token] == target_ids[pair]
            if match_count:
                distance = abs(offsets[sentence + 1] - offsets[sentence] - _PREFERRED_LENGTH)
                if distance < min_distance:
                    examples[pair], min_distance = sentence, distance
                candidate_count += 1
                if candidate_count == _MAX_CANDIDATE_COUNT:
                    break
