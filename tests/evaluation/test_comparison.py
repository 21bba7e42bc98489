import json
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib.externals.loky.process_executor import TerminatedWorkerError
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from rarerank import RareClassifier, RareRankError, RareRankWarning, compare
from rarerank.evaluation import schedule
from rarerank.evaluation.catalogue import CLASSIFIERS, REMEDIES, Method, named_method
from rarerank.evaluation.correlations import correlate
from rarerank.remedies.members import configured

QUICK = {"cv": 3, "repeats": 1, "n_jobs": 1}
BAYES = {"bayes": GaussianNB()}


class Spy(GaussianNB):
    """Notes the first column of the rows that it trains on and then scores."""

    seen: ClassVar = []

    def fit(self, X, y):
        self.trained_on_ = X[:, 0]
        return super().fit(X, y)

    def predict_proba(self, X):
        self.seen.append((self.trained_on_, X[:, 0]))
        return super().predict_proba(X)


def spied_splits(X, y, **settings):
    Spy.seen.clear()
    compare(X, y, {"spy": Method(Spy(), encode=False)}, **QUICK | settings)
    assert len(Spy.seen) >= 6
    return list(Spy.seen)


def test_figures_equal_scikit_learns(blobs):
    cv = StratifiedKFold(4)
    found = compare(*blobs, {"bayes": Method(GaussianNB(), encode=False)}, cv=cv, n_jobs=1).methods["bayes"]
    names = {
        "f1_default": "f1",
        "average_precision": "average_precision",
        "roc_auc": "roc_auc",
        "brier": "neg_brier_score",
    }
    expected = cross_validate(GaussianNB(), *blobs, cv=cv, scoring=names)
    for name in names:
        assert_allclose(found.values[name], abs(expected[f"test_{name}"]))
    for split, (_, test) in enumerate(cv.split(*blobs)):
        y, flagged = blobs[1][test], found.flagged[test]
        assert found.values["f1"][split] == pytest.approx(metrics.f1_score(y, flagged))
        assert found.values["gmean"][split] == pytest.approx(
            metrics.recall_score(y, flagged, average=None).prod() ** 0.5
        )


def test_the_result_names_the_winner_the_ties_and_the_failures(blobs):
    methods = {"chance": DummyClassifier(), "broken": LogisticRegression(C=-1), "svm": "svm", "twin": "svm"}
    result = compare(*blobs, methods, n_jobs=1)
    assert (result.winner, result.ties, list(result.methods)) == ("svm", ["twin"], ["svm", "twin", "chance"])
    assert "'C' parameter" in result.failures["broken"]
    assert "ahead of chance" in result.verdict and "failed: broken" in result.verdict and result.beats_chance
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["methods"]["svm"]["f1"]["mean"] > 0.5
    assert "broken failed" in str(result) and "chance" not in result.best("brier")
    svm = result.methods["svm"]
    assert not svm.has_probabilities and svm.probabilities.mean() == pytest.approx(blobs[1].mean(), abs=0.03)
    assert_array_equal(result.rows, np.arange(300))
    assert metrics.roc_auc_score(result.positive, svm.scores) > 0.9


def test_tuning_rescues_a_classifier_with_a_bad_default_cut(blobs):
    result = compare(*blobs, {"timid": LogisticRegression(C=1e-3), "moved": "threshold"}, base="logistic", **QUICK)
    timid, moved = (result.methods[name].estimates for name in ("timid", "moved"))
    assert timid["f1_default"].mean == 0 and timid["f1"].mean > 0.6
    assert moved["f1_default"] == moved["f1"]


@pytest.mark.parametrize(
    ("goal", "metric", "figure", "wanted"),
    [
        ("top=30%", "average_precision", "flag_rate", 0.3),
        ("recall>=0.9", "average_precision", "recall", 0.9),
        ("probability>0.5", "average_precision", "flag_rate", 0.1),
        ("gmean", "gmean", "gmean", 0.85),
    ],
)
def test_the_goal_sets_the_cut_and_the_deciding_figure(blobs, goal, metric, figure, wanted):
    result = compare(*blobs, "ranksvm", goal=goal, **QUICK)
    assert result.metric == metric
    assert result.methods["ranksvm"].estimates[figure].mean == pytest.approx(wanted, abs=0.08)


def test_an_unreachable_goal_flags_nothing_and_says_so(blobs):
    chance = compare(*blobs, {"chance": DummyClassifier()}, goal="precision>=0.9", **QUICK).methods["chance"]
    assert not chance.flagged.any() and "no cut met the goal" in chance.notes[0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*CLASSIFIERS, *REMEDIES, "smote+ranksvm", "weights+adaboost", "easyensemble+ranksvm"])
