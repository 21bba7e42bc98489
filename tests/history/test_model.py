"""A model with a history, from fit to live scoring."""

import json
import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from logs import payments, related_tables
from safetensors.numpy import load_file
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rarerank import History, RareClassifier, RareRankError, RareRankWarning, Related, load

pytestmark = pytest.mark.filterwarnings("ignore:Drift")
LOG, Y = payments()
ALARMS, SHOPS = related_tables()
RELATED = {"alarms": Related(ALARMS, on="shop", time="at"), "shops": Related(SHOPS, on="shop")}
CUT = int(LOG.when.searchsorted(LOG.when[2200]))
OLD, NEW = LOG[:CUT], LOG[CUT:]
HISTORY = History("when", ["card", "shop"], label_delay="1d")


def fit(log=OLD, y=Y[:CUT], history=HISTORY, related=None, **options):
    return RareClassifier("trees", history=history, cv=2, random_state=0, **options).fit(log, y, related=related)


def risk(model, rows=NEW):
    return np.asarray(model.predict_proba(rows))[:, 1]


@pytest.fixture(scope="module")
def model():
    return fit(related=RELATED)


@pytest.fixture(scope="module")
def backtest(model):
    return risk(model.with_past(LOG, Y, RELATED))


def test_history_finds_what_the_rows_alone_hide(model, backtest):
    flat = RareClassifier("trees", cv=2, random_state=0).fit(OLD, Y[:CUT], time=OLD.when)
    assert average_precision_score(Y[CUT:], backtest) > 0.7 > 0.4 > average_precision_score(Y[CUT:], risk(flat))
    names = list(model.explain(NEW).columns)
    assert "card" not in names and "town in shops" in names
    assert any(name.startswith("amount over the usual of this card") for name in names)


def test_assess_is_a_backtest_in_which_the_new_labels_ripen(model, backtest):
    figure = model.assess(NEW, Y[CUT:]).figures["average_precision"].value
    assert figure == pytest.approx(average_precision_score(Y[CUT:], backtest))


def test_noise_is_not_learnt_from_the_labels_of_a_rows_own_moment():
    log = LOG.assign(when=LOG.when.dt.floor("D"))
    y = (np.random.default_rng(1).random((60, 40)) < 0.1)[log.when.dt.day_of_year - 1, log.shop].astype(int)
    known = fit(log[:CUT], y[:CUT], History("when", "shop", label_delay=0)).with_past(log, y)
    assert roc_auc_score(y[CUT:], risk(known, log[CUT:])) < 0.6


@pytest.mark.parametrize("labels_wait", [False, True])
def test_live_scores_equal_the_backtests(labels_wait, model, backtest):
    early = ALARMS["at"] <= OLD.when.max()
    live = model.with_past(OLD, Y[:CUT], RELATED | {"alarms": Related(ALARMS[early], "shop", "at")}).live()
    for alarm in ALARMS[~early].to_dict("records"):
        live.add("alarms", alarm)
    scores, waiting = [], []
    for event, label in zip(NEW[:200].to_dict("records"), Y[CUT:], strict=False):
        while waiting and (not labels_wait or waiting[0][0]["when"] + timedelta(days=1) <= event["when"]):
            live.label(*waiting.pop(0))
        scores.append(live.score(event | {"when": event["when"].isoformat(), "shop": str(event["shop"])}))
        waiting.append((event, bool(label)))
    np.testing.assert_allclose(scores, backtest[:200], rtol=1e-9)


def test_a_late_event_sees_what_came_before_it_arrived_and_joins_at_its_own_time(model):
    first, late, last = (
        {"when": NEW.when.iloc[0] + timedelta(hours=hours), "card": "new", "shop": 3} for hours in (5, 2, 9)
    )
    first, late, last = first | {"amount": 10.0}, late | {"amount": 40.0}, last | {"amount": 90.0}
    live = model.live()
    live.score(first)
    live.score(first | {"when": first["when"] + timedelta(hours=1), "card": None})
    assert live.score(late) > 3 * model.live().score(late)  # It is four times the amount that arrived before it.
    in_order = pd.DataFrame([late, first, first | {"when": first["when"] + timedelta(hours=1), "card": None}, last])
    assert live.score(last) == pytest.approx(risk(model, in_order)[-1], rel=0.05)


def test_a_refused_event_leaves_no_trace(model):
    event, live = NEW.iloc[0].to_dict(), model.live()
    for bad, complaint in [({"when": None}, "no time"), ({"amount": "much"}, "not a number")]:
        with pytest.raises(RareRankError, match=complaint):
            live.score(event | bad)
    later = event | {"when": event["when"] + timedelta(hours=1)}
    assert live.score(later) == model.live().score(later)


