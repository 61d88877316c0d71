"""The n-best translations of a line, from those of its sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class Translation:
    """One translation of one line."""

    text: str
    score: float
    """Higher is better. It is the mean over the line's sentences."""
    source_tokens: list[str]
    target_tokens: list[str]
    alignment: list[tuple[int, int]]
    """Pairs of an index into `source_tokens` and an index into `target_tokens`."""


class SentenceTranslation(NamedTuple):
    source_tokens: list[str]
    target_tokens: list[str]
    source_indices: list[int]
    """For each target token, the source token that it translates, or -1."""
    score: float


def build_n_best_list(
    sentences: Sequence[Sequence[SentenceTranslation]], count: int, write_text: Callable[[list[int]], str]
) -> list[Translation]:
    """The best translation of every sentence, then those that differ from it in one sentence.

    Each sentence's translations are best first. `write_text` takes the chosen rank in each sentence.
    """
    deviations = sorted(
        (choices[0].score - choices[rank].score, index, rank)
        for index, choices in enumerate(sentences)
        for rank in range(1, len(choices))
    )
    translations: dict[str, Translation] = {}
    for _, changed_index, changed_rank in [(0.0, -1, 0), *deviations]:
        if len(translations) == count:
            break
        ranks = [changed_rank * (index == changed_index) for index in range(len(sentences))]
        chosen = [choices[rank] for choices, rank in zip(sentences, ranks, strict=True)]
        translation = _join_sentences(chosen, write_text(ranks))
        translations.setdefault(translation.text, translation)
    return list(translations.values())


def _join_sentences(sentences: Sequence[SentenceTranslation], text: str) -> Translation:
    source_tokens: list[str] = []
    target_tokens: list[str] = []
    alignment = []
    for sentence in sentences:
        alignment += [
            (len(source_tokens) + source_index, target_index)
            for target_index, source_index in enumerate(sentence.source_indices, len(target_tokens))
            if source_index >= 0
        ]
        source_tokens += sentence.source_tokens
        target_tokens += sentence.target_tokens
    score = sum(sentence.score for sentence in sentences) / max(len(sentences), 1)
    return Translation(
        text=text, score=score, source_tokens=source_tokens, target_tokens=target_tokens, alignment=alignment
    )
