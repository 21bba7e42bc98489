"""A model learnt from listed comparisons has no labels, so it orders rows and decides nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import numpy as np

from rarerank.data.labels import Labels
from rarerank.decision.base import Decision
from rarerank.decision.held import HeldOut
from rarerank.errors import RareRankError


@dataclass(frozen=True)
class ScoresOnly(Decision):
    decides: ClassVar[bool] = False

    def suits(self, labels: Labels) -> bool:
        return labels.is_binary

    def probabilities(self, scores: np.ndarray) -> NoReturn:
        _refuse("probabilities")

    def levels(self, scores: np.ndarray) -> NoReturn:
        _refuse("flags")

    def outputs(self, scores: np.ndarray, classes: Sequence[Any]) -> dict[str, np.ndarray]:
        return {"score": scores[:, 0]}

    def with_goal(self, goal: str, held: HeldOut | None, known: HeldOut | None = None) -> NoReturn:
        _refuse("cut for a goal")


def _refuse(wanted: str) -> NoReturn:
    raise RareRankError(
        f"This model was learnt from comparisons, so it has scores but no {wanted}. Use score_samples, or the score "
        "and rank that rarerank predict writes."
    )
