"""Any table gives the same schema, notes and scores from a file and from every kind of frame."""

import json
import multiprocessing
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from naive.claims import fraud
from numpy.testing import assert_allclose, assert_array_equal

from rarerank import RareClassifier, RareRankError, RareRankWarning, TableFile, load
from rarerank.cli import run
from rarerank.data.sources import labelled

N_ROWS = 200


def _moments(rng):
    return pd.Series(pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(0, 10**9, N_ROWS), unit="s"))


# For each sort of column: its typed values, and how a file spells one of them.
SORTS = {
    "float": (lambda rng: rng.normal(size=N_ROWS).round(4), str),
    "count": (lambda rng: rng.poisson(3, N_ROWS), str),
    "money": (lambda rng: rng.integers(10**7, size=N_ROWS) / 100, "${:,.2f}".format),
    "grouped": (lambda rng: rng.integers(10**7, size=N_ROWS) / 100, "{:,.2f}".format),
    "percent": (lambda rng: rng.integers(1000, size=N_ROWS) / 10, "{}%".format),
    "flag": (lambda rng: rng.random(N_ROWS) < 0.3, str),
    "level": (lambda rng: rng.choice(["north", "South", " south", "é", "a,b", "?"], N_ROWS), str),
    "masked": (lambda rng: rng.choice(["017xx", "123xx", "950xx"], N_ROWS), str),
    "ref": (lambda rng: [f"R{row}" for row in rng.permutation(N_ROWS)], str),
    "moment": (_moments, pd.Timestamp.isoformat),
    "day": (lambda rng: _moments(rng).dt.normalize(), "{:%d/%m/%Y}".format),
    "sas": (lambda rng: _moments(rng).dt.normalize(), lambda day: f"{day:%d%b%Y}".upper()),
    "zoned": (lambda rng: _moments(rng).dt.tz_localize("UTC").dt.tz_convert("America/New_York"), str),
    "wait": (lambda rng: pd.to_timedelta(rng.integers(0, 10**6, N_ROWS), unit="s"), str),
    "account": (lambda rng: 4 * 10**18 + rng.integers(30, size=N_ROWS), str),
    "vector": (lambda rng: rng.normal(size=(N_ROWS, 3)).round(3).tolist(), str),
    "note": (
        lambda rng: [" ".join(rng.choice(["pump", "is", "leaking", "loud", "hot"], 5)) for _ in range(N_ROWS)],
        str,
    ),
    "empty": (lambda rng: np.full(N_ROWS, np.nan), str),
}


def random_table(seed):
    """The typed table, and the same as a CSV file spells it."""
    rng = np.random.default_rng(seed)
    typed = pd.DataFrame({"x": rng.normal(size=N_ROWS).round(4)})
    typed["label"] = np.where(typed["x"] + rng.normal(size=N_ROWS) > 1.3, "fraud", "ok")
    spelt = typed.copy()
    for sort in np.roll(list(SORTS), 6 * seed)[:6].tolist() + rng.choice(list(SORTS), 2).tolist():
        draw, spell = SORTS[sort]
        values = pd.Series(draw(rng))
        typed[sort] = values if sort == "account" else values.where(rng.random(N_ROWS) > rng.choice([0, 0.1]))
        spelt[sort] = typed[sort].map(spell, na_action="ignore")
    return typed, spelt


def described(model):
    return [(column.name, column.kind, column.levels, column.origin, column.zone) for column in model.schema.columns]


def said(job):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        return job(), {str(one.message) for one in seen if issubclass(one.category, RareRankWarning)}


