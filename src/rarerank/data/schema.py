"""A table's columns as learnt at fit, so that later tables are read the same way."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from rarerank.data.cells import as_level, level_key
from rarerank.data.column import UNREAD_KINDS, UNSEEN, Column
from rarerank.data.frames import STORED_INDEX, as_table, column_labels, column_names, columns_of, is_sparse, rows_of
from rarerank.data.free_text import text_reading
from rarerank.data.head import RawTable
from rarerank.data.inference import LONG_NUMBER, infer_columns, is_plainly_category, match_columns
from rarerank.data.letter_case import case_tells_classes_apart
from rarerank.data.parsing import BOOLEAN
from rarerank.data.places import FramePlace
from rarerank.data.series import as_array, is_text
from rarerank.data.settings import SETTINGS
from rarerank.errors import RareRankError, listing, warn
from rarerank.runtime.forks import Forked
from rarerank.runtime.records import require

__all__ = ["UNSEEN", "Column", "Schema", "frame_columns"]


@dataclass(frozen=True)
class Schema:
    """Reads a table into a float matrix: dates as days since 1970, text as level codes, gaps as NaN."""

    columns: tuple[Column, ...]  # those of the matrix, in which a column of lists has one for each element
    named: bool  # Columns are matched by name where the new table has names too, and otherwise by position.

    def __post_init__(self) -> None:
        require(0 < len(self.columns) == len(set(self.names)), "the columns' names are not distinct")

    @classmethod
    def learn(
        cls,
        table: Any,
        classes: np.ndarray | None = None,
        words: Sequence[str | int] | None = None,
        known: Mapping[str, Column] | None = None,
    ) -> Self:
        """`classes`, a code for each row, show where spellings that differ in case must stay apart.

        `words` are the names or positions of columns of free text. The kind and spelling of `known` columns is settled.
        """
        table = as_table(table)
        names = _own_names(table)
        wordy = _named(words, names) if words else set()
        if _is_matrix(table) and not wordy:
            return cls(tuple(map(Column.of_numbers, names)), named=False)
        found, columns = frame_columns(table, known, wordy), []
        for name, cells in zip(names, columns_of(table, range(len(names))), strict=True):
            column = _as_words(found[name], cells) if name in wordy else found[name]
            column = Column(name, "identifier") if name.startswith(STORED_INDEX) else column
            columns += [_with_levels(column, cells, classes)] if column.kind == "text" else column.elements()
        return cls(tuple(columns), named=column_names(table) is not None)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def sources(self) -> list[str]:
        """The names of the training table's own columns."""
        return list(dict.fromkeys(column.source for column in self.columns))

    @cached_property
    def is_text(self) -> np.ndarray:
        return np.array([column.kind == "text" for column in self.columns])

    @cached_property
    def word_columns(self) -> list[int]:
        return [at for at, column in enumerate(self.columns) if column.kind == "words" or column.words]

    @cached_property
    def needed(self) -> list[int]:
        """The columns that are read."""
        return [position for position, column in enumerate(self.columns) if column.kind not in UNREAD_KINDS]

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """The columns that a new table must have, by name. A column of lists is one."""
        needed = (self.columns[position] for position in self.needed)
        firsts = {column.source: column for column in needed}
        return {name: replace(one, name=name, element=None) if one.length else one for name, one in firsts.items()}

    @cached_property
    def _takes_matrices(self) -> bool:
        kinds = ("number", *UNREAD_KINDS)
        return all(one.kind in kinds and not (one.gap_values or one.origin or one.length) for one in self.columns)

    def without(self, positions: Iterable[int], kind: str = "identifier") -> Self:
        """With these columns marked as one of the kinds that are never read."""
        columns = list(self.columns)
        for position in positions:
            old = columns[position]
            columns[position] = Column(old.name, kind, length=old.length, element=old.element)
        return type(self)(tuple(columns), self.named)

    def read(self, table: Any, first_row: int = 0) -> Any:
        """A float array or a sparse matrix comes back as it is; all else becomes a column-major float64 array."""
        table = as_table(table)
        if _is_matrix(table) and table.shape[1] == len(self.columns) and self._takes_matrices:
            return table if table.dtype in (np.float32, np.float64) else table.astype(np.float64)
        positions = self.positions(table)
        # A few rows are far quicker to convert cell by cell than column by column.
        is_few = 0 < table.shape[0] <= SETTINGS.few_rows
        if is_few and (matrix := self._by_cells(table, positions)) is not None:
            return matrix
        try:
            return self._by_columns(table, positions, first_row)
        except Forked:
            if (matrix := self._by_cells(table, positions)) is None:
                raise
            return matrix

    def _by_cells(self, table: Any, positions: list[int]) -> np.ndarray | None:
        """None if a cell needs a parser or a refusal."""
        if is_sparse(table) or (isinstance(table, np.ndarray) and table.dtype.kind != "O"):
            return None
        matrix = np.zeros((table.shape[0], len(self.columns)), order="F")
        pairs = [(self.columns[own], at) for own, at in zip(self.needed, positions, strict=True)]
        with suppress(ValueError, TypeError, OverflowError):
            matrix[:, self.needed] = [[column.convert(row[at]) for column, at in pairs] for row in rows_of(table)]
            return matrix
        return None

    def _by_columns(self, table: Any, positions: list[int], first_row: int) -> np.ndarray:
        matrix, cells = np.zeros((table.shape[0], len(self.columns)), order="F"), self._cells(table, positions)
        matched = self._matched(cells, first_row)
        for name, own in groupby(self.needed, lambda position: self.columns[position].source):
            read = matched[name].read(cells[name], first_row)
            for position in own:
                element = self.columns[position].element
                matrix[:, position] = read if element is None else read[:, element]
        return matrix

    def typed(self, table: Any, first_row: int = 0) -> pl.DataFrame:
        """The needed columns under their names at fit, as polars numbers, dates and strings, with null for a gap."""
        table = as_table(table)
        cells, place = self._cells(table, self.positions(table)), FramePlace(first_row)
        return pl.DataFrame(
            {name: one.typed(cells[name], place) for name, one in self._matched(cells, first_row).items()}
        )

    def spread(self, typed: pl.DataFrame) -> pl.DataFrame:
        """From a typed frame of all the `sources`, one with a column for each of `columns`."""
        if self.sources == self.names:
            return typed
        cells = {name: typed.get_column(name) for name in self.sources}
        return pl.DataFrame(
            {
                one.name: cells[one.source].arr.get(one.element or 0)
                if cells[one.source].dtype == pl.Array
                else cells[one.source]
                for one in self.columns
            }
        )

    def texts(self, table: Any) -> dict[int, pl.Series]:
        """The strings of each column that is read as free text, by position."""
        if not self.word_columns:
            return {}
        table = as_table(table)
        own = dict(zip(self.needed, self.positions(table), strict=True))
        cells = columns_of(table, [own[position] for position in self.word_columns])
        return {at: self.columns[at].typed(one, FramePlace()) for at, one in zip(self.word_columns, cells, strict=True)}

    def _cells(self, table: Any, positions: list[int]) -> dict[str, Any]:
        own = {self.columns[needed].source: at for needed, at in zip(self.needed, positions, strict=True)}
        return dict(zip(own, columns_of(table, list(own.values())), strict=True))

    def _matched(self, cells: Mapping[str, Any], first_row: int) -> dict[str, Column]:
        """The inputs, in the spelling of this table where it holds numbers or dates as text."""
        spelt = {
            name: one for name, one in self.inputs.items() if one.kind in ("number", "date") and is_text(cells[name])
        }
        return self.inputs | match_columns(RawTable.in_memory(cells, first_row), spelt) if spelt else self.inputs

    def select(self, table: Any) -> Any:
        """The table's own columns, in the order they had at fit and without those that are never read."""
        positions = list(dict.fromkeys(self.positions(table)))
        if positions == list(range(table.shape[1])):
            return table
        return table.iloc[:, positions] if hasattr(table, "iloc") else table[:, positions]

    @cached_property
    def _positions_at_fit(self) -> list[int]:
        found = {name: position for position, name in enumerate(self.sources)}
        return [found[self.columns[position].source] for position in self.needed]

    def positions(self, table: Any) -> list[int]:
        """Where the table holds each needed column."""
        if (given := column_labels(table)) == self.sources:
            return self._positions_at_fit
        labels = [str(label) for label in given]
        own = self.sources if self.named or not labels else [str(at) for at in range(len(self.sources))]
        # pandas' numbered columns have no names, but may still be reordered.
        if not (self.named and column_names(table)) and not (len(labels) == len(own) and set(labels) == set(own)):
            if (width := table.shape[1]) != len(own):
                raise RareRankError(
                    f"X has {width} features, but RareClassifier is expecting {len(own)} features as input."
                )
            return self._positions_at_fit
        found = {label: position for position, label in enumerate(labels)}
        wanted = [own[position] for position in self._positions_at_fit]
        if missing := [name for name in dict.fromkeys(wanted) if name not in found]:
            raise RareRankError(f"The table lacks columns that the model was fitted on: {listing(missing)}.")
        return [found[name] for name in wanted]


