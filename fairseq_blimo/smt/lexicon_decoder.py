"""Decode with a lexicon as the phrase table, and keep the output at the target language's length."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.smt.decoder import DerivationWords, SearchConfig, decode
from fairseq_blimo.smt.decoder_inputs import NO_PHRASE, PhraseOptions, SourceSpans, TargetModels
from fairseq_blimo.smt.language_model import train_language_model
from fairseq_blimo.smt.lexicon_counts import LengthRatio, compute_lexicon_statistics
from fairseq_blimo.smt.lexicon_table import LexiconTable, build_lexicon_table
from fairseq_blimo.smt.phrase_index import PhraseIndex, get_word_ids
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.arrays import FloatArray, IntArray

DEFAULT_SEARCH = SearchConfig(distortion=0.65, early_pruning=0.3)
"""More early pruning is faster, but changes the output."""


@dataclass(frozen=True, kw_only=True)
class LexiconDecodingConfig:
    """Tuned on validation text of Multi30k, the Bible and five low-resource pairs."""

    language_model_order: int = 4
    candidate_count: int = 10
    """Translations tried per source phrase."""
    insertion_count: int = 12
    """Words that can be inserted; a few function words make up most unaligned occurrences."""
    function_word_count: int = 50
    """This many frequent words of the target corpus are insertion candidates even if no entry has them."""
    word_bonus: float = 1.0
    """Offsets the language model's preference for short output."""
    phrase_bonus: float = 2.0
    """Per extra source word, because a multi-word entry is more specific than the entries of its words."""
    copy_score: float = -30.0
    """Low, so that a word is copied only if no multi-word entry covers it."""
    length_tolerance: float = 1.0
    """The accepted deviation from the expected length, in units of that length's square root."""
    length_gain: float = 1.5
    """The change in `word_bonus` that changes the log of the length by about 1."""
    word_bonus_step: float = 0.5
    """Changes are multiples of this, so that sentences with the same bonus are searched together."""
    max_search_count: int = 4
    """Bounds the time spent on a sentence that does not reach the expected length."""


