"""Any table and any labels give the same model."""

import tracemalloc
from datetime import date
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from naive.claims import fraud, rare_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rarerank import RareRankError

FRAMES = {
    "nullable": lambda table: table.astype({"visits": "Int64", "urgent": "boolean", "region": "string"}),
    "arrow-backed": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "categorical": lambda table: table.astype({"region": pd.CategoricalDtype(list("zgfedcba"))}),
    "objects": lambda table: table.astype(object),
    "zoned": lambda table: table.assign(filed=table.filed.dt.tz_localize("UTC")),
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "object array": lambda table: table.to_numpy(),
    "lists": lambda table: table.to_numpy().tolist(),
}
MATRICES = [np.asfortranarray, np.float32, np.ndarray.tolist, sparse.csr_array, sparse.csc_matrix, sparse.coo_array]
Colour = Enum("Colour", ["RED", "BLUE"])


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_every_kind_of_frame_gives_the_same_scores(quick, fitted, convert):
    model, table, y = fitted
    expected = model.predict_proba(table)
    assert_array_equal(model.predict_proba(convert(table)), expected)
    assert_array_equal(model.predict_proba(convert(table[:3])), expected[:3])
    assert_array_equal(quick().fit(convert(table), y).predict_proba(table), expected)


@pytest.mark.parametrize("convert", MATRICES)
def test_every_kind_of_matrix_gives_the_same_scores(quick, convert):
    X, y = rare_table()
    X = (X * 8).round() / 8
    model = quick().fit(X, y)
    assert_array_equal(model.predict_proba(convert(X)), model.predict_proba(X))
    assert_array_equal(quick().fit(convert(X), y).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        (False, True),
        (True, False),
        (-1, 1),
        (2, 1),
        (0.0, 0.25),
        ("ok", "fraud"),
        (b"ok", b"bad"),
        (Decimal(1), Decimal(2)),
        (date(2024, 1, 1), date(2025, 1, 1)),
        (np.datetime64("2024-01-01", "ns"), np.datetime64("2025-01-01", "ns")),
        (Colour.RED, Colour.BLUE),
    ],
)
def test_labels_of_any_type_give_the_same_decisions(quick, fitted, common, rare):
    reference, table, y = fitted
    choices = np.array([common, rare])
    model = quick().fit(table, choices[(y == "fraud").astype(int)])
    flagged = reference.predict(table) == "fraud"
    assert (model.predict(table) == choices[flagged.astype(int)]).all()
    at = list(model.classes_).index(model.pos_label_)
    assert_array_equal(model.predict_proba(table)[:, at], reference.predict_proba(table)[:, 0])
    assert_array_equal(model.decision_function(table) > 0, model.predict(table) == model.classes_[1])


@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_labels_in_any_container(quick, fitted, container):
    model, table, y = fitted
    assert_array_equal(quick().fit(table, container(y.tolist())).predict(table), model.predict(table))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, pd.DataFrame.to_numpy])
@pytest.mark.parametrize("n_rows", [0, 1])
def test_single_rows_and_empty_tables(fitted, convert, n_rows):
    model, table, _ = fitted
    few = convert(table[:n_rows])
    assert_array_equal(model.predict(few), model.predict(table)[:n_rows])
    assert model.predict_proba(few).shape == (n_rows, 2)
    assert model.explain(few).shape == (n_rows, 5)
    assert type(model.explain(few)) is type(few)


def test_threads_row_order_and_batches_do_not_change_the_default_model(quick):
    table, y = fraud(n_rows=600)
    table, y = pd.concat([table, table[:40]]), np.append(y, y[:40])
    model, order = quick("auto").fit(table, y), np.random.default_rng(0).permutation(len(y))
    other = quick("auto", n_jobs=4).fit(table.iloc[order], y[order])
    expected = model.predict_proba(table)
    assert other.threshold_ == model.threshold_
    assert_array_equal(other.predict_proba(pd.concat([table] * 8))[-len(y) :], expected)
    assert_array_equal([model.predict_proba(table[row : row + 1])[0] for row in range(20)], expected[:20])


def test_a_bad_cell_is_named_wherever_it_lies(quick):
    X, y = rare_table(n_columns=50)
    model = quick().fit(pd.DataFrame(X).add_prefix("c"), y)
    new = pd.DataFrame(np.zeros((90_000, 50), np.float32)).add_prefix("c").astype({"c7": object})
    new.loc[89_000, "c7"] = "abc"
    with pytest.raises(RareRankError, match=r"'c7'.*row 89001 .*'abc'"):
        model.predict(new)


def test_a_read_only_memmap_is_neither_copied_nor_upcast(quick, tmp_path):
    X = np.random.default_rng(0).standard_normal((400_000, 50), np.float32)
    y = X[:, 0] > 2.58  # a label that earns no derived features, whose memory follows the sample and not the table
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    from_memory = quick(cv=2).fit(X, y)
    from_memory.predict(mapped[:10])  # compiling allocates too
    tracemalloc.start()
    try:
        scores = quick(cv=2).fit(mapped, y).decision_function(mapped)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes
    assert_array_equal(scores[:5000], from_memory.decision_function(X[:5000]))


@pytest.mark.parametrize("ranker", [None, "svm"])
def test_a_very_wide_sparse_matrix(quick, held_auc, ranker):
    rng, y = np.random.default_rng(0), np.arange(1500) % 10 == 0
    words = sparse.random_array((1500, 100_000), density=2e-5, rng=rng)
    X = sparse.hstack([words, sparse.csr_array((y & (rng.random(1500) < 0.9))[:, None] * 1.0)], format="csr")
    model = quick(ranker, cv=2).fit(X, y)
    assert held_auc(model) > 0.85
    assert model.feature_importances_.argmax() == 100_000
    assert_allclose(model.explain(X[:3]).sum(axis=1), model.score_samples(X[:3]) - model.baseline_, atol=1e-8)
    with pytest.raises(RareRankError, match="rows at a time"):
        model.explain(X)
