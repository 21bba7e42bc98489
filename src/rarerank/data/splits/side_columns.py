"""The groups and the times that a user gives beside a table."""

from typing import Any

import numpy as np

from rarerank.data.cells import array_as_days
from rarerank.data.inference import as_strings, typed_column
from rarerank.errors import RareRankError, listing


def read_groups(groups: Any, n_rows: int) -> np.ndarray:
    """A number for each row's group. A row without one is its own group."""
    _require_rows(groups, n_rows, "groups")
    if (values := np.asarray(groups)).dtype.kind not in "biufM":
        values = as_strings(groups).str.to_lowercase().rank("dense").to_numpy()
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def read_time(time: Any, n_rows: int) -> np.ndarray:
    """Numbers as they are, and dates as days since 1970."""
    _require_rows(time, n_rows, "time")
    values = _typed_time(time)
    if values.dtype.kind not in "iufM":
        raise RareRankError(f"The time must be numbers or dates, and it holds values such as {listing(values, 3)}.")
    values = array_as_days(values) if values.dtype.kind == "M" else values.astype(np.float64)
    if (gaps := np.flatnonzero(~np.isfinite(values))).size:
        raise RareRankError(f"The time is missing in {len(gaps)} rows, first in row {gaps[0] + 1}.")
    return values


def holds_dates(time: Any) -> bool:
    return bool(_typed_time(time).dtype.kind == "M")


def _typed_time(time: Any) -> np.ndarray:
    plain = isinstance(time, np.ndarray) and time.dtype.kind in "iufM"
    return time if plain else typed_column(time, "time").to_numpy()


def _require_rows(column: Any, n_rows: int, name: str) -> None:
    if len(column) != n_rows:
        raise RareRankError(f"The table has {n_rows} rows, but {name} has {len(column)}.")
