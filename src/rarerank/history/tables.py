"""Tables of any kind, in parts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.frames import as_table, take_rows
from rarerank.data.labels import side_column
from rarerank.data.sources.lazy import is_dask, is_lazy, lazy_source
from rarerank.data.sources.parts import InMemory, Part, Source, Stream
from rarerank.history.settings import SETTINGS
from rarerank.runtime.threads import row_chunks


def parts_of(table: Any) -> Iterator[tuple[int, Any]]:
    """Each part of a frame, after the position of its first row. A function in its place gives the parts itself."""
    if callable(table):
        parts = table()
    elif is_dask(table):
        parts = (partition.compute() for partition in table.partitions)
    elif isinstance(table, pl.LazyFrame):
        parts = table.collect_batches(chunk_size=SETTINGS.period_rows)
    else:
        table = as_table(table)
        parts = [take_rows(table, rows) for rows in row_chunks(table.shape[0], SETTINGS.period_rows)] or [table]
    first_row = 0
    for part in parts:
        yield first_row, part
        first_row += part.shape[0]


def source_of(table: Any, y: Any) -> Source:
    """Without `y`, every label is blank."""
    if y is None:

        def parts() -> Iterator[Part]:
            return (Part(part, np.full(part.shape[0], np.nan)) for _, part in parts_of(table))

        return Stream(parts, parts, 1)
    if is_lazy(table):
        return lazy_source(table, y, None, None, None)[0]
    table = as_table(table)
    return InMemory(Part(table, side_column(y, "y", table.shape[0])))
