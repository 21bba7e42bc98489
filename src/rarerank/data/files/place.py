"""Where a part of a table lies in its file."""

from dataclasses import dataclass
from typing import Self

import polars as pl


@dataclass(frozen=True, eq=False)
class Place:
    """Rows of empty cells are left out of a part, but keep their numbers."""

    file: str
    rows_before: int
    filled: pl.Series  # for each row that the part spans, whether it is in the part
    is_last: bool = False  # known only where a footer could follow
    is_verbatim: bool = False  # each line of the text was one whole row, so the lines can be copied as they are

    @classmethod
    def of(cls, file: str, rows_before: int, n_rows: int, **facts: bool) -> Self:
        return cls(file, rows_before, pl.repeat(True, n_rows, eager=True), **facts)

    @property
    def rows(self) -> pl.Series:
        """The number of each of the part's rows, counting from 1."""
        return self.filled.arg_true().cast(pl.Int64) + self.rows_before + 1

    def cell(self, column: str, index: int) -> str:
        return f"Column {column!r}, row {self.rows[index]} of {self.file}"

    def with_empty_rows(self, part: pl.DataFrame) -> pl.DataFrame:
        if self.filled.all():
            return part
        positions = (self.filled.cum_sum().cast(pl.Int64) - 1).set(~self.filled, None)
        return pl.DataFrame([cells.extend_constant(None, 1).gather(positions) for cells in part])
