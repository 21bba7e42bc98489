"""Scores of rows that the scoring model never trained on: the evidence for every cut and every figure."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rarerank.runtime.records import require, require_array

_AMOUNT_DIGITS = 2
_TIME_STEPS = 200
_LEAST_DAYS = 60  # a shorter log keeps its hours


@dataclass(frozen=True, eq=False)
class HeldOut:
    scores: np.ndarray  # as from `Model.scores`
    levels: np.ndarray
    weights: np.ndarray  # the user's, times the rows that each stands for in a thinned table
    folds: np.ndarray  # the inner split that scored each row
    units: np.ndarray  # shared by rows of one group, or by copies of one row
    rows: np.ndarray  # positions in the training table
    times: np.ndarray | None = None  # rounded, where the splits followed a clock
    dated: bool = False  # whether those are days since 1970

    def __post_init__(self) -> None:
        require_array(self.scores, "scores", np.float64, (None, None))
        shape = self.scores.shape[:1]
        require_array(self.levels, "levels", np.uint8, shape)
        require_array(self.weights, "weights", np.float64, shape)
        require_array(self.folds, "folds", np.int32, shape, below=1 << 20)
        require_array(self.units, "units", np.int32, shape, below=len(self.scores))
        require_array(self.rows, "rows", np.int64, shape)
        require(len(self.scores) and (self.weights > 0).all(), "the held-out rows have no weight")
        if self.times is not None:
            require_array(self.times, "times", np.float64, shape)

    def pooled(self, other: Self | None) -> Self:
        """With the same rows scored another way. Each row still counts once."""
        if other is None:
            return self
        names = ("scores", "levels", "weights", "folds", "units", "rows")
        both = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return type(self)(**both | {"weights": both["weights"] / 2})  # type: ignore[arg-type]

    def with_amounts(self, amounts: np.ndarray) -> Self:
        """An exact amount beside a label could name a person, so each is rounded. Each class keeps its total."""
        step = 10.0 ** (np.floor(np.log10(np.maximum(amounts, 1e-300))) + 1 - _AMOUNT_DIGITS)
        rounded = np.round(amounts / step) * step
        exact, rough = (np.bincount(self.levels, self.weights * column) for column in (amounts, rounded))
        rounded *= np.divide(exact, rough, out=np.ones(len(exact)), where=rough > 0)[self.levels]
        return replace(self, scores=np.column_stack([self.scores[:, 0], rounded]))

    def with_times(self, times: np.ndarray, dated: bool) -> Self:
        """An exact time could name a person too, so each is moved back to the start of its day, hour or step."""
        if dated:
            steps_a_day = 1 if np.ptp(times) >= _LEAST_DAYS else 24
            return replace(self, times=np.floor(times * steps_a_day) / steps_a_day, dated=True)
        starts = np.quantile(times, np.arange(_TIME_STEPS) / _TIME_STEPS, method="lower").astype(np.float64)
        return replace(self, times=starts[np.searchsorted(starts, times, "right") - 1])
