"""What the benchmarks share: timing a whole command, and printing a table."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

BLIMO = str(Path(sys.executable).with_name("blimo"))

# A process inherits its parent's peak memory, so a small one in between starts and measures the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss / 1024}", file=sys.stderr)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def measure(
    command: Sequence[object],
    *,
    stdin: Path | None = None,
    stdout: Path | None = None,
    repeats: int = 1,
    **options: Any,
) -> Cost:
    """Wall time and peak memory of a command: the median of `repeats` runs."""
    costs = []
    for _ in range(repeats):
        with open(stdin or os.devnull, "rb") as source, open(stdout or os.devnull, "wb") as sink:
            launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
            result = subprocess.run(launch, stdin=source, stdout=sink, stderr=subprocess.PIPE, **options)
        if result.returncode:
            sys.exit(f"{command[0]} failed:\n{result.stderr.decode(errors='replace')}")
        costs.append(Cost(*map(float, result.stderr.split()[-2:])))
    return sorted(costs)[repeats // 2]


def print_row(*cells: object) -> None:
    """One row of a Markdown table, with floats to one decimal."""
    text = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(text) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
