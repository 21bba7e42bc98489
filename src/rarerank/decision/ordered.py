"""Ordered labels: one score, and a cut between each two neighbouring levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarerank.data.labels import Labels
from rarerank.decision.base import Decision
from rarerank.decision.calibration import Calibration
from rarerank.decision.held import HeldOut
from rarerank.decision.threshold import ordinal_cuts
from rarerank.runtime.records import require, require_array

_CUT_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class OrdinalDecision(Decision):
    calibrations: tuple[Calibration, ...]  # of lying above each boundary
    cuts: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.cuts, "cuts", np.float64, (len(self.calibrations),))
        require((np.diff(self.cuts) >= 0).all(), "the cuts are out of order")

    @classmethod
    def fit(cls, held: HeldOut, n_levels: int) -> Self:
        scores = held.scores[:, 0]
        calibrations = [Calibration.fit(held.levels > level, scores, held.weights) for level in range(n_levels - 1)]
        # A level of a few rows would set its cuts by luck, so every row counts at every level, by its probability.
        rows = np.arange(0, len(scores), len(scores) * n_levels // _CUT_CELLS + 1)
        chances = cls(tuple(calibrations), np.zeros(n_levels - 1)).probabilities(held.scores[rows])
        weights = chances * held.weights[rows, None] * (np.bincount(held.levels, minlength=n_levels) > 0)
        levels = np.tile(np.arange(n_levels), len(rows))
        return cls(tuple(calibrations), ordinal_cuts(levels, np.repeat(scores[rows], n_levels), weights.ravel()))

    def suits(self, labels: Labels) -> bool:
        return labels.ordinal and len(self.cuts) == labels.n_levels - 1

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0] - (self.cuts[0] if len(self.cuts) == 1 else 0.0)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        above = np.column_stack([calibration.probability(scores[:, 0]) for calibration in self.calibrations])
        return np.abs(np.diff(np.sort(above, axis=1)[:, ::-1], axis=1, prepend=1, append=0))

    def levels(self, scores: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, scores[:, 0])
