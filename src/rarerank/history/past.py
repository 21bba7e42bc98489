"""The rows, labels and related tables from which other rows get their added columns."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from rarerank.data.files.table import Table
from rarerank.data.frames import as_table
from rarerank.data.sources.lazy import is_dask
from rarerank.data.sources.parts import Part, Source, placed
from rarerank.data.sources.workers import OnWorkers
from rarerank.errors import RareRankError, listing, warn
from rarerank.history.events import Events
from rarerank.history.files import WidenedTable
from rarerank.history.joins import Lookup
from rarerank.history.plan import FIRST_RELATED, ROWS, Feature, Plan
from rarerank.history.reading import read_events, read_log
from rarerank.history.replay import Replay
from rarerank.history.request import Related
from rarerank.history.settings import SETTINGS
from rarerank.history.spool import Answers, Spool, replay_to_end
from rarerank.history.tables import labelled_parts, numbered, opened, parts_of, source_of
from rarerank.history.widener import Widener
from rarerank.history.wording import duration

if TYPE_CHECKING:
    from rarerank.history.scattered import Scattered

_ROW_NUMBER = "rarerank: row"


@dataclass(frozen=True, eq=False)
class Past:
    plan: Plan
    log: "Spool | Scattered"
    related: dict[int, Spool]  # by stream
    lookups: tuple[Lookup, ...]

    @classmethod
    def of(cls, plan: Plan, log: Any, y: Any, related: Mapping[str, Related]) -> Self:
        """From a frame of any kind, and its labels if there are any."""
        if y is None and plan.uses_labels:
            raise RareRankError("This history uses past labels, so give them too. Leave blank those not known yet.")
        return cls.with_related(plan, _events(plan, opened(log), y), related)

    @classmethod
    def with_related(cls, plan: Plan, log: "Spool | Scattered", related: Mapping[str, Related]) -> Self:
        needed = [*(one.name for one in plan.related), *(one.name for one in plan.joins)]
        if missing := [name for name in needed if name not in related]:
            noun, given = f"table{'s' * (len(missing) > 1)}", f", and got {listing(related)}" if related else ""
            raise RareRankError(f"The model needs the related {noun} {listing(missing)}{given}.")
        if log.first > log.last:
            raise RareRankError("The past has no rows.")
        spools = {}
        for stream, source in enumerate(plan.related, FIRST_RELATED):
            parts = numbered(parts_of(related[source.name].table, source.inputs))
            spools[stream] = Spool(read_events(source, part.table, first_row) for first_row, part in parts)
        tables = (Part.stacked(list(parts_of(related[join.name].table, join.inputs))).table for join in plan.joins)
        return cls(plan, log, spools, tuple(map(Lookup, plan.joins, tables)))

    @property
    def widener(self) -> Widener:
        return Widener(self.plan, self.lookups)

    def widen(self, table: Any, y: Any = None, added_only: bool = False) -> Any:
        """The table as the model reads it. A file, a LazyFrame or a Dask frame stays one, but is read once now.

        Its rows later than the past join one another's history, and so do their labels `y` as they become known.
        """
        widener, table = Widener(self.plan, self.lookups, added_only), opened(table)
        if not (is_dask(table) or isinstance(table, Table | pl.LazyFrame)):
            table = as_table(table)
        rows = _events(self.plan, table, y)
        self.warn_if_unfit(rows.first, rows.last)
        if not isinstance(rows, Spool):
            from rarerank.history.scattered import widened_frame

            return widened_frame(table, widener, self.on_workers(rows))
        if rows.first >= self.log.last:
            answers = rows.answers(self.latest(), {}, self.log.last)
        else:
            answers = rows.answers(Replay(self.plan.features), self._streams, self.log.last)
        if isinstance(table, Table):
            return WidenedTable.of(table, widener, answers)
        if isinstance(table, pl.LazyFrame):
            return _widened_query(table, widener, answers)
        return widener(table, answers.rows(0, table.shape[0]))

    def own_answers(self) -> Answers:
        """The features of the past's own rows."""
        return self._streams[ROWS].answers(Replay(self.plan.features), self._streams, np.inf)

    def on_workers(self, rows: "Spool | Scattered", features: Sequence[Feature] | None = None) -> list[Any]:
        """The rows' features, as one delayed array for each piece."""
        from rarerank.history import scattered

        streams = {ROWS: self.log, **self.related}
        return scattered.answers(self.plan.features if features is None else features, streams, rows, self.log.last)

    def try_out(self, rows: Events, features: Sequence[Feature]) -> np.ndarray:
        """Any features, for a few of the past's own rows."""
        if isinstance(self.log, Spool):
            return Spool([rows]).answers(Replay(features, rows), self._streams, np.inf).rows(0, len(rows.times))
        from rarerank.history.scattered import computed

        return computed(self.on_workers(Spool([rows]), features))

    def latest(self) -> Replay:
        """A replay of its own that stands at the past's last moment."""
        return copy.deepcopy(self._latest)

    def warn_if_unfit(self, first: float, last: float) -> None:
        """For rows from the time `first` to `last`."""
        plan, log = self.plan, self.log
        spans = [np.inf if one.span is None or one.in_moments else one.span for one in plan.features]
        if not spans or first > last:
            return
        needed = min(max(spans) + (plan.label_delay or 0), SETTINGS.least_past * plan.length)
        if last - log.first < needed:
            warn(
                f"The past is too short: it starts {duration(max(last - log.first, 0), plan)} before the last of "
                f"these rows, and the model was trained on {duration(plan.length, plan)}. Give it more of the log."
            )
        if first - log.last > max(SETTINGS.pauses * plan.longest_pause, min(*spans, SETTINGS.stale * plan.length)):
            warn(
                f"The past is too old: it ends {duration(first - log.last, plan)} before the first of these rows, "
                "so they miss what happened in between. Give it the log up to them."
            )

    @cached_property
    def _streams(self) -> dict[int, Spool]:
        log = self.log if isinstance(self.log, Spool) else Spool(self.log.map(lambda events: events))
        return {ROWS: log, **self.related}

    @cached_property
    def _latest(self) -> Replay:
        return replay_to_end(self.plan.features, self._streams)


