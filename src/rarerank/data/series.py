"""One column of any library's table: a pandas or polars series, or a one-dimensional array."""

from decimal import Decimal
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rarerank.data.cells import as_level, as_number, is_gap, is_number
from rarerank.data.settings import SETTINGS
from rarerank.runtime.forks import require_polars

_NESTED = (list, tuple, dict, set, np.ndarray)
# Only whether a zone is UTC matters once the moments are known, and polars lacks fixed offsets such as +05:30.
LOCAL_ZONE = "Etc/GMT-1"


class Distinct(NamedTuple):
    """Row i holds `values[codes[i]]`."""

    values: list[Any]
    codes: np.ndarray


def as_array(cells: Any) -> np.ndarray | None:
    """The cells without a copy, where their type is NumPy's for numbers or for dates without a zone."""
    dtype = cells.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(cells) if dtype.kind in "biufM" else None
    return cells.to_numpy() if dtype in (pl.Float64, pl.Float32) else None


def is_categorical(cells: Any) -> bool:
    return cells.dtype in (pl.Categorical, pl.Enum) if isinstance(cells, pl.Series) else cells.dtype.name == "category"


def is_text(cells: Any) -> bool:
    """Whether the column's type can hold strings."""
    if isinstance(cells, pl.Series):
        return cells.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Object)
    return cells.dtype.kind in "OUS"


def distinct(cells: Any) -> Distinct:
    """The values that occur, as Python objects. Cells that cannot be hashed raise a TypeError."""
    if isinstance(cells, pl.Series):
        require_polars()
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            raise TypeError(f"{cells.dtype} is not a plain type.")
        if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return distinct(np.fromiter(cells, object) if cells.has_nulls() else cells.to_numpy())
        text = cells.cast(pl.String)
        found = text.unique().drop_nulls()
        return Distinct([*found.to_list(), None], enum_codes(text.cast(pl.Enum(found))))
    if cells.dtype.name == "category":
        codes = cells.array.codes.astype(np.intp)
        if np.bincount(codes + 1, minlength=len(cells.dtype.categories) + 1)[1:].all():
            return Distinct([*cells.dtype.categories.tolist(), None], codes)
    if not isinstance(cells, np.ndarray):
        try:
            codes, found = cells.factorize()  # A missing value gets the code -1.
        except NotImplementedError as error:
            raise TypeError(error) from None
        except UnicodeError:
            return distinct(cells.to_numpy())
        return Distinct([*found.tolist(), None], codes)
    if cells.dtype.kind != "O":
        unique, codes = np.unique(cells, return_inverse=True)
        return Distinct(list(unique) if cells.dtype.kind in "mM" else unique.tolist(), codes)
    index: dict[Any, int] = {}
    codes = np.array([index.setdefault(value, len(index)) for value in cells.tolist()], dtype=np.intp)
    return Distinct(list(index), codes)


def enum_codes(levels: pl.Series) -> np.ndarray:
    """A missing value gets the code -1."""
    codes = levels.to_physical().cast(pl.Int64)
    return (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy()


def as_series(cells: Any) -> pl.Series:
    """The cells in polars. Objects that are not all numbers or all lists are spelt, as they would be in a file."""
    if (
        isinstance(cells, list)
        and len(cells) <= SETTINGS.few_rows
        and not any(isinstance(one, _NESTED) for one in cells)
    ):
        return _from_objects(cells)  # This runs no query, so a few records are quick, and safe in a forked process.
    require_polars()
    if isinstance(cells, pl.Series) and cells.dtype != pl.Object:
        return cells.alias("")
    if hasattr(cells, "to_pylist"):  # Arrow's arrays
        return pl.Series("", cells)
    if isinstance(cells, pl.Series) or not hasattr(cells, "dtype"):
        cells = np.fromiter(cells, object)
    if (array := as_array(cells)) is not None:
        if array.dtype.kind == "M":
            return pl.Series(array.astype("datetime64[us]"))
        return pl.Series(array.astype(np.float64) if array.dtype.kind == "f" else array, nan_to_null=True)
    if (zone := getattr(cells.dtype, "tz", None)) is not None:
        moments = as_series(cells.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return moments if str(zone) == "UTC" else moments.dt.convert_time_zone(LOCAL_ZONE)
    if getattr(cells.dtype, "storage", None) == "pyarrow" and cells.dtype.type is str:
        return pl.Series(cells.array.__arrow_array__())
    try:
        values, codes = distinct(cells)
    except TypeError:
        return _from_lists(cells.tolist())
    return _from_objects(values).gather(codes % max(1, len(values)))


def _from_objects(objects: list[Any]) -> pl.Series:
    if any(isinstance(value, tuple) for value in objects[:2]):
        return _from_lists(objects)
    values = [None if is_gap(value) else value for value in objects]
    samples = {type(value): value for value in values if value is not None}
    if not samples or not all(map(is_number, samples.values())):
        return pl.Series([as_level(value) for value in values], dtype=pl.String)
    if all(issubclass(kind, bool | np.bool_) for kind in samples):
        return pl.Series([None if value is None else bool(value) for value in values])
    is_whole = all(value.as_tuple().exponent == 0 for value in values if isinstance(value, Decimal))
    if any(isinstance(value, int) and abs(value) > 2**53 for value in values):  # A 7.0 must not round such a key.
        samples = {
            type(one): one for one in values if one is not None and not (isinstance(one, float) and one % 1 == 0)
        }
    if is_whole and all(issubclass(kind, Integral | Decimal) and kind is not np.timedelta64 for kind in samples):
        whole = [None if value is None else int(value) for value in values]
        fits = all(abs(value or 0) < 2**63 for value in whole)
        return pl.Series(whole, dtype=pl.Int64) if fits else pl.Series(list(map(as_level, whole)))
    return pl.Series([None if value is None else as_number(value) for value in values], dtype=pl.Float64)


def _from_lists(cells: list[Any]) -> pl.Series:
    """Lists of numbers. Any other nested values get a type that no column reads."""
    try:
        lists = [None if np.isscalar(cell) or cell is None else np.asarray(cell, np.float64) for cell in cells]
        if all(is_gap(cell) if row is None else row.ndim == 1 for cell, row in zip(cells, lists, strict=True)):
            return pl.Series([None if row is None else pl.Series(row) for row in lists], dtype=pl.List(pl.Float64))
    except (TypeError, ValueError):
        pass
    return pl.Series([[]] * len(cells), dtype=pl.List(pl.Null))
