"""Source embeddings that are made from the target's table. Shapes: V source words, C channels."""

from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_blimo.data.coverage import check_coverage, select_known_entries
from fairseq_blimo.lexicon import Lexicon

_MAX_TRANSLATION_COUNT = 4
_MIN_SCORE = 1e-3


class PartlySharedEmbedding(nn.Module):
    """Takes the last `private_dim` channels from a table of its own, which starts equal to the shared one."""

    def __init__(self, shared: nn.Embedding, private_dim: int) -> None:
        super().__init__()
        self.shared = shared
        self.private = nn.Parameter(shared.weight.detach()[:, -private_dim:].clone())

    @property
    def weight(self) -> Tensor:
        return torch.cat([self.shared.weight[:, : -self.private.size(1)], self.private], 1)

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.embedding(tokens, self.weight, self.shared.padding_idx)


class TranslatedEmbedding(nn.Module):
    """A word is a weighted sum of its translations' rows, plus a row of its own if it is frequent.

    The weights are buffers, so a checkpoint needs no lexicon file.
    """

    rows: Tensor
    """[V, translations + 1] indices into the shared table followed by the private one."""
    shares: Tensor

    def __init__(self, shared: nn.Embedding, source: Any, private_words: int) -> None:
        super().__init__()
        self.shared = shared
        frequent_indices = torch.tensor(source.count).argsort(descending=True, stable=True)[:private_words]
        width = shared.embedding_dim
        self.private = nn.Parameter(torch.randn(len(frequent_indices), width) * 0.5 * width**-0.5)
        self.register_buffer("rows", torch.full((len(source), _MAX_TRANSLATION_COUNT + 1), source.unk()))
        self.register_buffer("shares", torch.zeros(self.rows.shape))
        self.rows[: source.nspecial, 0] = torch.arange(source.nspecial)
        self.shares[:, 0] = 1
        self.rows[frequent_indices, -1] = shared.num_embeddings + torch.arange(len(frequent_indices))
        self.shares[frequent_indices, -1] = 1

    def set_translations(self, lexicon: Lexicon, source: Any, target: Any, language: str) -> None:
        """Weigh each word's first few translations by their scores. A word with none stays <unk>."""
        entries = select_known_entries(lexicon, source, target)
        check_coverage("the lexicon", set(entries.sources), source, language)
        rows, shares = self.rows.numpy(), self.shares.numpy()
        translation_counts: Counter[str] = Counter()
        for word, translation, score in entries:
            if translation_counts[word] < _MAX_TRANSLATION_COUNT:
                index = source.index(word), translation_counts[word]
                rows[index], shares[index] = target.index(translation), max(score, _MIN_SCORE)
                translation_counts[word] += 1
        self.shares[:, :-1] = functional.normalize(self.shares[:, :-1])

    @property
    def weight(self) -> Tensor:
        return self(torch.arange(len(self.rows), device=self.rows.device))

    def forward(self, tokens: Tensor) -> Tensor:
        embeddings = functional.embedding(self.rows[tokens], torch.cat([self.shared.weight, self.private]))
        return (embeddings * self.shares[tokens][..., None]).sum(-2).to(embeddings.dtype)
