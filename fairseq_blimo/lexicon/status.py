"""The column in which a reviewer accepts or rejects each entry of a word list."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.errors import InputError

_STATUS_HEADINGS = ("status", "state", "decision", "verdict", "review", "term status", "review status")
_ACCEPTANCE_HEADINGS = ("accept", "accepted", "approve", "approved", "correct", "ok", "keep", "valid")
_REJECTION_HEADINGS = ("reject", "rejected", "forbid", "forbidden", "deprecated", "wrong")
_YES = ("yes", "y", "true", "1", "✓", "✔")
_NO = ("no", "n", "false", "0", "✗", "✘")
_ACCEPTED = (
    *_ACCEPTANCE_HEADINGS,
    *("preferred", "admitted", "allowed", "confirmed", "verified", "validated", "checked", "reviewed"),
    *("corrected", "edited", "final", "done", "good", "right", "pinned", "active", "translated"),
    # Not yet reviewed, like a row with a blank status.
    *("", "new", "draft", "pending", "proposed", "candidate", "open", "todo", "unreviewed", "needs review"),
)
_REJECTED = (
    *_REJECTION_HEADINGS,
    *("incorrect", "invalid", "bad", "declined", "denied", "refused", "banned", "prohibited", "obsolete"),
    *(
        "superseded",
        "delete",
        "deleted",
        "remove",
        "removed",
        "do not use",
        "not approved",
        "not recommended",
    ),
)


def is_status_heading(heading: str) -> bool:
    """Return whether the lower-case `heading` names a status column."""
    return heading in (*_STATUS_HEADINGS, *_ACCEPTANCE_HEADINGS, *_REJECTION_HEADINGS)


def looks_like_status_column(cells: Sequence[str]) -> bool:
    """Return whether a column with no heading has only statuses, a rejection among them."""
    values = set(map(_normalize_status, cells))
    return values <= {*_ACCEPTED, *_REJECTED} and not values.isdisjoint(_REJECTED)


def find_rejected_rows(
    heading: str, cells: Sequence[str], line_numbers: Sequence[int], name: str
) -> NDArray[np.bool_]:
    """Return the mask of the rows that the status column `heading` of the file `name` rejects."""
    is_rejected = dict.fromkeys(_ACCEPTED, False) | dict.fromkeys(_REJECTED, True)
    is_inverted = heading in _REJECTION_HEADINGS
    is_rejected |= dict.fromkeys(_YES, is_inverted) | dict.fromkeys(_NO, not is_inverted)
    if heading not in _STATUS_HEADINGS:
        is_rejected["x"] = is_inverted  # A check mark. Under "status" it can also be a cross.
    statuses = list(map(_normalize_status, cells))
    for line_number, cell, status in zip(line_numbers, cells, statuses, strict=True):
        if status not in is_rejected:
            raise InputError(
                f"{name}:{line_number}: cannot tell whether the {heading} {cell[:40]!r} accepts the entry: "
                "write `accepted` or `rejected`, or rename the column"
            )
    return np.array([is_rejected[status] for status in statuses], np.bool_)


def _normalize_status(cell: str) -> str:
    return " ".join(cell.lower().replace("_", " ").replace("-", " ").split()).rstrip(".!")
