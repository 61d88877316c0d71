"""Supervised translation over two aligned dictionaries."""

import logging
from typing import Any, ClassVar

import numpy as np
from fairseq.tasks import register_task
from numpy.typing import NDArray

from fairseq_blimo.data.collation import VectorizedPairDataset
from fairseq_blimo.data.dictionary import Dictionary
from fairseq_blimo.errors import InputError
from fairseq_blimo.models.lexicon_transformer import check_aligned
from fairseq_blimo.tasks.base import TRAINING_DEFAULTS, BaseTranslationConfig, BaseTranslationTask

logger = logging.getLogger(__name__)


@register_task("lexicon_translation", dataclass=BaseTranslationConfig)
class LexiconTranslationTask(BaseTranslationTask):
    """Translation in which a word and its translation have one index, as `blimo dicts` arranges."""

    training_defaults: ClassVar[dict[str, Any]] = TRAINING_DEFAULTS | {
        "criterion": "fused_cross_entropy",
        "max_tokens": 2500,
    }

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        check_aligned(cfg, self)
        if str(getattr(cfg, "arch", None)).startswith("lexicon_transformer"):
            return super().build_model(cfg, from_checkpoint)
        if not getattr(cfg, "share_all_embeddings", False):
            logger.warning("this architecture uses the lexicon only with --share-all-embeddings")
            return super().build_model(cfg, from_checkpoint)
        # fairseq's own models share a table only between equal dictionaries; aligned ones do as well.
        source_dictionary = self.source_dictionary
        self.src_dict = self.target_dictionary
        try:
            return super().build_model(cfg, from_checkpoint)
        finally:
            self.src_dict = source_dictionary

    def read_dataset(self, split: str, epoch: int, combine: bool) -> Any:
        pairs = super().read_dataset(split, epoch, combine)
        if split != self.cfg.train_subset:
            return pairs
        _check_narrow_space_words(pairs.src, self.src_dict, self.cfg.source_lang)
        _check_narrow_space_words(pairs.tgt, self.tgt_dict, self.cfg.target_lang)
        if skipped_count := np.count_nonzero(~_find_nonempty_pairs(pairs)):
            logger.warning("skipping %d training pairs with an empty side", skipped_count)
        return VectorizedPairDataset.convert(pairs)

    def filter_indices_by_size(self, indices: Any, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        if dataset is self.datasets.get(self.cfg.train_subset) and self.is_training:
            indices = indices[_find_nonempty_pairs(dataset)[indices]]
        return super().filter_indices_by_size(indices, dataset, *args, **kwargs)


def _find_nonempty_pairs(pairs: Any) -> NDArray[np.bool_]:
    return (pairs.src_sizes > 1) & (pairs.tgt_sizes > 1)


def _check_narrow_space_words(sentences: Any, dictionary: Dictionary, language: str) -> None:
    """Refuse data in which fairseq's own tokenizer has split the dictionary's words at U+202F."""
    indices = {index for index, word in enumerate(dictionary.symbols) if "\u202f" in word}
    if indices and all(indices.isdisjoint(sentences[row].tolist()) for row in range(len(sentences))):
        raise InputError(
            f"{len(indices)} words of dict.{language}.txt hold U+202F, and binarizing split them all: "
            "run fairseq-preprocess again with --user-dir fairseq_blimo --task lexicon_translation"
        )
