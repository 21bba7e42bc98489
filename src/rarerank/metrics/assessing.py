"""Assess a model on the rows that its fit held out, or on new labelled rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rarerank.data.labels import class_indices, distinct_labels, read_weights
from rarerank.decision.binary import BinaryDecision
from rarerank.errors import RareRankError
from rarerank.metrics.binary import beats_chance, binary_figures, counts_of, other_cuts, swept
from rarerank.metrics.classes import classes_beat_chance, confusion_of, each_class, overall_figures
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.folds import binary_by_fold, classes_by_fold
from rarerank.metrics.results import Assessment, BinaryAssessment, ClassAssessment
from rarerank.metrics.words import positive_label
from rarerank.model.model import Model

EXACT_ROWS = 1_000_000
# Folds train on one another's rows, so their errors are correlated. benchmarks/honesty.py measures the coverage.
_OUT_OF_FOLD_INFLATION = 1.25
# Standard errors above chance. On noise, that correlation is strongest, and early stopping picks the luckiest round.
_REACH = {"out-of-fold": 2.58, "held-back": 1.96, "labelled": 1.96}


def assess(model: Model) -> Assessment:
    """On the held-back rows where the model has a confidence, and otherwise on its out-of-fold scores."""
    decision, held = model.decision, model.held
    if held is None:
        raise RareRankError("This model was learnt from comparisons, so it holds no labelled rows to assess it on.")
    if not isinstance(decision, BinaryDecision):
        return _assessed(model, classes_by_fold(decision, held, model.labels.n_levels), "out-of-fold")
    if (back := decision.reserved) is not None:
        return _assessed(model, _evidence(model, back.scores, back.levels, back.weights), "held-back")
    evidence, cuts = binary_by_fold(decision, held)
    return _assessed(model, evidence, "out-of-fold", cuts)


def assess_scores(model: Model, scores: np.ndarray, levels: np.ndarray, weights: Any = None) -> Assessment:
    """On new rows, from `model.scores` and each row's level."""
    accumulator = Accumulator(model)
    accumulator.add(scores, levels, weights)
    return accumulator.assessment()


def assess_table(model: Model, table: Any, y: Any, weights: Any = None, n_jobs: int | None = -1) -> Assessment:
    values, codes = distinct_labels(y)
    levels = model.labels.levels(class_indices(model.labels, values))[codes]
    return assess_scores(model, model.scores(table, n_jobs), levels, weights)


class Accumulator:
    """`assess_scores`, part by part and in bounded memory.

    Beyond `exact_rows`, rows of nearly equal score are merged, which moves AP and ROC AUC by less than 0.001 and
    leaves the other figures exact.
    """

    def __init__(self, model: Model, exact_rows: int = EXACT_ROWS) -> None:
        self._model, self._exact_rows = model, exact_rows
        self._parts: list[Evidence] = []
        self._unmerged = 0

    def add(self, scores: np.ndarray, levels: np.ndarray, weights: Any = None) -> None:
        if len(scores) != len(levels):
            raise RareRankError(f"There are {len(scores):,} rows, but {len(levels):,} labels.")
        if weights is not None:
            if not np.any(weights):
                return
            weights = read_weights(weights, len(levels))
        labels = self._model.labels
        for start in range(0, len(levels), self._exact_rows):
            part = slice(start, start + self._exact_rows)
            own = np.ones(len(levels[part])) if weights is None else weights[part]
            self._parts.append(_evidence(self._model, scores[part][own > 0], levels[part][own > 0], own[own > 0]))
            self._unmerged += len(self._parts[-1])
            if self._unmerged > self._exact_rows:
                self._parts, self._unmerged = (
                    [Evidence.joined(self._parts).merged(labels.n_levels, labels.is_binary)],
                    0,
                )

    def assessment(self) -> Assessment:
        if not any(map(len, self._parts)):
            raise RareRankError("There are no labelled rows with a weight above zero to assess the model on.")
        return _assessed(self._model, Evidence.joined(self._parts), "labelled")


def _evidence(model: Model, scores: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> Evidence:
    decision = model.decision
    probability = decision.probability(scores) if isinstance(decision, BinaryDecision) else None
    return Evidence.of(levels, decision.levels(scores), probability, weights)


def _assessed(model: Model, evidence: Evidence, basis: str, fold_cuts: Sequence[float] = ()) -> Assessment:
    decision, labels = model.decision, model.labels
    if basis == "out-of-fold":
        evidence = replace(evidence, inflation=_OUT_OF_FOLD_INFLATION)
    origin = basis, int(evidence.rows.sum()), bool((evidence.weights != evidence.rows).any())
    if not isinstance(decision, BinaryDecision):
        figures = overall_figures(evidence, labels)
        classes, confusion = each_class(evidence, labels), confusion_of(evidence, labels.n_levels).tolist()
        return ClassAssessment(
            *origin, figures, classes_beat_chance(evidence, figures), labels.ordinal, classes, confusion
        )
    sweep, position = swept(evidence)
    return BinaryAssessment(
        *origin,
        figures=binary_figures(evidence, sweep, position),
        beats_chance=beats_chance(evidence, sweep, position, _REACH[basis]),
        positive_label=positive_label(labels),
        goal=decision.goal,
        threshold=decision.threshold,
        confidence=decision.confidence if decision.is_guaranteed else None,
        counts=counts_of(evidence),
        other_cuts=other_cuts(sweep),
        fold_cuts=list(fold_cuts),
        evidence=evidence,
    )
