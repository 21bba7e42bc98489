"""A number against its category's median, such as an amount against what is usual at the shop. No label is used."""

from functools import partial

import numpy as np

from rarerank.features.base import Block
from rarerank.features.builder import Builder
from rarerank.features.categories import Categories
from rarerank.features.contrasts import Contrast, Contrasts, Measures
from rarerank.features.lookups import Lookup, Lookups
from rarerank.features.settings import SETTINGS


def learn(builder: Builder) -> None:
    categories = Categories.of(builder)
    if builder.pilot or not categories.indices:
        return
    measures, contrasts = Measures.of(builder), []
    indices = {column: values[builder.settled] for column, values in categories.indices.items()}
    for at, column in _choose(measures, indices):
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


def _choose(measures: Measures, indices: dict[int, np.ndarray]) -> list[tuple[int, int]]:
    """Pairs of a measure's position and the column whose categories explain most of its ranks' variance."""
    if not len(measures.columns):
        return []
    ranks = measures.ranks - measures.ranks.mean(axis=1, keepdims=True)
    n_rows, explained = ranks.shape[1], []
    for values in indices.values():
        order = np.argsort(values[measures.rows], kind="stable")
        _, starts, counts = np.unique(values[measures.rows][order], return_index=True, return_counts=True)
        sums = np.add.reduceat(ranks[:, order], starts, axis=1)
        left = 1 - (sums**2 / counts).sum(axis=1) / (ranks**2).sum(axis=1)
        # Subtract what chance explains. Where nothing is left, the number only restates the category.
        usable = (left > 1e-6) & (len(counts) <= n_rows / 2)
        explained.append(usable * (1 - left * (n_rows - 1) / max(n_rows - len(counts), 1)).round(9))
    best, columns = np.max(explained, axis=0), np.array(list(indices))[np.argmax(explained, axis=0)]
    strongest = np.argsort(-best, kind="stable")[: SETTINGS.most_medians].tolist()
    return [(at, int(columns[at])) for at in strongest if best[at] > SETTINGS.least_correlation**2]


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
