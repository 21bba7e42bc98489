"""Read a table in parts, and score or explain it in chunks that fit the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rarerank.data.frames import as_table, is_sparse, take_rows
from rarerank.data.schema import Schema
from rarerank.decision.amounts import amount_position, checked_amounts
from rarerank.errors import RareRankError
from rarerank.model.head import Head
from rarerank.runtime.threads import parallel_map, row_chunks

_READ_CELLS = 1 << 22
_CHUNK_ROWS = 4096


def score_table(
    schema: Schema,
    heads: tuple[Head, ...],
    table: Any,
    n_jobs: int | None,
    first_row: int,
    amount: str | None = None,
    watch: Callable[[Any], None] | None = None,
) -> np.ndarray:
    """[rows, heads], and then the column named `amount` if there is one. `watch` sees each part as it is read."""

    def score_chunk(columns: Any, rows: Callable[[], Any]) -> np.ndarray:
        own = rows() if any(member.reads == "table" for member in heads[0].members) else None
        scores = [head.score(columns, own) for head in heads]
        if amount is not None:
            amounts = columns[:, [amount_position(schema, amount)]]
            scores.append(amounts.toarray() if is_sparse(amounts) else amounts)
        return np.column_stack(scores)

    scores = by_chunks(schema, score_chunk, len(heads) + (amount is not None), table, n_jobs, first_row, watch)
    if amount is not None:
        checked_amounts(scores[:, -1], amount, first_row)
    if not (finite := np.isfinite(scores)).all():
        row = first_row + int(finite.all(axis=1).argmin()) + 1
        raise RareRankError(f"Row {row} (counting from 1) has no score: this ranker needs finite values, without gaps.")
    return scores


def by_chunks(
    schema: Schema,
    task: Callable[[Any, Callable[[], Any]], np.ndarray],
    width: int,
    table: Any,
    n_jobs: int | None,
    first_row: int,
    watch: Callable[[Any], None] | None = None,
) -> np.ndarray:
    """Apply `task` to each chunk's matrix. Its second argument fetches the chunk's rows of the table itself."""
    table = as_table(table)
    n_rows = table.shape[0]
    out = np.empty((n_rows, width))
    read_rows = max(_CHUNK_ROWS, _READ_CELLS // table.shape[1])
    for part in row_chunks(n_rows, n_rows if is_sparse(table) and n_rows else read_rows):
        rows = table if n_rows <= read_rows else take_rows(table, part)
        columns = schema.read(rows, first_row + part.start)
        if watch is not None:
            watch(columns)

        def fill(chunk: slice, rows: Any = rows, columns: Any = columns, target: np.ndarray = out[part]) -> None:
            target[chunk] = task(columns[chunk], lambda: schema.select(take_rows(rows, chunk)))

        parallel_map(fill, row_chunks(columns.shape[0], _CHUNK_ROWS), n_jobs)
    return out
