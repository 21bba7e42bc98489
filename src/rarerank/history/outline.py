"""Decide from a glance at the log and its related tables what is read from each."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.column import Column
from rarerank.data.frames import column_of
from rarerank.data.identifiers import find_identifiers, varying_columns
from rarerank.data.inference import as_strings
from rarerank.data.labels import blank_labels, distinct_labels
from rarerank.data.pool import bad_cells_in_place
from rarerank.data.schema import Schema, frame_columns
from rarerank.data.sources.parts import Part, Source
from rarerank.errors import RareRankError, RareRankWarning
from rarerank.history.joins import plan_join
from rarerank.history.plan import Input, Measure, Plan
from rarerank.history.reading import require_columns
from rarerank.history.request import Related, Request
from rarerank.history.settings import SETTINGS
from rarerank.history.tables import parts_of


def outline(
    source: Source, n_rows: int, request: Request, related: Mapping[str, Related], unmeasured: Collection[Any]
) -> Plan:
    """A plan that has no features yet."""
    step = n_rows // SETTINGS.glance_rows + 1
    parts = source.map(lambda first, part: part.take(np.arange(-first % step, len(part.y), step)))
    if not (parts := [part for part in parts if len(part.y)]):
        raise RareRankError("The log has no rows.")
    glance = Part.stacked(parts)
    keys = tuple(dict.fromkeys([*request.entities, *(one.on for one in related.values())]))
    unseen = () if request.label_time is None else (request.label_time,)
    require_columns(glance.table, [request.time, *keys, *unseen], "the log")
    columns = _columns(glance.table, keys, glance.columns)
    columns = [
        one for one in columns if one.name not in unseen and (one.name == request.time or one.name not in unmeasured)
    ]
    categories = [one.name for one in columns if one.kind == "text" and _recurs(column_of(glance.table, one.name))]
    keys += tuple(categories[: SETTINGS.most_categories] if request.entities else ())
    log = _input("the log", glance.table, columns, request.time, keys, glance.y, step)
    clock = log.schema.columns[0]
    timed = tuple(_related(name, one, clock) for name, one in related.items() if one.time is not None)
    joins = tuple(
        plan_join(name, next(parts_of(one.table, names=[one.on])), one.on)
        for name, one in related.items()
        if one.time is None
    )
    label_time = Schema((replace(clock, name=unseen[0]),), named=True) if unseen else None
    return Plan(log, request.entities, timed, joins, request.delay(log.is_dated), label_time, dropped=unseen)


def _related(name: str, related: Related, clock: Column) -> Input:
    """The rows of each frequent category are also measured apart, as a laboratory's tests should be."""
    assert related.time is not None
    table, *_, known = next(parts_of(related.table, names=[related.on, related.time]))
    require_columns(table, [related.time, related.on], f"the related table {name!r}")
    columns = [
        # Both clocks must count from one origin, and an empty table cannot show what its own holds.
        replace(one, origin=clock.origin, kind=one.kind if len(table) else clock.kind)
        if one.name == related.time
        else one
        for one in _columns(table, (related.on,), known)
    ]
    source = _input(name, table, columns, related.time, (related.on,))
    if (own := source.schema.columns[0]).kind != clock.kind:
        raise RareRankError(f"Of the log's {clock.name!r} and {name}'s {own.name!r}, only one holds dates.")
    if {own.zone, clock.zone} == {"none", "local"}:
        raise RareRankError(f"Of the log's {clock.name!r} and {name}'s {own.name!r}, only one has a time zone.")
    numbers = [one.column for one in source.measures if len(source.measures) <= SETTINGS.most_numbers_by_level]
    by_level = [
        Measure(number, column.name, level)
        for column in columns
        if column.kind == "text"
        for level in _frequent_levels(column_of(table, column.name))
        for number in (None, *numbers)
    ]
    return replace(source, measures=(*source.measures, *by_level)[: SETTINGS.most_related_measures])


def _columns(table: Any, keys: tuple[str, ...], known: Mapping[str, Column]) -> list[Column]:
    with warnings.catch_warnings():  # Training says what there is to say about the columns that it reads.
        warnings.simplefilter("ignore", RareRankWarning)
        return [one for one in frame_columns(table, known, text=keys).values() if one.name not in keys]


def _input(
    name: str, table: Any, columns: list[Column], time: str, keys: tuple[str, ...], y: Any = None, step: int = 1
) -> Input:
    """`table` holds one in every `step` of the rows, and `y` its labels."""
    clock = next((one for one in columns if one.name == time and one.kind in ("number", "date")), None)
    if clock is None:
        raise RareRankError(f"The time must be numbers or dates, and column {time!r} of {name} does not hold them.")
    numbers = [one for one in columns if one.kind == "number" and one is not clock and not (one.length or one.origin)]
    schema = Schema((clock, *numbers), named=True)
    with bad_cells_in_place(schema, table, step * np.arange(len(table))):
        X = schema.read(table)
    useful = np.setdiff1d(varying_columns(X), [0, *find_identifiers(schema, X)]) if len(X) else np.arange(0)
    if y is not None and len(useful) > SETTINGS.most_numbers:
        useful = np.sort(useful[np.argsort(-_association(X[:, useful], y), kind="stable")[: SETTINGS.most_numbers]])
    numbers = [schema.columns[at] for at in useful[: SETTINGS.most_related_measures]]
    return Input(name, Schema((clock, *numbers), named=True), keys, tuple(Measure(one.name) for one in numbers))


def _association(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each column's mean rank among the rare rows lies from its mean rank among all."""
    known = ~blank_labels(y)
    codes = distinct_labels(y[known])[1]
    rare = codes != np.bincount(codes, minlength=1).argmax()
    ranks = pl.from_numpy(X[known], orient="row").select(pl.all().rank()).to_numpy()
    return np.abs((ranks[rare] - (len(ranks) + 1) / 2).sum(axis=0))


def _recurs(cells: Any) -> bool:
    return 1 < as_strings(cells).n_unique() <= len(cells) / 2


def _frequent_levels(cells: Any) -> list[str]:
    counts = Counter(as_strings(cells).drop_nulls().sort().to_list())
    least = max(SETTINGS.least_level_rows, SETTINGS.least_linked * len(cells))
    return [level for level, count in counts.most_common(SETTINGS.most_levels) if count >= least]
