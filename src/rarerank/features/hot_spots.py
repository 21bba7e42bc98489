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
    if (residuals := Residuals.of(builder)) is None:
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
    shares = {at: np.searchsorted(np.sort(residuals.values[at]), residuals.values[at]) for at in fine.tolist()}
    neighbours = pairwise(fine[np.argsort(residuals.columns[fine])].tolist())  # as coordinates are, in most tables
    pairs = {tuple(sorted(pair)) for pair in (*combinations(fine[: SETTINGS.leading_columns].tolist(), 2), *neighbours)}
    sides, n_rows, found = SETTINGS.grid_sides, len(residuals.rare), []
    bands = {at: np.outer(sides, ranks) // n_rows for at, ranks in shares.items()}
    for first, second in sorted(pairs):
        likeness = [
            _likeness(down * side + across, residuals)
            for side, down, across in zip(sides, bands[first], bands[second], strict=True)
        ]
        best = int(np.argmax(likeness))
        if best and likeness[best] > SETTINGS.map_evidence:  # trees find the coarsest grid's patterns by themselves
            found.append((likeness[best], tuple(residuals.columns[[first, second]].tolist()), sides[best]))
    return [(columns, side) for _, columns, side in sorted(found, reverse=True)[: SETTINGS.most_maps]]


def _likeness(cells: np.ndarray, residuals: Residuals) -> float:
    """The summed product of the errors of two rows in one cell, in standard errors."""
    errors, squares = residuals.errors, residuals.errors**2
    products = (np.bincount(cells, errors) ** 2).sum() - squares.sum()
    variance = 2 * ((np.bincount(cells, squares) ** 2).sum() - (squares**2).sum())
    return float(products / np.sqrt(max(variance, 0) + 1))


def _edges(ordered: np.ndarray, side: int, shift: float) -> np.ndarray:
    """Quantiles, each just above a value, so that float32 and float64 put that value in the same cell."""
    values = ordered[((np.arange(side) + shift) / side * len(ordered)).astype(int)].astype(np.float64)
    return np.unique(values + np.abs(values) * np.finfo(np.float32).eps)
