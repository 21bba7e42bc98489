"""Choose the few features that add most to the log's own numbers, in periods other than those they learnt from."""

from typing import NamedTuple

import numpy as np

from rarerank.history.settings import SETTINGS
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.trees.booster import boost
from rarerank.scorers.trees import TreeScorer


class Choice(NamedTuple):
    features: np.ndarray  # positions among those offered, ascending
    scores: np.ndarray  # each row's, from a model of the other periods


def choose(own: np.ndarray, offered: np.ndarray, rare: np.ndarray) -> Choice:
    """Both tables are [columns, rows], with the rows in the order of time.

    One model's favourites make a shortlist. A feature that many rows share, such as the weather, can get there by
    telling a few bad days apart. So the shortlist is ranked by the loss that each saves in a held-out period.
    """
    X, n_own = np.concatenate([own, offered], dtype=np.float32), len(own)
    use = np.abs(_trees(X.T, rare).shares(X.T[:: len(rare) // SETTINGS.explained_rows + 1])).mean(axis=0)[n_own:]
    shortlist = _best(use, SETTINGS.shortlist)
    X = X[np.r_[:n_own, n_own + shortlist]].T
    periods = (np.cumsum(rare) - rare) * SETTINGS.periods // rare.sum()
    saved, scores = np.zeros(X.shape[1]), np.zeros(len(rare))
    for period in range(SETTINGS.periods):
        held = periods.clip(max=SETTINGS.periods - 1) == period
        if len(np.unique(rare[held])) == len(np.unique(rare[~held])) == 2:
            shares = _trees(X[~held], rare[~held]).shares(X[held])
            scores[held], losses = _losses_without(shares, rare[held])
            saved += losses
    if not scores.any():  # There are too few rare rows to hold some out.
        return Choice(np.sort(shortlist[: SETTINGS.most_features]), scores)
    return Choice(np.sort(shortlist[_best(saved[n_own:], SETTINGS.most_features)]), scores)


def _trees(X: np.ndarray, rare: np.ndarray) -> TreeScorer:
    return boost(X, LevelPairs.of(rare), SETTINGS.trees, np.random.default_rng(0), 1)


def _best(worth: np.ndarray, most: int) -> np.ndarray:
    best = np.argsort(-worth, kind="stable")[:most]
    return best[worth[best] > 0]


def _losses_without(shares: np.ndarray, rare: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' log-odds, and how much their log loss rises as each column's shares are taken away."""
    scores = shares.sum(axis=1)
    _, slope, intercept = fit_log_odds(LevelPairs.of(rare), scores)
    log_odds, signs = slope * scores + intercept, np.where(rare, -1.0, 1.0)
    without = log_odds[:, None] - slope * (shares - shares.mean(axis=0))
    return log_odds, np.logaddexp(0, signs[:, None] * without).sum(axis=0) - np.logaddexp(0, signs * log_odds).sum()
