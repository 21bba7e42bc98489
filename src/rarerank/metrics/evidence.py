"""Labelled rows with what the model made of them, in a form that can be merged to bound its size."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

_CELLS_AN_E_FOLD = 4096  # a merged cell holds about this small a share of its class's rows above it


@dataclass(frozen=True, eq=False)
class Evidence:
    """An entry is one row, or after `merged` a cell of rows that are alike. Flagged rows are predicted at level 1."""

    levels: np.ndarray
    predicted: np.ndarray
    probability: np.ndarray  # of the positive class; zero where there is none
    losses: np.ndarray  # the probability's squared error, times the weight
    weights: np.ndarray
    norms: np.ndarray  # the root of the sum of the rows' squared weights
    rows: np.ndarray
    units: np.ndarray | None = None  # None where the rows are independent
    inflation: float = 1.0  # of every variance, for dependence that the units do not describe

    @classmethod
    def of(
        cls,
        levels: np.ndarray,
        predicted: np.ndarray,
        probability: np.ndarray | None,
        weights: np.ndarray,
        units: np.ndarray | None = None,
    ) -> Self:
        """Weights are above zero."""
        probability = np.zeros(len(levels)) if probability is None else probability
        losses, rows = weights * (probability - levels) ** 2, np.ones(len(levels))
        units = None if units is None or np.bincount(units).max() == 1 else units
        return cls(
            levels.astype(np.intp), predicted.astype(np.intp), probability, losses, weights, weights, rows, units
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """For independent rows."""
        columns = parts[0]._columns()
        for name in columns:
            columns[name] = np.concatenate([getattr(part, name) for part in parts])
        return cls(**columns)

    def take(self, entries: np.ndarray) -> Self:
        return replace(self, **{name: column[entries] for name, column in self._columns().items()})

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}

    def __len__(self) -> int:
        return len(self.levels)

    def merged(self, n_levels: int, ranked: bool) -> Self:
        """Counts at the cut stay exact. If `ranked`, counts at any other cut move by a few parts in ten thousand."""
        tiers, tops = self._tiers() if ranked else (0, np.zeros(1))
        keys = (tiers * n_levels + self.levels) * n_levels + self.predicted
        cells = np.flatnonzero(np.bincount(keys))
        losses, weights, rows = (np.bincount(keys, column)[cells] for column in (self.losses, self.weights, self.rows))
        scale = self.norms.max()  # so that no square overflows
        norms = scale * np.sqrt(np.bincount(keys, (self.norms / scale) ** 2)[cells])
        levels, predicted = np.divmod(cells % n_levels**2, n_levels)
        return type(self)(levels, predicted, tops[cells // n_levels**2], losses, weights, norms, rows)

    def _tiers(self) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's run of neighbouring probabilities, and each run's highest. Runs are shortest at the top."""
        distinct, position = np.unique(-self.probability, return_inverse=True)
        starts = np.diff(np.bincount(position, self.predicted) > 0, prepend=False)
        starts[0] = True
        for level in (0, 1):
            passed = np.cumsum(np.bincount(position, self.rows * (self.levels == level)))
            steps = np.diff(np.floor(np.log1p(passed) * _CELLS_AN_E_FOLD), prepend=0) > 0
            starts |= steps
            starts[1:] |= steps[:-1]
        return (np.cumsum(starts) - 1)[position], -distinct[starts]
