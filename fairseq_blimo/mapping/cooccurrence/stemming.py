"""Prefix stemming, and the projection of word pairs to stem pairs and back."""

from typing import NamedTuple

import numpy as np

from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig, StemmingConfig
from fairseq_blimo.segmentation.markers import is_affix
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.selection import build_ranked_corpus
from fairseq_blimo.utils.sparse import (
    SparseMatrix,
    build_sparse_matrix,
    keep_top_k_per_row,
    keep_top_k_per_row_or_column,
    normalize_row_sums,
    prune_below,
    scale_matrix,
    transpose_matrix,
)


class StemmedCorpus(NamedTuple):
    """A corpus in which each word, with its affix tokens, is replaced by its prefix."""

    corpus: Corpus
    token_stem_counts: SparseMatrix
    """(tokens, stems) how often each token of the original vocabulary is part of each stem."""


def stem_corpus(corpus: Corpus, config: StemmingConfig) -> StemmedCorpus:
    """A word gets the same stem however it was segmented. A numeral is its own stem."""
    tokens = corpus.vocabulary.words
    is_large = len(corpus.ids) >= config.large_corpus_token_count
    prefix_length = config.large_corpus_prefix_length if is_large else config.prefix_length
    is_continuation = np.array([is_affix(token) for token in tokens])[corpus.ids]
    is_continuation[corpus.offsets[:-1]] = False
    word_starts = np.flatnonzero(~is_continuation)
    token_counts = np.diff(word_starts, append=len(is_continuation))

    # Join affixes to their word one position at a time; each adds at least one character.
    surface_forms, form_ids = list(tokens), corpus.ids[word_starts].astype(np.int64)
    for position in range(1, prefix_length):
        extended = np.flatnonzero(token_counts > position)
        keys = form_ids[extended] * len(tokens) + corpus.ids[word_starts[extended] + position]
        unique_keys, key_indices = np.unique(keys, return_inverse=True)
        form_ids[extended] = len(surface_forms) + key_indices
        surface_forms += [
            surface_forms[key // len(tokens)] + tokens[key % len(tokens)][2:] for key in unique_keys.tolist()
        ]

    stem_index: dict[str, int] = {}
    stems = (form if form[0].isdigit() else form.lower()[:prefix_length] for form in surface_forms)
    stem_ids = np.array([stem_index.setdefault(stem, len(stem_index)) for stem in stems])[form_ids]
    offsets = np.searchsorted(word_starts, corpus.offsets)
    stemmed = build_ranked_corpus(stem_ids, offsets, list(stem_index), corpus.name)
    shape = len(tokens), len(stemmed.vocabulary)
    counts = build_sparse_matrix(corpus.ids, np.repeat(stemmed.ids, token_counts), 1.0, shape)
    return StemmedCorpus(stemmed, counts)


def project_to_stems(word_pairs: SparseMatrix, source: StemmedCorpus, target: StemmedCorpus) -> SparseMatrix:
    """(source stems, target stems) weights in [0, 1] from those of word pairs."""
    source_stems, target_stems = (normalize_row_sums(side.token_stem_counts) for side in (source, target))
    return (transpose_matrix(source_stems) @ word_pairs @ target_stems).minimum(1)


def project_to_words(
    stem_matching: SparseMatrix,
    source: StemmedCorpus,
    target: StemmedCorpus,
    form_exponent: float,
    config: CooccurrenceConfig,
) -> SparseMatrix:
    """Pair the words whose stems match, weighting each by p(stem | word) p(word | stem) ** form_exponent."""
    source_weights, target_weights = (
        keep_top_k_per_row(normalize_row_sums(counts), config.stems_per_token)
        * scale_matrix(counts, column_factors=1 / corpus.vocabulary.counts).power(form_exponent)
        for corpus, counts in (source, target)
    )
    projected = source_weights @ prune_below(stem_matching, config.min_stem_match) @ target_weights.T
    projected = prune_below(projected, config.min_projected_match)
    return keep_top_k_per_row_or_column(projected, config.projected_top_k)
