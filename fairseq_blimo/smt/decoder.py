"""The phrase-based decoder: its inputs and outputs. The search itself is in `beam_search`.

A lexicon is decoded as a phrase table too, with options that delete a word or insert one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.beam_search import (
    HYPOTHESIS,
    STACK_ENTRY,
    STEP,
    SearchParameters,
    SearchWorkspace,
    search_sentences,
)
from fairseq_blimo.smt.decoder_inputs import PhraseOptions, SourceSpans, TargetModels
from fairseq_blimo.smt.future_scores import rank_options
from fairseq_blimo.utils.ragged import compute_offsets, expand_offsets, expand_rows
from fairseq_blimo.utils.runtime import get_thread_count, parallel_map, split_balanced_ranges

MAX_WINDOW = 16
MAX_PHRASE_LENGTH = 32
"""With MAX_WINDOW, so that a hypothesis's coverage fits in 64 bits."""
_TOKENS_PER_TASK = 50_000
_MIN_TOKENS_PER_THREAD = 200


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """How widely to search."""

    beam: int = 16
    """Hypotheses kept for each number of translated source words."""
    window: int = 4
    """The next phrase starts at one of this many words, from the first untranslated. 1 keeps the order."""
    distortion: float = 0.5
    """The cost, in nats, of jumping over one source word."""
    max_insertion_count: int = 1
    """Consecutive insertions, if the options have an `insertion_phrase`."""
    early_pruning: float = 0.0
    """An option is skipped if it misses the beam when its first word costs this share of its unigram cost."""
    sample_count: int = 0
    """Derivations drawn from each sentence's search graph, after the best one."""
    temperature: float = 1.0
    """Divides the scores when sampling. It is added again after every SAMPLES_PER_TEMPERATURE samples."""
    thread_count: int | None = None
    """By default one for each core."""


class Derivations(NamedTuple):
    """For each sentence, its best derivation and then `sample_count` others."""

    offsets: NDArray[np.int64]
    """(derivations + 1,) into `steps`."""
    steps: NDArray[np.void]
    """In target order: `option`, and the `start` and `end` of its source tokens, equal for an insertion."""

    def expand_words(self, options: PhraseOptions) -> "DerivationWords":
        """The target words of every derivation."""
        word_indices, lengths = expand_rows(options.word_offsets, self.steps["option"])
        step_offsets = compute_offsets(lengths)
        return DerivationWords(step_offsets[self.offsets], word_indices, expand_offsets(step_offsets))


class DerivationWords(NamedTuple):
    offsets: NDArray[np.int64]
    """(derivations + 1,) into the other two."""
    word_indices: NDArray[np.int64]
    """Into `PhraseOptions.words`."""
    step_indices: NDArray[np.int64]
    """Into `Derivations.steps`."""


def decode(
    source: SourceSpans,
    options: PhraseOptions,
    models: TargetModels,
    config: SearchConfig,
    description: str | None = None,
) -> Derivations:
    """Search every sentence. Each must be coverable by options that have at least one target word."""
    ranking = rank_options(options, models, config.early_pruning)
    level_count = 1 + config.max_insertion_count * (options.insertion_phrase >= 0)
    parameters = SearchParameters(
        config.window, float(config.distortion), level_count, config.sample_count, float(config.temperature)
    )
    lengths = np.diff(source.offsets)

    def search_range(sentences: tuple[int, int]) -> tuple[NDArray[np.void], NDArray[np.int64]]:
        first, last = sentences
        position_count = int(lengths[first:last].max()) + 1
        stack_count = position_count * level_count + 1
        derivation_count = 1 + config.sample_count
        steps = np.empty(int(lengths[first:last].sum()) * level_count * derivation_count, STEP)
        step_counts = np.zeros((last - first) * derivation_count, np.int64)
        part = source._replace(offsets=source.offsets[first : last + 1])
        capacity = 64 * stack_count * config.beam  # Pages that are never written take no memory.
        while True:
            workspace = SearchWorkspace(
                np.empty(capacity, HYPOTHESIS),
                np.empty((stack_count, config.beam), STACK_ENTRY),
                np.empty((position_count, config.window + 1)),
            )
            if search_sentences(part, options, ranking, models, parameters, workspace, steps, step_counts):
                return steps[: step_counts.sum()].copy(), step_counts
            capacity *= 4

    token_count = int(lengths.sum())
    thread_count = config.thread_count or get_thread_count()
    task_count = min(4 * thread_count - 3, token_count // _MIN_TOKENS_PER_THREAD + 1)
    task_count = max(task_count, token_count * (1 + config.sample_count) // _TOKENS_PER_TASK)
    parts = parallel_map(
        search_range, split_balanced_ranges(lengths + 1, task_count), description, thread_count
    )
    return Derivations(
        np.cumsum(np.concatenate([[0], *(step_counts for _, step_counts in parts)]), dtype=np.int64),
        np.concatenate([np.empty(0, STEP), *(steps for steps, _ in parts)]),
    )
