"""Weigh several learners' scores by their out-of-fold merit, shrunk toward a prior."""

from dataclasses import replace

import numpy as np

from rarerank.decision.regression import fit_logistic
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.settings import SETTINGS
from rarerank.runtime.blas import single_threaded_blas
from rarerank.training.crossfit import CrossFit


def blend_weights(scores: np.ndarray, prior: np.ndarray, pairs: LevelPairs) -> tuple[np.ndarray, np.ndarray]:
    """For `scores` of shape [learners, rows]: each learner's share, and the slope that makes its scores log-odds."""
    least = SETTINGS.least_slope / np.maximum(
        scores.std(axis=1), SETTINGS.least_slope
    )  # at most one, even for equal scores
    slopes = np.maximum([fit_log_odds(pairs, own)[1] for own in scores], least)
    log_odds, prior = scores * slopes[:, None], prior / prior.sum()
    _, slope, intercept = fit_log_odds(pairs, (prior[:, None] * log_odds).sum(axis=0))
    away = np.eye(len(prior)) - prior[:, None]
    penalty = np.pad(SETTINGS.blend_pull * away.T @ away + 0.1 * np.eye(len(prior)), (1, 0))
    design = np.vstack([np.ones(pairs.n_rows), log_odds]).T
    hits, floor = pairs.weights * pairs.levels / (pairs.n_levels - 1), np.append(-np.inf, 1e-3 * prior)
    with single_threaded_blas():
        start = np.maximum(np.append(intercept, slope * prior), floor)
        weights = fit_logistic(design, hits, pairs.weights, penalty, floor, start)[1:]
    return weights / weights.sum(), slopes


def blend(fits: list[CrossFit], prior: np.ndarray, pairs: LevelPairs) -> CrossFit:
    shares, slopes = blend_weights(np.array([fit.held for fit in fits]), prior, pairs)
    weighed = zip(fits, shares, slopes, strict=True)
    scaled = [fit.scaled(share * slope) for fit, share, slope in weighed if share >= SETTINGS.least_share]
    least_spread = SETTINGS.least_spread * max(fit.held.std() for fit in scaled)
    scaled = [fit for fit in scaled if fit.held.std() >= least_spread]
    return _summed(scaled)


def mean_of(fits: list[CrossFit]) -> CrossFit:
    """Of repeats of one learner. The first alone stands witness."""
    return replace(_summed([fit.scaled(1 / len(fits)) for fit in fits]), witnesses=fits[0].witnesses)


def _summed(fits: list[CrossFit]) -> CrossFit:
    return CrossFit(
        np.sum([fit.held for fit in fits], axis=0),
        [member for fit in fits for member in fit.members],
        sum(fit.offset for fit in fits),
        [member for fit in fits for member in fit.witnesses],
    )
