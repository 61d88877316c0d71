"""Find given phrases, as tokens with spaces between them, in a corpus."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.vocabulary import Vocabulary
from fairseq_blimo.utils.runtime import call_in_parallel, kernel

_Indices: TypeAlias = NDArray[np.int64]


def extend_vocabulary(corpus: Corpus, phrases: list[str]) -> Corpus:
    """Append the `phrases` that the vocabulary lacks, with their counts. The tokens do not change."""
    vocabulary = corpus.vocabulary
    new_phrases = [phrase for phrase in dict.fromkeys(phrases) if phrase not in vocabulary.index]
    if not new_phrases:
        return corpus
    counts = [len(sentences) for sentences in find_phrase_sentences(corpus, new_phrases)]
    return replace(
        corpus, vocabulary=Vocabulary(vocabulary.words + new_phrases, np.append(vocabulary.counts, counts))
    )


def count_cooccurrences(bitext: Bitext, sources: list[str], targets: list[str]) -> tuple[_Indices, _Indices]:
    """For each phrase pair, the number of sentence pairs with both, and an example.

    The example is the shortest of those sentences, or else of those with the source phrase, or else -1.
    """
    counts, examples, lengths = (
        np.zeros(len(sources), np.int64),
        np.full(len(sources), -1),
        bitext.source.lengths,
    )
    occurrences = call_in_parallel(
        lambda: find_phrase_sentences(bitext.source, sources),
        lambda: find_phrase_sentences(bitext.target, targets),
    )
    for row, (source_sentences, target_sentences) in enumerate(zip(*occurrences, strict=True)):
        common = np.intersect1d(source_sentences, target_sentences)
        counts[row], candidates = len(common), common if len(common) else source_sentences
        if len(candidates):
            examples[row] = candidates[lengths[candidates].argmin()]
    return counts, examples


def find_phrase_sentences(corpus: Corpus, phrases: list[str]) -> list[_Indices]:
    """For each phrase, the sentence of each of its occurrences."""
    if not phrases:
        return []
    ids, vocabulary = corpus.ids, corpus.vocabulary
    encoded = [[vocabulary.index.get(token, -1) for token in phrase.split(" ")] for phrase in phrases]
    # The search starts from each phrase's rarest word, whose id is highest.
    is_indexed = np.zeros(len(vocabulary), np.bool_)
    is_indexed[[max(word_ids) for word_ids in encoded if min(word_ids) >= 0]] = True
    tokens = np.empty(len(ids), np.int64)  # Only the pages that are written take memory.
    tokens = tokens[: _find_tokens(ids, is_indexed, tokens)]
    token_sentences = np.searchsorted(corpus.offsets, tokens, "right") - 1
    order = np.argsort(ids[tokens], kind="stable")
    tokens, token_sentences = tokens[order], token_sentences[order]
    rarest_ids = np.array(list(map(max, encoded)))
    bounds = np.searchsorted(ids[tokens], np.column_stack((rarest_ids, rarest_ids + 1))).tolist()

    results = []
    for word_ids, (first, last) in zip(encoded, bounds, strict=True):
        starts, sentences = (
            tokens[first:last] - word_ids.index(max(word_ids)),
            token_sentences[first:last].copy(),
        )
        results.append(sentences[: _match_phrase(ids, corpus.offsets, np.array(word_ids), starts, sentences)])
    return results


@kernel
def _find_tokens(ids: NDArray[np.int32], is_indexed: NDArray[np.bool_], tokens: _Indices) -> int:
    """Write to `tokens` the indices of the tokens whose word `is_indexed`, and return their count."""
    token_count = 0
    for token in range(len(ids)):
        if is_indexed[np.uint32(ids[token])]:
            tokens[token_count] = token
            token_count += 1
    return token_count


@kernel
def _match_phrase(
    ids: NDArray[np.int32], offsets: _Indices, phrase: _Indices, starts: _Indices, sentences: _Indices
) -> int:
    """Compact `sentences` to those with `phrase` at their token index in `starts`; return their count."""
    match_count = 0
    for index in range(len(starts)):
        start, sentence = starts[index], sentences[index]
        is_match = offsets[sentence] <= start <= offsets[sentence + 1] - len(phrase)
        for offset in range(len(phrase)):
            is_match = is_match and ids[start + offset] == phrase[offset]
        sentences[match_count] = sentence
        match_count += is_match
    return match_count
