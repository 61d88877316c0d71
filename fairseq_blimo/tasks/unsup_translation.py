"""Translation learned from two monolingual texts."""

import copy
import logging
import os
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import torch
from fairseq.data import LanguagePairDataset
from fairseq.models.transformer import TransformerModel
from fairseq.tasks import register_task
from omegaconf import II
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fairseq_blimo.data.lexicon_initializer import LexiconInitializer
from fairseq_blimo.data.mined_pairs import MinedPairs
from fairseq_blimo.data.split_loader import SplitLoader
from fairseq_blimo.errors import InputError
from fairseq_blimo.optim.anneal import Budget
from fairseq_blimo.optim.schedule import Milestone, Progress
from fairseq_blimo.tasks.base import TRAINING_DEFAULTS, BaseTranslationConfig, BaseTranslationTask
from fairseq_blimo.tasks.validation import BleuScorer, count_copies, parse_search_options

logger = logging.getLogger(__name__)

_FIRST_SAMPLE_UPDATE = 50
_DEFAULT_WARMUP_END = "30%"
# Back-translation drifts unless the model has seen its texts twice, or this many batches of large ones.
_MIN_WARMUP_EPOCHS, _SUFFICIENT_WARMUP_UPDATES = 2, 2000


@dataclass
class UnsupTranslationConfig(BaseTranslationConfig):
    lexicon: str = field(default="", metadata={"help": "lexicon to start from, in either direction"})
    source_vectors: str = field(default="", metadata={"help": "mapped vectors of -s to start from"})
    target_vectors: str = field(default="", metadata={"help": "mapped vectors of -t to start from"})
    from_scratch: bool = field(default=False, metadata={"help": "start from no lexicon and no vectors"})
    word_by_word_until: str = field(
        default="auto",
        metadata={"help": "back-translate with the lexicon until this update, or this share of the budget"},
    )
    mined_pairs: str = field(
        default="", metadata={"help": "prefix of the two files from `blimo map --pairs-output`"}
    )
    max_words: int = field(default=100, metadata={"help": "do not train on sentences with more tokens"})
    valid_subset: str = field(default=II("dataset.valid_subset"))
    disable_validation: bool = field(default=II("dataset.disable_validation"))
    max_update: int = field(default=II("optimization.max_update"))
    stop_time_hours: float = field(default=II("optimization.stop_time_hours"))


