"""The formats that are read whole: workbooks, ARFF and KEEL."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any

import polars as pl

from rarerank.data.files.layout import HEAD_ROWS, find_header
from rarerank.data.files.names import fold, header_names
from rarerank.data.files.source import PART_ROWS, File, Source
from rarerank.errors import RareRankError, listing, warn


class _InMemory(Source):
    _frame: pl.DataFrame

    def parts(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        return self._frame[columns].iter_slices(PART_ROWS)


class Workbook(_InMemory):
    is_grid = True

    def __init__(self, file: File, sheet: str | None, header_row: int | None) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self.file = file
        with file.binary() as stream, file.reading(CalamineError):
            book = CalamineWorkbook.from_filelike(stream)
            rows = _choose_sheet(book, sheet, file.name).to_python(skip_empty_area=False)
        head = [[_spell(cell) for cell in row] for row in rows[: HEAD_ROWS + (header_row or 0)]]
        header = find_header(head, file.name, header_row)
        columns = [column for column in zip(*rows[header:], strict=True) if any(cell != "" for cell in column)]
        self.columns = header_names([_spell(column[0]) for column in columns], file.name)
        self._frame = pl.DataFrame([_series(column[1:]) for column in columns], self.columns, orient="col")


def _choose_sheet(book: Any, wanted: str | None, file: str) -> Any:
    names = book.sheet_names
    if wanted is not None:
        for name in names:
            if fold(name) == fold(wanted):
                return book.get_sheet_by_name(name, load_merged_cells=False)
        raise RareRankError(f"{file} has no sheet {wanted!r}. Its sheets are {listing(names)}.")
    # A sheet of one column or one row holds notes.
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets[:1]
    if not tables:
        raise RareRankError(f"{file} is empty.")
    if len(tables) > 1:
        others = listing(sheet.name for sheet in tables[1:])
        warn(f"Read the sheet {tables[0].name!r} of {file}, and not {others}. Choose another with --sheet.")
    return tables[0]


def _series(cells: Sequence[Any]) -> pl.Series:
    """A column keeps its cells' type if they share one, and is text otherwise."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = {type(value) for value in values if value is not None}
    if kinds and kinds <= {int, float}:
        numbers = pl.Series(values, dtype=pl.Float64, strict=False)
        return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers
    if kinds == {date, datetime}:
        return pl.Series([datetime.combine(value, time()) if type(value) is date else value for value in values])
    if len(kinds) == 1:
        return pl.Series(values)
    return pl.Series([_spell(cell) or None for cell in cells], dtype=pl.String)


def _spell(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


class Arff(_InMemory):
    """KEEL is ARFF with ranges, lists of inputs and outputs, and <null>."""

    usual_decimal = "."

    def __init__(self, file: File) -> None:
        import arff

        self.file = file
        with file.text() as stream:
            text = stream.read()
        text = re.sub(r"(?im)^@(inputs?|outputs?)\b.*$", "", text).replace("<null>", "?")
        attribute = r"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)"""
        # Numbers and dates are taken as strings, which keeps their spelling.
        text = re.sub(attribute + r"\s+(real|integer|numeric|date)\b.*$", r"@attribute \1 string", text)
        text = re.sub(attribute + r"\s*\{", r"@attribute \1 {", text)
        with file.reading(arff.ArffException, ValueError):
            content = arff.loads(text)
        self.columns = header_names([name for name, _ in content["attributes"]], file.name)
        self.declared_text = frozenset(name for name, kind in content["attributes"] if isinstance(kind, list))
        self._frame = pl.DataFrame(content["data"], dict.fromkeys(self.columns, pl.String), orient="row")
