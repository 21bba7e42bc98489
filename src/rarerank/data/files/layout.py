"""Where the table lies in a grid that a person laid out: below a title, among empty rows, above a total."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from rarerank.data.files.names import fold
from rarerank.data.files.place import Place
from rarerank.errors import RareRankError, warn

HEAD_ROWS = 50
_TOTALS = {"total", "totals", "grandtotal", "sum"}


def find_header(rows: Sequence[Sequence[str]], file: str, header_row: int | None) -> int:
    """The index of the first row that is about as full as the fullest. Titles and notes fill few cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise RareRankError(f"{file} is empty.")
    if header_row is not None:
        if header_row > len(rows) or not filled[header_row - 1]:
            raise RareRankError(f"--header-row is {header_row}, but {file} has nothing in that row.")
        return header_row - 1
    first = next(index for index, count in enumerate(filled) if count)
    # A column of row numbers often has no name.
    named = [count + (count > 0 and not row[0].strip()) for count, row in zip(filled, rows, strict=True)]
    header = next(index for index, count in enumerate(named) if count >= 0.75 * max(filled))
    if header == first or 2 * sum(map(_looks_numeric, rows[header])) >= filled[header]:
        return first
    warn(f"Took row {header + 1} of {file} as the header and left out the rows above. If wrong, use --header-row.")
    return header


def data_rows(parts: Iterable[tuple[pl.DataFrame, Place]]) -> Iterator[tuple[pl.DataFrame, Place]]:
    """The parts without their empty rows. A closing row of totals is refused."""
    last = None
    for part, place in parts:
        if _is_blank(part.to_series()).any():
            filled = ~pl.DataFrame([_is_blank(column) for column in part]).fold(lambda a, b: a & b)
            part, place = part.filter(filled), replace(place, filled=filled)
        last = (part, place) if part.height else last
        yield part, place
    if last is not None:
        _refuse_totals(*last)


def _refuse_totals(part: pl.DataFrame, place: Place) -> None:
    cells = {name: cell for name, cell in part.row(-1, named=True).items() if cell is not None and str(cell).strip()}
    name, word = next(iter(cells.items()))
    if fold(str(word)).rstrip(":") in _TOTALS and (part[name] == word).sum() == 1:
        raise RareRankError(
            f"Row {place.rows[-1]}, the last of {place.file}, starts with {word!r} and looks like totals. Delete it."
        )


def _looks_numeric(cell: str) -> bool:
    return re.fullmatch(r"\s*[-+]?\d[\d.,]*\s*", cell) is not None


def _is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == "" if column.dtype == pl.String else column.is_null()
