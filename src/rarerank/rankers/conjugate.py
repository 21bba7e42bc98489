"""A linear score under the logistic pair loss, for a matrix of any width that need never be formed.

Conjugate gradients read the matrix twice a step: the search along a direction needs only the rows' scores.
"""

from collections.abc import Callable

import numpy as np

from rarerank.pairs.logistic import mixed_loss
from rarerank.pairs.structure import Pairs
from rarerank.rankers.products import dot

_MOST_TRIALS = 8  # of a step's length
_FLAT = 0.1  # a step may end where the slope along it has fallen to this share


def fit_linear(
    forward: Callable[[np.ndarray], np.ndarray],
    backward: Callable[[np.ndarray], np.ndarray],
    pairs: Pairs,
    penalty: float,
    start: np.ndarray | None = None,
    max_steps: int = 60,
    *,
    tolerance: float = 0.01,
    top_weight: float = 0.0,
    log_loss_share: float = 0.0,
) -> np.ndarray:
    """The weights w that minimise `mixed_loss` of X @ w, plus `penalty` * ½|w|².

    `forward(w)` is X @ w and `backward(g)` is X.T @ g. The search ends once a step gains less than `tolerance`² of
    what the steps have gained in all.
    """
    scores = np.zeros(pairs.n_rows) if start is None else forward(start).astype(np.float64)
    loss = mixed_loss(pairs, scores, top_weight, log_loss_share)
    gradient = backward(loss.gradient).astype(np.float64) + (0 if start is None else penalty * start)
    weights = np.zeros(len(gradient)) if start is None else start.astype(np.float64)
    direction, gained = -gradient, 0.0
    for step in range(max_steps):
        if step:
            gradient, last_gradient = backward(loss.gradient) + penalty * weights, gradient
            direction = _next_direction(direction, gradient, last_gradient)
        if not (first_slope := dot(direction, gradient)) < 0:
            break
        change, length_squared, overlap = forward(direction), dot(direction, direction), dot(direction, weights)
        # The curvature of rows taken one by one gives a first length, and the secant method corrects it.
        centred = change - np.average(change, weights=loss.curvature + 1e-300)
        length = -first_slope / (penalty * length_squared + dot(loss.curvature, centred**2))
        short, short_slope, long, long_slope = 0.0, first_slope, np.inf, 0.0
        for remaining in reversed(range(_MOST_TRIALS)):
            loss = mixed_loss(pairs, scores + length * change, top_weight, log_loss_share)
            slope = penalty * (overlap + length * length_squared) + dot(loss.gradient, change)
            if abs(slope) <= -_FLAT * first_slope or not remaining:
                break
            if slope < 0:
                short, short_slope = length, slope
            else:
                long, long_slope = length, slope
            if long < np.inf:
                length = short + (long - short) * np.clip(short_slope / (short_slope - long_slope), 0.1, 0.9)
            else:
                length /= max(1 - slope / first_slope, 0.25)
        weights += length * direction
        scores += length * change
        gained += (gain := -length * first_slope / 2)
        if gain < tolerance**2 * gained:
            break
    return weights


def _next_direction(direction: np.ndarray, gradient: np.ndarray, last_gradient: np.ndarray) -> np.ndarray:
    """Polak and Ribière's rule, or straight downhill where that would not descend well."""
    steepest = dot(gradient, gradient)
    kept = (steepest - dot(gradient, last_gradient)) / dot(last_gradient, last_gradient)
    return kept * direction - gradient if kept > 0 and kept * dot(gradient, direction) < steepest / 2 else -gradient
