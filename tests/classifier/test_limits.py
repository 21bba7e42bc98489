"""What docs/inputs.md states, and the columns that deserve a warning."""

import numpy as np
import pandas as pd
import pytest
from naive.claims import fraud, rare_table
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rarerank import RareRankError, RareRankWarning

RANKERS = ["auto", "svm", "boost", "shrink"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("ranker", [*RANKERS, LogisticRegression()], ids=str)
def test_infinite_and_huge_values(quick, held_auc, ranker):
    X, y = rare_table()
    X[:8, 2], X[:, 3] = [np.inf, -np.inf, 1.7e308, -1.7e308] * 2, X[:, 3] * 1e300
    X[np.flatnonzero(y)[:3], 0] = np.inf
    X = np.column_stack([X, np.where(X[:, 1] > 0, np.inf, -np.inf)])
    model = quick(ranker, cv=2).fit(X, y)
    assert held_auc(model) > 0.7
    assert np.isfinite(model.decision_function(np.vstack([X, np.full(5, np.inf), np.full(5, np.nan)]))).all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_linear_model_of_sparse_rows_needs_finite_values(quick, value):
    X, y = rare_table()
    model = quick("svm").fit(sparse.csr_array(X), y)
    X[5, 2] = value
    for step in (lambda: quick("svm").fit(sparse.csr_array(X), y), lambda: model.predict(X)):
        with pytest.raises(RareRankError, match="finite"), np.errstate(invalid="ignore"):
            step()


def test_constant_and_empty_columns_change_nothing(quick, fitted):
    model, table, y = fitted
    padded = table.assign(one=1, word="same", blank=np.nan, none=None, never=pd.NaT)
    other = quick().fit(padded, y)
    assert_array_equal(other.predict_proba(padded.assign(one=2, none="new")), model.predict_proba(table))
    assert not other.feature_importances_[5:].any()
    with pytest.raises(RareRankError, match="constant or empty"):
        quick().fit(padded.iloc[:, 5:], y)


@pytest.mark.parametrize("ranker", ["auto", "trees", "net"])
@pytest.mark.parametrize("column", [[f"ref {row}" for row in range(400)], np.arange(400) == 3], ids=["unique", "lone"])
def test_a_table_that_says_nothing_gives_the_base_rate(quick, ranker, column):
    table, y = pd.DataFrame({"c": column}), rare_table()[1]
    assert quick(ranker).fit(table, y).predict_proba(table)[:, 1].mean() == pytest.approx(0.1, abs=0.02)


def test_more_columns_than_rows(quick, held_auc):
    X, y = rare_table(0, 60, 500, share=0.3, signal=0)
    X[:, 7] += 6 * y
    assert held_auc(quick("auto", cv=2).fit(X, y)) > 0.85


def test_a_hundred_thousand_levels(quick, held_auc):
    X, y = rare_table(0, 120_000, 2)
    table = pd.DataFrame({"x": X[:, 0], "shop": np.char.add("s", (np.arange(120_000) % 100_000).astype(str))})
    model = quick(cv=2).fit(table, y)
    assert held_auc(model) > 0.85
    assert model.feature_importances_[0] > 0.8


@pytest.mark.parametrize("ranker", RANKERS)
def test_two_positives_get_two_folds(quick, ranker):
    X, _ = rare_table(0, 300)
    y = X[:, 0] >= np.sort(X[:, 0])[-2]
    with pytest.warns(RareRankWarning, match="2 folds instead of 3"):
        model = quick(ranker, cv=3).fit(X, y)
    held = model.model_.held
    assert sorted(held.folds[held.levels == 1]) == [0, 1]
    assert model.predict_proba(X)[:, 1].mean() < 0.05


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (slice(None), {}, r"1 of the 300 rows.*at least 2"),
        (slice(1, None), {}, "only one class"),
        (slice(0), {}, "no rows"),
        (slice(None), {"groups": [1, 2]}, "groups has shape"),
        (slice(None), {"sample_weight": np.arange(300)}, "only one class"),
    ],
)
def test_too_little_to_learn_from_is_refused(quick, rows, options, message):
    X, y = rare_table(0, 300)[0], np.arange(300) == 0
    with pytest.raises(RareRankError, match=message):
        quick().fit(X[rows], y[rows], **options)


@pytest.mark.parametrize("spell", [int, "claim {}".format])
def test_an_identifier_in_a_sorted_file_changes_nothing(quick, fitted, spell):
    model, table, y = fitted
    order = np.argsort(y)
    other = quick().fit(table.iloc[order].assign(ref=[spell(row) for row in range(400)]), y[order])
    assert other.model_.schema.columns[-1].kind == "identifier"
    assert_array_equal(other.predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize("ranker", [None, LogisticRegression()], ids=str)
@pytest.mark.parametrize("kind", ["text", "number", "gap"])
def test_a_leak_is_named(quick, fitted, ranker, kind):
    table, y = fraud()
    amounts = np.random.default_rng(0).uniform(1, 2, 400)
    leak = {"text": y, "number": amounts + (y == "fraud"), "gap": np.where(y == "fraud", amounts, np.nan)}[kind]
    assert list(quick(ranker).fit(table.assign(refund=leak), y).model_.profile.leaks) == [5]
    assert not len(fitted[0].model_.profile.leaks)


@pytest.mark.parametrize(
    ("name", "leaks"),
    [
        ("cruz2016/ctg.csv", ["CLASS"]),
        ("cruz2016/breast-cancer.csv", []),
        ("cruz2016/segment.csv", []),
        ("kubat1997/hypothyroid.csv", []),
        ("suite/shuttle.parquet", []),
    ],
)
def test_leaks_in_real_tables(quick, shared_data, name, leaks):
    table = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(shared_data / name)
    y = table.pop("target")
    assert list(table.columns[quick(cv=2).fit(table, y).model_.profile.leaks]) == leaks
