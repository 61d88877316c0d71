"""What a run found, gathered from its stages. results.json holds exactly this."""

import json
import os
import platform
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq_blimo.experiments.logs import Training, read_training
from fairseq_blimo.experiments.pipelines import Direction, Plan
from fairseq_blimo.experiments.stages import NOISE_STATUS, Stage
from fairseq_blimo.experiments.text_stages import get_language_path
from fairseq_blimo.lexicon.evaluation import Evaluation, Precision
from fairseq_blimo.metrics import Score, Scorer
from fairseq_blimo.text.lines import read_lines

FORMAT = 1
_SAMPLES = 8


@dataclass(kw_only=True)
class SystemResult:
    title: str
    training: Training
    seconds: float
    """The time of every stage that the system rests on, shared or not, whenever it ran."""
    cpu_seconds: float
    lexicon_is_noise: bool
    commands: list[str]
    precision: dict[str, Any] | None = None
    """The output of `blimo evaluate --json`."""


@dataclass(kw_only=True)
class Sample:
    source: str
    reference: str
    translations: dict[str, str]


@dataclass(kw_only=True)
class Comparison:
    """All systems in one direction."""

    source: str
    target: str
    sentences: int
    baseline: str
    scores: dict[str, dict[str, Score]]
    signatures: dict[str, str]
    samples: list[Sample]


@dataclass(kw_only=True)
class Results:
    format: int = FORMAT
    title: str
    size: str | None
    split: str
    machine: str = field(default_factory=lambda: f"{platform.machine()}, {os.cpu_count()} cores")
    systems: dict[str, SystemResult]
    comparisons: list[Comparison] = field(default_factory=list)


def system_result(plan: Plan) -> SystemResult:
    ends = filter(None, (plan.lexicon, plan.training, *plan.translations.values()))
    stages = list(dict.fromkeys(stage for end in ends for stage in end.lineage()))
    records = [stage.record() for stage in stages]
    return SystemResult(
        title=plan.system.title,
        training=read_training(plan.training.log) if plan.training else Training(),
        seconds=sum(record.seconds for record in records),
        cpu_seconds=sum(record.cpu_seconds for record in records),
        lexicon_is_noise=any(record.status == NOISE_STATUS for record in records),
        commands=[str(step) for stage in (*stages, *plan.models.values()) for step in stage.steps],
    )


def compare(plans: list[Plan], text: Path, direction: Direction, scorer: Scorer, baseline: str) -> Comparison:
    """Score the translations of the user's own `text`."""
    sources, references = (list(read_lines(get_language_path(text, language))) for language in direction)
    outputs = {plan.system.name: list(read_lines(plan.translations[direction].outputs[0])) for plan in plans}
    scores, signatures = scorer.compare_systems(outputs, references, baseline)
    count = min(_SAMPLES, len(sources))
    return Comparison(
        source=direction[0],
        target=direction[1],
        sentences=len(sources),
        baseline=baseline,
        scores=scores,
        signatures=signatures,
        samples=[
            Sample(
                source=sources[row],
                reference=references[row],
                translations={name: lines[row] for name, lines in outputs.items()},
            )
            for row in (number * len(sources) // count for number in range(count))
        ],
    )


def read_precisions(evaluation: Stage) -> dict[str, dict[str, Any]]:
    """The scores of each lexicon, by the name of the folder that it is in."""
    rows = map(json.loads, read_lines(evaluation.outputs[0]))
    return {Path(row["lexicon"]).parent.name: row for row in rows}


def evaluations(results: Results) -> dict[str, Evaluation]:
    """Each system's precision by bin, under its title."""
    return {
        system.title: Evaluation(
            all=Precision(**scores["all"]),
            differing=Precision(**scores["differing"]),
            bins={name: Precision(**group) for name, group in scores["bins"].items()},
            by_score={},
        )
        for system in results.systems.values()
        if (scores := system.precision)
    }
