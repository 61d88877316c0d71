"""Chooses how to segment the source lines and the constraints of fairseq-interactive."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from fairseq import utils
from fairseq.data import data_utils, encoders

from fairseq_blimo.data.stem_affix import NO_MODEL, StemAffix, StemAffixConfig
from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.markers import MARK, WORD_START_MARKER, is_affix, mark_written_cuts
from fairseq_blimo.segmentation.storage import stored_segmenter
from fairseq_blimo.segmentation.subword_schemes import SENTENCEPIECE, STEM_AFFIX, detect_subword_scheme
from fairseq_blimo.text.lines import split_tokens

logger = logging.getLogger(__name__)

_MAX_WORD_LENGTH = 100

LineEncoder = Callable[[str], str]


class InputSegmenter:
    """The interface of fairseq's --bpe classes, with an encoder for each language."""

    def __init__(self, encode_source: LineEncoder, encode_target: LineEncoder, scheme: str) -> None:
        self._encode_source, self._encode_target = encode_source, encode_target
        self._scheme = scheme
        self.encode = encode_target

    @contextmanager
    def select_source_language(self) -> Iterator[None]:
        self.encode = self._encode_source
        try:
            yield
        finally:
            self.encode = self._encode_target

    def decode(self, line: str) -> str:
        # With --post-process the line is joined already, and sentencepiece's rule would delete its spaces.
        is_joined = self._scheme == SENTENCEPIECE and WORD_START_MARKER not in line
        return line if is_joined else data_utils.post_process(line, self._scheme)


def build_input_segmenter(task: Any, bpe_config: Any) -> InputSegmenter | None:
    """None if the text was not segmented, or if --bpe names another tool."""
    if bpe_config is not None and bpe_config._name != STEM_AFFIX:
        return None
    source_scheme, target_scheme = (
        detect_subword_scheme(dictionary.symbols) for dictionary in (task.src_dict, task.tgt_dict)
    )
    is_requested = bpe_config is not None or task.cfg._name == "segment_translation"
    if is_requested or STEM_AFFIX in (source_scheme, target_scheme):
        return _build_stem_affix_segmenter(task, getattr(bpe_config, "stem_affix_model", ""), is_requested)
    scheme = target_scheme or source_scheme
    if scheme and hasattr(task, "training_bpe_config"):  # fairseq's own task keeps its behaviour.
        encode_source, encode_target = (
            _create_subword_encoder(task.training_bpe_config, side_scheme)
            for side_scheme in (source_scheme, target_scheme)
        )
        return InputSegmenter(encode_source, encode_target, scheme)
    return None


def _build_stem_affix_segmenter(task: Any, model_path: str, is_requested: bool) -> InputSegmenter:
    """`is_requested` means that the input is unsegmented. Otherwise each line may be either."""
    data_directory = utils.split_paths(task.cfg.data)[0]
    source_path, target_path = (
        str(path) if (path := stored_segmenter(data_directory, language)).exists() else ""
        for language in (task.cfg.source_lang, task.cfg.target_lang)
    )
    source_path = model_path or source_path
    encode_source: LineEncoder
    if is_requested:
        # With no model for either language, `encode` asks for one.
        source_path = source_path or (NO_MODEL if target_path else "")
        encode_source = StemAffix(StemAffixConfig(stem_affix_model=source_path)).encode
    else:
        training_path = getattr(getattr(task, "training_bpe_config", None), "stem_affix_model", "")
        encode_source = _create_affix_encoder(source_path or training_path, task.src_dict)
    return InputSegmenter(encode_source, _create_affix_encoder(target_path, task.tgt_dict), STEM_AFFIX)


def _create_affix_encoder(model_path: str, dictionary: Any) -> LineEncoder:
    """An encoder that passes segmented lines through."""
    if detect_subword_scheme(dictionary.symbols) != STEM_AFFIX:
        return str
    if model_path:
        encode = StemAffix(StemAffixConfig(stem_affix_model=model_path)).encode
    else:
        encode = _DictionarySegmenter(dictionary).encode
    return lambda line: line if any(map(is_affix, split_tokens(line))) else encode(line)


class _DictionarySegmenter:
    """Without a segmentation model, splits an unknown word into the longest known stem and known affixes."""

    def __init__(self, dictionary: Any) -> None:
        self._vocabulary = frozenset(dictionary.symbols)
        self._has_warned = False

    def encode(self, line: str) -> str:
        words = split_tokens(mark_written_cuts(line))
        tokens = [token for word in words for token in self._split_word(word) or [word]]
        if len(tokens) > len(words) and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "segmenting the input by the dictionary; for the segmentation used in training, "
                "give --bpe stem_affix --stem-affix-model MODEL"
            )
        return " ".join(tokens)

    def _split_word(self, word: str) -> list[str]:
        @cache
        def split_suffix(start: int) -> list[str]:
            for end in range(len(word), start, -1):
                token = (MARK if start else "") + word[start:end]
                if token in self._vocabulary and (end == len(word) or split_suffix(end)):
                    return [token, *split_suffix(end)]
            return []

        return split_suffix(0) if len(word) <= _MAX_WORD_LENGTH else []


def _create_subword_encoder(training_config: Any, scheme: str | None) -> LineEncoder:
    """An encoder with the --bpe of fairseq-train, which passes encoded lines through."""
    marker = WORD_START_MARKER if scheme == SENTENCEPIECE else "@@ "

    @cache
    def load_bpe() -> Any:
        try:
            return encoders.build_bpe(training_config)
        except (OSError, ValueError):  # Its model has moved, or fairseq-train was given none.
            return None

    def encode_line(line: str) -> str:
        if scheme is None or marker in line or not line.strip():
            return line
        if bpe := load_bpe():
            return bpe.encode(line)
        if scheme == SENTENCEPIECE:
            raise InputError(
                "the dictionary holds sentencepiece subwords, and the input has none: "
                "give --bpe sentencepiece --sentencepiece-model MODEL"
            )
        return line

    return encode_line