@register_task("unsup_translation", dataclass=UnsupTranslationConfig)
class UnsupTranslationTask(BaseTranslationTask):
    """Trains both directions; -s and -t choose one when generating. Sides are the languages, sorted."""

    training_defaults: ClassVar[dict[str, Any]] = TRAINING_DEFAULTS | {
        "criterion": "unsup_loss",
        "max_tokens": 1000,
        "best_checkpoint_metric": "bleu_gap",
    }

    def __init__(self, cfg: Any, src_dict: Any, tgt_dict: Any) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        self.languages = sorted([cfg.source_lang, cfg.target_lang])
        self.source_side = self.languages.index(cfg.source_lang)
        self.dictionaries = self._order_by_side(src_dict, tgt_dict)
        self.progress = Progress()
        self._budget = Budget(cfg.max_update, cfg.stop_time_hours)
        self._split_loader = SplitLoader(cfg.data, self.languages, self.dictionaries, cfg.max_words)
        self._is_warmup_automatic = cfg.word_by_word_until == "auto"
        warmup_end = _DEFAULT_WARMUP_END if self._is_warmup_automatic else cfg.word_by_word_until
        self._warmup_end = Milestone(warmup_end, "--word-by-word-until")
        self._is_early_epoch = False
        self._has_criterion = False
        self._initializer: LexiconInitializer | None = None
        self._mined_pairs: MinedPairs | None = None
        self._next_sample_update = _FIRST_SAMPLE_UPDATE

    @classmethod
    def setup_task(cls, cfg: Any, **kwargs: Any) -> "UnsupTranslationTask":
        if os.pathsep in cfg.data:
            raise InputError(f"{cfg.data}: unsup_translation reads one directory, not shards")
        if cfg.source_lang is None or cfg.target_lang is None:
            paths = Path(cfg.data).glob("dict.*.txt")
            languages = sorted(path.stem.removeprefix("dict.") for path in paths)
            if len(languages) != 2:
                raise InputError(
                    f"{cfg.data} has {len(languages)} dict.LANG.txt files, not 2; give -s and -t"
                )
            cfg.source_lang = cfg.source_lang or languages[languages[0] == cfg.target_lang]
            cfg.target_lang = cfg.target_lang or languages[languages[0] == cfg.source_lang]
        if cfg.source_lang == cfg.target_lang:
            raise InputError(f"-s and -t are both {cfg.source_lang}")
        return super().setup_task(cfg, **kwargs)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        if not str(getattr(cfg, "arch", None)).startswith("unsup_transformer"):
            name = getattr(cfg, "arch", None) or getattr(cfg, "_name", None)
            raise InputError(f"--task unsup_translation needs --arch unsup_transformer, not {name}")
        model = super().build_model(cfg, from_checkpoint)
        if self.is_training:
            self._initializer = self._read_initializer()
            if self._initializer:
                self._initializer.initialize_embeddings(
                    [model.get_embedding_table(0), model.get_embedding_table(1)]
                )
            if prefix := self.cfg.mined_pairs:
                self._mined_pairs = MinedPairs(prefix, self.languages, self.dictionaries, self.cfg.max_words)
        return model

    def build_validation_search(self, model: Any) -> None:
        """Without --eval-bleu-args, validation uses the model's own greedy search, which is faster."""
        self._generators = []
        if options := parse_search_options(self.cfg):
            for side in (0, 1):
                task = copy.copy(self)
                task.src_dict, task.tgt_dict = self.dictionaries[side], self.dictionaries[1 - side]
                direction = TransformerModel(model.args, model.encoders[side], model.decoders[1 - side])
                self._generators.append(task.build_generator([direction], Namespace(**options)))

    def build_criterion(self, cfg: Any, *args: Any, **options: Any) -> Any:
        if cfg._name != "unsup_loss":
            raise InputError(f"--task unsup_translation needs --criterion unsup_loss, not {cfg._name}")
        self._has_criterion = True
        self._scorers = [BleuScorer(self.cfg, dictionary) for dictionary in self.dictionaries]
        return super().build_criterion(cfg, *args, **options)

    def read_dataset(self, split: str, epoch: int, combine: bool) -> Any:
        loader, train_split = self._split_loader, self.cfg.train_subset
        if self.is_training:
            # Only the first validation set may be held out of the training text.
            valid_split = None if self.cfg.disable_validation else self.cfg.valid_subset.split(",")[0]
            if split == train_split:
                return loader.load_training_set(split, valid_split)
            # conda-forge's fairseq asks for the validation set even when it is disabled.
            return valid_split and loader.load_validation_set(
                split, train_split if split == valid_split else None
            )
        if self._has_criterion:  # fairseq-validate
            return loader.load_validation_set(split, train_split if split == "valid" else None)
        if loader.is_parallel(split):
            return super().read_dataset(split, epoch, combine)
        text = loader.load_monolingual_text(split, self.source_side)
        return LanguagePairDataset(text, text.sizes, self.src_dict, shuffle=False)

    def begin_epoch(self, epoch: int, model: Any) -> None:
        self._is_early_epoch = epoch <= _MIN_WARMUP_EPOCHS

    def train_step(
        self,
        sample: Any,
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Any:
        self.progress = Progress(update_num, self._budget.get_used_fraction(update_num))
        if update_num >= self._next_sample_update:
            self._next_sample_update = 2 * update_num
            self._log_samples(model, sample)
        loss, sample_size, log = super().train_step(
            sample, model, criterion, optimizer, update_num, ignore_grad
        )
        if torch.distributed.is_initialized():
            # fairseq sums tensors and numbers in separate calls. A rank that has run out of batches repeats a
            # validation batch, which has no parallel term.
            log |= {
                key: loss.new_zeros(())
                for key, value in log.items()
                if key.endswith("_loss") and not torch.is_tensor(value)
            }
        return loss, sample_size, log

    def back_translate(self, model: Any, tokens: Tensor, side: int, temperature: float) -> Tensor:
        """Translate a batch out of the language `side`: word by word in the warm-up, then by the model."""

        def translate_batch(batch: Tensor) -> Tensor:
            if self._initializer and self._is_warming_up():
                return self._initializer.translate(batch, side, self.datasets[self.cfg.train_subset].sides)
            return model.translate(batch, side, temperature)

        if self._mined_pairs:
            return self._mined_pairs.translate(tokens, side, translate_batch)
        return translate_batch(tokens)

    def compute_bleu_statistics(self, sample: Any, model: Any) -> dict[str, int]:
        statistics = {"_copies": 0, "_translations": sum(map(len, sample["sentences"]))}
        for side, sources in enumerate(sample["sentences"]):
            source_scorer, target_scorer = self._scorers[side], self._scorers[1 - side]
            translations = self._translate_for_validation(model, sources, side)
            statistics["_copies"] += count_copies(
                source_scorer.decode_rows(sources), target_scorer.decode_rows(translations)
            )
            if sample["is_aligned"]:
                references = sample["sentences"][1 - side]
                statistics |= target_scorer.compute_statistics(translations, references, "bleu", side)
            else:
                round_trips = self._translate_for_validation(model, translations, 1 - side)
                statistics |= source_scorer.compute_statistics(round_trips, sources, "round_trip_bleu", side)
        return statistics

    def list_bleu_metrics(self, dataset: Any) -> list[str]:
        return ["bleu_gap", "bleu" if dataset.is_aligned else "round_trip_bleu"]

    def get_model_dictionaries(self) -> list[Any]:
        return self.dictionaries

    def get_checkpoint_dict(self) -> dict[str, Any]:
        return {type(self).__name__: {"seconds": self._budget.seconds}}

    def set_checkpoint_dict(self, state: dict[str, Any]) -> None:
        self._budget.seconds = state["seconds"]

    def _is_warming_up(self) -> bool:
        is_undertrained = self._is_early_epoch and self.progress.update_count < _SUFFICIENT_WARMUP_UPDATES
        return self._warmup_end.is_pending(self.progress) or (self._is_warmup_automatic and is_undertrained)

    def _order_by_side(self, source: Any, target: Any) -> list[Any]:
        return [target, source] if self.source_side else [source, target]

    def _read_initializer(self) -> LexiconInitializer | None:
        cfg = self.cfg
        vector_paths = [path for path in self._order_by_side(cfg.source_vectors, cfg.target_vectors) if path]
        if len(vector_paths) == 1:
            raise InputError("give both --source-vectors and --target-vectors")
        if cfg.from_scratch == bool(cfg.lexicon or vector_paths):
            raise InputError(
                "choose one initialization: --lexicon (`blimo map` makes one) or --source-vectors and "
                "--target-vectors; or else --from-scratch, which seldom learns to translate"
            )
        if cfg.from_scratch:
            return None
        return LexiconInitializer.read(cfg.lexicon, vector_paths, self.languages, self.dictionaries)

    def _translate_for_validation(self, model: Any, tokens: Tensor, side: int) -> Tensor:
        if not self._generators:
            return model.translate(tokens, side)
        padding_index = self.src_dict.pad()
        inputs = {"src_tokens": tokens, "src_lengths": (tokens != padding_index).sum(1)}
        results = self.inference_step(self._generators[side], [model], {"net_input": inputs})
        return pad_sequence([result[0]["tokens"] for result in results], True, padding_index)

    def _log_samples(self, model: Any, sample: dict[str, Any]) -> None:
        for side, sentences in enumerate(sample["sentences"]):
            source, target = self.dictionaries[side], self.dictionaries[1 - side]
            translation = model.translate(sentences[:1], side)[0]
            logger.info(
                "update %d, %s: %s | %s: %s",
                self.progress.update_count,
                self.languages[side], source.string(sentences[0][sentences[0] != source.pad()]),
                self.languages[1 - side], target.string(translation),
            )  # fmt: skip
