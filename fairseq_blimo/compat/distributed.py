"""Distributed settings that fairseq does not infer under torchrun or on a CPU."""

import os
from typing import Any

import torch
from fairseq.distributed import utils as distributed_utils

from fairseq_blimo.errors import InputError

_stock_all_gather_list = distributed_utils.all_gather_list


def configure_distributed(config: Any) -> None:
    """Fill in `config.distributed_training` from the launcher's environment and the device type."""
    settings = config.distributed_training
    is_launched = all(name in os.environ for name in ("MASTER_ADDR", "MASTER_PORT", "RANK", "LOCAL_RANK"))
    world_size = int(os.environ.get("WORLD_SIZE", 1))
    if is_launched and world_size > 1 and settings.distributed_init_method is None:
        settings.distributed_init_method = "env://"
        settings.distributed_world_size = world_size
        settings.distributed_rank = int(os.environ["RANK"])
        settings.device_id = int(os.environ["LOCAL_RANK"])
        settings.distributed_no_spawn = True
    elif is_launched and world_size == 1:
        settings.distributed_world_size = 1
    if settings.distributed_world_size == 1 or config.common.tpu:
        return
    # Sending the checkpoint from rank 0 to the others fails torch's safe loading.
    config.checkpoint.load_checkpoint_on_all_dp_ranks = True
    if torch.cuda.is_available() and not config.common.cpu:
        return
    if settings.distributed_init_method is None:
        if torch.cuda.is_available():  # --cpu, and the default world size is the number of GPUs.
            settings.distributed_world_size = 1
            return
        raise InputError(
            f"--distributed-world-size {settings.distributed_world_size} on a CPU needs a launcher: "
            f"use torchrun --nproc-per-node {settings.distributed_world_size}"
        )
    settings.distributed_no_spawn = True  # fairseq spawns one process for each GPU, so none.
    if settings.distributed_backend == "nccl":
        settings.distributed_backend = "gloo"
    if settings.ddp_backend in ("pytorch_ddp", "c10d"):  # fairseq passes these a CUDA device index.
        settings.ddp_backend = "legacy_ddp"


def all_gather_list(data: Any, group: Any = None, max_size: int = 16384) -> list[Any]:
    """fairseq's version always allocates a CUDA buffer."""
    if torch.distributed.get_backend() != "gloo":
        return _stock_all_gather_list(data, group, max_size)
    gathered: list[Any] = [None] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(gathered, data, group)
    return gathered


distributed_utils.all_gather_list = all_gather_list
