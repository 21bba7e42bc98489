"""rarerank fit --pairs."""

from dataclasses import replace

import numpy as np
import polars as pl

from rarerank.data.column import Column
from rarerank.data.files.names import fold
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Table, open_table
from rarerank.data.parsing import without_gaps
from rarerank.data.sources.files import TypedFile
from rarerank.data.sources.labelled import Roles
from rarerank.data.sources.parts import Part
from rarerank.errors import RareRankError
from rarerank.model.model import Model
from rarerank.pairs.structure import ListedPairs
from rarerank.training.comparisons import fit_comparisons
from rarerank.training.fitting import Options, Progress


def fit_listed(
    table: Table, roles: Roles, path: str, id_column: str | None, options: Options, stage: Progress
) -> Model:
    """The comparisons in `path` name the table's rows by `id_column`, or else by number."""
    reading = table.reading
    listed = open_table(path, Reading(encoding=reading.encoding))
    id_column = None if id_column is None else table.find(id_column)
    text, words = ([table.find(name) for name in names] for names in (roles.text, roles.words))
    file = TypedFile.to_learn(table, roles.features(table, id_column), reading, {*text, *words})
    rows = Part(file.whole(), None, columns=file.columns)
    pairs = _read_pairs(listed, reading, table, id_column, rows.table.height)
    return replace(fit_comparisons(rows, pairs, replace(options, words=words), stage), reading=reading)


def _read_pairs(listed: Table, reading: Reading, table: Table, id_column: str | None, n_rows: int) -> ListedPairs:
    if id_column is None:
        keys = _place(table).rows.cast(pl.String)
        unknown = f"is not a row of {table.name}, which has rows 1 to {keys[-1]}. To name rows by a column, use --id"
    else:
        keys, unknown = _keys(table, id_column), f"is not in column {id_column!r} of {table.name}"
        _refuse_first(
            keys.is_null() | ~keys.is_first_distinct(), keys, table, "is blank or repeated, so it names no row"
        )
    positions = []
    for end in ("winner", "loser"):
        names = _keys(listed, listed.find(end))
        if names.is_empty():
            raise RareRankError(f"{listed.name} lists no comparisons.")
        positions.append(names.replace_strict(keys, pl.int_range(n_rows, eager=True), default=None))
        _refuse_first(positions[-1].is_null(), names, listed, unknown)
    _refuse_first(positions[0] == positions[1], names, listed, "is set against itself")
    return ListedPairs.of(positions[0].to_numpy(), positions[1].to_numpy(), n_rows, _weights(listed, reading))


def _place(table: Table) -> Place:
    """Of all the rows, numbered through a folder's files."""
    return Place(table.name, 0, pl.concat(place.filled for _, place in table.placed_parts(table.columns[:1])))


def _keys(table: Table, column: str) -> pl.Series:
    return pl.concat(without_gaps(part[column], [""]) for part in table.raw_parts([column]))


def _weights(listed: Table, reading: Reading) -> np.ndarray | None:
    if "weight" not in map(fold, listed.columns):
        return None
    weights = TypedFile.matched(listed, {"weight": Column("weight", "number")}, reading).whole()["weight"]
    _refuse_first(
        ~(weights.is_finite() & (weights >= 0)).fill_null(False), weights, listed, "is not a weight of 0 or more"
    )
    return weights.to_numpy()


def _refuse_first(bad: pl.Series, cells: pl.Series, table: Table, complaint: str) -> None:
    if len(rows := bad.arg_true()):
        value = "" if cells[rows[0]] is None else cells[rows[0]]
        raise RareRankError(f"{_place(table).cell(cells.name, rows[0])}: {value!r} {complaint}.")
