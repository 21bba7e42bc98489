"""Is a new table unlike the training table, by more than chance and by enough to matter?"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from rarerank.data.frames import as_table, is_sparse, take_rows
from rarerank.data.schema import UNSEEN
from rarerank.errors import warn
from rarerank.metrics.settings import SETTINGS
from rarerank.model.model import Model

_MOST_LISTED = 5
_DECISION_RATES: WeakKeyDictionary[Model, np.ndarray] = WeakKeyDictionary()  # so that small batches stay quick


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts over some rows. Those of a table's parts add up. Those of cells are estimated from a sample of rows."""

    decisions: np.ndarray  # rows given each level
    covered: int  # the rows that the counts of cells stand for
    sampled: int
    missing: np.ndarray  # for each column
    unseen: np.ndarray
    below: np.ndarray  # at or below each of the profile's quantiles
    texts: np.ndarray  # [2, columns]: the free texts that were checked, and those full of unknown words

    @classmethod
    def empty(cls, model: Model) -> Self:
        cells, quantiles = np.zeros((4, len(model.schema.columns))), model.profile.quantiles
        below = np.zeros((0, 0) if quantiles is None else quantiles.edges.shape)
        return cls(np.zeros(model.labels.n_levels, np.int64), 0, 0, cells[0], cells[1], below, cells[2:])

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values()))

    @property
    def n_rows(self) -> int:
        return int(self.decisions.sum())


def score_and_tally(
    model: Model, table: Any, n_jobs: int | None = -1, first_row: int = 0, watch: Callable[[Any], None] | None = None
) -> tuple[np.ndarray, Tally]:
    """`watch` also sees each part of the table, as the schema read it."""
    parts: list[Tally] = []

    def tally_part(X: Any) -> None:
        if X.shape[0] >= SETTINGS.least_drift_rows and not is_sparse(X):
            parts.append(_tally_cells(model, X))
        if watch is not None:
            watch(X)

    scores, decision = model.scores(table, n_jobs, first_row, tally_part), model.decision
    levels = decision.levels(scores) if decision.decides else np.zeros(len(scores), np.intp)
    tally = reduce(add, parts) if parts else Tally.empty(model)
    tally.decisions[:] = np.bincount(levels, minlength=len(tally.decisions))
    if tally.covered and (words := model.heads[0].words) is not None:
        texts = model.schema.texts(take_rows(as_table(table), _sample(len(scores))))
        tally.texts[:] = words.unfamiliar(texts, len(model.schema.columns))
    return scores, tally


def checked_scores(model: Model, table: Any, n_jobs: int | None = -1, first_row: int = 0) -> np.ndarray:
    """`model.scores`, with a warning for each kind of drift."""
    scores, tally = score_and_tally(model, table, n_jobs, first_row)
    for sentence in find_drift(model, tally):
        warn(sentence)
    return scores


def _sample(n_rows: int) -> np.ndarray:
    """Steps of the golden ratio cover the rows evenly, and fall in step with no cycle in their order."""
    if n_rows <= SETTINGS.drift_rows:
        return np.arange(n_rows)
    return np.sort((np.arange(SETTINGS.drift_rows) * 0.6180339887498949 % 1 * n_rows).astype(np.intp))


def _tally_cells(model: Model, X: np.ndarray) -> Tally:
    empty, n_rows = Tally.empty(model), len(X)
    X = X if n_rows <= SETTINGS.drift_rows else X[_sample(n_rows)]
    scale, quantiles, below = n_rows / len(X), model.profile.quantiles, empty.below
    missing, unseen = np.isnan(X).sum(axis=0), np.zeros(X.shape[1])
    if (is_text := model.schema.is_text).any():
        unseen[is_text] = np.count_nonzero(X[:, is_text] == UNSEEN, axis=0)
    if quantiles is not None:
        numbers = np.ascontiguousarray(X.T[quantiles.columns])
        below = (numbers[:, None, :] <= quantiles.edges[:, :, None]).view(np.uint8).sum(axis=2, dtype=np.uint16)
    return Tally(empty.decisions, n_rows, len(X), scale * missing, scale * unseen, scale * below, empty.texts)


def find_drift(model: Model, tally: Tally) -> list[str]:
    """A sentence for each kind of change."""
    if tally.n_rows < SETTINGS.least_drift_rows:
        return []
    checks = _Checks(model, tally)
    cells = [checks.missing(), checks.unseen(), checks.numbers(), checks.words()] if tally.sampled else []
    return [f"Drift: {change}." for change in (*checks.decisions(), *cells) if change]


