"""RareClassifier: the whole job behind scikit-learn's interface."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rarerank.data.frames import as_table, frame_like
from rarerank.data.labels import distinct_labels, label_column, read_weights, side_column, stated_order
from rarerank.data.sources.lazy import by_parts, is_dask, is_lazy, lazy_source
from rarerank.data.sources.parts import InMemory, Part, Source
from rarerank.decision.binary import BinaryDecision
from rarerank.decision.classes import ClassDecision
from rarerank.errors import RareRankError, listing
from rarerank.export import export_onnx
from rarerank.metrics import Assessment, assess, assess_table
from rarerank.model.file import load_model, save_model
from rarerank.model.model import Model
from rarerank.rankers.checks import checked_target
from rarerank.training.fitting import Options, fit_model


class RareClassifier(ClassifierMixin, BaseEstimator):
    """Ranks the rare rows of any table above the common ones, calibrates the scores and cuts them for a goal.

    Parameters
    ----------
    ranker : "auto" (a blend), "trees", "svm", "boost", "net", "shrink", or any scikit-learn classifier or pipeline.
    goal : what the cut should serve, such as "f1", "f2", "recall>=0.9", "top=1%" or "cost=20:1".
    confidence : with a recall, precision or fpr goal, the probability that the cut meets it on new rows.
    pos_label : the class to find. By default the rarer of two; with more classes, each is ranked against the rest.
    ordinal : True if the labels are ordered, or the list of labels from low to high.
    cv : the number of inner folds, a scikit-learn splitter, or a list of splits.
    n_jobs : the number of threads. It never changes the result.
    random_state : the seed.
    independent : True to validate on random rows, without looking for a clock, recurring entities or near-copies.
    history : a `History`, to learn from each entity's earlier rows and from related tables.
    words : the columns to read as free text. By default they are found.
    amount : the column that says how much is at stake in each row, for the goal "review_cost=".
    monotone : for some numeric columns, 1 if the score may only rise with them, or -1 if it may only fall.
    effort : above 1, fitting takes about that many times longer and ranks a little better.

    Attributes
    ----------
    model_ : everything that was learnt, and that `save` writes. The other attributes are views of it.
    """

    model_: Model

    def __init__(
        self,
        ranker: Any = "auto",
        goal: str = "f1",
        confidence: float | None = None,
        pos_label: Any = None,
        ordinal: bool | Sequence[Any] = False,
        cv: Any = 5,
        n_jobs: int | None = -1,
        random_state: Any = None,
        independent: bool = False,
        history: Any = None,
        words: Sequence[str] | None = None,
        amount: str | None = None,
        monotone: Mapping[str, int] | None = None,
        effort: int = 1,
    ) -> None:
        self.ranker = ranker
        self.goal = goal
        self.confidence = confidence
        self.pos_label = pos_label
        self.ordinal = ordinal
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.independent = independent
        self.history = history
        self.words = words
        self.amount = amount
        self.monotone = monotone
        self.effort = effort

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        """Rows of one group stay on one side of each inner split. With `time`, each split validates on later rows.

        A polars LazyFrame or a Dask data frame is read in parts, and the other arguments may then name its columns.
        """
        columns = y, sample_weight, groups, time
        source, typed_labels = lazy_source(X, *columns) if is_lazy(X) else (self._source(X, *columns), y)
        given = {field.name: getattr(self, field.name) for field in fields(Options) if hasattr(self, field.name)}
        options = Options(**given | {"ordinal": stated_order(typed_labels, self.ordinal)})
        self.model_ = fit_model(source, options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """With `pos_label` among more than two classes, the answer is that label or `classes_[0]`, for the rest."""
        decision, answers = self._fitted.decision, self.classes_[self._by_class]
        return self._answer(X, lambda scores: answers[decision.levels(scores)])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities at the training table's base rate, in the order of `classes_`."""
        decision, by_class = self._fitted.decision, self._by_class
        return self._answer(X, lambda scores: decision.probabilities(scores)[:, by_class])

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, log-odds beyond the cut: above zero exactly where `predict` gives `classes_[1]`.

        For several classes, a column for each, highest for the predicted one. For ordered labels, the one score.
        """
        decision, sign = self._fitted.decision, 1 if self._by_class[1] else -1
        if isinstance(decision, BinaryDecision):
            return self._answer(X, lambda scores: decision.margin(scores) * sign)
        if isinstance(decision, ClassDecision):
            return self._answer(X, lambda scores: decision.merits(decision.probabilities(scores)))
        cut = decision.cuts[0] if len(decision.cuts) == 1 else 0.0
        return self._answer(X, lambda scores: scores[:, 0] - cut)

    def score_samples(self, X: Any) -> np.ndarray:
        """The score that `explain` divides: the positive class's log-odds, or else the raw score or scores."""
        decision = self._fitted.decision
        if isinstance(decision, BinaryDecision):
            return self._answer(X, decision.log_odds)
        return self._answer(X, lambda scores: scores if isinstance(decision, ClassDecision) else scores[:, 0])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, as for any scikit-learn classifier. On rare cases, `assess` says more."""
        model, (values, codes) = self._fitted, distinct_labels(y)
        classes = model.labels.classes
        if not any(value in classes for value in values):
            raise RareRankError(f"None of the labels {listing(values)} is among the classes {listing(classes)}.")
        truth = model.labels.levels(np.array([classes.index(value) if value in classes else -1 for value in values]))
        predicted = self._answer(X, model.decision.levels)
        return float(accuracy_score(truth[codes], predicted, sample_weight=sample_weight))

    def explain(self, X: Any) -> Any:
        """Each column's share of each row's score, as a frame like `X` or as an array.

        A row sums to `score_samples` less `baseline_`, so a positive share pushes toward a flag or a higher level.
        With several classes, both are taken for the predicted class.
        """
        schema = self._fitted.schema
        shares = by_parts(X, self._fitted.explain, schema, self.n_jobs, schema.names)
        return shares if is_dask(X) else frame_like(X, shares, schema.names)

    def assess(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Assessment:
        """How good the model is, with 95% intervals: on labelled rows, or by default on those that `fit` held out."""
        if X is None and y is None and sample_weight is None:
            return assess(self._fitted)
        if X is None or y is None:
            raise RareRankError("To assess the model on new rows, give both X and y.")
        return assess_table(self._fitted, X, y, sample_weight, self.n_jobs)

    def with_goal(self, goal: str) -> Self:
        """A copy with another cut and the same scores. Nothing is trained."""
        other = copy.copy(self)
        other.goal, other.model_ = goal, self._fitted.with_goal(goal)
        return other

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self._fitted, path)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write one ONNX graph from raw columns to probability and flag. Needs the extra `onnx`."""
        export_onnx(self._fitted, path)

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.labels.answers

    @property
    def pos_label_(self) -> Any:
        labels = self._fitted.labels
        return None if labels.positive is None else labels.classes[labels.positive]

    @property
    def threshold_(self) -> float | None:
        """A row is flagged when its probability of being positive is above this."""
        return getattr(self._fitted.decision, "threshold", None)

    @property
    def baseline_(self) -> float | np.ndarray:
        """The score from which `explain` measures."""
        if self._fitted.ranker == "foreign":
            raise AttributeError("Reasons need a built-in ranker.")
        decision, baselines = self._fitted.decision, self._fitted.baselines
        return float(decision.log_odds(baselines[None])[0]) if isinstance(decision, BinaryDecision) else baselines

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._fitted.profile.importance

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.schema.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted.schema.named:
            raise AttributeError("The training table's columns had no names.")
        return np.array(self._fitted.schema.names, dtype=object)

    @property
    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return self.model_

    @property
    def _by_class(self) -> np.ndarray:
        """Turns levels into positions in `classes_`, and back."""
        labels = self._fitted.labels
        return np.arange(labels.n_levels)[:: -1 if labels.positive == 0 and len(labels.classes) == 2 else 1]

    def _answer(self, X: Any, from_scores: Callable[[np.ndarray], np.ndarray]) -> Any:
        """A Dask answer is computed later, perhaps after another `fit`, so `from_scores` must not refer to `self`."""
        model = self._fitted
        return by_parts(X, lambda *part: from_scores(model.scores(*part)), model.schema, self.n_jobs, self.classes_)

    def _source(self, X: Any, y: Any, weights: Any, groups: Any, time: Any) -> Source:
        table = as_table(X)
        n_rows = table.shape[0]
        labels = label_column(y)
        checked_target(y, n_rows)
        groups, time = side_column(groups, "groups", n_rows), side_column(time, "time", n_rows)
        whole = Part.of(table, labels, weight=read_weights(weights, n_rows), group=groups, time=time)
        return InMemory(whole, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def load(path: str | os.PathLike[str]) -> RareClassifier:
    """Read a file written by `save` or by `rarerank fit`. No code in the file is ever run."""
    return from_model(load_model(path))


def from_model(model: Model) -> RareClassifier:
    labels, decision = model.labels, model.decision
    classifier = RareClassifier(
        model.ranker,
        getattr(decision, "goal", "f1"),
        getattr(decision, "confidence", None),
        None if labels.positive is None else labels.classes[labels.positive],
        list(labels.classes) if labels.ordinal else False,
    )
    classifier.model_ = model
    return classifier
