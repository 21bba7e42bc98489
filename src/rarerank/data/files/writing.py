"""Write a table part by part, in the format that the file's name asks for."""

import gzip
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from rarerank.data.files.formulas import made_inert
from rarerank.data.files.suffixes import format_suffix
from rarerank.errors import RareRankError, warn
from rarerank.runtime.files import atomic_path, start_saving

Destination = str | os.PathLike[str] | None  # None is standard output
CSV_SUFFIXES = ("", ".csv", ".txt", ".tsv")
_TEXT_SUFFIXES = (*CSV_SUFFIXES, ".jsonl", ".ndjson")


def write_table(
    parts: Iterable[pl.DataFrame], destination: Destination, separator: str = ",", decimal: str = "."
) -> None:
    """Write one part or more as a file, whole or not at all, or as CSV to standard output."""
    suffix = output_suffix(destination)
    with _opened(destination) as stream:
        if suffix in CSV_SUFFIXES:
            _write_csv(parts, stream, output_separator(suffix, separator, decimal), decimal)
        elif suffix in _TEXT_SUFFIXES:
            stream.writelines(_spelled(part, nested=False).write_ndjson().encode() for part in parts)
        elif suffix == ".xlsx":
            from rarerank.data.files.workbook_writing import workbook_bytes

            stream.write(workbook_bytes(map(_spelled, parts)))
        else:
            _write_parquet(parts, stream)


def write_lines(
    names: list[str], parts: Iterable[bytes | memoryview], destination: Destination, separator: str, decimal: str
) -> None:
    """Write a header, and then lines that are CSV already."""
    with _opened(destination) as stream:
        _write_csv([pl.DataFrame(schema=names)], stream, separator, decimal)
        for part in parts:
            stream.write(part)
            start_saving(stream)


def output_suffix(destination: Destination) -> str:
    """The suffix that chooses the format, if it is one that can be written."""
    path = Path(destination or "")
    suffix, last = format_suffix(path), path.suffix.lower()
    if last not in (*_TEXT_SUFFIXES, ".parquet", ".pq", ".xlsx") and not (last == ".gz" and suffix in _TEXT_SUFFIXES):
        raise RareRankError(
            f"Cannot tell how to write {path}. End its name in .csv, .tsv or .jsonl, with or without .gz, "
            "or in .parquet or .xlsx."
        )
    return suffix


def check_size(suffix: str, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large for its format, without waiting until it has been written."""
    if suffix == ".xlsx":
        from rarerank.data.files.workbook_writing import check_sheet_size

        check_sheet_size(n_rows, n_columns)


def output_separator(suffix: str, separator: str, decimal: str) -> str:
    """The input's separator, unless the output's name promises another."""
    if suffix == ".csv" and separator in "\t ":
        return ";" if decimal == "," else ","
    return "\t" if suffix == ".tsv" else separator


@contextmanager
def _opened(destination: Destination) -> Iterator[Any]:
    if destination is not None:
        with atomic_path(destination) as scratch, scratch.open("wb") as file:
            is_gzip = Path(destination).suffix.lower() == ".gz"
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) if is_gzip else file as stream:
                yield stream
        return
    try:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the reader has enough; keep Python's last flush from complaining
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise RareRankError(f"Cannot write to standard output: {error.strerror or error}.") from error


def _write_csv(parts: Iterable[pl.DataFrame], stream: IO[bytes], separator: str, decimal: str) -> None:
    n_formulas = 0
    for index, part in enumerate(parts):
        inert, count = made_inert(_spelled(part), with_names=index == 0)
        n_formulas += count
        stream.write(as_csv(inert, separator, decimal, with_names=index == 0))
    if n_formulas:
        warn(
            f"Put an apostrophe before {n_formulas:,} cell{'s' * (n_formulas > 1)} that a spreadsheet would run as a "
            "formula. Parquet, JSON Lines and .xlsx keep such text as it is."
        )


def as_csv(part: pl.DataFrame, separator: str, decimal: str, with_names: bool = False) -> memoryview:
    """Through a buffer, so that a failure to write is Python's own OSError."""
    text = io.BytesIO()
    part.write_csv(text, separator=separator, decimal_comma=decimal == ",", include_header=with_names)
    return text.getbuffer()


def _spelled(part: pl.DataFrame, nested: bool = True) -> pl.DataFrame:
    """The part, with text for the types that a text file or a sheet cannot hold."""

    def spell(cells: pl.Series) -> pl.Series:
        if cells.dtype.is_nested() and (nested or "Binary" in str(cells.dtype)):  # JSON has no bytes
            dump = partial(json.dumps, default=str, ensure_ascii=False)
            return pl.Series([None if cell is None else dump(cell) for cell in cells.to_list()], dtype=pl.String)
        if cells.dtype == pl.Binary:
            return cells.bin.encode("hex")
        return cells.dt.to_string() if cells.dtype == pl.Duration else cells

    odd = [name for name, dtype in part.schema.items() if dtype.is_nested() or dtype in (pl.Binary, pl.Duration)]
    return part.with_columns(spell(part[name]).alias(name) for name in odd) if odd else part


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
