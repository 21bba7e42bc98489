import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import average_precision_score, roc_auc_score

from rarerank import RankTrees, RareClassifier, RareRankError
from rarerank.model.head import Member
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.net_training import NetSettings, sampled_scaling, train_networks
from rarerank.runtime.threads import Threads
from rarerank.scorers.linear import LinearScorer
from rarerank.scorers.net import NetScorer
from rarerank.training.blend import blend, blend_weights
from rarerank.training.crossfit import CrossFit


def held_out(measure, X, y):
    half = len(y) // 2
    model = RareClassifier(n_jobs=1, random_state=0).fit(X[:half], y[:half])
    return measure(y[half:], model.predict_proba(X[half:])[:, 1])


def test_it_sees_the_ratio_of_two_columns():
    rng = np.random.default_rng(0)
    income, ratio = rng.lognormal(0, 2, 3000), rng.lognormal(0, 0.05, 3000)
    assert held_out(average_precision_score, np.column_stack([income, income * ratio]), ratio > 1.09) > 0.95


def test_it_sees_a_combination_of_two_text_columns():
    rng = np.random.default_rng(0)
    a, b = rng.integers(20, size=(2, 8000))
    X = pd.DataFrame({"a": a.astype(str), "b": b.astype(str)})
    assert held_out(average_precision_score, X, (7 * a + b) % 20 == 0) > 0.95


def test_it_sees_codes_that_are_held_as_numbers():
    rng = np.random.default_rng(0)
    postcodes = rng.permutation(90_000)[:1000] + 10_000
    place = rng.integers(1000, size=24_000)
    X = np.column_stack([postcodes[place], rng.normal(size=24_000)])
    assert held_out(average_precision_score, X, place < 80) > 0.97


def test_it_sees_the_days_between_two_dates():
    rng = np.random.default_rng(0)
    start, wait = rng.integers(15_000, 18_000, 2000), rng.integers(300, size=2000)
    X = pd.DataFrame({"start": pd.to_datetime(start, unit="D"), "claim": pd.to_datetime(start + wait, unit="D")})
    assert held_out(average_precision_score, X, wait < 15) > 0.97


def test_it_sees_an_amount_that_is_unusual_for_its_shop():
    rng = np.random.default_rng(0)
    shop, excess = rng.integers(60, size=10_000), rng.normal(size=10_000)
    X = pd.DataFrame({"shop": shop.astype(str), "amount": rng.lognormal(4, 2, 60)[shop] * np.exp(0.2 * excess)})
    assert held_out(average_precision_score, X, excess > 2) > 0.85


def test_text_columns_that_interact_are_combined():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(6, size=(4000, 8)).astype(str))
    y = rng.random(4000) < np.where(X[2] == X[5], 0.3, 0.05)
    lookups = RareClassifier(RankTrees(4), n_jobs=1, random_state=0).fit(X, y).model_.heads[0].encoder.lookups
    assert [lookup.columns for lookup in lookups if len(lookup.columns) > 1] == [(2, 5)]


def test_the_default_finds_small_pockets_among_stray_positives():
    rng = np.random.default_rng(0)
    X = rng.random((24_000, 30))
    inside = np.any([(X[:, rng.choice(30, 2, replace=False)] > 0.96).all(axis=1) for _ in range(12)], axis=0)
    y = inside | (rng.random(24_000) < 0.015)
    model = RareClassifier("trees", n_jobs=1, random_state=0).fit(X[:12_000], y[:12_000])
    assert average_precision_score(inside[12_000:], model.decision_function(X[12_000:])) > 0.9


def test_many_classes_get_small_heads_that_follow_each_classs_shape(tmp_path):
    rng = np.random.default_rng(0)
    y, shapes = np.arange(1800) % 32, rng.normal(size=(32, 5, 5))
    X = 2 * rng.normal(size=(32, 5))[y] + np.einsum("ri,rij->rj", rng.normal(size=(1800, 5)), shapes[y]) / 2
    table = pd.DataFrame(X).add_prefix("x").assign(kind=rng.integers(7, size=1800).astype(str))
    table.loc[::50, "x0"] = np.nan
    model = RareClassifier(cv=3, n_jobs=1, random_state=0).fit(table[:1200], y[:1200])
    with_one_shape = LinearDiscriminantAnalysis().fit(X[:1200], y[:1200]).score(X[1200:], y[1200:])
    assert np.mean(model.predict(table[1200:]) == y[1200:]) > with_one_shape + 0.15
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 32 * 80_000


