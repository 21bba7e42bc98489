"""rarerank predict. One pass scores every row, so that a bad cell stops it before any output; a second writes."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl

from rarerank.cli import answers
from rarerank.cli.commands.history import Log
from rarerank.cli.history import with_history
from rarerank.cli.paths import check_outputs
from rarerank.cli.ranking import Ranks, ScoreSpool, best_rows
from rarerank.cli.reading import open_model
from rarerank.cli.scored_file import ModelInput
from rarerank.cli.terminal import CONTROLS, end_progress, progress, say
from rarerank.data.files.lines import Lines
from rarerank.data.files.names import fold
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.writing import (
    CSV_SUFFIXES,
    as_csv,
    check_size,
    output_separator,
    output_suffix,
    write_lines,
    write_table,
)
from rarerank.data.sources.files import dialect_of
from rarerank.errors import RareRankError, warn
from rarerank.metrics.drift import Tally, find_drift
from rarerank.model.model import Model
from rarerank.runtime.threads import ahead, row_chunks, thread_count

Rows = TypeVar("Rows", pl.DataFrame, Lines)


@dataclass(frozen=True)
class Request:
    """What to write, as typed."""

    goal: str | None
    top: int | None
    per: str | None
    reasons: bool
    past: str | None
    related: list[str] | None
    jobs: int
    on_workers: bool


def predict_file(model_path: str, path: str, reading: Reading, output: str | None, request: Request) -> None:
    thread_count(request.jobs)
    if request.per is not None and request.top is None:
        raise RareRankError("--per says where --top counts its rows, so give both, as in --top 20 --per day.")
    output = None if output in ("-", "/dev/stdout") else output  # or a file behind it would be replaced
    check_outputs([output], [model_path, path, request.past, *Log(related=request.related).files], are_tables=True)
    suffix = output_suffix(output)
    model = open_model(model_path, request.goal)
    if request.top is not None and model.decision.n_heads > 1:
        raise RareRankError("--top needs one ranking, and this model has one for each class. Fit with --positive.")
    with progress() as stage, ScoreSpool(model.decision.width) as spool:
        given = with_history(model, path, reading, request.past, request.related, shown=request.reasons)
        source = ModelInput.open(model, given, reading)
        queues = None if request.per is None else source.queues(request.per)
        tally, is_verbatim = Tally.empty(model), True
        for scores, part_tally, is_part_verbatim in source.scored(request.jobs, request.on_workers):
            spool.add(scores)
            tally, is_verbatim = tally + part_tally, is_verbatim and is_part_verbatim
            stage(f"Scoring: {spool.n_rows:,} rows")
            check_size(suffix, min(spool.n_rows, request.top or spool.n_rows), len(source.table.columns))
        for drift in find_drift(model, tally):
            warn(drift)
        writer = _Writer(source, spool, request, stage)
        best = None if request.top is None else writer.best(request.top, queues)
        writer.write(output, best, is_verbatim)
    say(_outcome(model, tally, tally.n_rows if best is None else best.height, output))


@dataclass(frozen=True)
class _Writer:
    source: ModelInput
    spool: ScoreSpool
    request: Request
    stage: Callable[[str], None]

    def best(self, top: int, queues: Callable[[], Iterable[pl.Series]] | None) -> pl.DataFrame:
        chunks = row_chunks(self.spool.n_rows + 1, 2**20)
        one_queue = (pl.zeros(rows.stop - rows.start, pl.Int8, eager=True) for rows in chunks)
        return best_rows(self.spool, self.source.model.decision.priority, top, queues() if queues else one_queue)

    def write(self, output: str | None, best: pl.DataFrame | None, is_verbatim: bool) -> None:
        suffix, jobs = output_suffix(output), self.request.jobs
        table = self.source.table
        separator, decimal = dialect_of(table, table.reading) if suffix in CSV_SUFFIXES else (",", ".")
        keeps_separator = suffix in CSV_SUFFIXES and output_separator(suffix, separator, decimal) == separator
        adds_no_text = self.source.model.labels.is_binary and not self.request.reasons
        parts = self._every_row() if best is None else self._chosen_rows(best)
        if output is None and sys.stdout.isatty():
            end_progress()
            parts = map(_without_controls, parts)
        elif is_verbatim and adds_no_text and best is None and keeps_separator:
            added = self._added(np.empty((0, self.spool.width)), np.empty(0))
            names = [*table.columns, *self._free_names(added)]
            return write_lines(names, ahead(self._copied_lines(separator, decimal), jobs), output, separator, decimal)
        write_table(ahead(parts, jobs), output, separator, decimal)

    def _copied_lines(self, separator: str, decimal: str) -> Iterator[memoryview]:
        ranks = self._ranks()
        blocks = ((Lines(block), None) for block in self.source.table.source.text_blocks())
        ranked = ((lines, self._added(scores, ranks(scores))) for lines, scores, _ in self._with_scores(blocks))
        for lines, added in ahead(ranked, self.request.jobs):
            yield lines.joined(Lines(as_csv(pl.DataFrame(added), separator, decimal)), separator)

    def _every_row(self) -> Iterator[pl.DataFrame]:
        ranks = self._ranks()
        for raw, scores, place in self._with_scores(self.source.table.whole_parts()):
            yield place.with_empty_rows(self._answered(raw, place, scores, ranks(scores)))

    def _chosen_rows(self, best: pl.DataFrame) -> Iterator[pl.DataFrame]:
        order = np.argsort(best["row"].to_numpy())
        rows, ranks = (column.to_numpy()[order] for column in best)
        found: list[pl.DataFrame] = []
        done = 0
        for raw, scores, place in self._with_scores(self.source.table.whole_parts()):
            own = slice(*np.searchsorted(rows, [done, done + raw.height]))
            if len(chosen := rows[own] - done) or not found:
                found.append(self._answered(raw[chosen], place, scores[chosen], ranks[own]))
            done += raw.height
        yield pl.concat(found, how="vertical_relaxed")[np.argsort(order)]

    def _ranks(self) -> Callable[[np.ndarray], np.ndarray | None]:
        decision = self.source.model.decision
        return Ranks(self.spool, decision.priority).of_next if decision.n_heads == 1 else lambda _: None

    def _with_scores(self, parts: Iterable[tuple[Rows, Any]]) -> Iterator[tuple[Rows, np.ndarray, Any]]:
        self.spool.seek(0)
        done = 0
        for rows, place in parts:
            if (done := done + len(rows)) > self.spool.n_rows:
                break
            self.stage(f"Writing: {done:,} of {self.spool.n_rows:,} rows")
            yield rows, self.spool.take(len(rows)), place
        if done != self.spool.n_rows:
            raise RareRankError(f"{self.source.table.name} changed while it was being read.")

    def _added(self, scores: np.ndarray, ranks: np.ndarray | None) -> dict[str, pl.Series]:
        return answers.answers(self.source.model, scores, ranks)

    def _answered(self, raw: pl.DataFrame, place: Place, scores: np.ndarray, ranks: np.ndarray | None) -> pl.DataFrame:
        added = self._added(scores, ranks)
        if self.request.reasons:
            added |= answers.reasons(self.source.model, self.source.file.typed(raw, place), scores, self.request.jobs)
        return raw.hstack(
            [cells.alias(name) for name, cells in zip(self._free_names(added), added.values(), strict=True)]
        )

    def _free_names(self, names: Iterable[str]) -> Iterator[str]:
        taken = set(map(fold, self.source.table.columns))
        for name in names:
            free = name
            while fold(free) in taken:
                free = f"rarerank_{free}"
            if free != name:
                warn(f"The table already has a column {name!r}. It is kept, and the new one is called {free!r}.")
            yield free


def _without_controls(part: pl.DataFrame) -> pl.DataFrame:
    text = part.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    text = text.with_columns(pl.col(pl.String).str.replace_all(CONTROLS, "\ufffd"))
    return text.rename(lambda name: re.sub(CONTROLS, "\ufffd", name))


def _outcome(model: Model, tally: Tally, n_written: int, output: str | None) -> str:
    some = f"the best {n_written:,} of " if n_written < tally.n_rows else ""
    written = f"Wrote {some}{tally.n_rows:,} rows to {output or 'standard output'}"
    if (positive := model.labels.positive) is None or not model.decision.decides or not tally.n_rows:
        return written
    flagged = f"{tally.decisions[1]:,} flagged, {tally.decisions[1] / tally.n_rows:.1%}"
    return f"{written} ({flagged}). The probability is that of the label {model.labels.classes[positive]!r}."
