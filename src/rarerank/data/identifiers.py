"""Columns that name rows rather than describe them. In a sorted file they predict well, and on new rows not at all."""

import re
from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.hashes import row_hashes
from rarerank.data.schema import Column, Schema
from rarerank.data.settings import SETTINGS

_GLANCE = 1000  # rows that rule out most columns
_DATE_WORDS = {"date", "datetime", "timestamp", "when"}
_ID_WORDS = {"id", "uuid", "key", "no", "nr"}
_QUANTITY_WORDS = {"age", "amount", "count", "day", "days", "month", "price", "rank", "score", "size", "week", "year"}


def find_identifiers(schema: Schema, X: Any) -> list[int]:
    """Text or whole numbers that almost never repeat. Nothing is an identifier if no other column varies."""
    if is_sparse(X) or len(X) < SETTINGS.identifier_rows:
        return []
    head = X[: SETTINGS.identifier_rows]
    suspects = np.flatnonzero(holds_whole_numbers(head))
    if len(suspects):
        head = X[:_GLANCE]
        head = np.sort(head[:, suspects][_distinct_rows(head)], axis=0)
        suspects = suspects[(head[1:] != head[:-1]).sum(axis=0) >= 0.8 * (len(head) - 1)]
    if not len(suspects):
        return []
    rows = _distinct_rows(X)  # a copied row repeats its identifier too
    found = [int(at) for at in suspects if _is_identifier(schema.columns[at], X[rows, at])]
    others = np.setdiff1d(varying_columns(X), found)
    if not len(others) or len(rows) < SETTINGS.identifier_rows:
        return []
    # Where rows recur, a column that names them may be all that tells them apart.
    recurring = len(X) >= 2 * len(rows)
    return [] if recurring and len(_distinct_rows(X, others)) < 0.9 * len(rows) else found


def holds_whole_numbers(X: np.ndarray) -> np.ndarray:
    """For each column, whether every value is whole or missing."""
    return ((np.round(X) == X) | np.isnan(X)).all(axis=0)


def varying_columns(X: Any) -> np.ndarray:
    if is_sparse(X):
        return np.unique(X.indices).astype(np.intp)
    varies = (X[:100] != X[0]).any(axis=0) & ~np.isnan(X[:100]).all(axis=0)
    for column in np.flatnonzero(~varies):
        values = X[:, column]
        varies[column] = not (np.isnan(values).all() or (values == values[0]).all())
    return np.flatnonzero(varies)


def _distinct_rows(X: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    return np.unique(row_hashes(X, columns), return_index=True)[1]


def _is_identifier(column: Column, values: np.ndarray) -> bool:
    present = values[~np.isnan(values)]
    distinct, counts = np.unique(present.astype(np.float64), return_counts=True)
    if len(distinct) < max(2, SETTINGS.identifier_distinct * len(values)) or counts.max() > SETTINGS.identifier_repeats:
        return False
    if column.kind != "number":
        return column.kind == "text" and not column.words
    if not (np.abs(distinct) < 2.0**64).all() or (distinct != np.round(distinct)).any():
        return False
    if named_like_id(column.name):
        return True
    chance_twins = len(present) / 2 / np.median(np.diff(distinct))
    beyond_chance = chance_twins >= SETTINGS.identifier_collisions + 10 * (len(present) - len(distinct))
    return bool(beyond_chance) and not _QUANTITY_WORDS.intersection(_words_of(column.name)[-1:])


def named_like_id(name: str) -> bool:
    words = _words_of(name)
    return "id" in words[:1] or bool(_ID_WORDS.intersection(words[-1:])) or words == ["index"]


def named_like_date(name: str) -> bool:
    return bool(_DATE_WORDS.intersection(_words_of(name)))


def _words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
