"""The rows of a log on which features are tried out."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from rarerank.data.hashes import row_hashes
from rarerank.history.events import Events
from rarerank.history.settings import SETTINGS
from rarerank.history.spool import Spool

if TYPE_CHECKING:
    from rarerank.history.scattered import Scattered

_COMMON, _RARE, _UNLABELLED = range(3)


class Sample(NamedTuple):
    """Whether a row is drawn, and where it stands, depends on its contents and not on its place in the log."""

    rows: Events  # in the order of time
    rare: np.ndarray
    weights: np.ndarray  # how many of the log's rows each stands for
    base_rate: float | None  # None for a log without labels

    @classmethod
    def of(cls, log: "Spool | Scattered") -> Self:
        """Rows without a label are drawn only if none has one."""
        sizes = np.sum(list(log.map(lambda events: np.bincount(_kinds(events), minlength=3))), axis=0)
        n_labelled = sizes[_COMMON] + sizes[_RARE]
        quotas = SETTINGS.common_sample, SETTINGS.rare_sample, 0 if n_labelled else SETTINGS.common_sample
        chances = np.minimum(quotas / np.maximum(sizes, 1), 1)
        rows = Events.stacked(list(log.map(partial(_drawn, chances))))
        rows = rows.take(np.lexsort([_contents(rows), rows.times]))
        kinds = _kinds(rows)
        return cls(rows, kinds == _RARE, 1 / chances[kinds], float(sizes[_RARE] / n_labelled) if n_labelled else None)

    @property
    def numbers(self) -> np.ndarray:
        """[the log's measures, rows]."""
        return self.rows.values[:-2]

    def average_precision(self, scores: np.ndarray) -> float:
        order = np.argsort(-scores)
        hits = (self.weights * self.rare)[order]
        return float(np.average(np.cumsum(hits) / np.cumsum(self.weights[order]), weights=hits))


def _kinds(events: Events) -> np.ndarray:
    return np.nan_to_num(events.values[-2], nan=_UNLABELLED).astype(np.intp)


def _contents(events: Events) -> np.ndarray:
    return row_hashes(np.vstack([events.times, events.values[:-1], events.keys]).T)


def _drawn(chances: np.ndarray, events: Events) -> Events:
    contents = _contents(events)
    # Rows that are alike are numbered, or they would all be drawn or left together.
    order, repeat = np.argsort(contents), np.empty_like(contents)
    repeat[order] = np.arange(len(order)) - contents[order].searchsorted(contents[order])
    coins = row_hashes(np.column_stack([contents, repeat])) / 2.0**64
    return events.take(coins < chances[_kinds(events)])
