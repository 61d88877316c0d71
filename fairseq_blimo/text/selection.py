"""Subsets of a corpus, and its canonical form, which is independent of line order."""

import zlib
from dataclasses import replace

import numpy as np

from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.vocabulary import Vocabulary
from fairseq_blimo.utils.arrays import IntArray
from fairseq_blimo.utils.ragged import compute_offsets, expand_ranges, expand_rows

_MAX_SENTENCE_LENGTH = 200


def canonicalize_corpus(corpus: Corpus) -> Corpus:
    """Deduplicate the lines and sort them by hash, so that order and ids depend only on content.

    Lines longer than 200 tokens are split, which bounds the work per sentence.
    """
    corpus = build_ranked_corpus(corpus.ids, corpus.offsets, corpus.vocabulary.words, corpus.name)
    positions = expand_ranges(np.zeros_like(corpus.lengths), corpus.lengths) % _MAX_SENTENCE_LENGTH
    starts = np.flatnonzero(positions == 0)
    hashes = (corpus.ids.astype(np.uint64) << np.uint64(8)) + positions.astype(np.uint64) + np.uint64(1)
    for _ in range(2):
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    _, line_indices = np.unique(np.add.reduceat(hashes, starts), return_index=True)
    return take_sentences(replace(corpus, offsets=np.r_[starts, len(positions)]), line_indices)


def take_sentences(corpus: Corpus, line_indices: IntArray) -> Corpus:
    """The sentences at `line_indices`, in that order, with a new vocabulary."""
    tokens, lengths = expand_rows(corpus.offsets, line_indices)
    return build_ranked_corpus(
        corpus.ids[tokens], compute_offsets(lengths), corpus.vocabulary.words, corpus.name
    )


def sample_sentences(corpus: Corpus, token_count: int, rng: np.random.Generator) -> Corpus:
    """Random sentences with about `token_count` tokens in total. Ids and vocabulary are unchanged."""
    return corpus.select(rng.random(len(corpus)) * len(corpus.ids) < token_count)


def build_ranked_corpus(ids: IntArray, offsets: IntArray, words: list[str], name: str) -> Corpus:
    """Renumber `ids`, which index `words`, by descending frequency, and drop the unused words.

    Ties are broken by a hash of the word, because first occurrence would depend on line order.
    """
    counts = np.bincount(ids, minlength=len(words))
    hashes = np.array([zlib.crc32(word.encode()) for word in words])
    order = np.lexsort((np.argsort(np.argsort(np.array(words, object))), hashes, -counts))
    new_ids = np.argsort(order).astype(np.int32)
    order = order[: np.count_nonzero(counts)]
    vocabulary = Vocabulary([words[old_id] for old_id in order.tolist()], counts[order])
    return Corpus(new_ids[ids], offsets.astype(np.int64), vocabulary, name)
