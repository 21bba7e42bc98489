"""A table in a file, in a folder of files or on standard input."""

import atexit
import codecs
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from rarerank.data.files.delimited import Delimited
from rarerank.data.files.in_memory import Arff, Workbook
from rarerank.data.files.json_lines import JsonLines
from rarerank.data.files.layout import data_rows
from rarerank.data.files.names import find_column, find_columns
from rarerank.data.files.parquet import Parquet
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.source import File, Source
from rarerank.data.formats import ColumnFormat, read_columns
from rarerank.data.label_column import LabelColumn
from rarerank.errors import RareRankError, listing
from rarerank.runtime.files import scratch_files

_FOLDER_SUFFIXES = {".parquet", ".pq", ".csv", ".tsv", ".jsonl", ".ndjson"}
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Member:
    """A file of a table, with the columns that folders named key=value add to it."""

    source: Source
    partition: dict[str, str | None] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [*self.source.columns, *self.partition]

    def parts(self, columns: Sequence[str]) -> Iterator[tuple[pl.DataFrame, Place]]:
        own = find_columns(columns, self.columns, self.source.file.name)
        stored = [column for column in own.values() if column not in self.partition] or self.source.columns[:1]
        source = self.source
        parts = data_rows(source.placed_parts(source.columns)) if source.is_grid else source.placed_parts(stored)
        for part, place in parts:
            if self.partition:
                part = part.with_columns(pl.lit(value, pl.String).alias(key) for key, value in self.partition.items())
            part = part[list(own.values())]
            part.columns = list(own)
            yield part, place


@dataclass(frozen=True)
class Table:
    """Every method that yields parts reads the table afresh, in file order and in bounded memory."""

    name: str
    columns: list[str]
    members: list[Member]

    @property
    def source(self) -> Source:
        """The first file, whose dialect stands for all."""
        return self.members[0].source

    def find(self, name: str) -> str:
        return find_column(name, self.columns, self.name)

    def pieces(self) -> list["Table"]:
        """Picklable tables that together hold the rows in order, and that can be read independently."""
        return [
            replace(self, members=[replace(member, source=piece)])
            for member in self.members
            for piece in member.source.pieces()
        ]

    def placed_parts(
        self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()
    ) -> Iterator[tuple[pl.DataFrame, Place]]:
        """Raw parts, and where each starts. A table without rows gives one empty part.

        A column among `numbers` may come as floats, in those parts where each of its cells is a plain number or empty.
        """
        columns = columns or self.columns
        parts = chain.from_iterable(member.parts(columns) for member in self.members)
        nowhere = Place(self.name, 0, pl.Series(dtype=pl.Boolean))
        yield next(parts, (pl.DataFrame(schema=dict.fromkeys(columns, pl.String)), nowhere))
        yield from parts

    def raw_parts(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """The cells as stored. Those of a text format are the strings in the file, or null where empty."""
        return (part for part, _ in self.placed_parts(columns))

    def typed_parts(
        self, formats: Mapping[str, ColumnFormat], label: LabelColumn | None = None
    ) -> Iterator[pl.DataFrame]:
        """The columns of `formats`, under those names and in that order, and then the label."""
        return (typed for _, typed, _ in self.read(formats, label))

    def locate(self, formats: Mapping[str, ColumnFormat]) -> dict[str, str]:
        """This table's name for each column. One that was empty in training is not needed."""
        return find_columns([name for name in formats if formats[name].kind != "empty"], self.columns, self.name)

    def read(
        self, formats: Mapping[str, ColumnFormat], label: LabelColumn | None = None, every_column: bool = False
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, Place]]:
        """Each part raw and typed, with its place. The raw part has only the columns needed, unless `every_column`."""
        own = self.locate(formats)
        labels = [self.find(label.name)] if label else []
        for raw, place in self.placed_parts(None if every_column else list(dict.fromkeys([*own.values(), *labels]))):
            cells = pl.DataFrame(
                {name: raw[own[name]] if name in own else raw[:, 0].clear(len(raw)) for name in formats}
            )
            typed = read_columns(cells, formats, place)
            if label:
                typed[label.name] = label.read(raw[labels[0]], place)
            yield raw, pl.DataFrame(typed), place


