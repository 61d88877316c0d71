"""`blimo run`."""

from pathlib import Path
from typing import Any

import click

_PAIR: dict[str, Any] = {"nargs": 2, "metavar": "SOURCE TARGET"}


@click.command()
@click.argument("recipe", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(file_okay=False), show_default="out/RECIPE", help="A folder.")
@click.option("--size", show_default="the recipe's first", help="One of the recipe's sizes: cpu, paper, ...")
@click.option("--data", "folder", metavar="DIR", help="The folder with the files that the recipe names.")
@click.option("--train", **_PAIR, help="The two texts to learn from.")
@click.option("--valid", **_PAIR, help="Parallel validation text.")
@click.option("--test", **_PAIR, help="Parallel text to score on.")
@click.option("--gold", metavar="FILE", help="The gold dictionary of a lexicon recipe.")
@click.option("-s", "--source-lang", "source", help="Source language, such as mn.")
@click.option("-t", "--target-lang", "target", help="Target language, such as zh.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Such as train.max-update=500.")
@click.option("--only", multiple=True, metavar="SYSTEM", help="Run this row only. May be repeated.")
@click.option("--split", type=click.Choice(["test", "valid"]), default="test", help="Tune on valid.")
@click.option("--dry-run", is_flag=True, help="Check the settings and print the commands, but run nothing.")
def command(
    recipe: Path,
    output: str | None,
    size: str | None,
    source: str | None,
    target: str | None,
    changes: tuple[str, ...],
    only: tuple[str, ...],
    split: str,
    dry_run: bool,
    **data: Any,
) -> None:
    """Run RECIPE from raw text to a table of results and a report.

    Run it again to go on after an interruption or a change: finished stages are skipped.
    """
    from fairseq_blimo.experiments.experiment import Experiment
    from fairseq_blimo.experiments.overrides import check_overrides_take_effect
    from fairseq_blimo.experiments.recipe import Settings, parse_override, read_recipe
    from fairseq_blimo.experiments.tables import tables

    # Files in a recipe are relative to its data folder, but these were typed here.
    given = {name: _absolute(value) if name != "folder" else value for name, value in data.items() if value}
    languages = {side: name for side, name in (("source", source), ("target", target)) if name}
    overrides = [{"data": given} | languages, *map(parse_override, changes)]
    output_directory, input_digests = output or Path("out", recipe.stem), dict[Path, str]()

    def plan_experiment(settings: list[Settings], split: str, systems: tuple[str, ...] = ()) -> Experiment:
        return Experiment(
            read_recipe(recipe, size, settings, systems), output_directory, split, input_digests
        )

    experiment = plan_experiment(overrides, split, only)
    check_overrides_take_effect(
        overrides, split, lambda *arguments: plan_experiment(*arguments).describe_plan()
    )
    experiment.check(_check_flags)
    if dry_run:
        click.echo("\n".join(str(step) for stage in experiment.stages for step in stage.steps))
    else:
        click.echo("\n".join(table.markdown() for table in tables(experiment.run())), nl=False)


def _absolute(files: str | tuple[str, ...]) -> str | list[str]:
    return str(Path(files).absolute()) if isinstance(files, str) else [str(_absolute(file)) for file in files]


def _check_flags(arguments: list[str]) -> None:
    """Parse the arguments of another `blimo` command without running it."""
    from fairseq_blimo.errors import InputError

    context = click.get_current_context().find_root()
    subcommand: Any = context.command
    names = ["blimo"]
    try:
        while isinstance(subcommand, click.Group):
            names.append(arguments[0])
            _, subcommand, arguments = subcommand.resolve_command(context, arguments)
        subcommand.make_context(names[-1], arguments, parent=context)
    except click.UsageError as error:
        raise InputError(f"{' '.join(names)}: {error.format_message()}") from error
    except InputError as error:
        raise InputError(f"{' '.join(names)}: {error}") from error
