"""Cuts that meet a goal on new rows with a stated probability, by exact binomial bounds.

The evidence is rows drawn at random from the table and used for nothing else.
"""

import math

import numpy as np

from rarerank.decision.goals import Goal
from rarerank.decision.sweep import Sweep
from rarerank.errors import RareRankError

_PRECISION_STEPS = 200
_CLEARANCE = 1e-5


def check_confidence(goal: Goal, confidence: float) -> None:
    if not isinstance(confidence, float | np.floating) or not 0 < confidence < 1:
        raise RareRankError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}.")
    if goal.rule.promise is None:
        raise RareRankError("A confidence needs a goal on recall, precision or fpr, such as 'recall>=0.9'.")
    rows_needed(goal, confidence)


def rows_needed(goal: Goal, confidence: float) -> int:
    """The fewest held-back positives (for fpr, negatives) that can support the guarantee, if none of them fails."""
    share = 1 - goal.value if goal.kind == "fpr" else goal.value
    if not 0 < share < 1:
        raise RareRankError(f"No sample can guarantee a {goal.kind} of exactly {goal.value:g}: use a share in between.")
    return math.ceil(math.log1p(-confidence) / math.log(share))


def require_enough(goal: Goal, confidence: float, held: int, share: float | None = None) -> None:
    """`held` counts the class that the goal is about, of which `share` was held back."""
    if held < (needed := rows_needed(goal, confidence)):
        kind = "negatives" if goal.kind == "fpr" else "positives"
        in_all = f" The table needs about {math.ceil((needed + 2 * needed**0.5) / share):,}." if share else ""
        raise RareRankError(
            f"Too few {kind}: a {goal.kind} of {goal.value:g} with {confidence:.4g} confidence needs {needed:,} "
            f"held-back {kind}, and there are {held:,}.{in_all} Add {kind}, or ease the goal or the confidence."
        )


def guaranteed_cut(goal: Goal, confidence: float, positive: np.ndarray, scores: np.ndarray, guide: Sweep) -> float:
    """`guide` comes from other rows. It only orders the cuts to try for precision."""
    own = np.sort(scores[positive != (goal.kind == "fpr")])
    require_enough(goal, confidence, len(own))
    if goal.kind == "precision":
        return _precision_cut(goal.value, confidence, own, np.sort(scores[~positive]), guide)
    error_rate = goal.value if goal.kind == "fpr" else 1 - goal.value
    chances = _at_most(np.arange(len(own)), len(own), error_rate)
    allowed = max(int(np.count_nonzero(chances <= 1 - confidence)) - 1, 0)
    if goal.kind == "fpr":
        return _just_above(own[-1 - allowed], scores)
    return float(min(-_just_above(-own[allowed], -scores), np.nextafter(own[allowed], -np.inf)))


def _just_above(score: float, scores: np.ndarray) -> float:
    """Short of the next score, but clear of rounding: new rows tied with `score` must all fall on its side."""
    gap = scores[scores > score].min(initial=np.inf) - score
    return float(score + min(gap / 4, _CLEARANCE * abs(score)))


def _precision_cut(
    floor: float, confidence: float, positives: np.ndarray, negatives: np.ndarray, guide: Sweep
) -> float:
    """Start at the cut most likely to pass, and lower it until a test fails.

    The order is fixed before the held-back rows are seen, so the tests together err no more often than one does.
    """
    surplus = (guide.precision - floor) * np.sqrt(guide.flag_rate)
    start = int(np.argmax(surplus[1:])) + 1
    recalls = np.linspace(guide.recall[start], 1, _PRECISION_STEPS)
    entries = np.unique(np.searchsorted(guide.recall, recalls).clip(start, len(guide.scores)))
    cuts = np.array([guide.threshold(entry) for entry in entries])
    caught, false = (len(scores) - np.searchsorted(scores, cuts, "right") for scores in (positives, negatives))
    passed = np.logical_and.accumulate((caught > 0) & (_at_most(false, caught + false, 1 - floor) <= 1 - confidence))
    if not passed[0]:
        raise RareRankError(
            f"A precision of {floor:g} cannot be guaranteed with {confidence:.4g} confidence: at the most promising "
            f"cut, {caught[0]:,} of {caught[0] + false[0]:,} held-back flags are right. Add rows, or ease the goal."
        )
    return float(cuts[passed][-1])


def _at_most(errors: np.ndarray, trials: np.ndarray | int, error_rate: float) -> np.ndarray:
    from scipy.special import bdtr  # slow to import, and most predictions never need it

    return bdtr(errors, trials, error_rate)
