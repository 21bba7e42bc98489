"""Any scikit-learn classifier or pipeline as the ranker."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rarerank.data.frames import is_sparse, take_rows
from rarerank.errors import RareRankError
from rarerank.features.transformer import TableEncoder
from rarerank.model.head import Member
from rarerank.scorers.base import Scorer
from rarerank.training.crossfit import CrossFit, Problem

_NEAR_CERTAIN = 1e-7
_BY_CLASS = ("class_weight", "class_weights", "sampling_strategy")


@dataclass(frozen=True, eq=False)
class ForeignScorer(Scorer):
    """Log-odds or a decision value, or for ordered labels the expected level."""

    estimator: Any
    encoder: TableEncoder | None
    width: int

    @property
    def n_features(self) -> int:
        return self.width

    def score(self, X: Any, n_jobs: int | None = 1) -> np.ndarray:
        X = X if self.encoder is None else self.encoder.transform(X)
        classes = np.asarray(getattr(self.estimator, "classes_", ()))
        if len(classes) == 2 and hasattr(self.estimator, "decision_function"):
            return np.asarray(self.estimator.decision_function(X), dtype=np.float64).ravel()
        if not hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict(X), dtype=np.float64)
        chances = np.asarray(self.estimator.predict_proba(X), dtype=np.float64)
        if len(classes) > 2:
            return chances @ classes
        return np.log(chances[:, 1] + _NEAR_CERTAIN) - np.log(chances[:, 0] + _NEAR_CERTAIN)

    def shares(self, X: Any, n_jobs: int | None = 1) -> np.ndarray:
        raise RareRankError("Reasons need a built-in ranker; this model holds another library's estimator.")


def cross_fit_foreign(problem: Problem, estimator: Any, rng: np.random.Generator) -> CrossFit:
    """The estimator gets the user's table as it is or, if it refuses the text, dates or gaps there, encoded."""
    table, pairs = problem.table(), problem.pairs
    weighted = bool(np.ptp(pairs.weights))

    def fit(train: np.ndarray, encoded: bool) -> ForeignScorer:
        rows, encoder = take_rows(table, train), TableEncoder() if encoded else None
        rows = (
            rows if encoder is None else encoder.fit_transform(rows, pairs.levels[train], problem.folds.blocks[train])
        )
        fitted = _seeded(estimator, rng)
        options = {_weight_parameter(fitted): pairs.weights[train]} if weighted else {}
        with config_context(enable_metadata_routing=False):  # the weights go by name, whatever was requested
            fitted.fit(rows, pairs.levels[train], **options)
        return ForeignScorer(fitted, encoder, problem.columns.shape[1])

    def run_all(encoded: bool) -> CrossFit:
        scorers, scores = {}, []
        for at, (train, valid) in enumerate(problem.runs):
            problem.progress(f"Fitting split {at + 1} of {len(problem.runs)}")
            if pairs.take(train).total:
                scorers[at] = fit(train, encoded)
            scored = at in scorers and len(valid)
            scores.append(scorers[at].score(take_rows(table, valid)) if scored else np.zeros(len(valid)))
        final = [scorers[at] for at in problem.final_runs if at in scorers]
        return CrossFit(problem.pooled(scores), [Member(one, 1 / len(final), "table") for one in final], 0.0, [])

    try:
        return run_all(encoded=False)
    except Exception:  # each library has its own error for text and gaps
        if picks_columns(estimator) or not _is_messy(problem, table):
            raise
    return run_all(encoded=True)


def picks_columns(ranker: Any) -> bool:
    """Whether the ranker names columns of the user's table, which must then reach it unchanged."""
    parts = ranker.get_params().values() if hasattr(ranker, "get_params") else ()
    return any(isinstance(part, ColumnTransformer) for part in parts)


def in_levels(ranker: Any, classes: tuple[Any, ...], levels: np.ndarray) -> Any:
    """The ranker with its settings for each class, such as `class_weight`, keyed by those classes' `levels`.

    Classes that share a level lose their settings.
    """
    alone = np.bincount(levels)[levels] == 1
    level_of = {label: int(level) for label, level, own in zip(classes, levels, alone, strict=True) if own}
    keyed = {
        name: {level_of[label]: setting for label, setting in value.items() if label in level_of}
        for name, value in (ranker.get_params() if hasattr(ranker, "get_params") else {}).items()
        if name.endswith(_BY_CLASS) and isinstance(value, dict) and set(value) <= set(classes)
    }
    return clone(ranker).set_params(**keyed) if keyed else ranker


def _is_messy(problem: Problem, table: Any) -> bool:
    values = problem.columns.data if is_sparse(problem.columns) else problem.columns
    is_frame = hasattr(table, "columns")  # whose dates and durations the matrix does not show
    return bool(is_frame or problem.is_text.any() or not np.isfinite(values).all())


def _seeded(estimator: Any, rng: np.random.Generator) -> Any:
    unseeded = [
        name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**{name: int(rng.integers(2**31 - 1)) for name in unseeded})


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline) and not any(hasattr(step, "fit_resample") for _, step in estimator.steps):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise RareRankError(f"The ranker {type(estimator).__name__} cannot take row weights.")
    return "sample_weight"
