"""The one pass through time that serves training, batch scoring, backtests and live events."""

import heapq
from collections.abc import Sequence

import numpy as np

from rarerank.history.events import Events
from rarerank.history.plan import LABELS, ROWS, Feature
from rarerank.history.tracker import Tracker


class Replay:
    """Events wait in a queue until a row that may see them is read.

    A row sees the events strictly before it, and the labels that are known by its time. Here a card pays on days 1,
    2, 2 and 9, and each label takes a week:

    >>> rows, frauds = Feature(ROWS, (0,), (0,), -1, "total"), Feature(LABELS, (0,), (0,), 0, "total")
    >>> days = np.array([1.0, 2, 2, 9])
    >>> log = Events(days, np.ones((1, 4), np.uint64), np.array([[1, 1, 0, 0], days + 7]))
    >>> replay = Replay([rows, frauds])
    >>> replay.add(ROWS, log)
    >>> replay.read(log).tolist()
    [[0.0, 1.0, 1.0, 3.0], [0.0, 0.0, 0.0, 2.0]]
    """

    def __init__(self, features: Sequence[Feature], only: Events | None = None) -> None:
        """With `only`, these are the only rows that will be read, which saves work."""
        self.n_features, self._n_queued = len(features), 0
        self._trackers: dict[int, list[tuple[Tracker, np.ndarray]]] = {}
        for (stream, *_), columns in by_tracker(features).items():
            tracker = Tracker([features[column] for column in columns], only)
            self._trackers.setdefault(stream, []).append((tracker, np.array(columns)))
        self._queues: dict[int, list[tuple[float, int, Events]]] = {stream: [] for stream in self._trackers}
        self._no_events = Events(np.empty(0), np.empty((1 + _last_key(features), 0), np.uint64), np.empty((1, 0)))

    def add(self, stream: int, events: Events) -> None:
        """The events are in the order of time. The log's own bring their labels with them."""
        if stream == ROWS and LABELS in self._queues:
            self._queue(LABELS, events.known_labels())
        if stream in self._queues:
            # An event counts from the next time that a float can hold, so no row sees its own moment.
            self._queue(stream, events if stream == LABELS else events._replace(times=_just_after(events.times)))

    def read(self, rows: Events) -> np.ndarray:
        """float32 [features, rows], for rows in the order of time."""
        return self._run(rows, rows.times[-1] if len(rows.times) else -np.inf)

    def advance(self, time: float) -> None:
        """Take in all that a row at this time would see."""
        self._run(self._no_events, time)

    def _run(self, rows: Events, until: float) -> np.ndarray:
        out = np.empty((self.n_features, len(rows.times)), np.float32)
        for stream, trackers in self._trackers.items():
            events = self._due(stream, until)
            for tracker, columns in trackers:
                tracker.run(events, rows, out, columns)
        return out

    def _queue(self, stream: int, events: Events) -> None:
        if len(events.times):
            self._n_queued += 1
            heapq.heappush(self._queues[stream], (events.times[0], self._n_queued, events))

    def _due(self, stream: int, until: float) -> Events:
        queue, due = self._queues[stream], []
        while queue and queue[0][0] <= until:
            events = heapq.heappop(queue)[2]
            if events.times[-1] > until:
                count = events.times.searchsorted(until, side="right")
                self._queue(stream, events.take(slice(count, None)))
                events = events.take(slice(count))
            due.append(events)
        return Events.merged(due)[0] if due else self._no_events


def by_tracker(features: Sequence[Feature]) -> dict[tuple[int, tuple[int, ...], tuple[int, ...]], list[int]]:
    """The features' positions, for each stream and pair of keys."""
    groups: dict[tuple[int, tuple[int, ...], tuple[int, ...]], list[int]] = {}
    for position, feature in enumerate(features):
        groups.setdefault((feature.stream, feature.keys, feature.asked), []).append(position)
    return groups


def _last_key(features: Sequence[Feature]) -> int:
    return max((key for feature in features for key in (*feature.keys, *feature.asked)), default=0)


def _just_after(times: np.ndarray) -> np.ndarray:
    return np.nextafter(times, np.inf)
