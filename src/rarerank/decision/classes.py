"""Several classes: each ranked against the rest, with decisions that favour macro F1."""

from dataclasses import dataclass
from typing import NoReturn, Self

import numpy as np

from rarerank.data.labels import Labels
from rarerank.decision.base import Decision
from rarerank.decision.calibration import Calibration
from rarerank.decision.held import HeldOut
from rarerank.errors import RareRankError
from rarerank.runtime.records import require_array

_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class ClassDecision(Decision):
    """A row goes to the class with the highest gain * (probability - bar)."""

    calibrations: tuple[Calibration, ...]
    gains: np.ndarray
    bars: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.gains, "gains", np.float64, (len(self.calibrations),))
        require_array(self.bars, "bars", np.float64, self.gains.shape)

    @classmethod
    def fit(cls, held: HeldOut) -> Self:
        """One more row in a class changes its expected F1 by (2 probability - F1) / (true + predicted count).

        Deciding by that rule changes the counts, so the rule and the counts are brought to agree.
        """
        n_classes, weights = held.scores.shape[1], held.weights
        calibrations = tuple(Calibration.fit(held.levels == k, held.scores[:, k], weights) for k in range(n_classes))
        decision = cls(calibrations, np.ones(n_classes), np.zeros(n_classes))
        probabilities = decision.probabilities(held.scores)
        true = np.maximum((probabilities * weights[:, None]).sum(axis=0), weights.min())
        caught, predicted = np.zeros(n_classes), np.zeros(n_classes)
        for done in range(_ROUNDS):
            chosen = decision.merits(probabilities).argmax(axis=1)
            expected = np.bincount(chosen, weights * probabilities[np.arange(len(chosen)), chosen], n_classes)
            caught += (expected - caught) / (done + 1)
            predicted += (np.bincount(chosen, weights, n_classes) - predicted) / (done + 1)
            decision = cls(calibrations, true.min() / (true + predicted), caught / (true + predicted))
        return decision

    @property
    def n_heads(self) -> int:
        return len(self.calibrations)

    def suits(self, labels: Labels) -> bool:
        return not (labels.is_binary or labels.ordinal) and self.n_heads == labels.n_levels

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        alone = np.column_stack([one.probability(scores[:, k]) for k, one in enumerate(self.calibrations)]) + 1e-300
        return alone / alone.sum(axis=1, keepdims=True)

    def merits(self, probabilities: np.ndarray) -> np.ndarray:
        return self.gains * (probabilities - self.bars)

    def levels(self, scores: np.ndarray) -> np.ndarray:
        return self.margins(scores).argmax(axis=1)

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return self.merits(self.probabilities(scores))

    def priority(self, scores: np.ndarray) -> NoReturn:
        raise RareRankError("A queue needs one ranking, and this model has one for each class. Fit with --positive.")

    def explained_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def explained_heads(self, scores: np.ndarray) -> np.ndarray:
        return self.levels(scores)
