"""Table in; scores, probabilities, decisions and reasons out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rarerank.data.formats import ColumnFormat, gap_values, gap_words
from rarerank.data.frames import as_table, is_sparse, take_rows
from rarerank.data.labels import Labels
from rarerank.data.schema import Schema
from rarerank.decision.binary import BinaryDecision
from rarerank.decision.classes import ClassDecision
from rarerank.decision.goals import parse_goal
from rarerank.decision.held import HeldOut
from rarerank.decision.ordered import OrdinalDecision
from rarerank.errors import RareRankError
from rarerank.model.agreement import Agreement
from rarerank.model.head import Head
from rarerank.model.profile import Profile
from rarerank.runtime.records import require
from rarerank.runtime.threads import parallel_map, row_chunks

_READ_CELLS = 1 << 22  # a table is read this much at a time, and scored in smaller chunks that fit the cache
_CHUNK_ROWS = 4096
_DENSE_CELLS = 100_000_000


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    labels: Labels
    heads: tuple[Head, ...]  # one, or with several unordered classes one for each
    decision: BinaryDecision | OrdinalDecision | ClassDecision
    held: HeldOut | None  # None for a model learnt from listed comparisons, which has no labels
    profile: Profile
    ranker: str
    target: str = ""  # the label column's name, where known
    formats: tuple[ColumnFormat, ...] = ()  # how each column was spelt, where the table came from a file
    agreement: Agreement | None = None  # stands in for `held` in a model learnt from listed comparisons

    def __post_init__(self) -> None:
        width, n_levels, decision = len(self.schema.columns), self.labels.n_levels, self.decision
        kind = BinaryDecision if self.labels.is_binary else OrdinalDecision if self.labels.ordinal else ClassDecision
        require(isinstance(decision, kind), "the decision does not suit the labels")
        require(len(self.heads) == (n_levels if kind is ClassDecision else 1), "the heads do not suit the labels")
        if not isinstance(decision, BinaryDecision):
            require(len(decision.calibrations) == n_levels - self.labels.ordinal, "a class lacks its calibration")
        for held in (self.held, getattr(decision, "reserved", None)):
            suits = held is None or (held.scores.shape[1] == len(self.heads) and held.levels.max() < n_levels)
            require(suits, "the held-out rows do not suit the labels")
        require(self.held is None or np.ptp(self.held.levels), "the held-out rows are all of one class")
        if isinstance(decision, BinaryDecision):
            parse_goal(decision.goal)
            require(decision.confidence is None or 0 < decision.confidence < 1, "the confidence is out of range")
        require(len(self.profile.importance) == width and len(self.formats) in (0, width), "a column is missing")
        require(len(self.profile.level_counts) == n_levels, "a class lacks its count")
        for head in self.heads:
            require(head.encoder.n_columns == width, "a head reads the wrong number of columns")
            require(head.encoder.suits(self.schema), "a lookup does not suit its columns")

    def scores(self, table: Any, n_jobs: int | None = -1, first_row: int = 0) -> np.ndarray:
        """[rows, heads], before calibration: what `decision` takes. `first_row` numbers the rows in messages."""
        return score_table(self.schema, self.heads, table, n_jobs, first_row)

    def with_formats(self, formats: tuple[ColumnFormat, ...]) -> Self:
        """For a model fitted on a file. What its reader took for gaps stays a gap in frames and exported graphs."""
        columns = tuple(
            column
            if column.kind == "identifier"
            else replace(column, gap_words=gap_words(format), gap_values=tuple(map(column.convert, gap_values(format))))
            for column, format in zip(self.schema.columns, formats, strict=True)
        )
        return replace(self, schema=replace(self.schema, columns=columns), formats=formats)

    def with_goal(self, goal: str) -> Self:
        if not isinstance(self.decision, BinaryDecision) or self.held is None:
            raise RareRankError("A goal needs a model of one positive class against the rest.")
        return replace(self, decision=self.decision.with_goal(goal, self.held))

    @cached_property
    def baselines(self) -> np.ndarray:
        """For each head, the score of a row whose shares are all zero."""
        row = np.zeros((1, len(self.schema.columns)))
        return np.array([-head.shares(row).sum() + head.score(row)[0] for head in self.heads])

    def explain(self, table: Any, n_jobs: int | None = -1, first_row: int = 0) -> np.ndarray:
        """[rows, columns], summing to each row's score less the baseline's.

        The score is the positive class's log-odds, or for ordered labels the raw score, or for several classes the
        raw score of the predicted class.
        """
        baselines, decision = self.baselines, self.decision
        if is_sparse(table) and table.shape[0] > (most := max(1, _DENSE_CELLS // table.shape[-1])):
            raise RareRankError(f"Reasons are dense, so a sparse table this wide is explained {most:,} rows at a time.")

        def explain_chunk(columns: Any, _: Any) -> np.ndarray:
            if isinstance(decision, ClassDecision):
                chosen = decision.levels(np.column_stack([head.score(columns) for head in self.heads]))
                shares = np.zeros(columns.shape)
                for level in np.unique(chosen):
                    shares[chosen == level] = self.heads[level].shares(columns[chosen == level])
                return shares
            shares = self.heads[0].shares(columns)
            if isinstance(decision, BinaryDecision):
                shares *= decision.calibration.mean_slope(baselines[0], baselines[0] + shares.sum(axis=1))[:, None]
            return shares

        return _by_chunks(self.schema, explain_chunk, len(self.schema.columns), table, n_jobs, first_row)


def score_table(schema: Schema, heads: tuple[Head, ...], table: Any, n_jobs: int | None, first_row: int) -> np.ndarray:
    def score_chunk(columns: Any, rows: Callable[[], Any]) -> np.ndarray:
        own = rows() if any(member.reads == "table" for member in heads[0].members) else None
        return np.column_stack([head.score(columns, own) for head in heads])

    scores = _by_chunks(schema, score_chunk, len(heads), table, n_jobs, first_row)
    if not (finite := np.isfinite(scores)).all():
        row = first_row + int(finite.all(axis=1).argmin()) + 1
        raise RareRankError(f"Row {row} (counting from 1) has no score: this ranker needs finite values, without gaps.")
    return scores


def _by_chunks(
    schema: Schema,
    task: Callable[[Any, Callable[[], Any]], np.ndarray],
    width: int,
    table: Any,
    n_jobs: int | None,
    first_row: int,
) -> np.ndarray:
    """Apply `task` to each chunk's matrix. Its second argument fetches the chunk's rows of the table itself."""
    table = as_table(table)
    n_rows = table.shape[0]
    out = np.empty((n_rows, width))
    read_rows = max(_CHUNK_ROWS, _READ_CELLS // table.shape[1])
    for part in row_chunks(n_rows, n_rows if is_sparse(table) and n_rows else read_rows):
        rows = table if n_rows <= read_rows else take_rows(table, part)
        columns = schema.read(rows, first_row + part.start)

        def fill(chunk: slice, rows: Any = rows, columns: Any = columns, target: np.ndarray = out[part]) -> None:
            target[chunk] = task(columns[chunk], lambda: schema.select(take_rows(rows, chunk)))

        parallel_map(fill, row_chunks(columns.shape[0], _CHUNK_ROWS), n_jobs)
    return out
