import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarerank import RareRankError
from rarerank.data.splits.folds import make_folds
from rarerank.data.splits.side_columns import read_groups, read_time

seeds = st.integers(0, 10_000)


def rows(seed):
    rng = np.random.default_rng(seed)
    return rng, rng.permutation(np.arange(200) < 30).astype(np.int32)


@given(seeds, st.integers(2, 6), st.booleans())
def test_folds_partition_the_rows_and_keep_groups_whole(seed, count, grouped):
    rng, levels = rows(seed)
    units = rng.integers(40, size=200) if grouped else np.arange(200)
    folds = make_folds(levels, count, rng, units if grouped else None)
    assert sorted(np.concatenate([valid for _, valid in folds.splits])) == list(range(200))
    assert len(set(zip(units, folds.blocks, strict=True))) == len(set(units))
    for train, valid in folds.splits:
        assert not set(units[train]) & set(units[valid])
        assert set(levels[valid]) == set(levels[train]) == {0, 1}


@given(seeds)
def test_time_folds_validate_on_later_rows_of_new_groups(seed):
    rng, levels = rows(seed)
    time, units = rng.integers(25, size=200), rng.integers(600, size=200)
    folds = make_folds(levels, 4, rng, units, time)
    assert folds.ordered
    assert (time[:, None] < time)[folds.blocks[:, None] < folds.blocks].all()
    for train, valid in folds.splits:
        assert time[train].max() < time[valid].min()
        assert not set(units[train]) & set(units[valid])


def test_a_last_moment_that_holds_most_rows_is_validated_on():
    rng, levels = rows(0)
    time = np.digitize(np.arange(200), [15, 30])
    ((train, valid),) = make_folds(levels, 5, rng, time=time).splits
    assert (list(train), list(valid)) == (list(range(30)), list(range(30, 200)))


@pytest.mark.parametrize("groups", [["b", None, "b ", None, "a"], [2, np.nan, 2, np.nan, 1]])
def test_a_row_without_a_group_is_its_own(groups):
    codes = read_groups(groups, 5)
    assert codes[0] == codes[2]
    assert len(set(codes)) == 4


def test_long_group_numbers_stay_distinct():
    assert len(set(read_groups(np.array([2**62, 2**62 + 1], dtype=object), 2))) == 2


@pytest.mark.parametrize(
    "time",
    [
        [3, 1, 2],
        ["2024-03-01", "2023-12-31T10:00", "2024-01-01"],
        pd.Series(pd.to_datetime(["2024-03-01", "2023-12-31", "2024-01-01"]).tz_localize("Asia/Tokyo")),
    ],
)
def test_times_keep_their_order(time):
    assert list(np.argsort(read_time(time, 3))) == [1, 2, 0]


@pytest.mark.parametrize(
    ("time", "message"), [([1, None], "missing.*row 2"), (["May", "June"], "numbers or dates.*'May'")]
)
def test_bad_times_are_refused(time, message):
    with pytest.raises(RareRankError, match=message):
        read_time(time, 2)
