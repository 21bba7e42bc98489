"""Put the added columns beside a part of a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.frames import is_from
from rarerank.errors import RareRankError
from rarerank.history.joins import Lookup
from rarerank.history.plan import Plan
from rarerank.history.reading import hashes_of


@dataclass(frozen=True, eq=False)
class Widener:
    """It holds no events, so it can be sent to a worker."""

    plan: Plan
    lookups: tuple[Lookup, ...]
    added_only: bool = False

    def __call__(self, part: Any, values: np.ndarray) -> Any:
        """A frame of the part's library, from the part and its features."""
        added = self.added(part, values)
        kept = [] if self.added_only else [name for name in part.columns if name not in self.plan.dropped]
        if taken := [name for name in kept if name in added]:
            raise RareRankError(f"The log has a column {taken[0]!r}, which is the name of one that its history adds.")
        if not is_from(part, "pandas", "DataFrame"):
            return pl.DataFrame({**{name: part[name] for name in kept}, **added})
        import pandas as pd

        columns = {name: np.asarray(column) for name, column in added.items()}
        return pd.concat([part[kept], pd.DataFrame(columns, part.index, copy=False)], axis=1)

    def added(self, part: Any, values: np.ndarray) -> dict[str, Any]:
        """Each as an array or a polars series."""
        columns: dict[str, Any] = dict(zip(self.plan.names, values, strict=False))
        for join, lookup in zip(self.plan.joins, self.lookups, strict=True):
            columns |= lookup.frame[lookup.places(hashes_of(part, join.key))].to_dict()
        return columns

    def record(self, event: Mapping[str, Any], values: np.ndarray) -> dict[str, Any]:
        """For one event, with no frame in between."""
        record = {**event, **dict(zip(self.plan.names, values[:, 0].tolist(), strict=False))}
        for join, lookup in zip(self.plan.joins, self.lookups, strict=True):
            record |= lookup.frame.row(int(lookup.places(hashes_of(event, join.key))[0]), named=True)
        return record
