import json
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rarerank import RankNet, RankTrees, RareClassifier, RareRankError
from rarerank.export import export_onnx, onnx_inputs
from rarerank.export.graph import DOUBLE, Graph
from rarerank.export.scorers import CONVERTERS
from rarerank.scorers.forest import ForestScorer
from rarerank.scorers.trees import TreeScorer

TOWNS = ["Évora", "New York", "Straße", "Oslo"]


def messy(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "small": rng.normal(size=n_rows).astype(np.float32),
            "paid": rng.random(n_rows) < 0.5,
            "town": rng.choice([*TOWNS, None], n_rows),
            "shop": [f"s{shop}" for shop in rng.integers(15 + seed, size=n_rows)],
            "Concat/12": [f"i{item}" for item in rng.integers(15, size=n_rows)],
            "when": pd.to_datetime(rng.integers(-(10**8), 10**8, n_rows), unit="s"),
            "key": [f"row-{seed}-{row}" for row in range(n_rows)],
        }
    )
    table.insert(0, "due", table.when + pd.to_timedelta(rng.integers(90, size=n_rows), unit="D"))
    table.insert(0, "price", table.shop.str[1:].astype(float) + rng.random(n_rows))
    risk = table.amount.fillna(1) + 2 * (table.town == "Évora") + (table.when.dt.day_of_week > 4) + (table.shop < "s2")
    return table, risk + rng.normal(size=n_rows)


def fitted(table, y, ranker=None, **options):
    ranker = RankTrees(n_estimators=24) if ranker is None else ranker
    return RareClassifier(ranker, n_jobs=1, cv=2, random_state=0, **options).fit(table, y)


def exported(model, folder):
    assert export_onnx(model, folder / "model.onnx") < 1e-9
    return onnxruntime.InferenceSession(folder / "model.onnx")


@pytest.fixture(scope="module")
def trees():
    table, risk = messy(600, 0)
    return fitted(table, risk > 3)


@pytest.mark.parametrize("ranker", ["auto", "trees", "svm", "boost", "shrink", RankNet(hidden_layer_sizes=(4, 3))])
def test_each_ranker_agrees_on_new_rows(ranker, tmp_path):
    (table, risk), (new, _) = messy(600, 0), messy(300, 3)
    new.loc[:3, "amount"] = np.inf, -np.inf, 1e300, 0
    new.loc[4, "when"] = pd.NaT
    model = fitted(table, risk > 3, ranker)
    probability, flagged = exported(model, tmp_path).run(["probability", "flagged"], onnx_inputs(model, new))
    np.testing.assert_allclose(probability, model.predict_proba(new)[:, 1], atol=1e-9)
    assert 0 < flagged.sum() < len(new) and np.array_equal(flagged, model.predict(new))


def test_the_graph_describes_itself_and_holds_the_chosen_cut(trees, tmp_path):
    model, (new, _) = trees.with_goal("recall>=0.95"), messy(300, 1)
    encoder = model.model_.heads[0].encoder
    assert any(type(one).__name__ == "Cycle" for one in encoder.sets) and any(
        len(lookup.columns) == 2 for lookup in encoder.lookups
    )
    assert {(1, 8), (0, 6)} <= set(encoder.sources)
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert [(one.name, one.shape) for one in session.get_inputs()] == [(name, ["rows", 1]) for name in new.columns[:-1]]
    assert json.loads(session.get_modelmeta().custom_metadata_map["threshold"]) == model.threshold_
    flagged = session.run(["flagged"], onnx_inputs(model, new))[0]
    assert np.array_equal(flagged, model.predict(new)) and flagged.sum() > trees.predict(new).sum()


@pytest.mark.parametrize(
    "towns",
    [[" évora ", "ÉVORA", "E\u0301vora", "new york", "NewYork", "STRASSE", "Lima", "", "  "], [""], [" ", ""], []],
)
def test_raw_text_matches_as_in_python(trees, towns, tmp_path):
    new = messy(20, 1)[0].iloc[[0] * len(towns)].assign(town=pd.Series(towns, dtype=object).to_numpy())
    inputs = onnx_inputs(trees, new) | {"town": np.array(towns, dtype=object)[:, None]}
    probability = exported(trees, tmp_path).run(["probability"], inputs)[0]
    np.testing.assert_allclose(probability, trees.predict_proba(new)[:, 1], atol=1e-12)


@pytest.mark.parametrize("ordinal", [False, True])
def test_several_classes(ordinal, tmp_path):
    (table, risk), (new, _) = messy(400, 0), messy(200, 1)
    model = fitted(table, 10 * np.digitize(risk, [0, 2, 3]), ordinal=ordinal)
    probability, predicted = exported(model, tmp_path).run(["probability", "predicted"], onnx_inputs(model, new))
    np.testing.assert_allclose(probability, model.predict_proba(new), atol=1e-9)
    assert np.array_equal(model.classes_[predicted], model.predict(new))


def test_codes_held_as_numbers(tmp_path):
    rng = np.random.default_rng(0)
    shop, item = rng.integers(30, size=(2, 3000))
    table = pd.DataFrame({"shop": shop * 1.0, "item": item.astype(str)})
    model = fitted(table, rng.random(3000) < 0.05 + 0.4 * (shop % 3 == 0) + 0.4 * (item == shop))
    assert {lookup.columns for lookup in model.model_.heads[0].encoder.lookups} == {(1,), (0,), (0, 1)}
    table.loc[:4, "shop"] = np.nan, -0.0, 0.5, 31, np.inf
    probability = exported(model, tmp_path).run(["probability"], onnx_inputs(model, table))[0]
    np.testing.assert_allclose(probability, model.predict_proba(table)[:, 1], atol=1e-9)


