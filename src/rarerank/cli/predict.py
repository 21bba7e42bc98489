"""rarerank predict. One pass scores every row, so that a bad cell stops it before any output; a second writes."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from rarerank.cli import answers
from rarerank.cli.options import Reading
from rarerank.cli.paths import check_outputs
from rarerank.cli.ranking import Ranks, ScoreSpool
from rarerank.cli.reading import formats_for, hints_of, open_file, open_model
from rarerank.cli.terminal import CONTROLS, end_progress, progress, say
from rarerank.data.files.names import fold
from rarerank.data.files.place import Place
from rarerank.data.files.table import Table
from rarerank.data.files.writing import output_suffix, write_table
from rarerank.data.formats import ColumnFormat
from rarerank.data.inference import dialect_of
from rarerank.errors import RareRankError, warn
from rarerank.metrics.drift import Tally, find_drift
from rarerank.model.model import Model
from rarerank.runtime.threads import thread_count

Scored = tuple[np.ndarray, Tally]


def predict_file(
    model_path: str,
    path: str,
    reading: Reading,
    output: str | None,
    goal: str | None,
    top: int | None,
    reasons: bool,
    jobs: int,
    on_workers: bool = False,
) -> None:
    thread_count(jobs)
    output = None if output in ("-", "/dev/stdout") else output  # or a file behind it would be replaced
    check_outputs([output], [model_path, path])
    for_sheets = output is None or output_suffix(Path(output)) in ("", ".csv", ".tsv", ".txt")
    model = open_model(model_path, goal)
    if top is not None and len(model.heads) > 1:
        raise RareRankError("--top needs one ranking, and this model has one for each class. Fit with --positive.")
    with progress() as stage, ScoreSpool(len(model.heads)) as spool:
        table = open_file(path, reading)
        formats = formats_for(model, table, reading)
        tally = Tally.empty(model)
        scored = _scored_on_workers(model, table, formats) if on_workers else scored_parts(model, table, formats, jobs)
        for scores, part_tally in scored:
            spool.add(scores)
            tally += part_tally
            stage(f"Scoring: {spool.n_rows:,} rows")
        for drift in find_drift(model, tally):
            warn(drift)
        parts = _Writer(model, table, formats, reasons, for_sheets, jobs).parts(spool, top, stage)
        if output is None and sys.stdout.isatty():
            end_progress()
            parts = map(_without_controls, parts)
        write_table(parts, output, *dialect_of(table, hints_of(reading)) if for_sheets else ())
    if output is not None:
        say(_outcome(model, tally, top, output))


def scored_parts(model: Model, table: Table, formats: dict[str, ColumnFormat], jobs: int) -> Iterator[Scored]:
    """One pass over a table, or over one of its pieces."""
    first_row = table.source.first_row
    for typed in table.typed_parts(formats):
        if typed.height:
            scores = model.scores(typed, jobs, first_row)
            first_row += len(scores)
            yield scores, Tally.of(model, typed, scores)


def _scored_on_workers(model: Model, table: Table, formats: dict[str, ColumnFormat]) -> Iterator[Scored]:
    from rarerank.data.sources.workers import map_on_workers

    for parts in map_on_workers(lambda piece: list(scored_parts(model, piece, formats, 1)), table.pieces()):
        yield from parts


@dataclass(frozen=True)
class _Writer:
    model: Model
    table: Table
    formats: dict[str, ColumnFormat]
    reasons: bool
    for_sheets: bool
    jobs: int

    def parts(self, spool: ScoreSpool, top: int | None, stage: Callable[[str], None]) -> Iterator[pl.DataFrame]:
        ranks = Ranks(spool) if len(self.model.heads) == 1 else None
        spool.seek(0)
        best: list[pl.DataFrame] = []
        best_ranks, done = [], 0
        for raw, typed, place in self._read():
            scores, done = spool.take(raw.height), done + raw.height
            if done > spool.n_rows:
                break
            stage(f"Writing: {done:,} of {spool.n_rows:,} rows")
            own = None if ranks is None else ranks.of_next(scores[:, 0])
            if top is None or own is None:
                yield place.with_empty_rows(self._answered(raw, typed, scores, own))
            elif len(rows := np.flatnonzero(own <= top)) or not best:
                best.append(self._answered(raw[rows], None if typed is None else typed[rows], scores[rows], own[rows]))
                best_ranks.append(own[rows])
        if done != spool.n_rows:
            raise RareRankError(f"{self.table.name} changed while it was being read.")
        if best:
            yield pl.concat(best, how="vertical_relaxed")[np.argsort(np.concatenate(best_ranks))]

    def _read(self) -> Iterable[tuple[pl.DataFrame, pl.DataFrame | None, Place]]:
        if self.reasons:
            return self.table.read(self.formats, every_column=True)
        return ((raw, None, place) for raw, place in self.table.placed_parts())

    def _answered(
        self, raw: pl.DataFrame, typed: pl.DataFrame | None, scores: np.ndarray, ranks: np.ndarray | None
    ) -> pl.DataFrame:
        added = answers.answers(self.model, scores, ranks, self.for_sheets)
        if typed is not None:
            added |= answers.reasons(self.model, typed, scores, self.for_sheets, self.jobs)
        taken = set(map(fold, raw.columns))
        return raw.hstack([column.alias(_free_name(name, taken)) for name, column in added.items()])


def _free_name(name: str, taken: set[str]) -> str:
    free = name
    while fold(free) in taken:
        free = f"rarerank_{free}"
    if free != name:
        warn(f"The table already has a column {name!r}. It is kept, and the new one is called {free!r}.")
    return free


def _without_controls(part: pl.DataFrame) -> pl.DataFrame:
    text = part.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    text = text.with_columns(pl.col(pl.String).str.replace_all(CONTROLS, "\ufffd"))
    return text.rename(lambda name: re.sub(CONTROLS, "\ufffd", name))


def _outcome(model: Model, tally: Tally, top: int | None, output: str) -> str:
    written = f"Wrote {f'the best {top:,} of ' if top and top < tally.n_rows else ''}{tally.n_rows:,} rows to {output}"
    if not model.labels.is_binary or model.held is None or not tally.n_rows:
        return written
    return f"{written} ({tally.decisions[1]:,} flagged, {tally.decisions[1] / tally.n_rows:.1%})"
