"""The features that are found by a test on the labels: ratios, hot spots, exact amounts and triples of codes."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from rarerank import RankTrees, RareClassifier, load
from rarerank.export import export_onnx, onnx_inputs

ROWS = 12_000


def ratio(rng):
    debt, income = rng.lognormal(8, 1.5, (2, ROWS))
    return {"debt": debt, "income": income}, np.abs(np.log(debt / income) - 1) < 0.15


def difference(rng):
    opened, closed = rng.integers(1900, 2000, (2, ROWS))
    return {"opened": opened, "closed": closed}, np.abs(opened - closed) < 3


def hot_spots(rng):
    places, spots = rng.random((ROWS, 2)), rng.random((30, 2))
    inside = ((places[:, None] - spots) ** 2).sum(axis=2).min(axis=1) < 6e-4
    return {"north": 50 + places[:, 0], "east": places[:, 1] - 3}, inside


def exact_amounts(rng):
    prices = rng.lognormal(4, 1, 120).round(2)
    amount = np.where(rng.random(ROWS) < 0.2, rng.choice(prices, ROWS), rng.lognormal(4, 1, ROWS).round(2))
    return {"amount": amount}, np.isin(amount, prices[:30])


def three_codes(rng):
    ring = rng.integers(500, size=ROWS)
    return {name: rng.integers(12, size=500)[ring].astype(str) for name in "abc"}, ring < 25


def fitted(table, y):
    return RareClassifier(RankTrees(36, learning_rate=0.2), cv=2, independent=True, n_jobs=1, random_state=0).fit(
        table, y
    )


@pytest.mark.parametrize("pattern", [ratio, difference, hot_spots, exact_amounts, three_codes])
def test_a_pattern_is_found_saved_and_exported(pattern, tmp_path):
    rng = np.random.default_rng(0)
    columns, y = pattern(rng)
    table = pd.DataFrame(rng.normal(size=(ROWS, 3))).add_prefix("x").assign(**columns)
    model, new = fitted(table[:9000], y[:9000]), table[9000:].reset_index(drop=True)
    new.iloc[0, 3:] = np.nan
    risk = model.predict_proba(new)[:, 1]
    delivered = average_precision_score(y[9000:], risk)
    held = model.model_.held
    assert delivered > 0.8 and average_precision_score(held.levels, held.scores[:, 0]) < delivered + 0.03

    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(new)[:, 1], risk)
    export_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    np.testing.assert_allclose(session.run(["probability"], onnx_inputs(model, new))[0], risk, atol=1e-9)


@pytest.mark.parametrize(("at_fit", "later"), [(np.float32, np.float64), (np.float64, np.float32)])
def test_exact_amounts_match_between_precisions(at_fit, later):
    columns, y = exact_amounts(np.random.default_rng(0))
    amounts = np.column_stack([columns["amount"], np.random.default_rng(1).normal(size=ROWS)])
    encoder = fitted(amounts.astype(at_fit), y).model_.heads[0].encoder
    rates = [encoder.encode(amounts.astype(dtype))[:, -2] for dtype in (at_fit, later)]
    np.testing.assert_array_equal(*rates)
    assert rates[1][y].min() > rates[1][~y].max()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("pattern", [ratio, hot_spots, exact_amounts])
def test_extreme_and_missing_values_do_not_upset_a_search(pattern):
    rng = np.random.default_rng(0)
    columns, y = pattern(rng)
    X = np.column_stack([*columns.values(), rng.normal(size=ROWS) * 1e250])
    odd = rng.random(X.shape) < 0.1
    X[odd] = rng.choice([np.nan, np.inf, -np.inf, 0, 1e300, -1e300], odd.sum())
    model = fitted(X, y)
    assert len(model.model_.heads[0].encoder.sets) > 1 and np.isfinite(model.decision_function(X)).all()


def test_noise_gets_no_such_features():
    rng, found = np.random.default_rng(0), 0
    for _ in range(10):
        X, y = rng.lognormal(size=(2000, 6)).round(2), rng.random(2000) < 0.1
        model = RareClassifier(RankTrees(1), cv=2, independent=True, n_jobs=1, random_state=0).fit(X, y)
        found += len(model.model_.heads[0].encoder.sources) > 6
    assert found <= 1
