"""A corpus as two files, in which line n of one translates line n of the other."""

from dataclasses import replace

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.corpus import Corpus, read_corpora
from fairseq_blimo.utils.files import StrPath, get_format_suffix


def read_line_aligned_files(source_path: StrPath, target_path: StrPath) -> tuple[Corpus, Corpus]:
    """Read both files, and return corpora with equally many sentences."""
    for path in (source_path, target_path):
        if get_format_suffix(path) in (".tmx", ".po"):
            raise InputError(f"{path} holds both sides of a corpus, so it must be the only input")
    return equalize_line_counts(*read_corpora([source_path, target_path]))


def equalize_line_counts(source: Corpus, target: Corpus) -> tuple[Corpus, Corpus]:
    """Remove the blank lines at the end by which one side is longer. Other differences raise InputError."""
    if len(source) == len(target):
        return source, target
    line_count = min(len(source), len(target))
    if any(side.offsets[line_count] < side.offsets[-1] for side in (source, target)):
        raise InputError(
            f"{source.name} has {len(source)} lines but {target.name} has {len(target)}: "
            "line n of one must translate line n of the other"
        )
    return (
        replace(source, offsets=source.offsets[: line_count + 1]),
        replace(target, offsets=target.offsets[: line_count + 1]),
    )
