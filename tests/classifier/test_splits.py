"""Groups, time, splitters, copies and weights."""

import numpy as np
import pandas as pd
import pytest
from naive.claims import fraud, rare_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as splitters
from sklearn.metrics import roc_auc_score

from rarerank import RankTrees, RareRankError, RareRankWarning
from rarerank.training import heads

DEEP = RankTrees(48, max_depth=6, learning_rate=0.3)  # memorises whatever leaks


def customers():
    """Near-equal rows, a text column that names the customer, and a label that nothing else predicts."""
    rng, groups = np.random.default_rng(0), np.arange(120).repeat(6)
    table = pd.DataFrame(rng.normal(size=(120, 4))[groups] + rng.normal(0, 0.01, (720, 4))).add_prefix("x")
    return table.assign(customer=[f"c{group}" for group in groups]), groups % 4 == 0, groups


@pytest.fixture
def problems(monkeypatch):
    """What each fit hands to its learner."""
    seen, train = [], heads.train
    monkeypatch.setattr(heads, "train", lambda problem, *rest: seen.append(problem) or train(problem, *rest))
    return seen


@pytest.mark.parametrize(
    "cv",
    [5, splitters.StratifiedGroupKFold(3), splitters.GroupKFold(3), splitters.GroupShuffleSplit(3, random_state=0)],
)
def test_groups_govern_splits_and_target_encoding(quick, held_auc, problems, cv):
    table, y, groups = customers()
    assert held_auc(quick(DEEP, cv=cv).fit(table, y, groups=groups)) < 0.7
    customer, folds = problems[0].columns[:, -1], problems[0].folds
    assert not any(set(customer[train]) & set(customer[valid]) for train, valid in folds.splits)
    assert len(set(zip(customer, folds.blocks, strict=True))) == 120


def test_the_same_rows_leak_without_groups(quick, held_auc):
    assert held_auc(quick(DEEP, independent=True).fit(*customers()[:2])) > 0.95


def test_a_splitter_that_cuts_groups_is_refused(quick):
    table, y, groups = customers()
    with pytest.raises(RareRankError, match="one group on both sides"), pytest.warns(UserWarning, match="ignored"):
        quick(cv=splitters.KFold(3, shuffle=True, random_state=0)).fit(table, y, groups=groups)


@pytest.mark.parametrize("cv", [5, splitters.TimeSeriesSplit(3)])
def test_time_governs_every_split(quick, problems, cv):
    X, y = rare_table(0, 1000)
    day = np.random.default_rng(0).integers(100, size=1000)
    X[day >= 80, :2] *= -1
    model = quick(cv=cv).fit(np.column_stack([X, day]), y, time=pd.to_datetime(day, unit="D"))
    days, folds, held = problems[0].columns[:, -1], problems[0].folds, model.model_.held
    assert folds.ordered
    assert all(days[train].max() < days[valid].min() for train, valid in folds.splits)
    assert day[held.rows].min() > 10
    assert_array_equal(held.levels, y[held.rows])


def test_a_splitter_that_ignores_time_is_refused(quick):
    with pytest.raises(RareRankError, match="earlier than its training rows"):
        quick(cv=splitters.KFold(3)).fit(*rare_table(), time=np.arange(400))


LATE = np.arange(400) >= 300


@pytest.mark.parametrize(
    "cv", [[(~LATE, LATE)], [(range(300), np.arange(-100, 0))], splitters.PredefinedSplit(LATE - 1)]
)
def test_listed_splits_name_the_users_rows_even_when_some_have_no_weight(quick, cv):
    weights = np.arange(400) % 5
    held = quick(cv=cv).fit(*rare_table(), weights).model_.held
    assert_array_equal(held.rows, np.flatnonzero(LATE & (weights > 0)))


@pytest.mark.parametrize("cv", [None, splitters.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)])
def test_other_splitters(quick, held_auc, cv):
    assert held_auc(quick(cv=cv).fit(*rare_table())) > 0.85


