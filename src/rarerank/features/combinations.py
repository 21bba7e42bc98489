"""Pairs of columns with levels whose combinations deserve features of their own."""

from itertools import combinations

import numpy as np

from rarerank.runtime.jit import kernel

_RICH_LEVELS = 12  # a test cannot judge two such columns, since most of their combinations hold few rows
_RICH_COLUMNS = 9
_TESTED_COLUMNS = 40
_MOST_CELLS = 20_000
_MOST_INTERACTIONS = 8
_SURE = 6.0  # standard errors
_SWEEPS = 10


def choose_combinations(
    indices: dict[int, np.ndarray], settled: np.ndarray | slice, rows: np.ndarray, rare: np.ndarray
) -> list[tuple[int, ...]]:
    """Every pair among the columns with most levels, and the other pairs that clearly interact on `rows`."""
    variety = {column: _effective_levels(values[settled]) for column, values in indices.items()}
    varied = sorted(indices, key=lambda column: -variety[column])[:_TESTED_COLUMNS]
    chosen = list(combinations(sorted(at for at in varied[:_RICH_COLUMNS] if variety[at] >= _RICH_LEVELS), 2))
    sample, rare = {column: indices[column][rows] for column in varied}, rare[rows]
    sizes = {column: int(values.max(initial=0)) + 1 for column, values in sample.items()}
    strengths = {
        (a, b): interaction(sample[a], sample[b], rare, sizes[a], sizes[b])
        for a, b in combinations(sorted(varied), 2)
        if (a, b) not in chosen and sizes[a] * sizes[b] <= min(len(rows), _MOST_CELLS)
    }
    strongest = sorted(strengths, key=lambda pair: -strengths[pair])[:_MOST_INTERACTIONS]
    return [*chosen, *(pair for pair in strongest if strengths[pair] > _SURE)]


def _effective_levels(indices: np.ndarray) -> float:
    shares = np.bincount(indices) / len(indices)
    return float(np.exp(-(shares * np.log(shares + 1e-300)).sum()))


def interaction(first: np.ndarray, second: np.ndarray, rare: np.ndarray, n_first: int, n_second: int) -> float:
    """How badly the sum of two columns' own effects on the log-odds fits their cells, in standard errors."""
    counts, hits = np.zeros((2, n_first, n_second))
    _count(first, second, rare, counts, hits)
    misfit, freedom = _misfit(counts, hits, np.empty((3, n_first)), np.empty((3, n_second)))
    if freedom < 1:
        return 0.0
    spread = 2 / 9 / freedom  # the cube root of a chi-square is nearly normal
    return float(((misfit / freedom) ** (1 / 3) - 1 + spread) / np.sqrt(spread))


@kernel
def _count(first: np.ndarray, second: np.ndarray, rare: np.ndarray, counts: np.ndarray, hits: np.ndarray) -> None:
    for row in range(len(rare)):
        a, b = np.uint64(first[row]), np.uint64(second[row])
        counts[a, b] += 1
        if rare[row]:
            hits[a, b] += 1


@kernel
def _misfit(counts: np.ndarray, hits: np.ndarray, down: np.ndarray, across: np.ndarray) -> tuple[float, int]:
    """Pearson's statistic and its degrees of freedom, over the cells that hold enough rows.

    A cell's odds are the product of a factor for each of its levels. `down` and `across` hold, for each level, that
    factor and its observed and expected rare rows.
    """
    for side in (down, across):
        for level in range(side.shape[1]):
            side[0, level] = 0.3
    for sweep in range(2 * _SWEEPS):
        side = across if sweep % 2 else down
        for level in range(side.shape[1]):
            side[1, level] = side[2, level] = 0.01
        for a in range(counts.shape[0]):
            for b in range(counts.shape[1]):
                odds, level = down[0, a] * across[0, b], b if sweep % 2 else a
                side[1, level] += hits[a, b]
                side[2, level] += counts[a, b] * odds / (1 + odds)
        for level in range(side.shape[1]):
            side[0, level] *= side[1, level] / side[2, level]
    misfit, freedom = 0.0, 1
    for a in range(counts.shape[0]):
        for b in range(counts.shape[1]):
            odds = down[0, a] * across[0, b]
            expected = counts[a, b] * odds / (1 + odds)
            if expected / (1 + odds) > 0.5:
                misfit += (hits[a, b] - expected) ** 2 * (1 + odds) / expected
                freedom += 1 - int(down[1, a] > 0) - int(across[1, b] > 0)
                down[1, a] = across[1, b] = 0  # each level's factor costs one degree, once
    return misfit, freedom
