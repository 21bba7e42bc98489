"""A log's events on Dask's workers, and their replay there, partitioned by entity."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np

from rarerank.data.sources.workers import as_delayed, map_on_workers
from rarerank.history.events import Events
from rarerank.history.plan import LABELS, ROWS, Feature
from rarerank.history.replay import Replay
from rarerank.history.settings import SETTINGS
from rarerank.history.spool import Result, Spool
from rarerank.history.widener import Widener


class Scattered:
    """As a `Spool`, with one delayed `Events` for each piece of the table."""

    def __init__(self, pieces: Sequence[Any], read: Callable[[Any], Events]) -> None:
        self.pieces = dask.persist(*(_later(read, piece) for piece in pieces))
        ends = np.array(list(self.map(_ends)))
        self.first, self.last = ends[:, 0].min(), ends[:, 1].max()

    def map(self, task: Callable[[Events], Result]) -> Iterator[Result]:
        return map_on_workers(task, self.pieces)


def answers(
    features: Sequence[Feature], streams: Mapping[int, Spool | Scattered], rows: Spool | Scattered, after: float
) -> list[Any]:
    """Each piece's features, as delayed arrays. The rows later than `after` join the log."""
    asking, pieces = _pieces(rows), {stream: _pieces(events) for stream, events in streams.items()}
    if rows.last > after:
        pieces[ROWS] += [_later(partial(_later_than, after), piece) for piece in asking]
    groups: dict[tuple[int, tuple[int, ...], tuple[int, ...]], list[int]] = {}
    for column, one in enumerate(features):
        groups.setdefault((ROWS if one.stream == LABELS else one.stream, one.keys, one.asked), []).append(column)
    found: list[list[Any]] = [[] for _ in asking]
    for (stream, keys, asked), columns in groups.items():
        n_shards = min(len(pieces[ROWS]), SETTINGS.most_shards) if keys else 1
        events = [_later(partial(_split, keys, n_shards), piece) for piece in pieces[stream]]
        askers = [_later(partial(_split, asked, n_shards), piece) for piece in asking]
        replay = partial(_replay_shard, [features[column] for column in columns], columns, stream, len(events))
        for shard in range(n_shards):
            results = _later(replay, *(split[shard] for split in (*events, *askers)))
            for piece, own in enumerate(found):
                own.append(results[piece])
    join = partial(_joined, len(features))
    return [_later(join, piece, *own) for piece, own in zip(asking, found, strict=True)]


def partitions(frame: Any) -> list[Any]:
    """Dask's full optimiser would merge partitions, and the more of them the fewer columns are read."""
    return list(frame.simplify().to_delayed(optimize_graph=False))


def widened_frame(frame: Any, widener: Widener, values: Sequence[Any]) -> Any:
    import dask.dataframe as dd

    shared = as_delayed(widener)
    parts = [_later(Widener.__call__, shared, *pair) for pair in zip(partitions(frame), values, strict=True)]
    empty = widener(frame._meta, np.empty((len(widener.plan.features), 0), np.float32))
    return dd.from_delayed(parts, empty, frame.divisions, verify_meta=False)


def _later(task: Callable[..., Any], *arguments: Any) -> Any:
    return dask.delayed(task, pure=False)(*map(as_delayed, arguments))


def _pieces(events: Spool | Scattered) -> list[Any]:
    if isinstance(events, Scattered):
        return list(events.pieces)
    return [as_delayed(run) for run in events.in_table_order()]


def _ends(events: Events) -> tuple[float, float]:
    return events.times.min(initial=np.inf), events.times.max(initial=-np.inf)


def _later_than(time: float, events: Events) -> Events:
    return events.take(events.times > time)


def _split(keys: tuple[int, ...], n_shards: int, events: Events) -> list[tuple[np.ndarray, Events]]:
    """For each shard, the positions of its events, and those events."""
    shards = (events.entities(keys) >> np.uint64(16)) % np.uint64(n_shards)
    return [(rows := np.flatnonzero(shards == shard), events.take(rows)) for shard in range(n_shards)]


def _replay_shard(
    features: list[Feature], columns: list[int], stream: int, n_past: int, *shares: tuple[np.ndarray, Events]
) -> list[tuple[Any, np.ndarray]]:
    """The first `n_past` shares are events and the others rows. For each of those: where its answers go, and them."""
    past, asking = (Spool(events for _, events in some) for some in (shares[:n_past], shares[n_past:]))
    values, results, done = asking.answers(Replay(features), {stream: past}, after=np.inf), [], 0
    for rows, _ in shares[n_past:]:
        results.append((np.ix_(np.array(columns), rows), values.rows(done, len(rows))))
        done += len(rows)
    return results


def _joined(n_features: int, piece: Events, *results: tuple[Any, np.ndarray]) -> np.ndarray:
    values = np.empty((n_features, len(piece.times)), np.float32)
    for place, some in results:
        values[place] = some
    return values


def computed(values: Iterable[Any]) -> np.ndarray:
    return np.concatenate(dask.compute(*values), axis=1)
