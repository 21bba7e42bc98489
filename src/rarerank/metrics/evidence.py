"""Labelled rows with what the model made of them, in a form that can be merged to bound its size."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rarerank.decision.base import Decision
from rarerank.decision.binary import BinaryDecision
from rarerank.decision.sweep import Sweep
from rarerank.metrics.settings import SETTINGS

_SUMMED = ("losses", "weights", "rows", "stakes")
_FULL_SUPPORT = 20.0


class Variances(NamedTuple):
    alone: float  # if the rows were independent
    clustered: float  # with what each clustering shows beyond that
    support: float  # about how many clusters that comes from; 0 for independent rows


@dataclass(frozen=True, eq=False)
class Evidence:
    """An entry is one row, or after `merged` a cell of rows that are alike. Flagged rows are predicted at level 1."""

    levels: np.ndarray
    predicted: np.ndarray
    probability: np.ndarray  # of the positive class; zero where there is none
    losses: np.ndarray  # the probability's squared error, times the weight
    weights: np.ndarray
    norms: np.ndarray  # the root of the sum of the rows' squared weights
    rows: np.ndarray
    stakes: np.ndarray | None = None  # the amount, times the weight
    savings: np.ndarray | None = None  # the probability times the amount
    units: np.ndarray | None = None  # [entries, ways to group them]: equal within a group, an entity or a set of copies
    times: np.ndarray | None = None
    inflation: float = 1.0  # of every variance, for dependence that the units and times do not describe

    @classmethod
    def of(cls, levels: np.ndarray, predicted: np.ndarray, probability: np.ndarray | None, weights: np.ndarray) -> Self:
        """Weights are above zero."""
        probability = np.zeros(len(levels)) if probability is None else probability
        losses, rows = weights * (probability - levels) ** 2, np.ones(len(levels))
        return cls(levels.astype(np.intp), predicted.astype(np.intp), probability, losses, weights, weights, rows)

    @classmethod
    def decided(cls, decision: Decision, scores: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> Self:
        probability = decision.probability(scores) if isinstance(decision, BinaryDecision) else None
        evidence = cls.of(levels, decision.levels(scores), probability, weights)
        if decision.amount is None:
            return evidence
        return replace(evidence, stakes=weights * scores[:, -1], savings=evidence.probability * scores[:, -1])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        columns = parts[0]._columns()
        for name in columns:
            columns[name] = np.concatenate([getattr(part, name) for part in parts])
        return cls(**columns)

    def take(self, entries: np.ndarray) -> Self:
        return replace(self, **{name: column[entries] for name, column in self._columns().items()})

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}

    def __len__(self) -> int:
        return len(self.levels)

    def swept(self, values: np.ndarray) -> tuple[Sweep, np.ndarray]:
        """The sweep over `values`, and the position of each entry's value in its scores."""
        distinct, position = np.unique(-values, return_inverse=True)
        hits = self.weights * self.levels
        caught, false = (np.append(0.0, np.bincount(position, part).cumsum()) for part in (hits, self.weights - hits))
        return Sweep(-distinct, caught, false), position

    @cached_property
    def by_probability(self) -> tuple[Sweep, np.ndarray]:
        return self.swept(self.probability)

    def by_cut_value(self, cuts_money: bool) -> tuple[Sweep, np.ndarray]:
        return self.swept(self.savings) if cuts_money and self.savings is not None else self.by_probability

    @cached_property
    def clusterings(self) -> list[np.ndarray]:
        """For each way in which entries depend on one another, the number of each entry's cluster."""
        found: list[np.ndarray] = []
        for unit in () if self.units is None else self.units.T:
            distinct, clusters = np.unique(unit, return_inverse=True)
            is_new = not any(_are_alike(clusters, other) for other in found)
            if is_new and (2 if self.times is None else SETTINGS.least_entities) <= len(distinct) < len(self):
                found.append(clusters)
        if self.times is not None:
            sample = self.times[:: len(self) // 50_000 + 1]
            starts = np.unique(
                np.quantile(sample, np.arange(SETTINGS.time_blocks) / SETTINGS.time_blocks, method="lower")
            )
            if len(starts) >= SETTINGS.least_time_blocks:
                found.append(np.searchsorted(starts[1:], self.times, "right"))
        return found

    def variances(self, pull: np.ndarray) -> Variances:
        """Of the weighted sum of `pull`."""
        alone = clustered = float(np.square(self.norms * pull).sum())
        supports = []
        for clusters in self.clusterings:
            squares = np.square(np.bincount(clusters, self.weights * pull))
            own = float(squares.sum())
            clustered += max(own * len(squares) / (len(squares) - 1) - alone, 0)
            supports.append(1 / float(np.square(squares / own).sum()) if own > 1e-12 * alone else 0.0)
        return Variances(alone, clustered, min(*supports, _FULL_SUPPORT) if supports else 0.0)

    @cached_property
    def design_effect(self) -> float:
        """How many times the clusters multiply the variance of the labels or of the flags, whichever is more."""
        if not self.clusterings:
            return 1.0
        shares = self.weights / self.weights.sum()
        marks = (column == column.max() for column in (self.levels, self.predicted) if np.ptp(column))
        each = (self.variances((mark - (shares * mark).sum()) / self.weights.sum()) for mark in marks)
        return max((clustered / alone for alone, clustered, _ in each), default=np.inf if self.times is None else 1.0)

    def merged(self, exact_rows: int) -> Self:
        """Merge neighbours in the ranking that have the same label and prediction, so that all totals stay exact.

        The best `exact_rows` of each such kind stay apart, and a later cell holds about one in `exact_rows` of the
        rows above it. A cell takes the score, time and units of its middle row.
        """
        kinds = self.levels * (self.predicted.max() + 1) + self.predicted
        order = np.lexsort((-self.probability, kinds))
        kinds, rows = kinds[order], self.rows[order]
        passed = np.cumsum(rows)
        above = passed - (passed - rows)[np.searchsorted(kinds, kinds)]
        steps = np.floor(np.log(above) * exact_rows)
        starts = np.flatnonzero(np.diff(steps, prepend=-1).astype(bool) | np.diff(kinds, prepend=-1).astype(bool))
        columns = self._columns()
        sums: dict[str, Any] = {
            name: np.add.reduceat(columns[name][order], starts) for name in _SUMMED if name in columns
        }
        middles = np.searchsorted(passed, np.cumsum(sums["rows"]) - sums["rows"] / 2)
        scale = self.norms.max()  # so that no square overflows
        norms = scale * np.sqrt(np.add.reduceat((self.norms[order] / scale) ** 2, starts))
        return replace(self.take(order[middles]), norms=norms, **sums)


def _are_alike(clusters: np.ndarray, others: np.ndarray) -> bool:
    """Whether two numberings make the same clusters."""
    renumbered = np.zeros(clusters.max() + 1, others.dtype)
    renumbered[clusters] = others
    return bool(clusters.max() == others.max() and (renumbered[clusters] == others).all())
