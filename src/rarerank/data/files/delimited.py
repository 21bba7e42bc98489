"""CSV and its relatives.

Polars parses a block in which each line is one whole row. Python's csv module parses any other, because Polars and
Arrow both refuse some ordinary quoting, and both let some faults through: a short row, or a quote left open.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np
import polars as pl

from rarerank.data.files.dialect import find_dialect
from rarerank.data.files.footers import data_rows, footer_advice, is_filled
from rarerank.data.files.headers import find_header
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.source import File, Parts, Source
from rarerank.errors import RareRankError


class Delimited(Source):
    separator: str

    def __init__(self, file: File, reading: Reading) -> None:
        self.file, self._footer_lines = file, reading.skip_footer
        above = max(0, (reading.header_row or 0) - 1)
        lines: list[str] = []
        for block in file.blocks(SETTINGS.head_bytes):
            lines += self._lines(block)
            if len(lines) > above + reading.skip_rows + SETTINGS.evidence_rows:
                break
        self._dialect = find_dialect(lines[above:], reading.separator)
        self.separator = self._dialect.separator
        self.usual_decimal = "." if self.separator == "," else ""
        rows = list(self._dialect.first_rows(lines, above + reading.skip_rows + SETTINGS.head_rows))
        self.columns, first = find_header([row for row, _ in rows], file.name, reading)
        self._header_lines = rows[first - 1][1] if first else 0
        self._header_bytes = len("".join(lines[: self._header_lines]).encode())

    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        return data_rows(self._parts(columns, numbers), lambda: self._parts(self.columns, ()))

    def text_blocks(self) -> Iterator[bytes]:
        return (block for block, _ in self._blocks())

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        """The text between the header and the footer, and whether each block is the last."""
        header, held = self._header_bytes, b""
        size = SETTINGS.block_bytes * (1 + len(self.columns) // SETTINGS.block_columns)
        for block in self.file.blocks(size):
            block, header = block[header:], max(0, header - len(block))
            # A short block may hold only a part of the footer, so it stays with the one before.
            if held and 2 * len(block) > size:
                yield held, False
                held = b""
            held += block
        for _ in range(self._footer_lines):
            held = held.rstrip(f"{self.separator} \r\n".encode())
            held = held[: max(held.rfind(b"\n"), held.rfind(b"\r")) + 1]
        if held := held.rstrip(b"\r\n") if len(self.columns) > 1 else held:
            yield held, True

    def _parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        line, row, unfinished = self._header_lines, 0, b""
        for block, is_last in self._blocks():
            block, unfinished = unfinished + block, b""
            part = self._by_line(block, self.columns if is_last else columns, numbers)
            if part is None and (numbers or columns != self.columns):
                part = self._by_line(block, self.columns, ())
            if part is not None:
                line += part.height
                yield part, Place.of(self.file.name, row, part.height, is_last=is_last, is_verbatim=True)
            else:
                lines = self._lines(block)
                part, used = self._by_record(lines, line, is_last)
                line, unfinished = line + used, "".join(lines[used:]).encode()
                yield part, Place.of(self.file.name, row, part.height, is_last=is_last)
            row += part.height

    def _by_line(self, block: bytes, columns: list[str], numbers: Collection[str]) -> pl.DataFrame | None:
        """None unless each line is one whole row, and `numbers` hold only numbers."""
        if self._dialect.is_padded or (b"\r" in block and _count(block, "\r") != block.count(b"\r\n")):
            return None
        if (has_quotes := b'"' in block) and _count(block, '"') % 2:
            return None
        is_narrowed = not has_quotes and 2 * len(columns) < len(self.columns)
        # Polars would take some first bytes for a BOM or a mark of compression, so an empty line goes before them.
        is_odd = not re.match(rb"[ -wyz]{4}", block)
        try:
            query = pl.scan_csv(
                b"\n" * is_odd + block,
                has_header=False,
                skip_lines=int(is_odd),
                separator=self.separator,
                schema={name: pl.Float64 if name in numbers else pl.String for name in self.columns},
                null_values="" if has_quotes else None,
            )
            last = self.columns[-1]
            part = (query.select(*(name for name in columns if name != last), last) if is_narrowed else query).collect()
        except pl.exceptions.PolarsError:
            return None
        if part.height != _count(block, "\n") + (not block.endswith(b"\n")):
            return None
        # Polars pads a short row with nulls, and refuses a long one only when it reads every column.
        if is_narrowed and not is_filled(part[last]).all():
            return None
        if not is_narrowed and not part[last].has_nulls():
            return part
        text = (cells for cells in part if cells.dtype == pl.String and has_quotes)
        quoted = sum(cells.str.count_matches(self.separator, literal=True).sum() for cells in text)
        return part if _count(block, self.separator) - quoted == part.height * (len(self.columns) - 1) else None

    def _by_record(self, lines: list[str], lines_before: int, is_last: bool) -> tuple[pl.DataFrame, int]:
        """The rows, and how many lines they take. The others start a quoted cell that ends in a later block."""
        reader, width, rows, used = self._dialect.reader(chain(lines, [""]), strict=True), len(self.columns), [], 0
        while used < len(lines):
            try:
                row = next(reader) or [""]  # in a table of one column, an empty line is an empty cell
            except csv.Error as error:
                if reader.line_num > len(lines) and not is_last:
                    break
                fault = f"a quote that is not closed properly ({error}). Mend it, or set --separator."
                raise self._fault(lines_before + used, fault) from error
            if len(row) >= width and not "".join(row[width:]).strip():
                rows.append([cell or None for cell in row[:width]])
            elif "".join(row).strip():
                left = sum(bool(line.strip(f"{self.separator} \r\n")) for line in lines[used:])
                advice = footer_advice(left + self._footer_lines) if is_last and left <= SETTINGS.footer_rows else ""
                raise self._fault(
                    lines_before + used,
                    f"{len(row)} cells, but the header has {width}: {self.separator.join(row)[:80]!r}. "
                    f"Mend or delete that line, or set --separator or --header-row. {advice}".rstrip(),
                )
            used = reader.line_num
        return pl.DataFrame(rows, dict.fromkeys(self.columns, pl.String), orient="row"), used

    def _lines(self, block: bytes) -> list[str]:
        return io.StringIO(self.file.decoded(block), newline="").readlines()

    def _fault(self, lines_before: int, fault: str) -> RareRankError:
        return RareRankError(f"Line {lines_before + 1} of {self.file.name} has {fault}")


def _count(block: bytes, mark: str) -> int:
    """Faster than `bytes.count`, and other threads can run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(mark)))
