"""Errors that the user can correct."""

from importlib import import_module
from types import ModuleType

_OUT_OF_MEMORY_MESSAGES = (
    "can't start new thread",
    "failed to map segment",
    "bad_alloc",
    "can't allocate memory",
    "out of memory",
)
"""How threading, the dynamic loader, LLVM and torch report a failed allocation, without a MemoryError."""


class InputError(Exception):
    """Invalid input or configuration. The message is one line that names the cause."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Return whether `error`, or an exception that it was raised while handling, is a failed allocation."""
    if error is None or isinstance(error, InputError):
        return False
    is_reported = isinstance(error, MemoryError) or any(
        text in str(error) for text in _OUT_OF_MEMORY_MESSAGES
    )
    return is_reported or is_out_of_memory(error.__context__)


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import `module`, which the optional dependency group `extra` installs, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed: run pip install '.[{extra}]' in the fairseq_blimo directory"
        ) from error
