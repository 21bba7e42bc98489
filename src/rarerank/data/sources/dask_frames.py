"""A Dask data frame, a partition at a time, on its workers."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd

from rarerank.data.sources.parts import Part
from rarerank.data.sources.roles import ARGUMENTS, LABEL_ROLES, alias, as_part, feature_names
from rarerank.data.sources.workers import OnWorkers, as_delayed
from rarerank.errors import RareRankError

_MATCH = "To match their rows, take both from one Dask data frame."


def source_of(frame: dd.DataFrame, given: dict[str, Any]) -> tuple[OnWorkers, Any]:
    """The source, and a column of the labels' type. A role is a column's name or a Dask series."""
    names = {role: one for role, one in given.items() if isinstance(one, str)}
    features = feature_names(list(frame.columns), {role: [name] for role, name in names.items()})
    for role, one in given.items():
        if not isinstance(one, str | dd.Series):
            raise RareRankError(
                f"With a Dask data frame, {ARGUMENTS[role]} must be a column's name or a Dask series, "
                f"not {type(one).__name__}."
            )
    columns = {role: frame[one] if role in names else _cut_like(frame, one, role) for role, one in given.items()}
    pieces = _beside(frame[features], columns)
    label_columns = {role: columns[role] for role in LABEL_ROLES if role in given}
    label_pieces = _beside(columns["y"].to_frame(alias("y")), label_columns)
    if len(label_pieces) != len(pieces):  # a repartition by size cuts fewer columns in other places
        label_pieces = pieces
    source = OnWorkers(pieces, partial(_read, features), label_pieces, partial(_read, []), len(features))
    return source, _label_type(columns["y"])


def answers(
    frame: dd.DataFrame, task: Callable[[Any, int], np.ndarray], needed: list[str] | None, names: Iterable[Any]
) -> Any:
    """A lazy series with the frame's index or, if `task` gives several columns, a lazy frame with these `names`."""
    if needed and set(needed) <= set(frame.columns):
        frame = frame[needed]
    answer = partial(_answer, task, names)
    return frame.map_partitions(_apply, as_delayed(answer), meta=answer(frame._meta))


def _cut_like(frame: dd.DataFrame, series: dd.Series, role: str) -> dd.Series:
    if frame.known_divisions and series.known_divisions and frame.divisions != series.divisions:
        return series.repartition(divisions=frame.divisions, force=True)
    if frame.npartitions != series.npartitions:
        raise RareRankError(
            f"The table has {frame.npartitions} partitions and {ARGUMENTS[role]} has {series.npartitions}. {_MATCH}"
        )
    return series


def _beside(frame: dd.DataFrame, columns: dict[str, dd.Series]) -> list[Any]:
    """The partitions, each with the series' own. `assign` would join on the index, and mix up rows where it repeats."""
    attach = partial(_attach, list(columns))
    meta = frame._meta.assign(**{alias(role): series._meta.array for role, series in columns.items()})
    whole = frame.map_partitions(attach, *columns.values(), meta=meta, align_dataframes=False, enforce_metadata=False)
    # Dask's full optimiser would also merge partitions, and the more of them the fewer columns are read.
    return list(whole.simplify().to_delayed(optimize_graph=False))


def _attach(roles: list[str], partition: pd.DataFrame, *columns: pd.Series) -> pd.DataFrame:
    for role, column in zip(roles, columns, strict=True):
        if not column.index.equals(partition.index):
            raise RareRankError(f"The table and {ARGUMENTS[role]} differ in their index. {_MATCH}")
    return partition.assign(**{alias(role): column.array for role, column in zip(roles, columns, strict=True)})


def _label_type(y: dd.Series) -> Any:
    return y if getattr(y.dtype, "ordered", False) and y.cat.known else None


def _read(features: list[Any], partition: pd.DataFrame) -> list[Part]:
    columns = {role: np.asarray(partition[alias(role)]) for role in ARGUMENTS if alias(role) in partition}
    return [as_part(partition[features], columns)]


def _apply(partition: pd.DataFrame, answer: Callable[[pd.DataFrame], Any]) -> Any:
    try:
        return answer(partition)
    except RareRankError as error:
        start = partition.index[:1].tolist()
        raise RareRankError(f"In a partition whose index starts with {start}: {error}") from None


def _answer(task: Callable[[Any, int], np.ndarray], names: Iterable[Any], partition: pd.DataFrame) -> Any:
    values = task(partition, 0)
    if values.ndim == 1:
        return pd.Series(values, partition.index, dtype=values.dtype)
    return pd.DataFrame(values, partition.index, list(names))
