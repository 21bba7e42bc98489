from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from rarerank import RareRankError, RareRankWarning
from rarerank.data.hashes import row_hashes
from rarerank.data.schema import UNSEEN, Schema

NAN = np.nan
CONTAINERS = {
    "pandas": lambda values: pd.DataFrame({"c": values}),
    "objects": lambda values: pd.DataFrame({"c": pd.Series(values, dtype=object)}),
    "nullable": lambda values: pd.DataFrame({"c": values}).convert_dtypes(),
    "arrow-backed": lambda values: pa.table({"c": values}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values: pl.DataFrame({"c": values}),
    "lazy": lambda values: pl.LazyFrame({"c": values}),
    "arrow": lambda values: pa.table({"c": values}),
    "lists": lambda values: [[value] for value in values],
}
COLUMNS = {
    "whole": ([3, None, -1], "number", [3, NAN, -1]),
    "boolean": ([True, None, False], "number", [1, NAN, 0]),
    "decimal": ([Decimal("1.5"), None, Decimal("2.0")], "number", [1.5, NAN, 2]),
    "duration": ([timedelta(minutes=1), None, timedelta(0)], "number", [60, NAN, 0]),
    "clock": ([time(0, 1), None, time(1)], "number", [60, NAN, 3600]),
    "day": ([date(1970, 1, 3), None, date(1969, 12, 31)], "date", [2, NAN, -1]),
    "moment": ([datetime(1970, 1, 1, 12), None, datetime(1970, 1, 2)], "date", [0.5, NAN, 1]),
    "zoned": ([datetime(1970, 1, 2, 6, tzinfo=timezone(timedelta(hours=6))), None], "date", [1, NAN]),
    "text": (["b", None, " a ", ""], "text", [1, NAN, 0, NAN]),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize(("values", "kind", "expected"), COLUMNS.values(), ids=COLUMNS)
def test_every_library_gives_the_same_matrix(container, values, kind, expected):
    schema = Schema.learn(container(values))
    assert schema.columns[0].kind == kind
    for repeats in (1, 10):  # a few rows take a path of their own
        assert_array_equal(schema.read(container(values * repeats))[:, 0], expected * repeats)


@pytest.mark.parametrize("new", [pd.Categorical(["c", "b", "z"], ["z", "c", "b"]), ["C ", "b", "z"]])
def test_levels_match_by_value(new):
    schema = Schema.learn(pd.DataFrame({"c": pd.Categorical(list("abc"))}))
    assert_array_equal(schema.read(pd.DataFrame({"c": new}))[:, 0], [2, 1, UNSEEN])


@pytest.mark.parametrize("new", [[7, 9], [7.0, 9.0], ["7", "9"]])
def test_a_code_is_one_level_in_any_type(new):
    schema = Schema.learn(pd.DataFrame({"c": pd.Categorical([7, 8])}))
    assert_array_equal(schema.read(pl.DataFrame({"c": new}))[:, 0], [0, UNSEEN])


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["007", "012"], [7, 12, 5]),
        (["1.0", "2.50"], [1.0, 2.5, 3.5]),
        (["false", "true"], [False, True]),
        ([False, True], [False, True]),
        (["2024-01-01", "2024-03-01T12:00"], [datetime(2024, 1, 1), datetime(2024, 3, 1, 12), datetime(2025, 1, 1)]),
        ([datetime(2024, 1, 1), datetime(2024, 3, 1)], [date(2024, 1, 1), date(2024, 3, 1)]),
    ],
)
def test_a_level_is_found_when_a_reader_has_typed_it(container, old, new):
    schema, expected = Schema.learn(pd.DataFrame({"c": pd.Categorical(old)})), [0, 1, UNSEEN][: len(new)]
    assert_array_equal(schema.read(container([*new, None] * 5))[:, 0], [*expected, NAN] * 5)
    assert [schema.read(container([value]))[0, 0] for value in new] == expected


def test_a_number_that_could_be_either_of_two_levels_is_unseen():
    schema = Schema.learn(pl.DataFrame({"c": ["007", "07", "08"]}))
    assert_array_equal(schema.read(pl.DataFrame({"c": [7, 8]}))[:, 0], [UNSEEN, 2])
    assert schema.read(pl.DataFrame({"c": ["7", "8", "008"]}))[:, 0].tolist() == [UNSEEN, 2, UNSEEN]


