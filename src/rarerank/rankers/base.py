"""What the rankers share: scikit-learn's interface, and a cut on the training scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rarerank.data.frames import require_aligned
from rarerank.data.labels import read_labels, read_weights
from rarerank.decision.goals import Goal, parse_goal
from rarerank.decision.sweep import Sweep
from rarerank.decision.threshold import cut_for, ordinal_cuts
from rarerank.errors import RareRankError
from rarerank.pairs.structure import LevelPairs, ListedPairs, Pairs
from rarerank.rankers.checks import checked_matrix, checked_target
from rarerank.scorers.base import Scorer


class Ranker(ClassifierMixin, BaseEstimator, ABC):
    """A score function learnt from pairs, on a numeric matrix.

    After `fit`: `scorer_`, `classes_`, and `threshold_` with `pos_label_`, or for ordered labels `thresholds_`.
    """

    goal: str | None
    pos_label: Any
    ordinal: bool | Sequence[Any]
    n_jobs: int | None

    @abstractmethod
    def learn(self, X: Any, pairs: Pairs) -> Scorer:
        """Check the parameters and fit a score function to a validated matrix. `RareClassifier` calls this too."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        goal = self._parsed_goal()
        require_aligned(X=X, y=y, sample_weight=sample_weight)
        X = self._validated(X, reset=True)
        weights = read_weights(sample_weight, X.shape[0])
        labels, levels = read_labels(checked_target(y, X.shape[0]), self.pos_label, self.ordinal, weights)
        if not labels.ordinal and len(labels.classes) > 2:
            raise RareRankError(
                f"Only binary classification is supported. For {len(labels.classes)} classes, pass ordinal=True if "
                "they are ordered, or use RareClassifier."
            )
        if labels.ordinal and goal not in (None, parse_goal("f1")):
            raise RareRankError(f"The goal {self.goal!r} needs one positive class, and ordered labels have none.")
        X, pairs = self._worth_keeping(X, LevelPairs.of(levels, read_weights(weights, len(levels), levels)))
        scores = self._learn_and_score(X, pairs)
        self.classes_ = labels.array
        if labels.positive is None:
            self.thresholds_ = ordinal_cuts(pairs.levels, scores, pairs.weights)
        else:
            self.pos_label_ = labels.classes[labels.positive]
            self.threshold_ = 0.0 if goal is None else _training_cut(pairs, scores, goal)
        return self

    def fit_pairs(self, X: Any, winners: Any, losers: Any, sample_weight: Any = None) -> Self:
        """Learn from comparisons: row `winners[k]` of `X` outranks row `losers[k]`, with weight `sample_weight[k]`.

        There are no labels to cut on, so `predict` needs a goal such as "top=1%", and then returns booleans.
        """
        goal = self._parsed_goal()
        X = self._validated(X, reset=True)
        pairs = ListedPairs.of(winners, losers, X.shape[0], read_weights(sample_weight, np.size(winners)))
        scores = self._learn_and_score(X, pairs)
        if goal is not None and goal.kind == "top":
            self.classes_, self.pos_label_ = np.array([False, True]), True
            self.threshold_ = cut_for(Sweep.of(np.ones(len(scores)), scores), goal)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """The raw scores: higher for the positive class or a higher level."""
        check_is_fitted(self, "scorer_")
        return self.scorer_.score(self._validated(X, reset=False), self.n_jobs)

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, above zero exactly where `predict` gives `classes_[1]`. Otherwise the raw scores."""
        scores = self.score_samples(X)
        if hasattr(self, "thresholds_") and len(self.thresholds_) == 1:
            return scores - self.thresholds_[0]
        if not hasattr(self, "threshold_"):
            return scores
        if self.pos_label_ == self.classes_[1]:
            return scores - self.threshold_
        return np.nextafter(self.threshold_, np.inf) - scores

    def predict(self, X: Any) -> np.ndarray:
        if hasattr(self, "thresholds_"):
            return self.classes_[np.searchsorted(self.thresholds_, self.score_samples(X))]
        decision = self.decision_function(X)
        if not hasattr(self, "threshold_"):
            raise RareRankError("Comparisons give no cut. Use decision_function, or fit with a goal such as 'top=1%'.")
        return self.classes_[(decision > 0).view(np.uint8)]

    def explain(self, X: Any) -> np.ndarray:
        """Each column's share of each raw score. A row sums to its score less one constant."""
        check_is_fitted(self, "scorer_")
        return self.scorer_.shares(self._validated(X, reset=False), self.n_jobs)

    def _worth_keeping(self, X: Any, pairs: LevelPairs) -> tuple[Any, LevelPairs]:
        """The rows to learn and cut on."""
        return X, pairs

    def _learn_and_score(self, X: Any, pairs: Pairs) -> np.ndarray:
        for stale in ("classes_", "pos_label_", "threshold_", "thresholds_"):
            self.__dict__.pop(stale, None)
        self.scorer_, matrix = self._learn_validated(X, pairs)
        return self.scorer_.score(matrix, self.n_jobs)

    def _learn_validated(self, X: Any, pairs: Pairs) -> tuple[Scorer, Any]:
        """The scorer, and `X` as it reads it."""
        return self.learn(X, pairs), X

    def _parsed_goal(self) -> Goal | None:
        """None, from a learner that has a rule of its own, cuts at zero."""
        return parse_goal(str(self.goal))

    def _validated(self, X: Any, reset: bool) -> Any:
        return checked_matrix(self, X, reset)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.ordinal is not False
        return tags


def _training_cut(pairs: LevelPairs, scores: np.ndarray, goal: Goal) -> float:
    if goal.kind == "probability":
        raise RareRankError("A ranker's scores are not probabilities. For a probability goal, use RareClassifier.")
    sweep = Sweep.of if goal.kind == "top" else Sweep.at_positives
    return cut_for(sweep(pairs.levels, scores, pairs.weights), goal)
