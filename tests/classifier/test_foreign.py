"""Other libraries' classifiers as the ranker."""

import pickle

import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as sampling_pipeline
from naive.claims import claims, fraud, rare_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rarerank import RankBoost, RareRankError

FOREIGN = [
    LogisticRegression(),
    LinearSVC(),
    Ridge(),
    DecisionTreeClassifier(min_samples_leaf=15),
    HistGradientBoostingClassifier(max_iter=10),
    RankBoost(5, estimator=DecisionTreeClassifier(max_depth=2)),
    sampling_pipeline(RandomOverSampler(), LogisticRegression()),
]


@pytest.mark.parametrize("ranker", FOREIGN, ids=lambda ranker: type(ranker).__name__)
def test_any_classifier_takes_a_messy_table_but_is_not_saved(quick, ranker, tmp_path):
    model, (new, truth) = quick(ranker, cv=2).fit(*fraud()), fraud(1)
    risk = model.predict_proba(new)[:, 0]
    assert roc_auc_score(truth == "fraud", risk) > 0.75
    for same in (new[new.columns[::-1]], pl.from_pandas(new)):
        assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(same)[:, 0], risk)
    assert model.predict(new[:0]).shape == (0,)
    assert "Looking for" in model._repr_mimebundle_()["text/html"]
    with pytest.raises(RareRankError, match="built-in ranker"):
        model.explain(new)
    with pytest.raises(RareRankError, match="joblib"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("column", ["note", 1])
def test_a_column_transformer_gets_every_column(quick, held_auc, column):
    table, y = fraud()
    table.insert(0, "id", range(400))
    table.insert(1, "note", [f"claim {row} looks {label}" for row, label in enumerate(y)])
    pipeline = make_pipeline(make_column_transformer((CountVectorizer(), column)), LogisticRegression())
    model = quick(pipeline, cv=2).fit(table, y)
    assert held_auc(model) == 1
    assert_array_equal(model.predict(table), y)


def test_a_plain_classifier_is_spared_the_identifier(quick):
    X, y = rare_table()
    numbered = np.column_stack([np.argsort(np.argsort(y)), X])
    with_id, without = (quick(LogisticRegression()).fit(table, y).predict_proba(table) for table in (numbered, X))
    assert_allclose(with_id, without)


def test_class_weights_keep_the_base_rate_and_the_order(quick):
    (X, y), (new, _) = rare_table(0, 20_000, share=0.02, signal=1), rare_table(1, 20_000)
    risk = quick(LogisticRegression(class_weight={0: 1, 1: 49})).fit(X, y).predict_proba(new)[:, 1]
    assert risk.mean() == pytest.approx(0.02, abs=0.003)
    assert (np.diff(risk[np.argsort(new[:, 0] - new[:, 1] / 2)].reshape(20, -1).mean(axis=1)) > 0).all()


@pytest.mark.parametrize(("common", "rare"), [("ok", "fraud"), (1, 0), (1, 2)])
def test_settings_for_each_class_follow_the_users_labels(quick, common, rare):
    X, y = rare_table()

    def scores(common, rare):
        sampler = RandomOverSampler(sampling_strategy={rare: 60})
        ranker = sampling_pipeline(sampler, LogisticRegression(class_weight={common: 1, rare: 9}))
        return quick(ranker, cv=2).fit(X, np.where(y, rare, common)).score_samples(X)

    assert_array_equal(scores(common, rare), scores(0, 1))


def test_oversampling_stays_inside_the_training_folds(quick, held_auc):
    X, y = rare_table(0, 1000, share=0.05, signal=0)
    model = quick(sampling_pipeline(RandomOverSampler(), KNeighborsClassifier())).fit(X, y)
    assert sorted(model.model_.held.rows) == list(range(1000))
    assert held_auc(model) < 0.62


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_pipelines_last_step_or_are_refused(quick, routing):
    X, y = rare_table()
    weights = 1 + 5 * y
    with config_context(enable_metadata_routing=routing):
        weighted, plain = (
            quick(make_pipeline(StandardScaler(), LogisticRegression()), cv=2).fit(X, y, given).model_.held.scores
            for given in (weights, None)
        )
        with pytest.raises(RareRankError, match="KNeighborsClassifier cannot take row weights"):
            quick(KNeighborsClassifier()).fit(X, y, weights)
    assert weighted.mean() > plain.mean() + 1


@pytest.mark.parametrize("ordinal", [False, True])
def test_more_than_two_classes(quick, ordinal):
    table, risk = claims()
    y = np.searchsorted([0.6, 0.88], risk)
    model = quick(LogisticRegression(), ordinal=ordinal, cv=2).fit(table, y)
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert model.score(table, y) > 0.65
