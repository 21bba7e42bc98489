"""Parquet and Feather, through Arrow's readers, whose memory use does not depend on the size of the row groups."""

import copy
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import pyarrow as pa

from rarerank.data.files.arrow_types import to_polars
from rarerank.data.files.names import header_names
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.source import File, Parts, Source

_ERRORS = (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError, TypeError)  # the last from pandas' own types


class _Typed(Source):
    def _describe(self, schema: pa.Schema) -> None:
        self.columns = schema.names
        header_names(self.columns, self.file.name)
        # The widest decimals come as their digits, which are numbers all the same.
        self.declared_text = frozenset(field.name for field in schema if not pa.types.is_decimal256(field.type))
        self.index_columns = frozenset(
            name for name in self.columns if re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name)
        )


class Parquet(_Typed):
    def __init__(self, file: File) -> None:
        self.file = file
        with self._open() as reader:
            self._describe(reader.schema_arrow)
            groups = [reader.metadata.row_group(index) for index in range(reader.num_row_groups)]
            self._group_rows = {index: group.num_rows for index, group in enumerate(groups)}
            stored_bytes = sum(group.total_byte_size for group in groups)
        row_bytes = max(1, 4 * len(self.columns), stored_bytes // max(1, sum(self._group_rows.values())))
        self._part_rows = max(1, min(SETTINGS.part_rows, SETTINGS.part_bytes // row_bytes))

    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        with self._open() as reader:
            yield from self.placed(
                map(to_polars, reader.iter_batches(self._part_rows, list(self._group_rows), columns))
            )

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

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        with self.file.binary() as stream, self.file.reading(*_ERRORS):
            # Arrow reads a plain file faster by its path. Spark's times overflow nanoseconds after the year 2262.
            source = self.file.path if isinstance(getattr(stream, "raw", None), io.FileIO) else stream
            with ParquetFile(source, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us") as reader:
                yield reader


class Feather(_Typed):
    """Arrow's own format, as a file or as a stream."""

    def __init__(self, file: File, is_stream: bool) -> None:
        self.file, self._is_stream = file, is_stream
        with self._open() as reader:
            self._describe(reader.schema)

    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        with self._open() as reader:
            batches = reader if self._is_stream else map(reader.get_batch, range(reader.num_record_batches))
            yield from self.placed(to_polars(batch.select(columns)) for batch in batches)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.file.binary() as stream, self.file.reading(*_ERRORS):
            yield (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(stream)
