"""What the user says about a log and its related tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np

from rarerank.errors import RareRankError

_DAYS = {"s": 1 / 86_400, "min": 1 / 1440, "h": 1 / 24, "d": 1.0, "w": 7.0}
_UNITS = {"sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h", "day": "d", "week": "w"}


@dataclass(frozen=True, eq=False)
class Related:
    """A table whose rows belong to those of the log that have the same value in the column `on`.

    With `time`, the name of its column of times, a row of the log sees the rows strictly before it. Without, the
    table has one row for each key, which is joined as it is.
    """

    table: Any = field(repr=False)
    on: str
    time: str | None = None


@dataclass(frozen=True)
class Request:
    """As for `History`."""

    time: str
    entities: tuple[str, ...] = ()
    label_delay: Any = None
    label_time: str | None = None

    def __post_init__(self) -> None:
        given: Any = self.entities
        entities = (given,) if isinstance(given, str) else () if given is None else tuple(dict.fromkeys(given))
        object.__setattr__(self, "entities", entities)
        named = [self.time, *entities, *([] if self.label_time is None else [self.label_time])]
        if wrong := [name for name in named if not isinstance(name, str)]:
            raise RareRankError(f"A history takes the names of columns, and not {type(wrong[0]).__name__} values.")
        if twice := [name for name in named if named.count(name) > 1]:
            raise RareRankError(f"Column {twice[0]!r} can serve as only one of the time, an entity and the label time.")

    def delay(self, is_dated: bool) -> float | None:
        """The label delay in the time's own units, which for dates are days.

        >>> Request("when", label_delay="36h").delay(is_dated=True)
        1.5
        """
        if self.label_delay is None:
            return None
        amount, has_unit = _duration(self.label_delay)
        if not 0 <= amount < np.inf:
            raise RareRankError(f"The label delay must be 0 or more, not {self.label_delay}.")
        if amount and has_unit != is_dated:
            advice = "dates, so the label delay needs a unit, as in 7d or 3h"
            advice = advice if is_dated else "plain numbers, so the label delay must be a number in the same units"
            raise RareRankError(f"Column {self.time!r} holds {advice}.")
        return amount


def checked_related(related: Any) -> dict[str, Related]:
    if related is None:
        return {}
    if not isinstance(related, Mapping) or not all(isinstance(one, Related) for one in related.values()):
        raise RareRankError('related must name each table, as in {"weather": Related(weather, on="origin")}.')
    return {str(name): one for name, one in related.items()}


def _duration(given: Any) -> tuple[float, bool]:
    """The amount, and whether it had a unit and so counts days."""
    if isinstance(given, timedelta):
        return given / timedelta(days=1), True
    if isinstance(given, np.timedelta64):
        return float(given / np.timedelta64(1, "D")), True
    if isinstance(given, Real) and not isinstance(given, bool):
        return float(given), False
    if match := re.fullmatch(r"(-?\d*\.?\d+) *([a-z]*)", str(given).strip().lower()):
        unit = _UNITS.get(match[2].removesuffix("s"), match[2])
        if not unit or unit in _DAYS:
            return float(match[1]) * _DAYS.get(unit, 1.0), bool(unit)
    raise RareRankError(f"Cannot read the label delay {given!r}. Give a number and one of s, min, h, d or w, as in 7d.")
