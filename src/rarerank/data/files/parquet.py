"""Parquet, through Arrow's reader, whose memory use does not depend on the size of the row groups."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from rarerank.data.files.names import header_names
from rarerank.data.files.source import PART_BYTES, PART_ROWS, File, Source
from rarerank.errors import RareRankError, listing


class Parquet(Source):
    def __init__(self, file: File) -> None:
        self.file = file
        with self._open() as reader:
            self.columns = reader.schema_arrow.names
            header_names(self.columns, file.name)
            groups = [reader.metadata.row_group(index) for index in range(reader.num_row_groups)]
            self._group_rows = {index: group.num_rows for index, group in enumerate(groups)}
            stored_bytes = sum(group.total_byte_size for group in groups)
        self._row_bytes = max(4 * len(self.columns), stored_bytes // max(1, sum(self._group_rows.values())))
        self.declared_text = frozenset(self.columns)

    def parts(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        with self._open() as reader:
            wide = {field.name for field in reader.schema_arrow if "decimal256" in str(field.type)}
            if names := listing(sorted(wide.intersection(columns))):  # Polars would crash on them
                raise RareRankError(f"{self.file.name} holds {names} as 256-bit decimals. Store them as floats.")
            for batch in reader.iter_batches(self._part_rows, list(self._group_rows), columns):
                yield pl.DataFrame(batch)[columns]

    def pieces(self) -> list[Source]:
        pieces: list[Parquet] = []
        row = self.first_row
        for index, rows in self._group_rows.items():
            if not pieces or row - pieces[-1].first_row >= self._part_rows:
                pieces.append(copy.copy(self))
                pieces[-1].first_row, pieces[-1]._group_rows = row, {}
            pieces[-1]._group_rows[index] = rows
            row += rows
        return list(pieces)

    @property
    def _part_rows(self) -> int:
        return max(1, min(PART_ROWS, PART_BYTES // max(1, self._row_bytes)))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow.parquet

        with (
            self.file.reading(pyarrow.ArrowException, pl.exceptions.PolarsError, UnicodeError),
            pyarrow.parquet.ParquetFile(self.file.path, buffer_size=2**16, pre_buffer=False) as reader,
        ):
            yield reader
