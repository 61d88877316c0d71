"""fastText vectors, trained by gensim on the project's tokens."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.mapping.vectors import Vectors
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import get_thread_count, show_progress

logger = logging.getLogger(__name__)

_GENSIM_MAX_SENTENCE_LENGTH = 10_000  # gensim silently truncates a longer sentence.


@dataclass(frozen=True, kw_only=True)
class EmbedConfig:
    """Settings of skip-gram fastText."""

    dimension: int = 100
    """The dimension of a vector."""
    epochs: int | None = None
    """None selects 5 to 20, so that training reads about `training_token_count` tokens."""
    min_count: int = 5
    """Rarer words get no vector."""
    window: int = 5
    """Context words on each side."""
    subwords: bool = True
    """Whether to add the vectors of a word's character 3- to 6-grams."""
    seed: int = 0
    """Training is reproducible only on one thread."""
    training_token_count: int = 20_000_000
    """A small corpus needs more epochs than fastText's 5 to converge."""
    learning_rate: float = 0.05
    """fastText's default; gensim's is lower."""
    subsampling_threshold: float = 1e-4
    """fastText's default; gensim's is higher."""
    buckets_per_word: int = 20
    """Sizes the n-gram hash table by the vocabulary, so that a small corpus needs little memory."""
    max_buckets: int = 2_000_000
    """fastText's default."""


def embed(corpus: Corpus, config: EmbedConfig | None = None) -> Vectors:
    """Train a vector for every word that occurs at least `min_count` times, most frequent first."""
    config = config or EmbedConfig()
    vocabulary = corpus.vocabulary.top(int((corpus.vocabulary.counts >= config.min_count).sum()))
    if len(vocabulary) < 2:
        raise InputError(f"{corpus.name} has fewer than two words that occur {config.min_count} times")
    if (corpus.lengths < 2).all():
        raise InputError(f"{corpus.name} has one word per line, so there are no contexts to train vectors on")
    epochs = config.epochs or int(np.clip(config.training_token_count // len(corpus.ids), 5, 20))
    model = import_extra("gensim.models", extra="embed").FastText(
        sg=1,
        vector_size=config.dimension,
        window=config.window,
        min_count=1,
        alpha=config.learning_rate,
        sample=config.subsampling_threshold,
        max_n=6 if config.subwords else 0,
        bucket=min(config.buckets_per_word * len(vocabulary), config.max_buckets),
        workers=get_thread_count(),
        seed=config.seed,
    )
    model.build_vocab_from_freq(dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)))
    logger.info("%s: training vectors for %d words, %d epochs", corpus.name, len(vocabulary), epochs)
    model.train(_ShuffledSentences(corpus, config.seed), total_words=len(corpus.ids), epochs=epochs)
    return Vectors(vocabulary.words, model.wv[vocabulary.words])


class _ShuffledSentences:
    """The corpus as lists of tokens, reshuffled for each epoch."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._corpus, self._rng = corpus, np.random.default_rng(seed)

    def __iter__(self) -> Iterator[list[str]]:
        words, offsets = np.array(self._corpus.vocabulary.words, object), self._corpus.offsets
        for index in show_progress(self._rng.permutation(len(self._corpus)), "training vectors"):
            for start in range(offsets[index], offsets[index + 1], _GENSIM_MAX_SENTENCE_LENGTH):
                stop = min(start + _GENSIM_MAX_SENTENCE_LENGTH, offsets[index + 1])
                yield words[self._corpus.ids[start:stop]].tolist()
