from dataclasses import replace
from itertools import count, pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from big_tables import N_ROWS, assert_same_model, payments, quick
from hypothesis import given, settings
from hypothesis import strategies as st

from rarerank import RareRankError
from rarerank.data.sources import polars_frames
from rarerank.data.sources.parts import InMemory, Part, Stream
from rarerank.training import sampling as pooling
from rarerank.training.census import Census
from rarerank.training.fitting import Options, fit_model
from rarerank.training.sampling import Sampler, read_pool

TABLE = payments()
X, Y = TABLE.drop("fraud"), TABLE["fraud"].to_numpy()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(polars_frames, "_MOST_BATCH_ROWS", 17_000)


@pytest.fixture(scope="module")
def in_memory():
    return quick().fit(X, Y)


def stream(parts):
    return Stream(lambda: parts, lambda: parts, parts[0].table.shape[1])


def cut(whole, *places):
    return stream([whole.take(slice(*ends)) for ends in pairwise([0, *sorted(places), None])])


def pool_of(source, pos_label=None):
    return Sampler(Census.take(source, pos_label, False), seed=1).pool(source, True, lambda stage: None)


@pytest.mark.parametrize("form", ["name", "expression", "lazy column", "array"])
def test_a_lazy_frame_gives_the_same_model(in_memory, form):
    frame, y = {
        "name": (TABLE, "fraud"),
        "expression": (TABLE, pl.col("fraud") * 1),
        "lazy column": (X, TABLE.lazy().select("fraud")),
        "array": (X, Y),
    }[form]
    model = quick().fit(frame.lazy(), y)
    assert len(model.model_.held.rows) < 0.6 * N_ROWS and list(model.feature_names_in_) == X.columns
    assert_same_model(model, in_memory)


