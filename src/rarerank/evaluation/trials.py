"""One method on one split."""

import warnings
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from rarerank.data.frames import is_sparse, take_rows
from rarerank.decision.calibration import Calibration
from rarerank.decision.goals import Goal
from rarerank.decision.sweep import Sweep
from rarerank.decision.threshold import cut_for
from rarerank.errors import RareRankError, RareRankWarning, warn
from rarerank.evaluation.catalogue import Method
from rarerank.evaluation.splits import NestedSplit, Sample
from rarerank.features.transformer import TableEncoder

_MOST_DENSE_CELLS = 200_000_000


@dataclass(frozen=True, eq=False)
class Trial:
    """The arrays hold one entry for each test row."""

    scores: np.ndarray
    calibrated: np.ndarray  # the scores as probabilities, by a calibration learnt on the inner splits
    probabilities: np.ndarray  # the method's own; empty where it has none
    flagged: np.ndarray  # at the tuned cut
    flagged_by_default: np.ndarray
    seconds: float  # to encode, fit and score once
    notes: list[str]


def run_trial(method: Method, sample: Sample, split: NestedSplit, goal: Goal) -> Trial | str:
    """The outcome, or the message with which the method failed."""
    with warnings.catch_warnings(record=True, action="always") as caught, threadpool_limits(1):
        try:
            trial = _trial(method, sample, split, goal)
        except Exception as error:  # whatever a foreign estimator raises must not lose the other methods
            return str(error) if isinstance(error, RareRankError) else f"{type(error).__name__}: {error}"
    told = (warning for warning in caught if issubclass(warning.category, RareRankWarning | ConvergenceWarning))
    trial.notes.extend(str(warning.message).partition("\n")[0] for warning in told)
    return trial


def ranking_scores(model: Any, X: Any) -> np.ndarray:
    """The finest scores that a fitted classifier gives, higher for class 1."""
    if hasattr(model, "with_goal"):  # RareClassifier's margin moves with its own cut, which differs from fit to fit
        scores = logit(model.predict_proba(X)[:, 1].clip(np.finfo(float).tiny, np.nextafter(1, 0)))
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(X)
    else:
        scores = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)
    scores = np.asarray(scores, dtype=np.float64).reshape(X.shape[0])
    if not np.isfinite(scores).all():
        raise RareRankError("Its scores are not all finite numbers.")
    return scores


def _trial(method: Method, sample: Sample, split: NestedSplit, goal: Goal) -> Trial:
    tuning_scores = np.concatenate([ranking_scores(*_fit(method, sample, *inner)) for inner in split.inner])
    tuning_levels = np.concatenate([sample.levels[held] for _, held in split.inner])
    calibration = Calibration.fit(tuning_levels, tuning_scores)
    start = perf_counter()
    model, X = _fit(method, sample, split.train, split.test)
    scores = ranking_scores(model, X)
    seconds = perf_counter() - start
    calibrated = calibration.probability(scores)
    if goal.kind == "probability":
        flagged = calibrated > goal.value
    else:
        flagged = scores > _tuned_cut(Sweep.of(tuning_levels, tuning_scores), goal)
    probabilities = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else np.empty(0)
    if not np.isfinite(probabilities).all():
        raise RareRankError("Its probabilities are not all finite numbers.")
    by_default = np.ravel(model.predict(X)) == 1 if method.own_cut else flagged
    return Trial(scores, calibrated, probabilities, flagged, by_default, seconds, [])


def _tuned_cut(sweep: Sweep, goal: Goal) -> float:
    try:
        return cut_for(sweep, goal)
    except RareRankError:
        warn("In some splits no cut met the goal, so nothing was flagged there.")
        return np.inf


def _fit(method: Method, sample: Sample, train: np.ndarray, test: np.ndarray) -> tuple[Any, Any]:
    """A model that has seen only the `train` rows, and the `test` rows as it takes them."""
    X, held = take_rows(sample.table, train), take_rows(sample.table, test)
    if method.encode:
        if is_sparse(X) and X.shape[0] * X.shape[1] > _MOST_DENSE_CELLS:
            raise RareRankError(
                f"Encoding would make this sparse matrix dense, past the limit of {_MOST_DENSE_CELLS:,} cells. "
                "Give the classifier as Method(classifier, encode=False)."
            )
        encoder = TableEncoder().fit(X, sample.levels[train])
        X, held = encoder.transform(X), encoder.transform(held)
    model = clone(method.estimator)
    known = {"groups": sample.groups, "time": sample.time}
    extras = {name: rows[train] for name, rows in known.items() if rows is not None and has_fit_parameter(model, name)}
    model.fit(X, sample.levels[train], **extras)
    return model, held
