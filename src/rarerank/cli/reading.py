"""Open users' tables and models, and match the one to the other."""

from collections.abc import Sequence

import polars as pl

from rarerank.cli.options import Reading
from rarerank.data.files.table import Table, open_table
from rarerank.data.formats import GAPS, TEXT_GAPS, ColumnFormat, without_gaps
from rarerank.data.inference import Hints, match_formats
from rarerank.data.schema import Column
from rarerank.errors import RareRankError, listing, warn
from rarerank.model.file import load_model
from rarerank.model.model import Model


def open_file(path: str, reading: Reading) -> Table:
    return open_table(
        path, encoding=reading.encoding, separator=reading.separator, sheet=reading.sheet, header_row=reading.header_row
    )


def hints_of(reading: Reading, text: Sequence[str] = ()) -> Hints:
    return Hints(text, reading.missing or (), reading.decimal, reading.date_format)


def open_model(path: str, goal: str | None = None) -> Model:
    model = load_model(path)
    return model if goal is None else model.with_goal(goal)


def formats_for(model: Model, table: Table, reading: Reading, others: Sequence[str] = ()) -> dict[str, ColumnFormat]:
    """How to read `table` into the model's columns, in their order. `others` are known not to be among them."""
    columns = model.schema.columns
    formats = getattr(model, "formats", ()) or [_format_of(column) for column in columns]
    stored = {
        name: ColumnFormat("empty") if column.kind == "identifier" else format
        for name, column, format in zip(_names(model, table, others), columns, formats, strict=True)
    }
    if not getattr(model, "formats", ()):  # in Python, booleans count as numbers
        first = next(table.raw_parts())
        for name, own in table.locate(stored).items():
            if stored[name].kind == "number" and _spells_booleans(first[own]):
                stored[name] = ColumnFormat("boolean")
    return match_formats(table, stored, hints_of(reading))


def _format_of(column: Column) -> ColumnFormat:
    """For a model trained in Python, where a word such as NA may have been a level."""
    if column.kind in ("identifier", "constant"):
        return ColumnFormat("empty")
    kind = "boolean" if column.unit == "true or false" else "text" if column.kind == "words" else column.kind
    levels = tuple({level.lower() for level in column.levels} & set(TEXT_GAPS))
    return ColumnFormat(kind, column.decimal, column.unit, column.date_format, column.gap_words, levels)


def _names(model: Model, table: Table, others: Sequence[str]) -> list[str]:
    names = model.schema.names
    if model.schema.named or set(names) <= set(table.columns):
        return names
    own = [name for name in table.columns if name not in others]
    if len(own) != len(names):
        raise RareRankError(
            f"The model was fitted on {len(names)} columns without names, and {table.name} has {len(own)}. "
            f"Give it just those, in the same order, or name them {listing(names, 3)}"
        )
    warn(f"The model's columns have no names, so those of {table.name} are taken in order.")
    return own


def _spells_booleans(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    words = without_gaps(cells.drop_nulls().head(1000), GAPS).drop_nulls().str.to_lowercase()
    return len(words) > 0 and bool(words.is_in(["true", "false"]).all())
