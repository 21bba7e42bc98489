"""The rows that are held in memory for training, and their reading into a matrix."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from rarerank.data.frames import take_rows
from rarerank.data.identifiers import find_identifiers, named_like_date, varying_columns
from rarerank.data.schema import Schema
from rarerank.data.sources.parts import Part
from rarerank.errors import RareRankError, warn

_SERIAL_DAYS = 7_000, 60_000  # from about 1920 to 2060


class Pool(NamedTuple):
    part: Part
    levels: np.ndarray
    factors: np.ndarray  # how many of the table's rows each stands for
    rows: np.ndarray  # positions in the table


def read_pool(
    pool: Pool, words: Sequence[str] | None = None, quantities: Collection[Any] = (), whole: bool = False
) -> tuple[Schema, Any, np.ndarray]:
    """The schema, the matrix, and the columns worth learning from.

    No column named in `quantities` is an identifier. With `whole`, the schema reads even the unused columns.
    """
    schema = Schema.learn(pool.part.table, pool.levels, words, pool.part.columns)
    with bad_cells_in_place(schema, pool.part.table, pool.rows):
        X = schema.read(pool.part.table)
    free = [at for at, name in enumerate(schema.names) if at not in quantities and name not in quantities]
    identifiers, varying = np.intersect1d(find_identifiers(schema, X), free).astype(np.intp), varying_columns(X)
    used = np.setdiff1d(varying, identifiers)
    constant = np.setdiff1d(free if schema.named and len(used) else [], varying).astype(np.intp)
    if whole or not len(identifiers) + len(constant):
        return schema, X, used
    X = X.copy(order="K")
    X[:, identifiers] = X[:, constant] = 0  # as in new rows, since Shrink sees every column
    return schema.without(identifiers.tolist()).without(constant.tolist(), "constant"), X, used


def warn_of_serial_days(schema: Schema, X: Any, used: np.ndarray) -> None:
    """They cannot be told from numbers for certain, and spreadsheets differ in the day from which they count."""
    for at in used.tolist() if schema.named else ():
        if schema.columns[at].kind == "number" and named_like_date(name := schema.names[at]):
            low, high = _SERIAL_DAYS
            if low < np.fmin.reduce(X[:, at]) and np.fmax.reduce(X[:, at]) < high:
                warn(
                    f"Column {name!r} is read as numbers, but looks like a spreadsheet's serial days. Save it as dates."
                )


@contextmanager
def bad_cells_in_place(schema: Schema, table: Any, rows: np.ndarray) -> Iterator[None]:
    """Where a sample of `rows` cannot be read, the message has the row's number in the whole table."""
    try:
        yield
    except RareRankError:
        _refuse_first_bad_row(schema, table, rows)
        raise


def _refuse_first_bad_row(schema: Schema, table: Any, rows: np.ndarray) -> None:
    low, high = 0, len(rows)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            schema.read(take_rows(table, slice(low, middle)))
            low = middle
        except RareRankError:
            high = middle
    try:
        schema.read(take_rows(table, slice(low, high)), int(rows[low]))
    except RareRankError as error:
        raise error from None
