"""Spreadsheets, read as a person sees them."""

import io
import re
import zipfile
from collections.abc import Collection, Sequence
from datetime import date, datetime, time
from typing import Any
from xml.etree import ElementTree

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from rarerank.data.files.footers import data_rows
from rarerank.data.files.headers import find_header
from rarerank.data.files.names import fold
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.source import File, InMemory, Parts
from rarerank.errors import RareRankError, listing, warn

_FORMULA = re.compile(rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?")


class Workbook(InMemory):
    def __init__(self, file: File, reading: Reading) -> None:
        self.file = file
        with file.binary() as stream, file.reading(CalamineError):
            content = io.BytesIO(stream.read())
            sheet = _choose_sheet(CalamineWorkbook.from_filelike(content), reading.sheet, file.name)
            if zipfile.is_zipfile(content):
                _require_readable(zipfile.ZipFile(content), sheet.name, file.name)
            rows = sheet.to_python(skip_empty_area=False)
        _fill_merged_cells(rows, sheet)
        for _ in range(reading.skip_footer):
            while rows and not _is_filled(rows.pop()):
                pass
        columns = [column for column in zip(*rows, strict=True) if _is_filled(column)]
        n_head = SETTINGS.head_rows + (reading.header_row or 0) + reading.skip_rows
        head = list(zip(*([_spell(cell) for cell in column[:n_head]] for column in columns), strict=True))
        names, first = find_header(head, file.name, reading)
        # A column may hold nothing but a title.
        body = {
            name: cells[first:]
            for name, cells in zip(names, columns, strict=True)
            if _is_filled(cells[max(0, first - 1 - reading.skip_rows) :])
        }
        self.frame = pl.DataFrame({name: _series(cells) for name, cells in body.items()})
        self.columns = list(body)

    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        place = Place.of(self.file.name, 0, self.frame.height, is_last=True)
        return data_rows(iter([(self.frame, place)]), lambda: iter([]))  # no part comes before it


def _is_filled(cells: Sequence[Any]) -> bool:
    return any(cell != "" for cell in cells)


def _choose_sheet(book: Any, wanted: str | None, file: str) -> Any:
    if wanted is not None:
        for name in book.sheet_names:
            if fold(name) == fold(wanted):
                return _sheet(book, name)
        raise RareRankError(f"{file} has no sheet {wanted!r}. Its sheets are {listing(book.sheet_names)}.")
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [_sheet(book, name) for name in visible]
    # A sheet of one column or one row holds notes.
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets[:1]
    if not tables:
        raise RareRankError(f"{file} is empty.")
    if len(tables) > 1:
        others = listing(sheet.name for sheet in tables[1:])
        warn(f"Read the sheet {tables[0].name!r} of {file}, and not {others}. Choose another with --sheet.")
    return tables[0]


def _sheet(book: Any, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _fill_merged_cells(rows: list[list[Any]], sheet: Any) -> None:
    """A merged cell's value belongs to each row that it spans. One that spans columns is a heading or a note."""
    try:
        ranges = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        return
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        is_data = any(not isinstance(cell, str) for cell in rows[top]) and 2 * (right - left) < len(rows[top])
        for row in rows[top : bottom + 1] if is_data or left == right else []:
            row[left : right + 1] = [value] * len(row[left : right + 1])


def _require_readable(archive: zipfile.ZipFile, sheet: str, file: str) -> None:
    """Refuse the cells that Calamine would give as zeros or gaps without a word."""
    names = archive.namelist()
    if "xl/workbook.xml" in names:
        _require_stored_values(archive, sheet, file)
    elif "content.xml" in names and re.search(rb'rows-spanned="(?!1")', archive.read("content.xml")):
        raise RareRankError(f"{file} has cells that are merged across rows. Unmerge them, or save it as .xlsx.")


def _require_stored_values(archive: zipfile.ZipFile, sheet: str, file: str) -> None:
    """A program that writes formulas cannot work them out. It stores no value, or 0 and a request to recalculate."""
    book = archive.read("xl/workbook.xml")
    entry = next(one for one in ElementTree.fromstring(book).iterfind(".//{*}sheet") if one.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    formulas = _FORMULA.findall(archive.read(target[1:] if target.startswith("/") else f"xl/{target}"))
    unknown = [cell for cell, value in formulas if not value and b't="str"' not in cell]
    if b'fullCalcOnLoad="1"' in book and all(value == b"0" for _, value in formulas):
        unknown = [cell for cell, _ in formulas]
    if unknown:
        address = b"".join(re.findall(rb'\br="(\w+)"', unknown[0])).decode()
        raise RareRankError(
            f"Cell {address} in the sheet {sheet!r} of {file} holds a formula with no stored value. "
            "Open the workbook in a spreadsheet program, recalculate it and save it."
        )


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
