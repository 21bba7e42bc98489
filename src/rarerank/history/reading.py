"""From the rows of a table to events."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.cells import is_gap
from rarerank.data.frames import column_names, column_of
from rarerank.data.free_text import text_hash, text_hashes
from rarerank.data.inference import as_strings
from rarerank.data.labels import blank_labels, class_indices, distinct_labels, label_column
from rarerank.data.parsing import TEXT_GAPS
from rarerank.data.schema import Schema
from rarerank.data.series import as_series
from rarerank.errors import RareRankError, listing
from rarerank.history.events import BLANK, Events
from rarerank.history.plan import Input, Plan

_CLEAN = re.compile(r"[!-~]([ -~]*[!-~])?(?<!\.0)")  # ASCII, with no space around it and no ".0" after it
_ROUNDING = 4  # float steps by which a time plus a delay may miss the time that it should equal


def key_hashes(cells: Any) -> np.ndarray:
    """A number for each entity's name, in a column of any library. Spaces around it do not count, and 7.0 is 7.

    >>> key_hashes(["7", " 7.0", "07", "NA", None]) == key_hashes([7])
    array([ True,  True, False, False, False])
    """
    names = as_series(cells)
    names = names if names.dtype == pl.String else as_strings(names)
    hashes = _hashed(names)
    # Cleaning costs far more than hashing, so it is done once for each spelling. It seldom changes any.
    firsts = pl.Series(hashes).arg_unique().to_numpy()
    cleaned = _hashed(as_strings(names.gather(firsts)).str.replace(r"^(-?\d+)\.0$", "$1"))
    if np.array_equal(cleaned, hashes[firsts]):
        return hashes
    order = np.argsort(hashes[firsts])
    return cleaned[order][hashes[firsts][order].searchsorted(hashes)]


def key_hash(name: Any) -> np.uint64:
    """As `key_hashes`, and far quicker for a name that needs no cleaning."""
    text = str(name) if isinstance(name, str | int | np.integer) and not isinstance(name, bool) else ""
    if _CLEAN.fullmatch(text) and text.lower() not in TEXT_GAPS:
        return np.uint64(text_hash(text) * 2**53) + np.uint64(1)
    return _any_key_hash(None if is_gap(name) else name)


@lru_cache(maxsize=1 << 16, typed=True)
def _any_key_hash(name: Any) -> np.uint64:
    return key_hashes([name])[0]


def _hashed(names: pl.Series) -> np.ndarray:
    """The same on every machine and in every version, so that a pickled past keeps its entities."""
    return np.nan_to_num(text_hashes(names) * 2**53 + 1, nan=float(BLANK)).astype(np.uint64)


def hashes_of(table: Any, name: str) -> np.ndarray:
    """The keys in one column of a frame, or of a single record."""
    if isinstance(table, Mapping):
        return np.array([key_hash(table[name])])
    return key_hashes(column_of(table, name))


def numbers_of(schema: Schema, table: Any, first_row: int) -> np.ndarray:
    if isinstance(table, Mapping):
        with suppress(ValueError, TypeError, OverflowError):  # The schema then parses the cells, or refuses them.
            return np.array([[column.convert(table[column.name]) for column in schema.columns]])
    return schema.read(table, first_row)


def require_columns(table: Any, wanted: Sequence[str], name: str) -> None:
    present = list(table) if isinstance(table, Mapping) else column_names(table)
    if present is None:
        raise RareRankError(f"A history finds its columns by name, and those of {name} have none. Give a data frame.")
    if missing := [column for column in wanted if column not in present]:
        raise RareRankError(f"There is no {listing(missing)} in {name}. Its columns: {listing(present, 30)}.")


def read_events(source: Input, table: Any, first_row: int, spare: int = 0) -> Events:
    """`spare` rows of values are left blank at the end."""
    require_columns(table, list(source.inputs), source.name)
    numbers = numbers_of(source.schema, table, first_row)
    if not (known := np.isfinite(numbers[:, 0])).all():
        place = first_row + int(known.argmin()) + 1
        raise RareRankError(f"Column {source.time!r} of {source.name} has no time in row {place} (counting from 1).")
    texts = [*source.keys, *(one.where for one in source.measures if one.where)]
    hashes = {name: hashes_of(table, name) for name in dict.fromkeys(texts)}
    values = np.full((len(source.measures) + spare, len(numbers)), np.nan)
    for row, measure in zip(values, source.measures, strict=False):
        row[:] = 1 if measure.column is None else numbers[:, source.schema.names.index(measure.column)]
        if measure.where is not None:
            row[hashes[measure.where] != key_hash(measure.level)] = np.nan
    keys = np.array([hashes[name] for name in source.keys], np.uint64).reshape(len(source.keys), len(numbers))
    return Events(np.array(numbers[:, 0], np.float64), keys, values)


def read_log(plan: Plan, table: Any, y: Any, first_row: int) -> Events:
    events = read_events(plan.log, table, first_row, spare=2)
    if y is not None and plan.labels is not None:
        events.values[-2] = outcomes(plan, y)
        events.values[-1] = known_at(plan, events.times, table, first_row)
    return events


def outcomes(plan: Plan, y: Any) -> np.ndarray:
    """1 for a rare label, 0 for a common one, and NaN for a blank."""
    assert plan.labels is not None
    column = label_column(y)
    known, found = ~blank_labels(column), np.full(len(column), np.nan)
    values, codes = distinct_labels(column[known])
    found[known] = (plan.labels.levels(class_indices(plan.labels, values)) != plan.common)[codes]
    return found


def known_at(plan: Plan, times: np.ndarray, table: Any, first_row: int) -> np.ndarray:
    """When each row's label may first be seen, which is never in the row's own moment. NaN stands for never."""
    known = times + (np.nan if plan.label_delay is None else plan.label_delay)
    known -= _ROUNDING * np.spacing(np.maximum(abs(known), abs(times)))
    if plan.label_time is not None:
        require_columns(table, plan.label_time.names, plan.log.name)
        stated = numbers_of(plan.label_time, table, first_row)[:, 0]
        if (early := stated < times).any():
            raise RareRankError(
                f"In row {first_row + int(early.argmax()) + 1} (counting from 1), {plan.label_time.names[0]!r} is "
                f"before {plan.log.time!r}. A label cannot be known before its row."
            )
        known = np.where(np.isnan(stated), known, stated)
    return np.maximum(known, np.nextafter(times, np.inf))
