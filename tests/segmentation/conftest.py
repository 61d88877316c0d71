import random

import pytest

from fairseq_blimo.segmentation.model import SegmentationModel
from fairseq_blimo.segmentation.training import train_segmenter

CASES = ["ын", "ыг", "аас", "аар", "тай"]
TENSES = ["сан", "даг", "вал"]


class Language:
    """A synthetic language in the manner of Mongolian, with known surface and canonical morphemes.

    A noun loses its last vowel before a suffix that begins with a vowel. A verb loses the "ах" of its
    dictionary form.
    """

    def __init__(self, stems, seed):
        rng = random.Random(seed)
        self.words = {}
        for _ in range(stems):
            onset = "".join(rng.choice("бгджзмнпстхцчш") + rng.choice("оуэө") for _ in range(2))
            onset += rng.choice("бжзмпцш")
            if rng.random() < 0.7:
                coda = rng.choice("лр")
                noun = f"{onset}и{coda}"
                self._add([noun], [noun])
                for case in rng.sample(CASES, 3):
                    affixes = ["ууд", case] if rng.random() < 0.3 else [case]
                    stem = noun if affixes[0] == "тай" else onset + coda
                    self._add([stem, *affixes], [noun, *affixes])
            else:
                for tense in TENSES:
                    self._add([onset, tense], [f"{onset}ах", tense])

    def _add(self, surface, canonical):
        self.words["".join(surface)] = (" @@".join(surface), " @@".join(canonical))

    def annotations(self):
        return "".join(f"{word}\t{canonical}\n" for word, (_, canonical) in self.words.items())

    def share_right(self, segment, canonical=False):
        guesses = segment("\n".join(self.words)).split("\n")
        right = [guess == forms[canonical] for guess, forms in zip(guesses, self.words.values(), strict=True)]
        return sum(right) / len(right)


@pytest.fixture(scope="session")
def language():
    return Language(stems=150, seed=0)


@pytest.fixture(scope="session")
def new_stems():
    return Language(stems=60, seed=1)


@pytest.fixture(scope="session")
def model_path(language, tmp_path_factory):
    """Trained on `language`, with a text in which the earlier words are the more frequent."""
    folder = tmp_path_factory.mktemp("segmenter")
    (folder / "words.tsv").write_text(language.annotations(), encoding="utf-8")
    words = list(language.words)
    (folder / "text").write_text("".join(" ".join(words[:n]) + "\n" for n in range(20)), encoding="utf-8")
    train_segmenter([folder / "words.tsv"], [folder / "text"]).save(folder / "model.npz")
    return folder / "model.npz"


@pytest.fixture(scope="session")
def model(model_path):
    return SegmentationModel.load(model_path)
