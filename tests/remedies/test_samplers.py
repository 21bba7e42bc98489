import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rarerank import RareRankError, RareRankWarning
from rarerank.remedies import MSMOTE, SMOTE, ClassWeighted, RandomOverSampler, RandomUnderSampler

SAMPLERS = [SMOTE, MSMOTE, RandomOverSampler, RandomUnderSampler]
LABELS = np.repeat([1, 0], [10, 90])


def mixed_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": (rng.normal(size=100) + 30 * LABELS).astype(np.float32),
            "visits": pd.array(rng.integers(9, size=100), dtype="Int64"),
            "small": rng.integers(9, size=100).astype(np.uint8),
            "arrow": pd.array(rng.integers(9, size=100), dtype="int32[pyarrow]"),
            "member": pd.array(rng.random(100) < 0.5, dtype="boolean"),
            "city": rng.choice(["Oslo", "Lima", "Baku"], 100),
            "grade": pd.Categorical(rng.choice(["b", "a"], 100), categories=["b", "z", "a"]),
            "day": pd.Timestamp(datetime.date(2020, 1, 1)) + pd.to_timedelta(np.arange(100), "D"),
        },
        index=np.arange(100)[::-1] // 2,
    )
    frame.iloc[[1, 50], [0, 1, 3, 4, 5, 6, 7]] = None
    return frame


def off_segment(row, start, end):
    step = np.clip((row - start) @ (end - start) / ((end - start) @ (end - start)), 0, 1)
    return np.abs(start + step * (end - start) - row).max()


@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from([SMOTE, MSMOTE]))
def test_new_rows_lie_between_a_seed_and_a_partner_it_may_have(seed, k, sampler):
    levels = np.repeat([1, 0], [12, 30])
    X = np.random.default_rng(seed).normal(size=(42, 3)) + 1.5 * levels[:, None]
    allowed = []
    for row in range(12):
        by_distance = sorted(set(range(42)) - {row}, key=lambda other: np.linalg.norm(X[other] - X[row]))
        alike = levels[by_distance[:k]].sum()
        reach = k if sampler is SMOTE or alike == k else min(alike, 1)
        allowed += [(row, other) for other in [other for other in by_distance if levels[other]][:reach]]
    new_X, new_levels = sampler(k_neighbors=k, random_state=seed).fit_resample(X, levels)
    assert_array_equal(new_X[:42], X)
    assert new_levels[42:].tolist() == [1] * 18
    assert all(min(off_segment(row, X[a], X[b]) for a, b in allowed) < 1e-9 for row in new_X[42:])


def test_msmote_says_when_all_is_noise():
    X, y = np.arange(60.0)[:, None], np.arange(60) % 10 == 0
    with pytest.warns(RareRankWarning, match="noise"):
        assert len(MSMOTE().fit_resample(X, y)[0]) == 60


@pytest.mark.parametrize("sampler", [SMOTE, MSMOTE])
@pytest.mark.parametrize("count", [1, 4, 5])
def test_too_few_positives_are_named_with_counts(sampler, count):
    with pytest.raises(RareRankError, match=rf"'fraud' has {count} row.* needs 6"):
        sampler().fit_resample(np.arange(200.0)[:, None], ["fraud"] * count + ["ok"] * (200 - count))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_blank_labels_are_counted(sampler):
    with pytest.raises(RareRankError, match="3 of the labels are blank"):
        sampler().fit_resample(np.zeros((103, 1)), np.append(LABELS, [np.nan] * 3))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csc_matrix])
def test_a_new_row_has_a_gap_only_where_its_seed_has(container):
    X = np.random.default_rng(0).normal(size=(100, 2))
    X[::5, 1] = np.nan
    new_X, _ = SMOTE(random_state=0).fit_resample(container(X), LABELS)
    assert type(new_X) is type(container(X))
    gaps = np.isnan(new_X.toarray() if sparse.issparse(new_X) else new_X)[100:]
    assert gaps.sum(axis=0).tolist() == [0, 16]  # two of the ten seeds, each used eight times


