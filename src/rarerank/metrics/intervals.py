"""95% intervals.

The variance is what resampling whole clusters would give, to first order and so without drawing: each row's pull on
the figure is summed within its group, entity or block of time. For a share, the variance then sets the sample size of
a Wilson interval, which keeps its width at 0 and 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rarerank.metrics.evidence import Evidence
from rarerank.metrics.settings import SETTINGS

NORMAL_REACH = 1.959964
_PRIOR = 0.5  # of one cluster, added so that a variance of zero gives the plain count as the sample size


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Figure":
        return Figure(self.value * factor, self.low * factor, self.high * factor)


class Estimate(NamedTuple):
    """A figure before it has an interval. The arrays have a value for each entry of the evidence."""

    value: float
    pull: np.ndarray  # the figure's derivative by the entry's weight
    basis: np.ndarray  # how much the figure rests on the entry
    span: float = 1.0  # `value` is a share of this


def ratio(evidence: Evidence, above: np.ndarray, below: np.ndarray) -> Estimate | None:
    """The weighted sum of `above` over that of `below`. None where `below` is zero throughout."""
    if not (total := (evidence.weights * below).sum()):
        return None
    value = (evidence.weights * above).sum() / total
    return Estimate(value, (above - value * below) / total, below > 0)


def total(evidence: Evidence, values: np.ndarray) -> Estimate:
    """The weighted sum, as it would vary between tables of the same size."""
    value = float((evidence.weights * values).sum())
    return Estimate(value, values - value / evidence.weights.sum(), values != 0)


def share_interval(evidence: Evidence, estimate: Estimate, widening: float = 1.0) -> Figure:
    value, count = float(np.clip(estimate.value, 0, 1)), _prior_count(evidence, estimate.basis)
    spread = evidence.variances(estimate.pull)
    prior = _PRIOR * np.exp(-spread.support)  # a variance that many clusters bear out needs no prior
    size = (value * (1 - value) + prior / count) / (evidence.inflation * spread.clustered + prior / count**2)
    if spread.support:
        widening *= caution(evidence, estimate.basis)
    return wilson(value, size, widening * reach(evidence, estimate.basis)).scaled(estimate.span)


def share_intervals(evidence: Evidence, estimates: Mapping[str, Estimate | None]) -> dict[str, Figure | None]:
    return {name: estimate and share_interval(evidence, estimate) for name, estimate in estimates.items()}


def margin(evidence: Evidence, estimate: Estimate) -> float:
    """Half the width of a symmetric interval."""
    return reach(evidence, estimate.basis) * float(np.sqrt(variance(evidence, estimate.pull))) * estimate.span


def wilson(value: float, size: float, reach: float = NORMAL_REACH) -> Figure:
    spread = reach**2 / size
    centre, half = value + spread / 2, np.sqrt(spread * value * (1 - value) + spread**2 / 4)
    low, high = (centre - half) / (1 + spread), (centre + half) / (1 + spread)
    return Figure(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def variance(evidence: Evidence, pull: np.ndarray) -> float:
    return evidence.inflation * evidence.variances(pull).clustered


def _prior_count(evidence: Evidence, basis: np.ndarray) -> float:
    """What the marked rows are worth where their own variance cannot say, as when none of them is flagged.

    They are taken to be as alike within a cluster as labels or flags are seen to be.
    """
    alone, clustered, _ = evidence.variances(basis / (evidence.weights * basis).sum())
    return 1 / (evidence.inflation * min(clustered, alone * evidence.design_effect))


def effective_count(evidence: Evidence, basis: np.ndarray) -> float:
    """How many independent rows of equal weight the marked rows are worth, if each cluster's rows are alike."""
    return 1 / variance(evidence, basis / (evidence.weights * basis).sum())


def caution(evidence: Evidence, basis: np.ndarray) -> float:
    """A figure that rests on a few clusters varies more than first order says."""
    return 1 + SETTINGS.few_clusters_caution / max(effective_count(evidence, basis), 2)


def reach(evidence: Evidence, basis: np.ndarray) -> float:
    """Student's quantile where a few clusters give the variance, as far as those hold several of the marked rows."""
    if not evidence.clusterings or not len(marked := np.flatnonzero(basis)):
        return NORMAL_REACH
    count = min(int(np.count_nonzero(np.bincount(clusters[marked]))) for clusters in evidence.clusterings)
    return NORMAL_REACH + (student_reach(count - 1) - NORMAL_REACH) * (1 - count / len(marked))


def student_reach(freedom: float) -> float:
    """The 97.5% quantile of Student's t, within 0.5%. SciPy would take longer to import than a small fit takes.

    >>> [round(student_reach(freedom), 1) for freedom in (1, 2, 3, 15, 1000)]
    [12.7, 4.3, 3.2, 2.1, 2.0]
    """
    if freedom < 2:
        return 12.706
    return NORMAL_REACH + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3 + 1.5895 / freedom**4
