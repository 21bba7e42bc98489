"""What the remedies that wrap a classifier share: scikit-learn's interface, and a weighted vote of members."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rarerank.data.frames import require_aligned
from rarerank.data.labels import read_labels
from rarerank.errors import RareRankError, listing
from rarerank.rankers.checks import check_estimator, checked_matrix, checked_target
from rarerank.remedies.members import support


class Remedy(ClassifierMixin, BaseEstimator, ABC):
    """A two-class classifier on numbers, built from copies of `estimator`. The rare class is `pos_label`, by default
    the smaller one.

    After `fit`: `classes_`, `pos_label_`, `estimators_` (fitted on 1 for rare and 0 for common) and
    `estimator_weights_`.
    """

    estimator: Any
    pos_label: Any
    random_state: Any

    @abstractmethod
    def _grow(self, X: np.ndarray, levels: np.ndarray, rng: np.random.RandomState) -> None:
        """Check the parameters, and `_add` the members."""

    def _default_base(self) -> Any:
        return DecisionTreeClassifier()

    @property
    def _base(self) -> Any:
        return self._default_base() if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any) -> Self:
        check_estimator("estimator", self._base)
        require_aligned(X=X, y=y)
        X = checked_matrix(self, X, reset=True, refuse_infinity=True)
        if len(shape := np.asarray(y).shape) == 2 and shape[1] > 1:
            raise RareRankError("Multilabel and multioutput targets are not supported.")
        labels, levels = read_labels(checked_target(y, len(X)), self.pos_label)
        if labels.positive is None or len(labels.classes) > 2:
            raise RareRankError(f"Only binary classification is supported. The labels are {listing(labels.classes)}.")
        self.classes_, self.pos_label_ = labels.array, labels.classes[labels.positive]
        self.estimators_: list[Any] = []
        self.estimator_weights_: list[float] = []
        self._grow(X, levels, check_random_state(self.random_state))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Above zero exactly where `predict` gives `classes_[1]`."""
        check_is_fitted(self, "estimators_")
        margin = self._margin(checked_matrix(self, X, reset=False, refuse_infinity=True))
        return margin if self.pos_label_ == self.classes_[1] else np.nextafter(0, 1) - margin

    @available_if(lambda self: hasattr(self._base, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The members' vote. It reflects the rebalanced classes, not the real base rate."""
        second = 0.5 + self.decision_function(X)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.view(np.uint8)]

    def _add(self, member: Any, weight: float = 1.0) -> Any:
        self.estimators_.append(member)
        self.estimator_weights_.append(weight)
        return member

    def _margin(self, X: np.ndarray) -> np.ndarray:
        """Above zero for the rare class; from -0.5 to 0.5 where there are probabilities."""
        first, *others = self.estimators_
        if not others and not hasattr(first, "predict_proba") and hasattr(first, "decision_function"):
            return first.decision_function(X)
        votes = zip(self.estimators_, self.estimator_weights_, strict=True)
        total = sum(weight * support(member, X) for member, weight in votes)
        return np.clip(total / sum(self.estimator_weights_), 0, 1) - 0.5

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = get_tags(self._base).input_tags.allow_nan
        return tags


def rows_by_class(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rare rows and the common rows."""
    return np.flatnonzero(levels), np.flatnonzero(levels == 0)
