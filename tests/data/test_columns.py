"""Kinds and spellings, from files and from frames of the same strings."""

import warnings
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarerank.data.dates import parse_dates
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import open_table
from rarerank.data.head import RawTable
from rarerank.data.inference import infer_columns, is_plainly_category
from rarerank.data.label_column import LabelColumn, find_labels, match_label
from rarerank.data.parsing import parse_numbers
from rarerank.data.schema import Column, Schema
from rarerank.data.settings import SETTINGS
from rarerank.data.sources.files import TypedFile
from rarerank.errors import RareRankError, RareRankWarning

AMOUNTS = [f"{index}.5" for index in range(40)]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return save


@pytest.fixture
def read_column(saved):
    """The typed values of one column of cells; with `trained_on`, as read by a model of those other cells."""

    def table(cells, separator):
        rows = [f'{index}{separator}"{cell}"' for index, cell in enumerate(cells)]
        return open_table(saved("\n".join([f"n{separator}x", *rows])), separator=separator)

    def read(cells, trained_on=None, separator=",", text=(), **options):
        file = TypedFile.to_learn(table(trained_on or cells, separator), ["x"], Reading(**options), text)
        if trained_on:
            file = TypedFile.matched(table(cells, separator), file.columns, Reading())
        values = file.whole()["x"]
        return (values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values).to_list()

    return read


def read_frame(cells, trained_on=None, library=pd.DataFrame):
    schema = Schema.learn(library({"x": trained_on or cells}))
    return schema.typed(library({"x": cells}))["x"].to_list()


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", "NA"],
        ["1,234.50", "(2)", "?"],
        ["1.234,5", "2-", "null"],
        ["1\u00a0234,5", "−2", "#DIV/0!"],
        ["1'234.5", " -2 ", "-"],
        ["$1,234.50", "-$2", ""],
        ["1.234,50 €", "-2 €", "n/a"],
        ["Rs. 1,234.50", "Rs. -2", ""],
        ["SEK 1 234,50", "SEK -2", ""],
        ["1234.5%", "-2 %", "None"],
        ["1234.5 kg", "-2 kg", "nan"],
        ["1.2345E3", "-2e0", "."],
    ],
)
def test_numbers_as_people_write_them(read_column, cells):
    assert read_column(cells) == read_frame(cells) == [1234.5, -2, None]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_round_trip(cents, marks):
    cells = pl.Series([f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents])
    assert parse_numbers(cells, marks[1]).to_list() == [value / 100 for value in cents]


@pytest.mark.parametrize("stray", ["abc", "1O5", "V57", "1,5", "12 kg"])
def test_a_stray_word_is_refused_with_its_place_and_the_fixes(read_column, stray):
    cells = [*AMOUNTS, stray]
    for trained_on in (None, AMOUNTS):
        with pytest.raises(RareRankError, match=f"'x', row 41 .*'{stray}' is not a number.*--missing.*--text"):
            read_column(cells, trained_on)
    assert read_column(cells, missing=[stray])[-2:] == [39.5, None]
    assert read_column(cells, text=["x"]) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "45678"],
        [*AMOUNTS * 3, "V57", "V45.1", "E909"],
        ["2", "3", "4", "5more"] * 9,
        ["12345678901234567890", "12345678901234567891"],
        ["1.2.10", "1.3.11"],
        ["None", "Some"],
        ["017xx", "123xx"],
        ["175xx", "123xx"],
        ["175X", "123X"],
        ["192.168.100.101", "192.168.100.102"],
    ],
)
def test_codes_and_levels_are_text(read_column, cells):
    assert read_column(cells) == read_frame(cells) == cells


@pytest.mark.parametrize(
    ("cells", "separator", "fix"),
    [(["1,234", "5"], ",", "--decimal"), (["1.234", "5"], ";", "--decimal"), (["01/02/2024"], ",", "--date-format")],
)
def test_ambiguity_is_refused(read_column, cells, separator, fix):
    with pytest.raises(RareRankError, match=f"row 1 .*'{cells[0]}'.*{fix}"):
        read_column(cells, separator=separator)


