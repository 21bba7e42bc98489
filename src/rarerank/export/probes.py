"""Rows made from a model itself, on which a faulty graph would show: at its thresholds, with gaps and new levels."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.cells import SECONDS_A_DAY
from rarerank.data.column import UNREAD_KINDS, Column
from rarerank.export.columns import LONG_GAP
from rarerank.export.scorers import CONVERTERS
from rarerank.model.model import Model

_ROWS = 2000
_CELLS = 2_000_000
_ODD_SHARE = 0.05  # of cells, for each kind of oddity


def probe_rows(model: Model) -> tuple[pl.DataFrame, dict[str, np.ndarray]]:
    """The same rows as a table for the model and as inputs for its graph."""
    rng, columns = np.random.default_rng(0), model.schema.columns
    n_rows = min(_ROWS, _CELLS // len(columns))
    landmarks, digits = _landmarks(model), _digits(model, n_rows, rng)
    table, inputs = {}, {}
    for position, column in enumerate(columns):
        if column.kind == "text":
            given = _text(column, digits[position], rng)
            table[column.name] = pl.Series(given.tolist(), dtype=pl.String)
        elif column.kind == "date":
            days = np.array(landmarks[position]).clip(-100_000, 100_000)
            given = np.round(_numbers(days * SECONDS_A_DAY, n_rows, rng))
            given += rng.integers(-400 * SECONDS_A_DAY, 400 * SECONDS_A_DAY, n_rows) * (rng.random(n_rows) < 0.5)
            table[column.name] = pl.Series(given * 1e6, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
        elif column.origin:
            offsets = pl.Series(_numbers(np.array(landmarks[position]), n_rows, rng), nan_to_null=True)
            table[column.name] = offsets.round().cast(pl.Int64, strict=False) + column.origin
            given = table[column.name].fill_null(LONG_GAP).to_numpy()
        else:
            given = _numbers(np.array(landmarks[position]), n_rows, rng)
            table[column.name] = pl.Series(given)
        if column.kind not in UNREAD_KINDS:
            inputs[column.name] = given[:, None]
    return pl.DataFrame(_with_lists(table, columns)), inputs


def _with_lists(table: dict[str, pl.Series], columns: tuple[Column, ...]) -> dict[str, Any]:
    """The elements of each column of lists, put together again."""
    elements = defaultdict(list)
    for column in columns:
        elements[column.source].append(table[column.name])
    is_list = {column.source for column in columns if column.length}
    return {name: np.column_stack(cells) if name in is_list else cells[0] for name, cells in elements.items()}


def _landmarks(model: Model) -> dict[int, list[float]]:
    found: dict[int, list[float]] = defaultdict(lambda: [0.0])
    for head in model.heads:
        for codes in head.encoder.coded:
            found[codes.column].extend(codes.values)
        for member in head.members:
            features, values = CONVERTERS[type(member.scorer)].landmarks(member.scorer)
            plain: Any = head.encoder.numbers if member.reads == "features" else np.arange(head.encoder.n_columns)
            usable = (features < len(plain)) & (np.abs(values) < 1e300)
            for position, value in zip(plain[features[usable].astype(int)].tolist(), values[usable], strict=True):
                found[position].append(value)
    return found


def _numbers(landmarks: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Each is on a landmark, or the nearest number on either side, or a gap."""
    values = rng.choice(landmarks, n_rows)
    values = np.nextafter(values, values + rng.integers(-1, 2, n_rows) * (1 + np.abs(values) / 1e9))
    return np.where(rng.random(n_rows) < _ODD_SHARE, np.nan, values)


def _digits(model: Model, n_rows: int, rng: np.random.Generator) -> dict[int, np.ndarray]:
    """As for a `Lookup`. Chance alone would seldom hit a known combination, so each lookup plants some."""
    columns = enumerate(model.schema.columns)
    digits = {at: rng.integers(len(column.levels) + 2, size=n_rows) for at, column in columns if column.kind == "text"}
    for lookup in model.heads[0].encoder.lookups:
        if not digits.keys() >= set(lookup.columns):
            continue
        rows = rng.integers(n_rows, size=int(2 * _ODD_SHARE * n_rows))
        known = np.unravel_index(rng.choice(lookup.keys, len(rows)), lookup.sizes)
        for position, values in zip(lookup.columns, known, strict=True):
            digits[position][rows] = values
    for values in digits.values():
        values[rng.integers(n_rows, size=2)] = 0, 1
    return digits


def _text(column: Column, digits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    text = np.array(["", "a level never seen", *column.levels], dtype=object)[digits]
    for row in np.flatnonzero(rng.random(len(text)) < _ODD_SHARE):
        text[row] = f" {text[row].encode().upper().decode()}  "
    return text
