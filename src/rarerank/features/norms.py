"""Numbers whose usual size depends on a level, such as the amount paid at a shop. The labels play no part."""

import numpy as np
from scipy.sparse import csr_array

from rarerank.features.contrasts import LEAST_CORRELATION, Measures

_LEAST_ROWS = 8  # in a smaller level, a training row would be much of its own norm
_MOST_PAIRS = 8


def choose_norms(measures: Measures, digits: dict[int, np.ndarray]) -> list[tuple[int, int]]:
    """Pairs of a measure's position and the column whose levels explain most of its ranks' variance."""
    if not digits or not len(measures.columns):
        return []
    ranks = measures.ranks - measures.ranks.mean(axis=1, keepdims=True)
    n_rows, explained = ranks.shape[1], []
    for values in digits.values():
        levels, level = np.unique(values[measures.rows], return_inverse=True)
        sums = csr_array((np.ones(n_rows), (level, np.arange(n_rows)))) @ ranks.T
        left = 1 - (sums**2 / np.bincount(level)[:, None]).sum(axis=0) / (ranks**2).sum(axis=1)
        # Less what chance explains. Where nothing is left, the number only restates the level.
        usable = (left > 1e-6) & (len(levels) <= n_rows / 2)
        explained.append(usable * (1 - left * (n_rows - 1) / max(n_rows - len(levels), 1)).round(9))
    best, columns = np.max(explained, axis=0), np.array(list(digits))[np.argmax(explained, axis=0)]
    strongest = np.argsort(-best, kind="stable")[:_MOST_PAIRS].tolist()
    return [(at, int(columns[at])) for at in strongest if best[at] > LEAST_CORRELATION**2]


def usual_values(values: np.ndarray, units: np.ndarray | None, entries: np.ndarray, n_levels: int) -> np.ndarray:
    """[1, levels + 1]: the mean of the values on either side of each level's median, or of all the rows' median.

    Weights and the sizes of units can follow the labels, so each unit counts once in a level.
    """
    rows = np.flatnonzero(np.isfinite(values))
    if units is not None:
        rows = rows[np.unique(units[rows] * np.int64(n_levels) + entries[rows], return_index=True)[1]]
    rows = rows[np.argsort(values[rows])]
    counts = np.bincount(entries[rows], minlength=n_levels + 1)
    by_level = values[rows[np.argsort(entries[rows], kind="stable")]].astype(np.float64)
    starts = np.cumsum(counts) - counts
    low, high = by_level.take([starts + counts // 2 - 1, starts + (counts + 1) // 2], mode="clip")
    return np.where(counts >= _LEAST_ROWS, low / 2 + high / 2, values[rows[len(rows) // 2]])[None]
