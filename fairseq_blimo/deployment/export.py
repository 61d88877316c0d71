"""Converts a checkpoint to a model directory, inferring from its dictionaries how the text was prepared."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import regex

from fairseq_blimo.deployment.model_directory import (
    SEGMENTER,
    SENTENCEPIECE_MODEL,
    NmtManifest,
    TextSettings,
    create_model_directory,
    write_manifest,
)
from fairseq_blimo.deployment.sentencepiece_model import SentencePieceModel, join_pieces
from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.segmentation.markers import WORD_START_MARKER, is_affix, join
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.storage import stored_segmenter
from fairseq_blimo.segmentation.subword_schemes import SENTENCEPIECE, SUBWORD_NMT, detect_subword_scheme
from fairseq_blimo.text.languages import resolve_language
from fairseq_blimo.text.tokenizers import UNSPACED
from fairseq_blimo.utils.files import StrPath, check_readable

logger = logging.getLogger(__name__)

QUANTIZATIONS = ("int8", "float32")
NO_TOKENIZER = "none"
_SAMPLE_SIZE = 1000
_MIN_AGREEMENT = 0.9
_LENGTH_PERCENTILE = 99.9
_DEFAULT_USUAL_LENGTH = 100
_UNSPACED_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{2}")
_BYTE_PIECE = regex.compile(r"<0x..>")
_PUNCTUATION = ".,?!。，、"
_HUB_SENTENCEPIECE_NAME = "sentencepiece.bpe.model"  # The name that fairseq's from_pretrained looks for.


@dataclass(frozen=True, kw_only=True)
class ExportConfig:
    data: StrPath | None = None
    """The directory with the dictionaries. By default the one trained on, or else the checkpoint's own."""
    source_lang: str | None = None
    """With `target_lang`, the direction of an unsupervised checkpoint. By default as given in training."""
    target_lang: str | None = None
    source_tokenizer: str | None = None
    """A language code, or "none" if input will be tokenized already. By default the source language."""
    target_tokenizer: str | None = None
    """A language code, or "none" to leave output tokenized. By default the target language."""
    segmenter: StrPath | None = None
    """The source text's `blimo segment` or sentencepiece model. By default the one that training used."""
    canonical: bool = False
    """Whether the source text was segmented into canonical morphemes."""
    quantization: str = "int8"
    """Or "float32", which is four times the size."""


def export_model(checkpoint: StrPath, output: StrPath, config: ExportConfig | None = None) -> None:
    """Write the directory `output`, which `Translator` opens. An earlier model there is replaced."""
    config = config or ExportConfig()
    if config.quantization not in QUANTIZATIONS:
        raise InputError(f"unknown quantization {config.quantization}: choose {' or '.join(QUANTIZATIONS)}")
    check_readable(checkpoint, config.segmenter or checkpoint)
    with create_model_directory(output) as directory:
        import_extra("ctranslate2", extra="export")
        if not logging.root.handlers:  # Importing fairseq would configure logging at level DEBUG.
            logging.basicConfig()
        import_extra("fairseq", extra="fairseq")
        from fairseq_blimo.deployment.conversion import Checkpoint

        loaded = Checkpoint(checkpoint, config.data, config.source_lang, config.target_lang)
        (source_lang, target_lang), source_counts = loaded.languages, loaded.get_token_counts(0)
        source = _infer_text_settings(
            source_lang, source_counts, config.source_tokenizer, "--source-tokenizer"
        )
        target = _infer_text_settings(
            target_lang, loaded.get_token_counts(1), config.target_tokenizer, "--target-tokenizer"
        )
        lengths, sample = loaded.sample_source_text(_SAMPLE_SIZE)
        is_sentencepiece = detect_subword_scheme(list(source_counts)) == SENTENCEPIECE
        if source.sentencepiece or (is_sentencepiece and config.segmenter):
            if config.canonical:
                raise InputError(
                    f"--canonical has no effect: the {source_lang} text was split by sentencepiece"
                )
            defaults = [loaded.sentencepiece_path, loaded.data_directory / _HUB_SENTENCEPIECE_NAME]
            path = config.segmenter or next(
                (path for path in defaults if path and Path(path).is_file()), None
            )
            source = _export_sentencepiece_model(path, source, sample, directory)
        else:
            source = _export_segmenter(config, loaded.data_directory, source, sample, directory)
        usual_length = np.percentile(lengths, _LENGTH_PERCENTILE) if len(lengths) else _DEFAULT_USUAL_LENGTH
        loaded.write_network(directory, config.quantization)
        manifest = NmtManifest(
            source=source,
            target=target,
            usual_length=max(round(usual_length), 1),
            positions=loaded.max_positions,
        )
        write_manifest(manifest, directory)
    logger.info("%s translates %s into %s", output, source, target)


