import numpy as np
import polars as pl
import pytest
from scored import Scored, held_out, noisy_scores

from rarerank import RareClassifier, RareRankError, best_threshold, load
from rarerank.cli import run
from rarerank.metrics.assessing import Accumulator, assess_scores


def orders(seed, n_rows=1200):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame({"risk": rng.normal(size=n_rows), "price": rng.lognormal(3, 1, n_rows).round(2)})
    return X, X["risk"].to_numpy() + rng.normal(size=n_rows) > 1.8


def fit(X, y, goal="review_cost=2", amount="price", **settings):
    return RareClassifier("trees", goal=goal, amount=amount, n_jobs=1, random_state=0, **settings).fit(X, y)


@pytest.fixture(scope="module")
def fitted():
    return fit(*orders(0))


def test_flags_follow_money_and_probabilities_do_not(fitted, tmp_path):
    X, _ = orders(1)
    fitted.save(tmp_path / "m")
    probability = fit(*orders(0), "f1", None).predict_proba(X)[:, 1]
    saving = probability * X["price"].to_numpy()
    for model in (fitted, load(tmp_path / "m")):
        assert model.predict_proba(X)[:, 1] == pytest.approx(probability) and model.priority(X) == pytest.approx(saving)
        assert np.array_equal(model.predict(X), saving > 2)
        assert np.array_equal(model.decision_function(X) > 0, saving > 2)
    top, balanced = fitted.with_goal("top=10%"), fitted.with_goal("f1")
    assert np.array_equal(top.predict(X), saving > top.threshold_) and 0.07 < top.predict(X).mean() < 0.13
    assert np.array_equal(balanced.predict(X), probability > balanced.threshold_)


def test_the_figures_say_what_was_at_stake_caught_and_spent(fitted):
    X, y = orders(1)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    flagged, stakes = fitted.predict(X), weights * X["price"].to_numpy() * y
    found = fitted.assess(X, y, weights)
    caught, spent = stakes[flagged].sum(), 2 * weights[flagged].sum()
    expected = [stakes.sum(), caught, caught / stakes.sum(), spent, caught - spent]
    assert [one.value for one in found.money.figures.values()] == pytest.approx(expected)
    assert all(one.low < one.value < one.high for one in found.money.figures.values())
    assert f"net of {caught - spent:,.0f}" in found.verdict
    assert fitted.with_goal("f1").assess(X, y).money.net is None
    for cut in fitted.assess(X, y).other_cuts:
        assert fitted.with_goal(cut.goal).predict(X).mean() == pytest.approx(cut.flag_rate)


def test_the_model_keeps_the_total_at_stake_and_no_exact_amount(fitted):
    X, y = orders(0)
    assert fitted.assess().money.at_stake.value == pytest.approx(X["price"].to_numpy()[y].sum())
    assert not np.isin(fitted.model_.held.scores[:, 1], X["price"]).any()


def test_a_guarantee_and_an_amount_go_together():
    model = fit(*orders(0), "recall>=0.7", confidence=0.9)
    assert model.assess().guarantee and model.with_goal("review_cost=2").assess().money.net.value > 0


@pytest.mark.parametrize(("value", "words"), [(None, "blank in row 8"), (-3.0, "-3 in row 8")])
def test_a_bad_amount_is_refused_with_its_row(fitted, value, words):
    X, y = orders(0)
    X[7, "price"] = value
    for call in (lambda: fit(X, y), lambda: fitted.predict(X), lambda: fitted.assess(X, y)):
        with pytest.raises(RareRankError, match=words):
            call()


def test_what_cannot_be_priced_is_refused():
    X, y = orders(0, 200)
    calls = {
        "--amount": lambda: fit(X, y, amount=None),
        "needs a model that knows": lambda: best_threshold(y, X["risk"], "review_cost=2"),
        "'cost'": lambda: fit(X, y, amount="cost"),
        "column of numbers": lambda: fit(X.with_columns(price=pl.Series(["a", "b"] * 100)), y),
        "one positive class": lambda: fit(X, np.arange(200) % 3),
    }
    for words, call in calls.items():
        with pytest.raises(RareRankError, match=words):
            call()


def test_the_graph_makes_the_same_decision(fitted, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    fitted.export(tmp_path / "m.onnx")
    X, session = orders(1)[0], runtime.InferenceSession(tmp_path / "m.onnx")
    feeds = {name: X[name].to_numpy()[:, None].copy() for name in X.columns}
    feeds["price"][:2, 0] = np.nan, -1
    flagged, saving = session.run(["flagged", "expected_saving"], feeds)
    assert np.array_equal(flagged[2:], fitted.predict(X)[2:]) and saving[2:] == pytest.approx(fitted.priority(X)[2:])
    assert np.isnan(saving[:2]).all() and not flagged[:2].any()


def priced(n_rows, seed):
    scores, levels = noisy_scores(n_rows, seed)
    return np.column_stack([scores, np.random.default_rng(seed + 1000).lognormal(3, 1, n_rows)]), levels


def test_intervals_on_skewed_money_cover_the_truth_and_merging_keeps_the_sums():
    model, many = Scored(held_out(*priced(2000, 0)), "review_cost=2", amount="price"), priced(300_000, 500)
    parts = Accumulator(model, exact_rows=50_000)
    parts.add(*many)
    truth, merged = assess_scores(model, *many).money.figures, parts.assessment().money.figures
    samples = [assess_scores(model, *priced(1000, seed)).money.figures for seed in range(200)]
    for name in ("at_stake", "caught", "spent", "net"):
        assert merged[name].value == pytest.approx(truth[name].value)
        assert np.mean([one[name].low <= truth[name].value / 300 <= one[name].high for one in samples]) > 0.9, name


def test_evaluate_names_the_files_own_row_where_unlabelled_rows_are_dropped(fitted, tmp_path, capsys):
    X, y = orders(1, 50)
    X = X.with_columns(label=y)
    X[2, "label"], X[7, "price"] = None, None
    X.write_csv(tmp_path / "new.csv")
    fitted.save(tmp_path / "m")
    assert run(["evaluate", str(tmp_path / "m"), str(tmp_path / "new.csv"), "-t", "label", "--drop-unlabelled"]) == 1
    assert "blank in row 8" in capsys.readouterr().err