def test_infinity_is_refused_by_column():
    with pytest.raises(RareRankError, match="'ratio' holds infinity"):
        SMOTE().fit_resample(pl.DataFrame({"a": np.ones(100), "ratio": np.full(100, np.inf)}), LABELS)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_frames_keep_their_type_names_and_dtypes_and_agree(sampler):
    frame = mixed_frame()
    labels = pd.Series(np.where(LABELS, "fraud", "ok"), name="label", index=frame.index, dtype="category")
    from_pandas, pandas_labels = sampler(random_state=0).fit_resample(frame, labels)
    assert from_pandas.dtypes.equals(frame.dtypes) and from_pandas.index.equals(pandas_labels.index)
    assert pandas_labels.dtype == labels.dtype and pandas_labels.value_counts().nunique() == 1
    pd.testing.assert_frame_equal(frame, mixed_frame())

    polars = pl.from_pandas(frame)
    from_polars, polars_labels = sampler(random_state=0).fit_resample(polars, pl.from_pandas(labels))
    assert from_polars.schema == polars.schema and from_polars.equals(pl.from_pandas(from_pandas))
    assert polars_labels.name == "label" and polars_labels.to_list() == pandas_labels.tolist()

    arrow = pa.Table.from_pandas(frame, preserve_index=False)
    from_arrow, _ = sampler(random_state=0).fit_resample(arrow, labels)
    assert from_arrow.schema == arrow.schema and pl.from_arrow(from_arrow).equals(from_polars)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table])
def test_time_zones_and_long_integers_survive(container):
    frame = pd.DataFrame({"at": pd.date_range("2020", periods=100, tz="Asia/Tokyo"), "ns": 2**60 + 2**20 * LABELS})
    resampled = pl.DataFrame(SMOTE(random_state=0).fit_resample(container(frame), LABELS)[0])
    assert resampled.schema == pl.from_pandas(frame).schema and (resampled["ns"][100:] == 2**60 + 2**20).all()
    assert set(resampled["at"][100:]) <= set(pl.from_pandas(frame)["at"].filter(LABELS == 1))


def test_nullable_numbers_resample_like_floats_with_nan():
    frame = mixed_frame()[["amount", "visits"]].astype("Float64")
    floats = frame.to_numpy(dtype=float, na_value=np.nan)
    resampled = SMOTE(random_state=0).fit_resample(frame, LABELS)[0].to_numpy(dtype=float, na_value=np.nan)
    assert_allclose(resampled, SMOTE(random_state=0).fit_resample(floats, LABELS)[0])


def test_integers_are_rounded_and_never_wrap():
    X = np.tile(np.array([[250], [251]], dtype=np.uint8), (50, 1))
    new_X, _ = SMOTE(k_neighbors=9, random_state=0).fit_resample(X, LABELS)
    assert new_X.dtype == np.uint8 and set(new_X.ravel()) == {250, 251}


@pytest.mark.parametrize("container", [pd.DataFrame, np.array, list])
def test_a_table_of_text_resamples_by_vote(container):
    rows = [["x", "p", "u"]] * 9 + [["x", "p", "odd"]] + [["y", "q", "v"]] * 90
    new_rows, _ = SMOTE(random_state=0).fit_resample(container(rows), LABELS)
    assert np.asarray(new_rows).tolist() == rows + [["x", "p", "u"]] * 80


def test_memory_does_not_grow_with_the_levels():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"amount": rng.normal(size=40_000), "shop": rng.integers(20_000, size=40_000).astype(str)})
    y = rng.random(40_000) < 0.02
    tracemalloc.start()
    resampled, _ = MSMOTE(random_state=0).fit_resample(frame, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # rows times levels would be 800 million cells
    assert len(resampled) == 2 * (~y).sum()
    assert set(resampled["shop"][40_000:]) <= set(frame["shop"].filter(y))


def test_labels_in_another_order_than_the_table_are_refused():
    X, y = pd.DataFrame({"a": np.arange(40.0)[::-1]}), pd.Series(np.arange(40) < 10)
    for fit in (SMOTE().fit_resample, ClassWeighted().fit):
        with pytest.raises(RareRankError, match="another order"):
            fit(X.sort_values("a"), y)