def test_new_and_known_entities_each_get_their_own_head(tmp_path):
    rng, customer = np.random.default_rng(0), np.repeat(np.arange(200), 8)
    table = pd.DataFrame({"customer": np.char.add("C", customer.astype(str)), "sum": rng.normal(size=1600)})
    model = fitted(table, 3 * (customer < 25) + table["sum"] + rng.normal(size=1600) > 2.5)
    assert model.model_.heads[0].newcomers is not None
    table.loc[::3, "customer"], table.loc[1, "customer"] = "a newcomer", None
    probability = exported(model, tmp_path).run(["probability"], onnx_inputs(model, table))[0]
    np.testing.assert_allclose(probability, model.predict_proba(table)[:, 1], atol=1e-9)


def test_a_linear_model_of_a_sparse_matrix(tmp_path):
    X = sparse.random_array((300, 6), density=0.5, rng=0, format="csr")
    model = fitted(X, X @ np.arange(6) > 7, "svm")
    probability = exported(model, tmp_path).run(["probability"], onnx_inputs(model, X))[0]
    np.testing.assert_allclose(probability, model.predict_proba(X)[:, 1], atol=1e-9)


@given(st.integers(0, 4), st.integers(1, 8), st.integers(0, 1000))
def test_any_trees_score_alike(n_trees, depth, seed):
    rng, values = np.random.default_rng(seed), [-np.inf, 0.1, np.nextafter(0.1, 1), 1e300, np.inf]
    shape, leaves = (n_trees, depth), rng.normal(size=(n_trees, 1 << depth))
    splits = rng.integers(2, size=shape, dtype=np.int32), rng.choice(values, shape), rng.choice(values, shape)
    trees, X = TreeScorer(2, *splits, leaves, np.ones_like(leaves, np.float32)), rng.choice([*values, np.nan], (60, 2))
    assert_scores_alike(trees, X)


@pytest.mark.parametrize("roots", [[0, 1], [0]])
def test_a_forest_with_uneven_and_bare_trees(roots):
    features, lefts = np.uint32([0, 0, 0, 1, 0, 0]), np.uint32([0, 2, 2, 4, 4, 5])
    thresholds, fills = np.array([np.inf, 0, np.inf, 1, np.inf, np.inf]), np.array([0, 9, 0, -9, 0, 0.0])
    forest = ForestScorer(2, np.uint32(roots), features, thresholds, fills, lefts, 2.0 ** np.arange(6))
    assert_scores_alike(forest, np.random.default_rng(0).choice([0, 1, 2, np.nan], (60, 2)))


def assert_scores_alike(scorer, X):
    graph = Graph("ab")
    matrix = graph.side_by_side(graph.input(name, DOUBLE, "") for name in "ab")
    graph.output("score", CONVERTERS[type(scorer)].score(graph, scorer, matrix), DOUBLE, 1)
    session = onnxruntime.InferenceSession(graph.finished({}).SerializeToString())
    np.testing.assert_allclose(session.run(None, {"a": X[:, :1], "b": X[:, 1:]})[0][:, 0], scorer.score(X), atol=1e-12)


def test_a_faulty_graph_leaves_the_old_file(trees, tmp_path, monkeypatch):
    def a_hair_off(graph, scorer, X, right=CONVERTERS[TreeScorer].score):
        return right(graph, replace(scorer, thresholds=np.nextafter(scorer.thresholds, 0)), X)

    monkeypatch.setitem(CONVERTERS, TreeScorer, CONVERTERS[TreeScorer]._replace(score=a_hair_off))
    (path := tmp_path / "model.onnx").write_text("old")
    with pytest.raises(RareRankError, match="disagrees with the model"):
        trees.export(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["probability", "flagged", ""])
def test_a_column_name_that_no_input_can_have_is_refused(name, tmp_path):
    table, risk = messy(200, 0)
    with pytest.raises(RareRankError, match=f"column {name!r}"):
        fitted(table.rename(columns={"amount": name}), risk > 2).export(tmp_path / "model.onnx")


def test_other_refusals(trees, tmp_path, monkeypatch):
    table, risk = messy(200, 0)
    with pytest.raises(RareRankError, match="holds LogisticRegression"):
        fitted(table[["small"]], risk > 2, LogisticRegression()).export(tmp_path / "model.onnx")
    with pytest.raises(RareRankError, match="fitted RareClassifier"):
        export_onnx(RankTrees(), tmp_path / "model.onnx")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(RareRankError, match=r"\.\[onnx\]"):
        trees.export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_case_is_kept_where_it_has_meaning_and_merged_where_it_has_none(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"gene": rng.choice(["AA", "Aa", "aa"], 600), "sex": rng.choice(["f", "F", "m"], 600)})
    y = (table["gene"] == "aa").to_numpy()
    with pytest.warns(UserWarning, match="'F' and 'f' count as one"):
        model = RareClassifier("trees", n_jobs=1, random_state=0).fit(table, y)
    assert [column.cased for column in model.model_.schema.columns] == [True, False]
    assert (model.predict(table) == y).all()
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert (session.run(["flagged"], onnx_inputs(model, table))[0] == y).all()
