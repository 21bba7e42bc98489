"""Pairs of columns, such as a latitude and a longitude, in which rare rows gather in many small places."""

from itertools import combinations, pairwise

import numpy as np

from rarerank.features.builder import Builder
from rarerank.features.cells import add_cells
from rarerank.features.means import add_mean
from rarerank.features.residuals import Residuals
from rarerank.features.settings import SETTINGS


def learn(builder: Builder) -> None:
    """A spot that one grid cuts in two lies whole in a shifted grid, so each map gets the mean of several."""
    if (residuals := Residuals.of(builder)) is None or residuals.rare.sum() < SETTINGS.least_map_rows:
        return
    for columns, side in _maps(residuals):
        values = [np.sort(own[np.isfinite(own)]) for own in builder.X[builder.settled][:, columns].T]
        rates, n_grids = [], SETTINGS.shifted_grids
        for grid in range(n_grids):
            shifts = (np.array([grid, 2 * grid % n_grids]) + 0.5) / n_grids  # a lattice, and not just a diagonal
            edges = tuple(_edges(own, side, shift) for own, shift in zip(values, shifts, strict=True))
            rates += add_cells(builder, columns, edges, SETTINGS.derived_favour)
        add_mean(builder, rates)


def _maps(residuals: Residuals) -> list[tuple[tuple[int, ...], int]]:
    """The pairs of columns whose small cells have clearly alike errors, each with its best number of cells a side."""
    fine = np.flatnonzero(residuals.n_distinct >= SETTINGS.least_map_values)
    ranks = {at: np.searchsorted(np.sort(residuals.values[at]), residuals.values[at]) for at in fine.tolist()}
    neighbours = pairwise(fine[np.argsort(residuals.columns[fine])].tolist())  # as coordinates are, in most tables
    pairs = {tuple(sorted(pair)) for pair in (*combinations(fine[: SETTINGS.leading_columns].tolist(), 2), *neighbours)}
    if not pairs:
        return []
    sides, ordered = SETTINGS.grid_sides, sorted(pairs)
    bands = {at: np.outer(sides, own) // len(residuals.rare) for at, own in ranks.items()}
    grids = (bands[first] * np.array(sides)[:, None] + bands[second] for first, second in ordered)
    likeness = np.array([[_likeness(cells, residuals) for cells in of_pair] for of_pair in grids])
    # Near-copies make the errors alike in every pair of columns, and a map only in its own.
    likeness -= np.quantile(likeness, 0.5, axis=0, method="lower").clip(0) * (len(ordered) > 2)
    best, evidence = likeness.argmax(axis=1), likeness.max(axis=1)
    evidence[best == 0] = 0  # trees find the coarsest grid's patterns by themselves
    return [
        (tuple(residuals.columns[list(ordered[at])].tolist()), sides[best[at]])
        for at in np.argsort(-evidence, kind="stable")[: SETTINGS.most_maps]
        if evidence[at] > SETTINGS.map_evidence
    ]


def _likeness(cells: np.ndarray, residuals: Residuals) -> float:
    """The summed product of the errors of two rows in one cell, in standard errors."""
    errors, squares = residuals.errors, residuals.errors**2
    products = (np.bincount(cells, errors) ** 2).sum() - squares.sum()
    variance = 2 * ((np.bincount(cells, squares) ** 2).sum() - (squares**2).sum())
    return float(products / np.sqrt(max(variance, 0) + 1))


def _edges(ordered: np.ndarray, side: int, shift: float) -> np.ndarray:
    """Quantiles, each just above a value, so that float32 and float64 put that value in the same cell."""
    values = (
        ordered[((np.arange(side) + shift) / side * len(ordered)).astype(int)].astype(np.float64).clip(-1e300, 1e300)
    )
    return np.unique(values + np.abs(values) * np.finfo(np.float32).eps)
