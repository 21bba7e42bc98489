"""A queue of fixed capacity: the best rows of each day, week, month or value of a column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from rarerank.errors import RareRankError, listing

PERIODS = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


class Per(NamedTuple):
    """Divides rows by the values of a column, or by the calendar period of its dates. Weeks start on Monday."""

    column: str
    period: str | None = None

    @classmethod
    def named(cls, name: str, columns: Sequence[str], clocks: Sequence[str]) -> "Per":
        """`name` is a column, a period, or both. `clocks` lists the columns whose periods could be meant.

        >>> [tuple(Per.named(name, ["shop", "paid", "sent"], ["paid"])) for name in ("shop", "week", "sent:month")]
        [('shop', None), ('paid', 'week'), ('sent', 'month')]
        """
        if name in columns:
            return cls(name)
        column, _, period = name.rpartition(":")
        if period not in PERIODS or (column and column not in columns):
            raise RareRankError(
                f"{name!r} is neither a period ({', '.join(PERIODS)}) nor one of the columns: {listing(columns, 30)}."
            )
        clocks = [column] if column else [clock for clock in clocks if clock in columns]
        if len(clocks) != 1:
            raise RareRankError(f"Name the column of dates whose {period}s are meant, as in 'COLUMN:{period}'.")
        return cls(clocks[0], period)

    @property
    def name(self) -> str:
        return self.period or self.column

    def keys(self, values: pl.Series) -> pl.Series:
        """Equal for the rows of one period or value. `values` are typed. Dates with no period are divided by day."""
        if values.dtype in (pl.Date, pl.Datetime):
            return values.dt.truncate(PERIODS[self.period or "day"])
        if self.period is not None:
            raise RareRankError(f"Column {self.column!r} holds no dates, so it cannot be divided by {self.period}.")
        return values.fill_nan(None) if values.dtype.is_float() else values


def ranks_within(priority: np.ndarray, keys: pl.Series) -> np.ndarray:
    """1 for the best row of each key. Of equal rows the earlier comes first, and blank keys form one queue.

    >>> ranks_within(np.array([0.1, 0.9, 0.5, 0.5]), pl.Series(["a", "a", "b", "b"])).tolist()
    [2, 1, 1, 2]
    """
    ranks = pl.col("priority").rank("ordinal", descending=True).over("key").cast(pl.Int64)
    return pl.DataFrame({"priority": priority, "key": keys}).select(ranks).to_series().to_numpy()