def test_every_name_learns(blobs, name):
    if name in ("lightgbm", "xgboost", "catboost"):
        pytest.importorskip(name)
    X, y = blobs
    small = configured(named_method(name).estimator, n_estimators=5, max_iter=30)
    if name == "easyensemble":
        small.set_params(n_estimators=1)
    if name == "catboost":
        small.set_params(iterations=5)
    halves = [(np.arange(150), np.arange(150, 300)), (np.arange(150, 300), np.arange(150))]
    result = compare(X + y[:, None], y, {name: small}, cv=halves, n_jobs=1)
    assert result.methods[name].estimates["roc_auc"].mean > 0.8


def test_oversampling_noise_stays_at_chance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 5)), rng.permutation(1000) < 50
    result = compare(X, y, ["oversample", "smote"], base=KNeighborsClassifier(), **QUICK)
    assert all(abs(method.estimates["roc_auc"].mean - 0.5) < 0.1 for method in result.methods.values())
    assert "No method is shown to rank better than chance" in result.verdict


def test_copied_rows_stay_on_one_side(blobs):
    X, y = np.tile(blobs[0], (2, 1)), np.tile(blobs[1], 2)
    for groups in (None, np.arange(600)):
        assert not any(np.isin(scored, trained).any() for trained, scored in spied_splits(X, y, groups=groups))


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_govern_outer_and_inner_splits(blobs, cv):
    X, y = blobs
    X[:, 0] = np.arange(300) % 37
    groups = [f"customer {number}" for number in X[:, 0]]
    assert not any(np.isin(scored, trained).any() for trained, scored in spied_splits(X, y, groups=groups, cv=cv))


@pytest.mark.parametrize("settings", [{"time": np.arange(300)}, {"cv": TimeSeriesSplit(3)}])
def test_time_governs_outer_and_inner_splits(blobs, settings):
    X, y = blobs
    X[:, 0] = np.arange(300) / 7
    assert all(trained.max() < scored.min() for trained, scored in spied_splits(X, y, **settings))


def test_containers_and_label_codings_agree(blobs):
    X, y = blobs
    codes = ["250", "410"] * 149 + ["V57", None]
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).astype("Float64").assign(code=pd.Categorical(codes))
    frame.loc[::9, "a"] = pd.NA
    results = [
        compare(frame, y, "smote+svm", **QUICK),
        compare(pl.from_pandas(frame), np.where(y, "fraud", "ok"), "smote+svm", **QUICK),
        compare(frame, np.where(y, "z", np.resize(["x", "y", "y"], 300)), "smote+svm", pos_label="z", **QUICK),
    ]
    assert [result.positive_label for result in results] == [1, "fraud", "z"]
    for result in results[1:]:
        assert_allclose(result.methods["smote+svm"].scores, results[0].methods["smote+svm"].scores)
    dense, thin = (compare(table, y, BAYES, **QUICK).methods["bayes"] for table in (X, sparse.csr_array(X)))
    assert_allclose(dense.scores, thin.scores)


def test_a_pipeline_that_picks_columns_gets_the_table_as_it_is(blobs):
    frame = pd.DataFrame(blobs[0], columns=["a", "b", "c"])
    own = make_pipeline(make_column_transformer(("passthrough", ["b", "c"])), GaussianNB())
    assert compare(frame, blobs[1], {"own": own}, **QUICK).beats_chance


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_any_backend_gives_the_same_scores(blobs, backend, request):
    if backend == "dask":
        client = pytest.importorskip("distributed").Client(processes=False, n_workers=1, dashboard_address=None)
        request.addfinalizer(client.close)
    serial = compare(*blobs, ["smote+tree"], **QUICK)
    with joblib.parallel_config(backend):
        parallel = compare(*blobs, ["smote+tree"], **QUICK | {"n_jobs": 2})
    assert_array_equal(serial.methods["smote+tree"].scores, parallel.methods["smote+tree"].scores)


def test_a_method_that_kills_its_worker_loses_no_other(blobs, monkeypatch):
    def run(task, *arguments, real=schedule._run):
        if task[0] == "fatal":
            raise TerminatedWorkerError  # what joblib raises; really restarting workers takes many seconds
        return real(task, *arguments)

    monkeypatch.setattr(schedule, "_run", run)
    result = compare(*blobs, {"before": "svm", "fatal": "svm", "after": "svm"}, **QUICK)
    assert "process died" in result.failures["fatal"] and list(result.methods) == ["before", "after"]


