"""Read columns and take rows from any kind of table, keeping its kind."""

from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
from scipy import sparse

from rarerank.data.frames import column_names


def as_frame(table: Any) -> nw.DataFrame | None:
    """A pandas, polars or Arrow table behind one interface; None for arrays."""
    if is_pandas_dataframe(table):
        column_names(table)  # refuses repeated names
        table = table.astype({name: kind.subtype for name, kind in table.dtypes.items() if hasattr(kind, "fill_value")})
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """Those rows of a table or a column, in the same kind of container. A pandas index starts again from 0."""
    if is_pandas_dataframe(table) or is_pandas_series(table):
        return table.iloc[rows].reset_index(drop=True)
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    if sparse.issparse(table):
        return table.tocsr()[rows]
    wrapped = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    return wrapped[rows].to_native() if isinstance(wrapped, nw.DataFrame | nw.Series) else np.asarray(table)[rows]


def numbers_and_codes(table: Any) -> list[np.ndarray]:
    """Each column of a frame or an array: numbers as floats with NaN for gaps, anything else as integer codes."""
    if (frame := as_frame(table)) is None:
        return [_from_values(column.tolist()) for column in table.T]
    return [
        column.to_numpy().astype(np.float64)
        if column.dtype.is_float() or column.dtype.is_integer()
        else _codes(column.to_list())
        for column in frame.iter_columns()
    ]


def _from_values(values: list[Any]) -> np.ndarray:
    values = [None if isinstance(value, float) and value != value else value for value in values]
    if all(value is None or (isinstance(value, Real) and not isinstance(value, bool)) for value in values):
        return np.array(values, dtype=np.float64)
    return _codes(values)


def _codes(values: list[Any]) -> np.ndarray:
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(repr(value), len(seen)) for value in values], dtype=np.int64)
