"""Reads a recipe file. Its tables hold the flags of the commands that they are named for."""

import difflib
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from fairseq_blimo.errors import InputError
from fairseq_blimo.mapping.methods import METHODS, METHODS_BY_OPTION
from fairseq_blimo.text.lines import read_lines
from fairseq_blimo.utils.files import StrPath

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Settings = dict[str, Any]

FORMAT = 1
TASKS = ("parallel", "monolingual", "lexicon")
SIDES = ("source", "target")

# A schema maps each key to its types, to another schema, or to FLAGS: a table that its command checks.
FLAGS = (dict, bool)
_TEXT = (str, list)
_STEPS: Settings = {
    "tokenize": dict.fromkeys(SIDES, FLAGS),
    "segment": dict.fromkeys((*SIDES, "joint"), FLAGS),
    **dict.fromkeys(("induce", "embed", "map", "translate", "smt"), FLAGS),
    **dict.fromkeys(("dicts", "preprocess", "train", "generate", "export"), FLAGS),
    "allow-noise": (bool,),
}
_SYSTEM: Settings = _STEPS | {"title": (str,), "data": {"train": _TEXT}}
_RECIPE: Settings = _STEPS | {
    "format": (int,),
    **dict.fromkeys(("title", "task", *SIDES), (str,)),
    "both-directions": (bool,),
    "data": {
        **dict.fromkeys(("folder", "layout", "gold"), (str,)),
        **dict.fromkeys(("train", "valid", "test"), (*_TEXT, bool)),
        **dict.fromkeys(("raw", "lowercase"), (bool,)),
        "max-lines": (int, bool),
    },
    "score": {"tokenize": (str,), "baseline": (str,)},
    "evaluate": FLAGS,
    "systems": (dict,),
}
_DATA_DEFAULTS = {"folder": ".", "layout": "plain", "train": "train", "raw": True, "lowercase": False}
_NAME = re.compile(r"\w[\w-]*")


@dataclass(frozen=True, kw_only=True)
class System:
    """One row of the table."""

    name: str
    title: str
    settings: Settings
    """The recipe's tables, with this system's own laid over them."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A recipe at one size, with all overrides applied."""

    title: str
    task: str
    """One of TASKS."""
    size: str | None
    languages: tuple[str, str]
    settings: Settings
    systems: list[System]


