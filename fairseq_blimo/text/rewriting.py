"""Apply a function of one line to a corpus, calling it once for each distinct chunk where that is enough."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from fairseq_blimo.text.corpus import Corpus


def count_per_line(text: Corpus, is_counted: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each line, how many of its tokens are true in `is_counted`, which has one value for each token."""
    return np.diff(np.searchsorted(np.flatnonzero(is_counted), text.offsets))


def find_lines_with(text: Corpus, predicate: Callable[[str], object]) -> NDArray[np.bool_]:
    """Which lines have a token for which `predicate` is true."""
    matches = np.fromiter(map(predicate, text.vocabulary.words), bool, len(text.vocabulary))
    return count_per_line(text, matches[text.ids]) > 0


def rewrite_corpus(text: Corpus, convert: Callable[[str], str], needs_context: NDArray[np.bool_]) -> Corpus:
    """`text` with `convert` applied to whole lines where `needs_context`, and elsewhere to each token."""
    from fairseq_blimo.utils.runtime import show_progress  # It imports Numba.

    # Each such line stands in the corpus as one token, with an id of its own after those of the vocabulary.
    line_indices = np.flatnonzero(needs_context & (text.lengths > 0))
    ids = text.ids.copy()
    ids[text.offsets[line_indices]] = len(text.vocabulary) + np.arange(len(line_indices))
    is_kept = np.repeat(~needs_context, text.lengths)
    is_kept[text.offsets[line_indices]] = True
    offsets = np.concatenate(([0], np.cumsum(count_per_line(text, is_kept))))
    collapsed = replace(text, ids=ids[is_kept], offsets=offsets)
    inputs = chain(text.vocabulary.words, map(text.line, line_indices.tolist()))
    input_count = len(text.vocabulary) + len(line_indices)
    return collapsed.rewritten(map(convert, show_progress(inputs, f"tokenizing {text.name}", input_count)))


def concatenate_corpora(texts: Sequence[Corpus]) -> Corpus:
    """The lines of all `texts`, with a vocabulary that has only the words in them."""
    texts = [text for text in texts if len(text)] or texts[:1]
    if len(texts) == 1 and len(texts[0].ids) == texts[0].vocabulary.counts.sum():
        return texts[0]
    words = [word for text in texts for word in text.vocabulary.words]
    first_ids = np.cumsum([0, *(len(text.vocabulary) for text in texts[:-1])], dtype=np.int32)
    ids = np.concatenate([text.ids + first_id for text, first_id in zip(texts, first_ids, strict=True)])
    offsets = np.cumsum(np.concatenate([[0], *(text.lengths for text in texts)]))
    vocabulary = Vocabulary(words, np.bincount(ids, minlength=len(words)))
    return replace(texts[0], ids=ids, offsets=offsets, vocabulary=vocabulary).rewritten(words)
