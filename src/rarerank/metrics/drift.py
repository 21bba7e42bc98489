"""Is a new table unlike the training table, by more than chance and by enough to matter?"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarerank.data.frames import as_table, is_sparse
from rarerank.data.schema import UNSEEN
from rarerank.errors import warn
from rarerank.model.model import Model

_FALSE_ALARMS = 0.001  # at most this share of tables like the training one differ by chance, over all the checks
_LEAST_ODDS_RATIO = 2.0
_LEAST_RATIO = 1.5  # of the shares flagged, as their odds swing wildly where nearly every row is flagged
_LEAST_CHANGE = 0.05  # of the rows, for gaps and unseen levels
_MOST_LISTED = 5


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts over some rows. Those of a table's parts add up."""

    decisions: np.ndarray  # rows given each level
    gaps: np.ndarray  # for each column
    unseen: np.ndarray

    @classmethod
    def empty(cls, model: Model) -> Self:
        return cls(np.zeros(model.labels.n_levels, np.int64), *np.zeros((2, len(model.schema.columns)), np.int64))

    @classmethod
    def of(cls, model: Model, table: Any, scores: np.ndarray) -> Self:
        X, decision, n_levels = model.schema.read(as_table(table)), model.decision, model.labels.n_levels
        levels = decision.levels(scores) if decision.decides else np.zeros(len(scores), np.intp)
        if is_sparse(X):
            return cls(np.bincount(levels, minlength=n_levels), *np.zeros((2, X.shape[1]), np.int64))
        unseen = (X == UNSEEN).sum(axis=0) * model.schema.is_text
        return cls(np.bincount(levels, minlength=n_levels), np.isnan(X).sum(axis=0), unseen)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.decisions + other.decisions, self.gaps + other.gaps, self.unseen + other.unseen)

    @property
    def n_rows(self) -> int:
        return int(self.decisions.sum())


def score_and_tally(model: Model, table: Any, n_jobs: int | None = -1, first_row: int = 0) -> tuple[np.ndarray, Tally]:
    scores = model.scores(table, n_jobs, first_row)
    return scores, Tally.of(model, table, scores)


def checked_scores(model: Model, table: Any, n_jobs: int | None = -1, first_row: int = 0) -> np.ndarray:
    """`model.scores`, with a warning for each kind of drift."""
    scores, tally = score_and_tally(model, table, n_jobs, first_row)
    for sentence in find_drift(model, tally):
        warn(sentence)
    return scores


def find_drift(model: Model, tally: Tally) -> list[str]:
    """A sentence for each kind of change."""
    if not (n_rows := tally.n_rows):
        return []
    held, profile, schema = model.held, model.profile, model.schema
    n_trained = int(profile.level_counts.sum()) if held is None else int(held.units.max()) + 1
    least_evidence = math.log(2 * (2 * len(schema.columns) + model.labels.n_levels) / _FALSE_ALARMS)

    def differs(before: float, now: float) -> bool:
        return _is_far(before, now) and _evidence(before, n_trained, now, n_rows) > least_evidence

    def listed(what: str, before: np.ndarray, counts: np.ndarray, may_fall: bool) -> list[str]:
        now = counts / n_rows
        change = np.abs(now - before) if may_fall else now - before
        changed = [at for at in schema.needed if change[at] >= _LEAST_CHANGE and differs(before[at], now[at])]
        changed.sort(key=lambda at: -profile.importance[at])
        items = [
            f"{schema.names[at]!r} ({now[at]:.0%} of rows, against {before[at]:.0%} in training)" for at in changed
        ]
        rest = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
        return [f"Drift: {what} in {', '.join(items[:_MOST_LISTED])}{rest}."] if items else []

    found = []
    for level, before in _decision_rates(model).items():
        now = tally.decisions[level] / n_rows
        if differs(before, now) and max(before, now) > _LEAST_RATIO * min(before, now):
            what = "flagged" if model.labels.is_binary else f"predicted {model.labels.classes[level]!r}"
            found.append(f"Drift: {now:.2%} of the rows are {what}, against {before:.2%} in training.")
    found += listed("the share of gaps has changed", profile.gap_rates, tally.gaps, may_fall=True)
    return found + listed("levels unseen in training are common", profile.unseen_rates, tally.unseen, may_fall=False)


def _decision_rates(model: Model) -> dict[int, float]:
    """The share of held-out rows given each level, counting rows rather than the user's weights."""
    held, profile = model.held, model.profile
    if held is None or (
        profile.weighted and profile.level_counts.sum() > len(held.levels) and profile.splits != "time"
    ):
        return {}  # the user's weights cannot be told from those of thinning
    counts = np.bincount(
        model.decision.levels(held.scores), None if profile.weighted else held.weights, model.labels.n_levels
    )
    return {level: counts[level] / counts.sum() for level in range(model.labels.is_binary, len(counts))}


def _is_far(first: float, second: float) -> bool:
    low, high = sorted((first, second))
    return high * (1 - low) > _LEAST_ODDS_RATIO * low * (1 - high)


def _evidence(first: float, n_first: int, second: float, n_second: int) -> float:
    """The log of the likelihood ratio for two rates rather than one. Chance exceeds x less often than 2 exp(-x)."""
    pooled = (first * n_first + second * n_second) / (n_first + n_second)
    return n_first * _divergence(first, pooled) + n_second * _divergence(second, pooled)


def _divergence(rate: float, other: float) -> float:
    return sum(p * math.log(p / q) for p, q in ((rate, other), (1 - rate, 1 - other)) if p > 0 and q > 0)
