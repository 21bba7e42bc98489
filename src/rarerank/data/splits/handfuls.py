"""Categories held by a handful of rows. Stored with their rates, they would name people and give away their labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from rarerank.data.schema import UNSEEN, Schema
from rarerank.data.splits.likeness import first_of_each, likeness, ranks
from rarerank.data.splits.settings import SETTINGS

HANDFUL = 4
_LEAST_HANDFULS = 20  # a column with fewer small categories is no list of people
_SMALL = 3 * HANDFUL  # categories up to this size speak for the smallest


def earn_their_place(values: np.ndarray, rare: np.ndarray, units: np.ndarray | None) -> bool:
    """Whether a column's small categories often recur, and one row's label then predicts the others' beyond chance."""
    groups = ranks(values)
    small = np.isfinite(values) & (np.bincount(groups)[groups] <= _SMALL)
    if np.count_nonzero(np.bincount(groups[small])[np.unique(groups[small])] <= HANDFUL) < _LEAST_HANDFULS:
        return True
    rows = np.flatnonzero(small)
    rows = rows if units is None else rows[first_of_each(units[rows], groups[rows])]
    groups = ranks(groups[rows])
    recurring = np.mean(np.bincount(groups)[groups] > 1)
    return recurring >= SETTINGS.least_repeated and likeness(rare[rows] - rare[rows].mean(), groups).exceeds(0)


def forget_handfuls(
    schema: Schema, X: Any, used: np.ndarray, rare: np.ndarray, units: np.ndarray | None
) -> tuple[Schema, list[int]]:
    """The schema without the small categories that earn no place, and the columns that lost some.

    Their cells in `X` are changed in place, to read as unseen.
    """
    columns, guarded = list(schema.columns), []
    for position in used[schema.is_text[used]].tolist():
        column = columns[position]
        if len(column.levels) < _LEAST_HANDFULS or earn_their_place(X[:, position], rare, units):
            continue
        present = ~np.isnan(X[:, position])
        codes = X[present, position].astype(np.intp)
        kept = np.bincount(codes, minlength=len(column.levels)) > HANDFUL
        levels = tuple(level for level in column.levels if kept[int(column.code(level))])
        columns[position] = fewer = replace(column, levels=levels)
        new_codes = np.full(len(kept), UNSEEN)
        new_codes[[int(column.code(level)) for level in levels]] = [fewer.code(level) for level in levels]
        X[present, position] = new_codes[codes]
        guarded.append(position)
    return replace(schema, columns=tuple(columns)), guarded
