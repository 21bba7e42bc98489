"""Tell that a table overlaps the training table, without telling whether any one row was in it.

Each row adds +1 or -1 to one of a few sums, as its hash says (a count sketch). The product of two tables' sums
estimates how many rows they share. One row is lost among the others in its sum, and labels play no part.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.hashes import row_hashes
from rarerank.runtime.records import require, require_array

_ROWS_A_SUM = 16  # so a row that is looked for stands out by only a quarter of a standard deviation
_LEAST_SUMS, _MOST_SUMS = 2, 16384
_STANDARD_ERRORS = 4.0
_LEAST_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Only rows that occur once are summed, as new rows will repeat the common ones anyway."""

    columns: np.ndarray
    sums: np.ndarray
    checksum: int  # of all rows, which knows the very same table however small it is
    own_rate: float  # the share of the training table's rows that are in the sums
    chance_rate: float  # the share of new rows expected to equal one of those (Good and Turing)

    def __post_init__(self) -> None:
        require_array(self.columns, "columns", np.int64, (None,))
        require_array(self.sums, "sums", np.int32, (None,))
        require(len(self.sums) >= _LEAST_SUMS, "the fingerprint is empty")

    @classmethod
    def of(cls, X: Any, columns: np.ndarray, n_table_rows: int) -> Self:
        hashes = _hashes(X, columns)
        distinct, counts = np.unique(hashes, return_counts=True)
        alone = distinct[counts == 1]
        sums = _sketch(alone, int(np.clip(len(alone) // _ROWS_A_SUM, _LEAST_SUMS, _MOST_SUMS)))
        rates = len(alone) / n_table_rows, 2 * np.count_nonzero(counts == 2) / len(hashes)
        return cls(columns.astype(np.int64), sums.astype(np.int32), int(hashes.view(np.int64).sum()), *rates)

    def tally(self, X: Any) -> np.ndarray:
        """The sums of some new rows, and then their checksum. Those of a table's parts add up."""
        hashes = _hashes(X, self.columns)
        return np.append(_sketch(hashes, len(self.sums)), hashes.view(np.int64).sum())

    def trained_share(self, tally: np.ndarray, n_rows: int) -> float:
        """About what share of the tallied rows were training rows; 0 unless that is beyond chance."""
        if tally[-1] == self.checksum:
            return 1.0
        own, new = self.sums.astype(np.float64), tally[:-1].astype(np.float64)
        excess = float(own @ new) / n_rows - self.chance_rate
        error = float(np.sqrt((own @ own) * (new @ new) / len(own))) / n_rows
        gap = self.own_rate - self.chance_rate
        if gap <= 0 or excess <= max(_STANDARD_ERRORS * error, _LEAST_SHARE * gap, self.chance_rate):
            return 0.0
        return min(excess / gap, 1.0)


def _hashes(X: Any, columns: np.ndarray) -> np.ndarray:
    """In single precision, so that a table that went through a file or another reader still matches."""
    with np.errstate(over="ignore"):
        hashes = row_hashes((X.tocsr() if is_sparse(X) else X)[:, columns].astype(np.float32))
    hashes ^= hashes >> np.uint64(32)
    return hashes * np.uint64(0x9E3779B97F4A7C15)


def _sketch(hashes: np.ndarray, size: int) -> np.ndarray:
    cells = ((hashes >> np.uint64(32)) % np.uint64(2 * size)).astype(np.intp)
    return np.subtract(*np.bincount(cells, minlength=2 * size).reshape(2, size))
