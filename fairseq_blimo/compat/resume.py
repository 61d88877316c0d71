"""Checks and resets for a training run that resumes or fine-tunes a checkpoint."""

import logging
from contextlib import suppress
from typing import Any

import torch
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.trainer import Trainer

from fairseq_blimo.errors import InputError
from fairseq_blimo.tasks.base import BaseTranslationTask

logger = logging.getLogger(__name__)

_stock_load_checkpoint = Trainer.load_checkpoint


def restore_trainer(
    trainer: Any, path: str, reset_optimizer: bool = False, *args: Any, **options: Any
) -> Any:
    """fairseq-train calls this once before the first update, whether or not `path` exists."""
    _check_visible_to_all_ranks(trainer, path)
    task, task_state = trainer.task, {}
    if isinstance(task, BaseTranslationTask):
        task_state = _read_task_state(path)
        task.check_dictionaries(task_state, path)
        task.prepare_validation(trainer.cfg)
    try:
        extra_state = _stock_load_checkpoint(trainer, path, reset_optimizer, *args, **options)
    except Exception as error:
        if type(error) not in (Exception, AssertionError):  # Another architecture, criterion or optimizer.
            raise
        raise InputError(str(error)) from error
    if extra_state and reset_optimizer:
        # The update count restarts, so the clocks behind --stop-time-hours restart too.
        trainer._previous_training_time = 0
        extra_state.pop(type(task).__name__, None)
    elif task_state.get("validation") and task.validation_settings not in (None, task_state["validation"]):
        logger.info("the validation data or metric has changed: checkpoint_best.pt will be chosen again")
        extra_state.pop("best", None)
    return extra_state


def _read_task_state(path: str) -> dict[str, Any]:
    with suppress(Exception):  # A missing file is normal, and loading a damaged one reports the cause.
        return torch.load(path, map_location="cpu", mmap=True)["task_state"]
    return {}


def _check_visible_to_all_ranks(trainer: Any, path: str) -> None:
    """Otherwise some replicas would resume while the others start from random weights."""
    if trainer.data_parallel_world_size == 1:
        return
    is_visible = distributed_utils.all_gather_list(
        PathManager.isfile(path), trainer.data_parallel_process_group
    )
    if len(set(is_visible)) > 1:
        raise InputError(
            f"{path} exists for rank {is_visible.index(True)} but not for rank {is_visible.index(False)}: "
            "put --save-dir on a shared file system, or copy the checkpoint to every host"
        )


Trainer.load_checkpoint = restore_trainer
