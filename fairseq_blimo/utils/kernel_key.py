"""The cache key of a compiled kernel: a digest of everything that determines its machine code.

Numba freezes globals, closure variables and callees into a kernel, but invalidates its cache only when the
kernel's own file changes. The key contains no path or timestamp, so identical checkouts share it.
"""

import hashlib
import os
import sys
import weakref
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.extending import is_jitted

# Their versions are part of the key, so their objects are identified by name.
_VERSIONED_PACKAGES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names} - {"__main__"}
_RUNTIME_ONLY_VARIABLES = {"NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "NUMBA_DEBUG_CACHE"}


def compute_kernel_key(dispatcher: Any, signature: Any = ()) -> str:
    """A hexadecimal digest of the kernel, its transitive dependencies, `signature` and the compiler."""
    description = _describe_value((dispatcher, signature), set())
    return hashlib.sha256(repr((_describe_compiler(), description)).encode()).hexdigest()[:32]


@cache
def _describe_compiler() -> Any:
    variables = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith("NUMBA_") and name not in _RUNTIME_ONLY_VARIABLES
    )
    target = binding.get_process_triple(), binding.get_host_cpu_name()
    return sys.version, numba.__version__, np.__version__, binding.llvm_version_info, target, variables


def _describe_value(value: Any, visited: set[Any]) -> Any:
    """Nested builtin values whose repr is the same in every process, and changes when `value` does."""
    if is_jitted(value):
        return _describe_value((value.py_func, value.targetoptions), visited)
    if isinstance(value, FunctionType | type | ModuleType):
        return _describe_definition(value, visited)
    if isinstance(value, numba.types.Type):
        # The key of a named tuple's type holds its class, and so the order of its fields.
        return str(value), _describe_value(value.key, visited)
    if isinstance(value, weakref.ref):
        return _describe_value(value(), visited)
    if isinstance(value, np.ndarray):
        return repr(value.dtype), value.shape, value.strides, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, CodeType):
        exception_table = getattr(value, "co_exceptiontable", None)
        return value.co_code, value.co_names, exception_table, _describe_value(value.co_consts, visited)
    if isinstance(value, dict):
        return _describe_value(list(value.items()), visited)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, tuple | list):
        return [_describe_value(item, visited) for item in (type(value), *value)]
    if isinstance(getattr(value, "__wrapped__", None), FunctionType):  # An intrinsic.
        return _describe_value(value.__wrapped__, visited)
    return repr(value)


def _describe_definition(definition: Any, visited: set[Any]) -> Any:
    module_name = _get_module_name(definition)
    name = module_name, definition.__name__
    if isinstance(definition, ModuleType) or _is_versioned(module_name) or definition in visited:
        return name
    visited.add(definition)
    if isinstance(definition, type):
        members = list(definition) if issubclass(definition, Enum) else None
        fields = getattr(definition, "_fields", None), getattr(definition, "_field_defaults", None)
        return name, _describe_value((members, fields), visited)
    code = definition.__code__
    names = sorted(set(_iterate_names(code)))
    closure = [cell.cell_contents for cell in definition.__closure__ or ()]
    dependencies = list(_iterate_referenced_values(definition.__globals__, names, set()))
    # The file's digest covers an @overload next to its stub; the bytecode covers an edit after the import.
    parts = code, definition.__defaults__, definition.__kwdefaults__, closure, dependencies
    return name, _hash_source_file(code.co_filename), _describe_value(parts, visited)


def _iterate_names(code: CodeType) -> Iterator[str]:
    """The global and attribute names in `code` and its nested functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)


def _iterate_referenced_values(namespace: Any, names: list[str], visited: set[Any]) -> Iterator[Any]:
    """The values of `names` in `namespace`, and in the modules among them, as in `constants.LIMIT`."""
    for name in names:
        if name in namespace:
            value = namespace[name]
            yield value
            if isinstance(value, ModuleType) and not _is_versioned(value.__name__) and value not in visited:
                visited.add(value)
                yield from _iterate_referenced_values(vars(value), names, visited)


def _get_module_name(definition: Any) -> str:
    return definition.__name__ if isinstance(definition, ModuleType) else str(definition.__module__)


def _is_versioned(module_name: str) -> bool:
    return module_name.partition(".")[0] in _VERSIONED_PACKAGES


@cache
def _hash_source_file(path: str) -> str | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:  # Defined in an interactive session, or imported from an archive.
        return None
