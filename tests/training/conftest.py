import random
from types import SimpleNamespace

import pytest

from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.training import TrainingConfig, train_model

PAIR = SyntheticPair(words=100)


@pytest.fixture(scope="session")
def raw_pairs():
    """Synthetic sentence pairs as raw text: capitalized, punctuated, some with a name or a number."""

    def generate_pairs(count, seed):
        rng = random.Random(seed)
        extras = [rng.choice(["", "", f" {rng.randrange(100, 999)}", " Ulan", " Orin"]) for _ in range(count)]
        return [
            [f"{line.capitalize()}{extra}." for line, extra in zip(lines, extras, strict=True)]
            for lines in PAIR.sentences(count, seed)
        ]

    return generate_pairs


@pytest.fixture(scope="session")
def trained(raw_pairs, tmp_path_factory):
    """A model `directory` with its training `files`, its `report` and the true `lexicon`."""
    root = tmp_path_factory.mktemp("training")
    files = [root / "train.xx", root / "train.yy"]
    for path, lines in zip(files, raw_pairs(800, 0), strict=True):
        path.write_text("".join(f"{line}\n" for line in lines))
    report = train_model(root / "model", TrainingConfig(source_lang="xx", target_lang="yy", parallel=[files]))
    return SimpleNamespace(directory=root / "model", files=files, report=report, lexicon=PAIR.lexicon.best())
