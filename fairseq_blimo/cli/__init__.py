"""The `blimo` command. Each public module here is one subcommand, defined as its `command`.

This module imports nothing slow, so that `main` handles Ctrl-C from the start.
"""

import gc
import sys
from types import FrameType

from fairseq_blimo.errors import is_out_of_memory


def main() -> None:
    """Run `blimo` as a process."""
    is_interrupted = False

    def handle_interrupt(_signal_number: int, _frame: FrameType | None) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        sys.unraisablehook = lambda _: None  # An interrupt inside a finalizer or a C callback is printed.
        raise KeyboardInterrupt

    try:
        import signal

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, handle_interrupt)
        # Collecting cycles among Numba's long-lived objects, on import and on exit, is a third of start-up.
        gc.set_threshold(200_000, 20, 20)
        from fairseq_blimo.cli._group import blimo

        blimo(prog_name="blimo")
    except (Exception, KeyboardInterrupt) as error:
        # An extension module that is interrupted while it loads raises ImportError or another type.
        if is_interrupted or isinstance(error, KeyboardInterrupt):
            sys.exit("\nAborted!")
        if is_out_of_memory(error):
            sys.exit("Error: out of memory; use a smaller input, or a machine or limit with more memory")
        raise
    finally:
        gc.freeze()
