"""What the user wants from the cut. A new goal is one entry of `GOALS`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rarerank.decision.sweep import Sweep
from rarerank.errors import RareRankError

ROUNDING = 1e-12  # so that 9 of 10 meets 0.9 whatever the weights' sums round to
_NUMBER = r"(\d+\.?\d*(?:e-?\d+)?|\.\d+)"
_SHARE = f"{_NUMBER}(%?)"


@dataclass(frozen=True)
class GoalRule:
    """How one kind of goal is written, and how it picks a cut."""

    pattern: str
    example: str
    read: Callable[..., float]  # the goal's value, from its text and the pattern's groups
    merit: Callable[[Sweep, float], np.ndarray] | None  # of every cut; None where the value is itself the cut
    is_peak: bool = False  # as opposed to a floor or a ceiling
    is_ceiling: bool = False
    promise: str | None = None  # only these goals can be guaranteed; their kind names the figure that is promised
    follows_rank: bool = False  # with an amount, the cut is on probability times amount
    needs_amount: bool = False


def _nothing(goal: str) -> float:
    return 0.0


def _ratio(goal: str, above: str, below: str | None = None) -> float:
    if not all(0 < float(number) < math.inf for number in (above, below or 1)):
        raise RareRankError(f"The numbers in the goal {goal!r} must be above zero.")
    return float(above) / float(below or 1)


def _share(goal: str, number: str, percent: str) -> float:
    if (share := float(number) / (100 if percent else 1)) > 1:
        raise RareRankError(f"The goal {goal!r} needs a share from 0 to 1, or from 0% to 100%.")
    return share


def _top_share(goal: str, number: str, percent: str) -> float:
    if float(number) == 1 and not percent:
        raise RareRankError(f"The goal {goal!r} is ambiguous: write top=1% or top=100%.")
    return _share(goal, number, percent)


def _mcc(sweep: Sweep, _: float) -> np.ndarray:
    spread = np.sqrt(sweep.flag_rate * (1 - sweep.flag_rate))
    return np.divide(sweep.recall - sweep.fpr, spread, out=np.zeros_like(spread), where=spread > 0)


def _where_met(margin: np.ndarray, merit: np.ndarray) -> np.ndarray:
    return np.where(margin >= -ROUNDING, merit, -np.inf)


GOALS = {
    "f": GoalRule(f"f{_NUMBER}", "f1, f2, f0.5", _ratio, Sweep.f_beta, is_peak=True),
    "gmean": GoalRule("g-?mean", "gmean", _nothing, lambda sweep, _: sweep.recall * (1 - sweep.fpr), is_peak=True),
    "mcc": GoalRule("mcc", "mcc", _nothing, _mcc, is_peak=True),
    "recall": GoalRule(
        f"recall>={_SHARE}",
        "recall>=0.9",
        _share,
        lambda sweep, floor: _where_met(sweep.recall - floor, sweep.precision),
        promise="it catches at least {} of the positives",
    ),
    "precision": GoalRule(
        f"precision>={_SHARE}",
        "precision>=0.5",
        _share,
        lambda sweep, floor: _where_met(sweep.precision - floor, sweep.recall),
        promise="at least {} of its flags are right",
    ),
    "fpr": GoalRule(
        f"fpr<={_SHARE}",
        "fpr<=0.01",
        _share,
        lambda sweep, ceiling: _where_met(ceiling - sweep.fpr, sweep.recall),
        is_ceiling=True,
        promise="it flags at most {} of the negatives",
    ),
    "top": GoalRule(
        f"top={_SHARE}",
        "top=1%",
        _top_share,
        lambda sweep, ceiling: _where_met(ceiling - sweep.flag_rate, sweep.flag_rate),
        is_ceiling=True,
        follows_rank=True,
    ),
    "cost": GoalRule(
        f"cost={_NUMBER}(?::{_NUMBER})?",
        "cost=20:1",
        _ratio,
        lambda sweep, miss: miss * sweep.caught - sweep.false,
        is_peak=True,
    ),
    "review_cost": GoalRule(
        f"review[_-]?cost={_NUMBER}", "review_cost=2", _ratio, None, follows_rank=True, needs_amount=True
    ),
    "probability": GoalRule(f"probability>{_SHARE}", "probability>0.3", _share, None),
}


@dataclass(frozen=True)
class Goal:
    """`value` is beta for "f", a miss's cost in false flags for "cost", money for "review_cost", or else a share."""

    kind: str
    value: float = 0.0

    @property
    def rule(self) -> GoalRule:
        return GOALS[self.kind]

    def require_amount(self, amount: str | None) -> None:
        if self.rule.needs_amount and amount is None:
            raise RareRankError(
                f"A {self.kind} goal needs a model that knows what a caught positive saves: name that column with "
                "fit --amount, or with RareClassifier(amount=...)."
            )


def parse_goal(goal: str) -> Goal:
    """
    >>> parse_goal("Recall >= 90%"), parse_goal("cost=20:4")
    (Goal(kind='recall', value=0.9), Goal(kind='cost', value=5.0))
    """
    text = re.sub(r"\s", "", str(goal).lower()).replace("≥", ">=").replace("≤", "<=")
    for kind, rule in GOALS.items():
        if match := re.fullmatch(rule.pattern, text):
            return Goal(kind, rule.read(goal, *match.groups()))
    *examples, last = (rule.example for rule in GOALS.values())
    raise RareRankError(
        f"Unknown goal {goal!r}. Use one such as {', '.join(examples)} or {last} (in quotes, in a shell)."
    )
