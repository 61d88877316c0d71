"""Rejects fairseq's training flags that would crash later, or have no effect, in our tasks."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from fairseq_blimo.errors import InputError

_OWN_CRITERIA = ("fused_cross_entropy", "unsup_loss")
_UNSUPPORTED_MODEL_OPTIONS = (
    "base_layers", "decoder_layers_to_keep", "decoder_xformers_att_config", "encoder_layers_to_keep",
    "encoder_xformers_att_config", "merge_src_tgt_embed", "no_cross_attention", "quant_noise_scalar",
)  # fmt: skip


def check_training_flags(config: Any) -> None:
    for message in _iterate_errors(config):
        raise InputError(message)


def _iterate_errors(config: Any) -> Iterator[str]:
    for flag, is_set, module_names in _list_required_modules(config):
        if is_set and not any(map(find_spec, module_names)):
            yield f"{flag} needs the package {module_names[0]}, which is not installed"
    for flag, is_set, context in _list_unsupported_flags(config) + _list_unsupported_model_flags(config):
        if is_set:
            yield f"{flag} is not supported by {context}"
    if config.common.fp16 and config.common.amp:
        yield "--fp16 and --amp are mutually exclusive"


def _list_required_modules(config: Any) -> list[tuple[str, Any, list[str]]]:
    common, distributed = config.common, config.distributed_training
    return [
        ("--tensorboard-logdir", common.tensorboard_logdir, ["tensorboardX", "tensorboard"]),
        ("--wandb-project", common.wandb_project, ["wandb"]),
        ("--aim-repo", common.get("aim_repo"), ["aim"]),
        ("--azureml-logging", common.azureml_logging, ["azureml"]),
        ("--use-plasma-view", common.use_plasma_view, ["pyarrow"]),
        (
            "--write-checkpoints-asynchronously",
            config.checkpoint.write_checkpoints_asynchronously,
            ["iopath"],
        ),
        ("--ddp-backend slowmo", distributed.ddp_backend == "slowmo", ["fairscale"]),
    ]


def _list_unsupported_flags(config: Any) -> list[tuple[str, Any, str]]:
    """(flag, whether it is set in a context that does not support it, that context)"""
    common, distributed, optimization = config.common, config.distributed_training, config.optimization
    task = f"--task {config.task._name}"
    flags = [
        ("--bf16, which in fairseq means a TPU,", common.bf16, f"{task}: use --fp16 or --amp"),
        ("--tpu", common.tpu, task),
        ("--model-parallel-size", common.model_parallel_size > 1, task),
        ("--quantization-config-path", common.quantization_config_path, f"{task}: use `blimo export`"),
        ("--pipeline-model-parallel", distributed.pipeline_model_parallel, task),
        ("--ddp-backend fully_sharded", distributed.ddp_backend == "fully_sharded", task),
        ("--cpu-offload", distributed.cpu_offload, task),
        ("--zero-sharding", distributed.zero_sharding != "none", task),
        ("--use-bmuf", optimization.use_bmuf, task),
        ("--num-batch-buckets", config.task.get("num_batch_buckets"), task),
    ]
    if (criterion := getattr(config.criterion, "_name", None)) in _OWN_CRITERIA:
        flags.append(("--sentence-avg", optimization.sentence_avg, f"--criterion {criterion}"))
    if getattr(config.lr_scheduler, "_name", None) == "anneal":
        scheduler = "--lr-scheduler anneal: name another scheduler"
        # The parser accepts these two, because they belong to fairseq's default scheduler.
        flags += [
            ("--force-anneal", getattr(config.model, "force_anneal", None), scheduler),
            ("--lr-shrink", getattr(config.model, "lr_shrink", 0.1) != 0.1, scheduler),
            ("--lr with several values", len(optimization.lr) > 1, scheduler),
        ]
    if config.task._name == "unsup_translation":
        flags += [
            ("--load-alignments", config.task.get("load_alignments"), task),
            ("--truncate-source", config.task.get("truncate_source"), f"{task}: use --max-words"),
            ("--upsample-primary", config.task.get("upsample_primary", 1) > 1, task),
            ("--required-seq-len-multiple", config.dataset.required_seq_len_multiple > 1, task),
            ("--combine-valid-subsets", config.dataset.combine_valid_subsets, task),
        ]
    return flags


def _list_unsupported_model_flags(config: Any) -> list[tuple[str, Any, str]]:
    model = config.model
    name = str(getattr(model, "arch", ""))
    if not name.startswith(("lexicon_transformer", "unsup_transformer")):
        return []
    architecture = f"--arch {name}"
    flags = [
        ("--" + option.replace("_", "-"), getattr(model, option, None), architecture)
        for option in _UNSUPPORTED_MODEL_OPTIONS
    ]
    dimension = model.decoder_embed_dim
    flags.append(("--decoder-output-dim", int(model.decoder_output_dim) != dimension, architecture))
    if not getattr(model, "separate_tables", False):
        flags.append(("--decoder-embed-dim", dimension != model.encoder_embed_dim, architecture))
        if name.startswith("lexicon_transformer"):
            context = f"{architecture}, which has one table: use --decoder-embed-path"
            flags.append(("--encoder-embed-path", model.encoder_embed_path, context))
    for side in ("encoder", "decoder"):
        dimension, head_count = (
            getattr(model, f"{side}_{size}") for size in ("embed_dim", "attention_heads")
        )
        context = f"--{side}-embed-dim {dimension}, which it must divide"
        flags.append((f"--{side}-attention-heads {head_count}", dimension % head_count, context))
    if getattr(config.criterion, "_name", None) == "fused_cross_entropy":
        context = "--criterion fused_cross_entropy: use --criterion adaptive_loss"
        flags.append(("--adaptive-softmax-cutoff", model.adaptive_softmax_cutoff, context))
    return flags
