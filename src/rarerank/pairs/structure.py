"""Which rows should outrank which, and how much each pair counts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from rarerank.errors import RareRankError


class Derivatives(NamedTuple):
    """A loss summed over pairs, and its first and second derivative in each row's score."""

    loss: float
    gradient: np.ndarray
    curvature: np.ndarray


@dataclass(frozen=True, eq=False)
class LevelPairs:
    """Every row should outrank every row of a lower level. Two classes are the levels 0 and 1.

    A pair weighs the product of its rows' weights.
    """

    levels: np.ndarray  # int32, from 0
    weights: np.ndarray  # float64
    n_levels: int

    @classmethod
    def of(cls, levels: Any, weights: Any = None) -> Self:
        levels = np.require(levels, np.int32, ["C", "W"])
        weights = np.ones(len(levels)) if weights is None else np.require(weights, np.float64, ["C", "W"])
        return cls(levels, weights, int(levels.max()) + 1)

    @property
    def n_rows(self) -> int:
        return len(self.levels)

    @cached_property
    def n_rare(self) -> int:
        """The number of rows outside the commonest level."""
        return int(self.n_rows - np.bincount(self.levels).max())

    @cached_property
    def level_weights(self) -> np.ndarray:
        return np.bincount(self.levels, self.weights, self.n_levels)

    @cached_property
    def total(self) -> float:
        """The summed weight of all pairs."""
        return float(self.level_weights[1:] @ np.cumsum(self.level_weights)[:-1])

    def take(self, rows: np.ndarray, factors: np.ndarray | float = 1.0) -> "LevelPairs":
        """The pairs among `rows`, with the rows' weights multiplied by `factors`."""
        return LevelPairs(self.levels[rows], self.weights[rows] * factors, self.n_levels)


@dataclass(frozen=True, eq=False)
class ListedPairs:
    """Row `winners[k]` should outrank row `losers[k]`."""

    winners: np.ndarray  # int64
    losers: np.ndarray  # int64
    weights: np.ndarray  # float64, one a pair
    n_rows: int

    @classmethod
    def of(cls, winners: Any, losers: Any, n_rows: int, weights: np.ndarray | None = None) -> Self:
        winners, losers = _row_numbers(winners, "winners", n_rows), _row_numbers(losers, "losers", n_rows)
        if len(winners) != len(losers):
            raise RareRankError(f"There are {len(winners)} winners but {len(losers)} losers.")
        if (same := np.flatnonzero(winners == losers)).size:
            raise RareRankError(f"Comparison {same[0]} sets row {winners[same[0]]} against itself.")
        return cls(winners, losers, np.ones(len(winners)) if weights is None else weights, n_rows)

    @property
    def n_rare(self) -> int:
        """A comparison tells about as much as a rare row."""
        return min(len(self.winners), self.n_rows)

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    def take(self, rows: np.ndarray) -> "ListedPairs":
        """The pairs among `rows`, which are distinct."""
        places = np.full(self.n_rows, -1)
        places[rows] = np.arange(len(rows))
        winners, losers = places[self.winners], places[self.losers]
        kept = (winners >= 0) & (losers >= 0)
        return ListedPairs(winners[kept], losers[kept], self.weights[kept], len(rows))

    def per_row(self, of_winner: np.ndarray, of_loser: np.ndarray) -> np.ndarray:
        """Add one value a pair to its winner and another to its loser."""
        return np.bincount(self.winners, of_winner, self.n_rows) + np.bincount(self.losers, of_loser, self.n_rows)


Pairs = LevelPairs | ListedPairs
SomePairs = TypeVar("SomePairs", bound=Pairs)


def in_rare_rows(pairs: SomePairs) -> SomePairs:
    """The same pairs with weights scaled so that the mean rare row, or the mean listed pair, counts one."""
    counted = pairs.weights > 0
    if isinstance(pairs, LevelPairs):
        counted &= pairs.levels != pairs.level_weights.argmax()
    return replace(pairs, weights=pairs.weights / pairs.weights[counted].mean())


def _row_numbers(given: Any, name: str, n_rows: int) -> np.ndarray:
    rows = np.asarray(given)
    if rows.ndim != 1 or rows.size == 0 or rows.dtype.kind not in "iu":
        raise RareRankError(f"{name} must be a non-empty list of row positions (whole numbers, from 0).")
    if (outside := np.flatnonzero((rows < 0) | (rows >= n_rows))).size:
        raise RareRankError(f"{name}[{outside[0]}] is {rows[outside[0]]}, but the rows run from 0 to {n_rows - 1}.")
    return rows.astype(np.int64)
