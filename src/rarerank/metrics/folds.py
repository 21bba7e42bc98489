"""Decide each inner fold's rows by a rule chosen on the other folds, so that the choice cannot flatter the figures."""

from collections.abc import Iterator

import numpy as np

from rarerank.decision.binary import BinaryDecision, choose_cut
from rarerank.decision.classes import ClassDecision
from rarerank.decision.goals import Goal, parse_goal
from rarerank.decision.held import HeldOut
from rarerank.decision.ordered import OrdinalDecision
from rarerank.decision.sweep import Sweep
from rarerank.errors import RareRankError
from rarerank.metrics.evidence import Evidence

_PARTS = 5
_MOST_FOLDS = 10
_MOST_REFITTED_CELLS = 200_000  # rows times classes; beyond, a few numbers a class cannot flatter that many rows


def binary_by_fold(decision: BinaryDecision, held: HeldOut) -> tuple[Evidence, list[float]]:
    """The evidence, and the cut that each fold was given."""
    order = np.argsort(held.scores[:, 0])  # sorted once, each fold's sweep reads memory in order
    levels, weights, probability = held.levels[order], held.weights[order], decision.probability(held.scores[order])
    goal, flagged, cuts = parse_goal(decision.goal), probability > decision.threshold, []
    for own in _folds(held):
        own, others = own[order], ~own[order]
        if len(np.unique(levels[others])) == 2:
            cuts.append(_nearest_cut(goal, levels[others], probability[others], weights[others]))
            flagged[own] = probability[own] > cuts[-1]
    return Evidence.of(levels, flagged, probability, weights, held.units[order]), cuts


def classes_by_fold(decision: ClassDecision | OrdinalDecision, held: HeldOut, n_levels: int) -> Evidence:
    predicted = decision.levels(held.scores)
    for own in _folds(held) if len(predicted) * n_levels <= _MOST_REFITTED_CELLS else ():
        if len(np.unique(held.levels[~own])) > 1:
            scores, levels, weights, folds = (one[~own] for one in (held.scores, held.levels, held.weights, held.folds))
            others = HeldOut(scores, levels, weights, folds, np.zeros_like(folds), held.rows[~own])
            ordered = isinstance(decision, OrdinalDecision)
            rule = OrdinalDecision.fit(others, n_levels) if ordered else ClassDecision.fit(others)
            predicted[own] = rule.levels(held.scores[own])
    return Evidence.of(held.levels, predicted, None, held.weights, held.units)


def _folds(held: HeldOut) -> Iterator[np.ndarray]:
    """A single inner split is divided by unit, and very many are joined."""
    folds = held.folds % _MOST_FOLDS if np.ptp(held.folds) else held.units % _PARTS
    return (folds == fold for fold in np.flatnonzero(np.bincount(folds)))


def _nearest_cut(goal: Goal, levels: np.ndarray, probability: np.ndarray, weights: np.ndarray) -> float:
    try:
        return choose_cut(goal, (levels, probability, weights))
    except RareRankError:  # these folds alone do not reach the precision
        highest = float(Sweep.of(levels, probability, weights).precision.max())
        return choose_cut(Goal("precision", highest), (levels, probability, weights))
