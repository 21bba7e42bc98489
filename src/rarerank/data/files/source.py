"""What the readers of all formats share."""

import gzip
import io
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import polars as pl

from rarerank.data.files.place import Place
from rarerank.errors import RareRankError

PART_ROWS = 250_000
PART_BYTES = 32 * 2**20


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # as messages call it
    encoding: str = "utf-8"

    @contextmanager
    def binary(self) -> Iterator[Any]:
        with self.reading(), (gzip.open if self.path.suffix.lower() == ".gz" else open)(self.path, "rb") as stream:
            yield stream

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[IO[str]]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, newline=newline)
            except UnicodeError as error:
                raise RareRankError(
                    f"{self.name} is not {self.encoding} text. If it is a text table, name its encoding with "
                    "--encoding, for example cp1252 or utf-16. If it is gzipped, its name must end in .gz."
                ) from error

    @contextmanager
    def reading(self, *library_errors: type[BaseException]) -> Iterator[None]:
        """Turn a failure to read into one line that names the file."""
        errors: tuple[type[BaseException], ...] = (OSError, EOFError, zlib.error, *library_errors)
        try:
            yield
        except errors as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise RareRankError(f"Cannot read {self.name}: {reason.rstrip('.')}.") from error


class Source(ABC):
    """One file, or a run of its rows. It holds no open handle, so it can be sent to another process."""

    file: File
    columns: list[str]
    declared_text: frozenset[str] = frozenset()  # columns that the format itself says are not numbers
    separator: str | None = None
    usual_decimal: str = ""  # the decimal mark, where the format suggests one
    is_grid: bool = False  # laid out by a person, so it may hold empty rows and totals
    first_row: int = 0

    @abstractmethod
    def parts(self, columns: list[str]) -> Iterator[pl.DataFrame]: ...

    def placed_parts(self, columns: list[str]) -> Iterator[tuple[pl.DataFrame, Place]]:
        row = self.first_row
        for part in self.parts(columns):
            yield part, Place(self.file.name, row, pl.repeat(True, part.height, eager=True))
            row += part.height

    def pieces(self) -> Sequence["Source"]:
        return [self]


def text_blocks(stream: IO[str], size: int) -> Iterator[str]:
    """Whole lines, about `size` characters at a time."""
    while block := stream.read(size):
        yield block + stream.readline()
