"""Related tables without a time, whose one row for each key is put beside the log's rows."""

from typing import Any

import numpy as np
import polars as pl

from rarerank.data.schema import Schema
from rarerank.errors import RareRankError
from rarerank.history.events import BLANK
from rarerank.history.plan import Join
from rarerank.history.reading import as_strings, key_hashes, require_columns

_MICROSECONDS_A_DAY = 86_400e6


def plan_join(name: str, table: Any, key: str) -> Join:
    require_columns(table, [key], f"the related table {name!r}")
    columns = [column for column in table.columns if column != key]
    if not columns:
        raise RareRankError(f"The related table {name!r} has no column besides {key!r}.")
    typed = tuple(one for one in Schema.learn(table[columns]).columns if one.kind in ("number", "date"))
    names = tuple(f"{column} in {name}" for column in columns)
    return Join(name, key, tuple(columns), names, Schema(typed, named=True) if typed else None)


class Lookup:
    def __init__(self, join: Join, table: Any) -> None:
        require_columns(table, [join.key, *join.columns], f"the related table {join.name!r}")
        keys = as_strings(table, join.key)
        hashes = key_hashes(keys)
        order = np.argsort(hashes, kind="stable")
        order = order[hashes[order] != BLANK]
        self._hashes = hashes[order]
        if len(repeats := np.flatnonzero(np.diff(self._hashes) == 0)):
            first, second = order[repeats[0] : repeats[0] + 2].tolist()
            raise RareRankError(
                f"The related table {join.name!r} has {join.key} {keys[first]!r} in rows {first + 1} and "
                f"{second + 1} (counting from 1). Keep one row for each key, or name the table's column of times."
            )
        typed = {} if join.schema is None else _typed(join.schema, table)
        columns = (typed[column] if column in typed else as_strings(table, column) for column in join.columns)
        frame = pl.DataFrame(dict(zip(join.names, columns, strict=True)))
        self.frame = pl.concat([frame[order], frame.clear(1)])  # the last row is for keys that it lacks

    def places(self, hashes: np.ndarray) -> np.ndarray:
        """The row of `frame` for each key."""
        places = self._hashes.searchsorted(hashes)
        found = len(self._hashes) and self._hashes.take(places, mode="clip") == hashes
        return np.where(found, places, len(self._hashes))


def _typed(schema: Schema, table: Any) -> dict[str, pl.Series]:
    typed = {}
    for column, values in zip(schema.columns, schema.read(table).T, strict=True):
        numbers = pl.Series(values, nan_to_null=True)
        is_date = column.kind == "date"
        typed[column.name] = (numbers * _MICROSECONDS_A_DAY).round().cast(pl.Datetime("us")) if is_date else numbers
    return typed
