"""A polars LazyFrame, a batch at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.labels import read_weights, require_column, side_column
from rarerank.data.sources.parts import Part, Stream
from rarerank.data.sources.roles import LABEL_ROLES, ROLES, alias, as_part, feature_names
from rarerank.errors import RareRankError

_BATCH_CELLS = 1 << 22
_MOST_BATCH_ROWS = 250_000


def source_of(frame: pl.LazyFrame, given: dict[str, Any]) -> tuple[Stream, Any]:
    """The source, and a column of the labels' type. A role is a name, an expression, a lazy column or an array."""
    expressions = {role: pl.col(one) if isinstance(one, str) else one for role, one in given.items()}
    expressions = {role: one for role, one in expressions.items() if isinstance(one, pl.Expr)}
    for role, one in expressions.items():
        if one.meta.has_multiple_outputs():  # the column that it picks would stay among the features
            raise RareRankError(f"{role} must name its columns, as pl.col('name') does, and not select them.")
    taken = {role: one.meta.root_names() for role, one in expressions.items()}
    features = feature_names(frame.collect_schema().names(), taken)
    query = frame.select(*features, *(one.alias(alias(role)) for role, one in expressions.items()))
    others = {role: one for role, one in given.items() if role not in expressions}
    n_rows, arrays = _length(frame) if others else 0, {}
    for role, one in others.items():
        if isinstance(one, pl.LazyFrame):
            require_column(role, (_length(one), len(one.collect_schema())), n_rows)
            query = pl.concat([query, one.select(pl.all().alias(alias(role)))], how="horizontal")
        elif role == "sample_weight":
            arrays[role] = read_weights(one, n_rows)
        else:
            arrays[role] = side_column(one, role, n_rows)
    schema = query.collect_schema()
    label_columns = [alias(role) for role in LABEL_ROLES if alias(role) in schema] or features[:1]
    parts = partial(_parts, query, features, arrays)
    stream = Stream(parts, partial(_parts, query.select(label_columns), [], arrays), len(features))
    return stream, given["y"] if "y" in arrays else pl.Series(dtype=schema[alias("y")])


def answers(frame: pl.LazyFrame, task: Callable[[Any, int], np.ndarray], needed: list[str] | None) -> np.ndarray:
    """`task(batch, first_row)` for all the rows. Only the `needed` columns are read, where they are known by name."""
    if needed and set(needed) <= set(frame.collect_schema()):
        frame = frame.select(needed)
    results = [task(batch, first_row) for first_row, batch in _batches(frame)]
    return np.concatenate(results) if results else task(frame.clear().collect(), 0)


def _parts(query: pl.LazyFrame, features: list[str], arrays: dict[str, Any]) -> Iterator[Part]:
    for first_row, batch in _batches(query):
        columns = {role: array[first_row : first_row + len(batch)] for role, array in arrays.items()}
        columns |= {role: batch[alias(role)].to_numpy() for role in ROLES if alias(role) in batch}
        yield as_part(batch[features], columns)


def _batches(query: pl.LazyFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    size, first_row = min(_MOST_BATCH_ROWS, _BATCH_CELLS // max(1, len(query.collect_schema())) + 1), 0
    for batch in query.collect_batches(chunk_size=size):
        yield first_row, batch
        first_row += len(batch)


def _length(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect(engine="streaming").item())
