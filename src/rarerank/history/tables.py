"""Tables of any kind, in parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.column import Column
from rarerank.data.files.table import Table
from rarerank.data.frames import as_table, take_rows
from rarerank.data.label_column import LabelColumn
from rarerank.data.sources.files import TableFile, TypedFile
from rarerank.data.sources.given import in_memory, labelled
from rarerank.data.sources.lazy import is_dask, is_lazy
from rarerank.data.sources.parts import InMemory, Part, Source, Stream
from rarerank.errors import RareRankError
from rarerank.history.plan import Plan
from rarerank.history.settings import SETTINGS
from rarerank.runtime.threads import row_chunks


def opened(table: Any) -> Any:
    """A path as an open file, which can be read again and again. Any other table stays as it is."""
    return file.open() if (file := TableFile.of(table)) else table


def parts_of(table: Any, columns: Mapping[str, Column] | None = None, names: Sequence[str] = ()) -> Iterator[Part]:
    """A table's rows, without labels.

    From a file, the `columns` are read. Without those all are, and the `names` of its key and time keep the
    caller's spelling.
    """
    if isinstance(table := opened(table), Table):
        file = _inferred(table, names) if columns is None else TypedFile.matched(table, columns, table.reading)
        return (Part(part, None, {}, file.columns) for part, _ in file.parts())
    if is_dask(table):
        return (Part(partition.compute(), None) for partition in table.partitions)
    if isinstance(table, pl.LazyFrame):
        return (Part(batch, None) for batch in _batches(table))
    table = as_table(table)
    chunks = row_chunks(table.shape[0], SETTINGS.period_rows)
    return (Part(rows, None) for rows in ([take_rows(table, chunk) for chunk in chunks] if chunks[1:] else [table]))


def numbered(parts: Iterator[Part]) -> Iterator[tuple[int, Part]]:
    """Each part after the position of its first row."""
    first_row = 0
    for part in parts:
        yield first_row, part
        first_row += part.table.shape[0]


def source_of(table: Any, y: Any, keys: Sequence[str] = ()) -> Source:
    """For a log to learn from. Without `y`, every label is blank."""
    if y is not None and (is_lazy(table) or TableFile.of(table)):
        return labelled(table, y, unlabelled="keep", keys=keys).source
    if y is not None:
        return InMemory(in_memory(table, {"y": y}))

    def parts() -> Iterator[Part]:
        return (part._replace(y=np.full(part.table.shape[0], np.nan)) for part in parts_of(table))

    return Stream(parts, parts, 1)


def labelled_parts(table: Table, plan: Plan, target: Any) -> Iterator[Part]:
    """The columns of a file that a plan reads, with its labels."""
    if not isinstance(target, str):
        raise RareRankError(f"With a file, the labels must be a column's name, and not a {type(target).__name__}.")
    assert plan.labels is not None
    label = LabelColumn(table.find_label(target), plan.labels.classes, table.reading.missing)
    for part, place in TypedFile.matched(table, plan.inputs(labelled=True), table.reading).parts([label.name]):
        y = label.read(part[label.name], place)
        yield Part(part, np.fromiter(y, object) if y.has_nulls() else y.to_numpy())


def _inferred(table: Table, names: Sequence[str]) -> TypedFile:
    spelling = {table.find(name): name for name in names}
    file = TypedFile.to_learn(table, table.columns, table.reading, text=list(spelling)[:1])
    own = {spelling.get(name, name): name for name in table.columns}
    return TypedFile(table, {name: replace(file.columns[own[name]], name=name) for name in own}, own)


def _batches(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    batches = iter(frame.collect_batches(chunk_size=SETTINGS.period_rows))
    yield next(batches, frame.clear().collect())
    yield from batches
