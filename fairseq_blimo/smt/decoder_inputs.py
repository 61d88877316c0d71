"""What the decoder searches: source spans, their translation options, and the target language models."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.language_model import LanguageModel, score_word
from fairseq_blimo.utils.runtime import kernel

NO_PHRASE = -1
MONOTONE, SWAP, DISCONTINUOUS = range(3)
ORIENTATION_COUNT = 3


class SourceSpans(NamedTuple):
    """The sentences to translate, as the source phrase of each span."""

    offsets: NDArray[np.int64]
    """(sentences + 1,) into the tokens."""
    phrases: NDArray[np.int32]
    """(tokens, longest phrase): [i, n] is the phrase of the n + 1 tokens from i, or NO_PHRASE."""
    is_ordered: NDArray[np.bool_]
    """(tokens,) the tokens that keep their order among themselves."""
    is_wall: NDArray[np.bool_] = np.empty(0, np.bool_)
    """(tokens,) the tokens that no phrase is moved across. It may be empty."""


class PhraseOptions(NamedTuple):
    """The translation options of source phrase p are offsets[p]:offsets[p + 1]."""

    offsets: NDArray[np.int64]
    word_offsets: NDArray[np.int64]
    """(options + 1,) into `words`. An option with no words deletes its source phrase."""
    words: NDArray[np.int32]
    """Ids of the word language model."""
    scores: NDArray[np.float32]
    """(options,) the weighted sum of all features that need no context."""
    orientation_scores: NDArray[np.float32] = np.empty((0, 2 * ORIENTATION_COUNT), np.float32)
    """(options, 6) by orientation to the previous phrase, then to the next. No rows: distance alone."""
    insertion_phrase: int = NO_PHRASE
    """The phrase whose options may be inserted with no source word."""


class TargetModels(NamedTuple):
    """A language model over words, and one over their classes, which a weight of 0 turns off."""

    word_model: LanguageModel
    word_weight: float
    class_model: LanguageModel
    class_weight: float
    word_classes: NDArray[np.int32]

    @classmethod
    def from_word_model(cls, model: LanguageModel, weight: float = 1.0) -> "TargetModels":
        return cls(model, float(weight), model, 0.0, np.empty(0, np.int32))


@kernel
def score_words(
    models: TargetModels, words: NDArray[np.int32], start: int, end: int, word_state: int, class_state: int
) -> tuple[float, int, int]:
    """The weighted log probability of words[start:end], and both models' next states."""
    total = 0.0
    for index in range(start, end):
        score, word_state = score_word(models.word_model, word_state, words[index] + 0)
        total += models.word_weight * score
        if models.class_weight:
            word_class = models.word_classes[words[index]] + 0
            score, class_state = score_word(models.class_model, class_state, word_class)
            total += models.class_weight * score
    return total, word_state, class_state
