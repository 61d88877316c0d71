"""Translates raw text with a model directory. Neither torch nor fairseq is needed."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakSet

from fairseq_blimo.deployment.model_directory import SmtManifest, read_manifest
from fairseq_blimo.deployment.n_best import Translation
from fairseq_blimo.errors import InputError
from fairseq_blimo.utils.files import StrPath

if TYPE_CHECKING:
    from fairseq_blimo.lexicon import Lexicon

MAX_N_BEST_COUNT = 1000


@dataclass(frozen=True, kw_only=True)
class TranslationConfig:
    beam: int | None = None
    """Hypotheses kept at each step: by default 16 for an SMT model and 5 for a network."""
    glossary: "Lexicon | StrPath | None" = None
    """For an SMT model: terms that are always translated as it says."""
    tokenized: bool = False
    """For a network: take and give tokenized text. Words are still segmented and joined."""
    threads: int | None = None
    """By default one for each core that the process may use."""


class _Engine(Protocol):
    def translate(self, lines: Sequence[str]) -> list[str]: ...

    def translate_n_best(self, lines: Sequence[str], count: int) -> list[list[Translation]]: ...


class Translator:
    """A model directory, ready to translate. It can be pickled, and shared between threads and forks."""

    def __init__(self, model: StrPath, config: TranslationConfig | None = None) -> None:
        self._config = config or TranslationConfig()
        self._manifest = read_manifest(Path(model))
        self._directory = Path(model).absolute()
        if isinstance(self._manifest, SmtManifest):
            if self._config.tokenized:
                raise InputError(
                    f"--tokenized does not go with {model}: a model from `blimo train` takes raw text"
                )
        elif self._config.glossary is not None:
            raise InputError(
                f"--glossary needs a model from `blimo train`, and {model} is an exported network"
            )
        self._engine: _Engine | None = self._load_engine()

    def translate(self, lines: Iterable[str]) -> list[str]:
        """A translation for each line; an empty line stays empty. Many lines at once are much faster."""
        return self._get_engine().translate(_list_lines(lines))

    def translate_n_best(self, lines: Iterable[str], count: int) -> list[list[Translation]]:
        """For each line, up to `count` different translations with scores and word alignments, best first."""
        if not 1 <= count <= MAX_N_BEST_COUNT:
            raise InputError(f"count must be from 1 to {MAX_N_BEST_COUNT}, not {count}")
        return self._get_engine().translate_n_best(_list_lines(lines), count)

    def __reduce__(self) -> tuple[Any, ...]:
        return Translator, (self._directory, self._config)

    def _get_engine(self) -> _Engine:
        engine = self._engine = self._engine or self._load_engine()
        return engine

    def _load_engine(self) -> _Engine:
        config, manifest = self._config, self._manifest
        if isinstance(manifest, SmtManifest):
            from fairseq_blimo.deployment.smt_engine import SmtEngine
            from fairseq_blimo.lexicon import Lexicon, read_lexicon

            glossary = config.glossary
            if glossary is not None and not isinstance(glossary, Lexicon):
                glossary = read_lexicon(glossary, (manifest.source_lang, manifest.target_lang))
                self._config = replace(config, glossary=glossary)
            return SmtEngine.load(
                self._directory, glossary=glossary, beam=config.beam, threads=config.threads
            )
        from fairseq_blimo.deployment.nmt_engine import NmtEngine

        _NMT_TRANSLATORS.add(self)
        return NmtEngine(
            self._directory, manifest, beam=config.beam, tokenized=config.tokenized, threads=config.threads
        )


def _list_lines(lines: Iterable[str]) -> list[str]:
    if isinstance(lines, str | bytes):
        raise TypeError(f"lines must be a list of strings, not one {type(lines).__name__}: pass [line]")
    return [line.removesuffix("\n").removesuffix("\r") for line in lines]


def _unload_nmt_engines() -> None:
    """CTranslate2's threads do not survive a fork, so both processes load the network again on use."""
    for translator in list(_NMT_TRANSLATORS):
        translator._engine = None


_NMT_TRANSLATORS: WeakSet[Translator] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_unload_nmt_engines)
