"""One command line: how it is built from a recipe's table, shown, checked and run."""

import contextlib
import io
import logging
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import fairseq_blimo
from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.experiments.recipe import Settings

Argument = str | Path

USER_DIR = fairseq_blimo.__path__[0]
_FAIRSEQ_PARSERS = {
    "fairseq-preprocess": "get_preprocessing_parser",
    "fairseq-train": "get_training_parser",
    "fairseq-interactive": "get_interactive_generation_parser",
}


@dataclass(frozen=True)
class Command:
    """A `blimo` or fairseq command. Files are Paths, which is how a stage knows what it reads."""

    arguments: tuple[Argument, ...]
    stdin: Path | None = None
    stdout: Path | None = None

    def __str__(self) -> str:
        redirections = (("<", self.stdin), (">", self.stdout))
        ends = [f" {sign} {shlex.quote(str(path))}" for sign, path in redirections if path]
        return shlex.join(self.words) + "".join(ends)

    @property
    def words(self) -> list[str]:
        return [str(argument) for argument in self.arguments]

    @property
    def name(self) -> str:
        return " ".join(self.words[: 2 if self.arguments[0] == "blimo" else 1])

    def run(self, log: IO[bytes], lock: IO[bytes]) -> int:
        """Run in this Python, whatever is on the PATH, and return the exit status.

        The process inherits `lock`, so the stage stays locked if only its parent is killed.
        """
        program, *rest = self.words
        module = "fairseq_blimo" if program == "blimo" else program.replace("fairseq-", "fairseq_cli.")
        with contextlib.ExitStack() as files:
            return subprocess.call(
                [sys.executable, "-m", module, *rest],
                stdin=files.enter_context(open(self.stdin or os.devnull, "rb")),
                stdout=files.enter_context(open(self.stdout, "wb")) if self.stdout else log,
                stderr=log,
                env=os.environ | {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "PYTHONSAFEPATH": "1"},
                pass_fds=[lock.fileno()],
            )


def flags(*tables: Settings) -> list[Argument]:
    """Tables as flags, later ones winning. True is a bare flag, false is none, and a list repeats it."""
    merged = {name.replace("_", "-"): value for table in tables for name, value in table.items()}
    arguments: list[Argument] = []
    for name, values in merged.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, dict):
                raise InputError(f"the flag {name} takes a value, not a table")
            if value is not False:
                arguments.append(f"-{name}" if len(name) == 1 else f"--{name}")
            if not isinstance(value, bool):
                arguments.append(value if isinstance(value, Path) else str(value))
    return arguments


def check_fairseq_flags(command: Command) -> None:
    """Let fairseq's own parser refuse a wrong flag now, rather than hours into the run."""
    # Importing fairseq turns on every library's debug messages, unless logging is configured already.
    logging.basicConfig()
    options: Any = import_extra("fairseq.options", extra="fairseq")
    program, *arguments = command.words
    for flag, count in Counter(word for word in arguments if re.fullmatch(r"--?[a-z][\w-]*", word)).items():
        if count > 1:  # argparse would keep the last value.
            raise InputError(
                f"{program}: {flag} is given {count} times, but takes one value; use a system for each"
            )
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            parser = getattr(options, _FAIRSEQ_PARSERS[program])()
            if program == "fairseq-preprocess":
                parser.parse_args(arguments)
            else:
                options.parse_args_and_arch(parser, arguments)
    except SystemExit:
        cause = complaint.getvalue().rpartition("error: ")[2].partition(" (choose from")[0]
        raise InputError(f"{program}: {cause.strip()}") from None
