"""Ranked word translations: what every method returns and every consumer takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.lexicon.columns import (
    LINE_COLUMN,
    Column,
    concatenate_columns,
    create_blank_column,
    format_column,
    parse_columns,
    select_rows,
)

_UNLINKED_WEIGHT = 0.5
"""The link count assumed for an entry with no links, so that its score still orders it."""


class Entry(NamedTuple):
    """One translation of one word."""

    source: str
    target: str
    score: float


@dataclass(frozen=True, eq=False)
class Lexicon:
    """A table of entries, held by column. A source word's first row is its best translation."""

    sources: list[str]
    targets: list[str]
    scores: NDArray[np.float64]
    columns: dict[str, Column] = field(default_factory=dict)
    """Further columns by name: arrays for counts and line numbers, and lists for text such as examples."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", parse_columns(self.columns))

    @classmethod
    def from_entries(cls, entries: Iterable[tuple[str, str, float]]) -> "Lexicon":
        """Build from (source, target, score) rows, keeping their order."""
        rows = list(entries)
        scores = np.array([row[2] for row in rows], np.float64)
        return cls([row[0] for row in rows], [row[1] for row in rows], scores)

    @classmethod
    def concatenate(cls, lexicons: Sequence["Lexicon"]) -> "Lexicon":
        """Join the rows of `lexicons` in order. A column that one of them lacks is blank in its rows."""
        names = dict.fromkeys(name for lexicon in lexicons for name in lexicon.columns)
        return cls(
            [source for lexicon in lexicons for source in lexicon.sources],
            [target for lexicon in lexicons for target in lexicon.targets],
            np.concatenate([np.empty(0), *(lexicon.scores for lexicon in lexicons)]),
            {
                name: concatenate_columns(name, [lexicon._get_column(name) for lexicon in lexicons])
                for name in names
            },
        )

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[Entry]:
        return map(Entry, self.sources, self.targets, self.scores.tolist())

    @cached_property
    def details(self) -> dict[str, list[str]]:
        """The text view of `columns`, as lexicon files hold them. Changing it does not change `columns`."""
        return {name: self.get_texts(name) for name in self.columns}

    def get_counts(self, name: str) -> NDArray[np.float64] | None:
        """Return the column `name` with NaN for blank cells, or None if it is absent or not numeric."""
        column = self.columns.get(name)
        return column.astype(np.float64) if isinstance(column, np.ndarray) else None

    def get_line_numbers(self) -> NDArray[np.int64]:
        """Return the line, from 1, of each entry's example sentence; 0 for an entry with none."""
        column = self.columns.get(LINE_COLUMN)
        return column.astype(np.int64) if isinstance(column, np.ndarray) else np.zeros(len(self), np.int64)

    def get_texts(self, name: str) -> list[str]:
        """Return the column `name` as text, which is blank if the column is absent."""
        return format_column(name, self._get_column(name))

    def with_columns(self, **columns: Column) -> "Lexicon":
        """Return the same entries with `columns` added or replaced."""
        return replace(self, columns=self.columns | columns)

    def without_columns(self, *names: str) -> "Lexicon":
        """Return the same entries without the columns `names`."""
        return replace(
            self, columns={name: cells for name, cells in self.columns.items() if name not in names}
        )

    def best(self) -> dict[str, str]:
        """Return the best translation of each source word."""
        translations: dict[str, str] = {}
        for source, target in zip(self.sources, self.targets, strict=True):
            translations.setdefault(source, target)
        return translations

    def ranked(self) -> dict[str, list[Entry]]:
        """Return the entries of each source word, best first."""
        entries: dict[str, list[Entry]] = {}
        for entry in self:
            entries.setdefault(entry.source, []).append(entry)
        return entries

    def take(self, rows: Sequence[int] | NDArray[Any]) -> "Lexicon":
        """Return the rows at the given indices in that order, or those where a boolean mask is true."""
        is_mask = isinstance(rows, np.ndarray) and rows.dtype == np.bool_
        indices = np.flatnonzero(rows) if is_mask else np.asarray(rows, np.int64)
        return Lexicon(
            [self.sources[row] for row in indices.tolist()],
            [self.targets[row] for row in indices.tolist()],
            self.scores[indices],
            {name: select_rows(column, indices) for name, column in self.columns.items()},
        )

    def reversed(self) -> "Lexicon":
        """Return the same entries from target to source, strongest first."""
        columns = {_swap_side_prefix(name): column for name, column in self.columns.items()}
        return Lexicon(self.targets, self.sources, self.scores, columns).take(self._argsort_by_strength())

    def one_to_one(self) -> "Lexicon":
        """Keep at most one entry for a word on either side, the strongest first. Rows keep their order."""
        used_sources, used_targets, rows = set(), set(), []
        for row in self._argsort_by_strength().tolist():
            if self.sources[row] not in used_sources and self.targets[row] not in used_targets:
                used_sources.add(self.sources[row])
                used_targets.add(self.targets[row])
                rows.append(row)
        return self.take(sorted(rows))

    def _get_column(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else create_blank_column(name, len(self))

    def _argsort_by_strength(self) -> NDArray[np.int64]:
        """Order rows by score, times `links` if present, so that a frequent form precedes a rare one."""
        strengths = self.scores
        if (link_counts := self.get_counts("links")) is not None:
            strengths = strengths * np.where(link_counts > 0, link_counts, _UNLINKED_WEIGHT)
        return np.argsort(-strengths, kind="stable")


def _swap_side_prefix(name: str) -> str:
    side, underscore, remainder = name.partition("_")
    return {"source": "target", "target": "source"}.get(side, side) + underscore + remainder
