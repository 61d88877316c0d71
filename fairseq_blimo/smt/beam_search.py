"""Stack decoding (Koehn et al. 2003): left to right, with recombination and a future cost estimate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.smt.decoder_inputs import (
    DISCONTINUOUS,
    MONOTONE,
    NO_PHRASE,
    ORIENTATION_COUNT,
    SWAP,
    PhraseOptions,
    SourceSpans,
    TargetModels,
    score_words,
)
from fairseq_blimo.smt.future_scores import (
    IMPOSSIBLE,
    OptionRanking,
    estimate_future_scores,
    sum_future_scores,
)
from fairseq_blimo.smt.language_model import score_word
from fairseq_blimo.utils.runtime import kernel

SAMPLES_PER_TEMPERATURE = 32

HYPOTHESIS = np.dtype(
    [
        ("score", np.float64),
        ("coverage", np.int64),  # Bit i: position `gap` + i is translated.
        ("gap", np.int64),  # The first untranslated position.
        ("word_state", np.int64),
        ("class_state", np.int64),
        ("start", np.int64),  # Of the source span translated last.
        ("end", np.int64),
        ("option", np.int32),
        ("parent", np.int32),
        ("alternative", np.int32),  # The next hypothesis that was recombined with this one, or -1.
    ]
)
STACK_ENTRY = np.dtype([("estimate", np.float64), ("key", np.int64), ("hypothesis", np.int64)])
STEP = np.dtype([("option", np.int32), ("start", np.int64), ("end", np.int64)])

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class SearchParameters(NamedTuple):
    window: int
    distortion: float
    level_count: int
    """Stacks for each number of translated words: one more for each consecutive insertion."""
    sample_count: int
    temperature: float


class SearchWorkspace(NamedTuple):
    hypotheses: NDArray[Any]
    stacks: NDArray[Any]
    """(stacks, beam), each sorted by descending estimate."""
    future_scores: NDArray[np.float64]
    """(positions, window + 1): [i, n] estimates the n tokens from i, and [i, window] all tokens from i."""


@kernel
def search_sentences(
    source: SourceSpans,
    options: PhraseOptions,
    ranking: OptionRanking,
    models: TargetModels,
    parameters: SearchParameters,
    workspace: SearchWorkspace,
    steps: NDArray[Any],
    step_counts: NDArray[np.int64],
) -> bool:
    """Fill `steps` and `step_counts` (derivations,). False if `workspace.hypotheses` is too small."""
    derivation = step_count = np.int64(0)
    for sentence in range(len(source.offsets) - 1):
        first, last = source.offsets[sentence], source.offsets[sentence + 1]
        spans = SourceSpans(
            source.offsets,
            source.phrases[first:last],
            source.is_ordered[first:last],
            source.is_wall[first:last],
        )
        estimate_future_scores(spans.phrases, ranking.phrase_estimates, workspace.future_scores)
        best = _search(spans, options, ranking, models, parameters, workspace)
        if best < 0:
            return False
        for sample in range(1 + parameters.sample_count):
            temperature = parameters.temperature * -(-sample // SAMPLES_PER_TEMPERATURE)
            count = _trace_path(workspace.hypotheses, best, temperature, sample, first, steps[step_count:])
            step_counts[derivation] = count
            derivation, step_count = derivation + 1, step_count + count
    return True


@kernel
def _search(
    source: SourceSpans,
    options: PhraseOptions,
    ranking: OptionRanking,
    models: TargetModels,
    parameters: SearchParameters,
    workspace: SearchWorkspace,
) -> int:
    """Search one sentence. Return the best complete hypothesis, or -1 if `workspace` is too small."""
    stacks, root = workspace.stacks, workspace.hypotheses[0]
    complete_stack = len(source.phrases) * parameters.level_count
    for stack in range(complete_stack + 2):
        for rank in range(stacks.shape[1]):
            stacks[stack, rank].estimate = IMPOSSIBLE
    root.score = root.coverage = root.gap = root.end = 0
    root.word_state, root.class_state = (
        len(models.word_model.unigrams) - 2,
        len(models.class_model.unigrams) - 2,
    )
    root.start = root.option = root.parent = root.alternative = -1
    stacks[0, 0].estimate, stacks[0, 0].hypothesis = 0.0, 0
    size = stacks[0, 0].hypothesis + 1
    for stack in range(complete_stack):
        for rank in range(_get_beam(stacks, stack % parameters.level_count)):
            if stacks[stack, rank].estimate > IMPOSSIBLE:
                parent = stacks[stack, rank].hypothesis
                size = _expand_hypothesis(
                    parent, stack, source, options, ranking, models, parameters, workspace, size
                )
                if size < 0:
                    return -1
    return _end_sentence(complete_stack, models, workspace, size)


@kernel
def _get_beam(stacks: NDArray[Any], level: int) -> int:
    """Few insertions survive the next stack, so their stacks are half as wide."""
    return (stacks.shape[1] + 1) // 2 if level else stacks.shape[1]


@kernel
def _expand_hypothesis(
    parent: int,
    stack: int,
    source: SourceSpans,
    options: PhraseOptions,
    ranking: OptionRanking,
    models: TargetModels,
    parameters: SearchParameters,
    workspace: SearchWorkspace,
    size: int,
) -> int:
    """Push `parent` with each option of each permitted span. Return the new count of hypotheses, or -1.

    The loops stay in one function because passing these tuples costs more than a typical span's options.
    """
    hypotheses, stacks, phrases = workspace.hypotheses, workspace.stacks, source.phrases
    old, level, follows_ordered = hypotheses[parent], stack % parameters.level_count, False
    has_orientations, is_empty = (
        len(options.orientation_scores) > 0,
        old.word_state == hypotheses[0].word_state,
    )
    has_walls = len(source.is_wall) > 0
    for offset in range(min(parameters.window, len(phrases) - old.gap)):
        if old.coverage >> offset & 1:
            continue
        position = old.gap + offset
        # Length 0 is an insertion, which leaves the source position unchanged.
        min_length = 0 if offset == 0 and level + 1 < parameters.level_count else 1
        for length in range(min_length, min(phrases.shape[1], len(phrases) - position) + 1):
            if length and old.coverage >> (offset + length - 1) & 1:
                break
            if length and follows_ordered and source.is_ordered[position + length - 1]:
                break
            if length and offset and has_walls and source.is_wall[position + length - 1]:
                break
            phrase = phrases[position, length - 1] if length else options.insertion_phrase
            if phrase == NO_PHRASE:
                continue
            start = position if length else old.end
            end, gap, coverage = start + length, old.gap, old.coverage | ((1 << length) - 1) << offset
            while coverage & 1:
                gap, coverage = gap + 1, coverage >> 1
            # The jump back to the gap is anticipated, so that postponing it gains nothing.
            future = sum_future_scores(workspace.future_scores, gap, coverage)
            future -= parameters.distortion * abs(end - gap)
            base = old.score - parameters.distortion * abs(start - old.end)
            orientation = MONOTONE if start == old.end else SWAP if end == old.start else DISCONTINUOUS
            if has_orientations and old.option >= 0:
                base += options.orientation_scores[old.option, ORIENTATION_COUNT + orientation]
            next_stack = stack - level + length * parameters.level_count if length else stack + 1
            worst = stacks[next_stack, _get_beam(stacks, 0 if length else level + 1) - 1]
            # Phrases are deleted in order, and never all of them.
            may_delete = offset == 0 and not (is_empty and gap == len(phrases))

            for rank in range(options.offsets[phrase], options.offsets[phrase + 1]):
                if base + future + ranking.upper_bounds[rank] <= worst.estimate:
                    break
                option = ranking.order[rank]
                score = base + options.orientation_scores[option, orientation] if has_orientations else base
                first, last = options.word_offsets[option], options.word_offsets[option + 1]
                if score + future + ranking.upper_bounds[rank] <= worst.estimate or (
                    first == last and not may_delete
                ):
                    continue
                fluency, word_state, class_state = score_words(
                    models, options.words, first, last, old.word_state, old.class_state
                )
                score += options.scores[option] + fluency
                if score + future > worst.estimate:
                    if size + stacks.shape[1] >= len(hypotheses):
                        return -1
                    new = hypotheses[size]
                    new.score, new.option, new.parent = score, option, parent
                    new.gap, new.coverage, new.start, new.end = gap, coverage, start, end
                    new.word_state, new.class_state = word_state, class_state
                    _push(stacks, next_stack, hypotheses, size, score + future)
                    size += 1
        if has_walls and source.is_wall[position]:
            break
        follows_ordered |= source.is_ordered[position]
    return size


@kernel
def _end_sentence(stack: int, models: TargetModels, workspace: SearchWorkspace, size: int) -> int:
    """Recombine the complete hypotheses of `stack` into one, and return it; 0 if there is none."""
    hypotheses, stacks, root = workspace.hypotheses, workspace.stacks, workspace.hypotheses[0]
    for rank in range(stacks.shape[1]):
        entry = stacks[stack, rank]
        if entry.estimate > IMPOSSIBLE:
            old, new = hypotheses[entry.hypothesis], hypotheses[size + rank]
            new.score = entry.estimate
            new.score += (
                models.word_weight * score_word(models.word_model, old.word_state, root.word_state)[0]
            )
            new.score += (
                models.class_weight * score_word(models.class_model, old.class_state, root.class_state)[0]
            )
            new.coverage = new.gap = new.end = new.word_state = new.class_state = 0
            new.option, new.parent = -1, entry.hypothesis
            _push(stacks, stack + 1, hypotheses, size + rank, new.score)
    return stacks[stack + 1, 0].hypothesis if stacks[stack + 1, 0].estimate > IMPOSSIBLE else 0


@kernel
def _push(
    stacks: NDArray[Any], stack: int, hypotheses: NDArray[Any], hypothesis: int, estimate: float
) -> None:
    """Insert a hypothesis in place of the stack's worst, or recombine it with an equivalent one."""
    new, slot = hypotheses[hypothesis], stacks.shape[1] - 1
    key = (new.coverage * _HASH_MULTIPLIER + (new.end << 8) + new.gap) * _HASH_MULTIPLIER + new.word_state
    key, new.alternative = key * _HASH_MULTIPLIER + new.class_state, -1
    for rank in range(stacks.shape[1]):
        entry = stacks[stack, rank]
        if entry.estimate == IMPOSSIBLE:
            slot = rank
            break
        if entry.key == key:
            if entry.estimate >= estimate:
                new.alternative = hypotheses[entry.hypothesis].alternative
                hypotheses[entry.hypothesis].alternative = hypothesis
                return
            slot, new.alternative = rank, entry.hypothesis
            break
    while slot and stacks[stack, slot - 1].estimate < estimate:
        stacks[stack, slot] = stacks[stack, slot - 1]
        slot -= 1
    entry = stacks[stack, slot]
    entry.estimate, entry.key, entry.hypothesis = estimate, key, hypothesis


