"""sentencepiece's byte-pair encoding, the baseline, as another way to cut words."""

import io
from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.segmentation.storage import Arrays
from fairseq_blimo.segmentation.words import Cuts

_WORD_START = "\u2581"


class Bpe:
    def __init__(self, model: bytes) -> None:
        self._model = model
        self._processor = import_extra("sentencepiece", extra="bpe").SentencePieceProcessor(model_proto=model)

    @classmethod
    def train(cls, counts: Mapping[str, int], vocab_size: int) -> "Bpe":
        """Learn at most `vocab_size` pieces from the counts of `fold`ed words."""
        least = len(set().union(*counts)) + 2
        if vocab_size < least:
            raise InputError(f"the text's letters alone need a vocabulary size of {least}, not {vocab_size}")
        model = io.BytesIO()
        import_extra("sentencepiece", extra="bpe").SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in counts.items()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=vocab_size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    def cut(self, words: Sequence[str]) -> list[Cuts]:
        """The cuts of `fold`ed words."""
        return [
            [end for end in accumulate(len(piece.lstrip(_WORD_START)) for piece in pieces[:-1]) if end]
            for pieces in self._processor.encode(list(words), out_type=str)
        ]

    def to_arrays(self) -> Arrays:
        return {"model": np.frombuffer(self._model, dtype=np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Bpe":
        return cls(arrays["model"].tobytes())