def _infer_text_settings(
    lang: str, token_counts: Mapping[str, int], tokenizer: str | None, flag: str
) -> TextSettings:
    """`flag` is the option that sets `tokenizer`."""
    tokens = [token for token in token_counts if not _BYTE_PIECE.fullmatch(token)]
    settings = TextSettings(lang=lang, tokenizer=None, segmented=any(map(is_affix, tokens)))
    if tokenizer == NO_TOKENIZER:
        return settings
    settings = replace(settings, lowercase=all(token == token.lower() for token in tokens))
    scheme = detect_subword_scheme(tokens)
    if scheme == SUBWORD_NMT:
        raise InputError(
            f"dict.{lang}.txt holds subwords of the form `sub@@ word`: give {flag} {NO_TOKENIZER} and apply "
            "that tool yourself, or train on text from sentencepiece or `blimo segment`"
        )
    if scheme == SENTENCEPIECE:
        settings = replace(settings, segmented=False, sentencepiece=True)
        if tokenizer is None and not _has_detached_punctuation(token_counts):
            return settings  # sentencepiece was applied to raw text.
        tokens = [token.removeprefix(WORD_START_MARKER) for token in tokens]
    try:
        code = resolve_language(tokenizer or lang, "".join(tokens))
    except InputError as error:
        raise InputError(f"{error}: give {flag} LANG, or {flag} {NO_TOKENIZER}") from None
    return replace(
        settings,
        tokenizer=code,
        characters=code in UNSPACED and not any(map(_UNSPACED_WORD.search, tokens)),
        escaped=any(token.startswith(("&apos;", "&quot;")) or token.endswith("&apos;") for token in tokens),
    )


def _has_detached_punctuation(piece_counts: Mapping[str, int]) -> bool:
    """Whether most punctuation follows a space, as it does in tokenized text."""
    detached_count, attached_count = (
        sum(piece_counts.get(prefix + mark, 0) for mark in _PUNCTUATION) for prefix in (WORD_START_MARKER, "")
    )
    return detached_count > attached_count


def _export_sentencepiece_model(
    path: StrPath | None, source: TextSettings, sample: list[str], directory: Path
) -> TextSettings:
    if path is None:
        raise InputError(
            f"the {source.lang} text was split by sentencepiece: name the model with --segmenter"
        )
    model = SentencePieceModel(path)
    encoded = model.encode_lines([join_pieces(line.split(" ")) for line in sample])
    _check_agreement(path, list(map(" ".join, encoded)), sample, "give the same sentencepiece model")
    (directory / SENTENCEPIECE_MODEL).write_bytes(model.serialize())
    return replace(source, segmented=False, sentencepiece=True)


def _export_segmenter(
    config: ExportConfig, data_directory: Path, source: TextSettings, sample: list[str], directory: Path
) -> TextSettings:
    stored_path = stored_segmenter(data_directory, source.lang)
    path = config.segmenter or (stored_path if stored_path.exists() else None)
    if path is None:
        if source.segmented or config.canonical:
            raise InputError(f"the {source.lang} text was segmented: name the model with --segmenter")
        return source
    segmenter = Segmenter.load(path, canonical=config.canonical)
    if sample and not config.canonical:
        advice = (
            "give the same model, with --depth and --keep-frequent stored by `blimo segment train`, "
            "and --canonical if it was used"
        )
        _check_agreement(path, segmenter.apply(join("\n".join(sample))).split("\n"), sample, advice)
    model = segmenter.model if config.canonical else replace(segmenter.model, analyser=None)
    model.save(directory / SEGMENTER)
    return replace(source, segmented=True, canonical=config.canonical)


def _check_agreement(path: StrPath, lines: list[str], training_lines: list[str], advice: str) -> None:
    if lines and (agreement := np.mean(np.array(lines) == training_lines)) < _MIN_AGREEMENT:
        raise InputError(
            f"{path} reproduces the segmentation of only {agreement:.0%} of the training text: {advice}"
        )
