import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from rarerank import RareRankError, objective

ROUNDS = 15
QUIET = {"verbose": -1, "n_jobs": 1}


def lightgbm_train(X, y, weights):
    data = lightgbm.Dataset(X, y, weight=weights)
    return lightgbm.train({"objective": objective(), **QUIET}, data, ROUNDS).predict(X)


def lightgbm_wrapper(X, y, weights):
    model = lightgbm.LGBMClassifier(n_estimators=ROUNDS, objective=objective(), **QUIET).fit(X, y, weights)
    return pickle.loads(pickle.dumps(model)).predict(X, raw_score=True)


def xgboost_train(X, y, weights):
    data = xgboost.DMatrix(X, y, weight=weights)
    return xgboost.train({"nthread": 1}, data, ROUNDS, obj=objective()).predict(data)


def xgboost_wrapper(X, y, weights):
    model = xgboost.XGBClassifier(n_estimators=ROUNDS, objective=objective(), n_jobs=1)
    return pickle.loads(pickle.dumps(model.fit(X, y, sample_weight=weights))).predict(X, output_margin=True)


@pytest.mark.parametrize("scores_of", [lightgbm_train, lightgbm_wrapper, xgboost_train, xgboost_wrapper])
def test_each_interface_learns_and_obeys_weights(scores_of):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    high, low = X[:, 0] > 1.8, X[:, 0] < -1.8
    y = (high | low).astype(int)
    assert roc_auc_score(y, scores_of(X, y, None)) > 0.99
    weighted = scores_of(X, y, np.where(low, 0.0, 1e-6))
    assert roc_auc_score(high, weighted) > 0.99 and roc_auc_score(low, weighted) < 0.8


@given(st.integers(2, 4), st.integers(0, 1000))
def test_the_derivatives_are_those_of_listed_pairs(n_levels, seed):
    rng = np.random.default_rng(seed)
    labels, scores, weights = (np.arange(30) % n_levels) / 2 - 1, rng.normal(size=30), rng.random(30) + 0.1
    pull = expit(scores - scores[:, None])  # [winner, loser]
    pair_weights = np.outer(weights, weights) * (labels[:, None] > labels)
    pulls, bends = pair_weights * pull, pair_weights * pull * (1 - pull)
    gradient, curvature = objective(top_weight=0)(labels, scores.astype(np.float32), weights)
    scale = curvature.sum() / (2 * bends.sum())
    np.testing.assert_allclose(gradient / scale, pulls.sum(axis=0) - pulls.sum(axis=1), rtol=0.02, atol=0.03)
    np.testing.assert_allclose(curvature / scale, bends.sum(axis=0) + bends.sum(axis=1), rtol=0.02)


@pytest.mark.parametrize("settings", [(1, 0), (0, 0), (0.5, 0.5)])
@pytest.mark.parametrize("n_rows", [1000, 100_000])
def test_a_rare_rows_gradient_starts_near_minus_one(settings, n_rows):
    gradient, _ = objective(*settings)(np.arange(n_rows) < 10, np.zeros(n_rows), np.full(n_rows, 50.0))
    assert gradient[0] == pytest.approx(-1, abs=0.02) and gradient.sum() == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [
        ([0, 1, np.nan], np.zeros(3), "rows 3"),
        ([0.1, 0.27, 0.3], np.zeros(3), "continuous"),
        ([0, 1, 2], np.zeros((3, 3)), "one score a row"),
    ],
)
def test_bad_labels_are_refused(labels, scores, message):
    with pytest.raises(RareRankError, match=message):
        objective()(labels, scores)


@pytest.mark.parametrize(("labels", "weights"), [([0, 0, 0], None), ([0, 1, 0], [1.0, 0.0, 2.0])])
def test_a_worker_with_no_positives_gets_zero_gradients(labels, weights):
    assert not np.any(objective(log_loss_share=0.5)(labels, np.arange(3.0), weights))


@pytest.mark.parametrize(
    "data",
    [
        lambda X, y, sizes: lightgbm.Dataset(X, y, group=sizes, params=QUIET).construct(),
        lambda X, y, sizes: xgboost.DMatrix(X, y, group=sizes, weight=np.ones(len(sizes))),
    ],
)
def test_only_rows_of_one_query_group_are_paired(data):
    rng, sizes = np.random.default_rng(0), [20, 5, 30]
    y, scores = np.isin(np.arange(55), [0, 1, 30, 40, 50]).astype(int), rng.normal(size=55)
    alone = [objective()(y[rows], scores[rows]) for rows in np.split(np.arange(55), [20, 25])]
    np.testing.assert_allclose(objective()(scores, data(rng.normal(size=(55, 2)), y, sizes)), np.hstack(alone))


def test_the_lightgbm_ranker_passes_its_groups():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(100), 20)
    X = np.column_stack([group % 2, rng.normal(size=2000)])
    y = (X[:, 1] > 1.5 - 1.5 * X[:, 0]).astype(int) * (group % 2)  # the first column only tells groups apart
    model = lightgbm.LGBMRanker(n_estimators=3, objective=objective(), num_leaves=2, **QUIET)
    assert model.fit(X, y, group=[20] * 100).feature_importances_.tolist() == [0, 3]


def test_bad_settings_are_refused():
    with pytest.raises(RareRankError, match="top_weight"):
        objective(top_weight=2)
