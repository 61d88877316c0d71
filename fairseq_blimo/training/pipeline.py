"""Trains, tunes, scores and saves an SMT model."""

import logging
from dataclasses import asdict, replace

import numpy as np

from fairseq_blimo.deployment.model_directory import (
    LEXICON,
    SmtManifest,
    create_model_directory,
    write_manifest,
)
from fairseq_blimo.deployment.smt_engine import SmtEngine, build_source_sentence
from fairseq_blimo.errors import InputError
from fairseq_blimo.induction import InductionConfig
from fairseq_blimo.induction.induce import induce_from_bitext
from fairseq_blimo.lexicon import Lexicon, write_lexicon
from fairseq_blimo.metrics import Scorer, select_bleu_tokenizer
from fairseq_blimo.preprocessing import PLACEHOLDER_TOKENS
from fairseq_blimo.smt.options import SourceSentence
from fairseq_blimo.smt.training import train_smt_model
from fairseq_blimo.smt.tuning import tune_weights
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.training.config import TrainingConfig
from fairseq_blimo.training.encoded_text import EncodedText
from fairseq_blimo.training.filtering import DataSplit, filter_pairs, hold_out_pairs, split_validation_pairs
from fairseq_blimo.training.inputs import TextPair, TrainingInputs, build_corpora, read_inputs
from fairseq_blimo.training.report import TrainingReport
from fairseq_blimo.utils.files import StrPath

logger = logging.getLogger(__name__)

_MIN_RETRAINING_SHARE = 0.01
"""Held-out pairs that are a smaller share of the text are not worth doubling the training time."""
_MIN_PREPROCESSING_SHARE = 0.05
"""A smaller share would not change the preprocessors."""


def train_model(output: StrPath, config: TrainingConfig) -> TrainingReport:
    """Write a model directory that `Translator` opens, and return its scores on pairs it did not train on."""
    with create_model_directory(output) as directory:
        inputs = read_inputs(config)
        pairs, report = _select_pairs(inputs)
        split, test_description = _split_pairs(pairs, inputs.valid_pairs)
        inputs = _remove_references(inputs, split)

        texts = _encode_texts(split.train, inputs, config)
        engine = _train_engine(texts, inputs)
        if split.tuning:
            _tune_engine(engine, split.tuning)
        if split.test:
            report = _score_engine(engine, split.test, replace(report, test_description=test_description))
        held_out_share = 1 - len(split.train) / max(len(pairs), 1)
        if pairs and held_out_share >= _MIN_RETRAINING_SHARE:
            logger.info("adding the held-out pairs")
            if held_out_share < _MIN_PREPROCESSING_SHARE:
                texts = list(map(EncodedText.add_sentences, texts, build_corpora(split.tuning + split.test)))
            else:
                texts = _encode_texts(pairs, inputs, config)
            weights, window = engine.model.weights, engine.model.window
            del engine  # Two models need not be in memory at once.
            engine = _train_engine(texts, inputs)
            engine.model = replace(engine.model, weights=weights, window=window)

        logger.info("writing %s", output)
        engine.save(directory)
        del engine
        write_lexicon(_build_lexicon(*texts), directory / LEXICON)
        manifest = SmtManifest(
            source_lang=config.source_lang, target_lang=config.target_lang, report=asdict(report)
        )
        write_manifest(manifest, directory)
    return report


def _select_pairs(inputs: TrainingInputs) -> tuple[list[TextPair], TrainingReport]:
    pairs, skipped_counts = filter_pairs(inputs.pairs)
    skipped_counts["mismatched"] += inputs.misaligned_count
    total = len(pairs) + sum(skipped_counts.values())
    summary = ", ".join(f"{count} {reason}" for reason, count in skipped_counts.items())
    if total and not pairs:
        raise InputError(f"all {total} sentence pairs were left out: {summary}")
    level = logging.WARNING if len(pairs) < total else logging.INFO
    logger.log(level, "using %d of %d sentence pairs; left out: %s", len(pairs), total, summary)
    return pairs, TrainingReport(pair_count=len(pairs), skipped_counts=skipped_counts)


def _split_pairs(pairs: list[TextPair], valid_pairs: list[TextPair]) -> tuple[DataSplit, str]:
    if valid_pairs:
        split = split_validation_pairs(pairs, valid_pairs)
        if split.test:
            return (
                split,
                f"{len(split.test)} validation pairs, {len(split.tuning)} of which it tuned on",
            )
        logger.warning("every --valid pair is in the training text; holding out pairs instead")
    split = hold_out_pairs(pairs)
    return split, f"{len(split.test)} held-out pairs, neither trained nor tuned on when scored"


