"""Finds monolingual and parallel text in a directory that fairseq-preprocess has filled."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.data import data_utils, indexed_dataset

from fairseq_blimo.data.bilingual_dataset import BilingualDataset, SentenceSubset
from fairseq_blimo.errors import InputError

logger = logging.getLogger(__name__)

_MAX_HELD_OUT_COUNT = 250
_MAX_HELD_OUT_FRACTION = 0.05


class SplitLoader:
    """A text is parallel if SPLIT.A-B.A and SPLIT.A-B.B both exist. Any other SPLIT.A-*.A is monolingual."""

    def __init__(
        self, directory: str, languages: Sequence[str], dictionaries: Sequence[Any], max_words: int
    ) -> None:
        self._directory = Path(directory)
        self._languages = languages
        self._dictionaries = dictionaries
        self._max_size = max_words + 1

    def load_training_set(self, split: str, valid_split: str | None) -> BilingualDataset:
        """Both monolingual texts, less what validation needs, and any parallel text."""
        sides = self._load_monolingual_subsets(split)
        if valid_split and not self._has_split(valid_split):
            sides = [side.select_rows(~_create_held_out_mask(len(side))) for side in sides]
        parallel = self._load_parallel_subsets(split)
        logger.info(
            "training on %d %s and %d %s sentences, and %d parallel pairs",
            len(sides[0]), self._languages[0], len(sides[1]), self._languages[1],
            len(parallel[0]) if parallel else 0,
        )  # fmt: skip
        return BilingualDataset(sides, parallel=parallel)

    def load_validation_set(self, split: str, train_split: str | None) -> BilingualDataset:
        """Parallel text if there is any, else monolingual text, else sentences held out of `train_split`."""
        if parallel := self._load_parallel_subsets(split):
            return BilingualDataset(parallel, is_aligned=True)
        if train_split is None or self._has_split(split):
            return BilingualDataset(self._load_monolingual_subsets(split))
        return BilingualDataset(
            [
                side.select_rows(_create_held_out_mask(len(side)))
                for side in self._load_monolingual_subsets(train_split)
            ]
        )

    def is_parallel(self, split: str) -> bool:
        return self._find_parallel_prefix(split) is not None

    def load_monolingual_text(self, split: str, side: int) -> Any:
        """Every line of one monolingual text."""
        language = self._languages[side]
        path = self._find_monolingual_path(split, language)
        if path is None:
            raise InputError(
                f"{self._directory} has no monolingual {split} text in {language}: add it with "
                f"fairseq-preprocess --only-source -s {language} --destdir {self._directory}"
            )
        return data_utils.load_indexed_dataset(path, self._dictionaries[side])

    def _has_split(self, split: str) -> bool:
        return self.is_parallel(split) or any(
            self._find_monolingual_path(split, name) for name in self._languages
        )

    def _load_monolingual_subsets(self, split: str) -> list[SentenceSubset]:
        return [
            self._filter_by_length(
                [self.load_monolingual_text(split, side)], f"{split} {self._languages[side]}"
            )[0]
            for side in (0, 1)
        ]

    def _load_parallel_subsets(self, split: str) -> list[SentenceSubset]:
        prefix = self._find_parallel_prefix(split)
        if prefix is None:
            return []
        texts = [
            data_utils.load_indexed_dataset(f"{prefix}.{language}", dictionary)
            for language, dictionary in zip(self._languages, self._dictionaries, strict=True)
        ]
        if len(texts[0]) != len(texts[1]):
            raise InputError(
                f"{prefix}.* is named as parallel text but has {len(texts[0])} and {len(texts[1])} lines; "
                "binarize monolingual text with --only-source and no -t"
            )
        return self._filter_by_length(texts, f"{split} parallel")

    def _filter_by_length(self, texts: list[Any], name: str) -> list[SentenceSubset]:
        """The rows that have from 1 to `max_words` tokens in every one of `texts`."""
        is_valid = np.all([(text.sizes > 1) & (text.sizes <= self._max_size) for text in texts], axis=0)
        limit = f"empty or over {self._max_size - 1} tokens (--max-words)"
        if is_valid.sum() < 2:
            raise InputError(f"the {name} text has fewer than 2 lines that are not {limit}")
        if not is_valid.all():
            logger.warning("skipping %d lines of the %s text: %s", (~is_valid).sum(), name, limit)
        return [SentenceSubset(text, np.flatnonzero(is_valid), self._dictionaries[0].pad()) for text in texts]

    def _find_parallel_prefix(self, split: str) -> str | None:
        prefixes = (
            f"{self._directory / split}.{'-'.join(pair)}" for pair in (self._languages, self._languages[::-1])
        )
        return next((prefix for prefix in prefixes if self._has_both_sides(prefix)), None)

    def _find_monolingual_path(self, split: str, language: str) -> str | None:
        # fairseq-preprocess writes "None" where -t was not given.
        for other in ("None", *self._languages):
            prefix = f"{self._directory / split}.{language}-{other}"
            if _dataset_exists(f"{prefix}.{language}") and not self._has_both_sides(prefix):
                return f"{prefix}.{language}"
        return None

    def _has_both_sides(self, prefix: str) -> bool:
        return all(_dataset_exists(f"{prefix}.{language}") for language in self._languages)


def _dataset_exists(path: str) -> bool:
    return indexed_dataset.infer_dataset_impl(path) is not None


def _create_held_out_mask(size: int) -> Any:
    """A mask of evenly spaced rows."""
    count = max(1, min(_MAX_HELD_OUT_COUNT, int(size * _MAX_HELD_OUT_FRACTION)))
    return np.isin(np.arange(size), np.arange(count) * size // count)
