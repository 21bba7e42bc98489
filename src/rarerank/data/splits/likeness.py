"""Tests of whether some rows have more alike labels than chance would give them."""

from typing import NamedTuple, Self

import numpy as np

from rarerank.data.splits.settings import SETTINGS

_MOST_JUMP = 16.0  # in squared standard errors, so that a few real steps or spikes in a quantity do not decide


class Likeness(NamedTuple):
    correlation: float  # between the labels of two related rows, times the share of rows that have such a mate
    z: float  # at most the root of the number of groups, so that a few large groups cannot decide

    @classmethod
    def of(cls, terms: np.ndarray, residuals: np.ndarray) -> Self:
        """From each group's contribution to the covariance."""
        total = float(terms.sum())
        return cls(total / (residuals @ residuals + 1e-300), total / (np.sqrt(terms @ terms) + 1e-300))

    def exceeds(self, correlation: float) -> bool:
        sure = SETTINGS.sure_if_large if self.correlation >= 2 * SETTINGS.strong_likeness else SETTINGS.sure
        return bool(self.z > sure and self.correlation >= correlation)


def likeness(residuals: np.ndarray, groups: np.ndarray, ordered: bool = False) -> Likeness:
    """How alike the labels are within groups, which are numbered from 0 without holes.

    If the groups are `ordered`, what a group shares with its two neighbours is a smooth effect and does not count:

    >>> groups = np.arange(600) // 3
    >>> step, scattered = (groups < 100) - 0.5, groups * 7 % 5 % 2 - 0.4
    >>> [likeness(labels, groups, ordered=True).exceeds(0.2) for labels in (step, scattered)]
    [False, True]
    """
    sizes, sums, squares = (np.bincount(groups, values) for values in (None, residuals, residuals**2))
    terms = (sums**2 - squares) / np.maximum(sizes - 1, 1)
    if ordered and len(sizes) > 2:
        means = np.pad(sums / sizes, 1, mode="reflect")
        terms -= (sizes > 1) * sums * (means[:-2] + means[2:]) / 2
    return Likeness.of(terms, residuals)


def ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share a rank, and no rank is skipped. Each missing value has a rank of its own, at the end."""
    low, high = values.min(), values.max()
    if not (np.isfinite([low, high]).all() and high < low + 4 * len(values) and (values == np.round(values)).all()):
        return np.unique(values, return_inverse=True, equal_nan=False)[1]
    offsets = (values - low).astype(np.intp)
    return (np.cumsum(np.bincount(offsets) > 0) - 1)[offsets]


def first_of_each(*keys: np.ndarray) -> np.ndarray:
    """The first row with each combination of the keys, in the rows' order."""
    order = np.lexsort(keys)
    return np.sort(order[np.append(True, np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0))])


def roughness(hits: np.ndarray, counts: np.ndarray, poisson: bool = False) -> float:
    """How far the values' rates stand from the mean of their two neighbours', in standard errors above chance.

    With `poisson`, `counts` are exposures rather than numbers of rows, and the larger variance is assumed.
    """
    rates, rows = hits / counts, np.convolve(counts, [1, 1, 1], "valid")
    local = np.convolve(hits, [1, 1, 1], "valid") / rows
    variances = (local if poisson else local * (1 - local) * rows / (rows - 1)) * np.convolve(
        1 / counts, [1, 4, 1], "valid"
    )
    jumps = np.diff(rates, 2)[variances > 0] ** 2 / variances[variances > 0]
    jumps = np.sort(jumps)[:-2]  # what one step would explain
    # By chance a jump has mean 1 and variance 2, and the overlap of neighbouring jumps doubles that variance.
    return float((np.minimum(jumps, _MOST_JUMP) - 1).sum() / np.sqrt(4 * max(len(jumps), 1)))
