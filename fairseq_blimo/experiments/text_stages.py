"""Plans a recipe's `blimo tokenize` and `blimo segment` stages. It processes no text itself."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments import corpora
from fairseq_blimo.experiments.commands import Command, flags
from fairseq_blimo.experiments.recipe import SIDES, Recipe, Settings
from fairseq_blimo.experiments.stages import Call, Step, Workspace

_FILE_FLAGS = {
    "annotated",
    "seed-lexicon",
    "pin",
    "forbid",
    "dictionary",
    "source-mono",
    "target-mono",
    "finetune-from-model",
}


def get_language_path(prefix: Path, language: str) -> Path:
    return Path(f"{prefix}.{language}")


class TextStages:
    """Each method adds the stages that it needs. A text is a prefix, whose files are PREFIX.LANG."""

    def __init__(self, workspace: Workspace, recipe: Recipe, settings: Settings) -> None:
        self._workspace = workspace
        self._task = recipe.task
        self._languages = recipe.languages
        self._settings = settings
        self._data = settings["data"]
        self._data_directory = Path(self._data["folder"])
        if self._data["layout"] not in ("plain", "aspec"):
            raise InputError(f"data.layout '{self._data['layout']}' is neither plain nor aspec")
        self._is_aspec = self._data["layout"] == "aspec"
        if self._is_aspec and (set(self._languages) != set(corpora.ASPEC_LANGUAGES)):
            raise InputError("data.layout aspec is for ja and en")
        if self._data.get("max-lines", 0) is True or self._data.get("max-lines", 0) < 0:
            raise InputError("data.max-lines must be a positive number, or false")

    def get_options(self, *keys: str) -> Settings:
        """The flags in one table of the recipe. Those that name files get them from the data folder."""
        table: Any = self._settings
        for key in keys:
            table = table.get(key, {})
        given = {} if isinstance(table, bool) else table
        # In one spelling and order, so that tidying a recipe repeats no work.
        options = {name.replace("_", "-"): value for name, value in given.items()}
        return {
            name: self._resolve_paths(value) if name in _FILE_FLAGS and value else value
            for name, value in sorted(options.items())
        }

    def get_gold_path(self) -> Path | None:
        return self._resolve_paths(self._data["gold"])[0] if "gold" in self._data else None

    def has_split(self, split: str) -> bool:
        """Whether there is such a text. Parallel training text supplies a split that was not given."""
        return self._task == "parallel" or self._is_given(split)

    def add_reading(self, split: str) -> Path:
        """The text as the user wrote it."""
        missing = [name for name in ("valid", "test") if not self._is_given(name)]
        if self._task != "parallel" or not missing or split not in ("train", *missing):
            return self._add_copy(split)
        all_pairs = self._add_copy("train")
        stage = self._workspace.add(
            "hold-out",
            lambda output_directory: [
                Call(corpora.hold_out, (all_pairs, output_directory, *self._languages, *missing))
            ],
            [f"{name}.{language}" for name in ("train", *missing) for language in self._languages],
        )
        return stage.folder / split

    def get_tokenizer_flags(self, language: str) -> Settings | None:
        """The flags of `blimo tokenize`, or None for text that came tokenized."""
        if not self._data["raw"]:
            if self._data["lowercase"]:
                raise InputError("data.lowercase is done by the tokenizer, so it needs data.raw = true")
            return None
        # Every split is tokenized with the orthography of the training text.
        text = [get_language_path(self.add_reading("train"), language)]
        defaults = {"lang": language, "lowercase": self._data["lowercase"], "text": text}
        return defaults | self.get_options("tokenize", SIDES[self._languages.index(language)])

    def add_tokenization(self, split: str) -> Path:
        def build_command(language: str) -> tuple[str | Path, ...] | None:
            options = self.get_tokenizer_flags(language)
            return ("blimo", "tokenize", *flags(options)) if options else None

        return self._add_filter("tokenize", self.add_reading(split), build_command)

    def add_segmenter_training(self, language: str) -> Path | None:
        """The model that segments this language's words, learned from the training text."""
        side = SIDES[self._languages.index(language)]
        keys = [
            key for key in (side, "joint") if self._settings.get("segment", {}).get(key, False) is not False
        ]
        if not keys:
            return None
        if len(keys) > 1:
            raise InputError(f"give segment.{side} or segment.joint, not both")
        options = self.get_options("segment", keys[0])
        annotated = options.pop("annotated", None) or []
        languages = self._languages if keys == ["joint"] else [language]
        texts = {"text": [get_language_path(self.add_tokenization("train"), name) for name in languages]}
        arguments = ("blimo", "segment", "train", *annotated, *flags(texts, options))
        return self._workspace.add(
            "segmenter",
            lambda output_directory: [Command((*arguments, "-o", output_directory / "model.npz"))],
            ["model.npz"],
        ).outputs[0]

    def add_segmentation(self, split: str) -> Path:
        """The text as the models read it."""

        def build_command(language: str) -> tuple[str | Path, ...] | None:
            model = self.add_segmenter_training(language)
            return ("blimo", "segment", "apply", model) if model else None

        return self._add_filter("segment", self.add_tokenization(split), build_command)

    def _add_filter(
        self, name: str, text: Path, command: Callable[[str], tuple[str | Path, ...] | None]
    ) -> Path:
        """Put each side through its command, if it has one."""
        commands = {language: command(language) for language in self._languages}
        if not any(commands.values()):
            return text

        def build_step(language: str, output_directory: Path) -> Step:
            files, arguments = (
                (
                    get_language_path(text, language),
                    get_language_path(output_directory / text.name, language),
                ),
                commands[language],
            )
            return Command(arguments, *files) if arguments else Call(corpora.copy, files)

        return self._add_stage(
            name,
            text.name,
            lambda output_directory: [build_step(language, output_directory) for language in self._languages],
        )

    def _add_copy(self, split: str) -> Path:
        max_line_count = int(self._data.get("max-lines", 0)) if split == "train" else 0

        def build_steps(output_directory: Path) -> list[Step]:
            if self._is_aspec:
                copies = [
                    get_language_path(output_directory / split, language)
                    for language in corpora.ASPEC_LANGUAGES
                ]
                return [
                    Call(
                        corpora.read_aspec,
                        (*copies, max_line_count, *corpora.aspec_files(self._data_directory, split)),
                    )
                ]
            files = self._get_given_paths(split)
            copies = [get_language_path(output_directory / split, language) for language in self._languages]
            if self._task == "monolingual" and split == "train":
                return [
                    Call(corpora.read_monolingual, (*pair, max_line_count))
                    for pair in zip(files, copies, strict=True)
                ]
            return [Call(corpora.read_parallel, (*files, *copies, max_line_count))]

        return self._add_stage("read", split, build_steps)

    def _add_stage(self, name: str, split: str, steps: Callable[[Path], list[Step]]) -> Path:
        outputs = [f"{split}.{language}" for language in self._languages]
        return self._workspace.add(name, steps, outputs).folder / split

    def _is_given(self, split: str) -> bool:
        return self._is_aspec or bool(self._data.get(split))

    def _get_given_paths(self, split: str) -> list[Path]:
        given = self._data.get(split)
        if isinstance(given, str) and given:
            return [
                get_language_path(self._resolve_paths(given)[0], language) for language in self._languages
            ]
        if not isinstance(given, list) or len(given) != 2:
            raise InputError(f"data.{split} must be the PREFIX of PREFIX.LANG, or a list of two files")
        files = self._resolve_paths(given)
        if files[0].resolve() == files[1].resolve():
            raise InputError(f"{files[0]} is given for both languages")
        return files

    def _resolve_paths(self, names: Any) -> list[Path]:
        listed = names if isinstance(names, list) else [names]
        return [self._data_directory / Path(str(name)).expanduser() for name in listed]
