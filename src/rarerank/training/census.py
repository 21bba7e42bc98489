"""The first pass over a table: its classes and how many rows each has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from rarerank.data.labels import (
    MAX_CLASSES,
    BadWeight,
    BlankLabels,
    Labels,
    choose_labels,
    class_indices,
    distinct_labels,
    read_weights,
)
from rarerank.data.settings import SETTINGS
from rarerank.data.sources.parts import Part, Source
from rarerank.errors import RareRankError


class _Tally(NamedTuple):
    n_rows: int
    rows: dict[Any, int]
    weights: dict[Any, float]
    fault: BlankLabels | BadWeight | None = None  # its rows count from the part's first


@dataclass(frozen=True, eq=False)
class Census:
    labels: Labels
    level_counts: np.ndarray  # rows of weight zero do not count
    mean_weights: np.ndarray  # of each level
    n_rows: int
    width: int

    @classmethod
    def take(cls, source: Source, pos_label: Any, ordinal: bool | Sequence[Any]) -> Self:
        tallies = list(source.map_labels(_tally))
        _refuse_faults(tallies)
        rows: Counter[Any] = Counter()
        weights: Counter[Any] = Counter()
        for tally in tallies:
            rows.update(tally.rows)
            weights.update(tally.weights)
        if rows and not any(rows.values()):
            raise RareRankError("Every weight is zero.")
        rows = +rows
        weights = +weights
        # Weights may balance the classes, or count repeats. They decide which class is rare only if the rows cannot.
        by_weight = _imbalance(rows) <= SETTINGS.even_classes and _imbalance(weights) > 1.001 * _imbalance(rows)
        labels = choose_labels(dict(weights if by_weight else rows), pos_label, ordinal)
        levels = labels.levels(class_indices(labels, list(rows)))
        counts, totals = (np.bincount(levels, [sums[label] for label in rows]) for sums in (rows, weights))
        # The last bits of a sum depend on how the table is cut into parts, and the model must not.
        fractions, exponents = np.frexp(totals / counts)
        means = np.ldexp(fractions.round(6), exponents)
        return cls(labels, counts.astype(np.int64), means, sum(tally.n_rows for tally in tallies), source.width)

    def levels(self, part: Part) -> np.ndarray:
        """Each row's level, or -1 for a row of weight zero."""
        values, codes = distinct_labels(part.y)
        known = [value if value in self.labels.classes else self.labels.classes[0] for value in values]
        levels = self.labels.levels(class_indices(self.labels, known))[codes]
        return levels if part.weights is None else np.where(part.weights > 0, levels, np.int32(-1))


def _imbalance(counts: Counter[Any]) -> float:
    return max(counts.values(), default=1) / min(counts.values(), default=1)


def _tally(part: Part) -> _Tally:
    n_rows, weights = len(part.y), None
    try:
        values, codes = distinct_labels(part.y)
        if part.weights is not None and np.any(part.weights != 0):
            weights = read_weights(part.weights, n_rows)
    except (BlankLabels, BadWeight) as fault:
        return _Tally(n_rows, {}, {}, fault.with_traceback(None))  # which would keep the part in memory
    if len(values) > MAX_CLASSES:
        choose_labels(dict.fromkeys(values, 1))
    rows = np.bincount(codes, None if part.weights is None else part.weights > 0, len(values)).astype(np.int64)
    totals = rows if weights is None else np.bincount(codes, weights, len(values))
    return _Tally(
        n_rows, dict(zip(values, rows.tolist(), strict=True)), dict(zip(values, totals.tolist(), strict=True))
    )


def _refuse_faults(tallies: list[_Tally]) -> None:
    """Count and number the bad rows as in the whole table."""
    first_rows = np.cumsum([0, *(tally.n_rows for tally in tallies)]).tolist()
    faults = list(zip(first_rows, (tally.fault for tally in tallies), strict=False))
    if blanks := [(first, fault) for first, fault in faults if isinstance(fault, BlankLabels)]:
        rows = [first + row for first, fault in blanks for row in fault.rows]
        raise BlankLabels(sum(fault.count for _, fault in blanks), rows)
    for first, fault in faults:
        if isinstance(fault, BadWeight):
            raise BadWeight(first + fault.row, fault.weight)
