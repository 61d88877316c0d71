"""The features of the log-linear model, and the weights that tuning starts from."""

from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray


class Feature(IntEnum):
    """Columns of a feature matrix. Forward is target given source; probabilities are natural logarithms."""

    # Stored for each phrase pair.
    FORWARD_PHRASE = 0
    BACKWARD_PHRASE = auto()
    FORWARD_WORDS = auto()
    BACKWARD_WORDS = auto()
    FORWARD_STEMS = auto()
    BACKWARD_STEMS = auto()
    FORWARD_NGRAMS = auto()
    BACKWARD_NGRAMS = auto()
    EXPECTED_CHARACTERS = auto()
    PAIR_RARITY = auto()
    SOURCE_RARITY = auto()
    DICTIONARY = auto()
    UNLINKED_SOURCE_WORDS = auto()
    UNLINKED_TARGET_WORDS = auto()
    UNBALANCED_MARKS = auto()
    # Of an option for one span of the input.
    PHRASES = auto()
    WORDS = auto()
    CHARACTERS = auto()
    DELETIONS = auto()
    COPIES = auto()
    COPY_RATE = auto()
    COPIED_NAMES = auto()
    COPIED_NAME_PARTS = auto()
    BACKOFFS = auto()
    BACKOFF_DISTANCE = auto()
    # Of a whole derivation.
    WORD_MODEL = auto()
    CLASS_MODEL = auto()
    DISTORTION = auto()
    PREVIOUS_MONOTONE = auto()
    PREVIOUS_SWAP = auto()
    PREVIOUS_DISCONTINUOUS = auto()
    NEXT_MONOTONE = auto()
    NEXT_SWAP = auto()
    NEXT_DISCONTINUOUS = auto()


STORED_FEATURE_COUNT = int(Feature.PHRASES)
OPTION_FEATURE_COUNT = int(Feature.WORD_MODEL)
ORIENTATION_FEATURES = slice(Feature.PREVIOUS_MONOTONE, len(Feature))

_DEFAULT_WEIGHTS = {
    Feature.FORWARD_PHRASE: 0.29,
    Feature.BACKWARD_PHRASE: 0.27,
    Feature.FORWARD_WORDS: 0.01,
    Feature.BACKWARD_WORDS: 0.09,
    Feature.FORWARD_STEMS: 0.17,
    Feature.BACKWARD_STEMS: -0.03,
    Feature.FORWARD_NGRAMS: 0.15,
    Feature.BACKWARD_NGRAMS: 0.2,
    Feature.EXPECTED_CHARACTERS: 0.61,
    Feature.PAIR_RARITY: 0.13,
    Feature.SOURCE_RARITY: -0.41,
    Feature.DICTIONARY: 2.0,
    Feature.UNLINKED_SOURCE_WORDS: -0.39,
    Feature.UNLINKED_TARGET_WORDS: 0.06,
    Feature.UNBALANCED_MARKS: -2.21,
    Feature.PHRASES: 0.54,
    Feature.WORDS: 1.89,
    Feature.CHARACTERS: 0.03,
    Feature.DELETIONS: -1.16,
    Feature.COPIES: -2.51,
    Feature.COPY_RATE: 0.87,
    Feature.COPIED_NAMES: 3.29,
    Feature.COPIED_NAME_PARTS: 1.61,
    Feature.BACKOFFS: -1.74,
    Feature.BACKOFF_DISTANCE: -4.69,
    Feature.WORD_MODEL: 0.48,
    Feature.CLASS_MODEL: 0.27,
    Feature.DISTORTION: 0.21,
    Feature.PREVIOUS_MONOTONE: 0.41,
    Feature.PREVIOUS_SWAP: 0.13,
    Feature.PREVIOUS_DISCONTINUOUS: 0.38,
    Feature.NEXT_MONOTONE: 0.29,
    Feature.NEXT_SWAP: 0.28,
    Feature.NEXT_DISCONTINUOUS: 0.38,
}


def get_default_weights() -> NDArray[np.float64]:
    """(features,) the mean of the weights tuned on the validation sets of six language pairs."""
    return np.array([_DEFAULT_WEIGHTS[feature] for feature in Feature])
