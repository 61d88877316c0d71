"""The stages from a system's text to its lexicon, its model and its translations."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fairseq_blimo.deployment.model_directory import MANIFEST
from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments import corpora, logs
from fairseq_blimo.experiments.commands import USER_DIR, Argument, Command, flags
from fairseq_blimo.experiments.recipe import SIDES, Recipe, Settings, System
from fairseq_blimo.experiments.stages import Call, Stage, Step, Workspace
from fairseq_blimo.experiments.text_stages import TextStages, get_language_path

Direction = tuple[str, str]

_TASKS = {"parallel": "lexicon_translation", "monolingual": "unsup_translation"}
_ARCHITECTURES = {"parallel": "lexicon_transformer", "monolingual": "unsup_transformer"}
# Validate and save by updates, since an epoch may take a second or an hour.
_TRAINING = {
    "log-format": "json",
    "log-interval": 25,
    "save-interval-updates": 500,
    "keep-interval-updates": 1,
    "no-epoch-checkpoints": True,
    "validate-interval": 1_000_000,
    "save-interval": 1_000_000,
    "skip-invalid-size-inputs-valid-test": True,
}
_CHOICE_BY_BLEU = {
    "eval-bleu": True,
    "eval-bleu-args": '{"beam": 1, "max_len_a": 2, "max_len_b": 10}',
    "best-checkpoint-metric": "bleu",
    "maximize-best-checkpoint-metric": True,
}
_LIMITS = ("--max-update", "--max-epoch", "--stop-time-hours", "--patience")
_SEARCH = {"beam": 5, "max-len-a": 2, "max-len-b": 10, "unkpen": 100, "max-tokens": 2000, "buffer-size": 2000}


@dataclass(kw_only=True)
class Plan:
    """The stages that hold one system's results."""

    system: System
    texts: TextStages
    lexicon: Stage | None = None
    training: Stage | None = None
    translations: dict[Direction, Stage] = field(default_factory=dict)
    models: dict[Direction, Stage] = field(default_factory=dict)


def directions(recipe: Recipe) -> list[Direction]:
    source, target = recipe.languages
    if not recipe.settings.get("both-directions"):
        return [(source, target)]
    if recipe.task != "monolingual":
        raise InputError("both-directions is for the monolingual task; swap -s and -t for a second run")
    return [(source, target), (target, source)]


def plan_system(workspace: Workspace, recipe: Recipe, system: System, split: str) -> Plan:
    """Add all that it takes to translate `split` with `system`, or to induce its lexicon."""
    return _Planner(workspace, recipe, system).plan(split)


