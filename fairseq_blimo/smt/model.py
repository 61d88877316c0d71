"""A trained phrase-based model, and its file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.backoff import RelatedWordIndex
from fairseq_blimo.smt.decoder_inputs import TargetModels
from fairseq_blimo.smt.features import Feature
from fairseq_blimo.smt.language_model import LanguageModel
from fairseq_blimo.smt.phrase_table import PhraseTable
from fairseq_blimo.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False, kw_only=True)
class SmtModel:
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    phrase_table: PhraseTable
    max_phrase_length: int
    word_model: LanguageModel
    class_model: LanguageModel
    word_classes: NDArray[np.int32]
    """(target words + 2,) each word's id in `class_model`."""
    copy_counts: NDArray[np.int64]
    """(source words,) occurrences whose target sentence has the same word."""
    inflects_by_prefix: bool
    """Whether source words that end alike, not those that begin alike, have the closer translations."""
    weights: NDArray[np.float64]
    """(features,)"""
    window: int
    """As in `SearchConfig`."""

    @property
    def target_models(self) -> TargetModels:
        word_weight, class_weight = self.weights[[Feature.WORD_MODEL, Feature.CLASS_MODEL]].tolist()
        return TargetModels(self.word_model, word_weight, self.class_model, class_weight, self.word_classes)

    @cached_property
    def related_words(self) -> RelatedWordIndex:
        return RelatedWordIndex(self.source_vocabulary.words, self.inflects_by_prefix)

    def save(self, path: Path) -> None:
        """Write an uncompressed .npz file; a compound field is stored as the arrays "field.member"."""
        arrays: dict[str, Any] = {}
        for name in self.__dataclass_fields__:
            value = getattr(self, name)
            if isinstance(value, Vocabulary):
                text = "\n".join(value.words).encode()
                arrays |= {f"{name}.words": np.frombuffer(text, np.uint8), f"{name}.counts": value.counts}
            elif isinstance(value, PhraseTable | LanguageModel):
                arrays |= {f"{name}.{member}": array for member, array in value._asdict().items()}
            else:
                arrays[name] = value
        np.savez(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> "SmtModel":
        values: dict[str, Any] = {}
        with np.load(path) as arrays:
            for name, field in cls.__dataclass_fields__.items():
                if field.type is Vocabulary:
                    words = arrays[f"{name}.words"].tobytes().decode().split("\n")
                    values[name] = Vocabulary(words, arrays[f"{name}.counts"])
                elif field.type in (PhraseTable, LanguageModel):
                    values[name] = field.type(*(arrays[f"{name}.{member}"] for member in field.type._fields))
                else:
                    values[name] = arrays[name].item() if field.type in (int, bool) else arrays[name]
        return cls(**values)
