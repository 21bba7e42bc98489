"""The one interface through which a model's scores become its answers."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from rarerank.data.labels import Labels
from rarerank.decision.held import HeldOut
from rarerank.errors import RareRankError


class Decision:
    """Every method takes `scores` as `Model.scores` gives them: a column for each head, then the amount if any.

    The defaults suit a model with one raw score. What a kind of decision cannot answer, it refuses with the reason.
    """

    decides: ClassVar[bool] = True  # False where there are scores only
    goal: str | None = None
    threshold: float | None = None
    confidence: float | None = None
    reserved: HeldOut | None = None  # rows kept from all training, where there is a confidence
    amount: str | None = None  # the column that says what a caught positive saves

    @property
    def n_heads(self) -> int:
        return 1

    @property
    def width(self) -> int:
        """The number of columns in `scores`."""
        return self.n_heads + (self.amount is not None)

    def suits(self, labels: Labels) -> bool:
        raise NotImplementedError

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """[rows, levels]."""
        raise NotImplementedError

    def levels(self, scores: np.ndarray) -> np.ndarray:
        """The level given to each row. A flagged row is at level 1."""
        raise NotImplementedError

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """For `decision_function`. With two levels, above zero exactly at level 1."""
        return scores[:, 0]

    def priority(self, scores: np.ndarray) -> np.ndarray:
        """What a queue is sorted by, highest first. Refused unless `n_heads` is 1."""
        return scores[:, 0]

    def outputs(self, scores: np.ndarray, classes: Sequence[Any]) -> dict[str, np.ndarray]:
        """The columns that `rarerank predict` adds, but for the rank. "predicted" holds positions in `classes`."""
        each = zip(classes, self.probabilities(scores).T, strict=True)
        return {"predicted": self.levels(scores)} | {f"probability_{label}": column for label, column in each}

    def explained_scores(self, scores: np.ndarray) -> np.ndarray:
        """The scores on the scale that reasons divide: [rows], or [rows, heads] where there are several."""
        return scores[:, 0]

    def explained_heads(self, scores: np.ndarray) -> np.ndarray:
        """The head whose score each row's reasons divide."""
        return np.zeros(len(scores), np.intp)

    def explained_shares(self, shares: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        """Shares of the raw score, which start from the heads' `baselines`, on the scale of `explained_scores`."""
        return shares

    def explained_baselines(self, baselines: np.ndarray) -> np.ndarray:
        """The heads' raw baselines on that scale."""
        return np.ravel(self.explained_scores(baselines[None]))

    def with_goal(self, goal: str, held: HeldOut | None, known: HeldOut | None = None) -> Self:
        """`known` holds the same rows scored as entities that the model has met. One cut then serves both."""
        raise RareRankError("A goal needs a model of one positive class against the rest.")