def open_table(path: str | PathLike[str], reading: Reading | None = None, **options: Any) -> Table:
    """Open a file, a folder or "-" (standard input). `options` are fields of `reading`."""
    reading = replace(reading or Reading(), **options)

    def open_file(location: Path, name: str) -> Source:
        file = File(location.absolute(), name, reading.encoding)
        return _open_source(file, reading.separator, reading.sheet, reading.header_row)

    if not str(path):  # such as an unset shell variable, which Path takes for the current folder
        raise RareRankError("The table's name is empty.")
    root, name = Path(path), "standard input" if str(path) == "-" else str(path)
    if str(path) == "-" or root.is_fifo():
        members = [Member(open_file(_spool(root, name), name))]
    elif root.is_dir():
        members = [_in_folder(open_file(file, str(file)), file.relative_to(root)) for file in _folder_files(root)]
    else:
        members = [Member(open_file(root, name))]
    first = members[0]
    for member in members[1:]:
        find_columns(first.columns, member.columns, member.source.file.name)
        find_columns(member.columns, first.columns, first.source.file.name)
    return Table(name, first.columns, members)


def open_like(path: str | PathLike[str], reading: Reading, remembered: Reading, columns: Sequence[str]) -> Table:
    """Open a table for a model that needs `columns`, and whose training file was read as `remembered`."""
    return open_table(path, reading)


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _open_source(file: File, separator: str | None, sheet: str | None, header_row: int | None) -> Source:
    """The content decides the format, since standard input has no name."""
    with file.binary() as stream:
        start = stream.read(2**16)
    suffix = format_suffix(file.path)
    if not start:
        raise RareRankError(f"{file.name} is empty.")
    if start.startswith(b"PAR1\x15") or suffix in (".parquet", ".pq"):
        return Parquet(file)
    if start.startswith(_WORKBOOK_MARKS) or suffix == ".xlsx":
        return Workbook(file, sheet, header_row)
    if sheet is not None:
        raise RareRankError(f"--sheet is for workbooks, and {file.name} is not one.")
    lines = (line.strip().lower() for line in start.removeprefix(codecs.BOM_UTF8).splitlines())
    opening = next((line for line in lines if line and not line.startswith(b"%")), b"")
    if opening.startswith(b"@relation") or suffix == ".arff":
        return Arff(file)
    if opening.startswith(b"{") or suffix in (".jsonl", ".ndjson", ".json"):
        return JsonLines(file)
    return Delimited(file, separator or ("\t" if suffix == ".tsv" else None), header_row)


def _spool(pipe: Path, name: str) -> Path:
    """A pipe can be read only once, so it is copied to a file that lasts as long as the process."""
    with File(pipe, name).reading(), tempfile.NamedTemporaryFile(prefix="rarerank-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        scratch_files.add(Path(copy.name))
        with nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb") as stream:
            shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def _folder_files(folder: Path) -> list[Path]:
    """The tables at any depth, with part.2 before part.10. Names that start with . or _ hold writers' notes."""
    files = [
        file
        for file in folder.rglob("*")
        if file.is_file()
        and format_suffix(file) in _FOLDER_SUFFIXES
        and not any(step.startswith((".", "_")) for step in file.relative_to(folder).parts)
    ]
    if not files:
        raise RareRankError(f"The folder {folder} holds no Parquet, CSV, TSV or JSON Lines files.")
    if len(suffixes := sorted({format_suffix(file) for file in files})) > 1:
        raise RareRankError(f"The folder {folder} mixes {listing(suffixes)} files. Keep one kind in it.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.as_posix()))


def _in_folder(source: Source, path: Path) -> Member:
    pairs = (map(unquote, step.split("=", 1)) for step in path.parent.parts if "=" in step)
    partition = {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}
    return Member(source, {key: value for key, value in partition.items() if key not in source.columns})
