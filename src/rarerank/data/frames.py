"""One view of pandas, polars, Arrow, NumPy and SciPy tables."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.series import as_series
from rarerank.errors import RareRankError
from rarerank.runtime.forks import polars_works, require_polars

STORED_INDEX = "__index_level_"  # pandas stores an index that has no name as such a column, which is no feature.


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
    elif isinstance(given, pl.LazyFrame):
        require_polars()
        table = given.collect()
    elif is_from(given, "pyarrow", "Table", "RecordBatch"):
        table = _from_arrow(given)
    elif isinstance(given, Mapping) or (isinstance(given, list | tuple) and given and isinstance(given[0], Mapping)):
        table = _from_records(given)
    elif is_from(given, "dask.dataframe", "DataFrame"):
        table = given.compute()
    elif not is_from(given, "pandas", "DataFrame") and not isinstance(given, pl.DataFrame):
        table = _as_array(given)
    if len(table.shape) != 2:
        raise RareRankError(
            f"Expected a table of rows and columns, but got shape {table.shape}. Reshape your data to two dimensions."
        )
    if table.shape[1] == 0:
        raise RareRankError(f"Found 0 feature(s) (shape={table.shape}) while a minimum of 1 is required.")
    return table


def _from_arrow(table: Any) -> Any:
    table = table.select([at for at, name in enumerate(table.schema.names) if not name.startswith(STORED_INDEX)])
    if not polars_works() and "pandas" in sys.modules:
        return table.to_pandas(ignore_metadata=True)
    require_polars()
    from rarerank.data.files.arrow_types import to_polars

    return to_polars(table)


def _from_records(given: Any) -> pl.DataFrame:
    """From one row as a dict, a list of those, or a dict of columns. A key that a row lacks is a missing value."""
    if isinstance(given, Mapping) and all(_is_sequence(cells) for cells in given.values()):
        columns = given
    else:
        rows = [given] if isinstance(given, Mapping) else given
        if not all(isinstance(row, Mapping) for row in rows):
            raise RareRankError("Expected a table, but only some of the rows are dicts.")
        columns = {name: [row.get(name) for row in rows] for name in dict.fromkeys(chain.from_iterable(rows))}
    if len(set(map(len, columns.values()))) > 1:
        raise RareRankError("Expected a table, but the columns differ in length.")
    return pl.DataFrame({str(name): as_series(cells) for name, cells in columns.items()})


def _is_sequence(cells: Any) -> bool:
    return hasattr(cells, "__len__") and not isinstance(cells, str | bytes | Mapping)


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
    if not isinstance(given, list | tuple):
        return array
    # In mixed rows, NumPy would turn numbers into text, and round long whole numbers.
    is_changed = array.dtype.kind in "US" or (array.dtype.kind == "f" and (np.abs(array) >= 2.0**53).any())
    return np.array(given, dtype=object) if is_changed else array


def column_labels(table: Any) -> list[Any]:
    labels = getattr(table, "columns", [])
    return labels if isinstance(labels, list) else labels.tolist()


def rows_of(table: Any) -> Sequence[Sequence[Any]]:
    if isinstance(table, pl.DataFrame):
        return [table.row(row) for row in range(table.height)]
    if len(table) == 1 and hasattr(table, "iloc") and (row := table.iloc[0]).dtype.name == "object":
        return [row.tolist()]  # This is several times quicker, but would make floats of a row of numbers.
    return (table if isinstance(table, np.ndarray) else table.to_numpy(dtype=object)).tolist()


def column_names(table: Any) -> list[str] | None:
    """None where columns are known only by position, as pandas' default 0, 1, 2 are."""
    names = column_labels(table)
    if names == list(range(len(names))):
        return None
    names = [str(name) for name in names]
    if len(set(names)) < len(names):
        raise RareRankError(f"Two columns are named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def require_aligned(**arguments: Any) -> None:
    """Rows are paired by position, where a pandas user may expect them to be paired by index."""
    indexed = [(name, one.index) for name, one in arguments.items() if is_from(one, "pandas", "DataFrame", "Series")]
    for (name, index), (other, own) in pairwise(indexed):
        if len(own) == len(index) and not own.equals(index) and own.isin(index).all() and index.isin(own).all():
            raise RareRankError(
                f"{name} and {other} have the same index in another order, as when only one has been sorted or "
                f"shuffled. Pass {other}.loc[{name}.index], or {other}.to_numpy() to pair the rows by position."
            )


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
    return pl.concat(parts, how="vertical_relaxed")


def columns_of(table: Any, positions: Sequence[int]) -> list[Any]:
    """Each as its library's series, or as an array."""
    if isinstance(table, pl.DataFrame):
        own = table.get_columns()
        return [own[position] for position in positions]
    if is_from(table, "pandas", "DataFrame"):
        columns = [series for _, series in table.items()]
    else:
        columns = (table.toarray() if is_sparse(table) else table).T
    found = [columns[position] for position in positions]
    if any(cells.dtype.kind == "c" for cells in found):
        raise RareRankError("Complex data not supported.")
    return found


def column_of(table: Any, name: str) -> Any:
    """The column of this name, or None."""
    names = [str(label) for label in column_labels(table)]
    if name not in names:
        return None
    return table.to_series(names.index(name)) if isinstance(table, pl.DataFrame) else table.iloc[:, names.index(name)]


def frame_like(table: Any, values: np.ndarray, names: list[str]) -> Any:
    """`values` as a frame of the same library as `table`, or as they are."""
    if is_from(table, "pandas", "DataFrame"):
        return sys.modules["pandas"].DataFrame(values, index=table.index, columns=names, copy=False)
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return pl.from_numpy(values, names, orient="row")
    if is_from(table, "pyarrow", "Table", "RecordBatch"):
        return type(table).from_arrays(list(values.T), names)
    return values