def test_an_odd_leading_zero_does_not_make_a_column_text(read_column):
    assert read_column(["07", *map(str, range(40))]) == [7, *range(40)]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*AMOUNTS, *(f"<{limit}" for limit in range(9))], "numbers"),
        ([f"{day}/1/2024" for day in range(1, 30)] + [f"1/{day}/2024" for day in range(13, 20)], "dates"),
    ],
)
def test_a_mixed_column_becomes_text_with_a_warning(read_column, cells, kind):
    with pytest.warns(RareRankWarning, match=f"'x' holds mostly {kind}.*'{cells[-7]}'"):
        assert read_column(cells) == cells


def test_doubtful_dates_are_refused_by_their_cause(read_column):
    with pytest.raises(RareRankError, match=r"row 2 .*'1/31/55' could lie in either century"):
        read_column(["1/31/85", "1/31/55"], trained_on=["1955-01-31"])
    assert read_column(["1/31/55"], date_format="%m/%d/%y") == read_column(["1/31/2055"]) == [datetime(2055, 1, 31)]
    with pytest.raises(RareRankError, match="'45322' looks like a spreadsheet's serial day"):
        read_column(["45322"], trained_on=["2024-01-31"])


def test_a_marker_of_gaps_stands_for_its_value_in_any_file(saved, tmp_path):
    trained = open_table(saved("x,day\n-999,1900-01-01\n5,2024-01-31\n"))
    columns = TypedFile.to_learn(trained, trained.columns, Reading(missing=["-999", "1900-01-01"])).columns
    pl.DataFrame({"x": [-999, 5], "day": [date(1900, 1, 1), date(2024, 1, 31)]}).write_parquet(tmp_path / "a.parquet")
    for path in saved("x;day\n-999,00;1.1.1900\n5,00;31.1.2024\n"), tmp_path / "a.parquet":
        rows = TypedFile.matched(open_table(path), columns, Reading()).whole().rows()
        assert rows == [(None, None), (5, datetime(2024, 1, 31))]


@pytest.mark.parametrize(
    "cell",
    [
        "2023-10",
        "10/2023",
        "Oct 2023",
        "2023Q4",
        "2023-Q4",
        "01OCT2023",
        "2023-Oct-01",
        "Q4 2023",
        "2023M10",
        "2023年10月",
    ],
)
def test_months_and_quarters_are_their_first_day(read_column, cell):
    assert read_column([cell]) == read_frame([cell]) == [datetime(2023, 10, 1)]


@given(
    st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2049, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%y", "%d %B %Y", "%b %d, %Y", "%d%b%Y", "%a %d-%b-%y"]),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S", " %H:%M:%S.%f", " %I:%M:%S %p"]),
)
def test_dates_round_trip(moments, day, time):
    cells = [moment.strftime(day + time) for moment in moments]
    expected = [datetime.strptime(cell, day + time) for cell in cells]
    assert parse_dates(pl.Series(cells), "day-first").moments.to_list() == expected


@pytest.mark.parametrize(
    "cells", [["3 Okt 2023", "4 Dez 2023"], ["2023-12-10 08:00 IST"], ["Dec-23"], ["12/23"], ["Dec 10 08:00:00"]]
)
def test_what_looks_like_dates_never_silently_becomes_categories(read_column, cells):
    for read in (read_column, read_frame):
        with pytest.warns(RareRankWarning, match="'x' looks like dates"):
            assert read(cells) == cells


@pytest.mark.parametrize(
    ("usual", "odd", "doubt"),
    [("3/15/2024", "05.03.2024", "unlike the other dates"), ("25/03/95", "25/03/55", "either century")],
)
@pytest.mark.parametrize("n_rows", [60, SETTINGS.sample_rows + 10])
def test_a_doubtful_date_is_refused_wherever_it_lies(read_column, usual, odd, doubt, n_rows):
    for read in (read_column, read_frame):
        with pytest.raises(RareRankError, match=f"row {n_rows + 1} .*{doubt}"):
            read([usual] * n_rows + [odd])


def test_what_looks_like_numbers_never_silently_becomes_categories(read_column):
    cells = [f"'{amount}" for amount in AMOUNTS]
    for read in (read_column, read_frame):
        with pytest.warns(RareRankWarning, match="'x' looks like numbers"):
            assert read(cells) == cells


