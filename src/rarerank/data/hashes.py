"""One number for each row's contents."""

from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse


def row_hashes(X: Any, columns: np.ndarray | None = None) -> np.ndarray:
    """Equal for equal rows, whatever the layout or precision of the matrix."""
    columns = np.arange(X.shape[1]) if columns is None else columns
    salts = np.random.default_rng(0).integers(1 << 63, size=len(columns), dtype=np.uint64) * 2 + 1
    if is_sparse(X):
        rows = X[:, columns].tocsr()
        sums = np.append(np.uint64(0), np.cumsum(_mixed(rows.data) * salts[rows.indices]))
        return np.diff(sums[rows.indptr])
    hashes = np.zeros(len(X), dtype=np.uint64)
    for column, salt in zip(columns, salts, strict=True):
        hashes += _mixed(X[:, column]) * salt
    return hashes


def _mixed(values: np.ndarray) -> np.ndarray:
    bits = np.add(values, 0.0, dtype=np.float64)  # also turns -0.0 into 0.0
    bits[np.isnan(bits)] = np.nan
    bits = bits.view(np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    return bits
