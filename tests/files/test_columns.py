import dataclasses
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarerank.data.files.table import open_table
from rarerank.data.formats import ColumnFormat
from rarerank.data.inference import Hints, infer_formats, match_formats
from rarerank.data.label_column import LabelColumn, find_labels, match_label
from rarerank.data.parsing import parse_numbers
from rarerank.errors import RareRankError, RareRankWarning

AMOUNTS = [f"{index}.5" for index in range(40)]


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
        ["1234.5%", "-2 %", "None"],
        ["1234.5 kg", "-2 kg", "nan"],
        ["1.2345E3", "-2e0", "."],
    ],
)
def test_numbers_as_people_write_them(read_column, cells):
    assert read_column(cells) == [1234.5, -2, None]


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
    assert read_column(cells, text=["X"]) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "45678"],
        [*AMOUNTS * 3, "V57", "V45.1", "E909"],
        ["2", "3", "4", "5more"] * 9,
        ["12345678901234567890", "12345678901234567891"],
        ["1.2.10", "1.3.11"],
        ["None", "Some"],
    ],
)
def test_codes_and_levels_are_text(read_column, cells):
    assert read_column(cells) == cells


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
    formats = infer_formats(trained, hints=Hints(missing=["-999", "1900-01-01"]))
    pl.DataFrame({"x": [-999, 5], "day": [date(1900, 1, 1), date(2024, 1, 31)]}).write_parquet(tmp_path / "a.parquet")
    for path in saved("x;day\n-999,00;1.1.1900\n5,00;31.1.2024\n"), tmp_path / "a.parquet":
        table = open_table(path)
        assert next(table.typed_parts(match_formats(table, formats))).rows() == [
            (None, None),
            (5, datetime(2024, 1, 31)),
        ]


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
    typed = next(table.typed_parts(infer_formats(table, frame.columns[:-1]), find_labels(table, "label")))
    assert typed.row(0) == (datetime(2024, 1, 1), 60, 1.5, "a", None, "Yes")


def test_a_format_survives_json_and_checks_itself():
    format = ColumnFormat("number", ",", "€", missing=("-999",))
    assert ColumnFormat(**json.loads(json.dumps(dataclasses.asdict(format)))) == format
    with pytest.raises(RareRankError, match="kind"):
        ColumnFormat("script")


def labels(saved, cells, classes=None, as_written=False):
    table = open_table(saved("n;y\n" + "\n".join(f"0;{cell}" for cell in cells)))
    label = LabelColumn("Y", classes) if classes else find_labels(table, "Y", as_written=as_written)
    return next(table.typed_parts({}, label)).to_series().to_list()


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
