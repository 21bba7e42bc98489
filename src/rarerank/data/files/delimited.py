"""CSV and its relatives. Polars parses the regular blocks; Python's csv module takes the rest and names faults."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import polars as pl

from rarerank.data.files.layout import HEAD_ROWS, find_header
from rarerank.data.files.names import header_names
from rarerank.data.files.source import File, Source, text_blocks
from rarerank.errors import RareRankError

BLOCK_CHARACTERS = 8 * 2**20
MAX_CELL_CHARACTERS = 2**22
_SEPARATORS = [",", ";", "\t", "|"]


class Delimited(Source):
    separator: str
    is_grid = True

    def __init__(self, file: File, separator: str | None, header_row: int | None) -> None:
        self.file = file
        with file.text(newline="") as stream:
            head = list(islice(iter(lambda: stream.readline(MAX_CELL_CHARACTERS), ""), HEAD_ROWS + (header_row or 0)))
        self.separator = separator or _detect_separator(head[(header_row or 1) - 1 :])
        self.usual_decimal = "." if self.separator == "," else ""
        self._spaced_quotes = re.search(re.escape(self.separator) + r' +"[^"]', "".join(head)) is not None
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        with file.reading(csv.Error):
            reader = csv.reader(head, delimiter=self.separator, skipinitialspace=self._spaced_quotes)
            rows = [(row, reader.line_num) for row in reader]
        header, self._header_lines = rows[find_header([row for row, _ in rows], file.name, header_row)]
        self.columns = header_names(header, file.name)

    def parts(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        with self.file.text(newline="") as stream:
            line = sum(1 for _ in islice(stream, self._header_lines))
            for block in text_blocks(stream, BLOCK_CHARACTERS):
                part, lines = self._parse_regular(block), block.count("\n")
                if part is None:
                    part, lines = self._parse_by_record(block, stream, line)
                line += lines
                yield part[columns]

    def _parse_regular(self, block: str) -> pl.DataFrame | None:
        """None unless every quote is in place and every row is whole: Polars pads a short row without a word."""
        quoted = '"' in block
        if "\r" in block and block.count("\r") != block.count("\r\n"):
            return None
        if quoted:
            mark = f"\\x{ord(self.separator):02x}"
            cell = f'(?:"(?:[^"]|"")*"|[^"\\n{mark}]*)'
            if not pl.Series([block]).str.contains(f"^{cell}(?:(?:{mark}|\\r?\\n){cell})*$").item():
                return None
        schema = dict.fromkeys(self.columns, pl.String)
        try:
            # The header of our own keeps Polars from taking the first cell's bytes for a BOM or a compression mark.
            header = self.separator.join(map(str, range(len(schema))))
            text = f"{header}\n{block}".encode()
            part = pl.read_csv(text, separator=self.separator, infer_schema=False, null_values="")
        except pl.exceptions.PolarsError:
            return None
        inside = sum(cells.str.count_matches(self.separator, literal=True).sum() for cells in part) if quoted else 0
        part.columns = self.columns
        return part if block.count(self.separator) - inside == part.height * (part.width - 1) else None

    def _parse_by_record(self, block: str, rest: IO[str], lines_before: int) -> tuple[pl.DataFrame, int]:
        """The block's rows, reading on into `rest` to finish a quoted cell, and the number of lines used."""
        lines, width = io.StringIO(block, newline="").readlines(), len(self.columns)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        reader = csv.reader(
            chain(lines, iter(rest.readline, "")),
            delimiter=self.separator,
            skipinitialspace=self._spaced_quotes,
            strict=True,
        )
        rows = []
        while reader.line_num < len(lines):
            place = f"Line {lines_before + reader.line_num + 1} of {self.file.name}"
            try:
                row = next(reader) or [""]  # in a table of one column, an empty line is an empty cell
            except csv.Error as error:
                raise RareRankError(f"{place} has a quote that is not closed properly ({error}).") from error
            if len(row) >= width and not _any_filled(row[width:]):
                rows.append([cell or None for cell in row[:width]])
            elif _any_filled(row):
                raise RareRankError(
                    f"{place} has {len(row)} cells, but the header has {width}: {self.separator.join(row)[:80]!r}. "
                    "Mend or delete that line, or set --separator or --header-row."
                )
        return pl.DataFrame(rows, dict.fromkeys(self.columns, pl.String), orient="row"), reader.line_num


def _any_filled(cells: Iterable[str]) -> bool:
    return any(cell.strip() for cell in cells)


def _detect_separator(lines: list[str]) -> str:
    from clevercsv import Detector

    sample = "".join(line[:500].rstrip("\r\n") + "\n" for line in lines).replace("\0", "")  # it cannot take a NUL
    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","  # a table of one column shows none
