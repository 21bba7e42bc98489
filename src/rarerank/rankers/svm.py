"""RankSVM: a linear score under the hinge or squared hinge pair loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rarerank.errors import RareRankError, warn
from rarerank.pairs.structure import Pairs
from rarerank.rankers.base import Ranker
from rarerank.rankers.checks import check_number
from rarerank.rankers.newton import LinearProblem, is_large_and_sparse
from rarerank.rankers.products import column_means
from rarerank.rankers.separation import separating_weights
from rarerank.runtime.blas import single_threaded_blas
from rarerank.scorers.linear import LinearScorer

_ROUNDINGS = 10.0 ** -np.arange(7)
_SETTLED = 5e-4  # a change in the weights that leaves about a ninth of itself to come


class RankSVM(Ranker):
    """A linear support vector machine on the differences between rows, which are never listed.

    It minimises ½|w|² + C Σ weight · max(0, 1 - w·(x_winner - x_loser))², where each pair counts once and weighs
    the product of its rows' weights. C is not divided by the number of pairs, and there is no intercept.

    Parameters
    ----------
    C : the price of the loss against the size of the weights. Features are not rescaled.
    loss : "squared_hinge", or "hinge" to leave out the square.
    goal, pos_label, ordinal, n_jobs : as for every ranker.

    Attributes
    ----------
    coef_ : w, one weight a feature. High scores stand for the positive class.
    """

    scorer_: LinearScorer

    def __init__(
        self,
        C: float = 1.0,
        loss: str = "squared_hinge",
        *,
        goal: str = "f1",
        pos_label: Any = None,
        ordinal: bool | Sequence[Any] = False,
        n_jobs: int | None = -1,
    ) -> None:
        self.C = C
        self.loss = loss
        self.goal = goal
        self.pos_label = pos_label
        self.ordinal = ordinal
        self.n_jobs = n_jobs

    def learn(self, X: Any, pairs: Pairs) -> LinearScorer:
        if self.loss not in ("squared_hinge", "hinge"):
            raise RareRankError(f"loss must be 'squared_hinge' or 'hinge', not {self.loss!r}.")
        C = check_number("C", self.C)
        with single_threaded_blas(), np.errstate(over="ignore", invalid="ignore"):
            if is_large_and_sparse(X) and (weights := separating_weights(X, pairs, C)) is not None:
                return LinearScorer(weights, column_means(X))
            problem = LinearProblem(X, pairs, C, self.n_jobs)
            weights = _hinge_optimum(problem) if self.loss == "hinge" else problem.minimise()
        if not problem.converged:
            warn("RankSVM stopped short of the optimum. Standardise the features, or lower C.")
        return LinearScorer(weights, problem.means)

    @property
    def coef_(self) -> np.ndarray:
        check_is_fitted(self, "scorer_")
        return self.scorer_.weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _hinge_optimum(problem: LinearProblem) -> np.ndarray:
    """Follow the optimum as the corner sharpens. Its path is piecewise linear, so the last two predict the next."""
    weights = start = problem.minimise(None, _ROUNDINGS[0])
    for rounding in _ROUNDINGS[1:]:
        last, weights = weights, problem.minimise(start, rounding)
        start = weights + (weights - last) / 10
        if rounding < 0.005 and problem.is_small(weights - last, weights, _SETTLED):
            break
    return start
