"""A date's time of day, weekday and season, and the days between two dates."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rarerank.data.splits.settings import SETTINGS as SPLITS
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.builder import Builder
from rarerank.features.settings import SETTINGS
from rarerank.runtime.records import require


@dataclass(frozen=True)
class Cycle(FeatureSet):
    """A date's place in a cycle of so many days."""

    column: int
    days: float

    def __post_init__(self) -> None:
        require(0 < self.days < np.inf, "a cycle has no length")

    def sources(self, earlier: Sources) -> Sources:
        return [(self.column,)]

    def fill(self, block: Block, out: np.ndarray) -> None:
        np.remainder(block.X[:, self.column], self.days, out=out[0])


@dataclass(frozen=True)
class DaysBetween(FeatureSet):
    first: int
    second: int

    def sources(self, earlier: Sources) -> Sources:
        return [(self.first, self.second)]

    def fill(self, block: Block, out: np.ndarray) -> None:
        np.subtract(block.X[:, self.first], block.X[:, self.second], out=out[0])


def learn(builder: Builder) -> None:
    dates = builder.columns("date").tolist()
    for column in dates:
        days = builder.X[:, column]
        days = days[np.isfinite(days)]
        for length, span in SETTINGS.cycles:
            span = max(span, SPLITS.least_cycles * length) if column in builder.running else span
            if len(days) and np.ptp(days) > span and np.ptp(days % length) > 0:
                builder.add(Cycle(column, length))
    for first, second in combinations(dates[: SETTINGS.most_dates], 2):
        builder.add(DaysBetween(first, second), SETTINGS.derived_favour)
