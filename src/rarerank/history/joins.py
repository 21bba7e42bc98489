"""Related tables without a time, whose one row for each key is put beside the log's rows."""

from typing import Any

import numpy as np
import polars as pl

from rarerank.data.frames import column_of
from rarerank.data.inference import as_strings
from rarerank.data.schema import Schema, frame_columns
from rarerank.data.sources.parts import Part
from rarerank.errors import RareRankError
from rarerank.history.events import BLANK
from rarerank.history.plan import Join
from rarerank.history.reading import key_hashes, require_columns


def plan_join(name: str, part: Part, key: str) -> Join:
    table = part.table
    require_columns(table, [key], f"the related table {name!r}")
    columns = [column for column in frame_columns(table, part.columns, text=[key]).values() if column.name != key]
    if lists := [column for column in columns if column.length]:
        raise lists[0].nested()
    if not columns:
        raise RareRankError(f"The related table {name!r} has no column besides {key!r}.")
    return Join(name, key, Schema(tuple(columns), named=True))


class Lookup:
    def __init__(self, join: Join, table: Any) -> None:
        require_columns(table, [join.key, *join.schema.names], f"the related table {join.name!r}")
        keys = as_strings(column_of(table, join.key))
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
        frame = join.schema.typed(table).rename(dict(zip(join.schema.names, join.names, strict=True)))
        self.frame = pl.concat([frame[order], frame.clear(1)])  # the last row is for keys that it lacks

    def places(self, hashes: np.ndarray) -> np.ndarray:
        """The row of `frame` for each key."""
        places = self._hashes.searchsorted(hashes)
        found = len(self._hashes) and self._hashes.take(places, mode="clip") == hashes
        return np.where(found, places, len(self._hashes))