class _Planner:
    def __init__(self, workspace: Workspace, recipe: Recipe, system: System) -> None:
        self._workspace = workspace
        self._recipe = recipe
        self._system = system
        self._texts = TextStages(workspace, recipe, system.settings)
        self._options = self._texts.get_options
        self._languages = recipe.languages
        self._pair = dict(zip("st", recipe.languages, strict=True))

    @cached_property
    def _train(self) -> Path:
        return self._texts.add_segmentation("train")

    @property
    def _train_files(self) -> list[Path]:
        return [get_language_path(self._train, language) for language in self._languages]

    def plan(self, split: str) -> Plan:
        plan = Plan(system=self._system, texts=self._texts)
        task = self._recipe.task
        if task == "monolingual":
            plan.lexicon = self._map()
        if self._is_on("smt", default=False):
            return self._plan_smt(plan, split)
        if task != "monolingual" and (
            task == "lexicon"
            or self._is_on("dicts")
            or self._mixes_translations()
            or not self._is_on("train")
        ):
            plan.lexicon = self._induce()
        if task == "lexicon":
            return plan
        if self._is_on("train"):
            data = (
                self._binarize_parallel(plan.lexicon) if task == "parallel" else self._binarize_monolingual()
            )
            plan.training = self._fit(data, plan.lexicon)
        for direction in directions(self._recipe):
            if self._texts.has_split(split):
                text = get_language_path(self._texts.add_segmentation(split), direction[0])
                if plan.training:
                    self._check_lengths(text, f"the {split} text in {direction[0]}")
                    plan.translations[direction] = self._decode(data, plan.training, text, direction)
                elif plan.lexicon:
                    plan.translations[direction] = self._word_by_word(plan.lexicon, text, direction)
            if plan.training and self._is_on("export", default=False):
                plan.models[direction] = self._export(data, plan.training, direction)
        return plan

    def _plan_smt(self, plan: Plan, split: str) -> Plan:
        """`blimo train` and `blimo translate`, which take the text as the user wrote it."""
        if self._recipe.task == "lexicon":
            raise InputError(f"system {self._system.name}: smt is for the parallel and monolingual tasks")
        for direction in directions(self._recipe):
            model = plan.models[direction] = self._train_smt(plan.lexicon, direction)
            if self._texts.has_split(split):
                text = get_language_path(self._texts.add_reading(split), direction[0])
                plan.translations[direction] = self._translate_raw_text(model.outputs[0], text)
        return plan

    def _train_smt(self, lexicon: Stage | None, direction: Direction) -> Stage:
        source, target = (get_language_path(self._texts.add_reading("train"), name) for name in direction)
        inputs: list[Argument]
        if lexicon:
            # With no pairs, the target text is back-translated word by word.
            tokens = get_language_path(self._train, direction[1])
            synthetic_source = self._word_by_word(lexicon, tokens, direction[::-1]).outputs[0]
            inputs = ["--parallel", synthetic_source, target, "--source-mono", source]
        else:
            valid = (get_language_path(self._texts.add_reading("valid"), name) for name in direction)
            inputs = ["--parallel", source, target, "--valid", *valid]
        options = flags(dict(zip("st", direction, strict=True)), self._options("smt"))
        return self._workspace.add(
            "smt",
            lambda directory: [Command(("blimo", "train", *options, *inputs, "-o", directory / "model"))],
            ["model", f"model/{MANIFEST}"],
        )

    def _translate_raw_text(self, model: Path, text: Path) -> Stage:
        return self._workspace.add(
            "translate",
            lambda directory: [Command(("blimo", "translate", model), text, directory / "translations.txt")],
            ["translations.txt"],
        )

    def _is_on(self, step: str, default: bool = True) -> bool:
        return self._system.settings.get(step, default) is not False

    def _mixes_translations(self) -> bool:
        return self._options("train").get("source-lexicon") is True

    def _plugin(self) -> Settings:
        return {"user-dir": USER_DIR, "task": _TASKS[self._recipe.task]}

    def _writing(self, name: str, output: str, *arguments: Argument) -> Stage:
        """A stage of one `blimo` command, which writes what -o names."""
        return self._workspace.add(
            name, lambda out: [Command(("blimo", name, *arguments, "-o", out / output))], [output]
        )

    def _induce(self) -> Stage:
        options = flags({"tokenized": True}, self._options("induce"))
        return self._writing("induce", "lexicon.tsv", *self._train_files, *options)

    def _needs_vectors(self) -> bool:
        return self._options("map").get("method", "counts") != "counts"

    def _map(self) -> Stage:
        inputs, pairs = self._train_files, [f"pairs.{language}" for language in self._languages]
        if self._needs_vectors():
            pairs = []
            options = flags(self._options("embed"))
            inputs = [self._writing("embed", "vectors.vec", text, *options).outputs[0] for text in inputs]

        def steps(out: Path) -> list[Step]:
            outputs = {"o": out / "lexicon.tsv", "reverse-output": out / "reverse.tsv"}
            more: list[Argument] = ["--pairs-output", *(out / name for name in pairs)] if pairs else []
            return [Command(("blimo", "map", *inputs, *flags(self._options("map"), outputs), *more))]

        stage = self._workspace.add("map", steps, ["lexicon.tsv", "reverse.tsv", *pairs])
        stage.allows_noise |= self._system.settings.get("allow-noise", False)
        return stage

    def _binarize_parallel(self, lexicon: Stage | None) -> Path:
        inputs: Settings = {"trainpref": self._train, "validpref": self._texts.add_segmentation("valid")}
        if lexicon and self._is_on("dicts"):
            options = flags(self._pair, {"trainpref": self._train}, self._options("dicts"))
            arguments = ("blimo", "dicts", lexicon.outputs[0], *options, "--destdir")
            stage = self._workspace.add(
                "dicts", lambda out: [Command((*arguments, out))], self._dictionaries()
            )
            inputs |= dict(zip(("srcdict", "tgtdict"), stage.outputs, strict=True))
        source, target = self._languages
        return self._binarize(
            [self._pair | inputs], [f"{source}-{target}.{side}" for side in self._languages]
        )

    def _binarize_monolingual(self) -> Path:
        """Only the two training texts go in, so no parallel pair can choose the checkpoint."""
        sides = [
            {"only-source": True, "s": language, "trainpref": self._train} for language in self._languages
        ]
        return self._binarize(sides, [f"{language}-None.{language}" for language in self._languages])

    def _binarize(self, calls: list[Settings], names: list[str]) -> Path:
        def steps(out: Path) -> list[Step]:
            more = self._options("preprocess") | {"destdir": out}
            return [Command(("fairseq-preprocess", *flags(self._plugin(), call, more))) for call in calls]

        outputs = [*self._dictionaries(), *(f"train.{name}.bin" for name in names)]
        return self._workspace.add("preprocess", steps, outputs).folder

    def _dictionaries(self) -> list[str]:
        return [f"dict.{language}.txt" for language in self._languages]

    def _fit(self, data: Path, lexicon: Stage | None) -> Stage:
        defaults: Settings = self._plugin() | self._pair | {"arch": _ARCHITECTURES[self._recipe.task]}
        if self._recipe.task == "parallel":
            defaults |= _CHOICE_BY_BLEU
        elif lexicon:
            defaults["lexicon"] = lexicon.outputs[0]
            if self._needs_vectors():
                defaults |= {
                    f"{side}-vectors": lexicon.folder / f"lexicon.{side}.vec" for side in ("source", "target")
                }
            else:
                defaults["mined-pairs"] = lexicon.folder / "pairs"
        induced = {"source-lexicon": lexicon.outputs[0]} if lexicon and self._mixes_translations() else {}
        options = flags(defaults, _TRAINING, self._options("train"), induced)
        if not any(limit in options for limit in _LIMITS):
            raise InputError(f"system {self._system.name} would train for ever: set train.max-update")
        return self._workspace.add(
            "train",
            lambda out: [Command(("fairseq-train", data, *options, "--save-dir", out))],
            ["checkpoint_best.pt"],
            resumes=True,
        )

    def _check_lengths(self, text: Path, name: str) -> None:
        self._workspace.add("check", lambda _: [Call(corpora.check_lengths, (text, name))], [])

    def _decode(self, data: Path, training: Stage, text: Path, direction: Direction) -> Stage:
        files = {"path": training.outputs[0], "input": text}
        pair = dict(zip("st", direction, strict=True))
        options = flags(self._plugin(), pair, files, _SEARCH, self._options("generate"))

        def steps(out: Path) -> list[Step]:
            return [
                Command(("fairseq-interactive", data, *options), stdout=out / "output.txt"),
                Call(logs.take_translations, (out / "output.txt", out / "tokens.txt")),
                *self._restore(out, direction[1]),
            ]

        return self._workspace.add("decode", steps, ["translations.txt"])

    def _word_by_word(self, lexicon: Stage, text: Path, direction: Direction) -> Stage:
        entries = lexicon.outputs[self._languages.index(direction[0])]
        options = flags({"lm": get_language_path(self._train, direction[1])}, self._options("translate"))

        def steps(out: Path) -> list[Step]:
            command = Command(("blimo", "translate", entries, *options), text, out / "tokens.txt")
            return [command, *self._restore(out, direction[1])]

        return self._workspace.add("translate", steps, ["translations.txt"])

    def _restore(self, out: Path, language: str) -> list[Step]:
        """From tokens.txt to translations.txt, which is written as the references are."""
        filters: list[tuple[Argument, ...]] = []
        if self._texts.add_segmenter_training(language):
            filters.append(("blimo", "segment", "join"))
        if tokenizer := self._texts.get_tokenizer_flags(language):
            filters.append(("blimo", "tokenize", *flags(tokenizer, {"lowercase": False, "detokenize": True})))
        first, last = out / "tokens.txt", out / "translations.txt"
        if not filters:
            return [Call(corpora.copy, (first, last))]
        files = [first, out / "words.txt", last] if len(filters) == 2 else [first, last]
        return [Command(arguments, *files[step : step + 2]) for step, arguments in enumerate(filters)]

    def _export(self, data: Path, training: Stage, direction: Direction) -> Stage:
        options: Settings = {"data": data, **dict(zip("st", direction, strict=True))}
        options["segmenter"] = self._texts.add_segmenter_training(direction[0]) or False
        for side, language in zip(SIDES, direction, strict=True):
            options[f"{side}-tokenizer"] = (self._texts.get_tokenizer_flags(language) or {"lang": "none"})[
                "lang"
            ]
        return self._writing("export", "model", training.outputs[0], *flags(options, self._options("export")))
