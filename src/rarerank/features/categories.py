"""Categories and pairs of them: an indicator for each where they are few, and otherwise a target encoding."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rarerank.data.splits.handfuls import HANDFUL, earn_their_place
from rarerank.data.splits.settings import SETTINGS as SPLITS
from rarerank.features.base import Block
from rarerank.features.builder import Builder
from rarerank.features.codes import find_codes
from rarerank.features.combinations import choose_combinations
from rarerank.features.lookups import (
    FIRST_CATEGORY,
    UNSEEN,
    Codes,
    Lookup,
    Lookups,
    combined_keys,
    index_sizes,
    read_indices,
)
from rarerank.features.settings import SETTINGS
from rarerank.features.target_encoding import TargetEncoder


class Categories(NamedTuple):
    """The training rows' categories, from text columns and from numbers that name things."""

    coded: tuple[Codes, ...]
    indices: dict[int, np.ndarray]  # for each column
    guarded: set[int]

    @classmethod
    def of(cls, builder: Builder) -> Self:
        """Found once for each builder."""
        if builder.cache.get(cls, (None,))[0] is not builder:
            builder.cache[cls] = builder, cls._find(builder)
        return builder.cache[cls][1]

    @classmethod
    def _find(cls, builder: Builder) -> Self:
        X, guarded, coded = builder.X, set(builder.guarded), []
        named = [column for column in builder.columns("number").tolist() if column in builder.entities]
        for column in sorted([*named, *find_codes(X, builder.quantities, builder.tested, builder.rare)]):
            values, counts = np.unique(X[np.isfinite(X[:, column]), column], return_counts=True)
            if not earn_their_place(X[:, column], builder.rare, builder.units):
                values = values[counts > HANDFUL]
                guarded.add(column)
            if len(values):
                coded.append(Codes(column, values.astype(np.float64)))
        return cls(tuple(coded), read_indices(X, builder.columns("text").tolist(), tuple(coded)), guarded)

    def entries(self, builder: Builder, columns: tuple[int, ...]) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
        """A lookup's sizes and keys, and each row's entry. The entry after the last key is for unseen categories."""
        sizes = index_sizes(builder.schema, self.coded, columns)
        keys, entries = _distinct(combined_keys(self.indices, columns, sizes))
        kept = np.ones(len(keys), dtype=bool)
        if self.guarded.intersection(columns):
            kept = (np.array(np.unravel_index(keys, sizes)) != UNSEEN).all(axis=0)
            # A small combination of stored categories names nobody new, and may earn its own place.
            stored = np.where(kept[entries], entries, np.nan)
            if len(columns) == 1 or not earn_their_place(stored, builder.rare, builder.units):
                kept &= np.bincount(entries) > HANDFUL
        if builder.pilot:
            kept &= np.bincount(entries) > SETTINGS.frequent_rows
        if kept.all():
            return sizes, keys, entries
        entries = np.where(kept, np.cumsum(kept) - 1, max(kept.sum(), 1))[entries]
        return sizes, keys[kept] if kept.any() else np.array([UNSEEN]), entries  # a lookup needs one key


def learn(builder: Builder) -> None:
    categories = Categories.of(builder)
    combinations: list[tuple[int, ...]] = [(column,) for column in categories.indices]
    if not builder.pilot:
        combinations += choose_combinations(categories.indices, builder.settled, builder.tested, builder.rare)
    _add_lookups(builder, categories, combinations)
    if builder.folds.ordered:
        # What made a category risky may pass, so its recent rate stands beside its lasting one.
        least = FIRST_CATEGORY + SETTINGS.one_hot_categories
        many = [(column,) for column, indices in categories.indices.items() if indices.max() > least]
        _add_lookups(builder, categories, many, SPLITS.recent_share * len(builder.folds.known_blocks))


def _add_lookups(
    builder: Builder, categories: Categories, combinations: Sequence[tuple[int, ...]], half_life: float = np.inf
) -> None:
    encoder = TargetEncoder(builder.pairs, builder.folds, builder.units is not None, builder.settled, half_life)
    lookups, feature = [], len(builder.sources)
    for columns in combinations:
        sizes, keys, entries = categories.entries(builder, columns)
        guarded = bool(categories.guarded.intersection(columns))
        if len(keys) > SETTINGS.one_hot_categories or guarded:
            keeps_handfuls = not guarded or 0 < np.bincount(entries)[: len(keys)].min() <= HANDFUL
            values = encoder.learn(feature, entries, len(keys), 0 if keeps_handfuls else HANDFUL)
        else:
            values = _indicators(np.bincount(entries, builder.pairs.weights, len(keys) + 1))
        lookups.append(Lookup(columns, sizes, keys, values))
        feature += len(values)
    features = Lookups(categories.coded, tuple(lookups))

    def training_fill(block: Block, out: np.ndarray) -> None:
        features.fill(block, out)
        encoder.leave_out_own_rows(block.features)

    builder.add(features, training_fill=training_fill)
    if encoder.encoded:
        builder.hold_outs.append(encoder.hold_out)


def _indicators(counts: np.ndarray) -> np.ndarray:
    """[features, categories + 1]. An unseen category counts as the usual one, if most rows are of one."""
    n_categories = len(counts) - 1
    values = np.eye(n_categories, n_categories + 1)
    values[:, -1] = counts[:-1] > counts.sum() / 2
    return values[: 1 if n_categories == 2 else None]


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if keys.max() > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.bincount(keys) > 0
    return np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]
