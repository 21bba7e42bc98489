"""One view of pandas, polars, Arrow, NumPy and SciPy tables."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rarerank.errors import RareRankError

_FEW_ROWS = 8  # below this, one conversion to objects beats pandas' cost for each column
_NESTED = frozenset({list, dict, bytes, np.ndarray})


class Cells(NamedTuple):
    """A column of arbitrary values: row i holds `values[codes[i]]`."""

    values: list[Any]
    codes: np.ndarray
    is_text: bool = False  # the column's type says so, whatever the values look like


def is_from(table: Any, library: str, *types: str) -> bool:
    """An instance check that does not import the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(table, tuple(getattr(module, name) for name in types))


def is_sparse(table: Any) -> bool:
    return is_from(table, "scipy.sparse", "sparray", "spmatrix")


def as_table(given: Any) -> Any:
    """A pandas or polars frame, a two-dimensional array or a CSR matrix, without copying where possible."""
    table = given
    if is_sparse(given):
        table = given.tocsr()
    elif is_from(given, "polars", "LazyFrame") or is_from(given, "pyarrow", "Table", "RecordBatch"):
        import polars as pl

        table = given.collect() if isinstance(given, pl.LazyFrame) else pl.DataFrame(given)
    elif is_from(given, "dask.dataframe", "DataFrame"):
        table = given.compute()
    elif not is_from(given, "pandas", "DataFrame") and not is_from(given, "polars", "DataFrame"):
        table = _as_array(given)
    if len(table.shape) != 2:
        raise RareRankError(
            f"Expected a table of rows and columns, but got shape {table.shape}. Reshape your data to two dimensions."
        )
    if table.shape[1] == 0:
        raise RareRankError(f"Found 0 feature(s) (shape={table.shape}) while a minimum of 1 is required.")
    return table


def unmasked(given: Any) -> Any:
    """With NaN for any masked cells, whose hidden values NumPy would otherwise reveal."""
    if is_from(given, "numpy.ma", "MaskedArray") and np.any(given.mask):
        return given.astype(np.float64 if given.dtype.kind in "biuf" else object).filled(np.nan)
    return given


def _as_array(given: Any) -> np.ndarray:
    try:
        array = np.asarray(unmasked(given))
    except ValueError:
        raise RareRankError("Expected a table, but the rows differ in length or hold lists.") from None
    # NumPy would turn the numbers in mixed rows into text.
    return np.array(given, dtype=object) if array.dtype.kind in "US" and isinstance(given, list | tuple) else array


def column_labels(table: Any) -> list[Any]:
    labels = getattr(table, "columns", [])
    return labels if isinstance(labels, list) else labels.tolist()


def lone_row(table: Any) -> Sequence[Any] | None:
    """The cells of a frame that has just one row, which is far quicker than visiting each column."""
    if table.shape[0] != 1 or not hasattr(table, "columns"):
        return None
    row = table.row(0) if is_from(table, "polars", "DataFrame") else table.iloc[0].tolist()
    return row if _NESTED.isdisjoint(map(type, row)) else None


def column_names(table: Any) -> list[str] | None:
    """None where columns are known only by position, as pandas' default 0, 1, 2 are."""
    names = column_labels(table)
    if names == list(range(len(names))):
        return None
    names = [str(name) for name in names]
    if len(set(names)) < len(names):
        raise RareRankError(f"Two columns are named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def take_rows(table: Any, rows: np.ndarray | slice) -> Any:
    return table.iloc[rows] if hasattr(table, "iloc") else table[rows]


def stack_rows(parts: list[Any]) -> Any:
    first = parts[0]
    if len(parts) == 1:
        return first
    if is_sparse(first):
        return sys.modules["scipy.sparse"].vstack(parts, format="csr")
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    if is_from(first, "pandas", "DataFrame"):
        # Categories that differ between parts are lost in stacking, and whole-number ones would become numbers.
        categories = {name: "category" for part in parts for name, dtype in part.dtypes.items() if dtype == "category"}
        stacked = sys.modules["pandas"].concat(parts, ignore_index=True)
        return stacked.astype(categories) if categories else stacked
    return sys.modules["polars"].concat(parts, how="vertical_relaxed")


def read_columns(table: Any, positions: list[int], typed: bool = False) -> list[np.ndarray | Cells]:
    """Numbers and dates as arrays, all else as `Cells`. Only with `typed` is `Cells.is_text` reliable."""
    if is_from(table, "polars", "DataFrame"):
        columns = table.get_columns()
        read: Callable[[Any], np.ndarray | Cells] = _polars_column
    elif is_from(table, "pandas", "DataFrame") and (typed or len(table) > _FEW_ROWS):
        columns, read = [series for _, series in table.items()], _pandas_column
    else:
        columns, read = (table if isinstance(table, np.ndarray) else table.to_numpy(dtype=object)).T, _array_column
    found = []
    for position in positions:
        try:
            found.append(read(columns[position]))
        except (TypeError, NotImplementedError):  # such cells cannot be hashed
            name = names[position] if (names := column_names(table)) else f"x{position}"
            raise RareRankError(f"Column {name!r} holds lists or other nested values. Flatten it or drop it.") from None
    return found


def _array_column(column: np.ndarray) -> np.ndarray | Cells:
    if column.dtype.kind == "c":
        raise RareRankError("Complex data not supported.")
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    if column.dtype.kind in "biufM":
        return column
    index: dict[Any, int] = {}
    codes = [index.setdefault(value, len(index)) for value in column.tolist()]
    return Cells(list(index), np.array(codes, dtype=np.intp))


def _pandas_column(series: Any) -> np.ndarray | Cells:
    dtype = series.dtype
    if dtype.name == "category":  # gaps have the code -1
        return Cells([*dtype.categories.tolist(), None], series.array.codes, is_text=True)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _array_column(series.to_numpy())
    if dtype.kind in "biuf":
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    if getattr(dtype, "tz", None) is not None:
        return series.dt.tz_convert(None).to_numpy()
    codes, values = series.factorize()
    return Cells([*values.tolist(), None], codes, is_text=dtype.type is str)


def _polars_column(series: Any) -> np.ndarray | Cells:
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype.is_nested() or dtype == pl.Binary:
        raise RareRankError(f"Column {series.name!r} holds {dtype} values. Flatten it or drop it.")
    if dtype in (pl.Boolean, pl.Decimal, pl.Null, pl.Int128, pl.UInt128):
        return series.cast(pl.Float64).to_numpy()
    if dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Object or len(series) <= _FEW_ROWS:
        column = _array_column(series.to_numpy())
        return (
            column._replace(is_text=dtype in (pl.String, pl.Categorical, pl.Enum))
            if isinstance(column, Cells)
            else column
        )
    text = series.cast(pl.String)
    values = text.unique().drop_nulls()
    codes = text.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(-1)
    return Cells([*values.to_list(), None], codes.to_numpy(), is_text=True)


def frame_like(table: Any, values: np.ndarray, names: list[str]) -> Any:
    """`values` as a frame of the same library as `table`, or as they are."""
    if is_from(table, "pandas", "DataFrame"):
        return sys.modules["pandas"].DataFrame(values, index=table.index, columns=names, copy=False)
    if is_from(table, "polars", "DataFrame", "LazyFrame"):
        return sys.modules["polars"].from_numpy(values, names, orient="row")
    if is_from(table, "pyarrow", "Table", "RecordBatch"):
        return type(table).from_arrays(list(values.T), names)
    return values