class _Checks:
    def __init__(self, model: Model, tally: Tally) -> None:
        self._model, self._tally, self._profile = model, tally, model.profile
        # A history's features change as its past grows, and a past that does not suit has a warning of its own.
        computed = () if model.history is None else model.history.wording
        self._computed = {at for at, name in enumerate(model.schema.names) if name in computed} if computed else set()
        self._n_trained = int(model.profile.level_counts.sum() if model.held is None else model.held.units.max() + 1)
        n_checks = 2 * len(model.schema.columns) + model.labels.n_levels + tally.below.size
        self._least_evidence = math.log(2 * n_checks / SETTINGS.drift_false_alarms)

    def decisions(self) -> list[str]:
        model, tally, found = self._model, self._tally, []
        if model not in _DECISION_RATES:
            _DECISION_RATES[model] = _decision_rates(model)
        for level, rates in list(enumerate(_DECISION_RATES[model].T.tolist()))[model.labels.is_binary :]:
            now = tally.decisions[level] / tally.n_rows
            before = min(max(now, min(rates)), max(rates))
            is_large = max(before, now) > SETTINGS.least_flag_ratio * min(before, now)
            if is_large and self._differs(before, now, tally.n_rows):
                what = "flagged" if model.labels.is_binary else f"predicted {model.labels.classes[level]!r}"
                found.append(f"{now:.2%} of the rows are {what}, against {before:.2%} in training")
        return found

    def missing(self) -> str:
        before, now = self._profile.gap_rates, self._tally.missing / self._tally.covered
        return self._changed_rates("the share of missing values has changed", before, now, np.abs(now - before))

    def unseen(self) -> str:
        before, now = self._profile.unseen_rates, self._tally.unseen / self._tally.covered
        rise = now - before
        if self._model.known is not None:  # such a model expects any share of new entities
            rise[np.isin(self._model.schema.names, self._model.dependence.entities)] = 0
        return self._changed_rates("levels unseen in training are common", before, now, rise)

    def words(self) -> str:
        if (words := self._model.heads[0].words) is None:
            return ""
        checked, unfamiliar = self._tally.texts
        before, now = np.zeros(len(checked)), unfamiliar / np.maximum(checked, 1)
        before[list(words.columns)] = words.unfamiliar_rates
        what = "texts full of words unseen in training are common"
        return self._changed_rates(what, before, now, now - before, checked)

    def numbers(self) -> str:
        """The largest gap between the two distribution functions, as in the test of Kolmogorov and Smirnov."""
        quantiles, tally, found = self._profile.quantiles, self._tally, {}
        if quantiles is None:
            return ""
        present = tally.covered - tally.missing[quantiles.columns]
        shares = (tally.below / np.maximum(present, 1e-9)[:, None]).clip(0, 1)
        shifts = np.abs(shares - quantiles.shares)
        is_tail = _is_far(quantiles.shares, shares, SETTINGS.least_tail_odds_ratio)
        is_large = shifts >= np.where(is_tail, SETTINGS.least_tail_shift, SETTINGS.least_shift)
        for own, edge in sorted(np.argwhere(is_large).tolist(), key=lambda at: -shifts[at[0], at[1]]):
            column, before, now = int(quantiles.columns[own]), quantiles.shares[own, edge], shares[own, edge]
            if column in found or present[own] < 1:
                continue
            if self._differs(
                before, now, present[own] * tally.sampled / tally.covered, 1 - self._profile.gap_rates[column]
            ):
                value = np.format_float_positional(quantiles.edges[own, edge], 4, fractional=False, trim="-")
                found[column] = f"{1 - now:.0%} of values are above {value}, against {1 - before:.0%} in training"
        return self._listed("the numbers have shifted", found)

    def _changed_rates(
        self, what: str, before: np.ndarray, now: np.ndarray, change: np.ndarray, checked: Any = None
    ) -> str:
        counts = np.full(len(now), self._tally.sampled) if checked is None else checked
        found = {
            column: f"{now[column]:.0%} of rows, against {before[column]:.0%} in training"
            for column in np.flatnonzero(change >= SETTINGS.least_change).tolist()
            if column in self._model.schema.needed and self._differs(before[column], now[column], counts[column])
        }
        return self._listed(what, found)

    def _differs(self, before: float, now: float, n_now: float, trained_share: float = 1.0) -> bool:
        n_before = self._n_trained * trained_share
        return (
            _is_far(before, now, SETTINGS.least_odds_ratio)
            and _evidence(before, n_before, now, n_now) > self._least_evidence
        )

    def _listed(self, what: str, found: dict[int, str]) -> str:
        columns = sorted(found.keys() - self._computed, key=lambda column: -self._profile.importance[column])
        items = ", ".join(
            f"{self._model.schema.names[column]!r} ({found[column]})" for column in columns[:_MOST_LISTED]
        )
        rest = f" and {len(columns) - _MOST_LISTED} more" if len(columns) > _MOST_LISTED else ""
        return f"{what} in {items}{rest}" if columns else ""


def _decision_rates(model: Model) -> np.ndarray:
    """[new and perhaps known entities, levels]: the share of held-out rows given each level, whatever their weight."""
    held, profile, n_levels = model.held, model.profile, model.labels.n_levels
    if held is None or (
        profile.weighted and profile.level_counts.sum() > len(held.levels) and profile.splits != "time"
    ):
        return np.zeros((0, 0))  # the user's weights cannot be told from those of thinning
    weights = None if profile.weighted else held.weights
    sets = [held] if model.known is None else [held, model.known]
    counts = np.array([np.bincount(model.decision.levels(one.scores), weights, n_levels) for one in sets])
    return counts / counts.sum(axis=1, keepdims=True)


def _is_far(first: Any, second: Any, odds_ratio: float) -> Any:
    """For two shares, or two arrays of them."""
    forth, back = first * (1 - second), second * (1 - first)
    return (forth > odds_ratio * back) | (back > odds_ratio * forth)


def _evidence(first: float, n_first: float, second: float, n_second: float) -> float:
    """The log of the likelihood ratio for two rates rather than one. Chance exceeds x less often than 2 exp(-x)."""
    pooled = (first * n_first + second * n_second) / (n_first + n_second)
    return n_first * _divergence(first, pooled) + n_second * _divergence(second, pooled)


def _divergence(rate: float, other: float) -> float:
    return sum(p * math.log(p / q) for p, q in ((rate, other), (1 - rate, 1 - other)) if p > 0 and q > 0)
