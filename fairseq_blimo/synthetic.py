"""A synthetic language pair with a known lexicon, for the demo and the tests.

The source language is subject-verb-object with adjectives before the noun and prepositions. The target is
subject-object-verb with adjectives after the noun and postpositions. Words prefer certain partners, as
real ones do, so the lexicon can be recovered from monolingual text too.

usage: python -m fairseq_blimo.synthetic DIR
"""

import random
import sys
from itertools import accumulate
from pathlib import Path

from fairseq_blimo.lexicon import Lexicon, write_lexicon
from fairseq_blimo.utils.files import StrPath, open_atomic_output

SOURCE_LANGUAGE, TARGET_LANGUAGE = "src", "tgt"
_SHARE_OF_WORDS = {"noun": 0.5, "verb": 0.22, "adjective": 0.2, "adposition": 0.05, "determiner": 0.03}
_PARTNERS = 6


class SyntheticPair:
    """Two languages of about `words` words each, which translate word for word."""

    def __init__(self, words: int = 200, seed: int = 0) -> None:
        self._seed = seed
        rng = random.Random(seed)
        sizes = {kind: max(2, round(words * share)) for kind, share in _SHARE_OF_WORDS.items()}
        sources = _spellings(sum(sizes.values()), "bdgklmnprst", "aeiou", rng)
        targets = _spellings(len(sources), "cfhjqvwxz", "aiouy", rng)
        self._translation = dict(zip(sources, targets, strict=True))
        ends = accumulate(sizes.values())
        self._words = {kind: sources[end - sizes[kind] : end] for kind, end in zip(sizes, ends, strict=True)}
        self._partners: dict[tuple[str, str, str], list[str]] = {}

    @property
    def lexicon(self) -> Lexicon:
        """The true translation of every word."""
        return Lexicon.from_entries((source, target, 1.0) for source, target in self._translation.items())

    def sentences(self, count: int, seed: int = 0) -> tuple[list[str], list[str]]:
        """`count` source sentences and their translations. Another seed gives an independent sample."""
        rng = random.Random(f"sentences {seed}")
        pairs = [self._sentence(rng) for _ in range(count)]
        sources = [" ".join(source) for source, _ in pairs]
        return sources, [" ".join(self._translation[word] for word in target) for _, target in pairs]

    def write(self, folder: StrPath, train: int = 5000, held_out: int = 200) -> None:
        """Write {train,valid,test,mono}.{src,tgt} and gold.tsv. The two mono files are unrelated samples."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        splits = {
            "train": self.sentences(train, 0),
            "valid": self.sentences(held_out, 1),
            "test": self.sentences(held_out, 2),
            "mono": (self.sentences(train, 3)[0], self.sentences(train, 4)[1]),
        }
        for split, sides in splits.items():
            for language, lines in zip((SOURCE_LANGUAGE, TARGET_LANGUAGE), sides, strict=True):
                with open_atomic_output(folder / f"{split}.{language}") as output:
                    output.writelines(line + "\n" for line in lines)
        write_lexicon(self.lexicon, folder / "gold.tsv")

    def _sentence(self, rng: random.Random) -> tuple[list[str], list[str]]:
        """A sentence's words in source order and in target order."""
        verb = _zipf(self._words["verb"], rng)
        subject, patient = (self._noun_phrase(verb, role, rng) for role in ("subject", "object"))
        source, target = [*subject[0], verb, *patient[0]], [*subject[1], *patient[1]]
        if rng.random() < 0.5:
            adposition = self._partner(verb, "place", "adposition", rng)
            place = self._noun_phrase(verb, adposition, rng)
            source += [adposition, *place[0]]
            target += [*place[1], adposition]
        return source, [*target, verb]

    def _noun_phrase(self, head: str, role: str, rng: random.Random) -> tuple[list[str], list[str]]:
        noun = self._partner(head, role, "noun", rng)
        determiner = [self._partner(noun, "article", "determiner", rng)] * (rng.random() < 0.7)
        adjective = [self._partner(noun, "quality", "adjective", rng)] * (rng.random() < 0.5)
        return [*determiner, *adjective, noun], [*determiner, noun, *adjective]

    def _partner(self, head: str, role: str, kind: str, rng: random.Random) -> str:
        """A word of the given kind, usually one of the few that `head` prefers in that role."""
        words, key = self._words[kind], (head, role, kind)
        if key not in self._partners:
            self._partners[key] = random.Random(f"{self._seed} {key}").sample(
                words, min(_PARTNERS, len(words))
            )
        return _zipf(self._partners[key] if rng.random() < 0.85 else words, rng)


def _zipf(words: list[str], rng: random.Random) -> str:
    """A word whose probability falls roughly as 1 / rank."""
    return words[int((len(words) + 1) ** rng.random()) - 1]


def _spellings(count: int, consonants: str, vowels: str, rng: random.Random) -> list[str]:
    words: dict[str, None] = {}
    while len(words) < count:
        syllables = (rng.choice(consonants) + rng.choice(vowels) for _ in range(rng.randint(2, 4)))
        words["".join(syllables)] = None
    return list(words)


if __name__ == "__main__":
    SyntheticPair().write(sys.argv[1])
