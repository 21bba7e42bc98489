"""Rows on which a test of significance can be trusted, for choosing features by the labels.

Such a choice sees held-out labels too. It flatters no figure as long as chance alone almost never passes the test.
"""

import numpy as np

from rarerank.features.settings import SETTINGS
from rarerank.rankers.trees.sampling import chance_scale


def independent_rows(rare: np.ndarray, weights: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    """A sample that needs no weights within a class, and holds few rows of a unit where units share their labels."""
    rng, kept = np.random.default_rng(0), np.ones(len(rare), dtype=bool)
    if units is not None:
        order = np.argsort(units + rng.random(len(units)))
        place_in_unit = np.arange(len(units)) - np.searchsorted(units[order], units[order])
        kept[order] = place_in_unit * _correlation_within(units, rare) <= SETTINGS.tolerated_inflation
    n_rare = min(int(np.count_nonzero(rare & kept)), SETTINGS.tested_rare_rows)
    n_common = max(SETTINGS.tested_common_rows, SETTINGS.tested_common_per_rare_row * n_rare)
    for kind, size in ((rare, n_rare), (~rare, n_common)):
        if len(rows := np.flatnonzero(kind & kept)) > size:
            kept[rows] = rng.random(len(rows)) < weights[rows] * chance_scale(weights[rows], size)
    return np.flatnonzero(kept)


def _correlation_within(units: np.ndarray, rare: np.ndarray) -> float:
    """Between the labels of two rows of one unit. Each row counts alike, so that one huge unit cannot decide."""
    errors, others = rare - rare.mean(), np.bincount(units)[units] - 1
    products = errors * (np.bincount(units, errors)[units] - errors) / np.maximum(others, 1)
    return float(products.sum() / (errors[others > 0] ** 2).sum(initial=1e-300))