def merge(base: Settings, changes: Settings) -> Settings:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def parse_override(text: str) -> Settings:
    """`train.lr=0.01` as nested tables. A value that is not TOML is a string."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not all(key.split(".")):
        raise InputError(f"--set {text}: write KEY=VALUE, such as train.max-update=500")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = value
    return reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), parsed)


def read_recipe(
    path: StrPath, size: str | None = None, overrides: Iterable[Settings] = (), only: Sequence[str] = ()
) -> Recipe:
    """Load a recipe at `size`, by default its first, and keep the systems named in `only`, if any."""
    settings = _read_file(Path(path), ())
    sizes = settings.pop("sizes", {})
    size = size or next(iter(sizes), None)
    if size is not None:
        settings = merge(settings, sizes[_choose(size, sizes, f"{path}: size")])
    for override in overrides:
        _check_recipe(override, "--set ")
        for name, system in override.get("systems", {}).items():
            # A mistyped name would otherwise add a system and leave the intended one as it was.
            if not (system and "title" in system):
                _choose(name, settings.get("systems", {}), "--set: system")
        settings = merge(settings, override)
    settings = merge({"data": _DATA_DEFAULTS, "score": {}}, settings)

    task = _choose(settings.get("task", ""), TASKS, f"{path}: task")
    systems = {
        name: own for name, own in settings.get("systems", {"default": {}}).items() if own is not False
    }
    if not systems:
        raise InputError(f"{path}: every system is switched off")
    for name in only:
        _choose(name, systems, "--only: system")
    if "baseline" in settings["score"]:
        _choose(settings["score"]["baseline"], systems, f"{path}: score.baseline")
    common_map_flags = settings.get("map")
    system_settings = {name: merge(settings, own) for name, own in systems.items()}
    if isinstance(common_map_flags, dict):
        _distribute_map_flags(common_map_flags, system_settings.values())
    return Recipe(
        title=settings.get("title", Path(path).stem),
        task=task,
        size=size,
        languages=_languages(settings, path),
        settings=settings,
        systems=[
            System(name=name, title=own.get("title", name), settings=system_settings[name])
            for name, own in systems.items()
            if not only or name in only
        ],
    )


def _distribute_map_flags(common_flags: Settings, system_settings: Iterable[Settings]) -> None:
    """Leave a common flag of `blimo map` only to the systems whose method takes it, if there are any."""
    systems = [settings for settings in system_settings if isinstance(settings["map"], dict)]
    for flag in common_flags:
        methods = METHODS_BY_OPTION.get(flag.replace("_", "-"), METHODS)
        others = [settings for settings in systems if settings["map"].get("method", "counts") not in methods]
        for settings in others if len(others) < len(systems) else ():
            settings["map"] = {name: value for name, value in settings["map"].items() if name != flag}


def _read_file(path: Path, children: tuple[Path, ...]) -> Settings:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself")
    try:
        settings = tomllib.loads("\n".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    if isinstance(settings.get("format"), int) and settings["format"] > FORMAT:
        raise InputError(f"{path} has recipe format {settings['format']}: it needs a newer fairseq_blimo")
    _check_recipe(settings, f"{path}: ", extends=(str,), sizes=(dict,))
    for name, size in settings.get("sizes", {}).items():
        _check_recipe(size, f"{path}: sizes.{name}.")
    for table in (settings, *settings.get("sizes", {}).values()):
        if "folder" in table.get("data", {}):
            table["data"]["folder"] = str(path.parent / Path(table["data"]["folder"]).expanduser())
    if "extends" not in settings:
        return settings
    return merge(_read_file(path.parent / settings.pop("extends"), (*children, path.resolve())), settings)


def _check_recipe(settings: Any, place: str, **more: Any) -> None:
    _check(settings, _RECIPE | more, place)
    for name, system in settings.get("systems", {}).items():
        if not _NAME.fullmatch(name) or name == "stages":
            raise InputError(f"{place}systems: '{name}' cannot name a folder; put it in the system's title")
        if system is not False:
            _check(system, _SYSTEM, f"{place}systems.{name}.")


def _check(table: Any, schema: Settings, place: str) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{place.rstrip('.')} must be a table, not {table!r}")
    for key, value in table.items():
        if key not in schema:
            close = difflib.get_close_matches(key.lower(), schema, 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(schema)}"
            raise InputError(f"{place}{key} is not a setting; {hint}")
        if isinstance(schema[key], dict):
            _check(value, schema[key], f"{place}{key}.")
        elif not isinstance(value, schema[key]):
            kind = {dict: "a table", str: "a string", int: "a whole number", bool: "true or false"}
            raise InputError(f"{place}{key} must be {kind[schema[key][0]]}, not {value!r}")


def _choose(name: str, choices: Sequence[str] | Mapping[str, Any], what: str) -> str:
    if name not in choices:
        raise InputError(f"{what} '{name}' is not one of: {', '.join(choices) or '(there are none)'}")
    return name


def _languages(settings: Settings, path: StrPath) -> tuple[str, str]:
    source, target = (settings.get(side, "") for side in SIDES)
    if not source or not target:
        raise InputError(f"{path} does not name the languages: give -s and -t")
    for language in (source, target):
        # fairseq reads the pair back from file names such as train.ja-en.ja.
        if not re.fullmatch(r"\w+", language):
            raise InputError(f"language '{language}': use letters, digits and _ only, as in zh or zh_TW")
    if source == target:
        raise InputError(f"the source and target languages are both '{source}'")
    return source, target