def test_a_year_of_two_digits_in_front_is_not_taken_for_the_day(read_column):
    cells = [f"{year}/06/{day:02}" for year in (22, 23) for day in range(1, 31)]
    with pytest.raises(RareRankError, match="could start with the year"):
        read_column(cells)
    assert read_column(cells, date_format="%y/%m/%d")[-1] == datetime(2023, 6, 30)
    assert read_column(cells, date_format="day-first")[-1] == datetime(2030, 6, 23)


def test_a_late_date_settles_the_order(read_column):
    cells = ["01/02/2024"] * (SETTINGS.sample_rows + 10) + ["13/02/2024"]
    assert read_column(cells)[0] == read_frame(cells)[0] == datetime(2024, 2, 1)


def test_times_with_and_without_a_zone_are_not_mixed(read_column):
    local, naive, utc = "2024-01-31 10:00-05:00", "2024-01-31 10:00", "2024-01-31 10:00Z"
    typed = [pd.Timestamp(cell) for cell in (local, naive)]
    for new, old in [(naive, local), (local, naive), typed, typed[::-1], (typed[1], local)]:
        schema = Schema.learn(pd.DataFrame({"x": [old]}))
        for n_rows in (1, 20):
            with pytest.raises(RareRankError, match=r"row 1 .*time zone"):
                schema.read(pd.DataFrame({"x": [new] * n_rows}))
    with pytest.raises(RareRankError, match="time zone"):
        read_column([naive], trained_on=[local])
    assert read_column([utc], trained_on=[naive]) == read_column([naive], trained_on=[utc])


def test_a_frame_of_strings_follows_the_spelling_of_training():
    assert read_frame(["91.234"], trained_on=["1.284,02"]) == [91234]
    assert read_frame(["01/02/2024"], trained_on=["13/02/2024"]) == [datetime(2024, 2, 1)]
    assert read_frame(["true", "FALSE"], trained_on=[1, 0]) == [True, False]


def test_digits_stored_as_text_are_codes_unless_nothing_has_typed_the_table():
    def kinds(**columns):
        return [column.kind for column in Schema.learn(pd.DataFrame(columns)).columns]

    assert kinds(shop=["12", "7"], amount=[1.5, 2.5]) == ["text", "number"]
    assert kinds(age=["12", "7"], amount=["1.5", "2.5"]) == ["number", "number"]
    assert kinds(age=["12"] * (SETTINGS.sample_rows + 10) + ["?"]) == ["number"]
    with pytest.warns(RareRankWarning, match="'zip' is read as text.*'K1A'"):
        assert kinds(zip=[*map(str, range(99)), "K1A"]) == ["text"]
    assert kinds(price=pd.Categorical(["1.5", "2.5"])) == ["text"]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, lambda columns: np.array(columns["x"])[:, None]])
def test_long_whole_numbers_keep_their_differences_or_their_identity(library):
    close = library({"x": [4 * 10**18 + step for step in range(30)]})
    assert Schema.learn(close).read(close)[:, 0].tolist() == list(range(30))
    assert Schema.learn(close).read(close[7:8]) == 7
    cards = library({"x": [4 * 10**18, 4 * 10**18 + 1, 5 * 10**18] * 10})
    assert Schema.learn(cards).read(cards)[:3, 0].tolist() == [0, 1, 2]
    assert Schema.learn(cards).read(cards[1:2]) == 1


def test_long_whole_numbers_survive_decimals_and_lists_of_rows():
    keys = [4 * 10**18 + step for step in range(30)]
    decimals = {"x": list(map(Decimal, keys))}
    for table in pd.DataFrame(decimals), pl.DataFrame(decimals), [[key, 0.5] for key in keys]:
        assert Schema.learn(table).read(table)[:, 0].tolist() == list(range(30))


@pytest.mark.parametrize("amounts", [[3**power for power in range(25, 39)], [*range(30), 2**63 - 1]])
def test_large_amounts_stay_numbers(read_column, amounts):
    assert read_column(amounts) == list(map(float, amounts))
    assert read_frame(amounts) == amounts