def test_the_file_holds_no_entity_and_needs_a_past(model, backtest, tmp_path):
    model.save(tmp_path / "m")
    assert not set(json.dumps(json.loads(load_file(tmp_path / "m")["records"].tobytes())).split('"')) & set(LOG.card)
    loaded = load(tmp_path / "m")
    for call in (lambda: loaded.predict(NEW), loaded.live):
        with pytest.raises(RareRankError, match="with_past"):
            call()
    np.testing.assert_array_equal(risk(loaded.with_past(LOG, Y, RELATED)), backtest)
    np.testing.assert_array_equal(risk(pickle.loads(pickle.dumps(model))), risk(model))


def test_the_exported_graph_takes_the_widened_rows(model, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    from rarerank.export import onnx_inputs

    model.export(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    np.testing.assert_allclose(session.run(["probability"], onnx_inputs(model, model.widen(NEW)))[0], risk(model))


@pytest.mark.parametrize("kind", ["shuffled", "polars", "lazy", "dask", "file"])
def test_every_kind_of_table_gives_the_same_model(kind, backtest, tmp_path, request):
    if kind == "dask":
        client = pytest.importorskip("distributed").Client(processes=False, n_workers=1, dashboard_address=None)
        request.addfinalizer(client.close)

    def as_kind(table, name):
        if kind == "file":
            table.to_csv(tmp_path / name, index=False)
            return tmp_path / name
        if kind == "dask":
            return pytest.importorskip("dask.dataframe").from_pandas(table, 2)
        if kind == "shuffled":
            return table if table is NEW else table.sample(frac=1, random_state=0)
        return pl.from_pandas(table).lazy() if kind == "lazy" else pl.from_pandas(table)

    related = {name: Related(as_kind(one.table, f"{name}.csv"), one.on, one.time) for name, one in RELATED.items()}
    model = fit(as_kind(OLD.assign(y=Y[:CUT]), "old.csv"), "y", related=related)
    known = model.with_past(as_kind(LOG.assign(y=Y), "log.csv"), "y", related)
    np.testing.assert_allclose(risk(known, as_kind(NEW, "new.csv")), backtest, rtol=1e-9)


def test_rows_with_a_blank_label_are_history_only():
    y = np.where(Y == 1, "fraud", "ok").astype(object)
    y[CUT:] = None
    model = fit(LOG, y)
    assert model.model_.profile.level_counts.sum() == CUT and list(model.classes_) == ["fraud", "ok"]
    assert any(name.startswith("fraud rate of this shop") for name in model.feature_names_in_)
    pd.testing.assert_frame_equal(model.widen(NEW), model.with_past(OLD, y[:CUT]).widen(NEW))


def test_a_column_of_label_times_acts_as_the_delay_and_is_no_feature():
    log = OLD.assign(settled=OLD.when + timedelta(days=1))
    by_column = History("when", ["card", "shop"], label_time="settled").fit(log, Y[:CUT])
    pd.testing.assert_frame_equal(by_column.transform(OLD), clone(HISTORY).fit_transform(OLD, Y[:CUT]), atol=1e-5)
    assert "settled" not in by_column.past_.widen(log).columns and by_column.past_.plan.gap == pytest.approx(1)
    with pytest.raises(RareRankError, match=r"row 1 .*before its row"):
        by_column.with_past(log.assign(settled=log.when - timedelta(days=1)), Y[:CUT])


def test_without_a_delay_no_label_is_used_and_fit_says_what_one_might_add():
    with pytest.warns(RareRankWarning, match=r"no label delay .* from 0\.\d\d to about 0\.\d\d"):
        history = History("when", ["card", "shop"]).fit(OLD, Y[:CUT])
    pd.testing.assert_frame_equal(history.with_past(OLD).transform(NEW), history.transform(NEW))


def test_the_transformer_serves_another_model():
    steps = clone(HISTORY), SimpleImputer(), StandardScaler(), LogisticRegression()
    assert roc_auc_score(Y[:CUT], risk(make_pipeline(*steps).fit(OLD, Y[:CUT]), OLD)) > 0.9
    unsupervised = History("when", "card").fit(OLD)
    added = unsupervised.transform(NEW)
    assert list(added.columns) == list(unsupervised.get_feature_names_out()) and added.index.equals(NEW.index)
    assert list(added["rows of this card so far"]) == [
        ((LOG.card == row.card) & (LOG.when < row.when)).sum() for row in NEW.itertuples()
    ]


@pytest.mark.filterwarnings("ignore:Past labels")
def test_a_plain_table_learns_from_each_kind_of_result_before_its_date():
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"patient": np.arange(1500), "day": rng.integers(10, 300, 1500), "note": "seen"})
    y = (rng.random(1500) < 0.1).astype(int)
    tests = [("salt", -3, rng.normal(0, 9, 1500)), ("sugar", -5, rng.normal(3 * y, 1)), ("sugar", 0, 100.0 * y)]
    labs = pd.concat(visits[["patient"]].assign(test=name, day=visits.day + lag, value=v) for name, lag, v in tests)
    model = fit(visits, y, History("day"), {"labs": Related(labs, on="patient", time="day")})
    assert 0.7 < model.assess().figures["average_precision"].value < 0.97
    assert "sugar" in model.feature_names_in_[model.feature_importances_.argmax()]


