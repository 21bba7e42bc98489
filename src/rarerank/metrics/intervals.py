"""95% intervals for shares and other figures between 0 and 1.

The variance is what resampling whole units would give, to first order and so without drawing: each row's pull on the
figure is summed within its unit. It then sets the sample size of a Wilson interval, which keeps its width at 0 and 1.
"""

from dataclasses import dataclass

import numpy as np

from rarerank.metrics.evidence import Evidence

_NORMAL_REACH = 1.959964
_PRIOR = 0.5  # of one unit, added so that a variance of zero gives the plain count as the sample size


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Figure":
        return Figure(self.value * factor, self.low * factor, self.high * factor)


def ratio(evidence: Evidence, above: np.ndarray, below: np.ndarray) -> Figure | None:
    """The weighted sum of `above` over that of `below`. None where `below` is zero throughout."""
    total = (evidence.weights * below).sum()
    if not total:
        return None
    value = (evidence.weights * above).sum() / total
    return figure(evidence, value, (above - value * below) / total, below > 0)


def figure(evidence: Evidence, value: float, pull: np.ndarray, basis: np.ndarray) -> Figure:
    """`pull` is the figure's derivative by each row's weight. `basis` is how much it rests on each row."""
    value, count = float(np.clip(value, 0, 1)), effective_count(evidence, basis)
    size = (value * (1 - value) + _PRIOR / count) / (variance(evidence, pull) + _PRIOR / count**2)
    return wilson(value, size, _reach(evidence, basis))


def wilson(value: float, size: float, reach: float = _NORMAL_REACH) -> Figure:
    spread = reach**2 / size
    centre, half = value + spread / 2, np.sqrt(spread * value * (1 - value) + spread**2 / 4)
    low, high = (centre - half) / (1 + spread), (centre + half) / (1 + spread)
    return Figure(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def variance(evidence: Evidence, pull: np.ndarray) -> float:
    sums = evidence.norms * pull if evidence.units is None else np.bincount(evidence.units, evidence.weights * pull)
    return evidence.inflation * float(np.square(sums).sum())


def effective_count(evidence: Evidence, basis: np.ndarray) -> float:
    """How many independent rows of equal weight the marked rows are worth, if each unit's rows are alike."""
    return 1 / variance(evidence, basis / (evidence.weights * basis).sum())


def _reach(evidence: Evidence, basis: np.ndarray) -> float:
    """Student's quantile where a few groups give the variance."""
    if evidence.units is None:
        return _NORMAL_REACH
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(max(np.count_nonzero(np.bincount(evidence.units[basis > 0])) - 1, 1), 0.975))
