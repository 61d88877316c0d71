"""α · L_lm + (1 − α) · L_back, summed over both languages."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.logging import metrics
from torch import Tensor

from fairseq_blimo.criterions.fused_cross_entropy import (
    FusedCrossEntropyConfig,
    compute_smoothed_loss,
    find_token_indices,
    log_loss_in_bits,
)
from fairseq_blimo.data.noise import NoiseConfig, WordNoise
from fairseq_blimo.errors import InputError
from fairseq_blimo.optim.schedule import Schedule

_TERMS = ("lm", "back", "parallel")


@dataclass
class UnsupLossConfig(FusedCrossEntropyConfig):
    alpha: str = field(
        default="0:0.5,10%:0",
        metadata={"help": "weight of denoising: a constant, or points such as 0:0.5,3000:0 or 0:0.5,30%%:0"},
    )
    word_drop: float = field(default=0.1, metadata={"help": "chance that noise drops a word"})
    word_blank: float = field(default=0.1, metadata={"help": "chance that noise blanks a word"})
    word_shuffle: float = field(default=3.0, metadata={"help": "noise moves a word less than this far"})
    back_noise: str = field(
        default="60%:0.5,100%:0",
        metadata={"help": "share of that noise which back-translations get too: a constant or points"},
    )
    back_temperature: float = field(
        default=0.0, metadata={"help": "sample back-translations at this temperature; 0 is greedy"}
    )
    parallel_weight: float = field(default=1.0, metadata={"help": "weight of the term for parallel text"})


@register_criterion("unsup_loss", dataclass=UnsupLossConfig)
class UnsupLoss(FairseqCriterion):
    """Every term restores a sentence: from its noised copy, its back-translation, or its true translation.

    Terms are sums over tokens, and fairseq divides the total by the batch's monolingual tokens.
    """

    def __init__(self, cfg: Any, task: Any) -> None:
        if not hasattr(task, "back_translate"):
            raise InputError("--criterion unsup_loss needs --task unsup_translation")
        super().__init__(task)
        for name in ("word_drop", "word_blank", "label_smoothing"):
            if not 0 <= getattr(cfg, name) <= 1:
                raise InputError(f"--{name.replace('_', '-')} must be from 0 to 1")
        for name in ("word_shuffle", "back_temperature", "parallel_weight"):
            if not getattr(cfg, name) >= 0:
                raise InputError(f"--{name.replace('_', '-')} must not be negative")
        self._cfg = cfg
        self._alpha = Schedule(cfg.alpha, "--alpha")
        self._back_noise = Schedule(cfg.back_noise, "--back-noise")
        self._noise = NoiseConfig(drop=cfg.word_drop, blank=cfg.word_blank, shuffle=cfg.word_shuffle)
        self._add_noise = [WordNoise(dictionary) for dictionary in task.dictionaries]

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        alpha = self._alpha.get_value(self.task.progress)
        weights = {"lm": alpha, "back": 1 - alpha, "parallel": self._cfg.parallel_weight}
        fast_pass = model.create_fast_pass()
        log: dict[str, Any] = defaultdict(int)
        loss: Any = 0
        for side, sentences in enumerate(sample["sentences"]):
            log["ntokens"] += int((sentences != self.padding_idx).sum())
            log["nsentences"] += len(sentences)
            for term in _TERMS:
                if weights[term] == 0 or (term == "parallel" and "parallel" not in sample):
                    continue
                source, target = self._build_example(term, side, model, sample)
                indices = find_token_indices(target, self.padding_idx)
                previous = target.roll(1, 1).masked_fill(target == self.padding_idx, self.padding_idx)
                previous[:, 0] = self.task.dictionaries[side].eos()
                sides = (side if term == "lm" else 1 - side, side)
                features = model(source, None, previous, sides=sides, fast_pass=fast_pass)
                value = compute_smoothed_loss(
                    features,
                    model.get_embedding_table(side),
                    target,
                    indices,
                    self._cfg.label_smoothing,
                    fast_pass.dtype,
                )
                loss = loss + weights[term] * value
                log[f"{term}_loss"] += value.detach()
                log[f"{term}_tokens"] += len(indices)
        # Processes sum their logs key by key, so each must have all keys in one order.
        terms = {key: log[key] for term in _TERMS for key in (f"{term}_loss", f"{term}_tokens")}
        totals = {"loss": loss.detach(), "ntokens": log["ntokens"], "nsentences": log["nsentences"]}
        return loss, log["ntokens"], terms | totals | {"alpha": alpha * log["ntokens"]}

    def _build_example(
        self, term: str, side: int, model: Any, sample: dict[str, Any]
    ) -> tuple[Tensor, Tensor]:
        """The input and the output of one term, whose output is in the language `side`."""
        if term == "parallel":
            return sample["parallel"][1 - side], sample["parallel"][side]
        sentences = sample["sentences"][side]
        if term == "lm":
            return self._add_noise[side](sentences, self._noise), sentences
        translations = self.task.back_translate(model, sentences, side, self._cfg.back_temperature)
        if share := self._back_noise.get_value(self.task.progress):
            translations = self._add_noise[1 - side](translations, self._noise.scaled(share))
        return translations, sentences

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        log_loss_in_bits("loss", logging_outputs, "ntokens")
        for term in _TERMS:
            log_loss_in_bits(f"{term}_loss", logging_outputs, f"{term}_tokens")
        alpha, tokens = (
            float(sum(log.get(key, 0) for log in logging_outputs)) for key in ("alpha", "ntokens")
        )
        if tokens:
            metrics.log_scalar("alpha", alpha / tokens, weight=0, round=3)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
