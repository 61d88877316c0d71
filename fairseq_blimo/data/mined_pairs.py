"""Sentences of the two training texts that `blimo map` has paired."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.lines import read_lines
from fairseq_blimo.utils.files import check_readable

logger = logging.getLogger(__name__)


class MinedPairs:
    """A sentence's mined translation replaces its back-translation."""

    def __init__(
        self, prefix: str, languages: Sequence[str], dictionaries: Sequence[Any], max_words: int
    ) -> None:
        paths = [f"{prefix}.{language}" for language in languages]
        check_readable(*paths)
        first, second = (
            [tuple(words.encode_line(line, add_if_not_exist=False).tolist()) for line in read_lines(path)]
            for path, words in zip(paths, dictionaries, strict=True)
        )
        if len(first) != len(second):
            raise InputError(f"{paths[0]} has {len(first)} lines and {paths[1]} has {len(second)}")
        pairs = [
            pair
            for pair in zip(first, second, strict=True)
            if all(1 < len(ids) <= max_words + 1 for ids in pair)
        ]
        self._translations = dict(pairs), {target: source for source, target in pairs}
        self._pad = dictionaries[0].pad()
        logger.info("%d mined pairs replace back-translations", len(pairs))

    def translate(self, tokens: Tensor, side: int, translate_batch: Callable[[Tensor], Tensor]) -> Tensor:
        """The mined translations of a right-padded batch in language `side`, else from `translate_batch`."""
        sentences = (tuple(token for token in row if token != self._pad) for row in tokens.tolist())
        mined = [self._translations[side].get(sentence) for sentence in sentences]
        missing_rows = [row for row, translation in enumerate(mined) if translation is None]
        generated = iter(translate_batch(tokens[missing_rows]) if missing_rows else ())
        rows = [
            torch.tensor(translation, device=tokens.device) if translation else next(generated)
            for translation in mined
        ]
        return pad_sequence(rows, True, self._pad)
