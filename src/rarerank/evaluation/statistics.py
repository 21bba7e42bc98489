"""Intervals and tests for figures measured on overlapping splits, and rank correlations across tables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.05
_NEGLIGIBLE = 1e-12  # a difference that rounding alone can make


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


def corrected_error(values: np.ndarray, test_ratio: float) -> float:
    """The standard error of a mean over splits that share training rows (Nadeau and Bengio 2003).

    `test_ratio` is the number of test rows per training row; 0 gives the ordinary standard error.
    """
    return float(np.sqrt((1 / len(values) + test_ratio) * np.var(values, ddof=1)))


def estimate(values: np.ndarray, test_ratio: float, most: float = 1.0) -> Estimate:
    """For a figure that lies between 0 and `most`."""
    mean = float(np.mean(values))
    reach = float(stats.t.isf(LEVEL / 2, len(values) - 1)) * corrected_error(values, test_ratio)
    return Estimate(mean, max(mean - reach, 0.0), min(mean + reach, most))


def paired_p_value(differences: np.ndarray, test_ratio: float) -> float:
    """Two-sided, for a mean difference of zero."""
    mean, error = abs(np.mean(differences)), corrected_error(differences, test_ratio)
    if mean < _NEGLIGIBLE:
        return 1.0
    return float(2 * stats.t.sf(mean / error, len(differences) - 1)) if error else 0.0


def equality_p_value(values: np.ndarray, test_ratio: float) -> float:
    """For equal means of all the rows of `values`, which holds a row for each method and a column for each split.

    This is the repeated-measures F-test, with the same correction for shared training rows as `corrected_error`.
    Greenhouse and Geisser's degrees of freedom allow for some methods being more alike than others.
    """
    n_splits = values.shape[1]
    leads = values - values.mean(axis=0)
    covariance, spread = np.cov(leads), float(np.sum(leads.mean(axis=1) ** 2))
    if spread < _NEGLIGIBLE**2 or (noise := np.trace(covariance)) < _NEGLIGIBLE**2:
        return float(spread < _NEGLIGIBLE**2)
    freedom = noise**2 / np.sum(covariance**2)
    return float(stats.f.sf(spread / noise / (1 / n_splits + test_ratio), freedom, freedom * (n_splits - 1)))


def p_values_against_best(values: np.ndarray, test_ratio: float) -> np.ndarray:
    """For each row of `values` against the first. The rows are in the order of their means, the best first.

    The best of many equal methods leads by luck, so paired tests alone find false winners. As in Hansen, Lunde and
    Nason's model confidence set (2011), methods are dropped from the worst up, and only while a test shows that
    those still standing are not all equal.

    >>> values = np.array([[0.80, 0.82, 0.81, 0.83], [0.81, 0.80, 0.82, 0.81], [0.50, 0.53, 0.51, 0.52]])
    >>> p_values_against_best(values, test_ratio=1 / 3) < LEVEL
    array([False, False,  True])
    """
    p_values, all_equal = np.ones(len(values)), 0.0
    for worst in range(len(values) - 1, 0, -1):
        all_equal = max(all_equal, equality_p_value(values[: worst + 1], test_ratio))
        p_values[worst] = max(all_equal, paired_p_value(values[worst] - values[0], test_ratio))
    return p_values


def chance_p_value(areas: np.ndarray, positive: np.ndarray, test_ratio: float) -> float:
    """One-sided, for a mean ROC AUC of 0.5 on the held-out rows, of which `positive` marks the positives.

    A few splits can agree by luck, so the lead must also exceed what random scores give on that many rows. Their
    variance is doubled, because each pair of folds serves twice, once in each role.
    """
    lead, n_positives = np.mean(areas) - 0.5, np.count_nonzero(positive)
    variance = 2 * (len(positive) + 1) / (12 * n_positives * (len(positive) - n_positives))
    return max(paired_p_value(areas - 0.5, test_ratio) / 2, float(stats.norm.sf(lead / np.sqrt(variance))))


def spearman(first: ArrayLike, second: ArrayLike) -> float | None:
    """None where either side is constant."""
    return float(stats.spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else None


def partial_spearman(first: ArrayLike, second: ArrayLike, control: ArrayLike) -> float | None:
    """The rank correlation left once `control` is held fixed. None where `control` alone orders either side."""
    both = spearman(first, second)
    with_first, with_second = (spearman(side, control) or 0.0 for side in (first, second))
    unexplained = (1 - with_first**2) * (1 - with_second**2)
    if both is None or unexplained < _NEGLIGIBLE:
        return None
    return float(np.clip((both - with_first * with_second) / np.sqrt(unexplained), -1, 1))
