"""rarerank fit --pairs."""

from collections.abc import Callable

import numpy as np
import polars as pl

from rarerank.cli.fit import Request
from rarerank.cli.labelled import Roles
from rarerank.cli.options import Reading
from rarerank.cli.reading import hints_of, open_file
from rarerank.data.files.names import fold
from rarerank.data.files.place import Place
from rarerank.data.files.table import Table
from rarerank.data.formats import ColumnFormat, without_gaps
from rarerank.data.inference import infer_formats, match_formats
from rarerank.errors import RareRankError
from rarerank.model.model import Model
from rarerank.pairs.structure import ListedPairs
from rarerank.training.comparisons import fit_comparisons
from rarerank.training.fitting import Options


def fit_pairs(table: Table, reading: Reading, roles: Roles, request: Request, stage: Callable[[str], None]) -> Model:
    listed = open_file(str(request.pairs), Reading(encoding=reading.encoding))
    id_column = None if request.id_column is None else table.find(request.id_column)
    formats = infer_formats(table, roles.features(table, id_column), hints_of(reading, roles.text))
    rows = pl.concat(table.typed_parts(formats), how="vertical_relaxed")
    pairs = _read_pairs(listed, reading, table, id_column, rows.height)
    options = Options(request.ranker, n_jobs=request.jobs, random_state=request.seed)
    model = fit_comparisons(rows, pairs, options, stage)
    return model.with_formats(tuple(formats.values()))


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
    formats = match_formats(listed, {"weight": ColumnFormat("number")}, hints_of(reading))
    weights = pl.concat(part["weight"].cast(pl.Float64) for part in listed.typed_parts(formats))
    _refuse_first(
        ~(weights.is_finite() & (weights >= 0)).fill_null(False), weights, listed, "is not a weight of 0 or more"
    )
    return weights.to_numpy()


def _refuse_first(bad: pl.Series, cells: pl.Series, table: Table, complaint: str) -> None:
    if len(rows := bad.arg_true()):
        value = "" if cells[rows[0]] is None else cells[rows[0]]
        raise RareRankError(f"{_place(table).cell(cells.name, rows[0])}: {value!r} {complaint}.")
