"""The kinds of decision, and the choice among them."""

from rarerank.data.labels import Labels
from rarerank.decision.binary import BinaryDecision
from rarerank.decision.classes import ClassDecision
from rarerank.decision.goals import parse_goal
from rarerank.decision.held import HeldOut
from rarerank.decision.ordered import OrdinalDecision
from rarerank.decision.scores_only import ScoresOnly
from rarerank.errors import RareRankError

AnyDecision = BinaryDecision | OrdinalDecision | ClassDecision | ScoresOnly  # what a model file may hold


def check_goal(labels: Labels, goal: str, amount: str | None = None) -> None:
    """Refuse before training what `fit_decision` could not serve."""
    wanted = parse_goal(goal)
    wanted.require_amount(amount)
    if not labels.is_binary and (amount is not None or wanted != parse_goal("f1")):
        asked = f"The goal {goal!r}" if amount is None else "An amount"
        raise RareRankError(f"{asked} needs one positive class against the rest: name that label.")


def fit_decision(
    labels: Labels,
    held: HeldOut,
    goal: str = "f1",
    confidence: float | None = None,
    reserved: HeldOut | None = None,
    amount: str | None = None,
    known: HeldOut | None = None,
) -> AnyDecision:
    """`known` holds the same rows as `held`, scored as entities that the model has met."""
    if labels.is_binary:
        return BinaryDecision.fit(held, goal, confidence, reserved, amount, known)
    held = held.pooled(known)
    return OrdinalDecision.fit(held, labels.n_levels) if labels.ordinal else ClassDecision.fit(held)
