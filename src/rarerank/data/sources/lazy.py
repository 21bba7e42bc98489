"""What `RareClassifier` does with a table that is not in memory."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rarerank.data.frames import is_from
from rarerank.data.schema import Schema
from rarerank.data.sources.parts import Source
from rarerank.data.sources.roles import ROLES
from rarerank.errors import RareRankError


def is_lazy(table: Any) -> bool:
    return is_from(table, "polars", "LazyFrame") or is_dask(table)


def is_dask(table: Any) -> bool:
    return is_from(table, "dask.dataframe", "DataFrame")


def lazy_source(table: Any, *columns: Any) -> tuple[Source, Any]:
    """From the labels, weights, groups and times: the source, and a column of the labels' type for `stated_order`."""
    given = {role: column for role, column in zip(ROLES, columns, strict=True) if column is not None}
    if "y" not in given:
        raise RareRankError("y must name the column of labels, or hold them.")
    if is_dask(table):
        from rarerank.data.sources import dask_frames

        return dask_frames.source_of(table, given)
    from rarerank.data.sources import polars_frames

    return polars_frames.source_of(table, given)


def by_parts(
    table: Any,
    task: Callable[[Any, int | None, int], np.ndarray],
    schema: Schema,
    n_jobs: int | None,
    names: Iterable[Any],
) -> Any:
    """`task(rows, n_jobs, first_row)` over any table. For a Dask frame it is lazy, with columns of these `names`."""
    if not is_lazy(table):
        return task(table, n_jobs, 0)
    needed = [schema.names[position] for position in schema.needed] if schema.named else None
    if is_dask(table):
        from rarerank.data.sources import dask_frames

        schema.positions(table._meta)  # a missing column is refused now, and not when the answer is computed
        return dask_frames.answers(table, lambda rows, first: task(rows, 1, first), needed, names)
    from rarerank.data.sources import polars_frames

    return polars_frames.answers(table, lambda rows, first: task(rows, n_jobs, first), needed)
