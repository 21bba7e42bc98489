import pickle

import numpy as np
import pytest
from naive.claims import rare_table
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import average_precision_score, get_scorer, make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rarerank import RankSVM, RankTrees, RareRankError, RareRankWarning
from rarerank.training import fitting


def test_clone_and_pickle(fitted):
    model, table, y = fitted
    with pytest.raises(NotFittedError):
        clone(model).predict(table)
    for other in (clone(model).fit(table, y), pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.predict_proba(table), model.predict_proba(table))
    assert list(model.feature_names_in_) == list(table)


@pytest.mark.parametrize("seeded", [np.random.RandomState, np.random.default_rng])
def test_a_generator_serves_as_the_seed(quick, seeded):
    X, y = rare_table()
    one, same, other = (quick(random_state=seeded(seed)).fit(X, y).threshold_ for seed in (1, 1, 2))
    assert one == same != other


def test_the_rankers_seed_serves_where_there_is_no_other(quick):
    seeded = quick(RankTrees(36, random_state=3), random_state=None)
    assert seeded.fit(*rare_table()).threshold_ == quick(random_state=3).fit(*rare_table()).threshold_


@pytest.mark.parametrize("setting", [{"goal": "f2"}, {"pos_label": 0}, {"ordinal": [1, 0]}])
def test_a_rankers_own_decision_is_not_dropped_silently(quick, setting):
    with pytest.warns(RareRankWarning, match=f"ranker's own {next(iter(setting))}"):
        quick(RankSVM(**setting)).fit(*rare_table())


def test_accuracy_takes_any_labels(quick):
    X, y = rare_table()
    y = (y + (X[:, 0] > 0)) / 2
    model, weights = quick(ordinal=True).fit(X, y), 1 + np.arange(400) % 3
    y[:9] = 7
    assert model.score(X, y, weights) == pytest.approx(np.average(model.predict(X) == y, weights=weights))
    with pytest.raises(RareRankError, match="None of the labels"):
        model.score(X, y.astype(str))


def test_scorers_read_the_right_class_when_the_positive_sorts_first(fitted):
    model, table, y = fitted
    risk = model.predict_proba(table)[:, 0]
    assert get_scorer("roc_auc")(model, table, y) == pytest.approx(roc_auc_score(y == "fraud", risk))
    for method in ("predict_proba", "decision_function"):
        scorer = make_scorer(average_precision_score, response_method=method, pos_label="fraud")
        assert scorer(model, table, y) == pytest.approx(average_precision_score(y == "fraud", risk))
    assert roc_auc_score(y == "fraud", risk) > 0.9


def test_a_search_over_a_pipeline(quick):
    grid = {"rareclassifier__goal": ["top=1%", "recall>=0.9"], "rareclassifier__ranker__max_depth": [2]}
    search = GridSearchCV(make_pipeline(StandardScaler(), quick(cv=2)), grid, scoring="recall", cv=2)
    assert search.fit(*rare_table()).best_params_["rareclassifier__goal"] == "recall>=0.9"


@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_pass_through_a_pipeline(quick, routing):
    X, y = rare_table()
    metadata = {"groups": np.arange(400) // 5, "sample_weight": 1 + np.arange(400) % 3}
    with config_context(enable_metadata_routing=routing):
        scaler, model = StandardScaler(), quick(cv=2)
        if routing:
            scaler.set_fit_request(sample_weight=False)
            model.set_fit_request(groups=True, sample_weight=True).set_score_request(sample_weight=True)
        params = metadata if routing else {f"rareclassifier__{name}": value for name, value in metadata.items()}
        results = cross_validate(
            make_pipeline(scaler, model),
            X,
            y,
            cv=GroupKFold(2) if routing else 2,
            params=params,
            return_estimator=True,
            error_score="raise",
        )
    profile = results["estimator"][0][-1].model_.profile
    assert (profile.splits, profile.weighted) == ("groups", True)


def test_another_goal_trains_nothing_and_moves_only_the_cut(fitted, monkeypatch):
    model, table, _ = fitted
    monkeypatch.delattr(fitting, "Sampler")
    probabilities, threshold = model.predict_proba(table), model.threshold_
    for cut in np.linspace(0.01, 0.99, 25).round(3):
        other = model.with_goal(f"probability>{cut}")
        assert_array_equal(other.predict_proba(table), probabilities)
        assert_array_equal(other.predict(table) == "fraud", probabilities[:, 0] > cut)
    assert model.with_goal("f1").threshold_ == model.threshold_ == threshold


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranker": "forest of dreams"}, "ranker must be"),
        ({"goal": "best"}, "Unknown goal"),
        ({"cv": 1}, "at least 2"),
        ({"cv": "five"}, "cv must be"),
        ({"cv": 2.5}, "cv must be"),
        ({"cv": [([0, 1], [999])]}, "table of 400 rows"),
        ({"cv": [(range(300), range(200, 400))]}, "same rows"),
        ({"cv": GroupKFold()}, "GroupKFold cannot split"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"confidence": 95}, "between 0 and 1"),
    ],
)
def test_bad_options_are_refused(quick, options, message):
    with pytest.raises(RareRankError, match=message):
        quick(**options).fit(*rare_table())