def frame_columns(table: Any, known: Mapping[str, Column] | None = None, text: Iterable[str] = ()) -> dict[str, Column]:
    """The kind and spelling of each column of a table in memory, as `Schema.learn` takes them for a sample of it."""
    if _is_matrix(table):
        return {}
    names, known = _own_names(table), known or {}
    unknown = {at: name for at, name in enumerate(names) if name not in known}
    cells = dict(zip(unknown.values(), columns_of(table, list(unknown)), strict=True))
    found = {name: column for name, one in cells.items() if (column := _plain_column(name, one))}
    found |= infer_columns(RawTable.in_memory(cells), [name for name in cells if name not in found], text=set(text))
    return {name: known.get(name) or found[name] for name in names}


def _plain_column(name: str, cells: Any) -> Column | None:
    """The usual columns need little looking at. That keeps wide tables quick, and needs no polars in a fork."""
    if (array := as_array(cells)) is None:
        return Column(name, "text") if is_text(cells) and is_plainly_category(cells) else None
    if array.dtype.kind == "M":
        return Column(name, "date", zone="none")
    if array.dtype.kind == "b":
        return Column(name, "number", unit=BOOLEAN)
    return Column.of_numbers(name) if _holds_numbers(array) else None


def _own_names(table: Any) -> list[str]:
    return column_names(table) or [f"x{position}" for position in range(table.shape[1])]


