"""Registers the plugin as soon as fairseq is imported, whichever of the two is imported first.

fairseq looks only in tasks/ and models/ of a --user-dir, and not even there if the package is already loaded.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

PLUGIN_PACKAGES = ("compat", "data", "optim", "models", "criterions", "tasks")
_MIN_TORCH_VERSION = "2.6"


def register_with_fairseq() -> None:
    """Register now if fairseq is loaded, and otherwise right after its import, if that ever happens."""
    if sys.modules.get("fairseq"):
        _import_plugin()
    else:
        sys.meta_path.insert(0, _FairseqImportHook())


def _import_plugin() -> None:
    import pkgutil

    import torch

    if torch.__version__ < _MIN_TORCH_VERSION:  # torch compares these as versions, not as text.
        raise ImportError(f"fairseq_blimo needs torch {_MIN_TORCH_VERSION} or later, not {torch.__version__}")
    for name in PLUGIN_PACKAGES:
        package = import_module(f"fairseq_blimo.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")


class _FairseqImportHook:
    """An import finder that delegates to the other finders, and registers the plugin after fairseq loads."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "fairseq":
            return None
        other_finders = (finder for finder in sys.meta_path if not isinstance(finder, _FairseqImportHook))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in other_finders)), None)
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                _import_plugin()

            spec.loader.exec_module = load_and_register  # type: ignore[method-assign]
        return spec
