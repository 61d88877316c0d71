"""What `blimo segment train` learns, and its file."""

from dataclasses import dataclass, field

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.bpe import Bpe
from fairseq_blimo.segmentation.storage import (
    Arrays,
    array_to_strings,
    read_sections,
    strings_to_array,
    write_sections,
)
from fairseq_blimo.segmentation.tagger import Tagger
from fairseq_blimo.utils.files import StrPath

_CUTTERS: dict[str, type[Tagger | Bpe]] = {"tagger": Tagger, "bpe": Bpe}
_NO_LIMIT = -1


@dataclass(frozen=True, kw_only=True)
class SegmentationModel:
    cutter: Tagger | Bpe
    """Finds the surface cuts of a word."""
    analyser: Arrays | None = None
    """What restores canonical morphemes. It stays as arrays until it is needed, since it loads Numba."""
    frequent_words: list[str] = field(default_factory=list)
    """The most frequent words of the training text, in order."""
    depth: int | None = None
    """The most affixes to cut from a word, counted from its end; None for all of them."""
    keep_frequent: int = 0
    """How many of `frequent_words` stay whole."""

    def save(self, path: StrPath) -> None:
        (kind,) = (name for name, cutter in _CUTTERS.items() if isinstance(self.cutter, cutter))
        limits = {
            "frequent_words": strings_to_array(self.frequent_words),
            "depth": np.array(_NO_LIMIT if self.depth is None else self.depth),
            "keep_frequent": np.array(self.keep_frequent),
        }
        write_sections(
            path, {kind: self.cutter.to_arrays(), "analyser": self.analyser or {}, "limits": limits}
        )

    @classmethod
    def load(cls, path: StrPath) -> "SegmentationModel":
        sections = read_sections(path)
        try:
            (kind,) = sections.keys() & _CUTTERS.keys()
            limits = sections["limits"]
            return cls(
                cutter=_CUTTERS[kind].from_arrays(sections[kind]),
                analyser=sections.get("analyser"),
                frequent_words=array_to_strings(limits["frequent_words"]),
                depth=None if limits["depth"] == _NO_LIMIT else int(limits["depth"]),
                keep_frequent=int(limits["keep_frequent"]),
            )
        except (KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged: part of the model is missing") from error
