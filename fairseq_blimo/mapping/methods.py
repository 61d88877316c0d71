"""The entry points for corpora and for vectors, which dispatch on the method."""

from dataclasses import dataclass, field

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.mapping.adversarial import AdversarialConfig, train_adversarial_mapping
from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig
from fairseq_blimo.mapping.cooccurrence.pipeline import map_by_cooccurrence
from fairseq_blimo.mapping.fasttext import EmbedConfig, embed
from fairseq_blimo.mapping.quality import estimate_vector_quality
from fairseq_blimo.mapping.result import MappingResult
from fairseq_blimo.mapping.seed_lexicon import build_seed_matrix
from fairseq_blimo.mapping.self_learning import SelfLearningConfig, train_self_learning_mapping
from fairseq_blimo.mapping.shared_space import SharedSpace, check_dimensions, extract_lexicons
from fairseq_blimo.mapping.transforms import VectorTransform
from fairseq_blimo.mapping.validation import check_tokenized
from fairseq_blimo.mapping.vectors import Vectors
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.selection import canonicalize_corpus
from fairseq_blimo.utils.arrays import center_and_normalize, normalize_rows
from fairseq_blimo.utils.csls import CSLS_NEIGHBORHOOD_SIZE

METHODS = ("counts", "self-learning", "adversarial")
METHODS_BY_OPTION = {
    **dict.fromkeys(("restarts", "rounds", "pairs-output"), ("counts",)),
    **dict.fromkeys(("top-k", "vocab-size"), ("self-learning", "adversarial")),
    **dict.fromkeys(("steps", "width", "rate"), ("adversarial",)),
    "loop-words": ("self-learning",),
    "seed-lexicon": ("counts", "self-learning"),
}
"""The options of `blimo map` that only some methods take."""


@dataclass(frozen=True, kw_only=True)
class MapConfig:
    """The method, and the settings of each method."""

    method: str = "counts"
    """One of METHODS."""
    seed: int = 0
    """The random seed."""
    top_k: int = 5
    """Translations per word extracted from mapped vectors. `counts` keeps every probable one."""
    counts: CooccurrenceConfig = field(default_factory=CooccurrenceConfig)
    self_learning: SelfLearningConfig = field(default_factory=SelfLearningConfig)
    adversarial: AdversarialConfig = field(default_factory=AdversarialConfig)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"unknown method {self.method!r}; choose from {', '.join(METHODS)}")


def map_texts(
    source: Corpus, target: Corpus, config: MapConfig | None = None, seed_lexicon: Lexicon | None = None
) -> MappingResult:
    """Induce a lexicon from two monolingual corpora. The vector methods train fastText first."""
    config = config or MapConfig()
    check_tokenized(source)
    check_tokenized(target)
    if config.method == "counts":
        return map_by_cooccurrence(source, target, config.counts, config.seed, seed_lexicon)
    # Refuse a bad seed lexicon before fastText is trained.
    _check_seed_lexicon_supported(config, seed_lexicon)
    build_seed_matrix(seed_lexicon, source.vocabulary.index, target.vocabulary.index)
    source_vectors, target_vectors = (
        embed(canonicalize_corpus(corpus), EmbedConfig(seed=config.seed)) for corpus in (source, target)
    )
    return map_vectors(source_vectors, target_vectors, config, seed_lexicon)


def map_vectors(
    source: Vectors, target: Vectors, config: MapConfig | None = None, seed_lexicon: Lexicon | None = None
) -> MappingResult:
    """Map two sets of word vectors into one space. The default method is self-learning."""
    config = config or MapConfig(method="self-learning")
    if config.method == "counts":
        raise InputError("the counts method needs text; for vectors use self-learning or adversarial")
    _check_seed_lexicon_supported(config, seed_lexicon)
    check_dimensions(source, target)
    if (word_count := min(len(source.words), len(target.words))) <= CSLS_NEIGHBORHOOD_SIZE:
        raise InputError(
            f"mapping needs vectors for more than {CSLS_NEIGHBORHOOD_SIZE} words per side, not {word_count}"
        )
    source_rows, target_rows = center_and_normalize(source.matrix), center_and_normalize(target.matrix)
    if config.method == "adversarial":
        rotation = train_adversarial_mapping(source.matrix, target.matrix, config.adversarial, config.seed)
        transforms = rotation, np.eye(len(rotation), dtype=np.float32)
    else:
        indices = ({word: row for row, word in enumerate(vectors.words)} for vectors in (source, target))
        seed_pairs = build_seed_matrix(seed_lexicon, *indices)
        initial_pairs = seed_pairs.nonzero() if seed_pairs.nnz else None
        transforms = train_self_learning_mapping(
            source_rows, target_rows, config.self_learning, config.seed, initial_pairs
        )
    space = SharedSpace(
        Vectors(source.words, source_rows @ transforms[0]),
        Vectors(target.words, target_rows @ transforms[1]),
        VectorTransform(transforms[0], normalize_rows(source.matrix).mean(axis=0)),
        VectorTransform(transforms[1], normalize_rows(target.matrix).mean(axis=0)),
    )
    lexicon, reverse_lexicon = extract_lexicons(space.source, space.target, config.top_k)
    quality = estimate_vector_quality(source_rows, target_rows, space)
    return MappingResult(lexicon=lexicon, reverse_lexicon=reverse_lexicon, quality=quality, space=space)


def _check_seed_lexicon_supported(config: MapConfig, seed_lexicon: Lexicon | None) -> None:
    if config.method == "adversarial" and seed_lexicon is not None:
        raise InputError("the adversarial method takes no seed lexicon; use counts or self-learning")