def test_a_log_of_many_equal_rows_is_sampled_row_by_row():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"month": rng.integers(0, 12, 200_000), "line": rng.integers(0, 2, 200_000)})
    y = rng.random(len(log)) < np.where(log.month // 4 % 2 == log.line, 0.2, 0.01)
    names = History("month", "line", label_delay=1).fit(log, y).get_feature_names_out()
    assert any(name.startswith("positive rate of this line") for name in names)


def test_in_a_wide_log_the_telling_number_gets_a_history():
    noise = pd.DataFrame(np.random.default_rng(0).random((CUT, 30))).add_prefix("noise")
    names = clone(HISTORY).fit(pd.concat([noise, OLD], axis=1), Y[:CUT]).get_feature_names_out()
    assert any(name.startswith("amount over the usual of this card") for name in names)


def test_a_constraint_holds_through_the_history():
    known, row = fit(monotone={"amount": -1}), NEW[:1]
    assert (np.diff([risk(known, row.assign(amount=amount))[0] for amount in np.geomspace(1, 3000, 12)]) <= 0).all()


def test_a_past_that_is_too_short_or_too_old_is_named(model):
    with pytest.warns(RareRankWarning, match="too short: it starts"):
        model.with_past(OLD[-50:], Y[CUT - 50 : CUT], RELATED).predict(NEW[:20])
    with pytest.warns(RareRankWarning, match=r"too old: it ends 1\d days before"):
        model.predict(NEW[-20:])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"log": OLD.assign(when=OLD.when.mask(OLD.index == 7))}, "'when' of the log has no time in row 8"),
        ({"log": OLD.assign(when="soon")}, "must be numbers or dates"),
        ({"log": OLD.assign(when=OLD.when[0])}, "no row has a history"),
        ({"log": OLD.drop(columns="card")}, "no 'card' in the log"),
        ({"log": OLD[["shop", "amount"]].to_numpy()}, "by name"),
        ({"history": History("when", "card", label_delay=7)}, "needs a unit"),
        ({"history": History("when", "card", label_delay="7m")}, "Cannot read the label delay"),
        ({"history": History("when", "card", label_delay="-1d")}, "0 or more"),
        ({"history": History("amount", "card", label_delay="1d")}, "same units"),
        ({"history": History("when", "card", label_delay="9w")}, "take 63 days to be known"),
        ({"history": History("when", "when")}, "only one of"),
        ({"related": {"shops": SHOPS}}, "must name each table"),
        ({"related": {"shops": Related(pd.concat([SHOPS, SHOPS[4:5]]), "shop")}}, "shop '4' in rows 5 and 40"),
        ({"related": {"shops": Related(SHOPS, "card")}}, "no 'card' in the related table 'shops'"),
        ({"related": {"alarms": Related(ALARMS, "shop", "loudness")}}, "only one holds dates"),
        ({"related": {"alarms": Related(ALARMS.assign(at=ALARMS["at"].shift()), "shop", "at")}}, "no time in row 1"),
    ],
)
def test_bad_input_is_refused(change, complaint):
    with pytest.raises(RareRankError, match=complaint):
        fit(**change)


def test_an_incomplete_past_is_refused(model):
    for arguments, complaint in [
        ((LOG, Y), "related tables 'alarms', 'shops'"),
        ((LOG, None, RELATED), "uses past labels"),
        ((LOG, Y + 1, RELATED), "not among the classes"),
        ((LOG[:0], Y[:0], RELATED), "no rows"),
    ]:
        with pytest.raises(RareRankError, match=complaint):
            model.with_past(*arguments)
