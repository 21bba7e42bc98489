"""One class against the rest: a probability, and a flag above a cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rarerank.data.labels import Labels
from rarerank.decision.base import Decision
from rarerank.decision.calibration import Calibration
from rarerank.decision.goals import Goal, parse_goal
from rarerank.decision.guarantee import check_confidence, guaranteed_cut
from rarerank.decision.held import HeldOut
from rarerank.decision.sweep import Sweep
from rarerank.decision.threshold import cut_for, cut_for_all
from rarerank.runtime.records import require

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # levels, values as from `BinaryDecision.cut_values`, and weights


@dataclass(frozen=True, eq=False)
class BinaryDecision(Decision):
    """A row is flagged when its probability, or where `cuts_money` its expected saving, is above `threshold`."""

    calibration: Calibration
    goal: str
    threshold: float
    confidence: float | None
    reserved: HeldOut | None
    amount: str | None = None

    def __post_init__(self) -> None:
        parse_goal(self.goal).require_amount(self.amount)
        require(np.isfinite(self.threshold), "the cut is not finite")
        require((self.confidence is None) == (self.reserved is None), "the confidence lacks its held-back rows")
        require(self.confidence is None or 0 < self.confidence < 1, "the confidence is out of range")

    @classmethod
    def fit(
        cls,
        held: HeldOut,
        goal: str,
        confidence: float | None = None,
        reserved: HeldOut | None = None,
        amount: str | None = None,
        known: HeldOut | None = None,
    ) -> Self:
        pooled = held.pooled(known)
        calibration = Calibration.fit(pooled.levels, pooled.scores[:, 0], pooled.weights)
        confidence = None if confidence is None else float(confidence)
        if amount is not None and reserved is not None:
            reserved = reserved.with_amounts(reserved.scores[:, 1])
        return cls(calibration, goal, 0.5, confidence, reserved, amount).with_goal(goal, held, known)

    def suits(self, labels: Labels) -> bool:
        return labels.is_binary

    @property
    def is_guaranteed(self) -> bool:
        return self.confidence is not None and parse_goal(self.goal).rule.promise is not None

    @property
    def cuts_money(self) -> bool:
        return self.amount is not None and parse_goal(self.goal).rule.follows_rank

    def with_goal(self, goal: str, held: HeldOut | None, known: HeldOut | None = None) -> Self:
        assert held is not None
        other, wanted = replace(self, goal=goal), parse_goal(goal)
        if self.confidence is None or self.reserved is None or wanted.rule.promise is None:
            sets = [(one.levels, other.cut_values(one.scores), one.weights) for one in (held, known) if one is not None]
            return replace(other, threshold=choose_cut(wanted, *sets))
        check_confidence(wanted, self.confidence)
        evidence = self.reserved.levels == 1, self.probability(self.reserved.scores)
        probability = self.probability(held.scores)
        guide = Sweep.of((held.levels + 4 * probability) / 5, probability, held.weights)
        return replace(other, threshold=guaranteed_cut(wanted, self.confidence, *evidence, guide))

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return self.calibration.probability(scores[:, 0])

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        probability = self.probability(scores)
        return np.column_stack([1 - probability, probability])

    def priority(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0] if self.amount is None else self.probability(scores) * scores[:, 1]

    def cut_values(self, scores: np.ndarray) -> np.ndarray:
        """What `threshold` is compared with."""
        return self.priority(scores) if self.cuts_money else self.probability(scores)

    def levels(self, scores: np.ndarray) -> np.ndarray:
        return (self.cut_values(scores) > self.threshold).view(np.uint8)

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """Log-odds or money above the cut: never zero, and positive exactly for flagged rows, whatever the rounding."""
        if self.cuts_money:
            distance = self.priority(scores) - self.threshold
        else:
            threshold = min(max(self.threshold, 1e-300), 1 - 1e-16)
            distance = self.explained_scores(scores) - (np.log(threshold) - np.log1p(-threshold))
        distance = np.maximum(np.abs(distance), 1e-300)
        return np.where(self.levels(scores), distance, -distance)

    def outputs(self, scores: np.ndarray, classes: Sequence[Any]) -> dict[str, np.ndarray]:
        saving = {} if self.amount is None else {"expected_saving": self.priority(scores)}
        return {"probability": self.probability(scores), **saving, "flagged": self.levels(scores).astype(bool)}

    def explained_scores(self, scores: np.ndarray) -> np.ndarray:
        return self.calibration.log_odds(scores[:, 0])

    def explained_shares(self, shares: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        return shares * self.calibration.mean_slope(baselines[0], baselines[0] + shares.sum(axis=1))[:, None]


def choose_cut(goal: Goal, *sets: Rows) -> float:
    """A floor or a ceiling is met on the labels themselves. A peak is too noisy there, so it is sought on
    the counts that the calibrated probabilities expect.
    """
    if goal.rule.merit is None:
        return goal.value
    sweeps = [Sweep.of(values if goal.rule.is_peak else levels, values, weights) for levels, values, weights in sets]
    return cut_for(sweeps[0], goal) if len(sweeps) == 1 else cut_for_all(sweeps, goal)