@pytest.mark.filterwarnings("error::rarerank.RareRankWarning")
def test_every_method_sees_letter_case_that_tells_the_classes_apart():
    table = pd.DataFrame({"genotype": np.repeat(["aa", "Aa", "AA"], [60, 120, 120])})
    table["age"] = np.random.default_rng(0).normal(size=300)
    result = compare(table, np.arange(300) < 60, ["logistic"], **QUICK)
    assert result.methods["logistic"].estimates["roc_auc"].mean == 1 and result.difficulty.overlap < 0.05
    with pytest.raises(RareRankError, match="Unknown metric 'auc'"):
        result.best("auc")


def test_a_precision_out_of_reach_fails_no_method():
    X, y = np.tile(np.random.default_rng(0).normal(size=(30, 2)), (5, 1)), np.arange(150) < 30
    folds = [(np.flatnonzero(np.arange(150) % 3 != k), np.arange(k, 150, 3)) for k in range(3)]
    result = compare(X, y, ["ranksvm", "svm"], goal="precision>=0.9", cv=folds, n_jobs=1)
    assert not result.failures and result.methods["ranksvm"].estimates["flag_rate"].mean == 0


def test_few_positives_shrink_the_folds_and_smote_says_what_it_needs(blobs):
    with pytest.warns(RareRankWarning, match="4 folds instead of 5"):
        result = compare(blobs[0], np.arange(300) < 4, ["weights", "smote"], repeats=1, n_jobs=1)
    assert result.n_splits == 4 and "needs 6" in result.failures["smote"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["smote+svn"]}, "Unknown method 'smote\\+svn'"),
        ({"methods": ["svm+smote"]}, "Unknown method"),
        ({"methods": []}, "no methods"),
        ({"methods": [GaussianNB()]}, "list of names, or a dict"),
        ({"methods": {"bayes": GaussianNB}}, "must be a scikit-learn classifier"),
        ({"methods": {"line": LinearRegression()}}, "must be a scikit-learn classifier"),
        ({"base": "svn"}, "Unknown method 'svn'"),
        ({"base": GaussianNB}, "base, unless"),
        ({"cv": KFold(3), "repeats": 2}, "can be repeated"),
        ({"time": np.arange(300), "repeats": 2}, "can be repeated"),
        ({"methods": {"broken": LogisticRegression(C=-1)}}, "Every method failed. broken"),
        ({"y": np.arange(300) < 2}, "2 of the 300 rows are positive"),
        ({"y": np.arange(300) % 3}, "name the positive one"),
        ({"y": [None, *[0, 1] * 149, 0]}, "1 of the labels are blank"),
        ({"cv": KFold(3), "groups": np.arange(300) % 7}, "one group on both sides"),
        ({"repeats": 0}, "repeats must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(blobs, settings, message):
    with pytest.raises(RareRankError, match=message):
        compare(**{"X": blobs[0], "y": blobs[1], "methods": BAYES} | QUICK | settings)


def test_across_tables_overlap_explains_f1(blobs):
    X, y = blobs
    results = [compare(X + shift * y[:, None], y, BAYES, **QUICK) for shift in (-1, 0, 2)]
    found = correlate(results)
    assert (found.with_overlap, found.with_imbalance_ratio) == ({"bayes": -1}, {"bayes": None})
    assert json.dumps(found.to_dict(), allow_nan=False)
    with pytest.raises(RareRankError, match="at least 3 tables"):
        correlate(results[:2])


def test_pandas_output_from_transformers_changes_nothing(blobs):
    table = pd.DataFrame(blobs[0], columns=["a", "b", "c"]).assign(shop=["north", "south", None] * 100)
    by_name = make_column_transformer(("passthrough", ["b", "c"]), verbose_feature_names_out=False)
    chained = make_pipeline(by_name, make_column_transformer(("passthrough", ["c"])), GaussianNB())
    plain = compare(table, blobs[1], ["smote+svm"], **QUICK)
    with config_context(transform_output="pandas"), joblib.parallel_config("threading"):
        result = compare(table, blobs[1], {"smote+svm": "smote+svm", "chained": chained}, **QUICK | {"n_jobs": 2})
        foreign = RareClassifier(GaussianNB(), cv=2).fit(table, blobs[1])
        assert foreign.predict_proba(table).shape == (300, 2)
    assert not result.failures
    assert_allclose(result.methods["smote+svm"].scores, plain.methods["smote+svm"].scores)


def test_rarerank_is_fitted_once_a_split_and_tuned_on_its_own_held_out_rows(blobs, monkeypatch):
    fits, real = [], RareClassifier.fit
    monkeypatch.setattr(RareClassifier, "fit", lambda self, X, y: fits.append(len(y)) or real(self, X, y))
    result = compare(*blobs, {"ours": RareClassifier("svm")}, goal="top=30%", **QUICK).methods["ours"]
    assert fits == [200] * 3
    assert result.estimates["flag_rate"].mean == pytest.approx(0.3, abs=0.05)
