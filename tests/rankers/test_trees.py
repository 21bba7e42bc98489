from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import trees as naive
from sklearn.metrics import average_precision_score, roc_auc_score

from rarerank import RankTrees, RareRankError
from rarerank.pairs.structure import Derivatives, LevelPairs
from rarerank.rankers.binning import choose_bins
from rarerank.rankers.trees.grower import Grower
from rarerank.rankers.trees.sampling import draw_by_influence
from rarerank.scorers.trees import TreeScorer

seeds = st.integers(0, 10**6)


def table(seed, n_rows=3000, rate=0.05):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    risk = X[:, 0] + X[:, 1] * X[:, 2] + 0.2 * rng.normal(size=n_rows)
    return X, (risk > np.quantile(risk, 1 - rate)).astype(int)


def random_trees(rng, n_trees, depth, width=3):
    shape = n_trees, depth
    splits = rng.integers(width, size=shape, dtype=np.int32), rng.normal(size=shape).round(2)
    leaves, cover = rng.normal(size=(n_trees, 2**depth)), rng.integers(1, 9, (n_trees, 2**depth)).astype(np.float32)
    return TreeScorer(width, *splits, rng.choice([-np.inf, 0, np.inf], shape), leaves, cover)


def awkward_rows(rng, n_rows, width=3):
    X = rng.normal(size=(n_rows, width)).round(2)
    odd = rng.random(X.shape) < 0.1
    X[odd] = rng.choice([np.nan, np.inf, -np.inf], odd.sum())
    return X


@given(seeds, st.integers(4, 256))
def test_bins_equal_a_binary_search(seed, max_bins):
    rng = np.random.default_rng(seed)
    X = awkward_rows(rng, 600)
    bins = choose_bins(X, LevelPairs.of(np.arange(600) < 30), max_bins, rng)
    for column, got in enumerate(bins.apply(X)):
        edges = bins.edges[bins.starts[column] : bins.starts[column + 1]]
        assert len(edges) < max_bins
        assert (got == np.searchsorted(edges, naive.filled(X, bins.sources[column], bins.fills[column]))).all()


def test_bins_are_fine_where_the_rare_rows_lie():
    X = np.arange(10_000.0)[:, None]
    edges = choose_bins(X, LevelPairs.of(X[:, 0] >= 9900), 64, np.random.default_rng(0)).edges
    assert np.count_nonzero(edges > 9900) >= 25


@given(seeds, st.integers(1, 5), st.integers(1, 70), st.booleans(), st.booleans(), st.sampled_from([0.0, 6.0]))
def test_each_level_asks_the_best_question_on_offer(seed, depth, n_rows, by_weight, random_cuts, smoothing):
    rng = np.random.default_rng(seed)
    binned = rng.integers([[1], [2], [7]], size=(3, n_rows)).astype(np.uint8)
    gradient, curvature = rng.normal(size=n_rows), rng.random(n_rows) + 0.5
    tree = np.empty(depth, np.int32), np.empty(depth, np.uint8), np.empty(2**depth), np.empty(2**depth, np.float32)
    grower, scores = Grower(np.array([2, 2, 7]), depth, 3), np.zeros(n_rows)
    grower.use_rows(binned, np.arange(n_rows), np.ones(n_rows))
    chosen, spots = np.arange(3, dtype=np.uint32), rng.random((depth, 3)) if random_cuts else None
    grower.grow(gradient, curvature, chosen, np.ones(3), 1.0, 0.5, tree, scores, by_weight, spots, smoothing)

    judged = np.full(n_rows, curvature.mean()) if by_weight else curvature
    leaf, steps = np.zeros(n_rows, dtype=int), np.zeros(1)
    for level, (column, cut) in enumerate(zip(*tree[:2], strict=True)):
        best, gain = naive.best_oblivious_gain(binned, leaf, gradient, judged, 1.0)
        if random_cuts:
            best = max(0, gain(0, 0), gain(1, 0), gain(2, int(6 * spots[level, 2])))
        assert gain(column, cut) == pytest.approx(best, abs=1e-4)
        leaf = 2 * leaf + (binned[column] > cut)
        pulls, bends = (np.bincount(leaf, some, 2 << level) for some in (-gradient, curvature))
        steps = (pulls + smoothing * np.repeat(steps, 2)) / (bends + (smoothing + 0.25 if smoothing else 1))
    np.testing.assert_allclose(tree[2], 0.5 * steps, atol=1e-5)
    np.testing.assert_array_equal(tree[3], np.bincount(leaf, minlength=2**depth))
    np.testing.assert_array_equal(scores, tree[2][leaf])


