"""The base class of our translation tasks."""

import hashlib
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from fairseq.criterions import CRITERION_DATACLASS_REGISTRY
from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.search import DiverseBeamSearch
from fairseq.tasks import FairseqTask
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from fairseq_blimo.compat.checkpoints import FORMAT_KEY, FORMAT_VERSION
from fairseq_blimo.data.dictionary import Dictionary
from fairseq_blimo.data.unknown_words import UnknownWordReplacer
from fairseq_blimo.errors import InputError
from fairseq_blimo.models.cpu import keep_freed_memory
from fairseq_blimo.tasks.validation import BleuScorer, log_bleu, parse_search_options

TRAINING_DEFAULTS: dict[str, Any] = {
    "optimizer": "muon",
    "lr": [0.007],
    "lr_scheduler": "anneal",
    "num_workers": 0,
    "data_buffer_size": 0,
    # Muon needs the parameters as matrices.
    "fp16_no_flatten_grads": True,
    # torch's DistributedDataParallel fails when a step skips a parameter, as LayerDrop does.
    "ddp_backend": "legacy_ddp",
}
_IS_MAXIMIZED_BY_METRIC = {"bleu": True, "round_trip_bleu": True, "bleu_gap": False, "loss": False}


@dataclass
class BaseTranslationConfig(TranslationConfig):
    eval_bleu_tokenizer: str = field(
        default="auto",
        metadata={"help": "sacrebleu's tokenizer for validation; auto goes by the dictionary's script"},
    )
    unk_lexicon: str = field(default="", metadata={"help": "the same as --replace-unk FILE"})