@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2], [30, 10, 20], [("a", 1), ("a", 2), ("b", 1)]])
def test_reordered_columns_are_aligned(names):
    table = pd.DataFrame(np.arange(60.0).reshape(20, 3), columns=names)
    assert_array_equal(Schema.learn(table).read(table.iloc[:, [2, 0, 1]]), table)


def test_extra_columns_are_ignored_and_missing_ones_named():
    schema = Schema.learn(pl.DataFrame({"a": [1], "b": [2]}))
    assert_array_equal(schema.read(pl.DataFrame({"c": [[3]], "b": [2], "a": [1]})), [[1, 2]])
    with pytest.raises(RareRankError, match=r"lacks columns.*'b'"):
        schema.read(pl.DataFrame({"a": [1], "c": [2]}))
    with pytest.raises(RareRankError, match="has 3 features"):
        schema.read(np.ones((1, 3)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("n_good", [2, 40])
def test_the_first_bad_cell_is_named(frame, n_good):
    schema = Schema.learn(frame({"amount": [1.5]}))
    with pytest.raises(RareRankError, match=rf"'amount'.*row {100 + n_good + 1} .*'xyz'"):
        schema.read(frame({"amount": ["2.5"] * n_good + ["xyz", "abc", "def"]}), first_row=100)


def test_dates_and_numbers_are_not_taken_for_each_other():
    numbers, dates = np.ones((20, 1)), np.zeros((20, 1), "datetime64[ns]")
    for old, new in ((numbers, dates), (dates, numbers)):
        with pytest.raises(RareRankError, match="row 1 "):
            Schema.learn(old).read(new)
    assert Schema.learn([[datetime(2024, 1, 1, tzinfo=UTC)]]).read([["1970-01-02T06:00+06:00"]]) == 1


def test_a_stray_word_never_silently_turns_numbers_into_text():
    numbers = [row + 0.5 for row in range(30)]
    untyped = pd.DataFrame({"amount": [*numbers, "abc"]})
    for table in (untyped, untyped.astype("string"), pl.DataFrame({"amount": [*map(str, numbers), "abc"]})):
        with pytest.raises(RareRankError, match=r"'amount'.*row 31.*'abc'"):
            Schema.learn(table).read(table)


def test_an_array_of_strings_keeps_its_measurements():
    table = np.array([[row + 0.5, "a"] for row in range(30)])
    assert_array_equal(Schema.learn(table).read(table)[:, 0], np.arange(30) + 0.5)


def test_levels_that_differ_only_in_case_are_merged_with_a_warning():
    table = pl.DataFrame({"c": ["yes", "YES", "no"]})
    with pytest.warns(RareRankWarning, match="'YES' and 'yes' count as one"):
        assert_array_equal(Schema.learn(table).read(table)[:, 0], [1, 1, 0])


def test_masked_cells_are_gaps():
    table = np.ma.masked_equal([[1, -999], [2, 3]], -999)
    assert_array_equal(Schema.learn(table).read(table), [[1, NAN], [2, 3]])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"tags": [["a"], ["b"]]}), "'tags' holds"),
        (pl.DataFrame({"tags": [["a"], ["b"]]}), "'tags' holds"),
        (pa.table({"tags": [["a"], ["b"]]}).to_pandas(types_mapper=pd.ArrowDtype), "'tags' holds"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns are named 'a'"),
        ([[1, 2], [3]], "differ in length"),
        ([1, 2], "two dimensions"),
        (np.ones((2, 2), complex), "Complex"),
    ],
)
def test_what_is_no_table_is_refused(table, message):
    with pytest.raises(RareRankError, match=message):
        Schema.learn(table)


@given(st.lists(st.lists(st.sampled_from([0.0, -0.0, 1.0, 2.0, NAN, np.inf]), min_size=3, max_size=3), min_size=1))
def test_hashes_are_equal_exactly_for_equal_rows(rows):
    X = np.array(rows)
    hashes = row_hashes(X)
    equal = ((X[:, None] == X) | (np.isnan(X)[:, None] & np.isnan(X))).all(axis=2)
    assert_array_equal(hashes[:, None] == hashes, equal)
    for other in (np.asfortranarray(X, np.float32), sparse.csr_array(X)):
        assert_array_equal(row_hashes(other), hashes)
