import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import rarerank
from rarerank import RareClassifier, RareRankError
from rarerank.metrics import column_warnings
from rarerank.metrics.notes import leading_columns


def table(seed):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame({"amount": rng.normal(size=800), "other": rng.normal(size=800)})
    return X, np.where(X["amount"].to_numpy() + 0.5 * rng.normal(size=800) > 1.4, "fraud", "ok")


def fit(X, y):
    return RareClassifier("trees", n_jobs=1, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def fitted():
    return fit(*table(0))


def test_new_rows_are_assessed_as_they_are_predicted(fitted):
    X, y = table(1)
    found, weights = fitted.assess(X, y, np.arange(800)), {"sample_weight": np.arange(800)}
    area = metrics.average_precision_score(y == "fraud", fitted.predict_proba(X)[:, 0], **weights)
    assert found.figures["average_precision"].value == pytest.approx(area)
    f1 = metrics.f1_score(y, fitted.predict(X), pos_label="fraud", **weights)
    assert found.figures["f1"].value == pytest.approx(f1)


def test_bad_calls_are_refused(fitted):
    X, y = table(1)
    for arguments, words in (((X,), "both X and y"), ((X, y[:5]), "5 labels"), ((X, ["scam"] * 800), "'scam'")):
        with pytest.raises(RareRankError, match=words):
            fitted.assess(*arguments)


def test_a_saved_model_is_assessed_alike_and_without_scikit_learn(fitted, tmp_path):
    fitted.save(tmp_path / "m")
    assert rarerank.load(tmp_path / "m").assess().to_dict() == fitted.assess().to_dict()
    code = (
        "import sys; from rarerank.report import write_model_report;"
        "from rarerank.model.file import load_model;"
        "write_model_report('r.html', load_model('m')); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_a_fit_on_noise_says_so(fitted):
    assert "no better than chance" in fit(table(0)[0], table(1)[1]).assess().verdict
    assert "chance" not in fitted.assess().verdict


def test_notes_name_leading_columns_leaks_and_identifiers(fitted):
    assert leading_columns(fitted.model_)[0][0] == "amount" and not column_warnings(fitted.model_)
    X, y = table(0)
    X = X.with_columns(refunded=y == "fraud", claim=np.char.add("C", np.arange(800).astype(str)))
    leak, identifier = column_warnings(fit(X, y).model_)
    assert "'refunded'" in leak and "leak" in leak
    assert "'claim'" in identifier and "identifier" in identifier