NOISE = {
    "numbers": lambda rng: pd.DataFrame(rng.normal(size=(500, 5))),
    "coarse": lambda rng: pd.DataFrame(rng.integers(4, size=(500, 4))),
    "text": lambda rng: pd.DataFrame(rng.choice(list("abcdef"), (500, 4))),
}
COPIES = {
    "whole table": lambda rng, y: np.tile(np.arange(500), 3),
    "positives": lambda rng, y: np.arange(500).repeat(1 + 4 * y),
    "oversampled": lambda rng, y: np.append(np.arange(500), rng.choice(np.flatnonzero(y), 350)),
}


@pytest.mark.parametrize("identifier", [None, "copied", "new"])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize("noise", NOISE.values(), ids=NOISE)
def test_copies_do_not_inflate_the_scores(quick, held_auc, noise, copy, identifier):
    rng, y = np.random.default_rng(0), np.arange(500) % 7 == 0
    table, rows = noise(rng).add_prefix("x"), copy(rng, y)
    table = table.iloc[rows]
    if identifier:
        table = table.assign(ref=[f"r{row}" for row in (rows if identifier == "copied" else range(len(rows)))])
    model = quick(DEEP, cv=3).fit(table, y[rows])
    assert model.model_.profile.splits == "copies"
    assert held_auc(model) < 0.62


def test_copies_do_not_inflate_the_default_model(quick, held_auc):
    X, y = rare_table(0, 300, share=0.2, signal=0)
    assert held_auc(quick("auto").fit(np.tile(X, (3, 1)), np.tile(y, 3))) < 0.63


