import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive.logistic import all_pairs
from naive.tables import graded_table
from scipy import sparse
from scipy.optimize import nnls
from sklearn.svm import LinearSVC

from rarerank import RankSVM, RareRankError, RareRankWarning
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers import directions, newton
from rarerank.rankers.separation import separating_weights

LOSSES = ["squared_hinge", "hinge"]


def liblinear(X, levels, weights, C, loss):
    winners, losers, pair_weights = all_pairs(levels, weights)
    signs = np.resize([1, -1], len(winners))  # liblinear wants two classes
    peer = LinearSVC(C=C, loss=loss, dual=True, fit_intercept=False, tol=1e-7, max_iter=10**6, random_state=0)
    return peer.fit((X[winners] - X[losers]) * signs[:, None], signs, pair_weights).coef_[0]


def distance(weights, wanted):
    return np.linalg.norm(weights - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("loss", LOSSES)
@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([0.01, 1.0, 10.0]))
def test_weights_equal_liblinears_on_the_listed_differences(loss, seed, n_levels, C):
    X, levels, weights = graded_table(seed, n_levels=n_levels)
    wanted = liblinear(X, levels, weights, C, loss)
    assert distance(RankSVM(C, loss, ordinal=True).fit(X, levels, weights).coef_, wanted) < 1e-3
    assert distance(RankSVM(C, loss).fit_pairs(X, *all_pairs(levels, weights)).coef_, wanted) < 1e-3


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("may_factor", [True, False])
def test_wide_and_sparse_tables(loss, container, may_factor, monkeypatch):
    if not may_factor:
        monkeypatch.setattr(directions, "MOST_FACTORED_CELLS", 0)
    X, levels, weights = graded_table(1, 30, 300)
    X[np.abs(X) < 1] = 0
    model = RankSVM(loss=loss, pos_label=1).fit(container(X), levels, weights)
    assert distance(model.coef_, liblinear(X, levels, weights, 1.0, loss)) < 1e-3
    np.testing.assert_allclose(model.score_samples(container(X)), X @ model.coef_, atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_columns", [4, 400])
def test_offsets_and_units_do_not_upset_the_solver(loss, n_columns):
    X, levels, _ = graded_table(2, 60, n_columns)
    plain = RankSVM(1e6, loss).fit(X, levels).coef_
    assert distance(1e3 * RankSVM(1.0, loss).fit(1e3 * X + 1e9, levels).coef_, plain) < 1e-3


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("awkward", [False, True])
def test_a_tall_table_reaches_the_optimum_of_all_its_rows(loss, awkward, monkeypatch):
    X, levels, weights = graded_table(3, 40_000, 6)
    if awkward:  # heavy tails, and a column that a sample will hardly see
        X[:, 2], X[:, 3] = np.exp(3 * X[:, 2]), np.arange(len(X)) % 5000 == 0
    from_sample = RankSVM(loss=loss).fit(X, levels, weights).coef_
    monkeypatch.setattr(directions, "SAMPLE_ROWS", len(X))
    assert distance(from_sample, RankSVM(loss=loss).fit(X, levels, weights).coef_) < 1e-3


def least_distance(X, levels):
    """The optimum for C = 1 by non-negative least squares, which unlike liblinear is exact in any units."""
    winners, losers, _ = all_pairs(levels, np.ones(len(levels)))
    differences, unit = X[winners] - X[losers], np.linalg.norm(X.std(axis=0))
    system = np.vstack([differences.T / unit, np.eye(len(winners)) / np.sqrt(2) / unit, np.ones(len(winners))])
    target = np.arange(len(system)) == len(system) - 1
    residual = system @ nnls(system, target, maxiter=10**5)[0] - target
    return -residual[: X.shape[1]] / residual[-1] / unit


def raw_table(seed, n_rows, n_columns, n_positives, noise):
    """Columns whose units span eight powers of ten."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    levels = np.argsort(np.argsort(-X[:, :10].sum(axis=1) + noise * rng.normal(size=n_rows))) < n_positives
    return (X + rng.normal(size=n_columns)) * 10 ** rng.uniform(-2, 6, n_columns), levels.astype(int)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [30, 100, 600])
@pytest.mark.parametrize("seed", range(2))
def test_a_separable_table_of_raw_columns_reaches_the_optimum(seed, n_columns, container):
    X, levels = raw_table(seed, 60, n_columns, 6, noise=1)
    assert distance(RankSVM().fit(container(X), levels).coef_, least_distance(X, levels)) < 1e-4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", LOSSES)
def test_equal_rows_of_both_classes_leave_the_rest_separated(loss):
    X, levels = raw_table(0, 60, 600, 6, noise=1)
    X[levels.argmin()] = X[levels.argmax()]
    winners, losers, _ = all_pairs(levels, np.ones(60))
    distinct = (winners != levels.argmax()) | (losers != levels.argmin())
    wanted = RankSVM().fit_pairs(X, winners[distinct], losers[distinct]).coef_
    assert distance(RankSVM(loss=loss).fit(X, levels).coef_, wanted) < 1e-3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n_rows", "n_columns", "noise"), [(2000, 300, 2), (12_000, 200, 0), (7000, 300, 3)])
def test_large_raw_tables_meet_the_condition_for_an_optimum(n_rows, n_columns, noise):
    X, levels = raw_table(0, n_rows, n_columns, n_rows // 30, noise)
    weights = RankSVM().fit(X, levels).coef_
    scores = X @ weights
    shortfalls = np.maximum(1 - scores[levels == 1, None] + scores[levels == 0], 0)
    if shortfalls.max() > 1e-3:  # the gradient vanishes
        pulled = 2 * (shortfalls.sum(axis=1) @ X[levels == 1] - shortfalls.sum(axis=0) @ X[levels == 0])
        assert (np.abs(weights - pulled) < 1e-4 * shortfalls.sum() * X.std(axis=0)).all()
    else:  # the weights are a positive combination of the differences on the margin
        winners, losers = np.nonzero(shortfalls)
        differences = X[levels == 1][winners] - X[levels == 0][losers]
        assert nnls(differences.T, weights, maxiter=10**5)[1] < 1e-3 * np.linalg.norm(weights)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(frame):
    X, levels, _ = graded_table(0, n_columns=3)
    columns = dict(zip("abc", X.T, strict=True))
    model = RankSVM().fit(frame(columns), levels)
    swapped = frame({"extra": ["text"] * len(X), **dict(reversed(columns.items()))})
    np.testing.assert_array_equal(model.score_samples(swapped), model.score_samples(frame(columns)))
    with pytest.raises(RareRankError, match=r"lacks columns.*'b'"):
        model.predict(frame(dict(zip("aBc", X.T, strict=True))))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n_columns", "is_separable"), [(1500, True), (300, False)])
def test_a_large_sparse_table_comes_close_to_the_exact_optimum(n_columns, is_separable, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = sparse.random(3000, n_columns, 0.02, "csr", rng=rng), rng.random(3000) < 0.1
    weights = rng.choice([0.0, 1.0, 3.0], 3000)
    exact = RankSVM().fit(X, y, weights).coef_
    monkeypatch.setattr(newton, "MOST_FACTORED_CELLS", 0)
    assert (separating_weights(X, LevelPairs.of(y, weights), 1.0) is not None) == is_separable
    assert distance(RankSVM().fit(X, y, weights).coef_, exact) < 0.02


def test_stopping_short_is_not_silent(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 2)
    with pytest.warns(RareRankWarning, match="stopped short"):
        RankSVM().fit(*raw_table(0, 60, 30, 6, noise=1))


@pytest.mark.parametrize("order", "CF")
def test_float32_is_neither_copied_nor_widened(order):
    X, levels, _ = graded_table(4, 200_000, 50)
    X = X.astype(np.float32, order=order)
    RankSVM().fit(X[:200].copy(order), levels[:200])  # compile
    alone = RankSVM(n_jobs=1).fit(X, levels).coef_
    tracemalloc.start()
    together = RankSVM(n_jobs=3).fit(X, levels).coef_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
    np.testing.assert_array_equal(alone, together)


@pytest.mark.parametrize(
    ("model", "scale", "message"),
    [(RankSVM(C=0), 1, "C must"), (RankSVM(loss="log"), 1, "loss must"), (RankSVM(), 1e200, "too large")],
)
def test_refusals(model, scale, message):
    X, levels, _ = graded_table(0)
    with pytest.raises(RareRankError, match=message):
        model.fit(X * scale, levels)
