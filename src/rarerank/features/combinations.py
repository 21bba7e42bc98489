"""Pairs and triples of categorical columns whose combinations deserve features of their own."""

from functools import cache
from itertools import combinations

import numpy as np

from rarerank.features.settings import SETTINGS
from rarerank.runtime.jit import kernel

_MOST_CELLS = 20_000  # in the table of one test
_SWEEPS = 10


def choose_combinations(
    indices: dict[int, np.ndarray], settled: np.ndarray | slice, rows: np.ndarray, rare: np.ndarray
) -> list[tuple[int, ...]]:
    """Every pair among the columns with most categories, and the pairs and triples that clearly interact on `rows`."""
    variety = {column: _effective_levels(values[settled]) for column, values in indices.items()}
    varied = sorted(indices, key=lambda column: -variety[column])[: SETTINGS.combined_columns]
    rich = sorted(at for at in varied[: SETTINGS.rich_columns] if variety[at] >= SETTINGS.rich_categories)
    sample, rare = {column: indices[column][rows] for column in varied}, rare[rows]
    sizes = {column: int(values.max(initial=0)) + 1 for column, values in sample.items()}
    pairs: dict[tuple[int, ...], float] = {
        (a, b): interaction(sample[a], sample[b], rare, sizes[a], sizes[b])
        for a, b in combinations(sorted(varied), 2)
        if not (a in rich and b in rich) and sizes[a] * sizes[b] <= min(len(rows), _MOST_CELLS)
    }
    triples = _triples({column: sample[column] for column in rich if sizes[column] < 1 << 20}, rare)
    return [*combinations(rich, 2), *_sure(pairs, SETTINGS.most_interactions), *_sure(triples, SETTINGS.most_triples)]


def _sure(evidence: dict[tuple[int, ...], float], most: int) -> list[tuple[int, ...]]:
    strongest = sorted(evidence, key=lambda columns: -evidence[columns])[:most]
    return [columns for columns in strongest if evidence[columns] > SETTINGS.interaction_evidence]


def _triples(sample: dict[int, np.ndarray], rare: np.ndarray) -> dict[tuple[int, ...], float]:
    """By how many standard errors two rows that share three codes are more alike than the shared pairs explain."""
    if len(sample) < 3 or rare.all() or not rare.any():
        return {}
    errors = (rare - rare.mean()) / rare.std()

    @cache
    def likeness(columns: tuple[int, ...]) -> tuple[float, float]:
        """The correlation between the labels of two rows that share these columns' codes, and its standard error."""
        keys = sum(sample[column] << 20 * place for place, column in enumerate(columns))
        cells = np.unique(keys, return_inverse=True)[1]
        sizes = np.bincount(cells)
        say = 1 / np.maximum(sizes - 1, 1)  # each row counts alike, so that one huge cell cannot decide
        products = np.bincount(cells, errors) ** 2 - np.bincount(cells, errors**2)
        spread = np.bincount(cells, errors**2) ** 2 - np.bincount(cells, errors**4)
        n_rows = sizes[sizes > 1].sum() + 1
        return (say * products).sum() / n_rows, np.sqrt(2 * max((say**2 * spread).sum(), n_rows)) / n_rows

    def evidence(triple: tuple[int, ...]) -> float:
        correlation, error = likeness(triple)
        return (correlation - max(likeness(pair)[0] for pair in combinations(triple, 2))) / error

    return {triple: evidence(triple) for triple in combinations(sample, 3)}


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