@pytest.mark.parametrize("seed", range(4))
def test_a_table_gives_one_answer_however_it_arrives(seed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    typed, spelt = random_table(seed)
    spelt.to_csv("t.csv", index=False)
    assert run(["fit", "t.csv", "-t", "label", "--ranker", "svm", "--jobs", "1", "--json", "-o", "m"]) == 0
    out, err = capsys.readouterr()
    notes = {line.removeprefix("Warning: ") for line in err.splitlines() if line.startswith("Warning: ")}
    assert run(["predict", "m", "t.csv", "-o", "out.parquet"]) == 0
    expected, from_file = pl.read_parquet("out.parquet")["probability"], load("m")
    tables = [
        Path("t.csv"),
        typed,
        pd.read_csv("t.csv", float_precision="round_trip"),
        pd.read_csv("t.csv", dtype=str),
        pl.from_pandas(typed),
        pl.scan_csv("t.csv"),
        pa.table(typed),
    ]
    for table in tables:
        model, own_notes = said(lambda table=table: RareClassifier("svm", n_jobs=1, random_state=0).fit(table, "label"))
        assert described(model.model_) == described(from_file.model_)
        assert own_notes == notes
        assert model.assess().to_dict()["figures"] == json.loads(out)["figures"]
        assert_array_equal(model.predict_proba(table)[:, 0], expected)
        assert_array_equal(from_file.predict_proba(table)[:, 0], expected)
    for rows in (typed[:3], spelt[:3], typed[:1].to_dict("records")[0], spelt[:3].to_dict("records")):
        scores = from_file.predict_proba(rows)[:, 0]
        assert_allclose(scores, expected[: len(scores)], rtol=1e-12)


def test_a_model_remembers_how_its_file_was_read(quick, fitted, tmp_path):
    model, table, y = fitted
    path = tmp_path / "t.csv"
    path.write_text("a;b;c;d;e;f;g\n" + table.assign(y=y, z=1).to_csv(index=False, sep=";", decimal=","))
    other = quick().fit(TableFile(path, header_row=2, drop="z"), "y")
    assert_array_equal(other.predict(path), model.predict(table))
    assert other.assess(path, "y").figures == model.assess(table, y).figures
    assert other.explain(path).shape == table.shape


@pytest.mark.parametrize("side", [{}, {"sample_weight": "w", "groups": "g"}])
def test_a_file_too_large_to_keep_gives_the_same_model(quick, fitted, tmp_path, monkeypatch, side):
    _, table, y = fitted
    table.assign(y=y, w=np.arange(400) % 3 + 1, g=np.arange(400) // 2).to_csv(path := tmp_path / "t.csv", index=False)
    expected = quick().fit(path, "y", **side).predict_proba(path)
    monkeypatch.setattr(labelled, "SETTINGS", replace(labelled.SETTINGS, kept_bytes=0))
    assert_array_equal(quick().fit(path, "y", **side).predict_proba(path), expected)


def test_python_notes_leaks_identifiers_and_drift(quick):
    table, y = fraud()
    table = table.assign(ref=[f"R{row}" for row in range(400)], region=table.region.replace("a", "None"))
    _, notes = said(lambda: quick().fit(table.assign(label=y), y))
    assert "'label' nearly gives the label away" in str(notes) and "'ref' looks like an identifier" in str(notes)
    with pytest.warns(RareRankWarning, match="Drift.*'region'"):
        quick().fit(table, y).predict(table.assign(region=np.nan))


def test_columns_that_the_model_ignores_never_block_scoring(quick, fitted):
    model, table, y = fitted
    other = quick().fit(table.assign(note=np.nan, one=1), y)
    for new in (table, table.assign(note="called back", one=[["a list"]] * len(table))):
        assert_array_equal(other.predict_proba(new), model.predict_proba(table))


def test_arguments_whose_index_is_in_another_order_are_refused(quick, fitted):
    model, table, y = fitted
    y, shuffled = pd.Series(y), table.sample(frac=1, random_state=0)
    for job in (quick().fit, model.assess, model.score, lambda X, y: quick().fit(X, y[X.index], groups=y)):
        with pytest.raises(RareRankError, match="same index in another order"):
            job(shuffled, y)
    assert model.score(shuffled, y[shuffled.index]) == model.score(table, y.set_axis(y.index + 1000))


def test_a_query_of_unstable_order_is_not_paired_by_position(quick, fitted):
    model, table, y = fitted
    rows = pl.from_pandas(table).with_row_index().lazy()
    half_sorted = pl.concat([rows.head(9).sort("index"), rows.slice(9).unique()])
    jobs = [partial(quick().fit, y=y), model.predict, model.reasons, partial(model.assess, y=y)]
    for query in (rows.join(rows.select("index"), on="index"), rows.group_by("index").first(), half_sorted):
        for job in (*jobs, partial(quick().fit_pairs, winners=[0], losers=[1])):
            with pytest.raises(RareRankError, match="order can change"):
                job(query)
        assert_array_equal(model.predict(query.sort("index")), model.predict(table))


def test_shap_may_clear_the_names(fitted):
    model, table, _ = fitted
    model.feature_names_in_ = None
    assert list(model.feature_names_in_) == list(table.columns)


@pytest.mark.parametrize("marked", [1, True, "x"])
def test_blank_labels_can_count_as_negatives(quick, fitted, tmp_path, marked):
    model, table, y = fitted
    table = table.assign(y=pd.Series([marked if label == "fraud" else None for label in y], dtype=object))
    table.to_csv(tmp_path / "t.csv", index=False)
    for given in (table, tmp_path / "t.csv"):
        with pytest.raises(RareRankError, match="negative"):
            quick().fit(given, "y")
        with pytest.warns(RareRankWarning, match="blank as negatives.*precision"):
            other = quick().fit(given, "y", unlabelled="negative")
        assert_array_equal(other.predict(table) == marked, model.predict(table) == "fraud")


def test_dropping_unlabelled_rows_says_what_is_flagged_among_them(quick, fitted, tmp_path):
    _, table, y = fitted
    table = table.assign(y=pd.Series(y).where(np.arange(400) % 4 > 0))
    table.to_csv(tmp_path / "t.csv", index=False)
    for given in (table, tmp_path / "t.csv"):
        model, notes = said(lambda given=given: quick().fit(given, "y", unlabelled="drop"))
        flagged = np.mean(model.predict(table[::4]) == "fraud")
        assert "only the 300 rows with a label, 75.0%" in str(notes) and f"{flagged:.1%} of the 100" in str(notes)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, pl.from_pandas])
def test_a_forked_worker_answers(quick, fitted, convert):
    model, table, y = fitted
    expected, table, context = model.predict(pl.from_pandas(table)), convert(table), multiprocessing.get_context("fork")
    (receiver, sender), spelt = context.Pipe(), fitted[1].assign(amount="1,234.5")

    def work():
        answer = model.predict(table)
        with pytest.raises(RareRankError, match="forked"):
            model.predict(spelt)
        sender.send((answer, quick().fit(fitted[1], y).predict(table)))

    worker = context.Process(target=work)
    worker.start()
    try:
        assert receiver.poll(60)
        answer = receiver.recv()
    finally:
        worker.kill()
    assert_array_equal(answer, [expected, expected])