@pytest.mark.parametrize(("ranker", "effort"), [("auto", 0), ("auto", 1.5), ("auto", 101), ("svm", 2)])
def test_an_effort_that_cannot_be_spent_is_refused(ranker, effort):
    X = np.random.default_rng(0).normal(size=(100, 2))
    with pytest.raises(RareRankError, match="effort"):
        RareClassifier(ranker, effort=effort).fit(X, X.sum(axis=1) > 1)


def test_given_trees_keep_their_number_of_bins():
    X = np.random.default_rng(0).normal(size=(600, 1))
    model = RareClassifier(RankTrees(max_bins=4), n_jobs=1, random_state=0).fit(X, np.sin(3 * X[:, 0]) > 0.8)
    assert 2 <= len(np.unique(model.decision_function(X))) <= 4


def test_it_sees_a_slanted_boundary_with_few_positives():
    X = np.random.default_rng(0).normal(size=(1600, 12))
    assert held_out(average_precision_score, X, X.sum(axis=1) > 5.5) > 0.85


def test_a_wide_sparse_table_gets_trees_where_its_full_columns_interact():
    rng = np.random.default_rng(0)
    full = rng.normal(size=(1600, 2))
    X = sparse.hstack([sparse.random(1600, 500, density=0.01, rng=rng), full], format="csr")
    assert held_out(roc_auc_score, X, full.prod(axis=1) > 0.7) > 0.95


def test_a_wide_sparse_table_keeps_the_signal_in_its_emptiest_columns():
    rng = np.random.default_rng(0)
    y = rng.random(1200) < 0.2
    common = sparse.random(1200, 2100, density=0.04, rng=rng)
    telling = sparse.csr_matrix((np.ones(y.sum()), (np.flatnonzero(y), rng.integers(20, size=y.sum()))), (1200, 20))
    assert held_out(roc_auc_score, sparse.hstack([common, 3 * telling], format="csr"), y) > 0.9


@pytest.mark.parametrize(("n_rows", "least", "most"), [(30, 0.3, 0.8), (20_000, 0.0, 0.15)])
def test_a_useless_learner_loses_its_share_as_evidence_grows(n_rows, least, most):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 10 == 0
    scores = np.tile(y + rng.normal(size=n_rows), (2, 1))
    scores[1] = scores[0] + 2 * rng.normal(size=n_rows)
    assert least <= blend_weights(scores, np.array([0.5, 0.5]), LevelPairs.of(y))[0][1] <= most


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_chains_advance_in_order(n_jobs):
    seen = [[] for _ in range(4)]

    def task(chain, step):
        seen[chain].append(step)
        return chain, step

    with Threads(n_jobs) as threads:
        assert list(threads.in_step(task, 4, 5)) == [[(chain, step) for chain in range(4)] for step in range(5)]
    assert seen == [[0, 1, 2, 3, 4]] * 4


@pytest.mark.parametrize("hidden", [(), (5,)])
def test_merged_shallow_networks_score_as_their_mean(hidden):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 4))
    pairs, scaling = LevelPairs.of(X[:, 0] > 1), (np.zeros(4), np.ones(4))
    nets = [train_networks(X, pairs, NetSettings(hidden, 0.05, 5), rng, scaling) for _ in range(3)]
    np.testing.assert_allclose(NetScorer.mean_of(nets).score(X), np.mean([net.score(X) for net in nets], axis=0))


def test_merged_networks_score_as_their_mean():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    pairs = LevelPairs.of(X[:, 0] * X[:, 1] > 1)
    scaling = sampled_scaling(X, pairs, rng)
    nets = [train_networks(X, pairs, NetSettings((8, 3), 0.05, 100), rng, scaling) for _ in range(3)]
    nets[0].weights[0][:, 0], nets[0].biases[0][0] = 0, 1
    merged = NetScorer.mean_of(nets)
    assert len(merged.biases[0]) < 24
    np.testing.assert_allclose(merged.score(X), np.mean([net.score(X) for net in nets], axis=0), atol=0.02)


def test_a_learner_whose_scores_hardly_vary_is_dropped():
    rng, y = np.random.default_rng(0), np.arange(400) % 10 == 0
    scorer = LinearScorer(np.ones(1), np.zeros(1))
    live, dead = (CrossFit(size * (y + rng.normal(size=400)), [Member(scorer, 1.0)], 0.0, []) for size in (1, 1e-6))
    result = blend([live, dead], np.array([0.5, 0.5]), LevelPairs.of(y))
    assert len(result.members) == 1
    np.testing.assert_allclose(result.held, result.members[0].weight * live.held)
