"""The running statistics of one stream for one kind of entity: three numbers for each entity and feature."""

from collections.abc import Sequence

import numpy as np

from rarerank.history.events import Events
from rarerank.history.plan import STATISTICS, Feature
from rarerank.history.settings import SETTINGS
from rarerank.runtime.jit import kernel

_TOTAL, _MEAN, _RATE, _DIFFERENCE, _RATIO, _SINCE, _AGE, _HIGHEST, _LOWEST = range(9)  # as in STATISTICS
_TIME, _WEIGHT, _SUM = range(3)
_SPREADER = np.uint64(0x9E3779B97F4A7C15)


class Tracker:
    """Its features all have one stream, and the same keys."""

    def __init__(self, features: Sequence[Feature], only: Events | None = None) -> None:
        """With `only`, no other entity is followed than those that these rows ask about."""
        self._keys, self._asked = features[0].keys, features[0].asked
        spans = [np.inf if one.span is None else one.span for one in features]
        self._codes = np.array([(one.measure, STATISTICS.index(one.statistic), one.in_moments) for one in features])
        self._numbers = np.array([(span, one.constant) for span, one in zip(spans, features, strict=True)], np.float64)
        # A hash table from entity to slot. Slot 0 stays empty, and answers for blank and unknown entities.
        self._table, self._n_slots, self._is_open = np.zeros((16, 2), np.uint64), 1, True
        self._state = np.zeros((1, len(features), 3))
        if only is not None:
            self._slots(only.entities(self._asked), add=True)
            self._is_open = False

    def run(self, events: Events, rows: Events, out: np.ndarray, columns: np.ndarray) -> None:
        """Take in the events, and write each row's features to `out[columns]` from those up to its time.

        Both are in the order of time.
        """
        event_slots = self._slots(events.entities(self._keys), self._is_open)
        row_slots = self._slots(rows.entities(self._asked), add=False)
        arrays = map(np.ascontiguousarray, (events.times, events.values, rows.times, rows.values))
        rules = self._codes, self._numbers, SETTINGS.prior_rows
        _replay(*arrays, event_slots, row_slots, *rules, self._state, columns, out)

    def _slots(self, entities: np.ndarray, add: bool) -> np.ndarray:
        slots, done = np.empty(len(entities), np.int64), 0
        while True:
            done, self._n_slots = _find_slots(entities, done, self._table, self._n_slots, add, slots)
            if done == len(entities):
                break
            self._table = _rehashed(self._table, np.zeros((4 * len(self._table), 2), np.uint64))
        if self._n_slots > len(self._state):
            # The spare half costs no memory until it is written to.
            state = np.zeros((self._n_slots * 3 // 2, *self._state.shape[1:]))
            state[: len(self._state)] = self._state
            self._state = state
        return slots


@kernel
def _probe(table: np.ndarray, entity: np.uint64) -> int:
    """The place that holds the entity, or else the empty one where it belongs."""
    mask = len(table) - 1
    place = np.int64((entity * _SPREADER) >> np.uint64(32)) & mask
    while table[place, 0] != entity and table[place, 0] != 0:
        place = (place + 1) & mask
    return int(place)


@kernel
def _find_slots(
    entities: np.ndarray, start: int, table: np.ndarray, n_slots: int, add: bool, slots: np.ndarray
) -> tuple[int, int]:
    """Stops early where the table has become half full. Returns how far it got, and the number of slots."""
    for at in range(start, len(entities)):
        place = _probe(table, entities[at])
        if add and table[place, 0] != entities[at]:
            if 2 * n_slots > len(table):
                return at, n_slots
            table[place, 0], table[place, 1] = entities[at], n_slots
            n_slots += 1
        slots[at] = table[place, 1]
    return len(entities), n_slots


@kernel
def _rehashed(table: np.ndarray, larger: np.ndarray) -> np.ndarray:
    for old in range(len(table)):
        if table[old, 0]:
            new = _probe(larger, table[old, 0])
            larger[new, 0], larger[new, 1] = table[old, 0], table[old, 1]
    return larger


@kernel
def _replay(
    event_times: np.ndarray,
    event_values: np.ndarray,
    row_times: np.ndarray,
    row_values: np.ndarray,
    event_slots: np.ndarray,
    row_slots: np.ndarray,
    codes: np.ndarray,
    numbers: np.ndarray,
    prior_rows: float,
    state: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """One function, because a call that takes arrays would cost more than the arithmetic."""
    event, last_lapse, last_decay = 0, 0.0, 1.0
    for row in range(len(row_times) + 1):
        now = row_times[row] if row < len(row_times) else np.inf
        while event < len(event_times) and event_times[event] <= now:
            slot, time = event_slots[event], event_times[event]
            for at in range(len(codes) if slot else 0):
                measure, statistic, in_moments = codes[at, 0], codes[at, 1], codes[at, 2]
                value = event_values[measure, event] if measure >= 0 else 1.0
                if not np.isfinite(value):
                    continue
                weight, then = state[slot, at, _WEIGHT], state[slot, at, _TIME]
                if weight == 0 or (time < then if statistic == _AGE else time > then):
                    state[slot, at, _TIME] = time
                old, new = 1.0, 1.0
                if weight > 0 and time != then:
                    lapse = (1.0 if in_moments else abs(time - then)) / numbers[at, 0]
                    if lapse != last_lapse:  # neighbouring features often share a span
                        last_lapse, last_decay = lapse, np.exp(-lapse)
                    # An event that arrives late has faded already, while the others keep their weight.
                    old, new = (last_decay, 1.0) if time > then else (1.0, last_decay)
                state[slot, at, _WEIGHT] = old * weight + new
                if statistic == _HIGHEST:
                    state[slot, at, _SUM] = max(state[slot, at, _SUM], value) if weight else value
                elif statistic == _LOWEST:
                    state[slot, at, _SUM] = min(state[slot, at, _SUM], value) if weight else value
                else:
                    state[slot, at, _SUM] = old * state[slot, at, _SUM] + new * value
            event += 1
        if row == len(row_times):
            break
        slot = row_slots[row]
        for at in range(len(codes)):
            measure, statistic, in_moments = codes[at, 0], codes[at, 1], codes[at, 2]
            weight, total = state[slot, at, _WEIGHT], state[slot, at, _SUM]
            elapsed = max(now - state[slot, at, _TIME], 0.0)
            if statistic in (_TOTAL, _RATE):
                lapse = elapsed / numbers[at, 0] if weight and not in_moments else 0.0
                if lapse != last_lapse:
                    last_lapse, last_decay = lapse, np.exp(-lapse)
                answer = total * last_decay
                if statistic == _RATE:
                    answer = (answer + prior_rows * numbers[at, 1]) / (weight * last_decay + prior_rows)
            elif weight == 0:
                answer = np.nan
            elif statistic in (_SINCE, _AGE):
                answer = elapsed / numbers[at, 1]
            elif statistic in (_HIGHEST, _LOWEST):
                answer = total
            elif statistic == _MEAN:
                answer = total / weight
            else:
                value, usual = row_values[measure, row] if measure >= 0 else 1.0, total / weight
                if abs(value - usual) <= 1e-12 * abs(usual):  # or a model would learn from rounding errors
                    answer = 1.0 if statistic == _RATIO else 0.0
                else:
                    answer = value / usual if statistic == _RATIO else value - usual
            out[columns[at], row] = answer if abs(answer) < 3e38 else np.nan
