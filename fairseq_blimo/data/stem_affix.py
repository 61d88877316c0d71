"""`--bpe stem_affix`, `--post-process stem_affix`, and a fairseq dictionary that segments."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from fairseq.data import data_utils
from fairseq.data.encoders import register_bpe
from fairseq.dataclass import FairseqDataclass

from fairseq_blimo.data.dictionary import Dictionary
from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.markers import is_affix, join
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.subword_schemes import STEM_AFFIX
from fairseq_blimo.text.lines import read_blocks

NO_MODEL = "none"

_stock_post_process = data_utils.post_process


@dataclass
class StemAffixConfig(FairseqDataclass):
    stem_affix_model: str = field(
        default="",
        metadata={
            "help": "the source language's model from `blimo segment train`, or none if only the target is "
            "segmented; not needed to join output"
        },
    )


@register_bpe(STEM_AFFIX, dataclass=StemAffixConfig)
class StemAffix:
    """Segments fairseq's input with a stem-affix or BPE model, and joins its output."""

    def __init__(self, cfg: StemAffixConfig) -> None:
        self._path = getattr(cfg, "stem_affix_model", "")

    @cached_property
    def _segmenter(self) -> Segmenter:
        # Opened on first use, so that a checkpoint that names a model still loads on another machine.
        if not self._path:
            raise InputError(
                f"--bpe {STEM_AFFIX} needs --stem-affix-model MODEL, or {NO_MODEL} to only join the output"
            )
        return Segmenter.load(self._path)

    def encode(self, line: str) -> str:
        return line if self._path == NO_MODEL else self._segmenter.apply(line)

    def decode(self, line: str) -> str:
        return join(line)

    def is_beginning_of_word(self, token: str) -> bool:
        return not is_affix(token)


class SegmentingDictionary(Dictionary):
    """Segments each line before it looks the tokens up, which is the one hook that fairseq-preprocess has."""

    segmenter: Segmenter

    @classmethod
    def from_unsegmented(cls, paths: Iterable[str], segmenter: Segmenter) -> "SegmentingDictionary":
        """Count the tokens of text files once segmented. The result is still to be finalized."""
        dictionary = cls()
        dictionary.segmenter = segmenter
        counts: Counter[str] = Counter()
        for path in paths:
            for block in read_blocks(path):
                counts.update(segmenter.apply_bytes(block).decode().split())
        for token, count in sorted(counts.items()):
            dictionary.add_symbol(token, count)
        return dictionary

    def encode_line(self, line: str, *args: Any, **kwargs: Any) -> torch.Tensor:
        return super().encode_line(self.segmenter.apply(line.removeprefix("\ufeff")), *args, **kwargs)


def post_process(sentence: str, symbol: str | None) -> str:
    """fairseq's ways to undo subwords, for `--post-process` and `--eval-bleu-remove-bpe`, and ours."""
    return join(sentence) if symbol == STEM_AFFIX else _stock_post_process(sentence, symbol)


data_utils.post_process = post_process