def _remove_references(inputs: TrainingInputs, split: DataSplit) -> TrainingInputs:
    """A language model that has read the references would mislead both tuning and the scores."""
    references = {pair.target for pair in (*split.tuning, *split.test)}
    texts = [
        text.select(np.fromiter((line not in references for line in text.lines()), bool, len(text)))
        for text in inputs.target_texts
    ]
    return replace(inputs, target_texts=texts)


def _encode_texts(pairs: list[TextPair], inputs: TrainingInputs, config: TrainingConfig) -> list[EncodedText]:
    logger.info("preprocessing %d pairs", len(pairs))
    sentences, entries = build_corpora(pairs), build_corpora(inputs.entries)
    source = EncodedText.train(sentences[0], entries[0], inputs.source_texts, config.source_lang)
    target = EncodedText.train(
        sentences[1], entries[1], inputs.target_texts, config.target_lang, source.preprocessor
    )
    return [source, target]


def _train_engine(texts: list[EncodedText], inputs: TrainingInputs) -> SmtEngine:
    logger.info("aligning words, and training the phrase table and the language models")
    source, target = texts
    corpora = source.build_corpus(), target.build_corpus(*inputs.target_texts)
    model = train_smt_model(*corpora, len(inputs.entries), PLACEHOLDER_TOKENS)
    return SmtEngine(model, source.preprocessor, target.preprocessor, _select_terms(inputs.entries, *texts))


def _select_terms(entries: list[TextPair], source: EncodedText, target: EncodedText) -> Lexicon:
    """The entries whose spelling model tokens lose: a protected span, or a new term's capitals."""
    first_translations, terms = dict(reversed(entries)), []
    for entry, source_line, target_line in zip(
        entries, source.entries.lines(), target.entries.lines(), strict=True
    ):
        has_span = not PLACEHOLDER_TOKENS.isdisjoint(f"{source_line} {target_line}".split(" "))
        is_new = source_line not in source.sentences.vocabulary.index
        if entry.target == first_translations[entry.source] and (
            has_span or (is_new and entry.target != entry.target.lower())
        ):
            terms.append((*entry, 1.0))
    return Lexicon.from_entries(dict.fromkeys(terms))


def _tune_engine(engine: SmtEngine, pairs: list[TextPair]) -> None:
    logger.info("tuning on %d pairs", len(pairs))
    sentences, references = [], []
    for source, target in pairs:
        # References are not split into sentences in the same places, so each line is decoded as one.
        parts = list(map(build_source_sentence, engine.source.encode(source).sentences))
        reference = [
            token for sentence in engine.target.encode(target).sentences for token in sentence.tokens
        ]
        if parts and reference:
            columns = zip(*(part[:-1] for part in parts), strict=True)
            sentences.append(
                SourceSentence(*([item for part in column for item in part] for column in columns))
            )
            references.append(reference)
    if sentences:
        engine.model = tune_weights(engine.model, sentences, references)


def _score_engine(engine: SmtEngine, pairs: list[TextPair], report: TrainingReport) -> TrainingReport:
    logger.info("scoring on %d pairs", len(pairs))
    sources, references = [pair.source for pair in pairs], [pair.target for pair in pairs]
    scorer = Scorer(select_bleu_tokenizer(text=references))
    return replace(
        report,
        scores=scorer.score_corpus(engine.translate(sources), references),
        copy_scores=scorer.score_corpus(sources, references),
        signatures=scorer.get_signatures(),
    )


def _build_lexicon(source: EncodedText, target: EncodedText) -> Lexicon:
    """What `blimo induce` finds in the training text, in each word's usual letter case."""
    corpora = source.build_corpus(), target.build_corpus()
    bitext = Bitext(*corpora, np.arange(len(corpora[0])))
    lexicon = induce_from_bitext(bitext, InductionConfig()).without_columns("line")
    is_word = [
        any(map(str.isalpha, source_word))
        and any(map(str.isalpha, target_word))
        and PLACEHOLDER_TOKENS.isdisjoint((source_word, *target_word.split(" ")))
        for source_word, target_word, _ in lexicon
    ]
    lexicon = lexicon.take(np.flatnonzero(is_word))
    return replace(
        lexicon,
        sources=[source.preprocessor.spell_phrase([word]) for word in lexicon.sources],
        targets=[target.preprocessor.spell_phrase(phrase.split(" ")) for phrase in lexicon.targets],
    )
