"""Measure what `Profile` records about the training table."""

from dataclasses import replace
from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.rows import TrainingRows
from rarerank.data.schema import Schema
from rarerank.decision.base import Decision
from rarerank.decision.held import HeldOut
from rarerank.decision.sweep import Sweep
from rarerank.metrics.bands import level_bands, number_bands, without_small
from rarerank.metrics.folds import held_evidence
from rarerank.metrics.settings import SETTINGS
from rarerank.metrics.weak_segments import find_weak_segment
from rarerank.model.fingerprint import Fingerprint
from rarerank.model.head import Head, Texts, take_texts
from rarerank.model.profile import Bands, Effect, Profile, Quantiles
from rarerank.pairs.structure import LevelPairs
from rarerank.training.effects import effect_of

_EXPLAINED_ROWS = 256
_EXPLAINED_CELLS = 4_000_000
_LEADING_COLUMNS = 3
_MOST_COLUMNS = 100
_POWER_ROWS = 20_000
_STRONG = 0.9
_PLAIN_KINDS = ("number", "date", "text")
_HASHED_COLUMNS = 32  # enough to tell rows apart
_QUANTILES = np.array([0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95])
_QUANTILE_ROWS = 5000
_LEAST_IMPORTANCE = 0.01
_SHAPED_COLUMNS = 6
_BACKGROUND_ROWS = 32  # as many of each level, so that a shape holds for the rows near the cut too
_BACKGROUND_CELLS = 40_000
_BANDED_COLUMNS = 3  # with more, a held-out row's bands would begin to name it
_BANDS = 6


def profile_of(
    rows: TrainingRows,
    level_counts: np.ndarray,
    heads: tuple[Head, ...],
    witnesses: list[Head],
    held: HeldOut,
    decision: Decision,
) -> Profile:
    shares = importance(witnesses, rows.X, rows.levels, rows.texts)
    coded = {codes.column for head in witnesses for codes in head.encoder.coded}
    power = power_alone(rows.schema, rows.X, LevelPairs.of(rows.levels, rows.weights), shares, coded)
    rates = gap_and_unseen_rates(rows.schema, rows.X, rows.pool.factors[rows.order])
    if rows.folds.ordered or "group" in rows.pool.part.side:
        np.maximum(rates[1], _unseen_when_held_out(rows), out=rates[1])
    profile = Profile(level_counts, shares, power, *rates, rows.splits, rows.pool.part.weights is not None)
    by_importance = np.argsort(-shares, kind="stable")
    columns = [
        at for at in by_importance[np.isin(by_importance, rows.used)] if rows.schema.columns[at].kind in _PLAIN_KINDS
    ]
    hashed = np.sort(np.array(columns[:_HASHED_COLUMNS], np.int64))
    profile = replace(profile, fingerprint=Fingerprint.of(rows.X, hashed, level_counts.sum()) if columns else None)
    if is_sparse(rows.X):
        return profile
    profile = replace(profile, quantiles=_quantiles(rows, columns))
    # A report must not name a customer, and a category that is read as words too cannot be varied alone.
    columns = [at for at in columns if rows.schema.names[at] not in rows.dependence.entities]
    leading = [at for at in columns[:_SHAPED_COLUMNS] if at not in rows.texts and shares[at] >= _LEAST_IMPORTANCE]
    if len(heads) == 1:
        profile = replace(profile, effects=_effects(rows, leading, heads[0], decision))
    by_position = np.argsort(positions := rows.pool.rows[rows.order])
    places = by_position[np.searchsorted(positions[by_position], held.rows)]  # of the held-out rows in `rows`
    bands = tuple(filter(None, (_bands(rows, at, places) for at in leading[:_BANDED_COLUMNS])))
    return replace(profile, bands=bands, weak_segment=_weak_segment(rows, columns, places, held, decision))


