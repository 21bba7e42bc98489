"""With default settings, what fit prints on dependent rows is what new rows give."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from dependent_tables import DEPENDENT, bursts, cases, customers, oversampled, patients, snapshots
from sklearn.metrics import average_precision_score, f1_score

import rarerank
from rarerank import RareClassifier, RareRankError
from rarerank.export import onnx_inputs


def fit(X, y, *arguments, **options):
    return RareClassifier("trees", *arguments, n_jobs=1, random_state=0, **options).fit(X, y)


@pytest.mark.parametrize("table", [customers, patients, bursts, snapshots], ids=lambda table: table.__name__)
def test_the_printed_figure_comes_true(table):
    rng = np.random.default_rng(1)
    model, new = fit(*table(rng)), [table(rng, new=True) for _ in range(4)]
    delivered = np.mean([average_precision_score(y, model.score_samples(X)) for X, y in new])
    assessment = model.assess()
    assert assessment.figures["average_precision"].value == pytest.approx(delivered, abs=0.07)
    assert model.model_.dependence.sentence in str(assessment)


@pytest.mark.filterwarnings("error:Drift")
@pytest.mark.parametrize("declared", [False, True])
def test_new_customers_are_no_drift(declared):
    rng = np.random.default_rng(0)
    X, y = customers(rng)
    model = RareClassifier("trees", n_jobs=1, random_state=0).fit(X, y, groups=X["customer_id"] if declared else None)
    assert len(model.predict(customers(rng, new=True)[0])) == len(y)


def test_synthetic_rows_do_not_move_the_base_rate():
    rng = np.random.default_rng(0)
    model = fit(*oversampled(rng))
    assert model.predict_proba(oversampled(rng, new=True)[0])[:, 1].mean() == pytest.approx(0.08, abs=0.02)


def test_one_model_serves_known_and_new_customers(tmp_path):
    rng = np.random.default_rng(0)
    X, y = customers(rng, visits=12)
    later = np.arange(len(y)) % 12 >= 8
    fit(X[~later], y[~later]).save(tmp_path / "m.model")
    model = rarerank.load(tmp_path / "m.model")
    assert f1_score(y[later], model.predict(X[later])) > 0.7
    X_new, y_new = customers(rng, new=True, n=3000)
    assert model.predict_proba(X_new)[:, 1].mean() == pytest.approx(y_new.mean(), abs=0.025)
    assert 0.1 < model.predict(X_new)[y_new == 1].mean() > model.predict(X_new)[y_new == 0].mean()
    both = pd.concat([X[:20], X_new[:20]])
    np.testing.assert_allclose(model.explain(both).sum(axis=1) + model.baseline_, model.score_samples(both), atol=1e-6)
    cautious = model.with_goal("recall>=0.8")
    assert cautious.predict(X_new)[y_new == 1].mean() > 0.7 < cautious.predict(X[later])[y[later] == 1].mean()


@pytest.mark.parametrize("table", DEPENDENT, ids=lambda table: table.__name__)
def test_a_confidence_is_refused(table):
    with pytest.raises(RareRankError, match=r"independent.*--independent"):
        fit(*table(np.random.default_rng(0)), "recall>=0.8", 0.95)


def test_a_record_that_really_recurs_is_held_back_like_any_other():
    rng = np.random.default_rng(0)
    X, y = cases(rng, 12_000)
    recurring = rng.random(len(y)) < np.where(y, 0.08, 0.004)
    X[recurring] = 0.25
    back = fit(X, y, "fpr<=0.005", 0.95).model_.decision.reserved
    assert recurring[back.rows].sum() == pytest.approx(0.3 * recurring.sum(), rel=0.35)


@pytest.mark.parametrize("numbered", [False, True])
def test_the_model_file_names_nobody_who_has_a_handful_of_rows(tmp_path, numbered):
    rng = np.random.default_rng(0)
    X, y = cases(rng, 3000)
    person = np.where(np.arange(3000) < 2850, np.arange(3000), rng.integers(2850, size=3000))
    person[:40] = 0
    X["contact"] = person * 7919 % 100_003 if numbered else [f"u{at}@example.org" for at in person]
    model = fit(X, y)
    model.save(tmp_path / "m.model")
    assert (tmp_path / "m.model").read_bytes().count(b"@example.org") <= 1
    assert all(len(lookup.keys) <= 2 for lookup in model.model_.heads[0].encoder.lookups)


@pytest.mark.parametrize("ranker", ["trees", "shrink"])
def test_a_column_that_loses_every_category_is_still_explained(ranker):
    X, y = cases(np.random.default_rng(0), 800)
    X["user"] = [f"u{row % 700}" for row in range(800)]
    model = RareClassifier(ranker, n_jobs=1, random_state=0).fit(X, y)
    assert model.model_.schema.columns[-1].levels == ()
    np.testing.assert_allclose(model.explain(X).sum(axis=1) + model.baseline_, model.score_samples(X), atol=1e-6)


def test_names_that_tell_nothing_do_not_bar_the_export(tmp_path):
    rng = np.random.default_rng(0)
    X, y = cases(rng, 1500)
    words = np.array(["ann", "bob", "carl", "dina", "eve", "fred", "smith", "jones", "lopez", "chen", "khan", "rossi"])
    X["name"] = [" ".join(rng.choice(words, 4)) for _ in y]
    model = fit(X, y, words=["name"])
    model.export(tmp_path / "m.onnx")
    found = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["probability"], onnx_inputs(model, X))[0]
    np.testing.assert_allclose(found, model.predict_proba(X)[:, 1], atol=1e-9)


def test_small_categories_that_predict_held_out_rows_are_kept():
    X, y = customers(np.random.default_rng(0), n=1500, visits=3)
    assert len(fit(X, y).model_.schema.columns[-1].levels) == 1500


def test_new_rows_need_no_running_number():
    X, y = cases(np.random.default_rng(0), 600)
    model = RareClassifier("trees", n_jobs=1, random_state=0).fit(X.assign(day=np.arange(600) // 7), y, time="day")
    np.testing.assert_array_equal(model.score_samples(X), model.score_samples(X.assign(day=900)))


def test_a_word_among_a_few_recurring_numbers_is_a_category():
    X, y = cases(np.random.default_rng(0), 600)
    X["years"] = np.resize([*map(str, range(11)), "some", "some"], 600)
    assert "some" in fit(X, y).model_.schema.columns[-1].levels


def test_a_given_time_keeps_its_hour_and_loses_its_running_date():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(90 * 86_400, size=2000), "s")
    X, y = pd.DataFrame({"when": when, "noise": rng.normal(size=2000)}), (when.hour < 3) & (rng.random(2000) < 0.8)
    model = RareClassifier("trees", n_jobs=1, random_state=0).fit(X, y, time=X["when"])
    assert model.assess().figures["roc_auc"].value > 0.95
    next_year = X.assign(when=X["when"] + pd.Timedelta(weeks=52))
    assert np.mean(model.predict(next_year) == model.predict(X)) > 0.995
