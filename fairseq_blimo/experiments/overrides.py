"""Refuses a command-line override that has no effect: planning with another value gives the same plan."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments.recipe import Settings, merge

PlanDescriber = Callable[[list[Settings], str], object]
"""From overrides and a split, a value that differs whenever the result can. It plans every system."""


def check_overrides_take_effect(overrides: list[Settings], split: str, describe_plan: PlanDescriber) -> None:
    """Raise InputError for the first setting of `overrides` that no stage, score or title depends on."""
    for keys, value in _iterate_leaves(reduce(merge, overrides, {})):
        # A run that is tuned on valid does not read the test text, but takes the same command otherwise.
        probed_split = "test" if keys == ("data", "test") else split
        probe = reduce(lambda inner, key: {key: inner}, reversed(keys), _perturb_value(value))
        try:
            is_ignored = describe_plan([*overrides, probe], probed_split) == describe_plan(
                overrides, probed_split
            )
        except InputError:
            continue  # The value is validated, or names a file that is read.
        if is_ignored:
            raise InputError(
                f"{_format_option(keys)} has no effect: no system uses it with this --size and "
                "--split, or each has its own value"
            )


def _iterate_leaves(settings: Settings, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _iterate_leaves(value, (*keys, key))
        else:
            yield (*keys, key), value


def _perturb_value(value: Any) -> Any:
    """Another value of the same type."""
    if isinstance(value, list):
        return list(map(_perturb_value, value)) or ["other"]
    if isinstance(value, bool):
        return not value
    return value + 1 if isinstance(value, int) else f"{value}_other"


def _format_option(keys: tuple[str, ...]) -> str:
    name = ".".join(keys)
    options = {
        "data.folder": "--data",
        **{f"data.{key}": f"--{key}" for key in ("train", "valid", "test", "gold")},
    }
    return f"{options[name]} ({name})" if name in options else f"--set {name}"
