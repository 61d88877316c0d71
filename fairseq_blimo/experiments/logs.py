"""What fairseq's commands say in their output."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_blimo.text.lines import read_lines
from fairseq_blimo.utils.files import open_atomic_output

_PARAMETERS = re.compile(r"num\. (?:shared )?model params: ([\d,]+)")
_STATISTICS = re.compile(r"\b(train_inner|train|valid)\b\W+(?:INFO\W+)?(\{.*\})$")
_CURVES = {
    "loss": "Training loss, bits a token",
    "valid_loss": "Validation loss, bits a token",
    "valid_bleu": "Validation BLEU",
    "valid_round_trip_bleu": "Round-trip BLEU on held-out text",
}


@dataclass
class Training:
    """The course of one fairseq-train, which may have been resumed."""

    parameters: int | None = None
    updates: int | None = None
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    """For each figure, its value by update."""


def read_training(log: Path) -> Training:
    """Read a log in --log-format json. After a resumption, the later figure for an update counts."""
    training = Training()
    for line in log.read_text("utf-8", "replace").split("\n") if log.exists() else []:
        if match := _PARAMETERS.search(line):
            training.parameters = int(match[1].replace(",", ""))
        elif match := _STATISTICS.search(line):
            try:
                statistics = json.loads(match[2])
            except ValueError:  # The line at which a run was killed.
                continue
            update = next((int(value) for key, value in statistics.items() if key.endswith("num_updates")), 0)
            training.updates = update or training.updates
            for key, title in _CURVES.items():
                if statistics.get(key) is not None:
                    training.curves.setdefault(title, {})[update] = float(statistics[key])
    return training


def take_translations(output: Path, translations: Path) -> None:
    """Write the best hypothesis for each sentence in the output of fairseq-interactive."""
    best: dict[str, str] = {}
    for line in read_lines(output):
        if line.startswith("H-"):
            number, _, text = line.split("\t", 2)
            best.setdefault(number, text)
    with open_atomic_output(translations) as file:
        file.writelines(text + "\n" for text in best.values())
