"""A vocabulary as arrays of letters, without case or diacritics."""

import unicodedata
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

MAX_WORD_LENGTH = 32
"""Later letters are ignored."""
_SORT_KEY_BYTES = 24
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class SurfaceForms:
    """Word w is letters[starts[w]:starts[w] + lengths[w]], as indices into `alphabet`."""

    def __init__(self, words: list[str]) -> None:
        text = unicodedata.normalize("NFKD", "\n".join(words).lower() + "\n")
        code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        counts = np.bincount(code_points)
        alphabet = np.flatnonzero(counts)
        counts[[point for point in alphabet.tolist() if unicodedata.combining(chr(point))]] = 0
        code_points = code_points[counts[code_points] > 0]
        ends = np.flatnonzero(code_points == ord("\n"))
        self.starts = np.concatenate(([0], ends[:-1] + 1))
        self.lengths = np.minimum(ends - self.starts, MAX_WORD_LENGTH)
        self.alphabet = alphabet[np.argsort(-counts[alphabet], kind="stable")]
        """Code points, most frequent first."""
        self.letter_probabilities = counts[self.alphabet] / len(code_points)
        letter_indices = np.zeros(len(counts), np.uint32)
        letter_indices[self.alphabet] = np.arange(len(alphabet))
        self.letters = letter_indices[code_points]
        encoded_words = code_points.tobytes().decode("utf-32-le").encode().split(b"\n")[:-1]
        self.sort_keys = np.array(encoded_words, f"S{_SORT_KEY_BYTES}")
        """Byte strings in code point order, comparable between two vocabularies."""
        self.sorted_ids = np.argsort(self.sort_keys, kind="stable")
        """The word ids in lexicographic order."""

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def hashes(self) -> NDArray[np.uint64]:
        """Of the sort keys."""
        blocks = self.sort_keys.view(np.uint64).reshape(len(self), -1)
        return (blocks[:, 0] * _HASH_MULTIPLIER + blocks[:, 1]) * _HASH_MULTIPLIER + blocks[:, 2]

    @cached_property
    def common_prefix_lengths(self) -> NDArray[np.int64]:
        """(words - 1,): the longest common prefix of each word in `sorted_ids` and the next."""
        prefix_lengths = np.zeros(len(self) - 1, np.int64)
        starts, lengths = self.starts[self.sorted_ids], self.lengths[self.sorted_ids]
        max_lengths = np.minimum(lengths[:-1], lengths[1:])
        active = np.flatnonzero(max_lengths)
        for offset in range(MAX_WORD_LENGTH):
            active = active[
                self.letters[starts[active] + offset] == self.letters[starts[active + 1] + offset]
            ]
            prefix_lengths[active] += 1
            active = active[max_lengths[active] > offset + 1]
        return prefix_lengths

    def group_by_affix(self, length: int) -> NDArray[np.int32]:
        """Group ids (words,), equal for words that share the first `length` or last -`length` letters."""
        keys = np.zeros(len(self), np.uint64)
        for offset in range(abs(length)):
            indices = self.starts + (self.lengths - 1 - offset if length < 0 else offset)
            keys = keys * _HASH_MULTIPLIER + (self.letters.take(indices, mode="clip") + 1) * (
                offset < self.lengths
            )
        return np.unique(keys, return_inverse=True)[1].astype(np.int32)
