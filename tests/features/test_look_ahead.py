"""Under a clock, nothing about later rows reaches an earlier validation row's features, with labels or without."""

import numpy as np
import pandas as pd
import pytest

from rarerank.data.schema import Schema
from rarerank.data.splits.folds import make_folds
from rarerank.features.encoding import FoldEncoder
from rarerank.pairs.structure import LevelPairs

N_ROWS = 6000
TIME = np.arange(N_ROWS, dtype=float)


def log(rng, drift):
    shop, item, branch = rng.integers(40, size=(3, N_ROWS))
    size, north, east = rng.lognormal(size=N_ROWS), *rng.random((2, N_ROWS))
    amount = np.where(rng.random(N_ROWS) < 0.05, 49.99, rng.lognormal(3, size=N_ROWS).round(2))
    table = pd.DataFrame({"shop": shop.astype(str), "item": item.astype(str), "kind": (item % 3).astype(str)}).assign(
        branch=branch,
        price=drift * (shop + rng.random(N_ROWS) + TIME / 2000),
        size=size,
        weight=drift * size * rng.lognormal(0, 0.1, N_ROWS),
        north=north,
        east=east,
        amount=amount,
    )
    risky = (branch % 4 == drift) | (shop == item) | (amount == 49.99) | (np.hypot(north - 0.3, east - 0.6) < 0.08)
    return table, rng.random(N_ROWS) < np.where(risky, 0.5, 0.03 * drift)


def features(table, y, folds, split):
    schema = Schema.learn(table)
    encoding = FoldEncoder(schema, np.arange(table.shape[1]), schema.read(table), LevelPairs.of(y), folds)
    train, valid = folds.splits[split]
    return encoding.encoder.sources, encoding.features(train)[: valid.max() + 1]


@pytest.mark.parametrize(("seed", "split"), [(0, 0), (1, 2), (2, 3)])
def test_changing_later_rows_changes_no_earlier_feature(seed, split):
    rng = np.random.default_rng(seed)
    (table, y), (other_table, other_y) = log(rng, 1), log(rng, 3)
    folds = make_folds(y.astype(np.int32), 5, rng, time=TIME)
    later = folds.splits[split][1].max() < TIME
    changed = pd.concat([table[~later], other_table[later]])
    sources, before = features(table, y, folds, split)
    other_sources, after = features(changed, np.where(later, other_y, y), folds, split)
    assert sources == other_sources and {(4, 0), (5, 6), (0, 1)} <= set(sources)
    np.testing.assert_array_equal(before, after)
