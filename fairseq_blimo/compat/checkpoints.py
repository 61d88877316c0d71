"""Atomic checkpoint writes, a format that plain `torch.load` accepts, and one-line load errors."""

import os
import pickle
import shutil
import zipfile
from argparse import Namespace
from typing import Any

import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.dataclass.utils import omegaconf_no_object_check
from fairseq.file_io import PathManager
from omegaconf import OmegaConf

from fairseq_blimo.errors import InputError
from fairseq_blimo.utils.files import check_readable, open_atomic_output

FORMAT_KEY, FORMAT_VERSION = "fairseq_blimo_format", 2
"""Our tasks store this in `task_state`. Version 1 pickled the sections of `cfg` that are a Namespace."""
_NAMESPACE_SECTIONS_KEY = "namespace_sections"

_stock_save = checkpoint_utils.torch_persistent_save
_stock_load = checkpoint_utils.load_checkpoint_to_cpu
_stock_copy = PathManager.copy


def save_checkpoint(state: Any, filename: str, async_write: bool = False) -> None:
    """On a full disk fairseq would write three times into one file, and leave it behind."""
    if FORMAT_KEY in state.get("task_state", {}):
        state = _convert_state(state)
    if async_write or not _is_local(filename):
        _stock_save(state, filename, async_write)
        return
    with open_atomic_output(filename, binary=True) as output:
        try:
            torch.save(state, output)
        except RuntimeError as error:
            # torch hides a failed write behind its failure to close the archive.
            raise error.__context__ or error from None


def copy_checkpoint(src_path: str, dst_path: str, overwrite: bool = False) -> bool:
    """fairseq makes checkpoint_last.pt and checkpoint_best.pt by copying over the previous ones in place."""
    if not (overwrite and _is_local(src_path) and _is_local(dst_path)):
        return _stock_copy(src_path, dst_path, overwrite)
    with open(src_path, "rb") as source, open_atomic_output(dst_path, binary=True) as output:
        shutil.copyfileobj(source, output)
    return True


def load_checkpoint(path: str, arg_overrides: Any = None, *args: Any, **options: Any) -> dict[str, Any]:
    if _is_local(path):
        state = _load_local_checkpoint(path, arg_overrides, *args, **options)
    else:
        state = _stock_load(path, arg_overrides, *args, **options)
    task_state = state.get("task_state", {})
    if task_state.get(FORMAT_KEY, 0) > FORMAT_VERSION:
        raise InputError(
            f"cannot load {path}: it has format {task_state[FORMAT_KEY]}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade fairseq_blimo"
        )
    if FORMAT_KEY in task_state and "cfg" in state:
        _restore_config(state["cfg"], task_state, arg_overrides or {})
    return state


def _convert_state(state: dict[str, Any]) -> dict[str, Any]:
    """Remove the types that `torch.load` refuses without the plugin, as in average_checkpoints.py."""
    sections = [name for name, value in state.get("cfg", {}).items() if isinstance(value, Namespace)]
    converted = {key: _convert_value(value) if key != "model" else value for key, value in state.items()}
    converted["task_state"].setdefault(_NAMESPACE_SECTIONS_KEY, sections)
    return converted


def _convert_value(value: Any) -> Any:
    if isinstance(value, Namespace):
        return _convert_value(vars(value))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):  # In the meters of a run resumed from format 1.
        return torch.from_numpy(value)
    if isinstance(value, dict):
        return {key: _convert_value(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_convert_value, value))
    return value


def _restore_config(config: Any, task_state: dict[str, Any], overrides: dict[str, Any]) -> None:
    for name in task_state.pop(_NAMESPACE_SECTIONS_KEY, []):
        settings: Any = OmegaConf.to_container(config[name])
        with omegaconf_no_object_check():
            config[name] = Namespace(**settings | overrides)
    # Where training had no -s and -t, fairseq would look for the training data to infer them again.
    if "languages" in task_state and not (config.task.source_lang or config.task.target_lang):
        config.task.source_lang, config.task.target_lang = task_state["languages"]
    # `task_state` is all that fairseq-interactive passes from a checkpoint to its task.
    task_state["bpe"] = config.get("bpe")


def _load_local_checkpoint(path: str, *args: Any, **options: Any) -> dict[str, Any]:
    check_readable(path)
    try:
        state = _stock_load(path, *args, **options)
    except (pickle.UnpicklingError, EOFError, LookupError, OSError, RuntimeError, ValueError) as error:
        cause = _describe_damage(path) or _describe_foreign_content(path)
        raise InputError(f"cannot load {path}: {cause}") from error
    # torch does not verify the checksums that it stores, so corrupted weights would load.
    if FORMAT_KEY in state.get("task_state", {}) and (damage := _describe_damage(path)):
        raise InputError(f"cannot load {path}: {damage}")
    return state


def _describe_damage(path: str) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() and "it is damaged (checksum mismatch)"
    except zipfile.BadZipFile:
        return "it is truncated, damaged, or not a checkpoint"


def _describe_foreign_content(path: str) -> str:
    try:
        unsafe_types = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    except (RuntimeError, ValueError):
        unsafe_types = []
    if unsafe_types:
        return f"it holds {', '.join(unsafe_types)}, which is not safe to load"
    return "fairseq did not write it"


def _is_local(path: str) -> bool:
    return not PathManager.path_requires_pathmanager(os.fspath(path))


checkpoint_utils.torch_persistent_save = save_checkpoint
checkpoint_utils.load_checkpoint_to_cpu = load_checkpoint
PathManager.copy = staticmethod(copy_checkpoint)
