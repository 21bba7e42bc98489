"""A model together with its past: wider rows for a batch, and one event at a time."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from rarerank.data.files.table import Table
from rarerank.errors import RareRankError
from rarerank.history.past import Past
from rarerank.history.plan import FIRST_RELATED, LABELS, ROWS, Input
from rarerank.history.reading import known_at, outcomes, read_events, read_log, require_columns
from rarerank.history.request import checked_related
from rarerank.history.tables import opened
from rarerank.model.model import Model


def past_of(model: Model, log: Any, labels: Any, related: Any) -> Past:
    if model.history is None:
        raise RareRankError("This model was fitted without a history, so it has no use for a past.")
    if labels is None and isinstance(log := opened(log), Table) and model.history.uses_labels:
        labels = model.target or log.find_label(None)
    return Past.of(model.history, log, labels, checked_related(related))


def required_past(model: Model, past: Past | None) -> Past:
    if model.history is None:
        raise RareRankError("This model was fitted without a history. Score its rows with predict_proba.")
    if past is None:
        raise RareRankError(
            "This model reads each entity's history, which its file does not hold. Give it a past first: "
            "model = model.with_past(log, labels, related=...)."
        )
    return past


class Live:
    """Scores events as they happen. Each is a dict, or a pandas row, with the log's columns.

    An event that arrives late, after one with a later time, is scored on all that the later one saw. It joins the
    past at its own time.
    """

    def __init__(self, model: Model, past: Past) -> None:
        self._model, self._past, self._plan = model, past, past.plan
        self._replay, self._widener, self._lock = past.latest(), past.widener, threading.Lock()
        self._clock, self._has_scored = past.log.last, False

    def score(self, event: Mapping[str, Any]) -> Any:
        """The probability of the positive class, or else an array with each class's. The event joins the past."""
        row = _record(event, self._plan.log)
        events = read_log(self._plan, row, None, 0)
        time = events.times[0]
        if not self._has_scored:
            self._past.warn_if_unfit(time, time)
        with self._lock:
            # The event joins only once it has a score, so one that is refused can be sent again.
            scores = self._model.scores(self._cells(self._widener.record(row, self._replay.read(events))), 1)
            self._replay.add(ROWS, events)
            self._clock, self._has_scored = max(self._clock, time), True
        probabilities = self._model.decision.probabilities(scores)[0]
        return float(probabilities[1]) if self._model.labels.is_binary else probabilities

    def label(self, event: Mapping[str, Any], label: Any) -> None:
        """Give an event's label, once and at any time. Later events see it when the label delay has passed.

        The label is one of the classes, or True for the positive one and False for the rest.
        """
        plan, row = self._plan, _record(event, self._plan.log)
        events = read_log(plan, row, None, 0)
        is_answer = isinstance(label, bool | np.bool_) and label not in self._model.labels.classes
        events.values[-2] = label if is_answer else outcomes(plan, np.array([label], object))
        if plan.label_time is None or plan.label_time.names[0] in event:
            events.values[-1] = known_at(plan, events.times, row, 0)
        else:
            events.values[-1] = np.nextafter(max(self._clock, events.times[0]), np.inf)
        with self._lock:
            self._replay.add(LABELS, events.known_labels())

    def add(self, name: str, row: Mapping[str, Any]) -> None:
        """Give a new row of the related table with this name, which must have a time."""
        streams = {source.name: stream for stream, source in enumerate(self._plan.related, FIRST_RELATED)}
        if name not in streams:
            raise RareRankError(f"The model has no related table {name!r} with a time. It has {list(streams)}.")
        source = self._plan.related[streams[name] - FIRST_RELATED]
        events = read_events(source, _record(row, source), 0)
        with self._lock:
            self._replay.add(streams[name], events)

    def _cells(self, record: Mapping[str, Any]) -> Any:
        """An array of objects, which is far quicker to build than a frame. Another library's ranker needs the names."""
        schema = self._model.schema
        require_columns(record, list(schema.inputs), "the event")
        if self._model.ranker == "foreign":
            return {name: record.get(name) for name in schema.sources}
        return np.fromiter(map(record.get, schema.sources), object)[None]


def _record(event: Any, source: Input) -> dict[str, Any]:
    if not hasattr(event, "keys"):
        raise RareRankError(f"An event is a dict of one row's columns, and not {type(event).__name__}.")
    require_columns(record := dict(event), list(source.inputs), "the event")
    return record
