"""The first values of each column of a file or a frame, from which its kind and spelling are inferred."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from rarerank.data.column import Column
from rarerank.data.parsing import as_text
from rarerank.data.places import FramePlace, Place
from rarerank.data.sample import Sample, counted, plain_samples
from rarerank.data.series import as_series, is_categorical
from rarerank.data.settings import SETTINGS

Parts = Iterable[tuple[Mapping[str, pl.Series], Place]]


@dataclass(frozen=True)
class RawTable:
    """A table's cells as they are stored."""

    parts: Callable[[Sequence[str]], Parts]  # Each call reads these columns afresh, from the first row.
    stored_text: Collection[str]  # the columns whose strings the table itself says are not numbers
    usual_decimal: str = "."  # the decimal mark that the table's format suggests, if any
    file: str | None = None

    @classmethod
    def in_memory(cls, columns: Mapping[str, Any], first_row: int = 0) -> Self:
        """From each column of a frame, in any library."""

        def part(cells: Any, start: int) -> pl.Series:
            series = as_series(getattr(cells, "iloc", cells)[start : start + SETTINGS.sample_rows])
            return as_text(series).cast(pl.Categorical) if is_categorical(cells) else series

        def parts(names: Sequence[str]) -> Parts:
            for start in range(0, len(columns[names[0]]) or 1, SETTINGS.sample_rows):
                yield {name: part(columns[name], start) for name in names}, FramePlace(first_row + start)

        return cls(parts, columns.keys())

    def first_cell(self, name: str, value: str) -> str:
        """Where a column first holds this value."""
        found = ((place, (as_text(part[name]) == value).arg_true()) for part, place in self.parts([name]))
        return next(place.cell(name, rows[0]) for place, rows in found if len(rows))


class Head:
    """Takes a table's first rows, and reads on for the columns that these leave in doubt."""

    def __init__(
        self, table: RawTable, columns: Mapping[str, Column], unknown: Collection[str], has_order: bool
    ) -> None:
        """The kinds of the `unknown` columns are yet to be found. `has_order` says that no date can be in doubt."""
        self.stored: dict[str, pl.Series] = {}  # the first cells of each column whose type says what it is
        self.samples: dict[str, Sample] = {}  # the values of the others
        self.first: dict[str, pl.Series] = {}  # the first cells of each unknown column that is not plain numbers
        self._marked: set[str] = set()  # the columns in which a word such as '?' marks a gap
        self._table, self._columns, self._unknown, self._has_order = table, columns, unknown, has_order
        if columns and not self._take_first_rows(list(columns)):
            self._read_on([name for name in columns if self._is_in_doubt(name, 0)])

    def is_stored_digits(self, name: str) -> bool:
        """Any reader would have made numbers of plain digits, so someone has stored these as text on purpose."""
        return name in self._table.stored_text and name not in self._marked and self.samples[name].is_digits

    def _take_first_rows(self, names: list[str]) -> bool:
        """Whether they are the whole table."""
        parts, n_rows = [], 0
        for part, _ in self._table.parts(names):
            parts.append(part)
            if (n_rows := n_rows + len(part[names[0]])) >= SETTINGS.sample_rows:
                break
        cells = {name: _joined([part[name] for part in parts]) for name in names}
        spelt = {
            name: one for name, one in cells.items() if one.dtype == pl.String and not self._columns[name].gap_words
        }
        self.samples |= plain_samples(spelt)
        for name in names:
            if name not in self.samples:
                self._add(name, cells[name])
        return n_rows < SETTINGS.sample_rows

    def _read_on(self, names: list[str]) -> None:
        n_rows = 0
        for part, _ in self._table.parts(names) if names else ():
            taken, n_rows = max(0, SETTINGS.sample_rows - n_rows), n_rows + len(part[names[0]])
            for name in names:
                self._add(name, part[name].slice(taken))
            if not (names := [name for name in names if self._is_in_doubt(name, n_rows)]):
                return

    def _add(self, name: str, cells: pl.Series) -> None:
        column, is_unknown = self._columns[name], name in self._unknown
        if is_unknown and not self.first.get(name, cells[:0]).count():
            self.first[name] = cells
        if cells.dtype not in (pl.String, pl.Null) and (is_unknown or not is_categorical(cells)):
            self.stored[name] = cells
            return
        earlier = self.samples.get(name)
        if earlier and earlier.n_cells >= SETTINGS.enough_values:  # Only values of another sort can settle the doubt.
            cells = cells.filter(~cells.cast(pl.String).str.contains(r"^-?[0-9]*$"))
        if earlier and not cells.count():
            return
        raw = counted(cells)
        values = column.spelt(raw.values)
        if values.has_nulls() and (raw.values.filter(values.is_null()) != "").any():
            self._marked.add(name)
        kept = values.is_not_null()
        values, counts = values.filter(kept), raw.counts[kept.to_numpy()]
        if earlier:
            values, counts = pl.concat([values, earlier.values.alias("")]), np.append(counts, earlier.counts)
        plain = plain_samples({name: values}).get(name)
        most = 2 * SETTINGS.sample_rows
        self.samples[name] = Sample(values[:most], counts[:most], plain.plain if plain else None)

    def _is_in_doubt(self, name: str, n_rows: int) -> bool:
        if name in self.stored:
            return False
        sample = self.samples[name]
        if sample.n_cells < SETTINGS.enough_values:
            return True
        if name in self._unknown and self.is_stored_digits(name):
            return n_rows < SETTINGS.most_rows_of_digits
        return not self._has_order and sample.is_date and sample.orders.disputed is not None


def _joined(parts: list[pl.Series]) -> pl.Series:
    cells = parts[0]
    if any(part.dtype != cells.dtype for part in parts):
        cells = pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()
    elif len(parts) > 1:
        cells = pl.concat(parts)
    return cells if len(cells) <= SETTINGS.sample_rows else cells.head(SETTINGS.sample_rows)
