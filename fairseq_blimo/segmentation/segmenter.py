"""Segments running text, working out each distinct word only once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.markers import CUT, escape, mark_written_cuts
from fairseq_blimo.segmentation.model import SegmentationModel
from fairseq_blimo.segmentation.words import MAX_LETTERS, WORD, fold, pieces, respell
from fairseq_blimo.utils.files import StrPath

_MEMO_BYTES = 128 << 20
_BYTES_AN_ENTRY = 150
_LINE_END = {b"\n": b"\n"}


class Segmenter:
    """Cuts words into a stem and affixes, `ажл @@ын`, in a way that `join` undoes exactly.

    With `canonical` it writes the morphemes' own forms, `ажил @@ын`, which `join` cannot undo. That is for
    dictionaries, so it keeps no frequent word whole.
    """

    def __init__(self, model: SegmentationModel, *, canonical: bool = False) -> None:
        if model.keep_frequent and not model.frequent_words:
            raise InputError("to keep frequent words whole, train the model with --text")
        self.model = model
        self._whole = frozenset(model.frequent_words[: 0 if canonical else model.keep_frequent])
        self._memo = dict(_LINE_END)
        self._memo_bytes = 0
        self._analyser = None
        if canonical:
            if model.analyser is None:
                raise InputError("--canonical needs a model trained on annotations, without --surface-only")
            from fairseq_blimo.segmentation.canonical.analyser import Analyser

            self._analyser = Analyser.from_arrays(model.analyser)

    @classmethod
    def load(cls, path: StrPath, *, canonical: bool = False, **limits: int | None) -> "Segmenter":
        """Open a model file. `depth` and `keep_frequent`, if given, replace the model's own."""
        return cls(replace(SegmentationModel.load(path), **limits), canonical=canonical)  # type: ignore[arg-type]

    def apply(self, text: str) -> str:
        """Segment one line or many. Many at once are much faster."""
        return self.apply_bytes(text.encode()).decode()

    def apply_bytes(self, text: bytes) -> bytes:
        """`apply` for UTF-8, which is never decoded but for tokens not met before."""
        if self._memo_bytes > _MEMO_BYTES:
            self._memo, self._memo_bytes = dict(_LINE_END), 0
        tokens = text.replace(b"\n", b" \n ").split(b" ")
        if new := list(set(tokens).difference(self._memo)):
            segmented = self._segment(b"\n".join(new).decode()).encode()
            self._memo.update(zip(new, segmented.split(b"\n"), strict=True))
            self._memo_bytes += 2 * len(segmented) + _BYTES_AN_ENTRY * len(new)
        return b" ".join(map(self._memo.__getitem__, tokens)).replace(b" \n ", b"\n")

    def segment_words(self, words: Iterable[str]) -> dict[str, Sequence[str]]:
        """The stem and affixes of each distinct word."""
        result: dict[str, Sequence[str]] = {word: (word,) for word in words}
        folded = {word: fold(word) for word in result}
        keys = [key for key in set(folded.values()) - self._whole if 0 < len(key) <= MAX_LETTERS]
        depth = MAX_LETTERS if self.model.depth is None else self.model.depth
        if not keys or not depth:
            return result
        if self._analyser is None:
            cuts = dict(zip(keys, self.model.cutter.cut(keys), strict=True))
            for word, key in folded.items():
                if found := cuts.get(key):
                    result[word] = pieces(word, found[-depth:])
        else:
            analyses = dict(zip(keys, self._analyser.analyse(keys), strict=True))
            for word, key in folded.items():
                if key in analyses:
                    result[word] = respell(word, analyses[key].limited(depth))
        return result

    def _segment(self, text: str) -> str:
        parts = WORD.split(escape(text))
        words = parts[1::2]
        parts[1::2] = map(CUT.join, map(self.segment_words(words).__getitem__, words))
        return mark_written_cuts("".join(parts))