@given(seeds, st.sampled_from([0, 1, 6, 700]), st.integers(1, 8))
def test_scores_equal_a_walk_down_each_tree(seed, n_trees, depth):
    rng = np.random.default_rng(seed)
    trees, X = random_trees(rng, n_trees, depth, width=1), awkward_rows(rng, 530, width=1)
    splits = zip(trees.features, trees.thresholds, trees.fills, strict=True)
    want = sum(leaves[naive.oblivious_leaves(X, *one)] for leaves, one in zip(trees.leaves, splits, strict=True))
    np.testing.assert_allclose(trees.score(X), want, atol=1e-9)


@given(seeds, st.integers(1, 4))
def test_shares_are_shapley_values(seed, depth):
    rng = np.random.default_rng(seed)
    tree, X = random_trees(rng, 1, depth), awkward_rows(rng, 1)
    answers = (np.arange(2**depth)[:, None] >> np.arange(depth)[::-1]) & 1
    own = answers[naive.oblivious_leaves(X, tree.features[0], tree.thresholds[0], tree.fills[0])[0]]

    def worth(known):
        alike = (answers[:, known] == own[known]).all(axis=1)
        return np.average(tree.leaves[0, alike], weights=tree.cover[0, alike])

    orders, want = list(permutations(range(depth))), np.zeros(3)
    for order in map(list, orders):
        for place, level in enumerate(order):
            want[tree.features[0, level]] += (worth(order[: place + 1]) - worth(order[:place])) / len(orders)
    np.testing.assert_allclose(tree.shares(X)[0], want, atol=1e-6)


def test_among_thousands_of_columns_the_trees_find_the_few_that_matter():
    X = np.random.default_rng(0).normal(size=(1200, 2000))
    y = (np.abs(X[:, 1500]) > 2) | (X[:, 7] > 1.5)
    model = RankTrees(24, learning_rate=0.2, n_jobs=1, random_state=0).fit(X[:600], y[:600])
    assert average_precision_score(y[600:], model.score_samples(X[600:])) > 0.9


def test_a_draw_keeps_sums_unbiased():
    rng = np.random.default_rng(0)
    gradient = rng.lognormal(0, 2, 5000)
    draws = [draw_by_influence(Derivatives(0, gradient, gradient), 500, rng) for _ in range(200)]
    assert np.mean([len(rows) for rows, _ in draws]) == pytest.approx(500, rel=0.05)
    assert np.mean([factors @ gradient[rows] for rows, factors in draws]) == pytest.approx(gradient.sum(), rel=0.01)
    assert np.mean([factors.sum() for _, factors in draws]) == pytest.approx(5000, rel=0.03)


def test_it_finds_an_interaction():
    model, (X, y) = RankTrees(random_state=0).fit(*table(0)), table(1)
    assert average_precision_score(y, model.decision_function(X)) > 0.8


def test_a_gap_is_a_value_of_its_own():
    X, _ = table(0)
    y = np.arange(len(X)) % 20 == 0
    X[y, 3] = np.nan
    assert (RankTrees(20, random_state=0).fit(X, y).predict(X) == y).all()


def test_a_thinned_table_gives_one_model_for_any_threads_or_layout():
    X, y = table(0, 130_000, 0.005)
    first, *others = (
        RankTrees(40, goal="top=2%", n_jobs=n_jobs, random_state=0).fit(layout(X), y)
        for n_jobs, layout in [(1, np.asarray), (2, np.asfortranarray), (4, np.asarray)]
    )
    for other in others:
        np.testing.assert_array_equal(other.decision_function(X[:999]), first.decision_function(X[:999]))
    assert first.predict(X).mean() == pytest.approx(0.02, rel=0.1)


def test_ordered_labels_and_listed_comparisons():
    X, _ = table(0, 600)
    levels = np.digitize(X[:, 0], [0, 1, 2])
    assert np.mean(RankTrees(ordinal=True, random_state=0).fit(X, levels).predict(X) == levels) > 0.95
    a, b = np.arange(300), np.arange(300, 600)
    a_wins = X[a, 0] > X[b, 0]
    ranker = RankTrees(random_state=0).fit_pairs(X, np.where(a_wins, a, b), np.where(a_wins, b, a))
    assert roc_auc_score(X[:, 0] > 0, ranker.decision_function(X)) > 0.95


def test_constant_columns_give_equal_scores():
    X = np.ones((50, 2))
    assert np.ptp(RankTrees().fit(X, np.arange(50) < 5).decision_function(X)) == 0


@pytest.mark.parametrize("bad", [{"max_depth": 9}, {"n_estimators": 0}, {"top_weight": 2}, {"learning_rate": -1}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(RareRankError, match=next(iter(bad))):
        RankTrees(**bad).fit(*table(0, 100))