def test_a_stored_value_finds_the_level_that_spells_it(tmp_path):
    trained = pd.DataFrame({"price": ["1.50", "2.50"], "day": ["2024-01-01", "2024-02-01"]}, dtype="category")
    new = {"price": [2.5, None, 1.5], "day": [datetime(2024, 2, 1), None, datetime(2024, 1, 1)]}
    pl.DataFrame(new).write_parquet(tmp_path / "a.parquet")
    schema = Schema.learn(trained)
    typed = TypedFile.for_model(tmp_path / "a.parquet", Reading(), schema, Reading()).whole()
    np.testing.assert_array_equal(schema.read(typed), [[1, 1], [np.nan, np.nan], [0, 0]])


@pytest.mark.parametrize("name", ["x", "k"])
def test_a_nested_value_in_a_record_is_not_taken_for_a_gap(name):
    record = {"x": 1.5, "k": "a"}
    with pytest.raises(RareRankError, match=f"'{name}' holds lists or other nested"):
        Schema.learn([record]).read(record | {name: {0: record[name]}})


def test_an_index_that_pandas_stored_is_not_read_from_polars(tmp_path):
    pd.DataFrame({"x": [1.5, 2.5, 3.5]}, index=[1, 0, 0]).to_parquet(tmp_path / "a.parquet")
    assert list(Schema.learn(pl.read_parquet(tmp_path / "a.parquet")).inputs) == ["x"]


@pytest.mark.parametrize("dtype", ["str", "category"])
@given(st.lists(st.sampled_from(["a", "c12", "7", "$5", "true", "None", "?", "Dec-23", "1 Jan 2024", "[1]", None])))
def test_the_short_cut_for_categories_agrees_with_the_full_inference(dtype, values):
    cells = pd.Series(values, dtype=dtype)
    if is_plainly_category(cells):
        with warnings.catch_warnings(action="error"):
            assert infer_columns(RawTable.in_memory({"x": cells}), ["x"]) == {"x": Column("x", "text")}


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_lists_of_numbers_are_columns(library):
    table = library({"v": [[1.0, 2.0], None, [3.0, 4.0]], "n": [5, 6, 7]})
    schema = Schema.learn(table)
    assert schema.names == ["v[0]", "v[1]", "n"]
    np.testing.assert_array_equal(schema.read(table), [[1, 2, 5], [np.nan, np.nan, 6], [3, 4, 7]])
    np.testing.assert_array_equal(schema.read({"n": 1, "v": "[8, 9]"}), [[8, 9, 1]])
    np.testing.assert_array_equal(schema.read({"n": 1, "v": None}), [[np.nan, np.nan, 1]])
    with pytest.raises(RareRankError, match=r"'v', row 2 .*not a list of 2"):
        schema.read(library({"v": [[1.0, 2.0], [3.0]], "n": [5, 6]}))


def test_what_settles_ambiguity(read_column):
    assert read_column(["1.234"]) == [1.234]
    assert read_column(["1,234"], decimal=",") == [1.234]
    assert read_column(["1.234"], trained_on=["2,5"], separator=";") == [1234]
    assert read_column(["1.234", "2.5"], trained_on=["2,5"], separator=";") == [1.234, 2.5]
    assert read_column(["01/02/2024"], date_format="month-first") == [datetime(2024, 1, 2)]
    assert read_column(["01/02/2024"], trained_on=["13/02/2024"]) == [datetime(2024, 2, 1)]
    assert read_column(["01/02/2024", "1/13/2024"], trained_on=["13/02/2024"])[0] == datetime(2024, 1, 2)
    assert read_column(["20240102"], date_format="%Y%m%d") == [datetime(2024, 1, 2)]


