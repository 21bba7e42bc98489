"""What was at stake, caught and spent, where the model has an amount."""

from dataclasses import dataclass

import numpy as np

from rarerank.decision.base import Decision
from rarerank.decision.goals import parse_goal
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Estimate, Figure, margin, ratio, share_interval, total
from rarerank.metrics.tables import TextTable, figure_table
from rarerank.metrics.words import percent, whole

_MOST_SKEW = 3.0  # on the log scale, where a sum rests on one or two rows


@dataclass(frozen=True)
class Money:
    """Sums of the amount column. `spent` and `net` are None unless the goal gives the cost of a review."""

    amount: str
    review_cost: float | None
    at_stake: Figure  # over all positives
    caught: Figure  # over flagged positives
    share_caught: Figure | None
    spent: Figure | None
    net: Figure | None

    @property
    def figures(self) -> dict[str, Figure | None]:
        return {name: getattr(self, name) for name in ("at_stake", "caught", "share_caught", "spent", "net")}

    @property
    def verdict(self) -> str:
        share = f" ({percent(self.share_caught.value)})" if self.share_caught else ""
        caught = f"Of {whole(self.at_stake.value)} at stake in {self.amount!r}, it catches {whole(self.caught.value)}"
        if self.spent is None or self.net is None:
            return f"{caught}{share}."
        return f"{caught}{share} and spends {whole(self.spent.value)} on reviews, for a net of {whole(self.net.value)}."

    @property
    def table(self) -> TextTable:
        cost = "" if self.review_cost is None else f", at {self.review_cost:g} a review"
        return figure_table(f"Money, from {self.amount!r}{cost}", self.figures)


def review_cost(decision: Decision) -> float | None:
    goal = None if decision.goal is None else parse_goal(decision.goal)
    return goal.value if goal is not None and goal.rule.needs_amount else None


def money_estimates(evidence: Evidence, cost: float | None) -> dict[str, Estimate]:
    if evidence.stakes is None:
        return {}
    at_stake = evidence.levels * evidence.stakes / evidence.weights
    sums = {"at_stake": at_stake, "caught": at_stake * evidence.predicted}
    if cost is not None:
        sums |= {"spent": cost * evidence.predicted, "net": (at_stake - cost) * evidence.predicted}
    return {name: total(evidence, values) for name, values in sums.items()}


def money_of(decision: Decision, evidence: Evidence) -> Money | None:
    """A sum of skewed amounts is more often short of its mean than above it, so intervals are set on the log scale."""
    if decision.amount is None or evidence.stakes is None:
        return None
    cost = review_cost(decision)
    estimates = money_estimates(evidence, cost)
    margins = {name: margin(evidence, estimate) for name, estimate in estimates.items()}

    def interval(name: str, skewed_as: str) -> Figure:
        value, size = estimates[name].value, estimates[skewed_as].value
        skew = min(margins[skewed_as] / size, _MOST_SKEW) if size else 0.0
        down, up = np.expm1([-skew, skew]) / skew if skew else (-1, 1)
        return Figure(value, float(value + down * margins[name]), float(value + up * margins[name]))

    at_stake, caught = interval("at_stake", "at_stake"), interval("caught", "caught")
    amounts = evidence.levels * evidence.stakes / evidence.weights
    share = ratio(evidence, amounts * evidence.predicted, amounts)
    share_caught = share and share_interval(evidence, share._replace(basis=amounts))
    if share_caught and not caught.value:
        caught = share_caught.scaled(at_stake.value)
    spent, net = (None, None) if cost is None else (interval("spent", "spent"), interval("net", "caught"))
    return Money(decision.amount, cost, at_stake, caught, share_caught, spent, net)
