"""Rows as the arrays that a replay takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

BLANK = np.uint64(0)  # the key of a row without an entity
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Events(NamedTuple):
    """In the log's own events, the last two rows of `values` hold each label (1 if rare) and when it became known."""

    times: np.ndarray  # float64
    keys: np.ndarray  # uint64 [key columns, events]: a hash of each entity's name
    values: np.ndarray  # float64 [measures, events]

    @classmethod
    def stacked(cls, some: Sequence["Events"]) -> "Events":
        return some[0] if len(some) == 1 else cls(*(np.concatenate(arrays, -1) for arrays in zip(*some, strict=True)))

    @classmethod
    def merged(cls, some: Sequence["Events"]) -> tuple["Events", np.ndarray | None]:
        """All in the order of time, and where each stood among them before, or None if they were in order."""
        joined = cls.stacked(some)
        times = joined.times
        if len(times) < 2 or (times[1:] >= times[:-1]).all():
            return joined, None
        order = np.argsort(times, kind="stable")
        return joined.take(order), order

    def take(self, rows: Any) -> "Events":
        return Events(self.times[rows], self.keys[:, rows], self.values[:, rows])

    def entities(self, columns: tuple[int, ...]) -> np.ndarray:
        """One hash for each event's keys in these columns, which is blank if any of them is."""
        if len(columns) == 1:
            return np.ascontiguousarray(self.keys[columns[0]])
        combined, is_blank = np.ones(len(self.times), np.uint64), np.zeros(len(self.times), bool)
        for column in columns:
            combined = combined * _MIXER + self.keys[column]
            is_blank |= self.keys[column] == BLANK
        combined[is_blank] = BLANK
        return combined

    def known_labels(self) -> "Events":
        """The log's labels as events of their own, in the order in which they became known."""
        outcomes, known_at = self.values[-2:]
        rows = np.flatnonzero(~np.isnan(outcomes + known_at))
        outcomes = outcomes[rows]
        values = np.array([outcomes, np.where(outcomes == 1, 1, np.nan), np.where(outcomes == 0, 1, np.nan)])
        return Events.merged([Events(known_at[rows], self.keys[:, rows], values)])[0]
