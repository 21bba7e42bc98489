"""A table's columns as learnt at fit, so that later tables are read the same way."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any, Self

import numpy as np

from rarerank.data.cells import array_as_days, as_days, as_level, as_number, is_gap, kind_of, level_key, meaning
from rarerank.data.frames import Cells, as_table, column_labels, column_names, is_sparse, lone_row, read_columns
from rarerank.data.letter_case import case_tells_classes_apart
from rarerank.errors import RareRankError, listing, warn
from rarerank.runtime.records import require

UNSEEN = -1.0  # the code of a level that was not in the training table


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # "number", "date", "text", or "identifier", which is never read
    levels: tuple[str, ...] = ()  # every spelling seen; those that differ only in case share the first one's code
    cased: bool = False  # unless this is set
    gap_words: tuple[str, ...] = ()  # in lower case: text that the training file's reader took for a gap
    gap_values: tuple[float, ...] = ()  # likewise numbers, such as -999, or dates as days

    def __post_init__(self) -> None:
        require(self.kind in ("number", "date", "text", "identifier"), f"column {self.name!r} is of an unknown kind")

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {self._key(level): code for code, level in reversed(list(enumerate(self.levels)))}

    @cached_property
    def _codes_as_spelt(self) -> dict[str, int]:
        return {level: self._codes[self._key(level)] for level in self.levels}

    @cached_property
    def _levels_by_meaning(self) -> dict[tuple[str, float] | None, str]:
        """Without those that two levels share, as '07' and '007' do."""
        levels = [self.levels[code] for code in self._codes.values()]
        meanings = list(map(meaning, levels))
        counts = Counter(meanings)
        return {meant: level for meant, level in zip(meanings, levels, strict=True) if meant and counts[meant] == 1}

    @cached_property
    def unpadded(self) -> dict[str, str]:
        """The level behind each code whose leading zeros a spreadsheet has dropped, where only one fits."""
        found = {level.lstrip("0") or "0": level for level in self._levels_by_meaning.values() if level.isdigit()}
        return {short: level for short, level in found.items() if short != level}

    def _key(self, level: str) -> str:
        return level if self.cased else level_key(level)

    def level(self, value: Any) -> str | None:
        """A cell as text. A reader may have typed what was text at fit, so 7 finds '007', and a date its ISO form."""
        level = as_level(value)
        if level is None or self._key(level) in self._codes:
            return level
        if level.lower() in self.gap_words:
            return None
        if isinstance(value, str):
            return self.unpadded.get(level, level)
        return self._levels_by_meaning.get(meaning(value), level)

    def code(self, value: Any) -> float:
        if (code := self._codes_as_spelt.get(value)) is not None:
            return code
        return np.nan if (level := self.level(value)) is None else self._codes.get(self._key(level), UNSEEN)

    @property
    def convert(self) -> Callable[[Any], float]:
        return as_number if self.kind == "number" else as_days if self.kind == "date" else self.code

    def read(self, cells: np.ndarray | Cells, first_row: int = 0) -> np.ndarray:
        values = self._converted(cells, first_row)
        return np.where(np.isin(values, self.gap_values), np.nan, values) if self.gap_values else values

    def _converted(self, cells: np.ndarray | Cells, first_row: int) -> np.ndarray:
        if not isinstance(cells, Cells):
            if self.kind == ("date" if cells.dtype.kind == "M" else "number"):
                return array_as_days(cells) if self.kind == "date" else cells
            distinct, codes = np.unique(cells, return_inverse=True)
            cells = Cells(list(distinct) if cells.dtype.kind == "M" else distinct.tolist(), codes)
        converted, unreadable = np.full(len(cells.values), np.nan), []
        for code in _codes_in_use(cells):
            try:
                converted[code] = self.convert(cells.values[code])
            except (ValueError, TypeError, OverflowError):
                unreadable.append(code)
        if unreadable:
            row = int(np.isin(cells.codes, unreadable).argmax())
            raise RareRankError(
                f"Column {self.name!r} holds {self.kind}s, but row {first_row + row + 1} (counting from 1) holds "
                f"{cells.values[cells.codes[row]]!r}."
            )
        return converted[cells.codes]


@dataclass(frozen=True)
class Schema:
    """Reads a table into a float matrix: dates as days since 1970, text as level codes, gaps as NaN."""

    columns: tuple[Column, ...]
    named: bool  # columns are matched by name where the new table has names too, and otherwise by position

    def __post_init__(self) -> None:
        require(0 < len(self.columns) == len(set(self.names)), "the columns' names are not distinct")

    @classmethod
    def learn(cls, table: Any, classes: np.ndarray | None = None) -> Self:
        """`classes`, a code for each row, show where spellings that differ in case must stay apart."""
        table = as_table(table)
        given = column_names(table)
        names = given or [f"x{position}" for position in range(table.shape[1])]
        if _is_matrix(table):
            return cls(tuple(Column(name, "number") for name in names), named=False)
        columns = read_columns(table, list(range(len(names))), typed=True)
        return cls(tuple(map(_learn_column, names, columns, repeat(classes))), named=given is not None)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def is_text(self) -> np.ndarray:
        return np.array([column.kind == "text" for column in self.columns])

    @cached_property
    def needed(self) -> list[int]:
        """The columns that a new table must have."""
        return [position for position, column in enumerate(self.columns) if column.kind != "identifier"]

    @cached_property
    def _converters(self) -> list[Callable[[Any], float]]:
        return [self.columns[position].convert for position in self.needed]

    @cached_property
    def _all_numbers(self) -> bool:
        return all(self.columns[position].kind == "number" for position in self.needed)

    @cached_property
    def _has_gap_values(self) -> bool:
        return any(column.gap_values for column in self.columns)

    def without(self, identifiers: list[int]) -> Self:
        columns = list(self.columns)
        for position in identifiers:
            columns[position] = Column(columns[position].name, "identifier")
        return type(self)(tuple(columns), self.named)

    def read(self, table: Any, first_row: int = 0) -> Any:
        """A float array or a sparse matrix comes back as it is; all else becomes a column-major float64 array."""
        table = as_table(table)
        positions = self.positions(table)
        if _is_matrix(table) and self._all_numbers and not self._has_gap_values:
            return table if table.dtype in (np.float32, np.float64) else table.astype(np.float64)
        matrix = np.zeros((table.shape[0], len(self.columns)), order="F")
        if not self._has_gap_values and (row := lone_row(table)) is not None:
            with suppress(ValueError, TypeError, OverflowError):  # reading by columns then words the error
                matrix[0, self.needed] = [read(row[at]) for read, at in zip(self._converters, positions, strict=True)]
                return matrix
        cells = read_columns(table.toarray() if is_sparse(table) else table, positions)
        for position, column_cells in zip(self.needed, cells, strict=True):
            matrix[:, position] = self.columns[position].read(column_cells, first_row)
        return matrix

    def select(self, table: Any) -> Any:
        """The table's own columns, in the order they had at fit and without the identifiers."""
        positions = self.positions(table)
        if positions == list(range(table.shape[1])):
            return table
        return table.iloc[:, positions] if hasattr(table, "iloc") else table[:, positions]

    def positions(self, table: Any) -> list[int]:
        """Where the table holds each needed column."""
        if (given := column_labels(table)) == self.names:
            return self.needed
        labels = [str(label) for label in given]
        own = self.names if self.named or not labels else [str(at) for at in range(len(self.columns))]
        # pandas' numbered columns have no names, but may still be reordered.
        if not (self.named and column_names(table)) and not (len(labels) == len(own) and set(labels) == set(own)):
            if (width := table.shape[1]) != len(self.columns):
                raise RareRankError(
                    f"X has {width} features, but RareClassifier is expecting {len(self.columns)} features as input."
                )
            return self.needed
        found = {label: position for position, label in enumerate(labels)}
        wanted = [own[position] for position in self.needed]
        if missing := [name for name in wanted if name not in found]:
            raise RareRankError(f"The table lacks columns that the model was fitted on: {listing(missing)}.")
        return [found[name] for name in wanted]


