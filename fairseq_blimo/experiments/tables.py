"""Results as rows of text, for the terminal and for the report."""

from dataclasses import dataclass

from fairseq_blimo.experiments.results import Comparison, Results, SystemResult
from fairseq_blimo.lexicon.evaluation import format_bin_label
from fairseq_blimo.metrics import RESAMPLE_COUNT, Score

_NOISE_MARK = " †"


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    def markdown(self) -> str:
        """Padded, so that it reads in a terminal too. The first column is text and the rest are figures."""
        rows = [[cell.replace("|", r"\|") for cell in row] for row in (self.header, *self.rows)]
        first, *widths = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
        rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
        lines = [f"| {' | '.join([row[0].ljust(first), *map(str.rjust, row[1:], widths)])} |" for row in rows]
        return "\n".join([self.caption, "", *lines, "", *(f"- {note}" for note in self.notes)]) + "\n"


def tables(results: Results) -> list[Table]:
    if results.comparisons:
        return [_translation_table(results, comparison) for comparison in results.comparisons]
    if all(system.precision for system in results.systems.values()):
        return [_lexicon_table(results)]
    rows = [[_title(system), *_costs(system)] for system in results.systems.values()]
    caption = "Nothing was scored, since there is no test text or gold dictionary."
    return [Table(caption, ["System", *_COSTS], rows, _noise_notes(results))]


_COSTS = ["Parameters", "Updates", "Minutes", "CPU minutes"]


def _costs(system: SystemResult) -> list[str]:
    parameters, updates = system.training.parameters, system.training.updates
    return [
        f"{parameters / 1e6:.2f}M" if parameters else "",
        f"{updates:,}" if updates else "",
        *(f"{seconds / 60:.1f}" for seconds in (system.seconds, system.cpu_seconds)),
    ]


def _title(system: SystemResult) -> str:
    return system.title + _NOISE_MARK * system.lexicon_is_noise


def _noise_notes(results: Results) -> list[str]:
    noisy = any(system.lexicon_is_noise for system in results.systems.values())
    return [f"{_NOISE_MARK.strip()} By its own check, blimo map found only noise for this system."] * noisy


def _score_cells(score: Score) -> list[str]:
    return [f"{score.value:.2f} ± {score.margin:.2f}", "" if score.p is None else f"{score.p:.3f}"]


def _translation_table(results: Results, comparison: Comparison) -> Table:
    header = ["System", *(cell for metric in comparison.signatures for cell in (metric, "p")), *_COSTS]
    rows = [
        [
            _title(system),
            *(cell for score in comparison.scores[name].values() for cell in _score_cells(score)),
            *_costs(system),
        ]
        for name, system in results.systems.items()
    ]
    baseline = results.systems[comparison.baseline].title
    notes = [f"± is the 95% confidence interval, from {RESAMPLE_COUNT:,} resamples."]
    if len(rows) > 1:
        notes.append(f"p is by paired bootstrap against “{baseline}”.")
    else:
        header, *rows = (
            [cell for cell, name in zip(row, header, strict=True) if name != "p"] for row in (header, *rows)
        )
    notes += [*_noise_notes(results), *(f"{name}: {text}" for name, text in comparison.signatures.items())]
    caption = f"{comparison.source} → {comparison.target}, {comparison.sentences:,} {results.split} sentences"
    return Table(caption, header, rows, notes)


def _lexicon_table(results: Results) -> Table:
    systems = list(results.systems.values())
    groups = [
        {"all": precision["all"]}
        | {format_bin_label(name): group for name, group in precision["bins"].items()}
        for system in systems
        if (precision := system.precision)
    ]
    rows = [
        [
            name,
            f"{first['words']:,}",
            *(f"{own[name]['p_at_1']:.1f}" if first["words"] else "" for own in groups),
        ]
        for name, first in groups[0].items()
    ]
    rows.append(["Seconds", "", *(f"{system.seconds:.1f}" for system in systems)])
    rows.append(["CPU seconds", "", *(f"{system.cpu_seconds:.1f}" for system in systems)])
    header = ["Gold words", "Counted", *(system.title for system in systems)]
    note = "A gold word counts if the source text has it and the target text has one of its translations."
    return Table("Precision at 1, in percent", header, rows, [note])
