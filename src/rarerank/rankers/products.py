"""The sums over rows that a linear model's solver needs, on the caller's own matrix."""

from typing import Any

import numpy as np

from rarerank.runtime.jit import summing_kernel
from rarerank.runtime.threads import parallel_map, row_chunks
from rarerank.scorers.linear import CHUNK_CELLS


def dot(left: np.ndarray, right: np.ndarray) -> float:
    """Without BLAS, whose threads would decide the order of the sum."""
    return float(np.einsum("i,i", left, right))


def column_sums(X: Any, weights: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """X.T @ weights in float64, without copying a dense X."""
    if not isinstance(X, np.ndarray):
        return X.T @ weights

    def of_chunk(rows: slice) -> np.ndarray:
        sums = np.zeros(X.shape[1])
        _add_rows(X, weights, rows.start, rows.stop, sums)
        return sums

    return sum(parallel_map(of_chunk, row_chunks(len(X), CHUNK_CELLS // X.shape[1] + 1), n_jobs), np.zeros(X.shape[1]))


def column_means(X: Any) -> np.ndarray:
    return column_sums(X, np.full(X.shape[0], 1 / X.shape[0]), 1)


def column_variances(X: Any) -> np.ndarray:
    """Of about a thousand of the rows, where X is dense."""
    if isinstance(X, np.ndarray):
        return X[:: len(X) // 1000 + 1].var(axis=0, dtype=np.float64)
    squares = np.bincount(X.indices, np.square(X.data, dtype=np.float64), X.shape[1])
    return np.maximum(squares / X.shape[0] - column_means(X) ** 2, 0)


@summing_kernel
def _add_rows(X: np.ndarray, weights: np.ndarray, start: int, stop: int, sums: np.ndarray) -> None:
    if X.strides[0] > X.strides[1]:
        for row in range(start, stop):
            weight = weights[row]
            for column in range(X.shape[1]):
                sums[column] += X[row, column] * weight
    else:
        for column in range(X.shape[1]):
            total = 0.0
            for place in range(np.uint64(start), np.uint64(stop)):  # unsigned, or the loop is not vectorised
                total += X[place, column] * weights[place]
            sums[column] += total