def test_the_kind_and_unit_of_training_bind(read_column):
    assert read_column(["12", "13"], trained_on=["007", "12"]) == ["12", "13"]
    assert read_column(["0012"], trained_on=["7", "12"]) == [12]
    assert read_column(["Y", "0"], trained_on=["TRUE", "false"]) == [True, False]
    assert read_column(["$12"], trained_on=["7"]) == read_column(["12"], trained_on=["$7"]) == [12]
    for cells, trained_on in [(["12%"], ["0.1"]), (["0.1"], ["12%"]), (["3 lb"], ["2 kg"]), (["€3"], ["$2"])]:
        with pytest.raises(RareRankError, match="is not a number"):
            read_column(cells, trained_on)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T15:04:00",
        "2024/1/31 15:04",
        "31.01.2024 15:04",
        "1/31/24 3:04 PM",
        "31 Jan 2024 15:04:00.000",
        "January 31, 2024, 15:04",
        "2024-01-31T15:04:00Z",
        "2024-01-31 10:34:00-04:30",
        "2024-01-31 15:04:00 GMT",
        "2024-01-31 16:04:00+01",
        "31JAN2024:15:04:00",
        "31-JAN-24 03.04.00.000000 PM",
        "Wed, 31 Jan 2024 15:04:00 +0000",
        "Wed Jan 31 15:04:00 UTC 2024",
        "31/Jan/2024:08:04:00 -0700",
        "January 31st, 2024 3:04 pm",
        "20240131T150400Z",
        "2024年1月31日 15:04",
        "31. 01. 2024 15:04",
        "20240131_150400",
        "2024-01-31-15.04.00.000000",
        "[2024-01-31 15:04:00]",
        "January 31, 2024 at 3:04 PM",
        "2024-01-31 10:04:00 EST",
        "Wed Jan 31 16:04:00 CET 2024",
        "2024-01-31 08:04:00 -0700 MST",
        "2024-01-31T16:04:00+01:00[Europe/Paris]",
        "Wed Jan 31 2024 16:04:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_dates_as_people_write_them(read_column, cell):
    assert read_column([cell, "NA"]) == [datetime(2024, 1, 31, 15, 4), None]


def test_stored_types(tmp_path):
    frame = pl.DataFrame(
        {
            "zoned": pl.Series([datetime(2024, 1, 1, tzinfo=UTC)]).dt.convert_time_zone("Asia/Tokyo"),
            "wait": [timedelta(minutes=1)],
            "price": [Decimal("1.50")],
            "level": pl.Series([" a"], dtype=pl.Categorical),
            "gap": [float("nan")],
            "label": pl.Series(["Yes"], dtype=pl.Categorical),
        }
    )
    frame.write_parquet(tmp_path / "a.parquet")
    table = open_table(tmp_path / "a.parquet")
    typed = TypedFile.to_learn(table, frame.columns, Reading()).whole()
    assert typed.row(0) == (datetime(2024, 1, 1, tzinfo=UTC), 60, 1.5, "a", pytest.approx(np.nan, nan_ok=True), "Yes")


def labels(saved, cells, classes=None, as_written=False):
    table = open_table(saved("n;y\n" + "\n".join(f"0;{cell}" for cell in cells)))
    part, place = next(table.placed_parts())
    label = LabelColumn("y", classes) if classes else find_labels([part["y"]], "y", as_written=as_written)[0]
    return label.read(part["y"], place).to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", " yes", "Yes", "YES.", "no", " "], ["Yes", "Yes", "Yes", "Yes", "no", None]),
        (["1", "1.0", "0,0", "NA", ""], [1, 1, 0, None, None]),
        (["TRUE", "false", "?"], [True, False, None]),
        (["None", "Mild", "Severe"], ["None", "Mild", "Severe"]),
        (["01", "02", "1", "01", "10"], ["01", "02", "01", "01", "10"]),
        (["", ""], [None, None]),
    ],
)
def test_labels(saved, cells, expected):
    assert repr(labels(saved, cells)) == repr(expected)


@pytest.mark.parametrize("cells", [["yes", "no", "NA"], ["yes", "no", "?"], ["EU", "NA"], ["1", "-"]])
def test_a_word_for_a_gap_is_a_class_only_on_request(saved, cells):
    with pytest.warns(RareRankWarning, match="--text 'y'"):
        assert labels(saved, cells)[-1] is None
    assert labels(saved, cells, as_written=True) == cells


def test_labels_map_onto_a_models_classes(saved):
    assert labels(saved, ["Yes", "0.0", "true"], (0, 1)) == [1, 0, 1]
    assert [match_label(word, (False, True)) for word in ("1", "1.0", "Yes", "TRUE")] == [True] * 4
    assert labels(saved, ["1.1", "1.10"], ("1.1", "1.10")) == ["1.1", "1.10"]
    assert match_label(" FRAUD", ("fraud", "ok")) == "fraud"
    with pytest.raises(RareRankError, match=r"row 2 .*'maybe' is not among the classes 0, 1"):
        labels(saved, ["1", "maybe"], (0, 1))
    with pytest.raises(RareRankError, match="not among"):
        match_label("yes", (0, 1, 2))
