"""Trains a phrase-based model from tokenized text."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairseq_blimo.alignment.word import SymmetrizationHeuristic, WordAligner, WordAlignerConfig
from fairseq_blimo.smt.backoff import detect_prefix_inflection
from fairseq_blimo.smt.features import get_default_weights
from fairseq_blimo.smt.language_model import train_language_model
from fairseq_blimo.smt.lexical_weights import train_lexical_table
from fairseq_blimo.smt.model import SmtModel
from fairseq_blimo.smt.phrase_extraction import MAX_TARGET_LENGTH, TokenLinks
from fairseq_blimo.smt.phrase_table import PhraseTableConfig, train_phrase_table
from fairseq_blimo.smt.word_classes import cluster_words
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.vocabulary import Vocabulary
from fairseq_blimo.utils.ragged import expand_offsets, expand_ranges, expand_rows


@dataclass(frozen=True, kw_only=True)
class SmtConfig:
    phrase_table: PhraseTableConfig = field(default_factory=PhraseTableConfig)
    prefix_lengths: tuple[int | None, ...] = (None, 4)
    """The text is aligned once for each: cut to that many characters a word, or whole for None."""
    word_order: int = 4
    class_order: int = 4
    class_count: int = 200
    window: int = 5
    """Of the search, unless tuning finds a wider one better."""


def train_smt_model(
    source: Corpus,
    target: Corpus,
    dictionary_size: int = 0,
    placeholders: Collection[str] = (),
    config: SmtConfig | None = None,
) -> SmtModel:
    """An untuned model.

    The last `dictionary_size` sentences of `source` are dictionary entries. `target` has a sentence for each
    of `source`, followed by any monolingual text. `placeholders` are tokens that are never added or lost.
    """
    config = config or SmtConfig()
    is_parallel = np.arange(len(target)) < len(source)
    is_entry = is_parallel & (np.arange(len(target)) >= len(source) - dictionary_size)
    parallel_target, running_text = target.select(is_parallel), target.select(~is_entry)
    alignments = [
        _link_whole_pairs(
            _align_words(source, parallel_target, length), source, parallel_target, dictionary_size, config
        )
        for length in config.prefix_lengths
    ]
    lexical_table = train_lexical_table(source, parallel_target, alignments, placeholders)
    phrase_table = train_phrase_table(
        source, parallel_target, alignments, lexical_table, dictionary_size, config.phrase_table
    )
    classes = cluster_words(running_text, config.class_count)
    class_vocabulary = Vocabulary(
        list(map(str, range(config.class_count))), np.zeros(config.class_count, np.int64)
    )
    class_model = train_language_model(
        Corpus(classes[running_text.ids], running_text.offsets, class_vocabulary), config.class_order
    )
    translations = csr_array(
        (lexical_table.probabilities[:, 0], lexical_table.targets, lexical_table.offsets),
        (len(source.vocabulary), len(target.vocabulary)),
    )
    return SmtModel(
        source_vocabulary=source.vocabulary,
        target_vocabulary=target.vocabulary,
        phrase_table=phrase_table,
        max_phrase_length=config.phrase_table.max_source_length,
        word_model=train_language_model(running_text, config.word_order),
        class_model=class_model,
        word_classes=np.append(classes, [class_model.boundary, np.bincount(classes).argmax()]).astype(
            np.int32
        ),
        copy_counts=_count_copies(source, parallel_target, lexical_table.identical_targets),
        inflects_by_prefix=detect_prefix_inflection(source.vocabulary.words, translations),
        weights=get_default_weights(),
        window=config.window,
    )


def _align_words(source: Corpus, target: Corpus, prefix_length: int | None) -> TokenLinks:
    texts = [source, target]
    if prefix_length:
        texts = [text.rewritten(word[:prefix_length] for word in text.vocabulary.words) for text in texts]
    alignments = WordAligner(
        WordAlignerConfig(symmetrization=SymmetrizationHeuristic.GROW_DIAG_FINAL_AND)
    ).align(*texts)
    pairs = expand_offsets(alignments.offsets)
    return TokenLinks(
        source.offsets[pairs] + alignments.source_positions,
        target.offsets[pairs] + alignments.target_positions,
    )


def _link_whole_pairs(
    links: TokenLinks, source: Corpus, target: Corpus, dictionary_size: int, config: SmtConfig
) -> TokenLinks:
    """Link all words of dictionary entries and of short pairs left unaligned, to extract them whole."""
    link_counts = np.bincount(expand_offsets(source.offsets)[links.sources], minlength=len(source))
    entries = np.flatnonzero(
        ((np.arange(len(source)) >= len(source) - dictionary_size) | (link_counts == 0))
        & (source.lengths <= config.phrase_table.max_source_length)
        & (target.lengths <= MAX_TARGET_LENGTH)
    )
    tokens, lengths = expand_rows(source.offsets, entries)
    link_counts = np.repeat(target.lengths[entries], lengths)
    is_kept = ~np.isin(links.sources, tokens)
    return TokenLinks(
        np.append(links.sources[is_kept], np.repeat(tokens, link_counts)).astype(np.int32),
        np.append(
            links.targets[is_kept], expand_ranges(np.repeat(target.offsets[entries], lengths), link_counts)
        ).astype(np.int32),
    )


def _count_copies(source: Corpus, target: Corpus, identical_targets: NDArray[np.int32]) -> NDArray[np.int64]:
    stride = len(target.vocabulary) + 1
    source_keys = expand_offsets(source.offsets) * stride + identical_targets[source.ids]
    is_copied = np.isin(source_keys, expand_offsets(target.offsets) * stride + target.ids)
    return np.bincount(source.ids[is_copied], minlength=len(source.vocabulary))
