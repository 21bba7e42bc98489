"""Where training rows come from: a table in memory, a stream of parts, or parts on other machines."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from rarerank.data.column import Column
from rarerank.data.files.reading import Reading
from rarerank.data.frames import stack_rows, take_rows
from rarerank.runtime.threads import parallel_map, row_chunks

Result = TypeVar("Result")
CHANGED = (
    "The table gave other rows, or another order, when it was read again. "
    "If it is a query that samples, joins or groups, write it to a file first."
)
_PART_CELLS = 1 << 21


class Part(NamedTuple):
    """Consecutive rows. The labels and the side columns are one-dimensional NumPy arrays."""

    table: Any
    y: Any
    side: Mapping[str, np.ndarray] = {}  # those that were given, such as "weight", "group" and "time"
    columns: Mapping[str, Column] = {}  # the kinds and spellings that the source has settled, for `Schema.learn`

    @classmethod
    def of(cls, table: Any, y: Any, **side: np.ndarray | None) -> "Part":
        return cls(table, y, {name: column for name, column in side.items() if column is not None})

    @classmethod
    def stacked(cls, parts: Sequence["Part"]) -> "Part":
        y = None if parts[0].y is None else np.concatenate([part.y for part in parts])
        side = {name: np.concatenate([part.side[name] for part in parts]) for name in parts[0].side}
        return cls(stack_rows([part.table for part in parts]), y, side, parts[0].columns)

    @property
    def weights(self) -> np.ndarray | None:
        return self.side.get("weight")

    def take(self, rows: Any) -> "Part":
        table, y = (None if column is None else take_rows(column, rows) for column in (self.table, self.y))
        return Part(table, y, {name: column[rows] for name, column in self.side.items()}, self.columns)


class Source(Protocol):
    """Each pass gives the same rows, perhaps cut into other parts, and the tasks' results in the rows' order."""

    @property
    def width(self) -> int:
        """The table's number of columns."""

    def map_labels(self, task: Callable[[Part], Result]) -> Iterable[Result]:
        """The first pass, in which a part need hold only `y` and `weights`."""

    def map(self, task: Callable[[int, Part], Result]) -> Iterable[Result]:
        """A later pass: `task(first_row, part)` for each whole part."""


@dataclass(frozen=True)
class InMemory:
    whole: Part
    n_jobs: int | None = 1

    @property
    def width(self) -> int:
        return matrix_width(self.whole.columns) or int(self.whole.table.shape[1])

    def map_labels(self, task: Callable[[Part], Result]) -> Iterable[Result]:
        return self._map(lambda _, part: task(part), Part.of(None, self.whole.y, weight=self.whole.weights))

    def map(self, task: Callable[[int, Part], Result]) -> Iterable[Result]:
        return self._map(task, self.whole)

    def _map(self, task: Callable[[int, Part], Result], whole: Part) -> Iterable[Result]:
        n_rows = len(whole.y)
        chunks = row_chunks(n_rows, max(200_000 if n_rows <= 200_000 else 20_000, _PART_CELLS // self.width))
        if len(chunks) <= 1:
            return [task(0, whole)]
        return parallel_map(lambda rows: task(rows.start, whole.take(rows)), chunks, self.n_jobs)


@dataclass(frozen=True)
class Stream:
    """Each call of `parts` or `label_parts` reads the table afresh."""

    parts: Callable[[], Iterable[Part]]
    label_parts: Callable[[], Iterable[Part]]
    width: int

    def map_labels(self, task: Callable[[Part], Result]) -> Iterable[Result]:
        return (task(part) for part in self.label_parts())

    def map(self, task: Callable[[int, Part], Result]) -> Iterable[Result]:
        return (task(first_row, part) for first_row, part in placed(self.parts()))


@dataclass(frozen=True)
class Labelled:
    """A source, with what else is known of the user's table."""

    source: Source
    names: Mapping[str, str]  # those of the columns for "y", "weight", "group" and "time" that have one
    positive: Any = None  # the class to find, if it is settled
    unlabelled: Callable[[], Iterable[Any]] = tuple  # gives the rows that were left out for a blank label
    reading: Reading = field(default_factory=Reading)
    typed_labels: Any = None  # a column of the labels' own type, which may state their order

    def whole(self) -> Part:
        return Part.stacked(list(self.source.map(lambda _, part: part)))


def matrix_width(columns: Mapping[str, Column]) -> int:
    return sum(column.length or 1 for column in columns.values())


def placed(parts: Iterable[Part], first_row: int = 0) -> Iterator[tuple[int, Part]]:
    """Each part that has rows, after the position of its first."""
    for part in parts:
        if len(part.y):
            yield first_row, part
            first_row += len(part.y)