def _unseen_when_held_out(rows: TrainingRows) -> np.ndarray:
    """Levels come and go in a log, and new groups bring their own, so a split shows how many unseen ones to expect."""
    splits, rates = rows.folds.splits, np.zeros(rows.X.shape[1])
    earlier, later = splits[len(splits) // 2 if rows.folds.ordered else -1][0], splits[-1][1]
    for column in np.flatnonzero(rows.schema.is_text):
        codes = rows.X[later, column]
        rates[column] = np.mean((codes < 0) | (~np.isin(codes, rows.X[earlier, column]) & (codes >= 0)))
    return rates


def _quantiles(rows: TrainingRows, columns: list[int]) -> Quantiles | None:
    numbers = [at for at in columns if rows.schema.columns[at].kind == "number"][:_MOST_COLUMNS]
    sample = _spread(np.ones(len(rows.X), bool), _QUANTILE_ROWS)
    factors, found = rows.pool.factors[rows.order[sample]], {}
    for column in numbers:
        values = rows.X[sample, column].astype(np.float64)
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        if len(order) >= SETTINGS.least_shown_rows:
            values, passed = values[order].clip(-1e300, 1e300), np.append(0, np.cumsum(factors[order]))
            at = np.searchsorted(passed[1:], _QUANTILES * passed[-1])
            # Midway to the next value, where no change of precision can move a row across the edge.
            edges = values[at] / 2 + values[np.searchsorted(values, values[at], "right").clip(max=len(order) - 1)] / 2
            edges += 1e-6 * np.abs(edges) * (edges == values[-1])
            found[column] = edges, passed[np.searchsorted(values, edges, "right")] / passed[-1]
    return (
        Quantiles(np.array(list(found), np.int64), *map(np.array, zip(*found.values(), strict=True))) if found else None
    )


def _effects(rows: TrainingRows, columns: list[int], head: Head, decision: Decision) -> tuple[Effect, ...]:
    n_levels, factors = rows.levels.max() + 1, rows.pool.factors[rows.order]
    each = max(1, min(_BACKGROUND_ROWS, _BACKGROUND_CELLS // rows.X.shape[1]) // n_levels)
    chosen = np.concatenate([_spread(rows.levels == level, each) for level in range(n_levels)])
    background = rows.X[chosen]

    def score(X: np.ndarray) -> np.ndarray:
        texts = take_texts(rows.texts, np.resize(chosen, len(X)))
        return decision.explained_scores(head.score(X, None, texts)[:, None])

    each_column = (effect_of(rows.schema.columns[at], at, rows.X[:, at], factors, background, score) for at in columns)
    return tuple(filter(None, each_column))


def _bands(rows: TrainingRows, position: int, places: np.ndarray) -> Bands | None:
    column, values = rows.schema.columns[position], rows.X[places, position].astype(np.float64)
    if column.kind == "date":
        return None
    is_text = column.kind == "text"
    bands = level_bands(column.name, values, column.levels, _BANDS) if is_text else number_bands(column.name, values)
    bands = without_small(bands, SETTINGS.least_shown_rows)
    return bands if len(bands.names) > 1 else None


def _weak_segment(
    rows: TrainingRows, columns: list[int], places: np.ndarray, held: HeldOut, decision: Decision
) -> Bands | None:
    if decision.goal is None:
        return None
    searched = [at for at in columns if rows.schema.columns[at].kind != "date"][: SETTINGS.searched_columns]
    each = ((rows.schema.columns[at], rows.X[:, at]) for at in searched)
    return find_weak_segment(held_evidence(decision, held), each, places)


def importance(witnesses: list[Head], X: Any, levels: np.ndarray, texts: Texts | None = None) -> np.ndarray:
    """How much each column's share of the score varies, among equally many rows of each level."""
    each = max(2, min(_EXPLAINED_ROWS, _EXPLAINED_CELLS // X.shape[1]) // (levels.max() + 1))
    rows = np.concatenate([_spread(levels == level, each) for level in range(levels.max() + 1)])
    spread = np.sum([head.shares(X[rows], take_texts(texts or {}, rows)).std(axis=0) for head in witnesses], axis=0)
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
        if schema.columns[column].kind not in _PLAIN_KINDS:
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
        codes = np.fmax(X[:, column] + 2, 0).astype(np.intp)  # 0 is missing, and 1 a level too rare to be stored
        alone = np.bincount(codes, minlength=2) == 1
        alone[:2] = False, True
        unseen[column] = factors[alone[codes]].sum()
    return gaps / factors.sum(), unseen / factors.sum()
