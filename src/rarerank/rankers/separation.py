"""RankSVM on a large sparse matrix whose two classes a plane can separate, as is usual where it is very wide.

Few rows then fall short, and each of them against nearly all the others of the other class. The sum over those pairs
is close to an ordinary SVM's loss, with a row's price multiplied by the weight of its opponents. Coordinate descent
on that SVM's dual (Hsieh and others, 2008) needs far fewer passes than Newton's method does.
"""

from typing import Any

import numpy as np

from rarerank.pairs.structure import LevelPairs, Pairs
from rarerank.runtime.jit import summing_kernel

_MOST_PASSES = 60  # over all the rows, or as much work on fewer
_MOST_EPOCHS = 2000
_TOLERANCE = 8e-3  # of the margin, for any one row
_SEPARATED = 0.01  # the usual shortfall, of the margin, below which the two losses have about the same optimum
_FAR_SHORT = 0.2  # a row that falls this short also meets rows of the other class that the SVM ignores
_CUT_SHARE = 0.01  # the cut moves as the weight of a column that holds this share of a row's squared length


def separating_weights(X: Any, pairs: Pairs, C: float) -> np.ndarray | None:
    """For a CSR matrix and two levels. None where the classes overlap, so that the result would not be close."""
    if not isinstance(pairs, LevelPairs) or pairs.n_levels != 2:
        return None
    X = X if X.has_canonical_format else X.tocoo().tocsr()  # repeated entries would make a row's length wrong
    signs, rng = 2.0 * pairs.levels - 1, np.random.default_rng(0)
    _squared_lengths(X.indptr, X.data, lengths := np.zeros(X.shape[0]))
    cut_length, weights, pulls = _CUT_SHARE * lengths.mean(), np.zeros(X.shape[1]), np.zeros(X.shape[0])
    rows = every_row = np.flatnonzero(pairs.weights)
    shortfalls, cut, work, bar = np.zeros(len(pulls)), 0.0, 0, np.inf
    for _ in range(_MOST_EPOCHS):
        if len(rows) == len(every_row):
            opponents = np.bincount(pairs.levels, pairs.weights * (pulls > 0) if work else pairs.weights)[::-1]
            give = 1 / (2 * C * np.maximum(opponents[pairs.levels] * pairs.weights, 1e-300))
        rows = rng.permutation(rows)
        by_row = signs, lengths + cut_length, give, pulls, shortfalls
        cut, error = _epoch(X.indptr, X.indices, X.data, rows, *by_row, weights, cut, cut_length)
        cut += cut_length * (signs[rows] * pulls[rows]).sum()  # the cut is free, so the pulls must cancel
        if (work := work + len(rows)) > _MOST_PASSES * len(every_row) or not np.isfinite(error):
            break
        if len(rows) < len(every_row) and error < max(bar / 10, _TOLERANCE / 2):
            rows = every_row
        elif len(rows) == len(every_row) and (bar := error) < _TOLERANCE:
            short = shortfalls[pulls > 0]
            return weights if np.median(short) < _SEPARATED and short.max() < _FAR_SHORT else None
        else:  # set aside the rows that lie well clear of the margin
            rows = rows[(pulls[rows] > 0) | (shortfalls[rows] > -error / 4)]
    return None


@summing_kernel
def _squared_lengths(starts: np.ndarray, values: np.ndarray, lengths: np.ndarray) -> None:
    for row in range(len(lengths)):
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            lengths[row] += values[at] * values[at]


@summing_kernel
def _epoch(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    lengths: np.ndarray,
    give: np.ndarray,
    pulls: np.ndarray,
    shortfalls: np.ndarray,
    weights: np.ndarray,
    cut: float,
    cut_length: float,
) -> tuple[float, float]:
    """Each row in turn pulls until it falls short by `give` times its pull. Returns the cut, and the worst error."""
    worst = 0.0
    for row in rows:
        first, last, score = np.uint64(starts[row]), np.uint64(starts[row + 1]), cut
        for at in range(first, last):
            score += values[at] * weights[np.uint32(columns[at])]
        shortfalls[row] = 0.5 - signs[row] * score
        stiffness = lengths[row] + give[row]
        change = max((shortfalls[row] - give[row] * pulls[row]) / stiffness, -pulls[row])
        if change:
            pulls[row] += change
            worst, cut = max(worst, abs(change) * stiffness), cut + signs[row] * change * cut_length
            for at in range(first, last):
                weights[np.uint32(columns[at])] += signs[row] * change * values[at]
    return cut, worst
