"""Ids for the distinct phrases of a lexicon column, and their occurrences in a text."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.decoder import MAX_PHRASE_LENGTH
from fairseq_blimo.smt.phrase_keys import compute_phrase_keys, find_span_phrases
from fairseq_blimo.text.corpus import Corpus


class PhraseIndex:
    """Row n is sentence n of `rows` and has phrase row_ids[n]. Phrase p first occurs in first_rows[p]."""

    def __init__(self, texts: list[str]) -> None:
        self.rows = Corpus.from_lines(texts)
        keys = compute_phrase_keys(self.rows.ids, self.rows.offsets)
        self._keys, self.first_rows, self.row_ids = np.unique(keys, return_index=True, return_inverse=True)
        self.lengths = self.rows.lengths[self.first_rows]

    def __len__(self) -> int:
        return len(self._keys)

    def find_phrases(self, text: Corpus) -> NDArray[np.int32]:
        """`SourceSpans.phrases` of `text`."""
        vocabulary = self.rows.vocabulary
        ids = get_word_ids(text.vocabulary.words, vocabulary.index, len(vocabulary))[text.ids]
        max_length = min(int(self.lengths.max(initial=1)), MAX_PHRASE_LENGTH)
        return find_span_phrases(self._keys, ids, text.offsets, max_length)


def get_word_ids(words: list[str], index: dict[str, int], unknown_id: int) -> NDArray[np.int32]:
    return np.array([index.get(word, unknown_id) for word in words], np.int32)
