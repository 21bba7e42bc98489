"""Decide each inner fold's rows by a rule chosen on the other folds, so that the choice cannot flatter the figures."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rarerank.data.labels import Labels
from rarerank.decision.base import Decision
from rarerank.decision.binary import BinaryDecision, Rows, choose_cut
from rarerank.decision.goals import Goal, parse_goal
from rarerank.decision.held import HeldOut
from rarerank.decision.kinds import fit_decision
from rarerank.decision.sweep import Sweep
from rarerank.errors import RareRankError
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.settings import SETTINGS

_PARTS = 5
_MOST_FOLDS = 10
_MOST_REFITTED_CELLS = 200_000  # rows times classes; beyond, a few numbers a class cannot flatter that many rows


def held_evidence(decision: Decision, held: HeldOut) -> Evidence:
    evidence = Evidence.decided(decision, held.scores, held.levels, held.weights)
    has_units = held.units.max() + 1 < len(held.units)
    return replace(evidence, units=held.units[:, None] if has_units else None, times=held.times)


def decided_by_fold(decision: Decision, sets: list[HeldOut], labels: Labels) -> tuple[list[Evidence], list[float]]:
    """The evidence of each set and, for two classes, each fold's cut. The sets hold the same rows, scored apart."""
    each, cuts = [held_evidence(decision, held) for held in sets], []
    if isinstance(decision, BinaryDecision):
        cuts = _cut_by_fold(decision, sets, [evidence.predicted for evidence in each])
    elif len(each[0]) * labels.n_levels <= _MOST_REFITTED_CELLS:
        _refit_by_fold(labels, sets, [evidence.predicted for evidence in each])
    return [replace(evidence, inflation=SETTINGS.out_of_fold_inflation) for evidence in each], cuts


def _cut_by_fold(decision: BinaryDecision, sets: list[HeldOut], flags: list[np.ndarray]) -> list[float]:
    goal, held, cuts = parse_goal(decision.goal), sets[0], []
    values = [decision.cut_values(one.scores) for one in sets]
    orders = [np.argsort(own) for own in values]  # sorted once, each fold's sweep has little left to sort
    for own in _folds(held) if goal.rule.merit else ():
        if len(np.unique(held.levels[~own])) == 2:
            others = (order[~own[order]] for order in orders)
            each = [
                (held.levels[rows], one[rows], held.weights[rows]) for one, rows in zip(values, others, strict=True)
            ]
            cuts.append(_nearest_cut(goal, each))
            for flagged, one in zip(flags, values, strict=True):
                flagged[own] = one[own] > cuts[-1]
    return cuts


def _refit_by_fold(labels: Labels, sets: list[HeldOut], predictions: list[np.ndarray]) -> None:
    for own in _folds(sets[0]):
        if len(np.unique(sets[0].levels[~own])) > 1:
            others, *known = (_taken(held, ~own) for held in sets)
            rule = fit_decision(labels, others, known=known[0] if known else None)
            for predicted, held in zip(predictions, sets, strict=True):
                predicted[own] = rule.levels(held.scores[own])


def _taken(held: HeldOut, rows: np.ndarray) -> HeldOut:
    folds = held.folds[rows]
    return HeldOut(held.scores[rows], held.levels[rows], held.weights[rows], folds, 0 * folds, held.rows[rows])


def _folds(held: HeldOut) -> Iterator[np.ndarray]:
    """A single inner split is divided by unit, and very many are joined."""
    folds = held.folds % _MOST_FOLDS if np.ptp(held.folds) else held.units % _PARTS
    return (folds == fold for fold in np.flatnonzero(np.bincount(folds)))


def _nearest_cut(goal: Goal, sets: list[Rows]) -> float:
    try:
        return choose_cut(goal, *sets)
    except RareRankError:  # these folds alone do not reach the precision
        highest = max(float(Sweep.of(*rows).precision.max()) for rows in sets)
        return choose_cut(Goal("precision", highest), *sets)
