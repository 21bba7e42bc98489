"""Assess a model from scores: those that its fit held out, or those of new labelled rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rarerank.data.labels import read_weights
from rarerank.decision.binary import BinaryDecision
from rarerank.errors import RareRankError
from rarerank.metrics.binary import beats_chance, binary_estimates, counts_of, other_cuts
from rarerank.metrics.classes import classes_beat_chance, confusion_of, each_class, overall_estimates
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.folds import decided_by_fold, held_evidence
from rarerank.metrics.intervals import NORMAL_REACH, share_intervals
from rarerank.metrics.money import money_of
from rarerank.metrics.notes import column_warnings, reading_notes, weak_segment_warnings
from rarerank.metrics.results import Assessment, BinaryAssessment, ClassAssessment
from rarerank.metrics.segments import breakdown, periods_of
from rarerank.metrics.settings import SETTINGS
from rarerank.metrics.words import positive_label
from rarerank.model.model import Model

_LEAST_APART = 4096  # of each kind of row, which keeps AP and ROC AUC within 0.001


def assess(model: Model, by: Sequence[str] | str | None = None) -> Assessment:
    """On the held-back rows where the model has a confidence, and otherwise on its out-of-fold scores.

    `by` names some of the leading columns, whose segments the model keeps.
    """
    decision, held, labels, least_rows = model.decision, model.held, model.labels, SETTINGS.least_shown_rows
    if held is None:
        raise RareRankError("This model was learnt from comparisons, so it holds no labelled rows to assess it on.")
    if decision.reserved is not None:
        found = _assessed(model, held_evidence(decision, decision.reserved), "held-back")
    else:
        each, cuts = decided_by_fold(decision, [held] if model.known is None else [held, model.known], labels)
        found, *known = (_assessed(model, evidence, "out-of-fold", cuts) for evidence in each)
        found = replace(found, known=known[0] if known else None)
    # The profile's segments are of the out-of-fold rows.
    evidence = found.evidence if decision.reserved is None else held_evidence(decision, held)
    kept = {bands.column: bands for bands in model.profile.bands}
    names = [] if by is None else [by] if isinstance(by, str) else list(by)
    if not all(isinstance(name, str) and name in kept for name in names):
        raise RareRankError(f"Without labelled rows, by can only name these columns: {list(kept)}. Give X and y.")
    return replace(
        found,
        dependence=model.dependence.sentence,
        remarks=[*reading_notes(model), *filter(None, [model.dependence.advice])],
        notes=column_warnings(model) + weak_segment_warnings(model),
        segments=[breakdown(evidence, kept[name], labels, least_rows) for name in names],
        periods=periods_of(evidence, held.dated, labels, least_rows),
    )


def assess_scores(model: Model, scores: np.ndarray, levels: np.ndarray, weights: Any = None) -> Assessment:
    """On new and independent rows, from `model.scores` and each row's level."""
    accumulator = Accumulator(model)
    accumulator.add(scores, levels, weights)
    return accumulator.assessment()


def evidence_of(model: Model, scores: np.ndarray, levels: np.ndarray, weights: Any) -> Evidence:
    """With the rows of weight zero still in it."""
    if len(scores) != len(levels):
        raise RareRankError(f"There are {len(scores):,} rows, but {len(levels):,} labels.")
    # A part of a table may have no weight at all, which `read_weights` refuses.
    own = read_weights(weights, len(levels)) if np.any(weights) else None
    return Evidence.decided(
        model.decision, scores, levels, np.full(len(levels), float(weights is None)) if own is None else own
    )


class Accumulator:
    """`assess_scores`, part by part and in bounded memory.

    Beyond `exact_rows`, rows of nearly equal score are merged, which moves AP and ROC AUC by less than 0.001 and
    leaves the other figures exact. With None, every row is kept, in order.
    """

    def __init__(self, model: Model, exact_rows: int | None = SETTINGS.exact_rows) -> None:
        self._model, self._exact_rows = model, exact_rows
        self._parts: list[Evidence] = []
        self._unmerged = 0

    def add(self, scores: np.ndarray, levels: np.ndarray, weights: Any = None) -> None:
        self.add_evidence(evidence_of(self._model, scores, levels, weights))

    def add_evidence(self, evidence: Evidence) -> None:
        self._parts.append(evidence if evidence.weights.all() else evidence.take(evidence.weights > 0))
        self._unmerged += len(self._parts[-1])
        if self._exact_rows is not None and self._unmerged > self._exact_rows:
            labels = self._model.labels
            has_places = evidence.units is not None or evidence.times is not None
            apart = max(self._exact_rows // 8 // labels.n_levels, _LEAST_APART) if has_places else _LEAST_APART
            self._parts = [Evidence.joined(self._parts).merged(apart if has_places or labels.is_binary else 1)]
            self._unmerged = 0

    def assessment(self) -> Assessment:
        if not any(map(len, self._parts)):
            raise RareRankError("There are no labelled rows with a weight above zero to assess the model on.")
        self._parts = [Evidence.joined(self._parts)] if len(self._parts) > 1 else self._parts
        return _assessed(self._model, self._parts[0], "labelled")


def _assessed(model: Model, evidence: Evidence, basis: str, fold_cuts: Sequence[float] = ()) -> Assessment:
    decision, labels = model.decision, model.labels
    weighted = bool((evidence.weights != evidence.rows).any())
    origin: dict[str, Any] = {
        "basis": basis,
        "rows": int(evidence.rows.sum()),
        "weighted": weighted,
        "evidence": evidence,
    }
    if not isinstance(decision, BinaryDecision):
        figures = share_intervals(evidence, overall_estimates(evidence, labels))
        return ClassAssessment(
            **origin,
            figures=figures,
            beats_chance=classes_beat_chance(evidence, figures),
            ordinal=labels.ordinal,
            classes=each_class(evidence, labels),
            confusion=confusion_of(evidence, labels.n_levels).tolist(),
        )
    reach = SETTINGS.out_of_fold_reach if basis == "out-of-fold" else NORMAL_REACH
    return BinaryAssessment(
        **origin,
        figures=share_intervals(evidence, binary_estimates(evidence)),
        beats_chance=beats_chance(evidence, reach),
        positive_label=positive_label(labels),
        goal=decision.goal,
        threshold=decision.threshold,
        cuts_money=decision.cuts_money,
        confidence=decision.confidence if decision.is_guaranteed else None,
        counts=counts_of(evidence),
        other_cuts=other_cuts(evidence.by_cut_value(decision.cuts_money)[0], decision.cuts_money),
        fold_cuts=list(fold_cuts),
        money=money_of(decision, evidence),
    )
