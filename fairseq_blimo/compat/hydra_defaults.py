"""Gives a fairseq-hydra-train config the defaults that fairseq-train's argument parser would."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from fairseq.criterions import CRITERION_DATACLASS_REGISTRY
from fairseq.dataclass.configs import FairseqConfig
from fairseq.dataclass.utils import omegaconf_no_object_check
from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY
from fairseq.registry import REGISTRIES
from omegaconf import DictConfig, OmegaConf, open_dict

from fairseq_blimo.errors import InputError

_SECTIONS = ("common", "distributed_training", "dataset", "optimization", "checkpoint")


def apply_hydra_defaults(config: Any, training_defaults: dict[str, Any]) -> None:
    """Hydra composed `config` before the plugin loaded, so a value equal to the default counts as unset."""
    stock_sections = {section: FairseqConfig.__annotations__[section]() for section in _SECTIONS}
    with open_dict(config):
        for name, value in training_defaults.items():
            if name in REGISTRIES:
                settings = {"_name": config[name]} if isinstance(config[name], str) else config[name] or {}
                config[name] = {**settings, "_name": settings.get("_name") or value}
            for section, stock_section in stock_sections.items():
                if hasattr(stock_section, name) and config[section][name] == getattr(stock_section, name):
                    config[section][name] = value
        if config.dataset.max_tokens_valid is None:
            config.dataset.max_tokens_valid = config.dataset.max_tokens
        _convert_model_config(config)


def _convert_model_config(config: Any) -> None:
    """Replace the section with a Namespace, which is what models without a config dataclass expect."""
    if isinstance(config.model, Namespace):
        return
    settings = {"_name": config.model} if isinstance(config.model, str) else _flatten_section(config.model)
    architecture = settings.pop("_name", None)
    if architecture not in ARCH_MODEL_REGISTRY:
        raise InputError(f"model._name is {architecture}, which is not a registered architecture")
    model_class = ARCH_MODEL_REGISTRY[architecture]
    if getattr(model_class, "__dataclass", None):
        return
    parser = ArgumentParser(argument_default=SUPPRESS)
    model_class.add_args(parser)
    if unknown_keys := sorted(settings.keys() - {action.dest for action in parser._actions}):
        raise InputError(f"model.{unknown_keys[0]} is not an option of {architecture}")
    for name in ("max_source_positions", "max_target_positions"):
        if name in config.task:
            settings.setdefault(name, config.task[name])
    arguments = parser.parse_args([], Namespace(_name=architecture, arch=architecture, **settings))
    ARCH_CONFIG_REGISTRY[architecture](arguments)
    # A preset may also set options of the criterion.
    if criterion_class := CRITERION_DATACLASS_REGISTRY.get(config.criterion and config.criterion._name):
        for option in fields(criterion_class):
            if option.name not in config.criterion and option.name in arguments:
                config.criterion[option.name] = getattr(arguments, option.name)
    with omegaconf_no_object_check():
        config.model = arguments


def _flatten_section(section: Any, prefix: str = "") -> dict[str, Any]:
    """`encoder: {layers: 2}` becomes `encoder_layers: 2`."""
    settings: dict[str, Any] = {}
    for key, value in (section or {}).items():
        if isinstance(value, DictConfig):
            settings |= _flatten_section(value, f"{prefix}{key}_")
        else:
            settings[f"{prefix}{key}"] = (
                OmegaConf.to_container(value) if OmegaConf.is_config(value) else value
            )
    return settings