class LexiconDecoder:
    """A lexicon's phrase table, a language model of `target_text`, and the expected length ratio."""

    def __init__(
        self,
        lexicon: Lexicon,
        sources: PhraseIndex,
        target_text: Corpus,
        search: SearchConfig,
        config: LexiconDecodingConfig,
    ) -> None:
        vocabulary = target_text.vocabulary
        if not len(vocabulary):
            raise InputError(f"{target_text.name} has no words to train a language model on")
        targets = PhraseIndex([*lexicon.targets, *vocabulary.words[: config.function_word_count]])
        self._model = train_language_model(target_text, config.language_model_order)
        self._target_rows, self._model_index = targets.rows, vocabulary.index
        self._model_ids = get_word_ids(targets.rows.vocabulary.words, vocabulary.index, self._model.unknown)
        lexicon_words = targets.rows.ids[: targets.rows.offsets[len(lexicon)]]
        if len(lexicon) and (self._model_ids[lexicon_words] == self._model.unknown).all():
            raise InputError(
                f"{target_text.name} has none of the lexicon's target words; is it in that language?"
            )

        counts, insertable_ids, self._length_ratio = compute_lexicon_statistics(
            lexicon, sources, targets, target_text
        )
        source_ids, target_ids, scores = build_lexicon_table(
            counts, config.candidate_count, insertable_ids, config.insertion_count
        )
        is_translation = (source_ids != NO_PHRASE) & (target_ids != NO_PHRASE)
        scores[is_translation] += config.phrase_bonus * (sources.lengths[source_ids[is_translation]] - 1)
        target_rows = np.where(target_ids == NO_PHRASE, NO_PHRASE, targets.first_rows[target_ids])
        self._table, self._source_count = LexiconTable(source_ids, target_rows, scores), len(sources)
        max_insertion_count = max(1, round(self._length_ratio.lower + 0.25)) if self._length_ratio else 0
        self._search = replace(search, max_insertion_count=max_insertion_count)
        self._config = config

    def decode_corpus(self, source: Corpus, phrases: NDArray[np.int32]) -> list[list[str]]:
        """Decode every sentence, and again with another word bonus while its length is not accepted.

        `phrases` is `SourceSpans.phrases`, in which len(sources) + a word id means that the word is copied.
        """
        options, surface_forms = self._build_options(source, phrases)
        sentences: list[list[str]] = [[] for _ in range(len(source))]
        bonus_steps, is_pending = np.zeros(len(source), np.int64), source.lengths > 0
        for _ in range(self._config.max_search_count):
            for step_count in np.unique(bonus_steps[is_pending]).tolist():
                is_selected = is_pending & (bonus_steps == step_count)
                output = self._search_sentences(source, phrases, is_selected, options, step_count)
                words, bounds = surface_forms[output.word_indices].tolist(), pairwise(output.offsets.tolist())
                for index, (start, stop) in zip(np.flatnonzero(is_selected).tolist(), bounds, strict=True):
                    sentences[index] = words[start:stop]
            if self._length_ratio is None:
                break
            output_lengths = np.array([len(sentence) for sentence in sentences])
            corrections = self._compute_bonus_corrections(source.lengths, output_lengths, self._length_ratio)
            bonus_steps, is_pending = bonus_steps + corrections, corrections != 0
        return sentences

    def _build_options(
        self, source: Corpus, phrases: NDArray[np.int32]
    ) -> tuple[PhraseOptions, NDArray[np.object_]]:
        """The options of the phrases in `source`, and the text of each of the options' words."""
        targets, words = self._target_rows, source.vocabulary.words
        is_used = np.isin(self._table.source_ids, np.append(phrases, NO_PHRASE), kind="table")
        table = LexiconTable._make(column[is_used] for column in self._table)
        # Each source word is appended to both sides as a phrase, by which it is copied.
        word_ids = np.arange(len(words))
        table = table.add_options(
            self._source_count + word_ids, len(targets) + word_ids, self._config.copy_score
        )
        options = table.to_phrase_options(
            self._source_count + len(words),
            np.r_[targets.offsets, len(targets.ids) + 1 + word_ids],
            np.r_[targets.ids, len(targets.vocabulary) + word_ids],
            self._config.word_bonus,
        )
        surface_forms = np.array([*targets.vocabulary.words, *words], object)[options.words]
        model_ids = np.r_[self._model_ids, get_word_ids(words, self._model_index, self._model.unknown)]
        return options._replace(words=model_ids[options.words]), surface_forms

    def _search_sentences(
        self,
        source: Corpus,
        phrases: NDArray[np.int32],
        is_selected: NDArray[np.bool_],
        options: PhraseOptions,
        bonus_step_count: int,
    ) -> DerivationWords:
        phrases = phrases[np.repeat(is_selected, source.lengths)]
        offsets = np.r_[0, np.cumsum(source.lengths[is_selected])]
        spans = SourceSpans(offsets, phrases, np.zeros(len(phrases), np.bool_))
        bonuses = bonus_step_count * self._config.word_bonus_step * np.diff(options.word_offsets)
        options = options._replace(scores=(options.scores + bonuses).astype(np.float32))
        models = TargetModels.from_word_model(self._model)
        return decode(spans, options, models, self._search, "translating").expand_words(options)

    def _compute_bonus_corrections(
        self, source_lengths: IntArray, output_lengths: IntArray, ratio: LengthRatio
    ) -> IntArray:
        """(sentences,) steps to add to the word bonus: 0 for an accepted length."""
        config = self._config
        expected: FloatArray = np.clip(
            output_lengths, ratio.lower * source_lengths, ratio.upper * source_lengths
        )
        is_accepted = abs(output_lengths - expected) <= config.length_tolerance * np.sqrt(expected + 1)
        steps = config.length_gain * np.log((expected + 1) / (output_lengths + 1)) / config.word_bonus_step
        return np.where(is_accepted, 0, np.sign(steps) * np.ceil(abs(steps))).astype(np.int64)
