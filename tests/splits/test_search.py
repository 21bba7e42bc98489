"""What the search for dependent rows finds, without training."""

import numpy as np
import pandas as pd
import pytest
from dependent_tables import DEPENDENT, bursts, cases, customers, independent, oversampled, patients
from hypothesis import given
from hypothesis import strategies as st

from rarerank.data.pool import Pool
from rarerank.data.rows import PreparedRows, RowOptions
from rarerank.data.sources.parts import Part
from rarerank.data.splits.folds import make_folds
from rarerank.data.splits.likeness import likeness, ranks


def prepared(X, y, **options):
    pool = Pool(Part(X, None), np.asarray(y, np.int32), np.ones(len(y)), np.arange(len(y)))
    return PreparedRows.of(pool, RowOptions(**options))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("table", DEPENDENT, ids=lambda table: table.__name__)
def test_each_kind_is_found_and_independent_turns_the_search_off(table, seed):
    X, y = table(np.random.default_rng(seed))
    assert prepared(X, y).dependence.found == (DEPENDENT[table],)
    rows = prepared(X, y, independent=True)
    assert not rows.dependence.sentence and rows.units is None and len(rows.order) == len(y)


def test_independent_tables_show_nothing():
    tables = (independent(np.random.default_rng(seed), 500 * 4 ** (seed % 3)) for seed in range(30))
    assert [found for table in tables if (found := prepared(*table).dependence.sentence)] == []


@pytest.mark.parametrize("seed", range(3))
def test_a_few_bursts_or_a_few_bad_customers_are_enough(seed):
    rng = np.random.default_rng(seed)
    X, y = bursts(rng)
    assert prepared(X[:2400], y[:2400]).dependence.found == ("clock",)
    assert prepared(*customers(rng, n=100, visits=30)).dependence.found == ("entity",)


def test_the_sentence_names_the_columns():
    rng = np.random.default_rng(0)
    assert (
        prepared(*bursts(rng)).dependence.sentence
        == "Column 'date' is a clock, so the figures describe a later period."
    )
    assert "agree on 'age', 'height' look like repeats" in prepared(*patients(rng)).dependence.sentence


def test_a_customers_birth_date_is_no_clock_and_the_date_of_a_visit_is():
    rng = np.random.default_rng(0)
    X, y = customers(rng)
    X["born"] = pd.Timestamp("1950-01-01") + pd.to_timedelta(np.repeat(rng.integers(20_000, size=600), 8), "D")
    assert prepared(X, y).dependence.found == ("entity",)
    X["visit"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=len(y)), "D")
    found = prepared(X, y).dependence
    assert (found.clock, found.entities) == ("visit", ("customer_id",))
    assert "--time visit --entity customer_id" in found.advice


def test_the_real_rows_are_kept_and_the_synthetic_ones_left_out():
    rows = prepared(*oversampled(np.random.default_rng(0)))
    assert np.mean(np.isin(np.arange(3000), rows.order)) > 0.99
    assert np.count_nonzero(rows.order >= 3000) < 0.05 * rows.levels.sum()


def test_rows_on_a_grid_are_not_synthetic():
    rng = np.random.default_rng(0)
    X = rng.integers(40, size=(6000, 3)).astype(float)
    assert prepared(X, (X[:, :2] < 14).all(axis=1)).dependence.found == ()


def test_a_category_that_decides_the_label_is_no_entity():
    rng = np.random.default_rng(0)
    title = np.where(rng.random(6000) < 0.8, rng.integers(45, size=6000), rng.integers(45, 500, 6000))
    X = cases(rng, 6000)[0].assign(title=[f"T{code}" for code in title])
    assert prepared(X, rng.random(6000) < np.where(title % 5 == 0, 0.5, 0.01)).dependence.found == ()


def test_amounts_that_fraud_favours_are_a_pattern():
    rng = np.random.default_rng(0)
    X, prices = cases(rng, 9000)[0], rng.lognormal(4, 1, 120).round(2)
    X["amount"] = np.where(rng.random(9000) < 0.1, rng.choice(prices, 9000), rng.lognormal(4, 1, 9000).round(3))
    assert prepared(X, X["amount"].isin(prices[:30])).dependence.found == ()


def test_snapshots_of_categories_are_repeats():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(6, size=(1500, 9)).astype(str)).add_prefix("c")
    X = pd.concat([X.assign(month=month) for month in ("jan", "feb", "mar")], ignore_index=True)
    rows = prepared(X, np.tile(cases(rng, 1500)[1], 3))
    assert "repeats" in rows.dependence.found and np.bincount(rows.units)[rows.units].min() >= 3


def test_the_order_of_the_rows_changes_nothing():
    X, y = patients(np.random.default_rng(0))
    order = np.random.default_rng(1).permutation(len(y))
    one, other = prepared(X, y), prepared(X.iloc[order], y[order])
    np.testing.assert_array_equal(one.units, other.units)


@given(st.integers(0, 10**6))
def test_likeness_is_a_sum_over_pairs(seed):
    rng = np.random.default_rng(seed)
    groups, residuals = ranks(rng.integers(12, size=40)), rng.normal(size=40)
    mates = (groups[:, None] == groups) & ~np.eye(40, dtype=bool)
    want = (np.outer(residuals, residuals) * mates / np.maximum(mates.sum(axis=1), 1)).sum() / (residuals**2).sum()
    assert likeness(residuals, groups).correlation == pytest.approx(want)


@given(st.integers(0, 10**6), st.sampled_from([0, 7, 20]))
def test_forward_splits_and_encodings_leave_the_gap(seed, gap):
    rng = np.random.default_rng(seed)
    time, levels = rng.integers(100, size=400).astype(float), (rng.random(400) < 0.2).astype(np.int32)
    folds = make_folds(levels, 5, rng, time=time, gap=gap)
    assert all(time[valid].min() - time[train].max() >= max(gap, 1) for train, valid in folds.splits)
    sees = folds.blocks < folds.known_blocks[folds.blocks][:, None]
    assert (time[:, None] - time)[sees].min() >= max(gap, 1)
