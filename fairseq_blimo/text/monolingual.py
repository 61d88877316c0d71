"""Reads texts whose lines are not paired with those of another text."""

from collections.abc import Sequence

from fairseq_blimo.text.corpus import Corpus, read_corpora
from fairseq_blimo.text.formats.ebible import remove_range_markers
from fairseq_blimo.utils.files import StrPath


def read_monolingual_corpora(paths: Sequence[StrPath]) -> list[Corpus]:
    """`read_corpora`, in which a line that is an eBible range marker is an empty sentence."""
    return list(map(remove_range_markers, read_corpora(paths)))
