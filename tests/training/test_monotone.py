import numpy as np
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from rarerank import RankTrees, RareClassifier, RareRankError
from rarerank.export import export_onnx, onnx_inputs
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.net_training import NetSettings, train_networks
from rarerank.rankers.trees.monotone import make_monotone

pytestmark = pytest.mark.filterwarnings("ignore:Drift")  # the rows are swept far beyond the training range
STEPS = np.sort([*np.linspace(-4, 4, 60), -np.inf, -1e9, 1e5, 1e5 + 1, 1e300, np.inf])
CONSTRAINTS = {"up": 1, "down": -1}


def unruly(seed, n_rows=500):
    """The truth breaks both constraints, and offers derived features that would."""
    rng = np.random.default_rng(seed)
    up, down, free = rng.normal(size=(3, n_rows))
    table = pd.DataFrame({"up": up, "down": down.round(1), "free": free, "twin": up + 0.2 * free})
    table["shop"] = rng.integers(8, size=n_rows).astype(str)
    table.loc[rng.random(n_rows) < 0.1, "up"] = np.nan
    return table, up + np.sin(3 * up) - down + 2 * down * free + rng.normal(size=n_rows) > 2.5


def assert_no_step_against(score, table):
    for column, direction in CONSTRAINTS.items():
        rows = table.loc[table.index.repeat(len(STEPS))].assign(**{column: np.tile(STEPS, len(table))})
        steps = direction * np.diff(score(rows).reshape(len(table), -1))
        assert steps.min() >= 0 < steps.max()


@settings(max_examples=6, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([{}, {"effort": 3}, {"ranker": RankTrees(30)}]))
def test_the_risk_never_steps_against_a_constraint(seed, options):
    table, y = unruly(seed)
    model = RareClassifier(monotone=CONSTRAINTS, cv=3, n_jobs=1, random_state=seed, **options).fit(table, y)
    assert_no_step_against(lambda rows: model.predict_proba(rows)[:, 1], table[:40])


def test_the_exported_graph_keeps_the_constraints(tmp_path):
    table, y = unruly(0)
    model = RareClassifier(monotone=CONSTRAINTS, cv=3, n_jobs=1, random_state=0).fit(table, y)
    export_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    # The runtime's sums depend, in their last bit, on a row's place in the batch.
    assert_no_step_against(lambda rows: session.run(["probability"], onnx_inputs(model, rows))[0].round(11), table[:20])


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([(), (6,), (12, 4)]))
def test_a_network_keeps_the_constraints(seed, hidden):
    table, y = unruly(seed)
    table, rng = table.drop(columns=["shop", "twin"]), np.random.default_rng(seed)
    options = NetSettings(hidden, 0.01, 60, n_networks=2), rng, None, np.array([1, -1, 0])
    network = train_networks(table.to_numpy(), LevelPairs.of(y), *options)
    assert_no_step_against(lambda rows: network.score(rows.to_numpy()), table[:40])


def test_the_linear_member_of_a_wide_sparse_table_keeps_them():
    rng = np.random.default_rng(0)
    y = np.arange(300) < 60
    X = sparse.hstack([sparse.csr_array((np.arange(300) < 3)[:, None] * 9.0), sparse.random(300, 2500, 0.03, rng=rng)])
    model, rows = RareClassifier(monotone={0: -1}, cv=2, n_jobs=1, random_state=0).fit(X, y), X.tolil()[5:6]
    before = model.decision_function(rows)
    rows[0, 0] = 9
    assert model.decision_function(rows) <= before


@given(st.integers(0, 10**6), st.lists(st.sampled_from([1, -1, 0]), min_size=1, max_size=3).filter(any))
def test_leaves_move_about_as_little_as_they_must(seed, directions):
    rng, size = np.random.default_rng(seed), 1 << len(directions)
    wanted, weights = rng.normal(size=size), 1 + rng.random(size)

    def steps(leaves):
        cube = leaves.reshape([2] * len(directions))
        return np.concatenate([sign * np.diff(cube, axis=axis).ravel() for axis, sign in enumerate(directions) if sign])

    best = minimize(lambda x: weights @ (x - wanted) ** 2, 0 * wanted, constraints={"type": "ineq", "fun": steps})
    leaves = wanted.copy()
    make_monotone(leaves, weights, np.array(directions))
    assert steps(leaves).min() >= 0
    np.testing.assert_allclose(leaves, best.x, atol=0.05)


@pytest.mark.parametrize("ranker", ["svm", "net", "boost", "shrink", LogisticRegression()])
def test_other_rankers_refuse_constraints(ranker):
    with pytest.raises(RareRankError, match="cannot keep monotone"):
        RareClassifier(ranker, monotone=CONSTRAINTS).fit(*unruly(0))
