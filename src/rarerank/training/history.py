"""Fit a model on a log: add the history's columns to every row, and train on the wider rows as on any table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rarerank.data.column import Column
from rarerank.data.labels import blank_labels, choose_labels
from rarerank.data.schema import Schema
from rarerank.data.sources.parts import CHANGED, Part, Result, Source, placed
from rarerank.data.sources.workers import OnWorkers, as_delayed
from rarerank.errors import RareRankError
from rarerank.history.learning import LabelCounts, learn
from rarerank.history.past import Past
from rarerank.history.request import Related, Request
from rarerank.history.spool import Answers
from rarerank.history.widener import Widener
from rarerank.history.wording import duration
from rarerank.model.model import Model
from rarerank.training.fitting import Options, Progress, fit_model


def fit_with_history(
    source: Source,
    options: Options,
    request: Request,
    related: Mapping[str, Related],
    progress: Progress = lambda stage: None,
    target: str = "",
) -> tuple[Model, Past]:
    """The model, and the log as its past. The source's labels may be blank."""
    progress("Choosing what to remember")
    counts = LabelCounts.of(source)
    labels = choose_labels(counts.known, options.pos_label, options.ordinal)
    past = learn(source, request, related, counts, labels, target, options.monotone or ())
    if past.plan.gap >= past.plan.length:
        raise RareRankError(
            f"Labels take {duration(past.plan.gap, past.plan)} to be known, and the log covers only "
            f"{duration(past.plan.length, past.plan)}. No row could be validated on a model trained before it."
        )
    progress("Replaying the log")
    widened = _widened(source, past, _Rows(past.widener, labels.classes[0] if counts.n_blank else None))
    options = replace(options, gap=past.plan.gap, time_name=request.time)
    model = fit_model(widened, options, progress)
    dependence = replace(model.dependence, clock=request.time, entities=request.entities)
    return replace(model, history=past.plan, dependence=dependence), past


@dataclass(frozen=True)
class _Rows:
    """Turns a part of the log into a part to train on."""

    widener: Widener
    stand_in: Any  # the label given, with a weight of zero, to rows that have none; None if all have one

    def labelled(self, part: Part) -> Part:
        if self.stand_in is None:
            return part
        known, y = ~blank_labels(part.y), part.y.copy()
        y[~known] = self.stand_in
        return part._replace(y=y, side={**part.side, "weight": np.where(known, part.side.get("weight", 1.0), 0.0)})

    def widened(self, part: Part, values: np.ndarray) -> Part:
        if values.shape[1] != len(part.y):
            raise RareRankError(CHANGED)
        log = self.widener.plan.log
        # An entity is a category, even where it is numbered.
        part = part._replace(
            columns={**part.columns, **{key: Column(key, "text") for key in self.widener.plan.named_keys}}
        )
        clock = Schema(log.schema.columns[:1], named=True)
        times = clock.typed(part.table).to_series().to_numpy() if log.is_dated else clock.read(part.table)[:, 0]
        return self.labelled(part._replace(table=self.widener(part.table, values), side={**part.side, "time": times}))


@dataclass(frozen=True)
class _Widened:
    source: Source
    rows: _Rows
    answers: Answers
    width: int

    def map_labels(self, task: Callable[[Part], Result]) -> Iterable[Result]:
        return self.source.map_labels(lambda part: task(self.rows.labelled(part)))

    def map(self, task: Callable[[int, Part], Result]) -> Iterable[Result]:
        return self.source.map(
            lambda first, part: task(first, self.rows.widened(part, self.answers.rows(first, len(part.y))))
        )


def _widened(source: Source, past: Past, rows: _Rows) -> Source:
    width = source.width + len(past.plan.names) - len(past.plan.dropped)
    if not isinstance(source, OnWorkers):
        return _Widened(source, rows, past.own_answers(), width)
    import dask

    values = dask.persist(*past.on_workers(past.log))
    # A delayed call keeps persisted values alive on a cluster, where a delayed tuple would let them go.
    pieces = list(map(dask.delayed(lambda *both: both, pure=False), map(as_delayed, source.pieces), values))
    read, read_labels = partial(_read_piece, source.read, rows), source.read_labels
    return replace(
        source, pieces=pieces, read=read, read_labels=lambda piece: map(rows.labelled, read_labels(piece)), width=width
    )


def _read_piece(read: Callable[[Any], Iterable[Part]], rows: _Rows, piece: tuple[Any, np.ndarray]) -> Iterator[Part]:
    for first, part in placed(read(piece[0])):
        yield rows.widened(part, piece[1][:, first : first + len(part.y)])
