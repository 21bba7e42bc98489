"""Write a table as a workbook that holds no formula and loses no digit."""

import io
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter

from rarerank.errors import RareRankError

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def check_sheet_size(n_rows: int, n_columns: int) -> None:
    if n_rows > SHEET_ROWS or n_columns > SHEET_COLUMNS:
        raise RareRankError(
            f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most. Write CSV or Parquet."
        )


def workbook_bytes(parts: Iterable[pl.DataFrame]) -> memoryview:
    """Zipped in memory, since XlsxWriter leaves its archive half closed when a disk is full."""
    content = io.BytesIO()
    with TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        try:
            _write_rows(book, sheet, parts)
            book.close()
        except (OSError, xlsxwriter.exceptions.FileCreateError) as error:
            raise RareRankError(f"Cannot write the workbook's temporary files in {folder}: {error}.") from error
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()
    return content.getbuffer()


def _write_rows(book: Any, sheet: Any, parts: Iterable[pl.DataFrame]) -> None:
    styles: dict[type, Any] = {
        date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    row = 0
    for part in parts:
        check_sheet_size(max(row - 1, 0) + part.height, part.width)
        for cells in chain([] if row else [part.columns], part.iter_rows()):
            for column, cell in enumerate(cells):
                if cell is not None:
                    _write_cell(sheet, row, column, cell, styles)
            row += 1


def _write_cell(sheet: Any, row: int, column: int, cell: Any, styles: dict[type, Any]) -> None:
    """What a sheet cannot hold exactly (long integers, zoned or early times, infinities) is written as text."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float) and abs(cell) < (1e15 if isinstance(cell, int) else 1e308):
        sheet.write_number(row, column, cell)
    elif isinstance(cell, date) and cell.year > 1900 and getattr(cell, "tzinfo", None) is None:
        sheet.write_datetime(row, column, cell, styles[type(cell)])
    elif len(text := str(cell)) > CELL_CHARACTERS:
        raise RareRankError(f"Row {row} has a cell of over {CELL_CHARACTERS:,} characters, too long for a sheet.")
    elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup of its own
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)
