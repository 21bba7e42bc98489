"""SHRINK: one readable test for each column, and a weighted vote."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rarerank.data.frames import as_table, is_sparse
from rarerank.data.schema import Schema
from rarerank.decision.goals import Goal
from rarerank.errors import RareRankError
from rarerank.pairs.exponential import pair_distribution
from rarerank.pairs.structure import LevelPairs, Pairs
from rarerank.rankers.base import Ranker
from rarerank.rankers.rules import learn_rules
from rarerank.scorers.rules import RuleScorer, WordedRules


class Shrink(Ranker):
    """The learner of Kubat, Holte and Matwin (1997), on an array or a data frame with text and gaps.

    Each column gets the interval, or the set of levels, with the best g-mean. Tests below 0.5 are discarded, and the
    rest vote with weight log((1 - error) / error). A missing value abstains.

    Parameters
    ----------
    importance : how many negatives one positive is worth in a test's error. "balanced" is their ratio in the table.
    goal : None flags a row when the vote is above zero, as in the paper. A goal moves that cut.
    pos_label, ordinal, n_jobs : as for every ranker.

    Attributes
    ----------
    rules_ : the tests and their weights, heaviest first. It prints as a table.
    """

    scorer_: RuleScorer

    def __init__(
        self,
        importance: float | str = "balanced",
        *,
        goal: str | None = None,
        pos_label: Any = None,
        ordinal: bool | Sequence[Any] = False,
        n_jobs: int | None = -1,
    ) -> None:
        self.importance = importance
        self.goal = goal
        self.pos_label = pos_label
        self.ordinal = ordinal
        self.n_jobs = n_jobs

    def learn(self, X: Any, pairs: Pairs, is_text: np.ndarray | None = None) -> RuleScorer:
        """`is_text` marks the columns that hold level codes."""
        return learn_rules(X, pairs, is_text, self.importance, self.n_jobs)

    @property
    def rules_(self) -> WordedRules:
        check_is_fitted(self, "scorer_")
        return self.scorer_.worded(self.schema_.columns)

    def _parsed_goal(self) -> Goal | None:
        return None if self.goal is None else super()._parsed_goal()

    def _learn_validated(self, X: Any, pairs: Pairs) -> tuple[RuleScorer, np.ndarray]:
        classes = pairs.levels if isinstance(pairs, LevelPairs) else pair_distribution(pairs).potential() > 0
        self.schema_ = Schema.learn(X, classes)
        matrix = self.schema_.read(X)
        return self.learn(matrix, pairs, self.schema_.is_text), matrix

    def _validated(self, X: Any, reset: bool) -> Any:
        """At fit the table stays as it is, since the classes have a say in how its text is read."""
        table = as_table(X)
        if is_sparse(table):
            raise RareRankError("Shrink does not take sparse input. Convert it with toarray().")
        if reset or not self.schema_.named:  # the schema itself finds named columns, in any order
            validate_data(self, table, reset=reset, skip_check_array=True)
        return table if reset else self.schema_.read(table)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
