"""Translates raw text with a phrase-based model and the preprocessors of its two languages."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fairseq_blimo.deployment.glossary import Glossary, TermMatch
from fairseq_blimo.deployment.model_directory import PREPROCESSORS, SMT_MODEL, TERMS
from fairseq_blimo.deployment.n_best import SentenceTranslation, Translation, build_n_best_list
from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.preprocessing import (
    PLACEHOLDER_TOKENS,
    SPAN_TOKEN,
    EncodedLine,
    EncodedSentence,
    Preprocessor,
    TranslatedSentence,
)
from fairseq_blimo.smt.model import SmtModel
from fairseq_blimo.smt.options import FixedSpan, SourceSentence
from fairseq_blimo.smt.phrase_table import is_paired_mark
from fairseq_blimo.smt.translation import DEFAULT_SEARCH, Hypothesis, translate_sentences
from fairseq_blimo.text.tokenizers.tokens import TAG
from fairseq_blimo.utils.runtime import parallel_map, split_balanced_ranges

_TOKENS_PER_BATCH = 2000
Result = TypeVar("Result")


class _Choice(NamedTuple):
    sentence: TranslatedSentence
    score: float


def build_source_sentence(sentence: EncodedSentence, terms: Sequence[TermMatch] = ()) -> SourceSentence:
    """The decoder's input. Words stay inside tags, brackets and quotes, and other spans keep their order."""
    is_ordered = [token == SPAN_TOKEN for token in sentence.tokens]
    is_wall = [piece.kind == TAG or is_paired_mark(piece.token) for piece in sentence.pieces]
    spans = [FixedSpan(term.start, term.end, term.tokens) for term in terms]
    return SourceSentence(sentence.tokens, sentence.is_name, is_ordered, is_wall, spans)


class SmtEngine:
    def __init__(
        self,
        model: SmtModel,
        source: Preprocessor,
        target: Preprocessor,
        terms: Lexicon,
        *,
        glossary: Lexicon | None = None,
        beam: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.model, self.source, self.target = model, source, target
        self._terms = terms
        """Dictionary entries that a phrase table cannot spell. The user's glossary takes precedence."""
        entries = Lexicon.from_entries([*(glossary or ()), *terms])
        self._glossary = Glossary(entries, source, target) if len(entries) else None
        self._search = replace(DEFAULT_SEARCH, beam=beam or DEFAULT_SEARCH.beam, thread_count=1)
        self._thread_count = threads

    @classmethod
    def load(cls, directory: Path, **options: Any) -> "SmtEngine":
        source, target = (Preprocessor.load(directory / name) for name in PREPROCESSORS)
        terms = Lexicon.from_entries(map(tuple, json.loads((directory / TERMS).read_bytes())))
        return cls(SmtModel.load(directory / SMT_MODEL), source, target, terms, **options)

    def save(self, directory: Path) -> None:
        self.model.save(directory / SMT_MODEL)
        (directory / TERMS).write_text(json.dumps(list(self._terms), ensure_ascii=False), "utf-8")
        for preprocessor, name in zip((self.source, self.target), PREPROCESSORS, strict=True):
            preprocessor.save(directory / name)

    def translate(self, lines: Sequence[str]) -> list[str]:
        return self._map_lines(
            lines, 1, lambda line, choices: self._write_text(line, choices, [0] * len(choices))
        )

    def translate_n_best(self, lines: Sequence[str], count: int) -> list[list[Translation]]:
        """Scores are the model's weighted sums of features."""

        def build_translations(line: EncodedLine, choices: list[list[_Choice]]) -> list[Translation]:
            sentences = [
                [_describe_choice(sentence, choice) for choice in sentence_choices]
                for sentence, sentence_choices in zip(line.sentences, choices, strict=True)
            ]
            return build_n_best_list(sentences, count, lambda ranks: self._write_text(line, choices, ranks))

        # Different tokens can give the same text, so the decoder is asked for more.
        return self._map_lines(lines, 2 * count - 1, build_translations)

    def _map_lines(
        self, lines: Sequence[str], count: int, finish: Callable[[EncodedLine, list[list[_Choice]]], Result]
    ) -> list[Result]:
        """Call `finish` on each line and its sentences' choices. Threads overlap text handling and search."""

        def process_lines(bounds: tuple[int, int]) -> list[Result]:
            encoded = [self.source.encode(line) for line in lines[slice(*bounds)]]
            choices = self._translate_sentences(
                [sentence for line in encoded for sentence in line.sentences], count
            )
            return [finish(line, list(islice(choices, len(line.sentences)))) for line in encoded]

        costs = np.array([len(line) // 6 + 1 for line in lines])
        ranges = split_balanced_ranges(costs, costs.sum() // _TOKENS_PER_BATCH + 1)
        return [
            result
            for part in parallel_map(process_lines, ranges, None, self._thread_count)
            for result in part
        ]

    def _translate_sentences(self, sentences: list[EncodedSentence], count: int) -> Iterator[list[_Choice]]:
        lengths = np.array([len(sentence.tokens) for sentence in sentences])
        for first, last in split_balanced_ranges(
            lengths, lengths.sum() * count // (2 * _TOKENS_PER_BATCH) + 1
        ):
            batch = sentences[first:last]
            terms = [
                list(self._glossary.find_terms(sentence)) if self._glossary else [] for sentence in batch
            ]
            results = translate_sentences(
                self.model, list(map(build_source_sentence, batch, terms)), self._search, count
            )
            for hypotheses, sentence_terms in zip(results, terms, strict=True):
                yield [_spell_terms(hypothesis, sentence_terms) for hypothesis in hypotheses]

    def _write_text(self, line: EncodedLine, choices: list[list[_Choice]], ranks: list[int]) -> str:
        if not choices and self._glossary and (translation := self._glossary.translate_term(line.text)):
            return translation  # A line with no word, such as COVID-19, never reaches the decoder.
        return self.target.decode(
            line, [ranked[rank].sentence for ranked, rank in zip(choices, ranks, strict=True)]
        )


def _spell_terms(hypothesis: Hypothesis, terms: Sequence[TermMatch]) -> _Choice:
    """The first token of each term's translation carries its whole text, and the others none."""
    surface_forms: dict[int, str] = {}
    for term in terms:
        first = hypothesis.source_indices.index(term.start)
        surface_forms |= dict.fromkeys(range(first, first + len(term.tokens)), "") | {first: term.text}
    return _Choice(
        TranslatedSentence(hypothesis.tokens, hypothesis.source_indices, surface_forms), hypothesis.score
    )


def _describe_choice(source: EncodedSentence, choice: _Choice) -> SentenceTranslation:
    """The tokens as users know them: with protected spans spelled out, and without an added full stop."""
    forms, (tokens, source_indices, term_forms) = source.surface_forms, choice.sentence
    source_count = len(forms) - source.has_added_full_stop
    links = [
        (forms[index] if token in PLACEHOLDER_TOKENS else term_forms.get(position, token), index)
        for position, (token, index) in enumerate(zip(tokens, source_indices, strict=True))
        if term_forms.get(position) != "" and not (index == source_count and token == ".")
    ]
    return SentenceTranslation(
        forms[:source_count],
        [token for token, _ in links],
        [index if index < source_count else -1 for _, index in links],
        choice.score,
    )
