"""Figures for several classes, ordered or not."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarerank.data.labels import Labels
from rarerank.metrics.binary import class_estimates
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Estimate, Figure, ratio, share_intervals


@dataclass(frozen=True)
class ClassFigures:
    label: Any
    count: float
    recall: Figure | None
    precision: Figure | None
    f1: Figure | None


def confusion_of(evidence: Evidence, n_levels: int) -> np.ndarray:
    cells = evidence.levels * n_levels + evidence.predicted
    return np.bincount(cells, evidence.weights, n_levels**2).reshape(n_levels, n_levels)


def each_class(evidence: Evidence, labels: Labels) -> list[ClassFigures]:
    results = []
    for level, label in enumerate(labels.classes):
        own, chosen = evidence.levels == level, evidence.predicted == level
        rows = np.flatnonzero(own | chosen)
        involved = evidence.take(rows)
        figures = share_intervals(involved, class_estimates(involved, own[rows], chosen[rows]))
        results.append(ClassFigures(label, float(evidence.weights[own].sum()), **figures))
    return results


def overall_estimates(evidence: Evidence, labels: Labels) -> dict[str, Estimate | None]:
    right, span = evidence.levels == evidence.predicted, labels.n_levels - 1
    estimates: dict[str, Estimate | None] = {}
    if labels.ordinal:
        errors = np.abs(evidence.levels - evidence.predicted) / span
        estimates["mean_absolute_error"] = _mean_over_classes(evidence, errors)._replace(span=span)
    return estimates | {
        "macro_f1": _macro_f1(evidence, confusion_of(evidence, labels.n_levels)),
        "mean_recall": _mean_over_classes(evidence, right),
        "accuracy": ratio(evidence, right, np.ones(len(evidence), bool)),
    }


def classes_beat_chance(evidence: Evidence, figures: dict[str, Figure | None]) -> bool | None:
    """Whether an interval clears the best that a guess can do without looking at the row."""
    present = np.unique(evidence.levels)
    if len(present) == 1:
        return None
    error, recall = figures.get("mean_absolute_error"), figures["mean_recall"]
    if error is not None and error.high < np.abs(present - np.median(present)).mean():
        return True
    return recall is not None and recall.low > 1 / len(present)


def _mean_over_classes(evidence: Evidence, values: np.ndarray) -> Estimate:
    totals = np.bincount(evidence.levels, evidence.weights)
    means = np.bincount(evidence.levels, evidence.weights * values) / np.where(totals > 0, totals, 1)
    scale = 1 / (totals[evidence.levels] * np.count_nonzero(totals))
    return Estimate(means[totals > 0].mean(), (values - means[evidence.levels]) * scale, scale)


def _macro_f1(evidence: Evidence, confusion: np.ndarray) -> Estimate:
    totals, true, predicted = confusion.sum(axis=1), evidence.levels, evidence.predicted
    present = totals > 0
    stakes = np.divide(1, totals + confusion.sum(axis=0), out=np.zeros(len(totals)), where=present)
    f1 = 2 * np.diag(confusion) * stakes
    pull = (2 * (true == predicted) - f1[true]) * stakes[true] - (f1 * stakes)[predicted]
    return Estimate(f1[present].mean(), pull / present.sum(), 1 / totals[true])
