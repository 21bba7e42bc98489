"""Measure what `Profile` records about the training table."""

from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.rows import TrainingRows
from rarerank.data.schema import Schema
from rarerank.decision.base import Decision
from rarerank.decision.held import HeldOut
from rarerank.decision.sweep import Sweep
from rarerank.model.head import Head
from rarerank.model.profile import Profile
from rarerank.pairs.structure import LevelPairs

_EXPLAINED_ROWS = 256
_EXPLAINED_CELLS = 4_000_000
_LEADING_COLUMNS = 3
_MOST_COLUMNS = 100
_POWER_ROWS = 20_000
_STRONG = 0.9


def profile_of(
    rows: TrainingRows,
    level_counts: np.ndarray,
    heads: tuple[Head, ...],
    witnesses: list[Head],
    held: HeldOut,
    decision: Decision,
) -> Profile:
    shares = importance(witnesses, rows.X, rows.levels)
    coded = {codes.column for head in witnesses for codes in head.encoder.coded}
    power = power_alone(rows.schema, rows.X, LevelPairs.of(rows.levels, rows.weights), shares, coded)
    rates = gap_and_unseen_rates(rows.schema, rows.X, rows.pool.factors[rows.order])
    return Profile(level_counts, shares, power, *rates, rows.splits, rows.pool.part.weights is not None)


def importance(witnesses: list[Head], X: Any, levels: np.ndarray) -> np.ndarray:
    """How much each column's share of the score varies, among equally many rows of each level."""
    each = max(2, min(_EXPLAINED_ROWS, _EXPLAINED_CELLS // X.shape[1]) // (levels.max() + 1))
    rows = np.concatenate([_spread(levels == level, each) for level in range(levels.max() + 1)])
    spread = np.sum([head.shares(X[rows]).std(axis=0) for head in witnesses], axis=0)
    return spread / (spread.sum() or 1)


def power_alone(schema: Schema, X: Any, pairs: LevelPairs, importance: np.ndarray, coded: set[int]) -> np.ndarray:
    """For the most important columns, the average precision above chance of their values' rates in the other half.

    More columns are measured where none is known to lead, or where a strong one must be compared with the rest.
    """
    power = np.zeros(X.shape[1])
    rare = pairs.levels != pairs.level_weights.argmax()
    rows = np.concatenate([_spread(rare, _POWER_ROWS), _spread(~rare, _POWER_ROWS)])
    weights = pairs.weights[rows] / pairs.weights[rare].mean()
    for kind in (rare, ~rare):
        weights[kind[rows]] *= pairs.weights[kind].sum() / pairs.weights[rows][kind[rows]].sum()
    rare, half, sample = rare[rows], np.arange(len(rows)) % 2, X[rows] if is_sparse(X) else None
    base = weights[rare].sum() / weights.sum()
    for done, column in enumerate(np.argsort(-importance, kind="stable")[:_MOST_COLUMNS]):
        if done >= _LEADING_COLUMNS and importance.any() and power.max() < _STRONG:
            break
        if schema.columns[column].kind == "identifier":
            continue
        values = X[rows, column] if sample is None else sample[:, [column]].toarray()[:, 0]
        distinct, cell = np.unique(values, return_inverse=True)
        if not schema.is_text[column] and column not in coded and len(distinct) > 32:
            steps = np.linspace(0, 1, 9)
            edges = [np.quantile(cell[kind], steps) for kind in (rare, ~rare)]
            cell = np.searchsorted(np.unique([*np.concatenate(edges), edges[0][0] - 1]), cell)
        hits, totals = (np.bincount(2 * cell + half, weights * factor, 2 * cell.max() + 2) for factor in (rare, 1))
        rates = ((hits + base) / (totals + 1))[2 * cell + 1 - half]
        power[column] = max(0.0, (Sweep.of(rare, rates, weights).average_precision - base) / (1 - base or 1))
    return power


def _spread(among: np.ndarray, most: int) -> np.ndarray:
    """Evenly spaced rows: the first few may all be equal, as equal rows lie together."""
    rows = np.flatnonzero(among)
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def gap_and_unseen_rates(schema: Schema, X: Any, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A new row holds an unseen level about as often as a training row holds a level of its own (Good and Turing)."""
    gaps, unseen = np.zeros((2, X.shape[1]))
    if is_sparse(X):
        return gaps, unseen
    for column in np.flatnonzero(np.isnan(X).any(axis=0)):
        gaps[column] = factors[np.isnan(X[:, column])].sum()
    for column in np.flatnonzero(schema.is_text):
        codes = np.fmax(X[:, column] + 1, 0).astype(np.intp)
        alone = np.bincount(codes) == 1
        alone[0] = False
        unseen[column] = factors[alone[codes]].sum()
    return gaps / factors.sum(), unseen / factors.sum()