class BaseTranslationTask(TranslationTask):
    """fairseq's translation task with our dictionary, BLEU for any script, and no filler in the output."""

    training_defaults: ClassVar[dict[str, Any]] = {}
    """This task's defaults for flags of fairseq-train."""
    is_training = False
    """Whether fairseq-train set this task up. Other commands may read the training set too."""
    validation_settings: dict[str, Any] | None = None
    """What determines the validation score. Scores are comparable only under equal settings."""
    training_bpe_config: Any = None
    """The --bpe of fairseq-train, once a checkpoint is loaded."""

    def __init__(self, cfg: Any, src_dict: Any, tgt_dict: Any) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        self._replacer = UnknownWordReplacer(cfg.unk_lexicon, src_dict, tgt_dict) if cfg.unk_lexicon else None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        for action in parser._actions:
            if action.dest == "replace_unk":  # Bypasses fairseq's implementation.
                action.dest, action.default = "unk_lexicon", ""
        is_training = parser.get_default("lr") is not None
        if is_training and cls.training_defaults:
            parser.set_defaults(**cls.training_defaults)
            # fairseq adds the flags of a criterion only when the command names it.
            group = parser.add_argument_group("Default criterion", argument_default=SUPPRESS)
            config = CRITERION_DATACLASS_REGISTRY[cls.training_defaults["criterion"]]()
            gen_parser_from_dataclass(group, config, delete_default=True)

    @classmethod
    def load_dictionary(cls, filename: str) -> Dictionary:
        return Dictionary.read(filename)

    @classmethod
    def build_dictionary(
        cls,
        filenames: Iterable[str],
        workers: int = 1,
        threshold: int = -1,
        nwords: int = -1,
        padding_factor: int = 8,
    ) -> Dictionary:
        dictionary = Dictionary.from_files(filenames, workers)
        dictionary.finalize(threshold=threshold, nwords=nwords, padding_factor=padding_factor)
        return dictionary

    def get_model_dictionaries(self) -> list[Dictionary]:
        """The dictionaries, in the order of the model's embedding tables."""
        return [self.source_dictionary, self.target_dictionary]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            FORMAT_KEY: FORMAT_VERSION,
            "languages": [self.cfg.source_lang, self.cfg.target_lang],
            "dictionaries": self._compute_dictionary_digest(),
            "validation": self.validation_settings,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.check_dictionaries(state_dict)
        self.training_bpe_config = state_dict.pop("bpe", None)
        super().load_state_dict(state_dict)

    def check_dictionaries(self, task_state: dict[str, Any], checkpoint_name: str = "the checkpoint") -> None:
        """Other dictionaries of the same size would load without error, and permute the vocabulary."""
        if task_state.get("dictionaries") not in (None, self._compute_dictionary_digest()):
            raise InputError(
                f"{checkpoint_name} was not trained on dict.{self.cfg.source_lang}.txt and "
                f"dict.{self.cfg.target_lang}.txt of {self.cfg.data}, or not in that direction"
            )

    def can_reuse_epoch_itr(self, dataset: Any) -> bool:
        """Batch the training set again each epoch. fairseq does so only on resuming, and then diverges."""
        is_training_set = dataset is self.datasets.get(self.cfg.train_subset)
        return not is_training_set and super().can_reuse_epoch_itr(dataset)

    def load_dataset(self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any) -> None:
        self.datasets[split] = self.read_dataset(split, epoch, combine)
        if self._replacer:
            self._replacer.load_dataset(self.datasets[split])

    def read_dataset(self, split: str, epoch: int, combine: bool) -> Any:
        super().load_dataset(split, epoch, combine)
        return self.datasets[split]

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        self.is_training = not from_checkpoint
        keep_freed_memory()
        model = FairseqTask.build_model(self, cfg, from_checkpoint)
        self.build_validation_search(model)
        return model

    def build_validation_search(self, model: Any) -> None:
        if self.cfg.eval_bleu:
            self._scorer = BleuScorer(self.cfg, self.target_dictionary)
            self._generator = self.build_generator([model], Namespace(**parse_search_options(self.cfg)))

    def build_generator(self, models: Any, args: Any, *more_args: Any, **options: Any) -> Any:
        for option in ("print_step", "retain_iter_history"):
            if getattr(args, option, False):
                raise InputError(f"--{option.replace('_', '-')} is only for non-autoregressive models")
        if any(getattr(dataset, "tgt", True) is None for dataset in self.datasets.values()):
            for option in ("score_reference", "prefix_size"):
                if getattr(args, option, False):
                    raise InputError(f"--{option.replace('_', '-')} needs a test set with references")
        generator = super().build_generator(models, args, *more_args, **options)
        dictionary = self.target_dictionary
        generator.token_indices_to_suppress = torch.tensor(
            [dictionary.bos(), *dictionary.get_filler_indices()]
        )
        return generator

    def get_interactive_tokens_and_lengths(self, lines: list[str], encode_fn: Any) -> Any:
        if self._replacer is None:
            return super().get_interactive_tokens_and_lengths(lines, encode_fn)
        encoded_lines: list[str] = []

        def encode_and_record(line: str) -> str:
            encoded_lines.append(encode_fn(line))
            return encoded_lines[-1]

        rows, lengths = super().get_interactive_tokens_and_lengths(lines, encode_and_record)
        self._replacer.restore_lines(rows, encoded_lines)
        return rows, lengths

    def inference_step(self, generator: Any, models: Any, sample: Any, *args: Any, **options: Any) -> Any:
        inputs = self._replacer.mask_sample(sample) if self._replacer else sample
        if isinstance(getattr(generator, "search", None), DiverseBeamSearch):
            inputs = inputs | {"id": torch.arange(len(inputs["net_input"]["src_tokens"]))}  # It expects rows.
        hypotheses = super().inference_step(generator, models, inputs, *args, **options)
        if self._replacer:
            self._replacer.replace_in_batch(sample, hypotheses)
        return hypotheses

    def valid_step(self, sample: Any, model: Any, criterion: Any) -> Any:
        loss, sample_size, log = FairseqTask.valid_step(self, sample, model, criterion)
        return loss, sample_size, log | self.compute_bleu_statistics(sample, model)

    def compute_bleu_statistics(self, sample: Any, model: Any) -> dict[str, int]:
        if not self.cfg.eval_bleu:
            return {}
        results = self.inference_step(self._generator, [model], sample)
        return self._scorer.compute_statistics([result[0]["tokens"] for result in results], sample["target"])

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        FairseqTask.reduce_metrics(self, logging_outputs, criterion)
        log_bleu(logging_outputs)

    def list_bleu_metrics(self, dataset: Any) -> list[str]:
        """The metrics that validation on `dataset` adds to those of the criterion."""
        return ["bleu"] if self.cfg.eval_bleu else []

    def prepare_validation(self, config: Any) -> None:
        """Check --best-checkpoint-metric before training, and set `validation_settings`."""
        if config.dataset.disable_validation:
            return
        dataset = self.dataset(config.dataset.valid_subset.split(",")[0])
        bleu_metrics = self.list_bleu_metrics(dataset)
        _check_best_checkpoint_metric(config, bleu_metrics)
        metric = config.checkpoint.best_checkpoint_metric
        self.validation_settings = {
            "metric": metric,
            "data": [len(dataset), int(np.sum(dataset.sizes))],
        }
        if metric in bleu_metrics:
            names = ["args", "detok", "detok_args", "remove_bpe", "tokenizer"]
            options = [self.cfg[f"eval_bleu_{name}"] for name in names]
            self.validation_settings["bleu"] = [*bleu_metrics, *options, self.cfg.eval_tokenized_bleu]

    def _compute_dictionary_digest(self) -> str:
        text = "\n\n".join("\n".join(dictionary.symbols) for dictionary in self.get_model_dictionaries())
        return hashlib.sha256(text.encode()).hexdigest()


def _check_best_checkpoint_metric(config: Any, bleu_metrics: list[str]) -> None:
    metric = config.checkpoint.best_checkpoint_metric
    # Other criteria log metrics that are not known here.
    is_own_criterion = config.criterion._name in ("fused_cross_entropy", "unsup_loss")
    available = ["loss", *bleu_metrics]
    if metric not in available and (is_own_criterion or metric in _IS_MAXIMIZED_BY_METRIC):
        hint = "" if bleu_metrics else ", or give --eval-bleu for bleu"
        raise InputError(
            f"--best-checkpoint-metric {metric} is not computed on this validation set: "
            f"choose from {', '.join(available)}{hint}"
        )
    is_maximized = config.checkpoint.maximize_best_checkpoint_metric
    if _IS_MAXIMIZED_BY_METRIC.get(metric, is_maximized) != is_maximized:
        raise InputError(
            f"--best-checkpoint-metric {metric} would select the worst checkpoint: "
            f"{'remove' if is_maximized else 'add'} --maximize-best-checkpoint-metric"
        )
