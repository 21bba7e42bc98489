"""A polars LazyFrame, a batch at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.column import Column
from rarerank.data.head import Parts, RawTable
from rarerank.data.inference import infer_columns
from rarerank.data.labels import read_weights, require_column, side_column
from rarerank.data.places import FramePlace
from rarerank.data.sources.parts import Part, Stream, matrix_width
from rarerank.data.sources.roles import ARGUMENTS, LABEL_ROLES, alias, as_part, feature_names
from rarerank.errors import RareRankError

_BATCH_CELLS = 1 << 22
_MOST_BATCH_ROWS = 250_000
# A plan lists its last step first, and indents the steps that lead to each.
_SORTED_BRANCH = re.compile(r"^( *)SORT BY.*(?:\n\1 .*)*", re.MULTILINE)
_ORDERING_STEP = re.compile(r"^\s*(?:(?!ASOF)\w+ JOIN|(?:AGGREGATE|UNIQUE)\[maintain_order: false)", re.MULTILINE)


def source_of(frame: pl.LazyFrame, given: dict[str, Any], text: Collection[str] = ()) -> tuple[Stream, Any]:
    """The source, and a column of the labels' type. A role is a name, an expression, a lazy column or an array."""
    expressions = {role: pl.col(one) if isinstance(one, str) else one for role, one in given.items()}
    expressions = {role: one for role, one in expressions.items() if isinstance(one, pl.Expr)}
    for role, one in expressions.items():
        if one.meta.has_multiple_outputs():  # the column that it picks would stay among the features
            raise RareRankError(
                f"{ARGUMENTS[role]} must name its columns, as pl.col('name') does, and not select them."
            )
    taken = {role: one.meta.root_names() for role, one in expressions.items()}
    features = feature_names(frame.collect_schema().names(), taken)
    query = frame.select(*features, *(one.alias(alias(role)) for role, one in expressions.items()))
    others = {role: one for role, one in given.items() if role not in expressions}
    for one in [frame, *others.values()] if others else ():
        require_order(one, "values that are held apart from it", "Give the names of its columns instead, or sort it")
    n_rows, arrays = _length(frame) if others else 0, {}
    for role, one in others.items():
        if isinstance(one, pl.LazyFrame):
            require_column(ARGUMENTS[role], (_length(one), len(one.collect_schema())), n_rows)
            query = pl.concat([query, one.select(pl.all().alias(alias(role)))], how="horizontal")
        elif role == "weight":
            arrays[role] = read_weights(one, n_rows)
        else:
            arrays[role] = side_column(one, ARGUMENTS[role], n_rows)
    schema = query.collect_schema()
    label_columns = [alias(role) for role in LABEL_ROLES if alias(role) in schema] or features[:1]
    columns = infer_columns(RawTable(partial(_raw_parts, frame), features), features, text=text)
    parts = partial(_parts, query, columns, arrays)
    stream = Stream(parts, partial(_parts, query.select(label_columns), {}, arrays), matrix_width(columns))
    return stream, given["y"] if "y" in arrays else pl.Series(dtype=schema[alias("y")])


def answers(frame: pl.LazyFrame, task: Callable[[Any, int], np.ndarray], needed: list[str] | None) -> np.ndarray:
    """`task(batch, first_row)` for all the rows. Only the `needed` columns are read, where they are known by name."""
    require_order(frame)
    if needed and set(needed) <= set(frame.collect_schema()):
        frame = frame.select(needed)
    results = [task(batch, first_row) for first_row, batch in _batches(frame)]
    return np.concatenate(results) if results else task(frame.clear().collect(), 0)


def _parts(query: pl.LazyFrame, features: dict[str, Column], arrays: dict[str, Any]) -> Iterator[Part]:
    for first_row, batch in _batches(query):
        columns = {role: array[first_row : first_row + len(batch)] for role, array in arrays.items()}
        columns |= {role: batch[alias(role)].to_numpy() for role in ARGUMENTS if alias(role) in batch}
        yield as_part(batch[list(features)], columns, features)


def _raw_parts(frame: pl.LazyFrame, names: Sequence[str]) -> Parts:
    batches = _batches(frame.select(names))
    for first_row, batch in chain([next(batches, None) or (0, frame.select(names).clear().collect())], batches):
        yield batch.to_dict(), FramePlace(first_row)


def require_order(query: Any, what: str = "its scores", fix: str = "Collect it first, or sort it") -> None:
    """Each run may give the rows of a join or a grouping in another order, unless a later step sorts them."""
    plan = query.explain(optimized=False) if isinstance(query, pl.LazyFrame) else ""
    if _ORDERING_STEP.search(_SORTED_BRANCH.sub("", plan)):
        raise RareRankError(
            f"This LazyFrame joins, groups or deduplicates rows, so their order can change from run to run, and they "
            f"would not line up with {what}. {fix} by a key that tells its rows apart."
        )


def _batches(query: pl.LazyFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    size, first_row = min(_MOST_BATCH_ROWS, _BATCH_CELLS // max(1, len(query.collect_schema())) + 1), 0
    for batch in query.collect_batches(chunk_size=size):
        yield first_row, batch
        first_row += len(batch)


def _length(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect(engine="streaming").item())
