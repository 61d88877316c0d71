"""Completes and checks the config between fairseq's parsing of it and the start of a command."""

import os
import sys
from typing import Any

import torch
from fairseq import options as fairseq_options
from fairseq.dataclass import initialize
from fairseq.distributed import utils as distributed_utils
from fairseq.tasks import TASK_REGISTRY
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from fairseq_blimo.compat.distributed import configure_distributed
from fairseq_blimo.compat.flags import check_training_flags
from fairseq_blimo.compat.hydra_defaults import apply_hydra_defaults

_VALIDATION_MAX_TOKENS = 2500

_stock_add_dataset_args = fairseq_options.add_dataset_args
_stock_call_main = distributed_utils.call_main
_stock_add_defaults = initialize.add_defaults


def add_dataset_args(parser: Any, *args: Any, **options: Any) -> Any:
    """Only fairseq-validate has no default task. It takes the checkpoint's, but needs one to parse flags."""
    group = _stock_add_dataset_args(parser, *args, **options)
    if parser.get_default("task") is None:
        parser.set_defaults(task="translation", max_tokens=_VALIDATION_MAX_TOKENS)
    return group


def call_main(config: Any, main: Any, **options: Any) -> None:
    _prepare_config(config)
    _stock_call_main(config, main, **options)


def add_defaults(config: Any) -> None:
    """fairseq-hydra-train imports `common.user_dir` only after `call_main`, and calls this next."""
    if _is_resolved_hydra_config(config):
        os.environ["HYDRA_FULL_ERROR"] = "1"  # Leaves errors to `report_error`.
        _prepare_config(config)
        settings = config.distributed_training
        if settings.distributed_init_method and not torch.distributed.is_initialized():
            if torch.cuda.is_available() and not config.common.cpu:
                torch.cuda.set_device(settings.device_id)
            distributed_utils.distributed_init(config)
    _stock_add_defaults(config)


def _prepare_config(config: Any) -> None:
    task_class = TASK_REGISTRY.get(getattr(config.task, "_name", None))
    training_defaults = getattr(task_class, "training_defaults", None)
    if training_defaults is not None and _is_resolved_hydra_config(config):
        apply_hydra_defaults(config, training_defaults)
    if training_defaults is not None and config.model is not None:  # Only training commands name a model.
        check_training_flags(config)
    configure_distributed(config)


def _is_resolved_hydra_config(config: Any) -> bool:
    """A process that fairseq spawned has no HydraConfig, but inherits `job_logging_cfg`."""
    return "job_logging_cfg" in config or (HydraConfig.initialized() and OmegaConf.get_type(config) is dict)


fairseq_options.add_dataset_args = add_dataset_args
distributed_utils.call_main = call_main
initialize.add_defaults = add_defaults
if hasattr(train_module := sys.modules.get("fairseq_cli.train"), "add_defaults"):
    train_module.add_defaults = add_defaults  # type: ignore[union-attr]
