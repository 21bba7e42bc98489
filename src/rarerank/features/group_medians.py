"""A number against its category's median, such as an amount against what is usual at the shop. No label is used."""

from functools import partial

import numpy as np

from rarerank.features.base import Block
from rarerank.features.builder import Builder
from rarerank.features.categories import Categories
from rarerank.features.contrasts import Contrast, Contrasts, Measures
from rarerank.features.lookups import Lookup, Lookups
from rarerank.features.settings import SETTINGS

_LEAST_MATES = 4
_SORTED_ROWS = 10_000
_PAIRS, _LEAST_PAIRS = 800, 40


def learn(builder: Builder) -> None:
    categories = Categories.of(builder)
    if builder.pilot or not categories.indices:
        return
    measures, contrasts = Measures.of(builder), []
    for at, column in _choose(builder, measures, categories.indices):
        values, (sizes, keys, entries) = builder.X[:, measures.columns[at]], categories.entries(builder, (column,))
        lookup = Lookup((column,), sizes, keys, medians(values, builder.units, entries, len(keys))[None])
        features = Lookups(tuple(codes for codes in categories.coded if codes.column == column), (lookup,))
        from_the_past = partial(_fill_from_the_past, builder, values, entries, len(keys))
        median = builder.add(features, training_fill=from_the_past if builder.folds.ordered else None)
        contrasts.append(Contrast(builder.feature_of[measures.columns[at]], median, 1.0, measures.signless[at]))
    builder.add(Contrasts(tuple(contrasts)), SETTINGS.derived_favour)


def _fill_from_the_past(
    builder: Builder, values: np.ndarray, entries: np.ndarray, n_categories: int, _: Block, out: np.ndarray
) -> None:
    """Under a clock, a row's median comes from earlier rows alone, and is missing where there are none."""
    blocks, known = builder.folds.blocks, builder.folds.known_blocks
    step = -(-len(known) // SETTINGS.median_periods)
    horizons = (known // step * step)[blocks]
    for horizon in np.unique(horizons):
        earlier, rows = np.where(blocks < horizon, values, np.nan), horizons == horizon
        out[0, rows] = medians(earlier, builder.units, entries, n_categories)[entries[rows]]


def _choose(builder: Builder, measures: Measures, indices: dict[int, np.ndarray]) -> list[tuple[int, int]]:
    """Pairs of a measure's position and the column within whose categories its values are most alike."""
    if not len(measures.columns):
        return []
    settled, alike = np.arange(len(builder.X))[builder.settled], []
    for column, own in indices.items():
        firsts, seconds = _mates(settled, own, builder.units)
        values = builder.X[np.append(firsts, seconds)][:, measures.columns].T
        places = np.array([np.searchsorted(ordered, one) for ordered, one in zip(np.sort(values), values, strict=True)])
        places = places - places.sum(axis=1, keepdims=True) / max(places.shape[1], 1)
        first, second = np.split(places, 2, axis=1)
        correlation = 2 * (first * second).sum(axis=1) / ((places**2).sum(axis=1) + 1e-9)
        # What is unusual for an entity is often the point. A number that only restates the category is of no use.
        least = SETTINGS.least_correlation ** (4 if column in builder.entities else 2)
        alike.append(np.where((correlation > least) & (correlation < 1 - 1e-6), correlation.round(9), 0))
    best, columns = np.max(alike, axis=0), np.array(list(indices))[np.argmax(alike, axis=0)]
    strongest = np.argsort(-best, kind="stable")[: SETTINGS.most_medians].tolist()
    return [(at, int(columns[at])) for at in strongest if best[at]]


def _mates(rows: np.ndarray, indices: np.ndarray, units: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Some pairs of unrelated rows that share a category of some size, or none if they are too few to judge by."""
    rows = rows[np.bincount(indices[rows])[indices[rows]] >= _LEAST_MATES]
    rows = rows[:: len(rows) // _SORTED_ROWS + 1]
    rows = rows[np.argsort(indices[rows], kind="stable")]
    at = np.flatnonzero(indices[rows[1:]] == indices[rows[:-1]])
    at = at if units is None else at[units[rows[at]] != units[rows[at + 1]]]
    at = at[:: len(at) // _PAIRS + 1] if len(at) >= _LEAST_PAIRS else at[:0]
    return rows[at], rows[at + 1]


def medians(values: np.ndarray, units: np.ndarray | None, entries: np.ndarray, n_categories: int) -> np.ndarray:
    """The mean of the values on either side of each category's median. A small or unseen one gets all rows' median.

    Weights and the sizes of units can follow the labels, so each unit counts once in a category.
    """
    rows = np.flatnonzero(np.isfinite(values))
    if not len(rows):
        return np.full(n_categories + 1, np.nan)
    if units is not None:
        rows = rows[np.unique(units[rows] * np.int64(n_categories + 1) + entries[rows], return_index=True)[1]]
    rows = rows[np.argsort(values[rows])]
    counts = np.bincount(entries[rows], minlength=n_categories + 1)
    by_category = values[rows[np.argsort(entries[rows], kind="stable")]].astype(np.float64)
    starts = np.cumsum(counts) - counts
    low, high = by_category.take([starts + counts // 2 - 1, starts + (counts + 1) // 2], mode="clip")
    counts[-1] = 0
    return np.where(counts >= SETTINGS.least_median_rows, low / 2 + high / 2, values[rows[len(rows) // 2]])
