"""Newton's method for ½|w|² + C * (a hinge loss of X @ w, summed over pairs).

The method is that of Chapelle and Keerthi's primal RankSVM. Where C or the columns are large, a step ends at the first
pair that it brings short, so C starts low and rises as the weights keep up. A tall problem makes that climb on a
sample and borrows the sample's Hessian, so that the whole matrix is read only a few times.
"""

from functools import cached_property
from typing import Any

import numpy as np

from rarerank.errors import RareRankError
from rarerank.pairs.hinge import Hinge, HingeAt
from rarerank.pairs.structure import Pairs
from rarerank.rankers.directions import (
    MOST_FACTORED_CELLS,
    NARROW_COLUMNS,
    TOO_LARGE,
    Directions,
    Point,
    sampled_inverse,
)
from rarerank.rankers.products import column_means, column_sums, column_variances, dot
from rarerank.scorers.linear import weighted_sums

MAX_STEPS = 500
_PRECISION, _TALL_PRECISION, _SAMPLE_PRECISION = 1e-5, 2e-4, 0.03  # of the weights, relative to their size
_LARGE_PRECISION = 5e-3  # where the Hessian is too large to factor, and each further digit would double the time
_FIRST_STIFFNESS = 1000  # C times the pairs' weight times the rows' variance, at the start of the climb
_SEPARATED = 1e-6  # a shortfall that may end the climb, before rounding error decides which pairs fall short
_FEW_ROWS = 5  # for each column: with fewer rows in pairs that fall short, the table is nearly separated