def test_named_side_columns_reach_the_fit():
    rows = np.arange(N_ROWS)
    side = {"sample_weight": 0.1 + (rows % 7) ** 3 / 3, "groups": rows // 3, "time": rows // 10}
    table = TABLE.with_columns(**side)
    lazy, eager = (quick().fit(one, "fraud", **{name: name for name in side}) for one in (table.lazy(), table))
    assert "time" in lazy.feature_names_in_ and "groups" not in lazy.feature_names_in_
    np.testing.assert_array_equal(lazy.predict_proba(table[:1000]), eager.predict_proba(table[:1000]))


@pytest.mark.parametrize("dtype", [pl.Decimal(5, 1), pl.Boolean, pl.UInt8])
def test_weights_of_any_number_type(dtype):
    table, options = TABLE.head(20_000).with_columns(w=pl.col("noise").round()), {"goal": "fpr<=0.1", "confidence": 0.9}
    expected = quick(**options).fit(table.drop("fraud", "w"), table["fraud"], table["w"])
    assert_same_model(quick(**options).fit(table.lazy().cast({"w": dtype}), "fraud", "w"), expected)


def test_a_guarantee_holds_back_the_same_rows():
    options = {"goal": "recall>=0.8", "confidence": 0.9}
    assert_same_model(quick(**options).fit(TABLE.lazy(), "fraud"), quick(**options).fit(X, Y))


def test_an_enum_gives_the_order_of_the_labels():
    grade = pl.col("amount").round().clip(-1, 1).replace_strict([-1, 0, 1], ["low", "mid", "high"])
    grade = grade.cast(pl.Enum(["low", "mid", "high"]))
    model = quick(ordinal=True).fit(X.head(600).lazy().with_columns(grade=grade), "grade")
    assert list(model.classes_) == ["low", "mid", "high"]


def test_a_lazy_frame_is_read_in_batches_and_only_its_labels_are_counted():
    sizes = []
    watched = pl.col("amount").map_batches(lambda c: sizes.append(len(c)) or c, pl.Float64, is_elementwise=True)
    source, _ = polars_frames.source_of(TABLE.lazy().with_columns(watched), {"y": "fraud"})
    sizes.clear()  # The first rows have shown the columns' kinds.
    assert Census.take(source, None, False).level_counts.tolist() == np.bincount(Y).tolist() and not sizes
    assert max(source.map(lambda _, part: len(part.table))) == 17_000 and sum(sizes) == N_ROWS


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function", "score_samples", "explain"])
@pytest.mark.parametrize("n_rows", [0, 40_000])
def test_answers_for_a_lazy_frame(in_memory, method, n_rows):
    answer = getattr(in_memory, method)
    np.testing.assert_array_equal(answer(TABLE.head(n_rows).lazy()), answer(X.head(n_rows)))


def test_probabilities_are_at_the_whole_tables_base_rate(in_memory):
    assert in_memory.predict_proba(X.lazy())[:, 1].mean() == pytest.approx(Y.mean(), rel=0.15)


def spoilt(name, rows, value, table=TABLE):
    return table.lazy().with_columns(
        pl.when(pl.int_range(pl.len()).is_in(rows)).then(value).otherwise(name).alias(name)
    )


def test_bad_rows_are_numbered_as_in_the_whole_table(in_memory):
    with pytest.raises(RareRankError, match=r"^2 of the labels .* rows 20001, 100001 "):
        quick().fit(spoilt("fraud", [20_000, 100_000], None), "fraud")
    with pytest.raises(RareRankError, match="weight in row 100001 is -1"):
        quick().fit(spoilt("noise", [100_000], -1), "fraud", sample_weight="noise")
    with pytest.raises(RareRankError, match=r"time is missing .* row 100001"):
        quick().fit(spoilt("noise", [100_000], None), "fraud", time="noise")
    with pytest.raises(RareRankError, match="row 30001 "):
        in_memory.predict(spoilt("amount", [30_000], pl.lit("oops"), X.head(31_000).cast({"amount": pl.String})))


def test_a_bad_cell_in_a_held_back_row_is_numbered_as_in_the_whole_table():
    table, model = X.head(3000).to_pandas().astype({"amount": object}), quick(goal="fpr<=0.1", confidence=0.9)
    row = model.fit(table, Y[:3000]).model_.decision.reserved.rows[-1]
    table.loc[row, "amount"] = "oops"
    with pytest.raises(RareRankError, match=f"row {row + 1} .*'oops'"):
        model.fit(table, Y[:3000])


def test_a_bad_cell_in_the_sample_is_numbered_as_in_the_whole_table():
    amounts, row = X["amount"].to_numpy().astype(object), np.flatnonzero(Y)[-5]
    amounts[row] = "oops"
    with pytest.raises(RareRankError, match=f"row {row + 1} .*'oops'"):
        quick().fit(pd.DataFrame({"amount": amounts}), Y)


@pytest.mark.parametrize(
    ("frame", "y", "message"),
    [
        (TABLE, "fruad", "y names 'fruad'"),
        (X, Y[:-1], "120000 rows, but y has shape"),
        (X, TABLE.lazy().select("fraud").head(9), "120000 rows, but y has shape"),
        (TABLE[["fraud"]], "fraud", "no columns left"),
        (TABLE.clear(), "fraud", "no rows"),
        (TABLE, None, "requires y"),
        (TABLE, pl.nth(3), "not select them"),
        (TABLE, pl.col("^fr.*$") == 1, "not select them"),
    ],
)
def test_refusals(frame, y, message):
    with pytest.raises(RareRankError, match=message):
        quick().fit(frame.lazy(), y)


def test_a_table_that_changes_between_passes_is_refused():
    whole, calls = Part(X[:5000], Y[:5000] | (X["amount"][:5000] > 2).to_numpy()), count()
    with pytest.raises(RareRankError, match="read again"):
        pool_of(Stream(lambda: [whole.take(slice(4000))], lambda: [whole], 3))
    # Held-back rows are known by position, so a shuffle would let training rows vouch for the guarantee.
    shuffled = Stream(lambda: [whole.take(np.random.default_rng(next(calls)).permutation(5000))], lambda: [whole], 3)
    with pytest.raises(RareRankError, match="read again"):
        fit_model(
            shuffled, Options(ranker=quick().ranker, goal="recall>=0.5", confidence=0.9, cv=2, n_jobs=1, random_state=0)
        )


@settings(max_examples=6)
@given(st.lists(st.integers(0, N_ROWS), max_size=5))
def test_the_pool_does_not_depend_on_the_parts(places):
    whole = Part.of(X[["amount", "noise"]].to_numpy(), Y, weight=0.1 * (1 + np.arange(N_ROWS) % 11) ** 2)
    pool, expected = pool_of(cut(whole, *places)), pool_of(InMemory(whole))
    assert np.array_equal(pool.rows, expected.rows) and np.array_equal(pool.factors, expected.factors)
    assert np.array_equal(pool.part.table, whole.table[pool.rows])


@pytest.mark.parametrize(("shares", "positive"), [([0.1, 0.9], 1), ([0.5, 0.5], 1), ([0.5, 0.3, 0.1999, 0.0001], None)])
def test_the_pool_is_bounded_and_stands_for_every_class(monkeypatch, shares, positive):
    monkeypatch.setattr(pooling, "SAMPLING", replace(pooling.SAMPLING, least_common_rows=2000, most_rows=15_000))
    y = np.random.default_rng(0).choice(len(shares), N_ROWS, p=shares)
    pool = pool_of(InMemory(Part(X[["amount"]].to_numpy() + y[:, None], y)), positive)
    assert 12_000 < len(pool.rows) < 1.5 * 15_000
    np.testing.assert_allclose(np.bincount(pool.levels, pool.factors), np.bincount(y), rtol=0.06)


def test_heavy_rows_are_kept():
    weights = np.where(np.arange(N_ROWS) % 1000, 1.0, 1e4)
    pool = pool_of(InMemory(Part.of(X[["amount"]].to_numpy(), Y, weight=weights)))
    assert len(pool.rows) < 0.6 * N_ROWS and np.sum(pool.part.weights > 1) == N_ROWS // 1000


def test_kinds_and_categories_that_differ_between_parts():
    parts = [Part(X[rows].to_pandas(), Y[rows]) for rows in (slice(60_000), slice(60_000, None))]
    for first, part in zip((0, 5), parts, strict=True):
        part.table["branch"] = pd.Categorical(first + np.arange(60_000) % 7)
    parts[0].table["remark"] = np.nan
    parts[1].table["remark"] = pd.Series({59_000 + row: "late" for row in range(4)}, dtype=object)
    columns = {column.name: column for column in read_pool(pool_of(stream(parts)))[0].columns}
    assert columns["branch"].kind == "text" and set(columns["branch"].levels) == set(map(str, range(12)))


def test_a_large_constant_table_gets_the_usual_message():
    with pytest.raises(RareRankError, match="constant"):
        quick().fit(np.ones((N_ROWS, 2)), Y)
