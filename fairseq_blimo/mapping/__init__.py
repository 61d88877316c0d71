"""Lexicons from monolingual text or word vectors."""

from fairseq_blimo.mapping.methods import MapConfig, map_texts, map_vectors
from fairseq_blimo.mapping.result import MappingResult
from fairseq_blimo.mapping.shared_space import lexicon_from_vectors
from fairseq_blimo.mapping.transforms import read_transforms
from fairseq_blimo.mapping.vectors import Vectors, read_vectors, write_vectors
from fairseq_blimo.smt.decoder import SearchConfig
from fairseq_blimo.smt.word_by_word import WordByWord

__all__ = [
    "MapConfig",
    "MappingResult",
    "SearchConfig",
    "Vectors",
    "WordByWord",
    "lexicon_from_vectors",
    "map_texts",
    "map_vectors",
    "read_transforms",
    "read_vectors",
    "write_vectors",
]