def test_a_copy_joins_its_groups(quick, held_auc):
    X, y = rare_table(0, 300, share=0.2, signal=0)
    assert held_auc(quick(DEEP).fit(np.tile(X, (2, 1)), np.tile(y, 2), groups=np.arange(600) // 3)) < 0.63


def test_splits_that_part_copies_get_a_warning(quick):
    X, y = rare_table()
    with pytest.warns(RareRankWarning, match="part copies"):
        quick(cv=splitters.StratifiedKFold(2)).fit(np.tile(X, (2, 1)), np.tile(y, 2))


def test_a_table_of_counts_gives_the_true_rates(quick):
    patterns = np.indices((4, 4, 4)).reshape(3, -1).T
    rates = 1 / (1 + np.exp(5 - patterns.sum(axis=1) / 2))
    model = quick("svm").fit(np.tile(patterns, (2, 1)), np.repeat([1, 0], 64), 1000 * np.append(rates, 1 - rates))
    assert np.abs(model.predict_proba(patterns)[:, 1] - rates).mean() < 0.004


def test_chance_ties_leave_a_confidence_possible(quick):
    rng, y = np.random.default_rng(0), np.arange(3000) % 10 == 0
    X = np.digitize(rng.normal(size=(3000, 5)) + 2 * y[:, None], [-1, 0, 1, 2])
    model = quick(goal="recall>=0.8", confidence=0.9).fit(X, y)
    assert (model.model_.profile.splits, model.assess().confidence) == ("random", 0.9)


def test_a_held_back_row_with_another_label_is_no_copy(quick):
    X, y = rare_table(0, 1000)
    model = quick(goal="recall>=0.5", confidence=0.9)
    everything = model.fit(np.vstack([X, X[:60] + 1e-9]), np.append(y, 1 - y[:60])).model_.decision.reserved.rows
    model.fit(np.vstack([X, X[:60]]), np.append(y, 1 - y[:60]))
    assert model.model_.profile.splits == "copies"
    assert_array_equal(model.model_.decision.reserved.rows, everything)


@pytest.mark.parametrize(("weight", "positive"), [(1.5, "fraud"), (1.5 + 1e-9, "fraud"), (2, "fraud"), (50, "ok")])
def test_weights_that_balance_the_classes_leave_the_rarer_one_positive(quick, weight, positive):
    X, y = rare_table(share=0.4)
    assert quick().fit(X, np.where(y, "fraud", "ok"), np.where(y, weight, 1)).pos_label_ == positive


def test_exclusive_or(quick):
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    model = quick("auto").fit(X, X.sum(axis=1) % 2)
    assert model.score(X, X.sum(axis=1) % 2) == 1
    assert model.feature_importances_.min() > 0.1


@pytest.mark.parametrize("noise", NOISE.values(), ids=NOISE)
def test_forty_patterns_with_fixed_labels(quick, noise):
    rng = np.random.default_rng(0)
    rows = rng.integers(40, size=800)
    table = noise(rng).drop_duplicates().iloc[rows]
    assert quick("trees").fit(table, rows % 6 == 0).score(table, rows % 6 == 0) == 1


@pytest.mark.parametrize(("ranker", "scale"), [("auto", 2.0**-500), (None, 2.0**500), ("svm", 3), ("boost", 1e-9)])
def test_the_scale_of_the_weights_changes_nothing(quick, ranker, scale):
    table, y = fraud()
    weights = 1.0 + np.arange(400) % 4
    one, other = (quick(ranker, cv=3).fit(table, y, weights * factor) for factor in (1, scale))
    assert_allclose(other.predict_proba(table), one.predict_proba(table), atol=1e-6)
    assert other.threshold_ == pytest.approx(one.threshold_)
    assert_allclose(other.model_.profile.power_alone, one.model_.profile.power_alone, atol=1e-6)


def test_rows_without_weight_count_for_nothing(quick, fitted):
    model, table, y = fitted
    junk = table.assign(region="junk")
    other = quick().fit(pd.concat([table, junk]), np.append(y, y[::-1]), np.repeat([1, 0], 400))
    assert_array_equal(other.predict_proba(junk), model.predict_proba(junk))


@pytest.mark.parametrize("ranker", [None, "svm", "boost", "net"])
def test_weights_reach_the_ranker_the_calibration_and_the_cut(quick, ranker):
    X, y = rare_table(0, 600)
    heavy = np.arange(600) % 3 == 0
    X[~heavy] *= -1
    weights = np.where(heavy, 100, 1) * (1 + 2 * y)
    model = quick(ranker, goal="top=30%", cv=3).fit(X, y, weights)
    held, risk = model.model_.held, model.predict_proba(X)[:, 1]
    assert roc_auc_score(y[heavy], risk[heavy]) > 0.85  # the light rows, twice as many, say the opposite
    assert np.average(risk, weights=weights) == pytest.approx(np.average(y, weights=weights), abs=0.05)
    assert 0.28 < np.average(model.model_.decision.levels(held.scores), weights=weights[held.rows]) <= 0.3


def test_a_confidence_is_reported_on_the_model_that_is_returned(quick):
    X, y = rare_table(0, 2000)
    model = quick(goal="recall>=0.8", confidence=0.9, random_state=None).fit(X, y)
    reserved = model.model_.decision.reserved
    assert not set(reserved.rows) & set(model.model_.held.rows)
    assert_array_equal(model.model_.scores(X[reserved.rows]), reserved.scores)
    assert model.predict(X[reserved.rows])[y[reserved.rows] == 1].mean() >= 0.8


@pytest.mark.parametrize("side", ["sample_weight", "groups", "time", "copies"])
def test_a_confidence_is_refused_for_dependent_rows(quick, side):
    X, y = rare_table(0, 1000)
    X, y, options = (np.tile(X, (2, 1)), np.tile(y, 2), {}) if side == "copies" else (X, y, {side: np.arange(1000) + 1})
    with pytest.raises(RareRankError, match="independent"):
        quick(goal="recall>=0.8", confidence=0.9).fit(X, y, **options)
