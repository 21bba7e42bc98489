"""A table in a file, in a folder of files or on standard input."""

import atexit
import shutil
import sys
import tempfile
import zlib
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from rarerank.data.files.detection import open_source
from rarerank.data.files.folders import folder_files, partition_of
from rarerank.data.files.names import find_column, find_columns, listed_columns
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.source import File, Parts, Source
from rarerank.errors import RareRankError, listing, warn
from rarerank.runtime.files import scratch_files
from rarerank.runtime.threads import ahead


@dataclass(frozen=True)
class Member:
    """A file of a table, with the columns that folders named key=value add to it."""

    source: Source
    partition: dict[str, str | None] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [*self.source.columns, *self.partition]

    def parts(self, columns: Sequence[str], numbers: Collection[str]) -> Parts:
        own = find_columns(columns, self.columns, self.source.file.name)
        stored = [column for column in own.values() if column not in self.partition] or self.source.columns[:1]
        for part, place in self.source.parts(stored, {own[name] for name in numbers if name in own}):
            if self.partition:
                part = part.with_columns(pl.lit(value, pl.String).alias(key) for key, value in self.partition.items())
            if part.columns != list(own.values()):
                part = part[list(own.values())]
            yield part.rename(dict(zip(own.values(), own, strict=True))) if part.columns != list(own) else part, place


@dataclass(frozen=True)
class Table:
    """Every method that yields parts reads the table afresh, in file order and in bounded memory."""

    name: str
    columns: list[str]
    members: list[Member]
    reading: Reading = field(default_factory=Reading)

    @property
    def source(self) -> Source:
        """The first file, whose dialect stands for all."""
        return self.members[0].source

    def find(self, name: str) -> str:
        return find_column(name, self.columns, self.name)

    def find_label(self, name: str | None) -> str:
        """As `find`, but a refusal also names the columns that look like labels."""
        try:
            if name is None:
                raise RareRankError(
                    f"Name the column of labels in {self.name} with --target. {listed_columns(self.columns)}"
                )
            return self.find(name)
        except RareRankError as error:
            likely = [cells.name for cells in next(self.raw_parts()) if _has_two_values(cells)]
            if not likely:
                raise
            raise RareRankError(f"{error} These hold two values, as labels do: {listing(likely[::-1])}.") from None

    def pieces(self) -> list["Table"]:
        """Picklable tables that together hold the rows in order, and that can be read independently."""
        return [
            replace(self, members=[replace(member, source=piece)])
            for member in self.members
            for piece in member.source.pieces()
        ]

    def placed_parts(self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()) -> Parts:
        """Raw parts, and where each starts. A table without rows gives one empty part.

        A column among `numbers` may come as floats, in those parts where each of its cells is a plain number or empty.
        """
        columns = columns or self.columns
        parts = ahead(chain.from_iterable(member.parts(columns, numbers) for member in self.members), n_jobs=-1)
        nowhere = Place.of(self.name, 0, 0)
        yield next(parts, (pl.DataFrame(schema=dict.fromkeys(columns, pl.String)), nowhere))
        yield from parts

    def whole_parts(self) -> Parts:
        """With any stored index too, which is no column to learn from but lets a user join the answers back."""
        index = [name for name in self.source.columns if name not in self.columns]
        index = [name for name in index if all(name in member.columns for member in self.members)]
        return self.placed_parts([*self.columns, *index])

    def raw_parts(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """The cells as stored. Those of a text format are the strings in the file, or null where empty."""
        return (part for part, _ in self.placed_parts(columns))


Given = str | PathLike[str] | Table  # a table that is open already stays as it is


def open_table(path: Given, reading: Reading | None = None, **options: Any) -> Table:
    """Open a file, a folder or "-" (standard input). `options` are fields of `reading`."""
    return path if isinstance(path, Table) else _open(*_located(path), replace(reading or Reading(), **options))


def open_like(path: Given, reading: Reading, remembered: Reading, columns: Sequence[str]) -> Table:
    """Open a table for a model that needs `columns`, and whose training file was read as `remembered`.

    Today's file may be cleaner than that one, and skipping its rows would lose data. So the remembered options
    serve only a file that cannot be read without them.
    """
    if isinstance(path, Table):
        return path
    root, name = _located(path)
    layout = ("encoding", "separator", "sheet", "header_row", "skip_rows", "skip_footer")
    unsaid = {key: getattr(remembered, key) for key in layout if getattr(reading, key) == getattr(Reading(), key)}
    if (as_before := replace(reading, **unsaid)) == reading:
        return _open(root, name, reading, columns)
    if remembered.checksum and remembered.checksum == _checksum(root):
        return _open(root, name, as_before, columns)
    failures = []
    without_footer = replace(as_before, skip_footer=reading.skip_footer)
    for attempt in dict.fromkeys([replace(reading, sheet=as_before.sheet), reading, without_footer, as_before]):
        try:
            table = _open(root, name, attempt, columns)
            find_columns(columns, table.columns, name)
            deque(table.raw_parts(), maxlen=0)
        except RareRankError as error:
            failures += [error] * (attempt == reading)
            continue
        for key in ("skip_rows", "skip_footer"):
            if count := getattr(as_before, key) - getattr(attempt, key) or unsaid.get(key):
                verb = "is" if getattr(attempt, key) else "is not"
                warn(f"The training file was read with --{key.replace('_', '-')} {count}, and {name} {verb}.")
        return table
    raise failures[0]


def _checksum(root: Path) -> int:
    if not root.is_file():
        return 0
    with root.open("rb") as stream:
        return zlib.crc32(stream.read(2**16), root.stat().st_size % 2**32)


def _located(path: str | PathLike[str]) -> tuple[Path, str]:
    """Where the table can be read again and again, and what messages call it."""
    if not str(path):  # such as an unset shell variable, which Path takes for the current folder
        raise RareRankError("The table's name is empty.")
    root, name = Path(path), "standard input" if str(path) == "-" else str(path)
    return _spool(root, name) if str(path) == "-" or root.is_fifo() else root, name


def _open(root: Path, name: str, reading: Reading, expected: Sequence[str] = ()) -> Table:
    def member(path: Path, name: str) -> Member:
        source = open_source(File(path.absolute(), name, reading.encoding), reading, expected)
        partition = partition_of(path.relative_to(root))
        return Member(source, {key: value for key, value in partition.items() if key not in source.columns})

    def columns_of(member: Member) -> list[str]:
        return [name for name in member.columns if name not in member.source.index_columns or name in expected]

    first, *others = [member(file, str(file)) for file in folder_files(root)] if root.is_dir() else [member(root, name)]
    for other in others:
        if type(other.source) is not type(first.source):
            names = f"{first.source.file.name} and {other.source.file.name}"
            raise RareRankError(f"{names} are in different formats. Keep one kind of file in the folder.")
        find_columns(columns_of(first), other.columns, other.source.file.name)
        find_columns(columns_of(other), first.columns, first.source.file.name)
    checksum = _checksum(root) if reading.skip_rows or reading.skip_footer else 0
    return Table(name, columns_of(first), [first, *others], replace(reading, checksum=checksum))


def _spool(pipe: Path, name: str) -> Path:
    """A pipe can be read only once, so it is copied to a file that lasts as long as the process."""
    with File(pipe, name).reading(), tempfile.NamedTemporaryFile(prefix="rarerank-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        scratch_files.add(Path(copy.name))
        with nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb") as stream:
            shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def _has_two_values(cells: pl.Series) -> bool:
    return not cells.dtype.is_nested() and cells.drop_nulls().n_unique() == 2
