"""Write a table part by part, in the format that the file's name asks for."""

import gzip
import json
import os
import sys
from collections.abc import Iterable
from datetime import date, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from rarerank.data.files.table import format_suffix
from rarerank.errors import RareRankError
from rarerank.runtime.files import atomic_path

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
_TEXT_SUFFIXES = ("", ".csv", ".txt", ".tsv", ".jsonl", ".ndjson")
_ROWS_AT_ONCE = 20_000


def write_table(
    parts: Iterable[pl.DataFrame], destination: str | os.PathLike[str] | None, separator: str = ",", decimal: str = "."
) -> None:
    """Write one part or more as a file, whole or not at all, or as CSV to standard output."""
    if destination is None:
        return _print(parts, separator, decimal)
    path = Path(destination)
    suffix, gzipped = output_suffix(path), path.suffix.lower() == ".gz"
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if suffix == ".xlsx":
            _write_workbook(parts, file)
        elif suffix not in _TEXT_SUFFIXES:
            _write_parquet(parts, file)
        else:
            stream: Any = gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) if gzipped else file
            with stream:
                _write_text(parts, stream, suffix, separator, decimal)


def output_suffix(path: Path) -> str:
    """The suffix that chooses the format, if it is one that can be written."""
    suffix = format_suffix(path)
    if suffix not in _TEXT_SUFFIXES and (path.suffix.lower() == ".gz" or suffix not in (".parquet", ".pq", ".xlsx")):
        raise RareRankError(
            f"Cannot tell how to write {path}. End its name in .csv, .tsv or .jsonl, with or without .gz, "
            "or in .parquet or .xlsx."
        )
    return suffix


def inert_text(text: pl.Series) -> pl.Series:
    """Text that we compose from users' names, with an apostrophe before whatever a spreadsheet would run."""
    return text.str.replace(r"^(\s*[-=+@]|[\t\r])", "'${1}")


def _print(parts: Iterable[pl.DataFrame], separator: str, decimal: str) -> None:
    try:
        sys.stdout.flush()
        _write_text(parts, sys.stdout.buffer, "", separator, decimal)
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the reader has enough; keep Python's last flush from complaining
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise RareRankError(f"Cannot write to standard output: {error.strerror or error}.") from error


def _write_text(parts: Iterable[pl.DataFrame], stream: IO[bytes], suffix: str, separator: str, decimal: str) -> None:
    slices = chain.from_iterable(part.iter_slices(_ROWS_AT_ONCE) if part.height else [part] for part in parts)
    if suffix in (".jsonl", ".ndjson"):
        stream.writelines(_spelled(part, nested=False).write_ndjson().encode() for part in slices)
        return
    decimal_comma = decimal == ","
    if suffix == ".tsv" or (suffix == ".csv" and separator == "\t"):
        separator = "\t" if suffix == ".tsv" else ";" if decimal_comma else ","
    for index, part in enumerate(slices):
        text = _spelled(part).write_csv(separator=separator, decimal_comma=decimal_comma, include_header=index == 0)
        stream.write(text.encode())


def _spelled(part: pl.DataFrame, nested: bool = True) -> pl.DataFrame:
    """The part, with text for the types that a text file or a sheet cannot hold."""

    def spell(cells: pl.Series) -> pl.Series:
        if cells.dtype.is_nested() and (nested or "Binary" in str(cells.dtype)):  # JSON has no bytes
            dump = partial(json.dumps, default=str, ensure_ascii=False)
            return pl.Series([None if cell is None else dump(cell) for cell in cells.to_list()], dtype=pl.String)
        if cells.dtype == pl.Binary:
            return cells.bin.encode("hex")
        return cells.dt.to_string() if cells.dtype == pl.Duration else cells

    return pl.DataFrame({cells.name: spell(cells) for cells in part})


def _write_parquet(parts: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    import pyarrow.parquet

    tables = (part.to_arrow() for part in parts)
    try:
        first = next(tables)
        floats = {field.name for field in first.schema if pyarrow.types.is_floating(field.type)}
        repeating = [name for name in first.column_names if name not in floats]  # a dictionary of floats is wasted time
        with pyarrow.parquet.ParquetWriter(file, first.schema, compression="zstd", use_dictionary=repeating) as writer:
            for table in chain([first], tables):
                writer.write_table(table.cast(first.schema))
    except pyarrow.ArrowException as error:
        raise RareRankError(
            f"A column has a type that Parquet cannot hold, or one that differs between the input files ({error}). "
            "Write CSV or JSON Lines."
        ) from error


def _write_workbook(parts: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "use_zip64": True}
    with TemporaryDirectory() as folder, xlsxwriter.Workbook(file, options | {"tmpdir": folder}) as book:
        sheet, row = book.add_worksheet(), 0
        styles: dict[type, Any] = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for part in parts:
            if max(row - 1, 0) + part.height > SHEET_ROWS or part.width > SHEET_COLUMNS:
                raise RareRankError(
                    f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most. Write CSV or Parquet."
                )
            for cells in chain([] if row else [part.columns], _spelled(part).iter_rows()):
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
