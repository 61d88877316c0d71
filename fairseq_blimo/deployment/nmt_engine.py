"""Translates with a checkpoint that `export_model` converted. Neither torch nor fairseq is needed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from fairseq_blimo.deployment.model_directory import (
    SEGMENTER,
    SENTENCEPIECE_MODEL,
    NmtManifest,
    read_source_token_ranks,
)
from fairseq_blimo.deployment.n_best import SentenceTranslation, Translation, build_n_best_list
from fairseq_blimo.deployment.nmt_tokens import NmtDetokenizer, NmtSourceTokenizer
from fairseq_blimo.deployment.sentencepiece_model import SentencePieceModel
from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.preprocessing.sentences import find_part_boundaries
from fairseq_blimo.segmentation.markers import is_affix
from fairseq_blimo.segmentation.segmenter import Segmenter

_LENGTH_RATIO, _LENGTH_OFFSET = 2, 10
_MAX_RELATIVE_LENGTH = 2
"""A sentence this many times the usual length is split, since the network would stop before its end."""
_BATCH_SIZE = 32
_DEFAULT_BEAM = 5
_SUPPRESSED_SEQUENCES = [["<s>"], ["<pad>"]]


def _count_cores() -> int:
    # `runtime.get_thread_count` would import Numba, which takes longer than loading the model.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class NmtEngine:
    """A CTranslate2 model with its text settings. Its threads do not survive a fork."""

    def __init__(
        self,
        directory: Path,
        manifest: NmtManifest,
        *,
        beam: int | None,
        tokenized: bool,
        threads: int | None,
    ) -> None:
        self._beam = beam or _DEFAULT_BEAM
        self._max_positions = manifest.positions
        self._max_sentence_length = min(_MAX_RELATIVE_LENGTH * manifest.usual_length, manifest.positions // 2)
        source, target = manifest.source, manifest.target
        if tokenized:
            source, target = replace(source, tokenizer=None), replace(target, tokenizer=None)
        ctranslate2 = import_extra("ctranslate2", extra="export")
        try:
            # Small matrices gain little from threads, so each thread takes batches of its own.
            self._network = ctranslate2.Translator(
                str(directory),
                inter_threads=threads or _count_cores(),
                intra_threads=1,
                max_queued_batches=-1,
            )
        except (RuntimeError, ValueError) as error:
            raise InputError(f"CTranslate2 cannot load {directory}: {error}") from error
        segmenter = (
            Segmenter.load(directory / SEGMENTER, canonical=source.canonical) if source.segmented else None
        )
        pieces = SentencePieceModel(directory / SENTENCEPIECE_MODEL) if source.sentencepiece else None
        self._source = NmtSourceTokenizer(source, read_source_token_ranks(directory), segmenter, pieces)
        self._target = NmtDetokenizer(target)

    def translate(self, lines: Sequence[str]) -> list[str]:
        """A translation for each line, sentence by sentence. An empty line stays empty."""
        parts = self._split_lines(lines)
        results = self._run_beam_search([part for line in parts for part in line], beam_size=self._beam)
        return [
            self._target.detokenize(
                [token for result in islice(results, len(line)) for token in result.hypotheses[0]]
            )
            for line in parts
        ]

    def translate_n_best(self, lines: Sequence[str], count: int) -> list[list[Translation]]:
        """Scores are log probabilities a token, and each target token links to where it attends most."""
        parts = self._split_lines(lines)
        results = self._run_beam_search(
            [part for line in parts for part in line],
            beam_size=max(self._beam, count),
            num_hypotheses=count,
            return_scores=True,
            return_attention=True,
        )

        def read_hypotheses(source: list[str], result: Any) -> list[SentenceTranslation]:
            positions = range(len(source))
            return [
                SentenceTranslation(
                    source,
                    tokens,
                    [max(positions, key=row.__getitem__) for row in attention[: len(tokens)]],
                    score,
                )
                for tokens, attention, score in zip(
                    result.hypotheses, result.attention, result.scores, strict=True
                )
            ]

        def translate_line(line: list[list[str]]) -> list[Translation]:
            sentences = [read_hypotheses(part, next(results)) for part in line]
            return build_n_best_list(
                sentences,
                count,
                lambda ranks: self._target.detokenize(
                    [
                        token
                        for choices, rank in zip(sentences, ranks, strict=True)
                        for token in choices[rank].target_tokens
                    ]
                ),
            )

        return list(map(translate_line, parts))

    def _split_lines(self, lines: Sequence[str]) -> list[list[list[str]]]:
        """For each line, the tokens of each part that the network translates."""
        sentences = [self._source.split_sentences(line) for line in lines]
        tokenized = iter(self._source.tokenize_sentences([text for line in sentences for text in line]))
        return [
            [part for tokens in islice(tokenized, len(line)) for part in self._limit_length(tokens)]
            for line in sentences
        ]

    def _limit_length(self, tokens: list[str]) -> list[list[str]]:
        bounds = find_part_boundaries(tokens, list(map(is_affix, tokens)), self._max_sentence_length)
        return [tokens[start:end] for start, end in pairwise(bounds) if end > start]

    def _run_beam_search(self, sentences: list[list[str]], **options: Any) -> Iterator[Any]:
        order = sorted(range(len(sentences)), key=lambda index: -len(sentences[index]))
        pending: dict[int, Any] = {}
        for start in range(0, len(order), _BATCH_SIZE):
            indices = order[start : start + _BATCH_SIZE]
            max_length = _LENGTH_RATIO * (len(sentences[indices[0]]) + 1) + _LENGTH_OFFSET
            results = self._network.translate_batch(
                [sentences[index] for index in indices],
                asynchronous=True,
                max_input_length=0,
                max_decoding_length=min(max_length, self._max_positions - 1),
                disable_unk=True,
                suppress_sequences=_SUPPRESSED_SEQUENCES,
                **options,
            )
            pending.update(zip(indices, results, strict=True))
        return (pending[index].result() for index in range(len(sentences)))
