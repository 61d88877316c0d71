"""The transform of one language's vectors into the shared space, and the file transform.npz."""

from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.utils.arrays import FloatArray, normalize_rows
from fairseq_blimo.utils.files import StrPath, check_readable, open_atomic_output

FORMAT_VERSION = 2


class VectorTransform(NamedTuple):
    matrix: FloatArray
    """(dimension, dimension)"""
    mean: FloatArray | None
    """(dimension,) the mean of the unit-length vectors that were mapped. Format 1 did not store it."""

    def apply(self, vectors: FloatArray) -> FloatArray:
        """Map (words, dimension) original vectors. Without `mean`, they must be all that were mapped."""
        rows = normalize_rows(vectors)
        if self.mean is None and len(rows) < 2:
            raise InputError(
                "a transform of format 1 has no mean, so it cannot map one word: run `blimo map` again"
            )
        return normalize_rows(rows - (rows.mean(axis=0) if self.mean is None else self.mean)) @ self.matrix


def write_transforms(source: VectorTransform, target: VectorTransform, path: StrPath) -> None:
    """Write a NumPy archive of `format`, `source`, `target`, `source_mean` and `target_mean`."""
    assert source.mean is not None and target.mean is not None, "only `read_transforms` omits a mean"
    with open_atomic_output(path, binary=True) as output:
        np.savez(
            output,
            format=FORMAT_VERSION,
            source=source.matrix,
            target=target.matrix,
            source_mean=source.mean,
            target_mean=target.mean,
        )


def read_transforms(path: StrPath) -> tuple[VectorTransform, VectorTransform]:
    """Read the source and the target transform from a file of format 1 or 2."""
    check_readable(path)
    try:
        with open(path, "rb") as file, np.load(file) as archive:
            if (version := int(archive["format"])) <= FORMAT_VERSION:
                source, target = (
                    VectorTransform(archive[side], archive[f"{side}_mean"] if version > 1 else None)
                    for side in ("source", "target")
                )
                return source, target
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a transform.npz from `blimo map`, or is corrupt") from error
    raise InputError(f"{path} has format {version}, which needs a newer fairseq_blimo")
