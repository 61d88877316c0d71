"""A recipe as a whole: plan it, check it, run it, and publish what it found."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.experiments.commands import Command, check_fairseq_flags, flags
from fairseq_blimo.experiments.pipelines import directions, plan_system
from fairseq_blimo.experiments.publishing import check_inputs_not_replaced, check_unmodified, publish_output
from fairseq_blimo.experiments.recipe import Recipe
from fairseq_blimo.experiments.report import render
from fairseq_blimo.experiments.results import Results, compare, evaluations, read_precisions, system_result
from fairseq_blimo.experiments.stages import Call, Stage, Workspace
from fairseq_blimo.experiments.tables import tables
from fairseq_blimo.experiments.text_stages import TextStages, get_language_path
from fairseq_blimo.lexicon.precision_plot import plot_precision
from fairseq_blimo.metrics import Scorer, select_bleu_tokenizer
from fairseq_blimo.utils.files import StrPath, check_writable, open_atomic_output

logger = logging.getLogger(__name__)

_PUBLISHED = ("results.json", "results.md", "report.html")
# Every system's quick stages go before any training, so that a fault in the last row shows in minutes.
_ORDER = {"read": 0, "hold-out": 0, "tokenize": 1, "segmenter": 1, "segment": 1, "check": 1}
_ORDER |= dict.fromkeys(("induce", "embed", "map", "dicts", "preprocess"), 2)


class Experiment:
    """Making one reads the recipe's inputs and plans its stages, but writes nothing."""

    def __init__(
        self,
        recipe: Recipe,
        output: StrPath,
        split: str = "test",
        input_digests: dict[Path, str] | None = None,
    ) -> None:
        """Experiments that share the cache `input_digests` hash each input file once."""
        self._recipe = recipe
        self._output = Path(output)
        self._split = split
        self._workspace = Workspace(self._output / "stages", input_digests)
        self._plans = [plan_system(self._workspace, recipe, system, split) for system in recipe.systems]
        self._evaluation = self._plan_evaluation() if recipe.task == "lexicon" else None
        self._scorers = {direction: self._scorer(direction[1]) for direction in self._plans[0].translations}
        # Systems with their own training text would hold out, and be scored on, different lines.
        references = {plan.texts.add_reading(split) for plan in self._plans if plan.translations}
        if len(references) > 1:
            raise InputError(f"systems with different training text need a common data.{split}")
        self._reference = next(iter(references), None)
        if split == "valid" and not references:
            raise InputError("--split valid needs a recipe that translates, and validation text (--valid)")

    @property
    def stages(self) -> list[Stage]:
        """In the order in which they run."""
        return sorted(self._workspace.stages, key=lambda stage: _ORDER.get(stage.name, 3))

    def describe_plan(self) -> object:
        """Everything that the results depend on."""
        settings = self._recipe.settings
        return (
            [(stage.folder, stage.allows_noise) for stage in self.stages],
            [self._recipe.title, *(system.title for system in self._recipe.systems)],
            (settings["score"], settings["data"]["raw"], settings["data"]["lowercase"])
            if self._reference
            else None,
        )

    def check(self, check_blimo_command: Callable[[list[str]], None] | None = None) -> None:
        """Refuse wrong flags and missing libraries. The command line lends its parser for `blimo`'s flags."""
        import_extra("matplotlib", extra="plot")
        self._check_outputs()
        for stage in self.stages:
            for step in [] if stage.is_finished() else stage.steps:
                if isinstance(step, Call):
                    continue
                if step.words[0] != "blimo":
                    check_fairseq_flags(step)
                elif check_blimo_command:
                    check_blimo_command(step.words[1:])
                if step.name == "blimo export":
                    import_extra("ctranslate2", extra="export")

    def run(self) -> Results:
        """Run what is out of date, and write the translations, models, table and report."""
        self._check_outputs()
        self._output.mkdir(parents=True, exist_ok=True)
        check_writable(*(self._output / name for name in _PUBLISHED))
        for stage in self.stages:
            stage.run()
        results = self._results()
        self._publish(results)
        return results

    def _get_system_outputs(self) -> dict[Path, Path]:
        """For each path in a system's directory, the stage output that is copied there."""
        outputs: dict[Path, Path] = {}
        for plan in self._plans:
            stages = {"lexicon.tsv": plan.lexicon} if plan.lexicon else {}
            stages |= {
                f"{self._split}.{'-'.join(pair)}.txt": stage for pair, stage in plan.translations.items()
            }
            stages |= {f"model.{'-'.join(pair)}": stage for pair, stage in plan.models.items()}
            outputs |= {
                self._output / plan.system.name / name: stage.outputs[0] for name, stage in stages.items()
            }
        return outputs

    def _check_outputs(self) -> None:
        system_outputs = self._get_system_outputs()
        reports = [self._output / name for name in (*_PUBLISHED, "figure.svg")]
        stage_directories = [stage.folder for stage in self.stages]
        check_inputs_not_replaced(self._workspace.inputs, [*system_outputs, *reports, *stage_directories])
        for destination in system_outputs:
            check_unmodified(destination, self._workspace.folder)

    def _scorer(self, language: str) -> Scorer:
        settings = self._recipe.settings
        tokenizer = settings["score"].get("tokenize") or select_bleu_tokenizer(
            language, is_tokenized=not settings["data"]["raw"]
        )
        return Scorer(tokenizer, settings["data"]["lowercase"], metric_names=("BLEU", "chrF"))

    def _plan_evaluation(self) -> Stage | None:
        texts = TextStages(self._workspace, self._recipe, self._recipe.settings)
        if not (gold := texts.get_gold_path()):
            return None
        sides = (
            get_language_path(texts.add_tokenization("train"), language)
            for language in self._recipe.languages
        )
        options = dict(zip(("source-text", "target-text"), sides, strict=True)) | texts.get_options(
            "evaluate"
        )
        lexicons = [plan.lexicon.outputs[0] for plan in self._plans if plan.lexicon]
        arguments = ("blimo", "evaluate", *lexicons, gold, *flags(options, {"json": True}))
        return self._workspace.add(
            "evaluate", lambda out: [Command(arguments, stdout=out / "scores.jsonl")], ["scores.jsonl"]
        )

    def _results(self) -> Results:
        systems = {plan.system.name: system_result(plan) for plan in self._plans}
        results = Results(
            title=self._recipe.title, size=self._recipe.size, split=self._split, systems=systems
        )
        if self._evaluation:
            precisions = read_precisions(self._evaluation)
            for plan in self._plans:
                if plan.lexicon:
                    systems[plan.system.name].precision = precisions[plan.lexicon.folder.name]
        if self._reference:
            wanted = self._recipe.settings["score"].get("baseline")
            baseline = wanted if wanted in systems else next(iter(systems))
            results.comparisons = [
                compare(self._plans, self._reference, direction, self._scorers[direction], baseline)
                for direction in directions(self._recipe)
            ]
        return results

    def _publish(self, results: Results) -> None:
        self._check_outputs()  # Again, because a file can be edited during a long run.
        for destination, stage_output in self._get_system_outputs().items():
            publish_output(stage_output, destination)
            if stage_output.is_dir():
                logger.info("# to translate: blimo translate %s < TEXT", destination)
        figure = None
        if self._evaluation:
            plot_precision(evaluations(results), self._output / "figure.svg")
            figure = (self._output / "figure.svg").read_bytes()
        contents = (
            json.dumps(asdict(results), ensure_ascii=False, indent=1) + "\n",
            "\n".join(table.markdown() for table in tables(results)),
            render(results, figure),
        )
        for name, content in zip(_PUBLISHED, contents, strict=True):
            with open_atomic_output(self._output / name) as file:
                file.write(content)
        logger.info("# the report is %s", self._output / "report.html")
