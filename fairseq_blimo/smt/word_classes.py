"""Word classes by the exchange algorithm (Kneser and Ney 1993), for a language model that generalizes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import kernel

_ITERATION_COUNT = 4
_MIN_COUNT = 4
"""A rarer word has too few contexts, and shares the class of the rare words with its affix."""
_AFFIX_LENGTH = 2
_MAX_TOKEN_COUNT = 2_000_000


class _Neighbors(NamedTuple):
    """Bigram counts, as sparse rows by word."""

    offsets: NDArray[np.int64]
    words: NDArray[np.int64]
    counts: NDArray[np.int64]


def cluster_words(text: Corpus, class_count: int) -> NDArray[np.int32]:
    """(words,) classes below `class_count` that maximize the likelihood of a class bigram model."""
    ids = text.ids[:_MAX_TOKEN_COUNT]
    is_rare = np.bincount(ids, minlength=len(text.vocabulary)) < _MIN_COUNT
    words = text.vocabulary.words
    candidates = [
        np.unique([word[affix] for word in words], return_inverse=True)[1]
        for affix in (slice(_AFFIX_LENGTH), slice(-_AFFIX_LENGTH, None))
    ]
    affixes = max(candidates, key=lambda affixes: _measure_context_information(ids, affixes, is_rare))
    units = np.unique(np.where(is_rare, len(words) + affixes, np.arange(len(words))), return_inverse=True)[1]
    sequence, unit_count = units[ids], units.max() + 1
    bigrams = csr_array((np.ones(len(ids), np.int64), (sequence, np.roll(sequence, -1))), (unit_count,) * 2)
    classes = (np.arange(unit_count) % class_count).astype(np.int32)
    class_bigrams = np.zeros((class_count, class_count), np.int64)
    np.add.at(class_bigrams, (classes[sequence], classes[np.roll(sequence, -1)]), 1)
    counts = np.arange(2 * len(ids) + 1)
    entropy_terms = (counts * np.log(np.maximum(counts, 1))).astype(np.float64)
    successors, predecessors = (
        _Neighbors(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)
        for matrix in (bigrams, bigrams.T.tocsr())
    )
    for _ in range(_ITERATION_COUNT):
        _exchange_words(
            successors, predecessors, classes, class_bigrams, class_bigrams.sum(axis=1), entropy_terms
        )
    return classes[units]


def _measure_context_information(
    ids: NDArray[np.int32], affixes: NDArray[np.int64], is_rare: NDArray[np.bool_]
) -> float:
    """Cross-validated log likelihood gain of predicting the neighbours of rare words from their affixes."""
    positions = np.flatnonzero(is_rare[ids[1:-1]]) + 1
    gain = 0.0
    for shift in (-1, 1):
        contexts, groups = np.minimum(ids[positions + shift], 100), affixes[ids[positions]]
        _, pairs, pair_counts = np.unique(groups * 101 + contexts, return_inverse=True, return_counts=True)
        prior = np.bincount(contexts)[contexts] / max(len(contexts), 1)
        gain += np.log((pair_counts[pairs] - 1 + 50 * prior) / (np.bincount(groups)[groups] + 49)).sum()
    return gain


@kernel
def _exchange_words(
    successors: _Neighbors,
    predecessors: _Neighbors,
    classes: NDArray[np.int32],
    class_bigrams: NDArray[np.int64],
    class_counts: NDArray[np.int64],
    entropy_terms: NDArray[np.float64],
) -> None:
    """Move each word to its best class. entropy_terms[n] is n log n."""
    class_count = len(class_counts)
    following, preceding = np.zeros(class_count, np.int64), np.zeros(class_count, np.int64)
    gains = np.zeros(class_count)
    for word in range(len(classes)):
        count = repeat_count = 0
        for index in range(successors.offsets[word], successors.offsets[word + 1]):
            count += successors.counts[index]
            if successors.words[index] == word:
                repeat_count = successors.counts[index]
            else:
                following[classes[successors.words[index]]] += successors.counts[index]
        for index in range(predecessors.offsets[word], predecessors.offsets[word + 1]):
            if predecessors.words[index] != word:
                preceding[classes[predecessors.words[index]]] += predecessors.counts[index]
        for sign in (-1, 1):
            own = classes[word]
            class_counts[own] += sign * count
            class_bigrams[own, own] += sign * repeat_count
            for other in range(class_count):
                class_bigrams[own, other] += sign * following[other]
                class_bigrams[other, own] += sign * preceding[other]
            if sign == 1:
                break
            for candidate in range(class_count):
                size, diagonal = class_counts[candidate], class_bigrams[candidate, candidate]
                gains[candidate] = 2 * (entropy_terms[size] - entropy_terms[size + count])
                # The loops below add to the diagonal twice, separately; this makes it one addition.
                added = following[candidate] + preceding[candidate] + repeat_count
                gains[candidate] += entropy_terms[diagonal + added] + entropy_terms[diagonal]
                gains[candidate] -= entropy_terms[diagonal + following[candidate]]
                gains[candidate] -= entropy_terms[diagonal + preceding[candidate]]
            for other in range(class_count):
                for candidate in range(class_count if following[other] else 0):
                    old = class_bigrams[candidate, other]
                    gains[candidate] += entropy_terms[old + following[other]] - entropy_terms[old]
                for candidate in range(class_count if preceding[other] else 0):
                    old = class_bigrams[other, candidate]
                    gains[candidate] += entropy_terms[old + preceding[other]] - entropy_terms[old]
            for candidate in range(class_count):
                if gains[candidate] > gains[classes[word]]:
                    classes[word] = candidate
        following[:], preceding[:] = 0, 0
