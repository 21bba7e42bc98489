import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import rankers as naive
from naive.tables import graded_table
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from rarerank import RareRankError, RareRankWarning, Shrink


def gmean(y, flagged):
    return np.sqrt(recall_score(y, flagged, average=None).prod())


@given(st.integers(0, 10**6), st.sampled_from(["balanced", 1, 3.5]))
def test_it_equals_a_literal_table_1(seed, importance):
    X, levels, weights = graded_table(seed, n_columns=5)
    X[:, 1], X[:, 2], X[::4, 3] = X[:, 1].round(), X[:, 0] < 0.3, np.nan
    model = Shrink(importance, pos_label=1).fit(X, levels, weights)
    ratio = weights @ (1 - levels) / (weights @ levels) if importance == "balanced" else importance
    wanted = {at: test for at in range(5) if (test := naive.shrink_test(X[:, at], levels == 1, weights, ratio))}
    assert [rule.feature for rule in model.scorer_.rules] == list(wanted)
    vote = np.zeros(len(X))
    for rule, (low, high, weight) in zip(model.scorer_.rules, wanted.values(), strict=True):
        values, seen = X[:, rule.feature], X[weights > 0, rule.feature]
        low, high = low if (seen < low).any() else -np.inf, high if (seen > high).any() else np.inf
        assert (rule.low, rule.high, rule.weight) == (low, high, pytest.approx(weight, abs=1e-8))
        vote += rule.weight * np.where(np.isnan(values), 0, np.where((low <= values) & (values <= high), 1, -1))
    np.testing.assert_array_equal(model.predict(X), vote > 0)


def claims():
    rows = np.arange(200)
    fraud = rows < 20
    return {
        "amount": np.where(fraud, 500.0 + rows, 3.0 * rows + 0.5),
        "channel": np.where(fraud, np.resize(["web", "phone"], 200), np.resize(["shop", "post"], 200)).tolist(),
        "is_new": (fraud | (rows % 10 == 0)).tolist(),
        "claim": [f"c{row}" for row in rows],
    }, np.where(fraud, "fraud", "ok")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_rules_are_readable_and_an_identifier_gets_none(frame):
    columns, y = claims()
    model = Shrink().fit(frame(columns), y)
    tests = ["channel is one of 'phone', 'web'", "amount in [500, 519]", "is_new >= 1"]
    assert [rule.test for rule in model.rules_] == tests
    assert all(test in str(model.rules_) for test in tests)
    assert (model.predict(frame(dict(reversed(columns.items())))) == y).all()


def test_a_gap_abstains_and_an_unseen_level_fails_the_test():
    columns, y = claims()
    model = Shrink().fit(pd.DataFrame(columns), y)
    new = pd.DataFrame({"amount": [np.nan, 505], "channel": [None, "fax"], "is_new": True, "claim": "new"})
    assert np.sign(model.explain(new)).tolist() == [[0, 0, 1, 0], [1, -1, 1, 0]]


def test_a_noise_column_of_many_levels_earns_little_weight():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"code": rng.integers(300, size=3000).astype(str)})
    assert sum(rule.weight for rule in Shrink().fit(table, rng.random(3000) < 0.03).rules_) < 0.3


def test_a_long_table_gives_the_same_rules_in_either_layout():
    X, levels, _ = graded_table(0, 9000, 19)
    X = (X + levels[:, None]).round(1)
    by_rows, by_columns = (Shrink().fit(layout(X), levels) for layout in (np.ascontiguousarray, np.asfortranarray))
    assert len(by_rows.rules_) > 16 and by_rows.scorer_.rules == by_columns.scorer_.rules
    np.testing.assert_allclose(by_rows.score_samples(X), by_rows.explain(X).sum(axis=1), atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("sign", "test"), [(1, "x0 >= 500"), (-1, "x0 <= -500")])
def test_an_interval_can_end_at_infinity(sign, test):
    X, y = sign * np.array([500, np.inf, np.inf, *range(50)])[:, None], np.arange(53) < 3
    model = Shrink().fit(X, y)
    assert model.rules_[0].test == test and (model.predict(X) == y).all()


@pytest.mark.filterwarnings("error")
def test_letter_case_is_kept_where_the_classes_show_that_it_matters():
    table = pd.DataFrame({"genotype": np.repeat(["aa", "Aa", "AA"], [20, 90, 90])})
    y = np.arange(200) < 20
    for model in (Shrink().fit(table, y), Shrink().fit_pairs(table, np.arange(180) % 20, np.arange(20, 200))):
        assert [rule.test for rule in model.rules_] == ["genotype is 'aa'"]
        assert ((model.score_samples(table) > 0) == y).all()


def test_careless_letter_case_is_merged():
    table = pd.DataFrame({"channel": ["web", "Web"] * 10 + ["shop", "SHOP"] * 90})
    with pytest.warns(RareRankWarning, match="one level"):
        model = Shrink().fit(table, np.arange(200) < 20)
    assert model.predict(pd.DataFrame({"channel": ["WEB", "Shop"]})).tolist() == [True, False]


def test_an_end_with_no_row_beyond_it_is_open():
    age = np.arange(20.0, 99)[:, None]
    assert Shrink().fit(age, age[:, 0] >= 80).predict([[50], [99], [140]]).tolist() == [False, True, True]


def test_a_rule_of_no_weight_is_not_printed():
    model = Shrink().fit(np.tile([[0.0], [1.0]], (20, 1)), np.arange(40) < 10)
    assert len(model.scorer_.rules) == 1 and not model.rules_


def test_a_goal_moves_the_cut():
    X, levels, _ = graded_table(0, 300)
    assert Shrink().fit(X, levels).threshold_ == 0
    assert recall_score(levels, Shrink(goal="recall>=0.99").fit(X, levels).predict(X)) >= 0.99


def test_a_bad_importance_is_refused():
    with pytest.raises(RareRankError, match="importance"):
        Shrink("equal").fit(*graded_table(0))


@pytest.mark.parametrize("n_negatives", [50, 800])
@pytest.mark.parametrize("centre", [2, -2])
def test_the_gmean_holds_as_negatives_abound(n_negatives, centre):
    rng = np.random.default_rng(0)

    def testbed(positives, negatives):
        X = np.concatenate([rng.normal(size=(positives, 2)), rng.normal([centre, 0], 2, (negatives, 2))])
        return X, np.arange(len(X)) < positives

    X, y = testbed(2000, 2000)
    assert np.mean([gmean(y, Shrink().fit(*testbed(50, n_negatives)).predict(X)) for _ in range(20)]) >= 0.72


@pytest.mark.parametrize(("name", "least"), [("euthyroid", 0.71), ("hypothyroid", 0.92)])
def test_it_reaches_the_published_gmean(shared_data, name, least):
    table = pd.read_csv(shared_data / "kubat1997" / f"{name}.csv")
    y, folds = table.pop("target"), StratifiedKFold(5, shuffle=True, random_state=0)
    assert gmean(y, cross_val_predict(Shrink(), table, y, cv=folds)) >= least