def _is_matrix(table: Any) -> bool:
    return (isinstance(table, np.ndarray) or is_sparse(table)) and table.dtype.kind in "biuf"


def _codes_in_use(cells: Cells) -> list[int]:
    if len(cells.values) == 1:
        return [0]
    used = np.zeros(len(cells.values), dtype=bool)
    used[cells.codes] = True
    return np.flatnonzero(used).tolist()


def _learn_column(name: str, cells: np.ndarray | Cells, classes: np.ndarray | None) -> Column:
    if not isinstance(cells, Cells):
        return Column(name, "date" if cells.dtype.kind == "M" else "number")
    values = [value for code in _codes_in_use(cells) if not is_gap(value := cells.values[code])]
    kinds = {kind_of(value) for value in values}
    if kinds in ({"number"}, {"date"}) and not cells.is_text:
        return Column(name, kinds.pop())
    if (words := _words_among_numbers(values)) is not None:
        fractions = any(value not in words and as_number(value) % 1 > 0 for value in values)
        if not cells.is_text and (fractions or "number" in kinds):
            return Column(name, "number")  # reading it then refuses the words, by row
        if words or fractions:
            apart = f" apart from {listing(words)}" if words else ""
            warn(f"Column {name!r} is read as text, though it holds only numbers{apart}.")
    levels = {level for value in values if (level := as_level(value)) is not None}
    column = Column(name, "text", tuple(sorted(levels, key=lambda level: (level_key(level), level))))
    if len(column._codes) == len(levels):
        return column
    cased = replace(column, cased=True)
    spellings, folded = (np.nan_to_num(way.read(cells), nan=-1).astype(np.int64) for way in (cased, column))
    if classes is not None and case_tells_classes_apart(spellings, folded, classes):
        return cased
    one, other = next(twins for twins in pairwise(column.levels) if level_key(twins[0]) == level_key(twins[1]))
    warn(f"In column {name!r}, spellings such as {one!r} and {other!r} count as one level.")
    return column


def _words_among_numbers(values: list[Any]) -> list[Any] | None:
    """The stray words, where the distinct values are many numbers and at most two others."""
    words = []
    for value in values:
        try:
            as_number(value)
        except (ValueError, TypeError, OverflowError):
            words.append(value)
            if len(words) > 2:
                return None
    return words if len(values) > 20 else None
