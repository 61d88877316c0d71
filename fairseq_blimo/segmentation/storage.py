"""The model file: named NumPy arrays in a zip archive, with a format version and no pickles."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from fairseq_blimo.errors import InputError
from fairseq_blimo.utils.files import StrPath, check_readable, open_atomic_output

FORMAT = 1
"""Covers the names of the arrays and the features that their weights belong to."""
_FORMAT_KEY = "blimo_segmenter_format"

Arrays = Mapping[str, NDArray[Any]]


def stored_segmenter(data_folder: StrPath, lang: str | None) -> Path:
    """Where fairseq-preprocess leaves the model that it segmented a language with."""
    return Path(data_folder, f"segmenter.{lang}.npz" if lang else "segmenter.npz")


def coarsen(weights: NDArray[np.floating[Any]], step: float) -> NDArray[np.float16]:
    """Weights rounded to multiples of a power of two, which compress to a third of the size."""
    return (np.round(weights / step) * step + 0.0).astype(np.float16)


def strings_to_array(strings: Iterable[str]) -> NDArray[np.uint8]:
    return np.frombuffer("".join(f"{string}\n" for string in strings).encode(), dtype=np.uint8)


def array_to_strings(array: NDArray[np.uint8]) -> list[str]:
    return array.tobytes().decode().split("\n")[:-1]


def write_sections(path: StrPath, sections: Mapping[str, Arrays]) -> None:
    arrays: dict[str, Any] = {_FORMAT_KEY: np.array(FORMAT)}
    for section, contents in sections.items():
        arrays |= {f"{section}.{name}": array for name, array in contents.items()}
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)
    with open_atomic_output(path, binary=True) as file:
        file.write(archive.getvalue())


def read_sections(path: StrPath) -> dict[str, Arrays]:
    check_readable(path)
    sections: dict[str, dict[str, NDArray[Any]]] = {}
    try:
        with (
            xopen(path, "rb", threads=0) as file,
            np.load(io.BytesIO(file.read()), allow_pickle=False) as archive,
        ):
            if (version := int(archive[_FORMAT_KEY])) > FORMAT:
                raise InputError(f"{path} has format {version}, which needs a newer fairseq_blimo")
            for key in archive:
                section, _, name = key.partition(".")
                sections.setdefault(section, {})[name] = archive[key]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a model from `blimo segment train`, or is damaged") from error
    return dict(sections)