def read_source(plan: Plan, source: Source) -> "Spool | Scattered":
    if not isinstance(source, OnWorkers):
        return Spool(source.map(lambda first_row, part: read_log(plan, part.table, part.y, first_row)))
    from rarerank.history.scattered import Scattered

    return Scattered(source.pieces, partial(_read_piece, plan, source.read))


def _read_piece(plan: Plan, read: Callable[[Any], Any], piece: Any) -> Events:
    none = Events(np.empty(0), np.empty((len(plan.log.keys), 0), np.uint64), np.empty((len(plan.log.measures) + 2, 0)))
    return Events.stacked([none, *(read_log(plan, part.table, part.y, first) for first, part in placed(read(piece)))])


def _events(plan: Plan, table: Any, y: Any) -> "Spool | Scattered":
    if y is not None and plan.uses_labels:
        if not isinstance(table, Table):
            return read_source(plan, source_of(table, y))
        parts = labelled_parts(table, plan, y)
    elif is_dask(table):
        from rarerank.history.scattered import Scattered, partitions

        return Scattered(partitions(table), lambda partition: read_log(plan, partition, None, 0))
    else:
        parts = parts_of(table, plan.inputs(labelled=False))
    return Spool(read_log(plan, part.table, part.y, first_row) for first_row, part in numbered(parts))


def _widened_query(table: pl.LazyFrame, widener: Widener, answers: Answers) -> pl.LazyFrame:
    def widen_batch(batch: pl.DataFrame) -> pl.DataFrame:
        rows = batch[_ROW_NUMBER]
        return widener(batch.drop(_ROW_NUMBER), answers.rows(rows[0] if len(rows) else 0, len(rows)))

    numbered_rows = table.with_row_index(_ROW_NUMBER)
    schema = widen_batch(numbered_rows.clear().collect()).schema
    return numbered_rows.map_batches(
        widen_batch,
        schema=schema,
        streamable=True,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )
