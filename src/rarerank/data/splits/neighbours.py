"""Distances between rows, on the numeric columns that vary finely."""

from collections.abc import Iterator

import numpy as np

from rarerank.data.splits.settings import SETTINGS

_GLANCE = 500
_MOST_COLUMNS = 40
_LEAF_ROWS = 1500
_FARTHEST = 1e3  # in standard deviations, so that squared distances keep their small digits


def fine_columns(X: np.ndarray, numbers: list[int], least: int = SETTINGS.fine_values) -> list[int]:
    """Those with at least so many distinct values at a glance, the finest first."""
    head = np.sort(X[:: len(X) // _GLANCE + 1][:, numbers], axis=0)
    n_values = (head[1:] > head[:-1]).sum(axis=0) + 1
    finest = np.argsort(-n_values, kind="stable")[:_MOST_COLUMNS]
    return [numbers[at] for at in finest if n_values[at] >= least]


def standardised(X: np.ndarray, columns: list[int]) -> np.ndarray:
    """A missing or infinite value counts as the mean."""
    points = X[:, columns].astype(np.float64)
    points[~(np.abs(points) < 1e100)] = np.nan
    head = np.ma.masked_invalid(points[:: len(X) // _GLANCE + 1])
    points = (points - head.mean(axis=0).filled(0)) / (head.std(axis=0).filled(1) + 1e-100)
    return np.nan_to_num(points, copy=False).clip(-_FARTHEST, _FARTHEST)


def squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = (-2 * some) @ others.T
    squares += (others**2).sum(axis=1)
    squares += (some**2).sum(axis=1)[:, None]
    return squares


def nearest(points: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """[rows, count]: the other points nearest to each of `rows`, nearest first."""
    squares = squared_distances(points[rows], points)
    squares[np.arange(len(rows)), rows] = np.inf
    found = np.argpartition(squares, count - 1, axis=1)[:, :count]
    return np.take_along_axis(found, np.argsort(np.take_along_axis(squares, found, 1), axis=1), 1)


def neighbourhoods(points: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve `rows` along random directions until the sets are small. Close rows seldom part, and not twice."""
    if len(rows) <= _LEAF_ROWS:
        yield rows
        return
    order = np.argsort(points[rows] @ rng.normal(size=points.shape[1]))
    for half in np.array_split(rows[order], 2):
        yield from neighbourhoods(points, half, rng)
