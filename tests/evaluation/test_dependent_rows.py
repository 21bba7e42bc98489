"""`compare` prepares its rows as `fit` does."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from rarerank import History, RareClassifier, RareRankError, cli, compare
from rarerank.evaluation.catalogue import Method

QUICK = {"cv": 3, "repeats": 1, "n_jobs": 1}


def area(result, name):
    return result.methods[name].estimates["roc_auc"].mean


def noise(n_rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, 3)), columns=["a", "b", "c"])


def visits():
    """Patients who come six times with the same age and height. Their labels are noise."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(200), 6)
    table = noise(1200).assign(age=rng.uniform(20, 90, 200)[patient], height=rng.normal(170, 9, 200)[patient])
    return table, (rng.random(200) < 0.15)[patient]


def payments():
    """A card that was once hit is hit again for a while. The row itself says nothing."""
    rng = np.random.default_rng(0)
    card, day = rng.integers(150, size=4000), np.sort(rng.uniform(0, 200, 4000))
    since_theft = day - rng.uniform(-30, 200, 150)[card]
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(day.round(3), "D")
    return noise(4000).assign(when=when, card=card.astype(str)), (since_theft > 0) & (since_theft < 30)


@pytest.mark.parametrize("container", [pd.DataFrame.copy, pl.from_pandas, pd.DataFrame.to_numpy])
@pytest.mark.parametrize("copies", [1, 4])
def test_no_method_learns_from_a_row_id(container, copies):
    rows = np.r_[np.tile(np.arange(60), copies), 60:600]
    table = container(noise(600).assign(row_id=np.arange(600)).iloc[rows])
    picker = make_pipeline(make_column_transformer(("passthrough", [0, 3])), DecisionTreeClassifier())
    methods = {"tree": "tree", "picker": picker, "raw": Method(DecisionTreeClassifier(), encode=False)}
    result = compare(table, rows < 60, methods, **QUICK)
    assert all(area(result, name) < 0.62 for name in methods) and not result.beats_chance
    assert len(result.identifiers) == 1 and "looks like an identifier" in result.verdict


def test_repeats_of_a_case_are_found_and_named_as_in_fit():
    table, y = visits()
    result = compare(table, y, ["tree"], **QUICK)
    sentence = RareClassifier("svm", cv=2).fit(table, y).model_.dependence.sentence
    assert area(result, "tree") < 0.62 and sentence and sentence in result.verdict
    declared = compare(table, y, ["tree"], independent=True, **QUICK)
    assert area(declared, "tree") > 0.7 and not declared.notes


def test_a_clock_is_found_and_its_splits_are_not_repeated():
    day = np.repeat(np.arange(150), 10)
    table = noise(1500).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"))
    y = (np.random.default_rng(1).random(150) < 0.15)[day]
    result = compare(table, y, ["tree"], cv=3, n_jobs=1)
    assert result.dependence.clock == "day" and result.n_splits == 3 and area(result, "tree") < 0.65
    with pytest.raises(RareRankError, match=r"can be repeated.*is a clock"):
        compare(table, y, ["tree"], repeats=2)


def test_every_method_gets_the_history(tmp_path, capsys):
    table, y = payments()
    history = History(time="when", entities=["card"], label_delay="1d")
    labels = pd.Series(y.astype(float)).mask(table["when"] > "2024-07-10")
    result = compare(table, labels, {"line": "logistic", "ours": RareClassifier("svm")}, history=history, **QUICK)
    assert area(result, "line") > 0.8 and area(result, "ours") > 0.8 and labels[result.rows].notna().all()
    assert (labels[result.rows] == result.positive).all()

    table.assign(fraud=labels).to_csv(path := tmp_path / "log.csv", index=False)
    options = "-t fraud --time when --entity card --label-delay 1d --methods logistic --folds 3 --jobs 1 --json"
    assert cli.run(["compare", str(path), "--checkpoint", str(tmp_path / "kept"), *options.split()]) == 0
    found = json.loads(capsys.readouterr().out)["methods"]["logistic"]["roc_auc"]["mean"]
    assert found == pytest.approx(area(result, "line"), abs=0.02)


def test_every_method_reads_free_text():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.15
    vocabulary = ["".join(rng.choice(list("abcdefghij"), 5)) for _ in range(80)]
    notes = [" ".join([*rng.choice(vocabulary, 8), "smoke" if rare else "routine"]) for rare in y]
    result = compare(noise(400).assign(note=notes), y, {"line": "logistic", "ours": RareClassifier("svm")}, **QUICK)
    assert area(result, "line") > 0.95 and area(result, "ours") > 0.95


def test_a_path_gives_the_same_scores_as_its_frame(blobs, tmp_path):
    spelt = [f"${value:,.2f}" for value in 1000 * blobs[0][:, 0]]
    table = noise(300).round(3).assign(amount=spelt, label=np.where(blobs[1], "fraud", "ok"))
    table.to_csv(path := tmp_path / "claims.csv", index=False)
    from_path, from_frame = (compare(one, "label", ["logistic"], **QUICK) for one in (path, pd.read_csv(path)))
    assert from_path.positive_label == "fraud" and area(from_path, "logistic") > 0.7
    assert_allclose(from_path.methods["logistic"].scores, from_frame.methods["logistic"].scores)


def test_a_constrained_model_or_one_with_an_amount_can_be_compared(blobs):
    table = pd.DataFrame(blobs[0], columns=["a", "b", "c"]).assign(amount=np.arange(300) + 1)
    ours = RareClassifier("trees", monotone={"a": 1}, amount="amount")
    result = compare(table, blobs[1], {"ours": ours}, **QUICK)
    assert area(result, "ours") > 0.8 and not result.identifiers


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goal": "review_cost=2"}, "not money"),
        ({"methods": {"ours": RareClassifier(history=History("when"))}}, "Give the history to compare itself"),
        ({"history": "when"}, "must be a History"),
        ({"history": History("then")}, "names 'then'"),
        ({"y": pd.Series(np.arange(300) % 8 == 0).sample(frac=1, random_state=0)}, "order"),
    ],
)
def test_what_compare_cannot_do_is_refused(settings, message):
    with pytest.raises(RareRankError, match=message):
        compare(**{"X": noise(300), "y": np.arange(300) % 8 == 0, "methods": "svm"} | QUICK | settings)
