"""The click group that finds the subcommands and reports their errors."""

import logging
import pkgutil
from collections import Counter
from importlib import import_module
from typing import Any

import click

from fairseq_blimo import cli
from fairseq_blimo.errors import InputError, is_out_of_memory


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in pkgutil.iter_modules(cli.__path__))
        return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{cli.__name__}.{cmd_name.replace('-', '_')}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            _check_repeated_options(command, ctx, arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits silently, as `blimo ... | head` expects.
        except (InputError, OSError) as error:
            if is_out_of_memory(error):
                raise MemoryError from error
            raise click.ClickException(str(error)) from error


def _check_repeated_options(command: click.Command, parent: click.Context, arguments: list[str]) -> None:
    """Raise InputError for an option that takes one value and is given twice; click would keep the last."""
    context = click.Context(command, parent, resilient_parsing=True, **command.context_settings)
    _, remaining, parameters = command.make_parser(context).parse_args(list(arguments))
    for parameter, count in Counter(parameters).items():
        if (
            count > 1
            and isinstance(parameter, click.Option)
            and not (parameter.multiple or parameter.is_flag or parameter.count)
        ):
            raise InputError(f"{max(parameter.opts, key=len)} is given {count} times, but takes one value")
    if (
        isinstance(command, click.Group)
        and remaining
        and (subcommand := command.get_command(context, remaining[0]))
    ):
        _check_repeated_options(subcommand, context, remaining[1:])


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="fairseq_blimo")
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors on standard error.")
def blimo(quiet: bool) -> None:
    """Bilingual lexicons from your own text, and translation built on them."""
    logger = logging.getLogger("fairseq_blimo")
    logger.handlers = [logging.StreamHandler()]
    logger.propagate = False
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
