import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from naive import trees as naive
from sklearn.linear_model import LogisticRegression

from rarerank.data.schema import Schema
from rarerank.data.splits.folds import Folds
from rarerank.features.codes import find_codes
from rarerank.features.combinations import interaction
from rarerank.features.contrasts import Measures, choose_contrasts
from rarerank.features.encoding import FoldEncoder
from rarerank.features.group_medians import medians
from rarerank.features.independent import independent_rows
from rarerank.pairs.structure import LevelPairs


def encoding_of(table, y, weights, blocks, ordered=False, units=None):
    schema = Schema.learn(table)
    X = schema.read(table)
    pairs = LevelPairs.of(y, weights)
    return FoldEncoder(schema, np.arange(X.shape[1]), X, pairs, Folds([], blocks, ordered), units), schema, X


@given(st.integers(0, 10**6), st.booleans())
def test_rates_equal_a_count_over_the_allowed_rows(seed, ordered):
    rng = np.random.default_rng(seed)
    codes, y, weights = np.arange(80) % 9, np.arange(80) < 20, rng.integers(1, 4, 80).astype(float)
    blocks, known = rng.integers(5, size=80), rng.random(80) < 0.7
    encoding, _, _ = encoding_of(pl.DataFrame({"code": [f"c{code}" for code in codes]}), y, weights, blocks, ordered)
    prior = np.average(y, weights=weights)
    want = naive.held_out_rates(codes, y, weights, blocks, known, ordered, prior, 0.5 / min(prior, 1 - prior))
    np.testing.assert_allclose(encoding.features(np.flatnonzero(known))[:, 0], want)


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([1, 0.37, 19]))
def test_swapping_held_out_labels_and_their_weights_changes_no_feature(seed, ordered, rare_weight):
    rng, blocks = np.random.default_rng(seed), np.arange(400) % 10
    shop, item = np.minimum(rng.geometric(0.06, (2, 400)), 40)
    table = pl.DataFrame({"shop": shop.astype(str), "item": item.astype(str), "price": shop + rng.random(400)})
    y = rng.random(400) < 0.2
    swapped = y.copy()
    swapped[blocks == 9] = rng.permutation(y[blocks == 9])
    one, other = (
        encoding_of(table, labels, np.where(labels, rare_weight, 1.0), blocks, ordered)[0] for labels in (y, swapped)
    )
    assume(one.encoder.sources == other.encoder.sources)
    assert (2, 0) in one.encoder.sources
    train = np.flatnonzero(blocks != 9)
    np.testing.assert_array_equal(one.features(train), other.features(train))


@pytest.mark.parametrize("n_levels", [15, 1500])
def test_combinations_are_looked_up_by_value(n_levels):
    rng = np.random.default_rng(0)
    a, b = rng.integers(n_levels, size=(2, 4000)).astype(str)
    y = rng.random(4000) < 0.2
    encoding, schema, _ = encoding_of(pl.DataFrame({"a": a, "b": b}), y, None, np.arange(4000) % 5)
    rate = encoding.encoder.sources.index((0, 1))
    got = encoding.encoder.encode(schema.read(pl.DataFrame({"a": [a[0], "new"], "b": [b[0], b[0]]})))[:, rate]
    same, strength = (a == a[0]) & (b == b[0]), 0.5 / y.mean()
    assert got == pytest.approx([(y[same].sum() + 0.5) / (same.sum() + strength), y.mean()])


