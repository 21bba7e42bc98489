"""Find rows that are copies of one another, which must not lie on both sides of a split."""

from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.hashes import row_hashes
from rarerank.data.splits.likeness import first_of_each
from rarerank.data.splits.settings import SETTINGS

_BEYOND_CLASS, _BEYOND_TABLE = 2, 1.25  # times more twins than chance would give
_REACH = 2  # and this many standard errors more
_COMMON = 0.25  # a row that makes up more of its class than this is a common pattern, and must be learnt
_RECURRING = 0.25  # repeats of each distinct row, as a share of their number, at which new rows will repeat them too
_FIXED_LABELS = 0.99
_SPIKE = 3  # times beyond what any random draw of rows allows
_LEAST_MULTIPLES = 6  # fewer counts than this may share a factor by chance
_LEAST_TALLIES = 8  # fewer pairs of equal rows than this may all differ in label by chance
_LEAST_EXPECTED = 5  # a sample of a large table may hold too few twins to judge by
_MOST_ROWS = 20_000
_MOST_COLUMNS = 100
_MOST_DROPPED = 20
_SPARE_NEIGHBOURS = 2  # a small table may show none by luck


def find_copies(X: Any, levels: np.ndarray, hashes: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray | None:
    """A number shared by each set of copies, or None where equal rows are no more than coincidence.

    Coincidence shows as few distinct rows, as many rows that differ in just one column, or as equal rows with
    different labels. New rows will coincide too, so those count as independent.

    Two coins give equal rows by coincidence, while a table of measurements that is stacked on itself holds copies:

    >>> rng = np.random.default_rng(0)
    >>> levels = np.tile(rng.random(300) < 0.2, 2).astype(int)
    >>> coins, stacked = rng.integers(2, size=(600, 2)), np.tile(rng.normal(size=(300, 2)), (2, 1))
    >>> find_copies(coins, levels, row_hashes(coins)) is None
    True
    >>> len(set(find_copies(stacked, levels, row_hashes(stacked))))
    300
    """
    _, pattern, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    if len(sizes) == len(hashes):
        return None
    class_sizes = np.bincount(levels)
    keys, unit, copies = np.unique(pattern * len(class_sizes) + levels, return_inverse=True, return_counts=True)
    if len(keys) == len(hashes):
        # A row for each pattern and label, as in a table of counts: a held-out row's twin would teach the opposite.
        return pattern if len(keys) - len(sizes) >= _LEAST_TALLIES else None
    by_class = [copies[keys % len(class_sizes) == level] for level in range(len(class_sizes))]
    repeated = sizes[pattern] > 1
    agreement = (copies[unit] - 1) / np.maximum(sizes[pattern] - 1, 1)
    # The rare classes decide. Oversampling can make one the largest, but it leaves it few distinct rows.
    rare = [repeated & (levels != common) for common in {class_sizes.argmax(), np.argmax(list(map(len, by_class)))}]
    suspects = [rows for rows in rare if rows.any()] or [repeated]
    if len(hashes) >= _RECURRING * len(sizes) ** 2:
        fixed = all(agreement[rows].mean() >= _FIXED_LABELS for rows in suspects)
        return None if fixed else _bundles(unit, levels, by_class)
    if not any(map(_has_spike, by_class)) and not any(
        agreement[rows].mean() >= 0.5 and _beyond_chance(X, np.isin(levels, levels[rows]), levels, columns)
        for rows in suspects
    ):
        return _bundles(unit, levels, by_class)
    common = np.isin(pattern, pattern[(copies[unit] > _COMMON * class_sizes[levels]) & (copies[unit] > 1)])
    return np.where(common, len(sizes) + np.arange(len(levels)), pattern)


def are_many(copies: np.ndarray, levels: np.ndarray) -> bool:
    """Whether copies are common enough to tell the user of, in the class with the fewest distinct rows."""
    distinct = np.bincount(levels[first_of_each(copies, levels)])
    scarcest = np.argmin(np.where(distinct > 0, distinct, len(levels)))
    return bool(distinct[scarcest] < (1 - SETTINGS.tolerated_copies) * np.count_nonzero(levels == scarcest))


def _has_spike(copies: np.ndarray) -> bool:
    """Whether one number of copies stands out. If f[k] rows are drawn k times at random, k! f[k] is log-convex."""
    seen = np.append(np.bincount(copies), 0).astype(np.float64)
    times = np.arange(2, len(seen) - 1)
    noise = 1 + np.sqrt(seen[times])
    allowed = (1 + 1 / times) * (seen[times - 1] + noise) * (seen[times + 1] + noise)
    return bool((seen[times] ** 2 > _SPIKE * allowed).any())


def _bundles(unit: np.ndarray, levels: np.ndarray, by_class: list[np.ndarray]) -> np.ndarray | None:
    """Where every count in a class is a multiple of k, each k equal rows are one row and its copies."""
    factors = np.array([np.gcd.reduce(copies) if len(copies) >= _LEAST_MULTIPLES else 1 for copies in by_class])
    if (factors == 1).all():
        return None
    order = np.argsort(unit, kind="stable")
    place, bundles = np.arange(len(unit)), np.empty_like(unit)
    bundles[order] = place - (place - np.searchsorted(unit[order], unit[order])) % factors[levels[order]]
    return bundles


def _beyond_chance(X: Any, among: np.ndarray, levels: np.ndarray, columns: np.ndarray | None) -> bool:
    """Whether too many of these rows have a twin, both for how crowded their class is and for how crowded the table is.

    In a random draw, as many rows have a twin as the distinct rows together expect twins (Good and Turing).
    """
    columns = np.arange(X.shape[1]) if columns is None else columns

    def tally(rows: np.ndarray, classes: np.ndarray) -> tuple[float, float]:
        """The rows with a twin, less a margin for luck, and the number expected."""
        if len(rows) > _MOST_ROWS:
            rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
        twins, by_chance = (each[among[rows]] for each in _twins(X[rows], classes[rows], columns))
        expected = float((by_chance / (twins + 1)).sum())
        return np.count_nonzero(twins) - _REACH * expected**0.5, expected

    seen, expected = tally(np.flatnonzero(among), levels)
    if seen <= _BEYOND_CLASS * expected:
        return False
    # Where labels follow a pattern like a chessboard's, a row's neighbours are all in other classes.
    seen, expected = tally(np.arange(len(levels)), np.zeros_like(levels))
    return seen > _BEYOND_TABLE * expected or expected < _LEAST_EXPECTED


def _twins(X: Any, levels: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number of twins in its class, and the number that chance would give it.

    Its neighbours, which differ only in the finest column, show how crowded its place is, even where the columns
    depend on one another. Each stands for the odds of a match there. A column that the rest determine is passed over.
    """

    def equal_in(some: np.ndarray) -> np.ndarray:
        keys = row_hashes(X, some) + levels.astype(np.uint64)
        _, pattern, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        return sizes[pattern] - 1

    twins, tried, classmates = equal_in(columns), columns, np.bincount(levels)[levels] - 1
    if is_sparse(X):
        tried = columns[
            np.argsort(-np.bincount(X.indices, minlength=X.shape[1])[columns], kind="stable")[:_MOST_DROPPED]
        ]
    matches = {column: equal_in(np.array([column])) for column in tried[:_MOST_COLUMNS]}
    for column in sorted(matches, key=lambda column: matches[column].sum())[:_MOST_DROPPED]:
        odds = (matches[column] - twins) / np.maximum(classmates - matches[column], 1)
        columns = columns[columns != column]
        if (neighbours := equal_in(columns) - twins).any() or not odds.any():
            break
    return twins, (neighbours + _SPARE_NEIGHBOURS / len(twins)) * odds
