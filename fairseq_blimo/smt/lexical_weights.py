"""Scores of a phrase pair from its word pairs, at three levels: words, stems and character n-grams.

On a small corpus most words occur once or twice. Stems and n-grams pool the evidence of related forms.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairseq_blimo.smt.features import STORED_FEATURE_COUNT, Feature
from fairseq_blimo.smt.phrase_extraction import TokenLinks
from fairseq_blimo.smt.phrase_keys import NO_KEY, iterate_span_keys
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.vocabulary import Vocabulary
from fairseq_blimo.utils.ragged import compute_offsets, expand_offsets
from fairseq_blimo.utils.runtime import kernel

NO_WORD = -1
COPY_MASK, LINK_MASK = range(2)
_MIN_LINK_PROBABILITY = 0.05
_LEVEL_COUNT = 3
_FIRST_FEATURE, _EXPECTED_CHARACTERS = int(Feature.FORWARD_WORDS), int(Feature.EXPECTED_CHARACTERS)
_UNLINKED_SOURCE, _UNLINKED_TARGET = int(Feature.UNLINKED_SOURCE_WORDS), int(Feature.UNLINKED_TARGET_WORDS)
_MAX_NULL_RATE = 0.25
_STEM_LENGTH = 4
_NGRAM_LENGTHS = range(3, 7)
_COUNT_SMOOTHING = 1.0
_MIN_PROBABILITY = 1e-4


class LexicalTable(NamedTuple):
    """The linked word pairs, as sparse rows by source word."""

    offsets: NDArray[np.int64]
    targets: NDArray[np.int32]
    probabilities: NDArray[np.float32]
    """(pairs, 6): forward and backward at each level, in the order of `Feature`."""
    source_null: NDArray[np.float32]
    """(source words,) the probability of a word with no counterpart."""
    target_null: NDArray[np.float32]
    source_needs_link: NDArray[np.bool_]
    """(source words,) the words that nearly always have a counterpart."""
    target_needs_link: NDArray[np.bool_]
    target_lengths: NDArray[np.int32]
    identical_targets: NDArray[np.int32]
    """(source words,) the target word of the same spelling, or NO_WORD."""
    is_source_placeholder: NDArray[np.bool_]
    is_target_placeholder: NDArray[np.bool_]


def train_lexical_table(
    source: Corpus, target: Corpus, alignments: Sequence[TokenLinks], placeholders: Collection[str]
) -> LexicalTable:
    """Estimate from the mean link counts of `alignments`."""
    vocabularies = source.vocabulary, target.vocabulary
    tokens = [np.concatenate(side) for side in zip(*alignments, strict=True)]
    weights = np.full(len(tokens[0]), 1 / len(alignments), np.float32)
    links = csr_array(
        (weights, (source.ids[tokens[0]], target.ids[tokens[1]])), tuple(map(len, vocabularies))
    )
    words = expand_offsets(links.indptr), links.indices
    counts = [np.bincount(text.ids, minlength=len(text.vocabulary)) for text in (source, target)]

    stems = [
        np.unique([word[:_STEM_LENGTH] for word in side.words], return_inverse=True)[1]
        for side in vocabularies
    ]
    stem_pairs = np.unique(stems[0][words[0]] * len(stems[1]) + stems[1][words[1]], return_inverse=True)[1]
    stem_links = np.bincount(stem_pairs, links.data)[stem_pairs]
    probabilities = np.empty((links.nnz, 2 * _LEVEL_COUNT), np.float32)
    for given in (0, 1):
        probabilities[:, given] = links.data / (counts[given] + _COUNT_SMOOTHING)[words[given]]
        stem_counts = np.bincount(stems[given], counts[given]) + _COUNT_SMOOTHING
        probabilities[:, 2 + given] = stem_links / stem_counts[stems[given]][words[given]]
        probabilities[:, 4 + given] = _compute_ngram_overlaps(
            words[given], words[1 - given], probabilities[:, given], vocabularies[1 - given]
        )

    null_probabilities, needs_link = [], []
    for text, linked_tokens in zip((source, target), zip(*alignments, strict=True), strict=True):
        unaligned = np.concatenate([np.delete(text.ids, linked) for linked in linked_tokens])
        null_counts = np.bincount(unaligned, minlength=len(text.vocabulary)) / len(alignments)
        null_probabilities.append((null_counts / len(text.ids) + _MIN_PROBABILITY).astype(np.float32))
        needs_link.append(
            null_counts + 1 < _MAX_NULL_RATE * (np.bincount(text.ids, minlength=len(null_counts)) + 1)
        )
    return LexicalTable(
        links.indptr.astype(np.int64),
        links.indices.astype(np.int32),
        probabilities,
        null_probabilities[0],
        null_probabilities[1],
        needs_link[0],
        needs_link[1],
        np.fromiter(map(len, target.vocabulary.words), np.int32),
        np.array([target.vocabulary.index.get(word, NO_WORD) for word in source.vocabulary.words], np.int32),
        np.array([word in placeholders for word in source.vocabulary.words]),
        np.array([word in placeholders for word in target.vocabulary.words]),
    )


def _compute_ngram_overlaps(
    given_words: NDArray[Any], words: NDArray[Any], probabilities: NDArray[np.float32], vocabulary: Vocabulary
) -> NDArray[np.float32]:
    """For each word pair, the expected share of the word's n-grams in the translation of the given word."""
    text = "".join(f" {word} " for word in vocabulary.words)
    characters = np.frombuffer(text.encode("utf-32-le"), np.int32)
    lengths = np.fromiter(map(len, vocabulary.words), np.int64) + 2
    span_keys = list(iterate_span_keys(characters, compute_offsets(lengths), _NGRAM_LENGTHS[-1]))
    keys = np.stack(span_keys[_NGRAM_LENGTHS[0] - 1 :], axis=1)
    is_ngram = keys != NO_KEY
    distinct_keys, ngrams = np.unique(keys[is_ngram], return_inverse=True)
    ngram_offsets = compute_offsets(is_ngram.sum(axis=1))[compute_offsets(lengths)]

    order, overlaps = np.argsort(given_words, kind="stable"), np.empty(len(words), np.float32)
    row_offsets = compute_offsets(np.bincount(given_words))
    expected_counts = np.zeros(len(distinct_keys), np.float32)
    words, probabilities = words.astype(np.int32), probabilities.copy()
    _fill_overlaps(row_offsets, order, words, probabilities, ngram_offsets, ngrams, expected_counts, overlaps)
    return overlaps