def test_codes_are_looked_up_by_value():
    codes = np.append(np.arange(3000) % 30 * 10.0, np.full(50, np.nan))
    y = np.isnan(codes) | (codes % 40 == 0)
    encoding, _, _ = encoding_of(pl.DataFrame({"shop": codes}), y, None, np.arange(3050) // 30 % 5)
    rates = encoding.encoder.encode(np.array([[40], [50], [45], [1e9], [np.nan]]))[:, 1]
    hits, rows = np.array([[100, 0, 0, 0, 50], [100, 100, 0, 0, 50]])
    assert rates == pytest.approx((hits + 0.5) / (rows + 0.5 / y.mean()))


@given(st.integers(0, 10**6), st.sampled_from([15, 100, 2000]), st.sampled_from([0.01, 0.2]))
def test_a_quantity_is_not_taken_for_codes(seed, n_values, rate):
    rng = np.random.default_rng(seed)
    place = rng.beta(2, 5, (8000, 3))
    risk = rate * (1 + np.sin(6 * place[:, 0])) * (1 + (place[:, 1] > 0.3))
    assert find_codes(np.round(n_values * place), np.arange(3), np.arange(8000), rng.random(8000) < risk) == []


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(2, 5))
def test_interaction_equals_the_misfit_of_a_logistic_regression(seed, n_first, n_second):
    rng = np.random.default_rng(seed)
    first, second = rng.integers([[n_first], [n_second]], size=(2, 3000))
    rare = rng.random(3000) < rng.uniform(0.05, 0.3, (n_first, n_second))[first, second]
    markers = np.hstack([np.eye(n_first)[first], np.eye(n_second)[second]])
    chances = LogisticRegression(C=1e6, tol=1e-8).fit(markers, rare).predict_proba(markers)[:, 1]
    cell, freedom = first * n_second + second, (n_first - 1) * (n_second - 1)
    misfit = (np.bincount(cell, rare - chances) ** 2 / np.bincount(cell, chances * (1 - chances))).sum()
    want = ((misfit / freedom) ** (1 / 3) - 1 + 2 / 9 / freedom) / np.sqrt(2 / 9 / freedom)
    assert interaction(first, second, rare, n_first, n_second) == pytest.approx(want, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_related_rows_of_noise_earn_no_features(seed):
    rng, units = np.random.default_rng(seed), np.arange(6000) // 30
    table = pl.DataFrame(rng.integers(4, size=(200, 12)).astype(str)[units])
    table = table.with_columns(age=rng.integers(40, size=200)[units])
    y = (rng.random(200) < 0.2)[units]
    related, unrelated = (encoding_of(table, y, None, units % 5, units=own)[0].encoder for own in (units, None))
    assert unrelated.coded and len(unrelated.lookups) > 13
    assert not related.coded and len(related.lookups) == 12


def test_large_groups_with_labels_of_their_own_keep_their_rows():
    rare = np.random.default_rng(0).random(20_000) < 0.1
    assert len(independent_rows(rare, np.ones(20_000), np.arange(20_000) % 100)) > 10_000


def test_independent_rows_undo_thinning():
    weights = np.tile([1.0, 3.0], 50_000)
    rows = independent_rows(np.arange(100_000) < 100, weights, None)
    assert (rows[:100] == np.arange(100)).all() and np.mean(rows % 2) == pytest.approx(0.75, abs=0.01)


@given(st.integers(0, 10**6))
def test_usual_values_are_medians(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(60) < 0.1, np.nan, rng.normal(size=60))
    entries = rng.integers(6, size=60)

    def usual(own):
        while len(own) > 3:
            own = own[1:-1]
        return (own[0] + own[-1]) / 2

    present = ~np.isnan(values)
    levels = [sorted(values[present & (entries == level)]) for level in range(7)]
    want = [usual(own) if len(own) >= 8 else np.quantile(values[present], 0.5, method="higher") for own in levels]
    assert medians(values, None, entries, 6).tolist() == want
    copies = np.append(np.arange(60), rng.integers(5, size=40))
    assert medians(values[copies], copies, entries[copies], 6).tolist() == want


def test_contrasts_pair_columns_that_move_together():
    rng = np.random.default_rng(0)
    size, level, noise = rng.lognormal(size=900), rng.normal(size=900), rng.normal(0, 0.1, (3, 900))
    X = np.column_stack([size, noise[0], level, 7 * size * np.exp(noise[1]), noise[2] - level, np.exp(noise[0])])
    contrasts = choose_contrasts(Measures.among(X, np.arange(6)), {column: column for column in range(6)})
    found = {(one.first, one.second): [one.factor, one.relative] for one in contrasts}
    assert found == {(0, 3): [pytest.approx(1 / 7, rel=0.1), True], (2, 4): [pytest.approx(-1, rel=0.1), False]}
