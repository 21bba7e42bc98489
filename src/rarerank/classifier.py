"""RareClassifier: the whole job behind scikit-learn's interface."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial, reduce
from operator import add
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rarerank.data.frames import as_table, frame_like, require_aligned
from rarerank.data.labels import distinct_labels, read_weights
from rarerank.data.sources import given
from rarerank.data.sources.files import TableFile
from rarerank.data.sources.lazy import is_dask
from rarerank.data.unlabelled import named_rule
from rarerank.errors import RareRankError, listing, warn
from rarerank.export import export_onnx
from rarerank.history.past import Past
from rarerank.history.request import checked_related
from rarerank.history.transformer import History
from rarerank.metrics import Assessment, assess, assess_table, column_warnings
from rarerank.metrics.drift import Tally, checked_scores, find_drift, score_and_tally
from rarerank.metrics.notes import effects_of, weak_segment_warnings
from rarerank.model.file import load_model, save_model
from rarerank.model.model import Model
from rarerank.model.past import Live, past_of, required_past
from rarerank.model.profile import Effect
from rarerank.model.reasons import reasons_in_words
from rarerank.pairs.structure import ListedPairs
from rarerank.rankers.checks import checked_target
from rarerank.training.comparisons import fit_comparisons
from rarerank.training.fitting import Options
from rarerank.training.labelled import fit_labelled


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
    past_: Past | None = None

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

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        related: Mapping[str, Any] | None = None,
        unlabelled: str | None = None,
    ) -> Self:
        """Rows of one group stay on one side of each inner split. With `time`, each split validates on later rows.

        `X` is a frame, an array, a file's path or a `TableFile`, and the next four arguments may name its columns.
        `unlabelled` says what a blank label means: "drop" leaves its row out, and "negative" counts it as one.
        """
        if self.history is not None and not isinstance(self.history, History):
            raise RareRankError('history must be a History, as in History(time="when", entities=["card"]).')
        if related and self.history is None:
            raise RareRankError('Related tables need history=History(time="...").')
        if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
            checked_target(y, y.shape[0])  # scikit-learn expects a warning for a column vector.
        request, related = None if self.history is None else self.history.request, checked_related(related)
        keys = [*request.entities, *(one.on for one in related.values())] if request else []
        rule = named_rule(unlabelled, request is not None)
        table = given.labelled(
            X,
            y,
            sample_weight,
            groups,
            time,
            unlabelled=rule,
            positive=self.pos_label,
            words=self.words,
            keys=keys,
            n_jobs=self.n_jobs,
        )
        return self._keep(*fit_labelled(table, self._options(), history=request, related=related))

    def fit_pairs(self, X: Any, winners: Any, losers: Any, sample_weight: Any = None) -> Self:
        """Learn from comparisons: row `winners[k]` of `X` outranks row `losers[k]`. The model then has scores only."""
        if self.history is not None:
            raise RareRankError("A model cannot learn from both comparisons and a history.")
        rows = given.unlabelled_table(X)
        pairs = ListedPairs.of(winners, losers, rows.table.shape[0], read_weights(sample_weight, np.size(winners)))
        return self._keep(fit_comparisons(rows, pairs, self._options()), None)

    def _options(self) -> Options:
        parameters = self.get_params(deep=False)
        return Options(**{field.name: parameters[field.name] for field in fields(Options) if field.name in parameters})

    def _keep(self, model: Model, past: Past | None) -> Self:
        self.model_, self.past_ = model, past
        for note in [*column_warnings(model), *weak_segment_warnings(model)]:
            warn(note)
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
        return self._answer(X, lambda scores: decision.margins(scores) * sign)

    def score_samples(self, X: Any) -> np.ndarray:
        """The score that `explain` divides: the positive class's log-odds, or else the raw score or scores."""
        return self._answer(X, self._fitted.decision.explained_scores)

    def priority(self, X: Any) -> np.ndarray:
        """What to sort a review queue by: the score or, with an `amount`, probability times amount."""
        return self._answer(X, self._fitted.decision.priority)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, as for any scikit-learn classifier. On rare cases, `assess` says more."""
        require_aligned(X=X, sample_weight=sample_weight)
        model, classes = self._fitted, self._fitted.labels.classes
        X, y = given.labelled_frame(X, y, model.schema, model.labels, model.reading)
        values, codes = distinct_labels(y)
        if not any(value in classes for value in values):
            raise RareRankError(f"None of the labels {listing(values)} is among the classes {listing(classes)}.")
        truth = model.labels.levels(np.array([classes.index(value) if value in classes else -1 for value in values]))
        predicted = self._answer(X, model.decision.levels, y)
        return float(accuracy_score(truth[codes], predicted, sample_weight=sample_weight))

    def explain(self, X: Any) -> Any:
        """Each column's share of each row's score, as a frame like `X` or as an array.

        A row sums to `score_samples` less `baseline_`, so a positive share pushes toward a flag or a higher level.
        With several classes, both are taken for the predicted class.
        """
        model, names = self._fitted, self._fitted.schema.names
        shares = given.by_parts(self.widen(X), model.explain, model.schema, model.reading, self.n_jobs, names)
        return shares if is_dask(X) else frame_like(pl.DataFrame() if TableFile.of(X) else X, shares, names)

    def reasons(self, X: Any) -> list[str]:
        """Each row's leading reasons in words, as `rarerank predict --reasons` writes them."""
        model = self._fitted
        return reasons_in_words(
            model, as_table(given.in_frame(self.widen(X), model.schema, model.reading)), self.n_jobs
        )

    def effects(self) -> dict[str, Effect]:
        """The shape of each leading column's effect on the score."""
        return effects_of(self._fitted)

    def assess(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        by: Any = None,
        against: "RareClassifier | str | os.PathLike[str] | None" = None,
        top: int | None = None,
        per: Any = None,
        rows: int = 0,
    ) -> Assessment:
        """How good the model is, with 95% intervals: on labelled rows, or by default on those that `fit` held out.

        `by` adds figures for each segment, `against` compares with an older model, `top` and `per` describe a review
        queue, and `rows` lists that many of the worst mistakes.
        """
        model, columns = self._fitted, {"groups": groups, "time": time, "per": per}
        if X is None or y is None:
            if any(one is not None for one in (X, y, sample_weight, against, top, rows or None, *columns.values())):
                raise RareRankError("To assess the model on new rows, give both X and y.")
            return assess(model, by)
        old = load(against) if isinstance(against, str | os.PathLike) else against
        if not isinstance(old, RareClassifier | None):
            raise RareRankError(f"against must be a fitted RareClassifier or a model's path, not {against!r}.")
        require_aligned(X=X, sample_weight=sample_weight, by=by, **columns)
        X, y = given.labelled_frame(X, y, model.schema, model.labels, model.reading)
        weights = given.values_of(X, sample_weight, "sample_weight")
        if old is not None:
            columns |= {"against": old._fitted, "old_table": old._widened(X, y)}
        return assess_table(
            model, self._widened(X, y), y, weights, self.n_jobs, by=by, top=top, rows=rows, raw=X, **columns
        )

    def with_past(self, log: Any, labels: Any = None, related: Mapping[str, Any] | None = None) -> Self:
        """A copy whose past is these rows. A blank label is one that is not known yet."""
        require_aligned(log=log, labels=labels)
        other = copy.copy(self)
        other.past_ = past_of(self._fitted, log, labels, related)
        return other

    def live(self) -> Live:
        """A scorer of one event at a time, which starts from this model's past and keeps its own."""
        return Live(self._fitted, required_past(self._fitted, self.past_))

    def widen(self, X: Any) -> Any:
        """The rows as the model reads them, with its history's columns. An exported graph takes these."""
        return self._widened(X, None)

    def _widened(self, X: Any, y: Any) -> Any:
        """With `y`, the labels of rows later than the past join it as they become known."""
        model = self._fitted
        if model.history is None:
            return X
        return required_past(model, self.past_).widen(given.in_frame(X, model.schema, model.reading), y)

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
        return self._fitted.decision.threshold

    @property
    def baseline_(self) -> float | np.ndarray:
        """The score from which `explain` measures."""
        if self._fitted.ranker == "foreign":
            raise AttributeError("Reasons need a built-in ranker.")
        baselines = self._fitted.decision.explained_baselines(self._fitted.baselines)
        return float(baselines[0]) if self._fitted.labels.is_binary else baselines

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._fitted.profile.importance

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.schema.sources)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted.schema.named:
            raise AttributeError("The training table's columns had no names.")
        return np.array(self._fitted.schema.sources, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        """shap clears the names before it passes arrays. Those are matched by position anyway, so nothing changes."""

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

    def _answer(self, X: Any, from_scores: Callable[[np.ndarray], np.ndarray], y: Any = None) -> Any:
        """A Dask answer is computed later, perhaps after another `fit`, so `from_scores` must not refer to `self`."""
        model, X = self._fitted, self._widened(X, y)
        tallies: list[Tally] | None = None if is_dask(X) else []

        def answer(*part: Any) -> np.ndarray:
            if tallies is None:  # Each partition warns of its own drift.
                return from_scores(checked_scores(model, *part))
            scores, tally = score_and_tally(model, *part)
            tallies.append(tally)
            return from_scores(scores)

        answers = given.by_parts(X, answer, model.schema, model.reading, self.n_jobs, self.classes_)
        for sentence in find_drift(model, reduce(add, tallies)) if tallies else ():
            warn(sentence)
        return answers

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows its figures in place of scikit-learn's diagram of its parameters."""
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "model_" in vars(self) else bundle

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if "model_" not in vars(self):
            return super()._repr_html_
        from rarerank.report import model_html

        return partial(model_html, self.model_)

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
        decision.goal or "f1",
        decision.confidence,
        None if labels.positive is None else labels.classes[labels.positive],
        list(labels.classes) if labels.ordinal else False,
        history=model.history and History.of(model.history),
        amount=decision.amount,
    )
    classifier.model_ = model
    return classifier