@kernel
def _trace_path(
    hypotheses: NDArray[Any], last: int, temperature: float, seed: int, first_token: int, steps: NDArray[Any]
) -> int:
    """Write the steps of a path to `last`, sampled unless `temperature` is 0, and return their count."""
    count, current, random_state = 0, last, seed * _HASH_MULTIPLIER
    while current > 0:
        if temperature and hypotheses[current].alternative >= 0:
            # Weighted reservoir sampling over the recombined hypotheses, of which the first is the best.
            best_score, total, candidate = hypotheses[current].score, 1.0, hypotheses[current].alternative
            while candidate >= 0:
                weight = np.exp((hypotheses[candidate].score - best_score) / temperature)
                total += weight
                random_state = random_state * 6364136223846793005 + 1442695040888963407
                if (random_state >> 40 & 0xFFFFFF) * total < weight * 0x1000000:
                    current = candidate
                candidate = hypotheses[candidate].alternative
        hypothesis = hypotheses[current]
        if hypothesis.option >= 0:
            step = steps[count]
            step.option = hypothesis.option
            step.start, step.end = first_token + hypothesis.start, first_token + hypothesis.end
            count += 1
        current = hypothesis.parent
    for index in range(count // 2):
        left, right = steps[index], steps[count - 1 - index]
        left.option, right.option = right.option, left.option
        left.start, right.start = right.start, left.start
        left.end, right.end = right.end, left.end
    return count