@kernel
def _fill_overlaps(
    row_offsets: NDArray[np.int64],
    order: NDArray[np.int64],
    words: NDArray[np.int32],
    probabilities: NDArray[np.float32],
    ngram_offsets: NDArray[np.int64],
    ngrams: NDArray[np.int64],
    expected_counts: NDArray[np.float32],
    overlaps: NDArray[np.float32],
) -> None:
    """Given word n owns the pairs order[row_offsets[n]:row_offsets[n + 1]]. `expected_counts` is zeroed."""
    for row in range(len(row_offsets) - 1):
        pairs = order[row_offsets[row] : row_offsets[row + 1]]
        for pair in pairs:
            for index in range(ngram_offsets[words[pair]], ngram_offsets[words[pair] + 1]):
                expected_counts[ngrams[index]] += probabilities[pair]
        for pair in pairs:
            first, last, total = ngram_offsets[words[pair]], ngram_offsets[words[pair] + 1], 0.0
            for index in range(first, last):
                total += min(expected_counts[ngrams[index]], 1.0)
            overlaps[pair] = total / (last - first)
        for pair in pairs:
            for index in range(ngram_offsets[words[pair]], ngram_offsets[words[pair] + 1]):
                expected_counts[ngrams[index]] = 0


class PairScores(NamedTuple):
    features: NDArray[np.float32]
    """(pairs, STORED_FEATURE_COUNT), with only the lexical columns filled."""
    alignments: NDArray[np.int8]
    masks: NDArray[np.uint8]
    """These two as in `PhraseTable`."""
    keeps_placeholders: NDArray[np.bool_]
    """(pairs,) both sides have the same placeholders in the same order."""
    keeps_content: NDArray[np.bool_]
    """(pairs,) every word that needs a link has one, so that no meaning is lost or invented."""


def score_phrase_pairs(
    table: LexicalTable, sources: NDArray[np.int32], word_offsets: NDArray[np.int64], words: NDArray[np.int32]
) -> PairScores:
    """Pair n has the source words sources[n] and the targets words[word_offsets[n]:word_offsets[n + 1]]."""
    scores = PairScores(
        np.zeros((len(sources), STORED_FEATURE_COUNT), np.float32),
        np.full(len(words), -1, np.int8),
        np.zeros((len(sources), 2), np.uint8),
        np.ones(len(sources), np.bool_),
        np.ones(len(sources), np.bool_),
    )
    _fill_lexical_weights(table, sources, word_offsets, words, scores)
    _check_placeholders(table, sources, word_offsets, words, scores)
    return scores


