"""Rows that SMOTE or a relative made up. Each lies exactly on the line between two real rows of its class."""

import numpy as np

from rarerank.data.splits.neighbours import fine_columns, nearest, neighbourhoods, standardised
from rarerank.data.splits.settings import SETTINGS

_NEIGHBOURS = 48
_PROBES = 40
_GLANCE = 400
_ROUNDS = 8
_NEXT_NEIGHBOURS = 5
_HUGGING = 0.05  # of the distance to the last of those
_CHANCE = 5e-6  # that two unrelated neighbours pass for opposite ones
_WIDEST_ANGLE = 0.02  # radians: enough for rows that were rounded afterwards


def find_synthetic(X: np.ndarray, numbers: list[int], levels: np.ndarray) -> np.ndarray:
    """The positions of such rows, where they are common in a smaller class and absent from the largest real one."""
    sizes, suspects = np.bincount(levels), {}
    # Oversampling stops where the classes are even, so a class far larger than the others is real.
    for level in np.flatnonzero((sizes > _NEIGHBOURS) & (sizes <= 1.2 * np.sort(sizes)[-2:][0])):
        rows = np.flatnonzero(levels == level)
        columns = _continuous(X[rows[:: len(rows) // _GLANCE + 1]], numbers)
        if len(columns) > 1 and _share_between(X[rows], columns) >= SETTINGS.least_synthetic:
            suspects[level] = rows, columns
    real = next((level for level in np.argsort(-sizes) if level not in suspects and sizes[level] > _NEIGHBOURS), None)
    # Rows that were interpolated in time, or that follow a formula, line up in every class.
    found = [np.zeros(0, np.intp)]
    for rows, columns in suspects.values():
        if real is not None and _share_between(X[levels == real], columns) <= SETTINGS.least_synthetic / 4:
            synthetic = np.delete(rows, _originals(standardised(X[rows], columns)))
            found += [synthetic] if len(synthetic) >= SETTINGS.least_synthetic * len(rows) else []
    return np.concatenate(found)


def _continuous(X: np.ndarray, numbers: list[int]) -> list[int]:
    """The columns whose values seldom repeat. On a grid of few values, rows line up by chance."""
    return fine_columns(X, numbers, least=len(X) // 2)


def _share_between(X: np.ndarray, columns: list[int]) -> float:
    return float(lies_between(standardised(X, columns), np.arange(0, len(X), len(X) // _PROBES + 1)).mean())


def lies_between(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, whether two of its neighbours lie in exactly opposite directions.

    >>> lies_between(np.array([[0.0, 0, 0], [1, 2, 3], [3, 6, 9], [5, 1, 1]]), np.arange(4)).tolist()
    [False, True, False, False]
    """
    steps = points[nearest(points, rows, min(_NEIGHBOURS, len(points) - 1))] - points[rows, None]
    lengths = np.sqrt((steps**2).sum(axis=2, keepdims=True))
    # Real rows line up where they differ in just a few columns, but a made-up row differs in nearly all.
    directions = (
        steps / np.maximum(lengths, 1e-300) * (np.count_nonzero(steps, axis=2, keepdims=True) > points.shape[1] / 2)
    )
    angle = min(_CHANCE ** (1 / (points.shape[1] - 1)), _WIDEST_ANGLE)
    return (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) < -np.cos(angle)


def _originals(points: np.ndarray) -> np.ndarray:
    """Each round thins the rows, so that the next sees farther along the lines."""
    rows, rng = np.arange(len(points)), np.random.default_rng(0)
    for _ in range(_ROUNDS):
        before = len(rows)
        sets = neighbourhoods(points, rows, rng)
        rows = np.concatenate([some[~lies_between(points[some], np.arange(len(some)))] for some in sets])
        if len(rows) > 0.98 * before or len(rows) < 3:
            break
    return np.concatenate([some[~_hugs_another(points[some])] for some in neighbourhoods(points, rows, rng)])


def _hugs_another(points: np.ndarray) -> np.ndarray:
    """Rounding hides the direction of a row made very near a real one. Of such a pair, the later is marked."""
    if len(points) <= _NEXT_NEIGHBOURS:
        return np.zeros(len(points), dtype=bool)
    rows = np.arange(len(points))
    neighbours = nearest(points, rows, _NEXT_NEIGHBOURS)[:, [0, -1]]
    first, last = ((points[neighbours] - points[:, None]) ** 2).sum(axis=2).T
    return (first < _HUGGING**2 * last) & (neighbours[:, 0] < rows)
