"""One method on one split."""

import warnings
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from rarerank.data.frames import is_sparse, take_rows
from rarerank.data.splits.folds import Split
from rarerank.decision.calibration import Calibration
from rarerank.decision.goals import Goal
from rarerank.decision.sweep import Sweep
from rarerank.decision.threshold import cut_for
from rarerank.errors import RareRankError, RareRankWarning, warn
from rarerank.evaluation.catalogue import Method, is_rare_classifier
from rarerank.evaluation.sample import Sample
from rarerank.evaluation.splits import NestedSplit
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


class _Scored(NamedTuple):
    levels: np.ndarray
    scores: np.ndarray
    weights: np.ndarray


def run_trial(method: Method, sample: Sample, split: NestedSplit, goal: Goal) -> Trial | str:
    """The outcome, or the message with which the method failed."""
    # A method's own parallel loops would otherwise be sent back to the cluster that runs the trials.
    with warnings.catch_warnings(record=True) as caught, threadpool_limits(1), parallel_config("sequential"):
        warnings.resetwarnings()  # scikit-learn compiles every filter anew for each column that it bins
        warnings.simplefilter("always")
        try:
            trial = _trial(method, sample, split, goal)
        except Exception as error:  # whatever a foreign estimator raises must not lose the other methods
            return str(error) if isinstance(error, RareRankError) else f"{type(error).__name__}: {error}"
    told = (warning for warning in caught if issubclass(warning.category, RareRankWarning | ConvergenceWarning))
    trial.notes.extend(str(warning.message).partition("\n")[0] for warning in told)
    return trial


def ranking_scores(model: Any, X: Any) -> np.ndarray:
    """The finest scores that a fitted classifier gives, higher for class 1."""
    if is_rare_classifier(model):  # its margin moves with its own cut, which differs from fit to fit
        scores = _log_odds(model.predict_proba(X)[:, 1])
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(X)
    else:
        scores = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)
    scores = np.asarray(scores, dtype=np.float64).reshape(X.shape[0])
    if not np.isfinite(scores).all():
        raise RareRankError("Its scores are not all finite numbers.")
    return scores


def _trial(method: Method, sample: Sample, split: NestedSplit, goal: Goal) -> Trial:
    start, sample = perf_counter(), replace(sample, table=sample.as_given) if method.as_given else sample
    training, X = _as_method_takes(method, sample.take(split.train), take_rows(sample.table, split.test))
    model = _fitted(method, training)
    scores = ranking_scores(model, X)
    seconds = perf_counter() - start

    tuning = _tuning_scores(method, model, training, split.inner)
    calibrated = Calibration.fit(*tuning).probability(scores)
    flagged = calibrated > goal.value if goal.rule.merit is None else scores > _tuned_cut(Sweep.of(*tuning), goal)
    probabilities = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else np.empty(0)
    if not np.isfinite(probabilities).all():
        raise RareRankError("Its probabilities are not all finite numbers.")
    by_default = np.ravel(model.predict(X)) == 1 if method.own_cut else flagged
    return Trial(scores, calibrated, probabilities, flagged, by_default, seconds, [])


def _tuning_scores(method: Method, model: Any, training: Sample, inner: list[Split]) -> _Scored:
    """Scores of the training rows, each from a model that did not train on that row."""
    if is_rare_classifier(model):  # its fit has made them already
        held = model.model_.held
        return _Scored(held.levels, _log_odds(model.model_.decision.probability(held.scores)), held.weights)
    scores = [
        ranking_scores(_fitted(method, training.take(fitted)), take_rows(training.table, held))
        for fitted, held in inner
    ]
    levels = np.concatenate([training.levels[held] for _, held in inner])
    return _Scored(levels, np.concatenate(scores), np.ones(len(levels)))


def _tuned_cut(sweep: Sweep, goal: Goal) -> float:
    try:
        return cut_for(sweep, goal)
    except RareRankError:
        warn("In some splits no cut met the goal, so nothing was flagged there.")
        return np.inf


def _as_method_takes(method: Method, training: Sample, test: Any) -> tuple[Sample, Any]:
    """The training rows and the test rows, encoded if the method needs that. The encoder learns from the first."""
    if not method.encode:
        return training, test
    if is_sparse(X := training.table) and X.shape[0] * X.shape[1] > _MOST_DENSE_CELLS:
        raise RareRankError(
            f"Encoding would make this sparse matrix dense, past the limit of {_MOST_DENSE_CELLS:,} cells. "
            "Give the classifier as Method(classifier, encode=False)."
        )
    encoder = TableEncoder(words=training.words)
    encoded = encoder.fit_transform(X, training.levels, training.relations.units)
    return replace(training, table=encoded), encoder.transform(test)


def _fitted(method: Method, sample: Sample) -> Any:
    model, known = clone(method.estimator), {"groups": sample.relations.units, "time": sample.relations.time}
    if is_rare_classifier(model):  # the search for dependence has been made already, on the whole table
        model.set_params(independent=True, words=model.words or sample.words or None)
    extras = {name: column for name, column in known.items() if column is not None and has_fit_parameter(model, name)}
    model.fit(sample.table, sample.levels, **extras)
    return model


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(np.finfo(float).tiny, np.nextafter(1, 0)))