def is_large_and_sparse(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and min(X.shape) > NARROW_COLUMNS and np.prod(X.shape) > MOST_FACTORED_CELLS


class LinearProblem:
    """One matrix and its pairs. Gradients are exact; only the choice of direction may come from a sample."""

    def __init__(self, X: Any, pairs: Pairs, C: float, n_jobs: int | None, is_sample: bool = False) -> None:
        self.X, self.hinge, self.n_jobs, self.is_sample = X, Hinge(pairs), n_jobs, is_sample
        self.C = self.final_C = C
        self.directions = Directions(X, pairs, n_jobs)
        self.converged = True
        self._precision = _SAMPLE_PRECISION if is_sample else _LARGE_PRECISION if is_large_and_sparse(X) else _PRECISION
        self.sample: LinearProblem | None = None
        if X.shape[0] > 2 * self.directions.sample_size:
            rows, sampled = self.directions.sample(pairs)
            self.sample = LinearProblem(X[rows], sampled, C, n_jobs, is_sample=True)

    @cached_property
    def means(self) -> np.ndarray:
        """Of the columns, in the sample if there is one."""
        return self.sample.means if self.sample else column_means(self.X)

    def minimise(self, start: np.ndarray | None = None, rounding: float | None = None) -> np.ndarray:
        """The optimum for the squared hinge, or for the hinge with its corner rounded.

        With a `start`, C goes on from where the last call left it.
        """
        start = self._start(rounding) if start is None else start
        point = self._point(start, weighted_sums(self.X, start, self.n_jobs), rounding)
        self.converged, is_new_C, was_small, previous = True, True, False, np.inf
        for _ in range(MAX_STEPS):
            gradient = point.weights + self.C * column_sums(self.X, point.loss.gradient, self.n_jobs)
            if not np.isfinite(gradient @ gradient):
                raise RareRankError(TOO_LARGE)
            n_short = np.count_nonzero(point.loss.gradient != 0)
            are_few = int(n_short) < _FEW_ROWS * len(gradient)
            if are_few and self.is_sample:  # it would go on to separate its own rows, which says little of the rest
                return point.weights
            shortfall = _usual_shortfall(point.loss) if are_few else 1.0
            if self.sample and len(gradient) <= NARROW_COLUMNS and n_short > 2 * self.directions.sample_size:
                step, rate, previous = self._borrowed_step(self.sample, point, gradient, rounding, previous)
                is_small = was_small = self.is_small(rate * step, point.weights, _TALL_PRECISION)
            else:
                step = self.directions.step(point, gradient, self.C, rounding)
                is_small = self.is_small(step, point.weights, self._precision)
            if is_small and is_new_C and shortfall < _SEPARATED:  # a higher C no longer moves the weights
                return point.weights
            # Even a small step can free a pair that held the weights back, so it takes two in a row.
            if is_small and (was_small or self.is_sample) and self.final_C == self.C:
                return point.weights + step
            before, (point, length) = point.weights, self._line_search(point, step, gradient @ step, rounding)
            is_stuck = self.is_small(point.weights - before, before, 1e-13)  # all that is left is rounding error
            if is_stuck and self.final_C == self.C:
                self.converged = self.is_small(step, before, _TALL_PRECISION)
                return point.weights
            C = self.C
            if is_stuck or length > 0.9:
                self.C = min(C * self._rise(step, point.weights, are_few, shortfall, is_stuck), self.final_C)
            is_new_C, was_small = self.C > C, is_small and self.C == C
            previous = np.inf if is_new_C else previous
        self.converged = False
        return point.weights

    def is_small(self, step: np.ndarray, weights: np.ndarray, precision: float) -> bool:
        """Both as it stands and in its effect on the scores, which differ where columns differ in scale."""
        return all(np.sum(unit * step**2) <= precision**2 * np.sum(unit * weights**2) for unit in (1, self._variances))

    def _start(self, rounding: float | None) -> np.ndarray:
        """The first weights, and with them the first C."""
        if self.sample:
            weights, self.C = self.sample.minimise(None, rounding), self.sample.C
            return weights
        if not np.isfinite(stiffness := self.final_C * self.hinge.pairs.total * self._variances.sum()):
            raise RareRankError(TOO_LARGE)
        self.C = self.final_C / max(1, stiffness / _FIRST_STIFFNESS)
        return np.zeros(self.X.shape[1])

    def _rise(self, step: np.ndarray, weights: np.ndarray, are_few: bool, shortfall: float, is_stuck: bool) -> float:
        """The factor for C after a full step: the less the weights moved, the more. It is 1 until they keep up."""
        if are_few:
            return 10 if is_stuck or self.is_small(step, weights, min(0.1, 2 * shortfall)) else 1
        return 1e5 if self.is_small(step, weights, 0.15) else 100 if self.is_small(step, weights, 1) else 1

    def _borrowed_step(
        self, sample: "LinearProblem", point: Point, gradient: np.ndarray, rounding: float | None, previous: float
    ) -> tuple[np.ndarray, float, float]:
        """By the sample's Hessian, unless that misleads. Also the share of the step that is left as error, and the
        fall in the objective that it promises, which is the next call's `previous`."""
        step = sampled_inverse(sample.X, sample.hinge, point.weights, self.C, rounding)(-gradient)
        fall = -gradient @ step
        if fall > previous / 16:
            step = self.directions.step(point, gradient, self.C, rounding)
        return step, np.clip(np.sqrt(fall / previous), 0.05, 1) if previous < np.inf else 1, fall

    def _line_search(
        self, point: Point, step: np.ndarray, first_slope: float, rounding: float | None
    ) -> tuple[Point, float]:
        """Find where the slope along `step`, which is piecewise linear and rising, has nearly vanished."""
        change = weighted_sums(self.X, step, self.n_jobs)
        # With no pair at the hinge's corner, a step can be so long that the scores would lose all their digits.
        low, high = 0.0, 1e3 * (1 + np.ptp(point.scores)) / (np.ptp(change) + 1e-300) if rounding else np.inf
        length = min(1.0, high / 10)
        for _ in range(60):
            trial = self._point(point.weights + length * step, point.scores + length * change, rounding)
            slope = trial.weights @ step + self.C * dot(trial.loss.gradient, change)
            if 0.3 * first_slope <= slope <= -0.1 * first_slope * (length == 1):
                break
            low, high = (length, high) if slope < 0 else (low, length)
            bend = step @ step + self.C * max(dot(change, trial.loss.hessian_times(change)), 0)
            length -= (slope - 0.01 * first_slope) / bend
            if not low < length < high:
                length = np.sqrt(low * high) if low else high / 10
        return trial, length

    def _point(self, weights: np.ndarray, scores: np.ndarray, rounding: float | None) -> Point:
        return Point(weights, scores, self.hinge.at(scores, rounding))

    @cached_property
    def _variances(self) -> np.ndarray:
        return self.sample._variances if self.sample else column_variances(self.X)


def _usual_shortfall(loss: HingeAt) -> float:
    """Roughly, and by the median, since a pair of equal rows falls short whatever the weights."""
    pulls = np.abs(loss.gradient[loss.gradient != 0])
    return float(np.median(pulls) * len(pulls) / (2 * loss.curvature)) if len(pulls) and loss.curvature > 0 else 1.0
