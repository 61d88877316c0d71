"""Spelling similarity between two vocabularies: identical strings, numerals, names and cognates."""

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from fairseq_blimo.mapping.cooccurrence.config import SpellingConfig
from fairseq_blimo.utils.sparse import SparseMatrix, build_sparse_matrix, scale_matrix
from fairseq_blimo.utils.sparse_search import search_sparse_neighbors


def compute_spelling_similarity(
    source_words: list[str], target_words: list[str], config: SpellingConfig
) -> SparseMatrix:
    """(source words, target words) from 0, chance similarity, to 1, identical except for case and accents."""
    source_forms, target_forms = (
        np.array([_normalize_word(word, config.max_word_length) for word in words], object)
        for words in (source_words, target_words)
    )
    source_trigrams, target_trigrams = _build_trigram_vectors(source_forms, target_forms)
    limits = config.candidate_count, config.max_postings
    forward = search_sparse_neighbors(source_trigrams, target_trigrams, *limits)
    backward = search_sparse_neighbors(target_trigrams, source_trigrams, *limits)
    forward_slots, backward_slots = np.nonzero(forward.scores), np.nonzero(backward.scores)
    shape = len(source_words), len(target_words)
    source_ids, target_ids = build_sparse_matrix(
        np.r_[forward_slots[0], backward.indices[backward_slots]],
        np.r_[forward.indices[forward_slots], backward_slots[0]],
        1.0,
        shape,
    ).nonzero()

    similarities = cpdist(
        source_forms[source_ids], target_forms[target_ids], scorer=Indel.normalized_similarity
    )
    above_chance = (similarities - config.chance_similarity) / (1 - config.chance_similarity)
    is_numeral = np.array([form[0].isdigit() for form in source_forms])[source_ids]
    scores = np.maximum(np.where(is_numeral, similarities == 1, above_chance), 0)  # Numerals must be equal.
    reliabilities = [
        min(1, len(form.encode()) / config.reliable_length) if form.isalpha() else 1 for form in source_forms
    ]
    return scale_matrix(build_sparse_matrix(source_ids, target_ids, scores, shape), np.array(reliabilities))


def _normalize_word(word: str, max_length: int) -> str:
    """Truncate, remove case, accents and full-width forms, and convert digits to ASCII."""
    if word.isascii():
        return word[:max_length].lower()
    decomposed = unicodedata.normalize("NFKD", word[:max_length].casefold())
    base_characters = (character for character in decomposed if not unicodedata.combining(character))
    return "".join(str(unicodedata.decimal(character, character)) for character in base_characters) or word


def _build_trigram_vectors(*vocabularies: NDArray[Any]) -> list[SparseMatrix]:
    """For each vocabulary, (words, trigrams) counts scaled to about unit norm. The columns are shared."""
    trigram_index: dict[str, int] = {}
    coordinates = []
    for words in vocabularies:
        padded_words = [f" {word} " for word in words]
        trigrams = (word[n : n + 3] for word in padded_words for n in range(len(word) - 2))
        columns = np.array([trigram_index.setdefault(trigram, len(trigram_index)) for trigram in trigrams])
        coordinates.append((np.array([len(word) for word in words]), columns))
    matrices = []
    for lengths, columns in coordinates:
        rows, shape = np.repeat(np.arange(len(lengths)), lengths), (len(lengths), len(trigram_index))
        matrices.append(scale_matrix(build_sparse_matrix(rows, columns, 1.0, shape), lengths**-0.5))
    return matrices
