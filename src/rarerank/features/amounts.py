"""Exact values that recur in a finely varying column, and carry a risk that the values around them do not."""

import numpy as np

from rarerank.data.splits.handfuls import HANDFUL
from rarerank.features.builder import Builder
from rarerank.features.categories import Categories
from rarerank.features.cells import add_cells
from rarerank.features.lookups import FIRST_CATEGORY
from rarerank.features.settings import SETTINGS


def learn(builder: Builder) -> None:
    """An amount is a cell as wide as float32's rounding, so that either precision falls into it."""
    if builder.pilot:
        return
    rare, coded = builder.rare[builder.tested], Categories.of(builder).indices
    for column in builder.quantities[: SETTINGS.searched_columns].tolist():
        with np.errstate(over="ignore"):
            values = builder.X[:, column][builder.tested].astype(np.float32)
        if column not in coded and len(amounts := telling_amounts(values, rare)):
            margins = np.outer(np.abs(amounts) * np.finfo(np.float32).eps + 1e-300, [-1, 1])
            edges = np.maximum.accumulate((amounts[:, None] + margins).ravel())
            add_cells(builder, (column,), (edges,), 1.0, np.arange(1, len(edges), 2) + FIRST_CATEGORY)


def telling_amounts(values: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """The recurring values, if some hold clearly more rare rows than the values on both sides, and otherwise none.

    A slope or a step raises only one side, so it does not count.

    >>> values = np.append(np.arange(1000.0), [499.5] * 20)
    >>> telling_amounts(values, values == 499.5), telling_amounts(values, values >= 499.5)
    (array([499.5]), array([], dtype=float64))
    """
    is_known = np.isfinite(values)
    ordered, rare_values = np.sort(values[is_known]), np.sort(values[is_known & rare])
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))  # of each run of equal values
    counts = np.diff(starts, append=len(ordered))
    runs = np.flatnonzero(counts > HANDFUL)
    if len(starts) < SETTINGS.least_amount_values or not len(runs):
        return np.zeros(0)
    runs = np.sort(runs[np.argsort(-counts[runs], kind="stable")[: SETTINGS.most_amounts]])
    rows_before = np.append(starts, len(ordered))
    hits_before = np.append(np.searchsorted(rare_values, ordered[starts]), len(rare_values))
    reach = np.maximum(counts[runs], SETTINGS.amount_neighbours)
    left = np.maximum(np.searchsorted(rows_before, starts[runs] - reach, "right") - 1, 0)
    right = np.minimum(np.searchsorted(rows_before, rows_before[runs + 1] + reach), len(starts))
    rows, hits = (np.diff(before[[left, runs, runs + 1, right]], axis=0) for before in (rows_before, hits_before))
    evidence = np.minimum(*(_excess(hits[1], rows[1], hits[side], rows[side]) for side in (0, 2)))
    is_telling = np.maximum(evidence - np.log(len(runs)), 0).sum() > SETTINGS.amount_evidence
    return ordered[starts[runs]].astype(np.float64) if is_telling else np.zeros(0)


def _excess(hits: np.ndarray, rows: np.ndarray, other_hits: np.ndarray, other_rows: np.ndarray) -> np.ndarray:
    """The log likelihood ratio for two rates against one, or zero where the first rate is not the higher."""

    def likelihood(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
        counts = np.array([hits, rows - hits])
        return (counts * np.log(np.maximum(counts, 1) / np.maximum(rows, 1))).sum(axis=0)

    apart = likelihood(hits, rows) + likelihood(other_hits, other_rows)
    return (apart - likelihood(hits + other_hits, rows + other_rows)) * (hits * other_rows > other_hits * rows)
