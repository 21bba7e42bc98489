"""Bin edges that spend their resolution where the rare rows lie."""

import numpy as np

from rarerank.pairs.structure import LevelPairs, Pairs
from rarerank.rankers.settings import SETTINGS
from rarerank.scorers.bins import Bins

_HUGE = float(np.finfo(np.float64).max)


def choose_bins(X: np.ndarray, pairs: Pairs, max_bins: int, rng: np.random.Generator) -> Bins:
    """Quantiles of an equal mixture of the levels. A column with gaps is binned twice: gaps lowest, and highest."""
    levels = pairs.levels if isinstance(pairs, LevelPairs) else np.zeros(len(X), dtype=np.int32)
    members = [rows for level in range(levels.max() + 1) if (rows := np.flatnonzero(levels == level)).size]
    samples = [
        rows if len(rows) <= SETTINGS.binning_rows else np.sort(rng.choice(rows, SETTINGS.binning_rows, replace=False))
        for rows in members
    ]
    longest = max(map(len, samples))
    sample = np.concatenate([np.tile(rows, round(longest / len(rows))) for rows in samples])
    once = np.concatenate(samples)
    columns = []
    for feature in range(X.shape[1]):
        column = X[:, feature]
        values = np.sort(column[sample]).astype(np.float64)
        values = values[: np.searchsorted(values, np.nan)].clip(-_HUGE / 2, _HUGE / 2)
        edges = _edges(values, max_bins - 2)
        if 0 < len(values) < len(sample) and np.isnan(column[once]).sum() >= SETTINGS.least_missing:
            columns.append((feature, -np.inf, np.append(-_HUGE, edges)))
            if len(edges):
                columns.append((feature, np.inf, edges))
        elif len(edges):
            columns.append((feature, values[len(values) // 2], edges))
    return Bins.of(columns)


def _edges(values: np.ndarray, most: int) -> np.ndarray:
    """Midpoints between distinct sorted values: all of them, or those on either side of evenly spaced quantiles."""
    steps = np.flatnonzero(values[1:] != values[:-1])
    if len(steps) > most:
        # A value that fills many quantiles would waste them, so its weight is capped.
        reach = np.cumsum(np.minimum(steps - np.append(-1, steps[:-1]), 2 * len(values) / most))
        steps = steps[np.unique(np.searchsorted(reach, np.arange(0.5, most) * (reach[-1] / most)))]
    lower, upper = values[steps], values[steps + 1]
    middle = lower / 2 + upper / 2
    return np.where(middle < upper, middle, lower)
