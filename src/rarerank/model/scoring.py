"""Read a table in parts, and score or explain it in chunks that fit the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rarerank.data.frames import as_table, is_sparse, take_rows
from rarerank.data.schema import Schema
from rarerank.decision.amounts import amount_position, checked_amounts
from rarerank.decision.base import Decision
from rarerank.errors import RareRankError
from rarerank.model.head import Head, Texts, take_texts
from rarerank.runtime.threads import parallel_map, row_chunks

_READ_CELLS = 1 << 22
_CELLS_A_TEXT = 64  # A text takes about as much memory as this many numbers.
_CHUNK_ROWS = 4096
_DENSE_CELLS = 100_000_000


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

    def score_chunk(columns: Any, rows: Callable[[], Any], texts: Texts) -> np.ndarray:
        own = rows() if any(member.reads == "table" for member in heads[0].members) else None
        scores = [head.score(columns, own, texts) for head in heads]
        if amount is not None:
            amounts = columns[:, [amount_position(schema, amount)]]
            scores.append(amounts.toarray() if is_sparse(amounts) else amounts)
        return np.column_stack(scores)

    scores = _by_chunks(schema, score_chunk, len(heads) + (amount is not None), table, n_jobs, first_row, watch)
    if amount is not None:
        checked_amounts(scores[:, -1], amount, first_row)
    if not (finite := np.isfinite(scores)).all():
        row = first_row + int(finite.all(axis=1).argmin()) + 1
        raise RareRankError(f"Row {row} (counting from 1) has no score: this ranker needs finite values, without gaps.")
    return scores


def explain_table(
    schema: Schema, heads: tuple[Head, ...], decision: Decision, table: Any, n_jobs: int | None, first_row: int
) -> np.ndarray:
    """[rows, columns]: each column's share of the score by which `decision` explains the row."""
    if is_sparse(table) and table.shape[0] > (most := max(1, _DENSE_CELLS // table.shape[-1])):
        raise RareRankError(f"Reasons are dense, so a sparse table this wide is explained {most:,} rows at a time.")

    def explain_chunk(columns: Any, _: Any, texts: Texts) -> np.ndarray:
        if len(heads) == 1:
            return decision.explained_shares(heads[0].shares(columns, texts), np.array([heads[0].baseline]))
        chosen = decision.explained_heads(np.column_stack([head.score(columns, None, texts) for head in heads]))
        shares = np.zeros(columns.shape)
        for level in np.unique(chosen):
            rows = np.flatnonzero(chosen == level)
            shares[rows] = heads[level].shares(columns[rows], take_texts(texts, rows))
        return shares

    return _by_chunks(schema, explain_chunk, len(schema.columns), table, n_jobs, first_row)


def _by_chunks(
    schema: Schema,
    task: Callable[[Any, Callable[[], Any], Texts], np.ndarray],
    width: int,
    table: Any,
    n_jobs: int | None,
    first_row: int,
    watch: Callable[[Any], None] | None = None,
) -> np.ndarray:
    """Apply `task` to each chunk's matrix, a function that fetches its rows of the table itself, and its free text."""
    table = as_table(table)
    n_rows = table.shape[0]
    out = np.empty((n_rows, width))
    read_rows = max(_CHUNK_ROWS, _READ_CELLS // (len(schema.columns) + _CELLS_A_TEXT * len(schema.word_columns)))

    def fill_part(part: slice) -> None:
        rows = table if n_rows <= read_rows else take_rows(table, part)
        columns, texts = schema.read(rows, first_row + part.start), schema.texts(rows)
        if watch is not None:
            watch(columns)

        def fill(chunk: slice) -> None:
            out[part][chunk] = task(
                columns[chunk], lambda: schema.select(take_rows(rows, chunk)), take_texts(texts, chunk)
            )

        parallel_map(fill, row_chunks(columns.shape[0], _CHUNK_ROWS), n_jobs)

    for part in row_chunks(n_rows, n_rows if is_sparse(table) and n_rows else read_rows):
        fill_part(part)
    return out
