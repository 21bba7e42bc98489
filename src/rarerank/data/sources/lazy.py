"""Tables that are not in memory: polars LazyFrames and Dask data frames."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.frames import is_from
from rarerank.data.schema import Schema
from rarerank.data.sources import polars_frames
from rarerank.data.sources.parts import Source
from rarerank.data.sources.roles import ARGUMENTS


def is_lazy(table: Any) -> bool:
    return isinstance(table, pl.LazyFrame) or is_dask(table)


def is_dask(table: Any) -> bool:
    return is_from(table, "dask.dataframe", "DataFrame")


def lazy_source(table: Any, *columns: Any, text: Collection[str] = ()) -> tuple[Source, Any]:
    """From the labels, weights, groups and times: the source, and a column of the labels' type for `stated_order`."""
    given = {role: column for role, column in zip(ARGUMENTS, columns, strict=False) if column is not None}
    if is_dask(table):
        from rarerank.data.sources import dask_frames

        return dask_frames.source_of(table, given)
    return polars_frames.source_of(table, given, text)


def lazy_answers(
    table: Any,
    task: Callable[[Any, int | None, int], np.ndarray],
    schema: Schema,
    n_jobs: int | None,
    names: Iterable[Any],
) -> Any:
    """`task(rows, n_jobs, first_row)` over its parts. For a Dask frame it is lazy, with columns of these `names`."""
    needed = list(schema.inputs) if schema.named else None
    if isinstance(table, pl.LazyFrame):
        return polars_frames.answers(table, lambda rows, first: task(rows, n_jobs, first), needed)
    from rarerank.data.sources import dask_frames

    schema.positions(table._meta)  # A missing column is refused now, and not when the answer is computed.
    return dask_frames.answers(table, lambda rows, first: task(rows, 1, first), needed, names)
