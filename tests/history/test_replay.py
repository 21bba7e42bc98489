"""The added columns equal a naive reference's, however the log is ordered, cut or stored."""

import math
import pickle
from dataclasses import replace
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive.history import statistic, visible

from rarerank.data.labels import Labels
from rarerank.data.schema import Column, Schema
from rarerank.history import spool, tables
from rarerank.history.past import Past
from rarerank.history.plan import EVERY_EVENT, LABELS, OUTCOME, RARE_ONLY, ROWS, Feature, Input, Measure, Plan
from rarerank.history.reading import key_hash, key_hashes, read_log
from rarerank.history.request import Related
from rarerank.history.settings import SETTINGS

pytestmark = pytest.mark.filterwarnings("ignore:The past is too")
KEYS = ("payer", "payee")
TYPES = {"when": pl.Int64, "payer": pl.String, "payee": pl.String, "amount": pl.Float64, "label": pl.Int64}
LINKS = [((), ()), ((0,), (0,)), ((0, 1), (0, 1)), ((0,), (1,)), ((0, 1), (1, 0))]
STATISTICS = [
    (ROWS, EVERY_EVENT, "total", 3.0, False),
    (ROWS, EVERY_EVENT, "since", None, False),
    (ROWS, EVERY_EVENT, "age", None, False),
    (ROWS, 0, "total", None, False),
    (ROWS, 0, "mean", 0.0, True),
    (ROWS, 0, "mean", 3.0, True),
    (ROWS, 0, "ratio", 3.0, True),
    (ROWS, 0, "difference", None, False),
    (ROWS, 0, "highest", None, False),
    (ROWS, 0, "lowest", None, False),
    (LABELS, OUTCOME, "rate", 4.0, False),
    (LABELS, OUTCOME, "mean", 2.0, True),
    (LABELS, RARE_ONLY, "since", None, False),
]
FEATURES = [Feature(stream, *link, *rest, 0.25) for link in LINKS for stream, *rest in STATISTICS]
FEATURES += [Feature(2, (0,), (1,), 0, "mean", 0.0, True), Feature(2, (0,), (1,), 1, "total", 3.0)]
names = st.sampled_from(["a", "b", "c", None])
row = st.fixed_dictionaries(
    {
        "when": st.integers(0, 12),
        "payer": names,
        "payee": names,
        "amount": st.sampled_from([0.1, 1.0, 2.5, 70.0, math.nan]),
        "label": st.sampled_from([0, 1, None]),
    }
)
logs, delays = st.lists(row, min_size=1, max_size=20), st.sampled_from([0, 1, 3])


def plan_with(delay):
    schema = Schema((Column("when", "number"), Column("amount", "number")), named=True)
    log = Input("the log", schema, KEYS, (Measure("amount"),))
    notes = Input("notes", schema, ("payee",), (Measure("amount"), Measure(None, "payer", "a")))
    features = tuple(replace(one, name=str(at)) for at, one in enumerate(FEATURES))
    return Plan(log, KEYS, (notes,), (), float(delay), None, Labels((0, 1), 1), features)


def frame(rows):
    return pl.DataFrame(rows, TYPES)


def past_of(rows, delay, notes=()):
    related = {"notes": Related(frame(list(notes)), "payee", "when")}
    return Past.of(plan_with(delay), frame(rows), frame(rows)["label"], related)


def added(past, rows):
    return past.widen(frame(rows), added_only=True).to_numpy()


def expected(feature, row, rows, delay, notes=()):
    keys, asked = ([KEYS[key] for key in some] for some in (feature.keys, feature.asked))
    if feature.stream == LABELS:
        seen = visible(row, rows, keys, asked, delay)
        events = [(one["when"] + delay, one["label"]) for one in seen if one["label"] or feature.measure == OUTCOME]
    elif feature.stream == ROWS:
        events = [
            (one["when"], one["amount"] if feature.measure == 0 else 1) for one in visible(row, rows, keys, asked)
        ]
    else:
        seen = visible(row, notes, asked, asked)
        events = [(one["when"], one["payer"] == "a" if feature.measure else one["amount"]) for one in seen]
    rule = feature.span, feature.in_moments, feature.constant, SETTINGS.prior_rows
    return statistic(feature.statistic, events, row["when"], row["amount"], *rule)


