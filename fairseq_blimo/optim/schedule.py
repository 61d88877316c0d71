"""Points in a run, and values that change between them."""

import math
from dataclasses import dataclass

import numpy as np

from fairseq_blimo.errors import InputError


@dataclass(frozen=True)
class Progress:
    """How far training has come."""

    update_count: int = 0
    budget_fraction: float = 0.0
    """The part of the budget that is used, from 0 to 1."""


class Milestone:
    """A point in training: `500` is an update, and `10%` a part of the budget."""

    def __init__(self, text: str, flag: str) -> None:
        self._text = text.strip()
        try:
            self.position = float(self._text.removesuffix("%"))
        except ValueError:
            self.position = math.nan
        if not self.position >= 0:
            raise InputError(f"{flag}: '{text}' is neither an update, such as 500, nor a share, such as 10%")
        self.is_percentage = self._text.endswith("%")

    def get_current_position(self, progress: Progress) -> float:
        """`progress` in the unit of this point."""
        return 100 * progress.budget_fraction if self.is_percentage else progress.update_count

    def is_pending(self, progress: Progress) -> bool:
        return self.get_current_position(progress) < self.position


class Schedule:
    """A weight from 0 to 1: a constant, or `POINT:VALUE,POINT:VALUE,...` joined by straight lines."""

    def __init__(self, text: str, flag: str) -> None:
        format_error = InputError(
            f"{flag} {text}: give a number from 0 to 1, or rising points in one unit, "
            "such as 0:0.5,3000:0 or 0:0.5,30%:0"
        )
        try:
            pairs = [part.split(":") for part in (text if ":" in text else f"0:{text}").split(",")]
            self._points = [Milestone(point, flag) for point, _ in pairs]
            self._values = [float(value) for _, value in pairs]
        except ValueError:
            raise format_error from None
        self._positions = [point.position for point in self._points]
        units = {point.is_percentage for point in self._points if point.position}
        is_increasing = np.all(np.diff(self._positions) > 0)
        if len(units) > 1 or not is_increasing or not all(0 <= value <= 1 for value in self._values):
            raise format_error

    def get_value(self, progress: Progress) -> float:
        return float(
            np.interp(self._points[-1].get_current_position(progress), self._positions, self._values)
        )
