"""A file's columns as typed values, part by part."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from rarerank.data.column import Column
from rarerank.data.files.names import find_columns, fold
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Given, Table, open_like, open_table
from rarerank.data.head import RawTable
from rarerank.data.inference import common_decimal, infer_columns, match_columns
from rarerank.data.schema import Schema
from rarerank.errors import RareRankError, listing, warn


class TableFile:
    """A file with the command line's options for reading it, as in `TableFile("claims.csv", decimal=",")`.

    `text` names the columns that are categories whatever they hold, and `drop` those not to learn from.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, text: Sequence[str] = (), drop: Sequence[str] = (), **reading: Any
    ) -> None:
        self.path, self.reading = path, Reading(**reading)
        self.text, self.drop = ((names,) if isinstance(names, str) else tuple(names) for names in (text, drop))

    @classmethod
    def of(cls, given: Any) -> "TableFile | None":
        """None for anything but a path."""
        return cls(given) if isinstance(given, str | os.PathLike) else given if isinstance(given, cls) else None

    def open(self) -> Table:
        return open_table(self.path, self.reading)


@dataclass(frozen=True)
class TypedFile:
    """Some columns of a file, and how each is read. It can be sent to another process."""

    table: Table
    columns: dict[str, Column]  # by the names that they get, in order
    own: dict[str, str]  # the file's name for each. The others read as missing values.

    @classmethod
    def to_learn(cls, table: Table, names: Sequence[str], reading: Reading, text: Collection[str] = ()) -> Self:
        """`names` are the file's own."""
        return cls(table, infer_columns(_raw(table), names, reading, text), {name: name for name in names})

    @classmethod
    def matched(cls, table: Table, stored: Mapping[str, Column], reading: Reading, decimal: str | None = None) -> Self:
        """For columns whose kinds are known. `decimal` is the mark that was named for the training file."""
        return cls._matched(table, stored, find_columns(list(stored), table.columns, table.name), reading, decimal)

    @classmethod
    def for_model(
        cls,
        path: Given,
        reading: Reading,
        schema: Schema,
        remembered: Reading,
        others: Collection[str] = (),
        partial: bool = False,
    ) -> Self:
        """A model's columns, from a file read as given or else as its training file was.

        `others` are known not to be among them. With `partial`, those that the file lacks are left out.
        """
        stored = schema.inputs
        table = open_like(path, reading, remembered, list(stored) if schema.named and not partial else [])
        if partial:
            present = set(map(fold, table.columns))
            return cls.matched(table, {n: stored[n] for n in stored if fold(n) in present}, reading, remembered.decimal)
        if schema.named or set(stored) <= set(table.columns):
            own = find_columns(list(stored), table.columns, table.name)
        else:
            own = _by_position(table, schema, others)
        file = cls._matched(table, stored, own, reading, remembered.decimal)
        return replace(
            file, columns={name: file.columns.get(name) or Column(name, "constant") for name in schema.sources}
        )

    @classmethod
    def _matched(
        cls, table: Table, stored: Mapping[str, Column], own: dict[str, str], reading: Reading, decimal: str | None
    ) -> Self:
        found = match_columns(_raw(table, decimal), {own[name]: stored[name] for name in stored}, reading)
        return cls(table, {name: found[own[name]] for name in stored}, {name: own[name] for name in stored})

    def beside(self, other: Self) -> Self:
        """With the columns of `other` that this lacks."""
        added = [name for name in other.columns if name not in self.own]
        columns, own = {name: other.columns[name] for name in added}, {name: other.own[name] for name in added}
        return replace(self, columns=self.columns | columns, own=self.own | own)

    def only(self, names: Collection[str]) -> Self:
        return replace(
            self, columns={name: self.columns[name] for name in names}, own={name: self.own[name] for name in names}
        )

    def pieces(self) -> list[Self]:
        return [replace(self, table=piece) for piece in self.table.pieces()]

    @cached_property
    def numbers(self) -> list[str]:
        """The file's names for the columns that its reader may parse straight to floats."""
        return [own for name, own in self.own.items() if self.columns[name].is_plain]

    def parts(self, raw: Sequence[str] = ()) -> Iterator[tuple[pl.DataFrame, Place]]:
        """One pass. The columns named in `raw` come last, as they are stored."""
        names = list(dict.fromkeys([*self.own.values(), *raw]))
        for part, place in self.table.placed_parts(names, set(self.numbers).difference(raw)):
            yield pl.DataFrame(self._values(part, place) | {name: part[name] for name in raw}), place

    def whole(self, raw: Sequence[str] = ()) -> pl.DataFrame:
        return pl.concat((part for part, _ in self.parts(raw)), how="vertical_relaxed")

    def typed(self, part: pl.DataFrame, place: Place, to_score: bool = False) -> pl.DataFrame:
        """With `to_score`, categories stay as they are spelt, since a schema finds the level of any spelling."""
        return pl.DataFrame(self._values(part, place, to_score))

    def _values(self, part: pl.DataFrame, place: Place, to_score: bool = False) -> dict[str, pl.Series]:
        """Plain numbers, the bulk of most tables, are cast together."""
        cells = dict(zip(part.columns, part.get_columns(), strict=True))
        plain = {name: cells[name] for name in self.numbers if cells[name].dtype in (pl.String, pl.Float64)}
        if spelt := [one for one in plain.values() if one.dtype == pl.String]:
            numbers = pl.concat(spelt).cast(pl.Float64, strict=False)
            for at, one in enumerate(spelt):
                plain[one.name] = numbers.slice(at * part.height, part.height)
        typed = {}
        for name, column in self.columns.items():
            own = self.own.get(name)
            if own is None:
                typed[name] = pl.Series(dtype=pl.Float64).clear(part.height)
            elif own in plain and plain[own].null_count() == cells[own].null_count():
                typed[name] = plain[own]
            elif to_score and column.kind == "text" and not column.gap_words and cells[own].dtype == pl.String:
                typed[name] = cells[own]
            else:
                typed[name] = column.typed(cells[own], place)
        return typed


def dialect_of(table: Table, reading: Reading) -> tuple[str, str]:
    """The separator and the decimal mark for CSV that is to look like `table`."""
    if table.source.separator is None:
        return ",", "."
    if table.source.separator == ",":
        return ",", reading.decimal or "."
    return table.source.separator, reading.decimal or common_decimal(next(table.placed_parts())[0].head(1000))


def _raw(table: Table, decimal: str | None = None) -> RawTable:
    source = table.source

    def parts(names: Sequence[str]) -> Iterator[tuple[dict[str, pl.Series], Place]]:
        for part, place in table.placed_parts(names):
            yield dict(zip(part.columns, part.get_columns(), strict=True)), place

    return RawTable(parts, source.declared_text, decimal or source.usual_decimal, table.name)


def _by_position(table: Table, schema: Schema, others: Collection[str]) -> dict[str, str]:
    names, taken = schema.sources, set(map(fold, others))
    own = [name for name in table.columns if fold(name) not in taken]
    if len(own) != len(names):
        raise RareRankError(
            f"The model was fitted on {len(names)} columns without names, and {table.name} has {len(own)}. "
            f"Give it just those, in the same order, or name them {listing(names, 3)}"
        )
    warn(f"The model's columns have no names, so those of {table.name} are taken in order.")
    return dict(zip(names, own, strict=True))
