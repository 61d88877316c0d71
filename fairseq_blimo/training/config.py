"""What a model is trained from."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_blimo.utils.files import StrPath

BitextPaths = Sequence[StrPath]
"""A source file and a target file, or one file that holds both sides."""


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    source_lang: str
    """A language code; one that no library knows is just a label."""
    target_lang: str
    parallel: Sequence[BitextPaths] = ()
    source_mono: Sequence[StrPath] = ()
    """Monolingual text, from which the source preprocessor learns too."""
    target_mono: Sequence[StrPath] = ()
    """Monolingual text for the language models and the target preprocessor."""
    dictionaries: Sequence[StrPath] = ()
    valid: BitextPaths | None = None
    """Pairs to tune and score on. By default they are held out from `parallel`."""
    format: str | None = None
    """Of the files that hold both sides, as in `ReadingConfig`."""
    columns: Sequence[str] | None = None
