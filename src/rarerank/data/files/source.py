"""What the readers of all formats share."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from rarerank.data.files.place import Place
from rarerank.data.files.settings import SETTINGS
from rarerank.errors import RareRankError, listing

Parts = Iterator[tuple[pl.DataFrame, Place]]
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # as messages call it
    encoding: str = "utf-8"

    @contextmanager
    def binary(self) -> Iterator[Any]:
        """The file's bytes, unpacked if it is compressed."""
        with self.reading(), self.path.open("rb") as stored, self._unpacked(stored) as stream:
            yield stream

    def blocks(self, size: int) -> Iterator[bytes]:
        """Whole lines as UTF-8, about `size` bytes at a time. `decoded` finds any byte that is not valid."""
        with self.binary() as stream, self._decoding():
            text = io.TextIOWrapper(stream, self.encoding, newline="") if self.encoding != "utf-8" else None
            rest, mark = b"", codecs.BOM_UTF8
            while chunk := text.read(size).encode() if text else stream.read(size):
                if end := chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1:
                    yield (rest + memoryview(chunk)[:end]).removeprefix(mark)
                    rest = mark = b""
                rest += chunk[end:]
            if rest:
                yield rest.removeprefix(mark)

    def decoded(self, block: bytes) -> str:
        with self._decoding():
            return block.decode()

    def text(self) -> str:
        return "".join(map(self.decoded, self.blocks(SETTINGS.block_bytes)))

    @contextmanager
    def reading(self, *library_errors: type[BaseException]) -> Iterator[None]:
        """Turn a failure to read into one line that names the file."""
        try:
            yield
        except RareRankError:
            raise
        except _DAMAGE + library_errors as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise RareRankError(f"Cannot read {self.name}: {reason.rstrip('.')}.") from error

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise RareRankError(
                f"{self.name} is not {self.encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16."
            ) from error

    def _unpacked(self, stored: io.BufferedReader) -> Any:
        start = stored.peek(10)
        if start.startswith(b"\x1f\x8b"):
            return gzip.open(stored)
        if re.match(rb"BZh\d1AY&SY", start):
            return bz2.open(stored)
        if start.startswith(b"\xfd7zXZ\0"):
            return lzma.open(stored)
        if start.startswith(b"\x28\xb5\x2f\xfd"):
            import pyarrow

            return pyarrow.CompressedInputStream(stored, "zstd")
        return self._only_member(stored) if start.startswith(b"PK\x03\x04") else stored

    def _only_member(self, stored: io.BufferedReader) -> Any:
        archive = zipfile.ZipFile(stored)
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
        if {"[Content_Types].xml", "mimetype"}.intersection(names):  # a workbook, which its reader unpacks
            stored.seek(0)
            return stored
        if len(names) != 1:
            raise RareRankError(f"{self.name} holds {len(names)} files, not one: {listing(names)}. Unpack it.")
        with self.reading(RuntimeError):  # a password, or a rare method of compression
            return archive.open(names[0])


class Source(ABC):
    """One file, or a run of its rows. It holds no open handle, so it can be sent to another process."""

    file: File
    columns: list[str]
    declared_text: frozenset[str] = frozenset()  # columns that the format itself says are not numbers
    index_columns: frozenset[str] = frozenset()  # those that only number the rows
    separator: str | None = None
    usual_decimal: str = ""  # the decimal mark, where the format suggests one
    first_row: int = 0

    @abstractmethod
    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        """Parts that hold at least `columns`, as `Table.placed_parts` describes them."""

    def text_blocks(self) -> Iterator[bytes]:
        """The rows as they are written, for a file whose parts have all proved verbatim."""
        raise NotImplementedError

    def pieces(self) -> Sequence["Source"]:
        return [self]

    def placed(self, frames: Iterator[pl.DataFrame]) -> Parts:
        row = self.first_row
        for frame in frames:
            yield frame, Place.of(self.file.name, row, frame.height)
            row += frame.height


class InMemory(Source):
    """A format that has to be read whole."""

    frame: pl.DataFrame

    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        return self.placed(self.frame.iter_slices(SETTINGS.part_rows))
