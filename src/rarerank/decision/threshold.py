"""The exact cut for a goal."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarerank.data.frames import require_aligned
from rarerank.data.labels import as_floats, read_labels, read_weights
from rarerank.decision.goals import ROUNDING, Goal, parse_goal
from rarerank.decision.sweep import Sweep
from rarerank.errors import RareRankError

_SAY_OF_KNOWN = 3  # in the choice of one cut, against 1 for new entities


def best_threshold(
    y_true: Any, scores: Any, goal: str = "f1", sample_weight: Any = None, *, pos_label: Any = None
) -> float:
    """The cut that best serves `goal`, over every distinct score. A row is flagged when its score is above it.

    High scores stand for `pos_label`: by default 1 or True where the labels are 0 and 1, -1 and 1 or booleans, and
    otherwise the rarer label.

    >>> best_threshold([0, 0, 1, 1, 1], [1, 2, 3, 4, 1000])
    2.5
    """
    require_aligned(y_true=y_true, scores=scores, sample_weight=sample_weight)
    wanted = parse_goal(goal)
    labels, levels = read_labels(y_true, pos_label)
    if not labels.is_binary:
        raise RareRankError(f"There are {len(labels.classes)} labels: name the positive one with pos_label.")
    if pos_label is None and labels.classes in ((0, 1), (-1, 1)) and labels.positive == 0:
        levels = 1 - levels
    scores = as_floats(scores, "scores")
    if scores.shape != levels.shape:
        raise RareRankError(f"There are {len(levels)} labels, but the scores have shape {scores.shape}.")
    if (bad := np.flatnonzero(~np.isfinite(scores))).size:
        raise RareRankError(f"The score at position {bad[0]} is {scores[bad[0]]}; scores must be finite.")
    return cut_for(Sweep.of(levels, scores, read_weights(sample_weight, len(levels), levels)), wanted)


def cut_for(sweep: Sweep, goal: Goal) -> float:
    """Among equally good cuts, the one with the fewest flags or, for a recall goal, the one that catches most."""
    goal.require_amount(None)
    if goal.rule.merit is None:
        if sweep.scores[-1] < 0 or sweep.scores[0] > 1:
            raise RareRankError("A probability goal needs calibrated probabilities, such as RareClassifier's.")
        return goal.value
    merit = goal.rule.merit(sweep, goal.value)
    if (best := merit.max()) == -np.inf:
        raise RareRankError(
            f"No cut reaches a precision of {goal.value:g}: the highest is {sweep.precision.max():.3g}."
        )
    entries = np.flatnonzero(merit >= best - ROUNDING * abs(best))
    return sweep.threshold(int(entries[-1 if goal.kind == "recall" else 0]))


def cut_for_all(sweeps: Sequence[Sweep], goal: Goal) -> float:
    """One cut for two sets of rows.

    A floor or a ceiling is met in every set that can meet it. A peak is that of the merits, each as a share of its
    own set's best. The first set holds new entities and the second known ones, which most later rows are.
    """
    assert goal.rule.merit is not None
    merits = [goal.rule.merit(sweep, goal.value) for sweep in sweeps]
    if not goal.rule.is_peak:
        able = [sweep for sweep, merit in zip(sweeps, merits, strict=True) if merit.max() > -np.inf] or sweeps
        return (min if goal.kind == "recall" else max)(cut_for(sweep, goal) for sweep in able)
    scores = np.concatenate([sweep.scores for sweep in sweeps])
    joint, total = Sweep.of(np.zeros(len(scores)), scores), 0.0
    for sweep, merit, say in zip(sweeps, merits, (1, _SAY_OF_KNOWN), strict=True):
        entries = np.append(0, np.searchsorted(-sweep.scores, -joint.scores, "right"))
        total += say * merit[entries] / max(merit.max(), ROUNDING)
    return joint.threshold(int(np.argmax(total)))


def ordinal_cuts(levels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ascending cuts that jointly minimise the absolute error averaged over levels.

    That error is a sum of one term for each boundary, and the terms' minimisers are already in order.
    """
    level_weights = np.bincount(levels, weights)
    order = np.argsort(scores)[::-1]
    levels, scores = levels[order], scores[order]
    balanced = weights[order] / np.where(level_weights > 0, level_weights, 1)[levels]
    sweeps = (Sweep.of_sorted(levels > boundary, scores, balanced) for boundary in range(len(level_weights) - 1))
    return np.maximum.accumulate([cut_for(sweep, Goal("cost", 1.0)) for sweep in sweeps])