@kernel
def _find_sorted(values: NDArray[np.int32], start: int, end: int, value: int) -> int:
    """The index of `value` in the sorted values[start:end], or -1."""
    while end - start > 1:
        middle = (start + end) >> 1
        start, end = (middle, end) if values[middle] <= value else (start, middle)
    return start if start < end and values[start] == value else -1


@kernel
def _fill_lexical_weights(
    table: LexicalTable,
    sources: NDArray[np.int32],
    word_offsets: NDArray[np.int64],
    words: NDArray[np.int32],
    scores: PairScores,
) -> None:
    """A word's probability is the sum over the other side's words, so no one alignment is assumed."""
    features, source_length = scores.features, sources.shape[1]
    forward, backward = np.empty(_LEVEL_COUNT), np.empty((source_length, _LEVEL_COUNT))
    products = np.empty(2 * _LEVEL_COUNT)
    for pair in range(len(sources)):
        backward[:], products[:] = 0.0, 1.0
        copy_mask = link_mask = 0
        for index in range(word_offsets[pair], word_offsets[pair + 1]):
            word, best_strength, linked_positions, forward[:] = words[index], 0.0, 0, 0.0
            for position in range(source_length):
                source_word, strength = sources[pair, position], 0.0
                row = _find_sorted(
                    table.targets, table.offsets[source_word], table.offsets[source_word + 1], word
                )
                if row >= 0:
                    for level in range(_LEVEL_COUNT):
                        forward[level] += table.probabilities[row, 2 * level]
                        backward[position, level] += table.probabilities[row, 2 * level + 1]
                    strength = table.probabilities[row, 0] * table.probabilities[row, 1]
                    is_link = (
                        max(table.probabilities[row, 0], table.probabilities[row, 1]) >= _MIN_LINK_PROBABILITY
                    )
                    linked_positions |= is_link << position
                if table.identical_targets[source_word] == word and not copy_mask >> position & 1:
                    strength, linked_positions = np.inf, linked_positions | 1 << position
                if strength > best_strength:
                    best_strength, scores.alignments[index] = strength, position
            link_mask |= linked_positions
            if best_strength == np.inf:
                copy_mask |= 1 << scores.alignments[index]
            if not linked_positions:
                features[pair, _UNLINKED_TARGET] += 1
                scores.keeps_content[pair] &= not table.target_needs_link[word]
            for level in range(_LEVEL_COUNT):
                products[2 * level] *= min(forward[level] + table.target_null[word], 1.0)
            features[pair, _EXPECTED_CHARACTERS] += min(forward[-1], 1.0) * table.target_lengths[word]
        for position in range(source_length):
            source_word = sources[pair, position]
            if not link_mask >> position & 1:
                features[pair, _UNLINKED_SOURCE] += 1
                scores.keeps_content[pair] &= not table.source_needs_link[source_word]
            for level in range(_LEVEL_COUNT):
                products[2 * level + 1] *= min(
                    backward[position, level] + table.source_null[source_word], 1.0
                )
        for column in range(len(products)):
            features[pair, _FIRST_FEATURE + column] = np.log(products[column])
        scores.masks[pair, COPY_MASK], scores.masks[pair, LINK_MASK] = copy_mask, link_mask


def _check_placeholders(
    table: LexicalTable,
    sources: NDArray[np.int32],
    word_offsets: NDArray[np.int64],
    words: NDArray[np.int32],
    scores: PairScores,
) -> None:
    """Both sides have equally many placeholders, and the nth of each is the same token."""
    source_pairs, positions = np.nonzero(table.is_source_placeholder[sources])
    indices = np.flatnonzero(table.is_target_placeholder[words])
    target_pairs = np.searchsorted(word_offsets, indices, "right") - 1
    is_valid = scores.keeps_placeholders
    is_valid &= np.bincount(source_pairs, minlength=len(sources)) == np.bincount(
        target_pairs, minlength=len(sources)
    )
    expected = table.identical_targets[sources[source_pairs, positions]][is_valid[source_pairs]]
    is_compared = is_valid[target_pairs]
    is_valid[target_pairs[is_compared][words[indices[is_compared]] != expected]] = False
