import numpy as np
import pytest

from fairseq_blimo.smt.decoder import SearchConfig, decode
from fairseq_blimo.smt.decoder_inputs import NO_PHRASE, PhraseOptions, SourceSpans, TargetModels
from fairseq_blimo.smt.language_model import score_sentences, train_language_model
from fairseq_blimo.smt.phrase_keys import compute_phrase_keys, find_span_phrases
from fairseq_blimo.text.corpus import Corpus

WORD_COUNT = 6


def build_problem(seed, token_count=4, has_insertions=False):
    """Random options for the spans of one sentence; the last phrase is the one to insert."""
    rng = np.random.default_rng(seed)
    word_model, class_model = (
        train_language_model(Corpus.from_lines(" ".join(map(str, row)) for row in rows), 3)
        for rows in (rng.integers(WORD_COUNT, size=(30, 5)), rng.integers(3, size=(30, 5)))
    )
    models = TargetModels(word_model, 0.8, class_model, 0.4, np.arange(WORD_COUNT + 2, dtype=np.int32) % 3)
    phrases = np.arange(2 * token_count, dtype=np.int32).reshape(token_count, 2)
    phrases[rng.random(token_count) < 0.4, 1] = NO_PHRASE
    lengths = rng.integers([1, 0], 3, (phrases.size + 1, 2))
    lengths[-1] = 1
    options = PhraseOptions(
        2 * np.arange(len(lengths) + 1),
        np.append(0, lengths.cumsum()),
        rng.integers(WORD_COUNT, size=lengths.sum(), dtype=np.int32),
        (2 * lengths.ravel() + rng.normal(size=lengths.size)).astype(np.float32),
        insertion_phrase=phrases.size if has_insertions else NO_PHRASE,
    )
    return (
        SourceSpans(np.array([0, token_count]), phrases, *(rng.random((2, token_count)) < [[0.4], [0.15]])),
        options,
        models,
    )


def enumerate_derivations(source, options, window, covered=frozenset(), end=0, may_insert=True):
    """Every permitted sequence of (option, start, end), by brute force."""
    uncovered = sorted(set(range(len(source.phrases))) - covered)
    if not uncovered:
        yield ()
        return
    spans = [(end, end, options.insertion_phrase)] if may_insert else []
    for start in uncovered:
        for stop in range(start + 1, start + 3):
            skips_ordered = any(source.is_ordered[position] for position in uncovered if position < start)
            if (
                not (start > uncovered[0] and source.is_wall[uncovered[0] : stop].any())
                and start - uncovered[0] < window
                and set(range(start, stop)) <= set(uncovered)
                and not (skips_ordered and source.is_ordered[start:stop].any())
            ):
                spans.append((start, stop, source.phrases[start, stop - start - 1]))
    for start, stop, phrase in spans:
        for option in range(2 * phrase, 2 * phrase + 2) if phrase != NO_PHRASE else ():
            if options.word_offsets[option] < options.word_offsets[option + 1] or start == uncovered[0]:
                now_covered = covered | set(range(start, stop))
                for rest in enumerate_derivations(source, options, window, now_covered, stop, stop > start):
                    yield ((option, start, stop), *rest)


def score_derivation(steps, source, options, models, distortion):
    words = np.concatenate([options.words[slice(*options.word_offsets[n : n + 2])] for n, _, _ in steps])
    if not len(words):
        return -np.inf
    offsets = np.array([0, len(words)])
    starts, ends = [*(step[1] for step in steps), len(source.phrases)], [0, *(step[2] for step in steps)]
    return (
        sum(options.scores[option] for option, _, _ in steps)
        + models.word_weight * score_sentences(models.word_model, words, offsets)[0]
        + models.class_weight * score_sentences(models.class_model, models.word_classes[words], offsets)[0]
        - distortion * np.abs(np.subtract(starts, ends)).sum()
    )


@pytest.mark.parametrize("seed", range(12))
def test_wide_beam_finds_best_derivation_and_samples_only_valid_ones(seed):
    has_insertions = seed % 2
    source, options, models = build_problem(seed, 4 - has_insertions, has_insertions)
    config = SearchConfig(beam=500, window=1 + seed % 3, distortion=0.2, sample_count=20, temperature=3)
    scores = {
        steps: score_derivation(steps, source, options, models, config.distortion)
        for steps in enumerate_derivations(source, options, config.window)
    }
    derivations = decode(source, options, models, config)
    best, *samples = (
        tuple(steps.tolist()) for steps in np.split(derivations.steps, derivations.offsets[1:-1])
    )
    assert scores[best] == pytest.approx(max(scores.values()), abs=1e-4)
    assert len(set(samples)) > 3
    assert all(np.isfinite(scores[steps]) for steps in samples)


def test_empty_sentence_has_empty_derivation():
    source, options, models = build_problem(0)
    derivations = decode(source._replace(offsets=np.array([0, 0, 4, 4])), options, models, SearchConfig())
    assert (np.diff(derivations.expand_words(options).offsets) > 0).tolist() == [False, True, False]


def test_span_lookup_matches_dictionary_lookup():
    rng = np.random.default_rng(0)
    phrases = sorted({tuple(rng.integers(3, size=rng.integers(1, 4)).tolist()) for _ in range(20)})
    keys = compute_phrase_keys(np.concatenate(phrases), np.cumsum([0, *map(len, phrases)]))
    expected_indices = {phrases[phrase]: index for index, phrase in enumerate(np.argsort(keys))}
    ids, offsets = rng.integers(3, size=40, dtype=np.int32), np.array([0, 1, 1, 15, 40])
    found = find_span_phrases(np.sort(keys), ids, offsets, 3)
    for (start, extra), index in np.ndenumerate(found):
        is_inside = start + extra < offsets[offsets > start][0]
        span = tuple(ids[start : start + extra + 1].tolist())
        assert index == (expected_indices.get(span, NO_PHRASE) if is_inside else NO_PHRASE)