def assert_as_expected(got, asked, rows, delay, notes=()):
    wanted = [[expected(feature, row, rows, delay, notes) for feature in FEATURES] for row in asked]
    np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-9)


@given(logs, st.lists(row, max_size=8), delays)
def test_a_backtest_sees_earlier_rows_and_ripe_labels_once(rows, notes, delay):
    assert_as_expected(added(past_of(rows, delay, notes), rows), rows, rows, delay, notes)


@given(logs, logs, delays, st.sampled_from([0, 12]))
def test_only_rows_later_than_the_past_join_one_anothers_history(rows, new, delay, shift):
    new = [one | {"when": one["when"] + shift, "label": None} for one in new]
    joining = [one for one in new if one["when"] > max(old["when"] for old in rows)]
    past = past_of(rows, delay, new)
    for _ in range(2):  # Scoring leaves the past as it was.
        assert_as_expected(added(past, new), new, rows + joining, delay, new)


@given(logs, delays, st.integers(0, 12), st.randoms())
def test_later_rows_unripe_labels_and_order_change_nothing(rows, delay, now, random):
    asked = [one for one in rows if one["when"] <= now]
    changed = [one if one["when"] <= now else one | {"amount": 9.0, "payer": "a"} for one in rows]
    changed = [one if one["when"] + delay <= now and one["when"] < now else one | {"label": 1} for one in changed]
    random.shuffle(changed)
    np.testing.assert_array_equal(added(past_of(changed, delay), asked), added(past_of(rows, delay), asked))


@given(logs, delays)
def test_one_row_at_a_time_equals_the_batch(rows, delay):
    first, *rest = sorted(rows, key=lambda one: one["when"])
    past, batch = past_of([first], delay, rows), added(past_of(rows, delay, rows), rest)
    replay = past.latest()
    for one, wanted in zip(rest, batch, strict=True):
        events = read_log(past.plan, one, [one["label"]], 0)
        np.testing.assert_array_equal(replay.read(events)[:, 0], wanted)
        replay.add(ROWS, events)


@given(st.lists(st.text("7.0 NAé-", max_size=4) | st.integers() | st.sampled_from([7.0, 0.5, None]), min_size=1))
def test_a_live_key_is_the_batchs(names):
    assert [key_hash(name) for name in names] == list(key_hashes(names))


def long_log():
    rng = np.random.default_rng(0)
    columns = [
        rng.integers(0, 90, 400),
        *rng.integers(0, 60, (2, 400)).astype(str),
        rng.random(400),
        rng.random(400) < 0.2,
    ]
    return pl.DataFrame(dict(zip(TYPES, columns, strict=True))).cast(TYPES).to_dicts()


def test_an_unsorted_log_on_disk_gives_the_same_and_leaves_no_files(tmp_path, monkeypatch):
    rows = long_log()
    wanted = added(past_of(rows, 3, rows), rows)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    small = replace(SETTINGS, memory_bytes=0, period_rows=64)
    with mock.patch.multiple(spool, SETTINGS=small, _LANDMARK_ROWS=8), mock.patch.object(tables, "SETTINGS", small):
        past = past_of(rows, 3, rows)
        assert any(tmp_path.iterdir())
        np.testing.assert_array_equal(added(past, rows), wanted)
        lazily = past.widen(frame(rows).lazy(), added_only=True)
        np.testing.assert_array_equal(lazily.collect(engine="streaming").to_numpy(), wanted)
        copied = pickle.dumps(past)
    del past, lazily
    assert not any(tmp_path.iterdir())
    np.testing.assert_array_equal(added(pickle.loads(copied), rows), wanted)


@pytest.mark.parametrize("past_on_workers", [False, True])
def test_dask_gives_the_same(past_on_workers):
    dd = pytest.importorskip("dask.dataframe")
    rows = long_log()
    old = [one for one in rows if one["when"] < 60]
    past = past_of(old, 3, rows)
    wanted = added(past, rows)
    if past_on_workers:
        related = {"notes": Related(frame(rows), "payee", "when")}
        past = Past.of(past.plan, dd.from_pandas(frame(old).to_pandas(), 3), "label", related)
    got = past.widen(dd.from_pandas(frame(rows).to_pandas(), 2), added_only=True)
    np.testing.assert_array_equal(got.compute().to_numpy(), wanted)
    np.testing.assert_array_equal(added(past, rows), wanted)
