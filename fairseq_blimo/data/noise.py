"""Drops, blanks and shuffles whole words in a padded batch."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from fairseq_blimo.segmentation.markers import WORD_START_MARKER, is_affix
from fairseq_blimo.segmentation.subword_schemes import SENTENCEPIECE, detect_subword_scheme


@dataclass(frozen=True, kw_only=True)
class NoiseConfig:
    """The strength of each kind of noise."""

    drop: float
    """Probability that a word is left out."""
    blank: float
    """Probability that a word which stays is replaced by a blank."""
    shuffle: float
    """Words are sorted by their position plus a draw from 0 to this, so none moves that far."""

    def scaled(self, share: float) -> "NoiseConfig":
        return NoiseConfig(drop=self.drop * share, blank=self.blank * share, shuffle=self.shuffle * share)


class WordNoise:
    """Knows which tokens of a dictionary form one word: `stem @@affix`, `sub@@ word` or `▁piece s`.

    It draws from torch's generator, which fairseq seeds from --seed and the update number. So noise is new
    in every epoch, and the same after resuming or with any number of data workers.
    """

    def __init__(self, dictionary: Any) -> None:
        symbols = dictionary.symbols
        self._pad, self._eos = dictionary.pad(), dictionary.eos()
        self._blank = dictionary.bos()  # fairseq's translation models have no other use for <s>.
        is_sentencepiece = detect_subword_scheme(symbols) == SENTENCEPIECE
        self._joins_previous = torch.tensor(
            [
                is_affix(symbol) or (is_sentencepiece and not symbol.startswith(WORD_START_MARKER))
                for symbol in symbols
            ]
        )
        self._joins_next = torch.tensor([symbol.endswith("@@") for symbol in symbols])

    def __call__(self, tokens: Tensor, config: NoiseConfig) -> Tensor:
        """Noised copies of right-padded sentences [B, T] that end in </s>. One word always stays intact."""
        is_word = (tokens != self._pad) & (tokens != self._eos)
        is_word_start = ~self._joins_previous.to(tokens.device)[tokens]
        is_word_start[:, 1:] &= ~self._joins_next.to(tokens.device)[tokens[:, :-1]]
        is_word_start[:, 0] = True
        word = is_word_start.cumsum(1) - 1

        def draw_by_word() -> Tensor:
            return torch.rand(tokens.shape, device=tokens.device).gather(1, word)

        draws = draw_by_word() * is_word
        is_corrupted = is_word & (draws < config.drop + config.blank * (1 - config.drop))
        is_corrupted &= draws < draws.amax(1, keepdim=True)
        # A blanked word of several tokens leaves one blank.
        is_removed = is_corrupted & ((draws < config.drop) | ~is_word_start)
        noised = tokens.masked_fill(is_corrupted, self._blank).masked_fill(is_removed, self._pad)

        sort_keys = word + draw_by_word() * config.shuffle
        sort_keys.masked_fill_(tokens == self._eos, torch.finfo().max).masked_fill_(
            noised == self._pad, torch.inf
        )
        max_length = int((noised != self._pad).sum(1).max())
        return noised.gather(1, sort_keys.argsort(dim=1, stable=True)[:, :max_length])