def _named(wanted: Sequence[str | int], names: list[str]) -> set[str]:
    wanted = [wanted] if isinstance(wanted, str) else wanted
    found = {names[one] if isinstance(one, int) and 0 <= one < len(names) else str(one) for one in wanted}
    if unknown := sorted(found.difference(names)):
        raise RareRankError(f"words names {listing(unknown)}, but the table's columns are {listing(names, 30)}.")
    return found


def _is_matrix(table: Any) -> bool:
    return table.dtype.kind in "biuf" if is_sparse(table) else isinstance(table, np.ndarray) and _holds_numbers(table)


def _holds_numbers(array: np.ndarray) -> bool:
    """Whether an array is of numbers that floats hold exactly, to judge by its first rows."""
    if array.dtype.kind not in "biuf":
        return False
    head = array[: SETTINGS.sample_rows]
    return array.dtype.kind == "f" or -LONG_NUMBER < int(head.min(initial=0)) <= int(head.max(initial=0)) < LONG_NUMBER


def _as_words(column: Column, cells: Any) -> Column:
    column = Column(column.name, "words", gap_words=column.gap_words)
    is_both = text_reading(column.typed(cells, FramePlace()), forced=True) == "both"
    return replace(column, kind="text", words=True) if is_both else column


def _with_levels(column: Column, cells: Any, classes: np.ndarray | None) -> Column:
    spellings = {level for value in column.distinct(cells).values if (level := as_level(value)) is not None}
    levels = sorted(
        (level for level in spellings if level.lower() not in column.text_gaps),
        key=lambda level: (level_key(level), level),
    )
    column = replace(column, levels=tuple(levels))
    twins = next((twins for twins in pairwise(levels) if level_key(twins[0]) == level_key(twins[1])), None)
    if twins is None:
        return column
    cased = replace(column, cased=True)
    exact, folded = (np.nan_to_num(way.read(cells), nan=-1).astype(np.int64) for way in (cased, column))
    if classes is not None and case_tells_classes_apart(exact, folded, classes):
        return cased
    if not column.words:
        warn(f"In column {column.name!r}, spellings such as {twins[0]!r} and {twins[1]!r} count as one level.")
    return column
