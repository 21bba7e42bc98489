"""The rows that every method is given, prepared as `fit` prepares them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from rarerank.data.frames import is_sparse, take_rows
from rarerank.data.identifiers import varying_columns
from rarerank.data.rows import PreparedRows
from rarerank.data.schema import Schema
from rarerank.data.sources.given import values_of
from rarerank.data.sources.parts import Part
from rarerank.data.splits.dependence import Relations
from rarerank.data.splits.settings import SETTINGS
from rarerank.data.splits.side_columns import read_time
from rarerank.history.request import Related
from rarerank.history.transformer import History


@dataclass(frozen=True, eq=False)
class Sample:
    """In both tables an identifier keeps its place, so that pipelines find their columns, but has a single value."""

    table: Any  # with each column's kind settled, so that it cannot differ between splits
    as_given: Any  # in the user's own container and types; None where no method wants that
    levels: np.ndarray  # 1 for the positive class
    relations: Relations
    words: list[str]  # the columns of free text

    @classmethod
    def of(cls, rows: PreparedRows, keep_given: bool) -> Self:
        """The rows' schema must read every column."""
        schema, table = rows.schema, take_rows(rows.pool.part.table, rows.order)
        table = _flattened(table, [schema.sources.index(name) for name in identifiers(rows)])
        words = [schema.names[at] for at in schema.word_columns]
        return cls(_typed(table, schema), table if keep_given else None, rows.levels, rows.relations, words)

    def take(self, rows: np.ndarray) -> Self:
        table = take_rows(self.table, rows)
        return replace(self, table=table, as_given=None, levels=self.levels[rows], relations=self.relations.take(rows))


def identifiers(rows: PreparedRows) -> list[str]:
    unused = [rows.schema.columns[at] for at in np.setdiff1d(varying_columns(rows.X), rows.used)]
    return [column.name for column in unused if column.element is None]


def with_history(
    part: Part, levels: np.ndarray, history: History, related: Mapping[str, Related]
) -> tuple[Part, float]:
    """The rows with their history's columns and their time, and the gap that the label delay calls for.

    `levels` is NaN where the label is not known. The labels choose the columns, so only rows before the first test
    period take part in that choice.
    """
    time = read_time(values_of(part.table, history.time, "The history's time"), len(levels))
    early = np.flatnonzero(time <= np.quantile(time[levels == 1], SETTINGS.first_share, method="lower"))
    chosen = History(**history.get_params()).fit(take_rows(part.table, early), levels[early], related)
    past = chosen.with_past(part.table, levels, related).past_
    return part._replace(table=past.widen(part.table), side={**part.side, "time": time}), past.plan.gap


def _flattened(table: Any, positions: list[int]) -> Any:
    """With the first row's value all the way down these columns."""
    if not positions:
        return table
    if isinstance(table, pl.DataFrame):
        return table.with_columns(pl.nth(positions).first())
    table, first = table.copy(), np.zeros(len(table), dtype=np.intp)
    if isinstance(table, np.ndarray):
        table[:, positions] = table[0, positions]
    else:
        table.isetitem(positions, table.iloc[first, positions].set_axis(table.index))
    return table


def _typed(table: Any, schema: Schema) -> Any:
    """A column of codes such as 250 and V57 stays text in a split that happens to hold only the numbers."""
    if is_sparse(table) or (isinstance(table, np.ndarray) and table.dtype.kind == "f"):
        return table
    categories = [column.name for column in schema.columns if column.kind == "text" and not column.words]
    return schema.typed(table).with_columns(pl.col(categories).cast(pl.String).cast(pl.Categorical))
