"""A table's events in sorted runs, on disk if they are many, and their replay one period at a time.

This is an external merge sort, so a log may be unsorted and larger than memory.
"""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rarerank.errors import RareRankError
from rarerank.history.events import Events
from rarerank.history.plan import ROWS, Feature
from rarerank.history.replay import Replay
from rarerank.history.settings import SETTINGS
from rarerank.runtime.files import scratch_files

Result = TypeVar("Result")
_LANDMARK_ROWS = 1024  # the time of every so many rows stays in memory, to cut periods by


class _Stored:
    """An array in memory or in a scratch file. The file is mapped only while in use, so it never counts as memory."""

    def __init__(self, array: np.ndarray, on_disk: bool = False) -> None:
        self._place: np.ndarray | Path = array
        if not on_disk:
            return
        try:
            with tempfile.NamedTemporaryFile(prefix="rarerank-", suffix=".npy", delete=False) as file:
                self._place = Path(file.name)
                scratch_files.add(self._place)
                weakref.finalize(self, _remove, self._place)
                np.save(file, array)
        except OSError as error:
            raise RareRankError(
                f"Cannot keep the log's history in {tempfile.gettempdir()}: {error.strerror or error}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def open(self) -> np.ndarray:
        return np.asarray(np.load(self._place, mmap_mode="r+")) if isinstance(self._place, Path) else self._place

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stored, (np.array(self.open()),)


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    scratch_files.discard(path)


@dataclass(frozen=True)
class _Run:
    """Consecutive rows of the table, in the order of time."""

    arrays: list[_Stored]
    order: _Stored | None  # where each stood in the table, if they had to be sorted
    n_rows: int
    landmarks: np.ndarray  # the first and the last time are among them

    @property
    def events(self) -> Events:
        return Events(*(array.open() for array in self.arrays))


class Spool:
    def __init__(self, parts: Iterable[Events]) -> None:
        self._runs: list[_Run] = []
        held = 0
        for part in parts:
            if not len(part.times):
                continue
            events, order = Events.merged([part])
            held += sum(array.nbytes for array in events)
            arrays = [_Stored(array, held > SETTINGS.memory_bytes) for array in events]
            places = None if order is None else _Stored(order, held > SETTINGS.memory_bytes)
            landmarks = np.append(events.times[::_LANDMARK_ROWS], events.times[-1])
            self._runs.append(_Run(arrays, places, len(events.times), landmarks))
        self.landmarks = np.concatenate([np.empty(0), *(run.landmarks for run in self._runs)])
        self.first, self.last = self.landmarks.min(initial=np.inf), self.landmarks.max(initial=-np.inf)

    def map(self, task: Callable[[Events], Result]) -> Iterator[Result]:
        """The task's result for each run."""
        return (task(run.events) for run in self._runs)

    def in_table_order(self) -> Iterator[Events]:
        for run in self._runs:
            order = None if run.order is None else run.order.open()
            yield Events(*(unsorted(array, order) for array in run.events))

    def add_period(self, replay: Replay, stream: int, start: float, stop: float) -> None:
        for _, _, events in self._period(start, stop):
            replay.add(stream, events)

    def answers(self, replay: Replay, streams: Mapping[int, "Spool"], after: float) -> "Answers":
        """These rows' features, as `replay` takes in the `streams`. The rows later than `after` join the log."""
        on_disk = 4 * replay.n_features * sum(run.n_rows for run in self._runs) > SETTINGS.memory_bytes
        blocks = [_Stored(np.empty((replay.n_features, run.n_rows), np.float32), on_disk) for run in self._runs]
        for start, stop in _periods([self, *streams.values()], np.nextafter(self.last, np.inf)):
            for stream, spool in streams.items():
                spool.add_period(replay, stream, start, stop)
            if found := list(self._period(start, stop)):
                rows, order = Events.merged([events for _, _, events in found])
                replay.add(ROWS, rows.take(slice(rows.times.searchsorted(after, side="right"), None)))
                values, done = unsorted(replay.read(rows), order), 0
                for run, span, events in found:
                    blocks[run].open()[:, span] = values[:, done : done + len(events.times)]
                    done += len(events.times)
            replay.advance(min(stop, self.last))
        return Answers(replay.n_features, self._runs, blocks)

    def _period(self, start: float, stop: float) -> Iterator[tuple[int, slice, Events]]:
        """The runs that have events from `start` and before `stop`: each one's number, and those events."""
        for number, run in enumerate(self._runs):
            if run.landmarks[0] < stop and run.landmarks[-1] >= start:
                events = run.events
                span = slice(*events.times.searchsorted([start, stop]))
                yield number, span, Events(*map(np.array, events.take(span)))


class Answers:
    """The features of a table's rows, in the table's order."""

    def __init__(self, n_features: int, runs: list[_Run], blocks: list[_Stored]) -> None:
        self._n_features, self._blocks, self._orders = n_features, blocks, [run.order for run in runs]
        self._starts = [0, *accumulate(run.n_rows for run in runs)]
        self.n_rows = self._starts[-1]

    def rows(self, first: int, count: int) -> np.ndarray:
        """[features, count]."""
        found = [np.empty((self._n_features, 0), np.float32)]
        for (start, stop), block, order in zip(pairwise(self._starts), self._blocks, self._orders, strict=True):
            if start < first + count and stop > first:
                values = unsorted(block.open(), None if order is None else order.open())
                found.append(values[:, max(first - start, 0) : first + count - start])
        return np.concatenate(found, axis=1)


def replay_to_end(features: Sequence[Feature], streams: Mapping[int, Spool]) -> Replay:
    """A replay that stands at the log's last moment, with all that is later in its queues."""
    replay = Replay(features)
    for start, stop in _periods(list(streams.values()), np.inf):
        for stream, spool in streams.items():
            spool.add_period(replay, stream, start, stop)
        replay.advance(min(stop, streams[ROWS].last))
    return replay


def unsorted(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    """The columns of `values` as they stood before `Events.merged` put them in this order."""
    if order is None:
        return values
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return values.take(places, axis=-1)


def _periods(spools: Sequence[Spool], end: float) -> Iterable[tuple[float, float]]:
    landmarks = np.sort(np.concatenate([spool.landmarks for spool in spools]))
    step = max(SETTINGS.period_rows // _LANDMARK_ROWS, 1)
    return pairwise([-np.inf, *np.unique(landmarks[landmarks < end][step::step]), end])
